"""The command, whom the server admits, and what it makes of bad requests."""

import errno
import io
import os
import queue
import re
import socket
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import pytest
import requests
from pictures import fail
from PIL import Image
from projects import labels
from proxying import proxy_to

from crowlib import Project
from crowlib.review.app import create_app
from crowlib.review.browser import browser_at


@pytest.fixture
def client(project, tmp_path):
    live = Project(project.folder, cache=tmp_path / "cache")
    with live.background():
        yield create_app(live, "secret").test_client()


def status(client):
    return client.get("/secret/api/status").json


def test_the_command_prints_its_address_and_finishes_the_csv_file(project, serve):
    server = serve()
    base, token = re.fullmatch(
        r"(http://127\.0\.0\.1:\d+)/\?token=([\w-]{32})", server.address
    ).groups()
    with requests.Session() as session:
        session.trust_env = False  # No proxy.
        assert session.get(server.address).ok and not session.get(base).ok
        revision = session.get(f"{base}/{token}/api/status").json()["revision"]
        body = {"revision": revision, "images": [0], "to": "007"}
        assert session.post(f"{base}/{token}/api/label", json=body).ok
    assert server.stop() == 0
    assert "ant-0.png,007," in (project.folder / "predictions.csv").read_text()


def test_the_command_explains_what_it_cannot_serve(project, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in fail(
            "review", project.folder, "--port", port
        )
    assert "not a number from 0 to 65535" in fail("review", tmp_path, "--port", 70000)
    assert "the folder that crow discover wrote" in fail("review", tmp_path / "photos")
    with monkeypatch.context() as patch:  # Permissions do not bind root.
        patch.setattr(os, "access", lambda *_: False)
        assert "copy it to a folder of your own" in fail("review", project.folder)
    os.truncate(project.folder / "project.db", 9000)
    assert "is damaged" in fail("review", project.folder)


def test_the_browser_gets_a_private_file_and_not_the_token(monkeypatch):
    opened = queue.Queue()
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr("webbrowser.open", opened.put)
    with browser_at("http://127.0.0.1:9/?token=secret"):
        address = opened.get(timeout=60)
        assert "secret" not in address
        page = Path(url2pathname(urlsplit(address).path))
        assert "url=http://127.0.0.1:9/?token=secret" in page.read_text()
        assert not (page.stat().st_mode | page.parent.stat().st_mode) & 0o077
    assert not page.exists()


def test_a_huge_request_is_refused_before_it_is_sent(serve):
    address = urlsplit(serve().address)
    with socket.create_connection((address.hostname, address.port), 60) as connection:
        connection.sendall(
            b"POST /x HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000000\r\n\r\n"
        )
        assert b" 413 " in connection.recv(100)


def test_every_route_needs_the_token_the_host_and_the_origin(client):
    image_list = status(client)["listings"][0]
    paths = [
        "api/overview",
        "static/js/main.js",
        f"pictures/{image_list}/image/0/small",
    ]
    strangers = [
        {"Host": "photos.example"},
        {"Host": "localhost.example:80"},
        {"Origin": "http://photos.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
    ]
    for path in ["/?token=secret", *(f"/secret/{path}" for path in paths)]:
        tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
        with client.get(path, headers=tunnel) as response:
            assert response.status_code == 200
            assert "default-src 'self'" in response.headers["Content-Security-Policy"]
        for wrong in ("", "secre", "sécret"):
            assert client.get(path.replace("secret", wrong)).status_code == 403
        for headers in strangers:
            assert client.get(path, headers=headers).status_code == 403
    page = client.get("/", headers={"Accept": "text/html"}).text
    assert "with its token" in page and "secret" not in page


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("hub.example", "https://hub.example", 200),
        ("HUB.example:443", "https://hub.example", 200),
        ("127.0.0.1:8765", "https://hub.example", 200),  # The proxy replaces Host.
        ("lab.example", "https://lab.example:8443", 200),  # It drops the port.
        ("hub.example", "https://hub.example:8443", 403),
        ("hub.example", "https://photos.example", 403),
        ("hub.example", "null", 403),
        ("my.hub.example", "https://my.hub.example", 403),
        ("photos.example", "https://hub.example", 403),
    ],
)
def test_allowed_hosts_admit_only_themselves_and_still_need_the_token(
    project, host, origin, status
):
    headers = {"Host": host, "Origin": origin}
    with project.background():
        app = create_app(project, "secret", ["hub.example", "lab.example:8443"])
        for prefix in "", "/user/ann/proxy/8765":
            for path in "/?token=secret", "?token=secret", "/secret/api/status":
                for token, expected in ("secret", status), ("secre", 403), ("", 403):
                    address = prefix + path.replace("secret", token)
                    found = app.test_client().get(address, headers=headers)
                    assert found.status_code == expected, address


def test_a_refused_name_is_told_only_if_the_token_came_with_it(client, caplog):
    client.get("/", headers={"Host": "stranger.example"})
    client.get("/secret/api/status", headers={"Origin": "https://new.example:8443"})
    assert "--allow-host 'new.example:8443'" in caplog.text
    assert "stranger" not in caplog.text


