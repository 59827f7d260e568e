import socket
from urllib.parse import urlsplit

import pytest

from bayesq.producer import ConfigError
from bayesq.web import serving
from bayesq.web.server import MAX_BODY
from tests.harness import Server, Service
from tests.web.conftest import TOKEN
from tests.web.support import answers, fetch, request, serve_process

BEARER = {"Authorization": f"Bearer {TOKEN}"}
READS = ["/", "/metrics", "/api/overview", "/api/review?model=default"]


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    monkeypatch.delenv("BAYESQ_TOKEN", raising=False)
    monkeypatch.delenv("BAYESQ_ALLOWED_HOSTS", raising=False)


def test_it_tells_its_address_and_frees_the_port_on_exit(idle):
    told = []
    with serving(idle.namespace, "localhost", 0, told.append) as url:
        assert fetch(url, "/healthz").json == {"status": "ok", "workers": 0}
    assert url in told[0]
    assert not answers(url, "/healthz")
    with serving(idle.namespace, "127.0.0.1", urlsplit(url).port) as again:
        assert again == url


def test_a_port_in_use_is_a_clear_error(service, url):
    port = urlsplit(url).port
    done = service.cli("serve", "--port", port, check=False)
    assert done.returncode == 1
    assert f"port {port} is in use" in done.stderr


@pytest.mark.parametrize(
    ("host", "variables", "cause"),
    [
        ("0.0.0.0", {}, "set BAYESQ_TOKEN"),
        ("::", {}, "set BAYESQ_TOKEN"),
        ("0.0.0.0", {"BAYESQ_TOKEN": "  "}, "set BAYESQ_TOKEN"),
        ("127.0.0.1", {"BAYESQ_ALLOWED_HOSTS": "console.test"}, "set BAYESQ_TOKEN"),
        ("127.0.0.1", {"BAYESQ_TOKEN": "口令"}, "printable ASCII"),
        ("127.0.0.1", {"BAYESQ_TOKEN": "t", "BAYESQ_ALLOWED_HOSTS": "*"}, "takes host names"),
        ("a..b", {}, "not an address"),
    ],
)
def test_unsafe_or_bad_settings_stop_it_from_starting(idle, monkeypatch, host, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=cause), serving(idle.namespace, host, 0):
        pass


def test_health_follows_redis(tmp_path):
    with (
        Server(tmp_path) as server,
        Service(server.url, tmp_path) as service,
        serving(service.namespace, "127.0.0.1", 0) as url,
    ):
        server.kill()
        assert [fetch(url, path).status for path in ("/healthz", "/metrics")] == [503, 503]
        assert fetch(url, "/api/overview").json["code"] == "no_redis"
        server.start()
        assert [fetch(url, path).status for path in ("/healthz", "/metrics")] == [200, 200]


@pytest.mark.parametrize("path", READS)
def test_with_a_token_only_its_bearer_is_served(guarded, path):
    assert fetch(guarded, path, headers=BEARER).status == 200
    for wrong in "", "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "é":
        refusal = fetch(guarded, path, headers={"Authorization": wrong})
        assert refusal.status == 401
        assert refusal.headers["WWW-Authenticate"].startswith("Bearer")


def test_without_the_token_nothing_is_learned_or_told(service, guarded, model):
    lesson = {"model": model, "text": "a text", "label": "a"}
    assert fetch(guarded, "/api/feedback", lesson).status == 401
    assert fetch(guarded, "/api/explain", {"model": model, "text": "a"}).status == 401
    assert fetch(guarded, "/metrics", token=TOKEN).status == 401
    assert not service.store.find(model)
    assert fetch(guarded, "/healthz").json == {"status": "ok"}
    assert fetch(guarded, "/healthz", headers=BEARER).json == {"status": "ok", "workers": 1}


def test_the_log_holds_neither_the_token_nor_a_text(service, model, tmp_path):
    log = tmp_path / "serve.log"
    with serve_process(service, log, BAYESQ_TOKEN=TOKEN) as url:
        lesson = {"model": model, "text": "private words", "label": "a"}
        assert fetch(url, "/api/feedback", lesson, BEARER).status == 200
        assert fetch(url, "/api/feedback", lesson | {"label": 1}, BEARER).status == 400
        assert fetch(url, "/nowhere", token=TOKEN).status == 401
    assert "horse" not in log.read_text()
    assert "private" not in log.read_text()


@pytest.mark.parametrize(
    ("host", "open_status", "guarded_status"),
    [
        ("localhost:1", 200, 200),
        ("LOCALHOST", 200, 200),
        ("[::1]:8470", 200, 200),
        ("console.test", 403, 200),
        ("192.0.2.1:8470", 403, 200),
        ("other.test", 403, 403),
        ("localhost.other.test", 403, 403),
        ("127.0.0.1.other.test", 403, 403),
        ("other.test@localhost", 403, 403),
        ("", 403, 403),
    ],
)
def test_a_foreign_host_header_is_refused(url, guarded, host, open_status, guarded_status):
    for path in *READS, "/healthz":
        assert fetch(url, path, headers={"Host": host}).status == open_status
        assert fetch(guarded, path, headers={"Host": host} | BEARER).status == guarded_status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_another_site_cannot_teach(service, url, model, headers, status):
    lesson = {"model": model, "text": "a text", "label": "a"}
    assert fetch(url, "/api/feedback", lesson, headers).status == status
    assert not service.store.find(model)
    assert fetch(url, "/api/feedback", lesson, {"Origin": url}).json["outcome"] == "added"


def test_a_link_from_another_site_opens_the_page(url):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert fetch(url, "/", headers=headers).status == 200


@pytest.mark.parametrize("path", [*READS, "/nowhere", "/static/main.js"])
def test_every_response_has_a_strict_policy(url, path):
    headers = fetch(url, path).headers
    policy = headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in headers


@pytest.mark.parametrize("path", ["/static/../app.py", "/static/%2e%2e/app.py"])
def test_only_static_files_are_served(url, path):
    assert fetch(url, path).status == 404


def test_a_large_body_is_refused_before_it_is_read(url):
    headers = {"Content-Length": str(MAX_BODY + 1), "Content-Type": "application/json"}
    assert request(url, "POST", "/api/explain", headers=headers).status == 413


def test_clients_that_never_finish_a_request_hold_up_no_other(url):
    address = "127.0.0.1", urlsplit(url).port
    stuck = [socket.create_connection(address) for _ in range(40)]
    try:
        for each in stuck:
            each.sendall(b"GET /metrics HTTP/1.1\r\n")
        assert fetch(url, "/healthz").status == 200
    finally:
        for each in stuck:
            each.close()
