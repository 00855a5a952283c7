"""Downloads, from a server on loopback."""

import gzip
import hashlib
import random
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from digenic_db._io import DownloadError, fetch_cached_file

CONTENT = b"gene\tvalue\n" + random.Random(0).randbytes(50_000).hex().encode()
SHA256 = hashlib.sha256(CONTENT).hexdigest()
COMPRESSED = gzip.compress(CONTENT)


@dataclass
class Response:
    body: bytes = CONTENT
    status: int = 200
    headers: dict = field(default_factory=dict)
    max_bytes: int | None = None  # The connection drops after this many.
    has_length: bool = True
    supports_ranges: bool = False


@pytest.fixture
def server(monkeypatch):
    """Serves `responses` in order, repeating the last, and records each request's headers."""
    monkeypatch.setattr("digenic_db._io.download.BACKOFF_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.headers)
            response = server.responses.pop(0) if len(server.responses) > 1 else server.responses[0]
            status, body, headers = response.status, response.body, dict(response.headers)
            if "ETag" in headers and self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
            elif response.supports_ranges and self.headers["Range"]:
                start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
                headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
                status, body = 206, body[start:]
            if response.has_length:
                headers["Content-Length"] = len(body)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: response.max_bytes])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_retries_then_caches_and_repairs(server, tmp_path):
    server.responses = [Response(b"", 503), Response(max_bytes=100), Response()]
    path = fetch_cached_file(f"{server.url}/a.tsv", tmp_path, SHA256)
    assert path.read_bytes() == CONTENT
    assert fetch_cached_file(f"{server.url}/a.tsv", tmp_path) == path
    assert len(server.requests) == 3
    assert server.requests[0]["User-Agent"].startswith("digenic-db/")
    path.write_bytes(b"damaged")
    assert fetch_cached_file(f"{server.url}/a.tsv", tmp_path).read_bytes() == CONTENT


def test_a_connection_that_keeps_dropping_is_resumed(server, tmp_path):
    server.responses = [Response(max_bytes=9000, supports_ranges=True, headers={"ETag": '"1"'})]
    assert fetch_cached_file(f"{server.url}/a.tsv", tmp_path).read_bytes() == CONTENT
    assert [server.requests[2][name] for name in ("Range", "If-Range")] == ["bytes=18000-", '"1"']


def test_retry_after_is_obeyed(server, tmp_path, monkeypatch):
    delays = []
    monkeypatch.setattr("time.sleep", delays.append)
    server.responses = [Response(b"", 429, {"Retry-After": "7"}), Response()]
    assert fetch_cached_file(f"{server.url}/a.tsv", tmp_path).read_bytes() == CONTENT
    assert delays == [7]


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("a.gz", COMPRESSED, COMPRESSED),
        ("a.gz", gzip.compress(COMPRESSED), COMPRESSED),
        ("a.tsv", COMPRESSED, CONTENT),
    ],
    ids=["mislabelled", "encoded twice", "plain file"],
)
def test_content_encoding_gives_the_published_bytes(server, tmp_path, name, body, expected):
    server.responses = [Response(body, headers={"Content-Encoding": "gzip"})]
    assert fetch_cached_file(f"{server.url}/{name}", tmp_path).read_bytes() == expected


def test_an_unversioned_address_is_revalidated(server, tmp_path):
    server.responses = [Response(b"old", headers={"ETag": '"1"'})] * 2 + [
        Response(b"new", headers={"ETag": '"2"'})
    ]
    contents = [
        fetch_cached_file(f"{server.url}/a.tsv", tmp_path, revalidate=True).read_bytes() for _ in range(3)
    ]
    assert contents == [b"old", b"old", b"new"]
    assert [request["If-None-Match"] for request in server.requests] == [None, '"1"', '"1"']


@pytest.mark.parametrize(
    ("name", "response", "sha256", "message"),
    [
        ("a.tsv", Response(b"\n<!DOCTYPE html><p>Moved"), None, "web page"),
        ("a.tsv", Response(max_bytes=100), None, "cut off"),
        ("a.tsv.gz", Response(COMPRESSED[:-9], has_length=False), None, "cut off"),
        ("a.zip", Response(b"PK\3\4 and no more"), None, "cut off"),
        ("a.tsv", Response(CONTENT + b"x"), SHA256, "SHA-256"),
        ("a.tsv", Response(b""), None, "empty"),
        ("a.tsv", Response(b"", 404), None, "404"),
    ],
    ids=["html", "short", "short gzip", "short zip", "altered", "empty", "absent"],
)
def test_a_bad_download_is_an_error_and_leaves_no_file(server, tmp_path, name, response, sha256, message):
    server.responses = [response]
    with pytest.raises(DownloadError, match=message):
        fetch_cached_file(f"{server.url}/{name}", tmp_path, sha256)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
