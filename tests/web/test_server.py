"""The explorer over HTTP, on loopback."""

import html
import signal
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import pytest

import digenic_db
from digenic_db._storage import EXAMPLES
from tests.web.conftest import run_server


def open_client(address):
    client = httpx.Client(
        base_url=address.partition("/?")[0], follow_redirects=True, trust_env=False, timeout=60
    )
    client.get(address).raise_for_status()
    return client


@pytest.fixture(scope="module")
def client(address):
    return open_client(address)


def upload_case(client, name, content, **fields):
    path = client.post("/cases", files={"variants": (name, content)}, data=fields).url.path
    while client.get(f"{path}/status").json()["state"] not in ("done", "failed"):
        time.sleep(0.05)
    return path


def test_only_its_own_pages_with_the_token_are_answered(address, client):
    base_url, port = address.partition("/?")[0], urlsplit(address).port
    assert urlsplit(address).hostname == "127.0.0.1"
    for path in ("/", "/gene/GJB2", "/static/explorer.js", "/cases", "/?token=wrong", "/?token=%C3%A9"):
        assert httpx.get(base_url + path, trust_env=False).status_code == 403
    for headers in (
        {"Host": f"lab.example:{port}"},
        {"Origin": "https://lab.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert client.get("/gene/GJB2", headers=headers).status_code == 403
    response = client.get("/gene/GJB2", headers={"Origin": base_url})
    assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("text", "expected_path", "expected_text"),
    [
        ("cx26", "/gene/cx26", "cx26 is an alias of GJB2"),
        ("HGNC:4284", "/gene/HGNC:4284", "GJB6"),
        ("PARK2 and PINK1", "/pair/PARK2/PINK1", "PINK1 and PRKN"),
        ("OR4F5, TTN", "/pair/OR4F5/TTN", "Missing for OR4F5"),
        ("BBS1\nBBS2;MKKS QQQ9", "/genes", "QQQ9 is not a known gene"),
        ("GBJ2", "/search", "Did you mean GJB2"),
        ("<script>x</script>", "/search", "&lt;script&gt;x"),
    ],
)
def test_the_search_box_takes_any_name_a_pair_or_a_list(client, text, expected_path, expected_text):
    response = client.get("/search", params={"q": text})
    assert response.url.path == expected_path
    assert expected_text in response.text


def test_a_list_is_never_read_as_a_path(client):
    response = client.get("/genes", params={"names": str(EXAMPLES / "genes.txt")})
    assert "is not a known gene" in response.text


def test_downloads_are_what_the_commands_write(client, cli):
    for path, arguments in (
        ("/gene/GJB2/partners.tsv?top=7", ["partners", "GJB2", "--top", 7]),
        (
            "/network.csv?names=BBS1,BBS2,MKKS&threshold=0.9",
            ["network", "BBS1,BBS2,MKKS", "--threshold", 0.9, "--format", "csv"],
        ),
        ("/pair/BBS1/BBS2/explanation.tsv", ["explain", "BBS1", "BBS2"]),
    ):
        assert client.get(path).text == cli(*arguments, env={"DIGENIC_DB_RELEASE": ""}).stdout


def test_a_case_gives_the_apis_result_and_a_bad_file_its_message(client, tmp_path, monkeypatch):
    path = upload_case(client, "trio.vcf", (EXAMPLES / "trio.vcf").read_bytes(), hpo=["HP:0000510"], top=5)
    digenic_db.write(
        digenic_db.open().screen(EXAMPLES / "trio.vcf", hpo="HP:0000510", top=5).pairs, tmp_path / "a.tsv"
    )
    assert client.get(f"{path}/pairs.tsv").text == (tmp_path / "a.tsv").read_text()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.vcf").write_bytes(b"\xff\xfe\0a")
    with pytest.raises(digenic_db.InputError) as error:
        digenic_db.open().screen("bad.vcf")
    path = upload_case(client, "../../bad.vcf", b"\xff\xfe\0a")
    assert str(error.value) in html.unescape(client.get(path).text)


def test_an_upload_past_the_limit_is_refused_unread(address):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.hostname, parts.port)
    connection.request("POST", f"/cases?{parts.query}", headers={"Content-Length": str(17 << 30)})
    assert connection.getresponse().status == 413


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_no_upload_is_left_behind(release, tmp_path, stop_signal):
    with run_server("--release", release, TMPDIR=str(tmp_path)) as (process, address):
        open_client(address).post("/cases", files={"variants": ("genes.txt", b"BBS1\nBBS2\n")})
        assert list(tmp_path.rglob("genes.txt"))
        process.send_signal(stop_signal)
        process.wait(30)
    assert list(tmp_path.iterdir()) == []
