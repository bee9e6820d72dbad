"""Who may ask the review's own server, and for what."""

import socket
import threading
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest


def test_every_route_needs_the_token(serve, texts):
    client = serve(texts)
    reads, writes = ["/", "/status", "/items/0", "/changes", "/files/0"], ["/items/0", "/stop"]
    for query in ("", "token=", "token=%C3%A9", client.address.query[:-1]):
        answers = [client.request(path, query=query) for path in reads]
        answers += [client.request(path, {}, query) for path in writes]
        assert {(each.status, "story" in each.text) for each in answers} == {(403, False)}
    assert client.request("/").status == 200


def test_another_host_or_origin_is_refused_even_with_the_token(serve, texts):
    client = serve(texts)
    port, item = client.address.port, client.item(0)
    body = {"state": "reviewed", "marks": item["marks"]}
    body["was"] = body | {"state": "open"}
    for host in (f"other.invalid:{port}", "127.0.0.1.invalid", "sub.localhost"):
        assert client.request("/items/0", body, Host=host).status == 400
    for origin in ("http://other.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert client.request("/items/0", body, Origin=origin).status == 403
    assert client.review.reviewed == 0
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.request("/items/0", body, **own).status == 200


def test_no_other_file_is_served(serve, texts):
    client = serve(texts)
    for path in ("/round-1.csv", "/files/../../texts.csv", "/files/0", "/static/page.js"):
        assert client.request(path).status == 404
    assert "default-src 'none'" in client.request("/").headers["Content-Security-Policy"]


def test_it_listens_on_loopback_until_it_is_closed(serve, texts):
    def addresses():
        open_now = psutil.Process().net_connections()
        return [c.laddr.ip for c in open_now if (c.status, c.laddr.port) == ("LISTEN", port)]

    client = serve(texts)
    port = client.address.port
    assert addresses() == ["127.0.0.1"]
    assert client.request("/stop", {}).status == 200
    assert client.review.wait() is None
    assert addresses() == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [([], "is in use by another program"), (["--size", 1], "size is 1"), (["--port", -1], "65535")],
)
def test_a_busy_port_or_bad_flag_is_refused_before_any_work(run, texts, tmp_path, flags, said):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = run("review", texts, "--out", tmp_path / "review", "--port", port, *flags)
    assert (result.status, said in result.err) == (2, True)
    assert not Path(tmp_path / "review").exists()


def test_the_browser_is_given_a_private_file_and_not_the_token(serve, texts, monkeypatch):
    opened, review = [], serve(texts).review
    monkeypatch.setattr("webbrowser.open", opened.append)
    review.open_browser()
    (address,) = opened
    file = Path(urlsplit(address).path)
    assert review.url.split("=")[1] not in address
    assert (file.stat().st_mode & 0o077, review.url in file.read_text()) == (0, True)
    review.close()
    assert not file.exists()


def test_closing_amid_requests_always_ends_the_review(serve, texts, caplog):
    def poll(client):
        with suppress(OSError, HTTPException):
            while True:
                client.request("/status")

    for _ in range(5):
        client = serve(texts)
        threading.Thread(target=poll, args=(client,), daemon=True).start()
        assert client.request("/stop", {}).status == 200
        assert client.review.wait() is None
    assert [each for each in caplog.records if each.levelname == "ERROR"] == []