@pytest.mark.parametrize("strips", [True, False])
def test_a_step_through_a_proxy_that_ends_https(project, serve, strips):
    server = serve("--allow-host", "Hub.example:443")
    with proxy_to(server, strips) as address, requests.Session() as session:
        session.trust_env = False
        session.headers.update(Host="hub.example", Origin="https://hub.example")
        page = session.get(address).text
        script = urljoin(address, re.search(r'src="(.*?)"', page)[1])
        assert session.get(script).ok
        api = urljoin(script, "../../api")
        revision = session.get(f"{api}/status").json()["revision"]
        body = {"revision": revision, "images": [0], "to": "007"}
        assert session.post(f"{api}/label", json=body).ok
    assert labels(project)["ant-0.png"] == "007"


def test_the_server_listens_only_where_it_is_told(serve):
    for options, there, elsewhere in [
        ((), "127.0.0.1", "127.0.0.2"),
        (("--host", "127.0.0.2"), "127.0.0.2", "127.0.0.1"),
    ]:
        server = serve(*options)
        address = urlsplit(server.address)
        assert address.hostname == there
        with requests.Session() as session:
            session.trust_env = False
            assert session.get(server.address).ok
            assert session.get(server.address.partition("?")[0]).status_code == 403
        socket.create_server((elsewhere, address.port)).close()  # It is still free.
        server.stop()


def test_bad_hosts_are_explained(project, monkeypatch):
    for wrong in "", "0.0.0.0:8765":
        assert "not an address" in fail("review", project.folder, "--host", wrong)
    for wrong in "*", "", "https://hub.example/":
        assert "not one name" in fail("review", project.folder, "--allow-host", wrong)

    def refuse(*_, **__):
        raise OSError(errno.EADDRNOTAVAIL, "not this machine's")

    monkeypatch.setattr(socket, "create_server", refuse)
    assert "an address of this machine" in fail(
        "review", project.folder, "--host", "hub"
    )


def test_pictures_go_by_number_and_are_never_a_files_own_bytes(client, tmp_path):
    now = status(client)
    images = f"/secret/pictures/{now['listings'][0]}/image"
    examples = f"/secret/pictures/{now['example_list']}/example"
    for path, size in {
        f"{images}/0/small": (320, 240),
        f"{examples}/0/full": (400, 300),
    }.items():
        picture = Image.open(io.BytesIO(client.get(path).data))
        assert (picture.format, picture.size) == ("JPEG", size)
    (tmp_path / "photos/ant-0.png").write_text("not a picture")
    (tmp_path / "photos/ant-1.png").unlink()
    for row in "0 1 144 -1 ant-2.png".split():
        assert client.get(f"{images}/{row}/small").status_code == 404
    assert client.get(f"{examples}/15/small").status_code == 404
    assert client.get("/secret/pictures/older/image/2/small").status_code == 404


def test_a_bad_request_gets_a_message_and_changes_nothing(project, client):
    before, revision = labels(project), status(client)["revision"]
    for path, body, cause in [
        ("label", {"images": [144], "to": 1}, "there is no image 144"),
        ("label", {"images": [-1], "to": 1}, "there is no image -1"),
        ("label", {"images": [], "to": 1}, "at least 1 item"),
        ("label", {"images": [0], "to": 99}, "no longer in the project"),
        ("label", {"images": [0], "to": " "}, "cannot be empty"),
        ("label", {"images": [0], "to": "a\0b"}, "control character"),
        ("confirm", {"images": [0, 1], "shown": [1]}, "one class for each"),
        ("rename", {"id": 1, "name": "bee"}, "already a class"),
        ("rename", {"id": 0, "name": "rest"}, "not a class"),
        ("merge", {"first": 1, "second": 1}, "one class already"),
        ("split", {"id": "ant"}, "valid integer"),
        ("redo", {}, "nothing to redo"),
        ("undo", {"id": 10**30}, "not in the history"),
        ("label", {"images": [10**30], "to": 1}, "there is no image"),
        ("label", {"images": [0], "to": "x" * 501}, "the limit is 500"),
    ]:
        response = client.post(
            f"/secret/api/{path}", json={"revision": revision} | body
        )
        assert response.status_code == 400 and cause in response.json["error"]
    assert client.post("/secret/api/undo", data="revision=1").status_code == 415
    nested = {"data": "[" * 100_000, "content_type": "application/json"}
    assert "Invalid JSON" in client.post("/secret/api/label", **nested).json["error"]
    export = {"format": "csv", "confirmed": False, "split": None, "link": False}
    for out in ("~nosuchuser/x", "a\0b"):
        response = client.post("/secret/api/export", json=export | {"out": out})
        assert response.status_code == 400 and "not a path" in response.json["error"]
    assert "reads text" in client.get("/secret/api/search?text=dog").json["error"]
    assert (labels(project), status(client)["revision"]) == (before, revision)


def test_a_database_that_has_gone_is_not_made_again(project, client):
    body = {"revision": status(client)["revision"], "images": [0], "to": 1}
    (project.folder / "project.db").unlink()
    assert "is gone" in client.post("/secret/api/label", json=body).json["error"]
    assert not (project.folder / "project.db").exists()


def test_the_number_of_an_undone_class_is_not_used_again(project, client):
    def post(path, **body):
        body["revision"] = status(client)["revision"]
        return client.post(f"/secret/api/{path}", json=body).json

    done = post("label", images=[0], to="wasp")
    wasp = done["new_class"]
    post("undo", id=done["step"])
    assert post("label", images=[1], to="moth")["new_class"] != wasp
    assert "no longer in the project" in post("label", images=[2], to=wasp)["error"]
