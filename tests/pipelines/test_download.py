"""gst-npu models, against a server on loopback."""

import hashlib
import random
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from product import tool

BODY = random.Random(1).randbytes(300_000)
KEPT = Path("cache/gst-npu/models/net.onnx")
PART = KEPT.with_suffix(".onnx.part")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.asked.append((self.path, start))
        if self.path == "/moved":
            return self.answer(302, b"", Location="/whole")
        if self.path == "/missing":
            return self.answer(404, b"")
        if self.path == "/no-ranges" or start == 0:
            return self.answer(200, BODY)
        if start >= len(BODY):
            return self.answer(416, b"")
        span = {"Content-Range": f"bytes {start}-{len(BODY) - 1}/{len(BODY)}"}
        return self.answer(206, BODY[start:], **span)

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:120_000] if self.path == "/cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked = []
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def fetch(server, path, status=0, body=BODY, name="net.onnx"):
    url = f"http://127.0.0.1:{server.server_port}{path}"
    Path("card.yaml").write_text(
        f"file: {{name: {name}, url: '{url}', sha256: {hashlib.sha256(body).hexdigest()}}}"
    )
    return tool("models", "fetch", "card.yaml", status=status)


def test_follows_a_redirect_and_fetches_only_once(server):
    assert fetch(server, "/moved")["files"][0]["downloaded"]
    assert not fetch(server, "/moved")["files"][0]["downloaded"]
    assert KEPT.read_bytes() == BODY
    assert server.asked == [("/moved", 0), ("/whole", 0)]


def test_resumes_where_a_connection_was_cut(server):
    fetch(server, "/cut")
    assert KEPT.read_bytes() == BODY
    assert [start for _, start in server.asked] == [0, 120_000, 240_000]


@pytest.mark.parametrize(
    ("path", "left"),
    [
        ("/no-ranges", BODY[:1000]),
        ("/whole", b"x" * 1000),
        ("/whole", BODY + b"x"),
        ("/whole", BODY),
    ],
    ids=["no ranges", "another file", "too long", "whole"],
)
def test_copes_with_what_an_earlier_run_left(server, path, left):
    PART.parent.mkdir(parents=True)
    PART.write_bytes(left)
    fetch(server, path)
    assert KEPT.read_bytes() == BODY and not PART.exists()


def test_a_wrong_checksum_names_both_and_keeps_nothing(server):
    error = fetch(server, "/whole", status=1, body=b"other")["error"]
    assert (
        hashlib.sha256(BODY).hexdigest() in error and hashlib.sha256(b"other").hexdigest() in error
    )
    assert list(KEPT.parent.iterdir()) == []


def test_a_missing_file_says_where_to_put_it(server):
    error = fetch(server, "/missing", status=1)["error"]
    assert "404" in error and str(KEPT) in error


def test_a_card_cannot_name_a_place_outside_the_cache(server):
    fetch(server, "/whole", name="../../../net.onnx")
    assert KEPT.exists() and not Path("net.onnx").exists()


def test_the_list_says_which_models_are_here(assets):
    present = {model["name"]: model["present"] for model in tool("models", "list")["models"]}
    assert present["retinaface"] and present["yunet"] and present["mobilefacenet-caffe"]


def test_a_download_is_found_again_and_replaces_no_other(server):
    KEPT.parent.mkdir(parents=True)
    KEPT.write_bytes(b"another card's")
    (first,) = fetch(server, "/whole", name="models/net.onnx")["files"]
    assert KEPT.read_bytes() == b"another card's" and Path(first["path"]).read_bytes() == BODY
    assert fetch(server, "/whole", name="models/net.onnx")["files"] == [
        first | {"downloaded": False}
    ]


@pytest.fixture
def wheel(monkeypatch):
    """Gives a function that fetches a file from a wheel, which pip finds in a local folder."""
    with zipfile.ZipFile("faces-1.0-py3-none-any.whl", "w") as archive:
        archive.writestr("faces/models/net.onnx", BODY)
        archive.writestr(
            "faces-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: faces\nVersion: 1.0\n"
        )
        archive.writestr("faces-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path.cwd()))

    def take(package="faces==1.0", member="faces/models/net.onnx", body=BODY, status=0):
        sha256 = hashlib.sha256(body).hexdigest()
        Path("card.yaml").write_text(
            f"file: {{name: net.onnx, wheel: '{package}', member: {member}, sha256: {sha256}}}"
        )
        return tool("models", "fetch", "card.yaml", status=status)

    return take


def test_a_file_is_taken_out_of_its_publishers_wheel_once(wheel):
    assert wheel()["files"][0]["downloaded"] and KEPT.read_bytes() == BODY
    assert not wheel()["files"][0]["downloaded"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"body": b"other"}, "It was not kept"),
        ({"member": "faces/net.onnx"}, "has no faces/net.onnx"),
        ({"package": "faces==2.0"}, "No matching distribution"),
        ({"package": "--index-url=elsewhere"}, "expected a package and its version"),
    ],
)
def test_a_wrong_wheel_is_named_and_nothing_is_kept(wheel, mistake, cause):
    assert cause in wheel(**mistake, status=1)["error"]
    assert not KEPT.exists()
