"""Downloads, against a server on loopback. No test may reach a real address."""

import hashlib
import io
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from socks_proxy import socks_proxy_to
from workflow import Workflow

from crowlib.core.errors import CrowError
from crowlib.data.benchmarks import BENCHMARKS, Archive, RemoteFile
from crowlib.data.downloads import provide
from crowlib.experiment.plan import Plan


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, start = self.server, int(self.headers["Range"][6:-1])
        server.requests.append((self.path, start))
        if (body := server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        if server.ranges and start >= len(body):
            return self.send_error(416)
        body = body[start:] if server.ranges else body
        self.send_response(206 if server.ranges else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cuts.pop(0)] if server.cuts else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves ``files``, and hangs up after as many bytes as each of ``cuts`` says."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.cuts, server.ranges = {}, [], [], True
        monkeypatch.setenv("CROW_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def tar_of(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return buffer.getvalue()


NOISE = np.random.default_rng(0).bytes(300_000)
TAR = tar_of({"a/cat/1.png": NOISE, "b/cat/1.png": b"b"})
ARCHIVE = Archive(RemoteFile("x.tar", md5=hashlib.md5(TAR).hexdigest()), ["a", "b"], 0)
UNCHECKED = replace(ARCHIVE, file=RemoteFile("x.tar"))


def files_in(root):
    found = (path for path in root.rglob("*") if path.is_file())
    return {p.relative_to(root).as_posix() for p in found if p.suffix != ".lock"}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_connection_is_resumed(server, tmp_path, ranges):
    server.files["x.tar"], server.cuts, server.ranges = TAR, [2**17], ranges
    provide(ARCHIVE, tmp_path, "a")
    assert [start for _, start in server.requests] == [0, 2**17]
    assert (tmp_path / "a/cat/1.png").read_bytes() == NOISE
    assert files_in(tmp_path) == {"a/cat/1.png", "b/cat/1.png"}


def test_the_next_run_goes_on_from_a_failed_one(server, tmp_path):
    server.files["x.tar"], server.cuts = TAR, [2**17, 0, 0, 0, 0, 0]
    with pytest.raises(CrowError, match="Run again to resume"):
        provide(ARCHIVE, tmp_path, "a")
    assert not (tmp_path / "a").exists()
    provide(ARCHIVE, tmp_path, "a")
    assert server.requests[-1] == ("/x.tar", 2**17)
    assert (tmp_path / "a/cat/1.png").read_bytes() == NOISE


def test_a_whole_download_is_not_repeated(server, tmp_path):
    server.files["x.tar"] = TAR
    (tmp_path / ".downloads/x.tar").mkdir(parents=True)
    (tmp_path / ".downloads/x.tar/x.tar").write_bytes(TAR)
    provide(ARCHIVE, tmp_path, "a")
    assert server.requests == [("/x.tar", len(TAR))]
    assert (tmp_path / "a/cat/1.png").read_bytes() == NOISE


@pytest.mark.parametrize(
    ("archive", "body", "message"),
    [
        (ARCHIVE, None, "404"),
        (ARCHIVE, TAR[:-1] + b"!", f"not {ARCHIVE.file.md5}"),
        (UNCHECKED, b"<html>Sign in</html>", "cannot be unpacked"),
        (UNCHECKED, TAR[:100_000], "cannot be unpacked"),
        (UNCHECKED, tar_of({"a/cat/1.png": b"a"}), "has no folder b"),
        (UNCHECKED, tar_of({"../../../outside": b"!"}), "outside the destination"),
    ],
    ids=["absent", "checksum", "page", "truncated", "incomplete", "stray member"],
)
def test_a_bad_download_unpacks_nothing(server, tmp_path, archive, body, message):
    server.files["x.tar"] = body
    with pytest.raises(CrowError, match=message):
        provide(archive, tmp_path, "a")
    assert not {
        name for name in files_in(tmp_path) if not name.startswith(".downloads")
    }
    server.files["x.tar"] = TAR
    provide(archive, tmp_path, "a")
    assert (tmp_path / "a/cat/1.png").read_bytes() == NOISE


def test_the_users_files_are_used_and_kept(server, tmp_path):
    (tmp_path / "b/dog").mkdir(parents=True)
    (tmp_path / "b/dog/mine.png").write_bytes(b"mine")
    (tmp_path / "x.tar").write_bytes(b"damaged")
    with pytest.raises(CrowError, match="MD5"):
        provide(ARCHIVE, tmp_path, "a")
    assert (tmp_path / "x.tar").read_bytes() == b"damaged"
    (tmp_path / "x.tar").write_bytes(TAR)
    provide(ARCHIVE, tmp_path, "a")
    assert files_in(tmp_path) == {"x.tar", "a/cat/1.png", "b/dog/mine.png"}
    assert not server.requests


def test_domainnet_keeps_to_its_lists(server, tmp_path, monkeypatch):
    official = BENCHMARKS["domainnet"].archive_of("sketch")
    archive = replace(
        official,
        file=replace(official.file, md5=None),
        lists=[replace(file, md5=None) for file in official.lists],
    )
    server.files = {
        "sketch.zip": zip_of({f"sketch/ant/{i}.jpg": b"x" for i in range(3)}),
        "sketch_train.txt": b"sketch/ant/0.jpg 6",
        "sketch_test.txt": b"sketch/ant/2.jpg 6\n",
    }
    provide(archive, tmp_path, "sketch")
    listed = (tmp_path / "sketch.txt").read_text()
    assert listed == "sketch/ant/0.jpg 6\nsketch/ant/2.jpg 6\n"


def test_office_homes_top_folder_is_dropped(server, tmp_path):
    official = BENCHMARKS["officehome"].archives[0]
    archive = replace(official, file=replace(official.file, md5=None))
    members = {f"{archive.top}/{name}/Bed/1.jpg": b"x" for name in archive.domains}
    server.files[archive.file.name] = zip_of(members)
    provide(archive, tmp_path, "Art")
    assert "Real World/Bed/1.jpg" in files_in(tmp_path)


def visda_domain(name):
    png = io.BytesIO()
    Image.new("RGB", (8, 8)).save(png, "png")
    classes = BENCHMARKS["visda"].classes
    return tar_of({f"{name}/{label}/1.png": png.getvalue() for label in classes})


def test_the_workflow_downloads_once(server, tmp_path):
    server.files = {
        f"{name}.tar": visda_domain(name) for name in ("train", "validation")
    }
    workflow = Workflow(
        tmp_path, {"datasets": [{"name": "visda"}], "methods": ["crow"]}
    )
    manifests = [f"results/manifests/visda/{d}.h5" for d in ("train", "validation")]
    workflow.run(*manifests)
    again = workflow.run(*manifests)
    assert "Nothing to be done" in again
    assert "visda/train has 12 images; 152,397 were expected" in again

    kept = tmp_path / "data/visda/train/bus/1.png"
    before = kept.stat()
    shutil.rmtree(tmp_path / "data/visda/validation")
    workflow.run(*manifests, "--forceall")
    assert kept.stat().st_ctime_ns == before.st_ctime_ns
    assert sorted(path for path, _ in server.requests) == [
        *("/train.tar", "/validation.tar", "/validation.tar")
    ]


def test_a_missing_manual_archive_stops_the_run_at_its_start(tmp_path, monkeypatch):
    monkeypatch.delenv("CROW_MIRROR", raising=False)
    config = {"datasets": [{"name": "office31"}], "methods": ["crow"]}
    output = Workflow(tmp_path, config).fail("downloads")
    assert (
        "error: domain_adaptation_images.tar.gz has to be downloaded by hand" in output
    )
    assert str(tmp_path / "data/office31") in output
    assert not (tmp_path / "logs/download").exists()


def test_the_plan_lists_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.delenv("CROW_MIRROR", raising=False)
    monkeypatch.chdir(tmp_path)
    with tarfile.open(fileobj=io.BytesIO(visda_domain("train"))) as tar:
        tar.extractall("data/visda", filter="data")
    shutil.move("data/visda/train/bus", "data/visda/train/coach")
    shutil.rmtree("data/visda/train/car")
    datasets = [{"name": "visda"}, {"name": "officehome"}]
    plan = Plan({"datasets": datasets, "methods": ["crow"]})
    warnings = "\n".join(plan.warnings)
    assert "validation.tar will be downloaded" in warnings
    assert "train.tar" not in warnings
    assert "OfficeHomeDataset_10072016.zip has to be downloaded by hand" in warnings
    assert "need about 2.2 GB" in warnings
    assert "visda/train has 11 classes; 12 were expected" in warnings
    assert "classes that no split names: coach" in warnings


def test_an_archive_comes_through_a_socks_proxy(server, tmp_path):
    server.files["x.tar"] = TAR
    with socks_proxy_to(server) as proxy:
        provide(ARCHIVE, tmp_path, "a")
    assert (tmp_path / "a/cat/1.png").read_bytes() == NOISE
    assert proxy.connections == 1
