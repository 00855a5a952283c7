"""Downloads: retried, resumed, validated and cached."""

import gzip
import hashlib
import json
import logging
import shutil
import time
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3

from digenic_db._io.files import GZIP_MAGIC, GZIP_SUFFIXES, compute_sha256
from digenic_db._io.progress import track_progress
from digenic_db._io.staging import stage_file
from digenic_db._version import __version__
from digenic_db.errors import DigenicError

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 4  # Consecutive attempts that add no byte.
BACKOFF_SECONDS = 0.5
TIMEOUT_SECONDS = 60
CHUNK_BYTES = 1 << 20
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
# Some publishers refuse Python's default user agent. Byte ranges refer to the unencoded file.
HEADERS = {"User-Agent": f"digenic-db/{__version__}", "Accept-Encoding": "identity"}
CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
HTML_PREFIXES = (b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<!--")


class DownloadError(DigenicError):
    """A file could not be downloaded completely."""


class _NotModifiedError(Exception):
    """The server answered a conditional request with 304."""


def download_file(
    url: str, target: Path, expected_sha256: str | None = None, conditions: Mapping[str, str] = {}
) -> dict[str, str]:
    """Download `url` to `target`, which is replaced only by a complete file that is not a web page.

    `conditions` are headers for a conditional request; if the server reports no change, `target` is kept.
    Returns the conditions for revalidating `target`.
    """
    try:
        with _open_session() as session, stage_file(target) as staged:
            headers = _download_resumably(session, url, staged, conditions)
            if headers.get("Content-Encoding") == "gzip":
                _remove_transport_encoding(staged, expected_sha256)
            _validate_content(staged, expected_sha256)
    except _NotModifiedError:
        return dict(conditions)
    except requests.ConnectionError as error:
        raise DownloadError(f"Cannot download {url}: the connection failed.") from error
    except (DownloadError, requests.RequestException) as error:
        raise DownloadError(f"Cannot download {url}: {error}.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DownloadError(f"Cannot download {url}: the file is cut off or damaged.") from error
    return {
        request: headers[response] for response, request in CONDITIONAL_HEADERS.items() if response in headers
    }


def fetch_cached_file(
    url: str,
    cache_directory: Path,
    expected_sha256: str | None = None,
    file_name: str | None = None,
    *,
    revalidate: bool = False,
) -> Path:
    """The file at `url`, downloaded unless `cache_directory` holds an intact copy.

    With `revalidate`, for an address whose content changes, the server is asked whether the copy is current.
    """
    directory = cache_directory / hashlib.sha256(url.encode()).hexdigest()[:12]
    path = directory / (file_name or Path(urlsplit(url).path).name)
    receipt_path = directory / f"{path.name}.receipt.json"
    receipt = json.loads(receipt_path.read_bytes()) if receipt_path.exists() else {}
    is_intact = path.exists() and compute_sha256(path) == (expected_sha256 or receipt.get("sha256"))
    if is_intact and (expected_sha256 or not revalidate):
        return path
    log.info("Fetching %s", url)
    directory.mkdir(parents=True, exist_ok=True)
    conditions = download_file(url, path, expected_sha256, receipt["conditions"] if is_intact else {})
    with stage_file(receipt_path) as staged:
        staged.write_text(json.dumps({"sha256": compute_sha256(path), "conditions": conditions}))
    return path


def _open_session() -> requests.Session:
    """A session that retries failed connections and transient statuses, and obeys Retry-After."""
    retry = urllib3.Retry(
        MAX_ATTEMPTS - 1,
        status_forcelist=TRANSIENT_STATUSES,
        backoff_factor=BACKOFF_SECONDS,
        raise_on_status=False,
    )
    session = requests.Session()
    session.headers.update(HEADERS)
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    return session


def _download_resumably(
    session: requests.Session, url: str, path: Path, conditions: Mapping[str, str]
) -> Mapping[str, str]:
    """Write the response body to `path`, resuming with Range after a dropped connection. Returns its headers."""
    request_headers = dict(conditions)
    max_size = stalled_attempts = 0
    while stalled_attempts < MAX_ATTEMPTS:
        with session.get(url, headers=request_headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if response.status_code == 304 and conditions:
                raise _NotModifiedError
            if response.status_code not in (200, 206):
                raise DownloadError(f"the server answered {response.status_code} {response.reason}")
            if _save_body(response, path):
                return response.headers
        size = path.stat().st_size
        stalled_attempts = 0 if size > max_size else stalled_attempts + 1
        max_size = max(size, max_size)
        request_headers = {"Range": f"bytes={size}-"} | _get_range_condition(response.headers)
        time.sleep(BACKOFF_SECONDS * stalled_attempts)
    raise DownloadError(f"the connection was cut off {MAX_ATTEMPTS} times without progress")


def _get_range_condition(headers: Mapping[str, str]) -> dict[str, str]:
    """An If-Range header, so that a file that changed meanwhile is sent whole. Weak ETags are not allowed."""
    etag = headers.get("ETag", "W/")
    validator = headers.get("Last-Modified") if etag.startswith("W/") else etag
    return {"If-Range": validator} if validator else {}


def _save_body(response: requests.Response, path: Path) -> bool:
    """Write the undecoded body to `path`, appending a partial one. Returns whether it arrived completely."""
    size = int(response.headers.get("Content-Length", 0))
    mode = "ab" if response.status_code == 206 else "wb"
    with path.open(mode) as stream, track_progress(f"Downloading {path.name}", size) as advance:
        content_range = response.headers.get("Content-Range", "")
        if response.status_code == 206 and not content_range.startswith(f"bytes {stream.tell()}-"):
            raise DownloadError(
                f"the server sent the range {content_range!r}, not that from byte {stream.tell()}"
            )
        try:
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                advance(stream.write(chunk))
        except urllib3.exceptions.HTTPError:
            return False
    return True


def _remove_transport_encoding(path: Path, expected_sha256: str | None) -> None:
    """Decompress a body sent with Content-Encoding: gzip, unless those bytes are the requested file itself."""
    if compute_sha256(path) == expected_sha256:
        return
    with gzip.open(path) as stream:
        if path.suffix in GZIP_SUFFIXES and not stream.peek(2).startswith(GZIP_MAGIC):
            return
        with path.with_name("decoded").open("wb") as decoded:
            shutil.copyfileobj(stream, decoded)
    path.with_name("decoded").replace(path)


def _validate_content(path: Path, expected_sha256: str | None) -> None:
    with path.open("rb") as stream:
        prefix = stream.read(512).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not prefix:
        raise DownloadError("the file is empty")
    if prefix.startswith(HTML_PREFIXES):
        raise DownloadError("the server sent a web page instead of the file")
    if expected_sha256:
        if (actual_sha256 := compute_sha256(path)) != expected_sha256.lower():
            raise DownloadError(f"expected SHA-256 {expected_sha256}, got {actual_sha256}")
    # Without a checksum, only an archive's own structure shows that the server ended early.
    elif path.suffix == ".zip" and not zipfile.is_zipfile(path):
        raise DownloadError("the file is cut off or damaged")
    elif path.suffix in GZIP_SUFFIXES:
        with gzip.open(path) as archive:
            while archive.read(CHUNK_BYTES):
                pass
