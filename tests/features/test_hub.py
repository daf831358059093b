"""Downloads of weights, from a stand-in for the hub on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from socks_proxy import socks_proxy_to

from crowlib.core.errors import CrowError
from crowlib.features.backbones.registry import backbone_spec

WEIGHTS = np.random.default_rng(0).bytes(25 * 2**20)
FETCH = """
from crowlib.core.errors import CrowError
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.backbones.weights import hub_file
try:
    print(hub_file(backbone_spec("siglip-base"), "some/model", "model.safetensors"))
except CrowError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(200, len(WEIGHTS))

    def do_GET(self):
        if not self.server.replies:
            return self.send_error(503)
        start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        self.server.starts.append(start)
        self.answer(206 if start else 200, len(WEIGHTS) - start, start)
        self.wfile.write(self.server.replies.pop(0)[start:])

    def answer(self, status, length, start=0):
        self.send_response(status)
        self.send_header("ETag", hashlib.sha256(WEIGHTS).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", str(length))
        if start:
            end = len(WEIGHTS)
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{end}")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """``hub.fetch(reply)`` is one run, during which the hub sends that and then fails."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }

        def fetch(*replies):
            server.replies = list(replies)
            command = [sys.executable, "-c", FETCH]
            usual = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
            return subprocess.check_output(
                command, env=usual | settings, text=True
            ).strip()

        server.fetch, server.starts = fetch, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_lost_connection_says_what_to_do_and_the_next_run_resumes(hub):
    said = hub.fetch(WEIGHTS[: 21 * 2**20])
    assert "cannot download the weights of siglip-base" in said
    assert "run again to resume" in said
    assert Path(hub.fetch(WEIGHTS)).read_bytes() == WEIGHTS
    assert hub.starts == [0, 21 * 2**20]


def test_a_damaged_download_is_never_used(hub, tmp_path):
    assert "arrived damaged" in hub.fetch(WEIGHTS[::-1])
    assert not list(tmp_path.glob("hub/*/blobs/*"))


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_weights_come_through_a_socks_proxy(hub, scheme):
    with socks_proxy_to(hub, scheme) as proxy:
        assert Path(hub.fetch(WEIGHTS)).read_bytes() == WEIGHTS
    assert proxy.connections


def test_so_do_swags_which_are_checked_too(hub, tmp_path, monkeypatch):
    from crowlib.features.backbones import swag

    name = f"model-{hashlib.sha256(WEIGHTS).hexdigest()[:8]}.pth"
    release = SimpleNamespace(url=f"http://127.0.0.1:{hub.server_port}/{name}")
    releases = {"IMAGENET1K_SWAG_LINEAR_V1": release}
    monkeypatch.setattr(swag.models, "get_model_weights", lambda _: releases)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    spec, hub.replies = backbone_spec("swag-vit-b16"), [WEIGHTS[::-1], WEIGHTS]
    with socks_proxy_to(hub) as proxy:
        with pytest.raises(CrowError, match="arrived damaged"):
            swag.checkpoint(spec)
        assert swag.checkpoint(spec).read_bytes() == WEIGHTS
    assert proxy.connections == 2
