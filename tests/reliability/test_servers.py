"""TLS, ACL users, Sentinel, managed servers, and the servers that are refused."""

import asyncio
import gc
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import redis

from bayesq.model_store.storage import audit
from bayesq.producer import AsyncClient, Client, ConfigError, Unavailable
from bayesq.protocol.scripts import FORMAT
from tests.harness import SAMPLES, clean_environment, eventually, free_port, run_cli, samples
from tests.reliability import preludes
from tests.reliability.checks import answers, documented
from tests.reliability.sentinel import Sentinel
from tests.reliability.workload import Workload

PASSWORD = "hunter2hunter2"


def failure(url, *arguments):
    done = run_cli(
        *arguments or ["status"], env=clean_environment(BAYESQ_REDIS_URL=url), check=False
    )
    assert done.returncode
    assert "hunter2" not in done.stderr
    return done.stderr


def test_tls_verifies_both_sides(new_server, new_service, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    cert, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    new_server(tls_port=port, tls_cert_file=cert, tls_key_file=key, tls_ca_cert_file=cert)
    options = f"{port}?ssl_certfile={cert}&ssl_keyfile={key}"
    service = new_service(f"rediss://127.0.0.1:{options}&ssl_ca_certs={cert}")
    service.start_worker()
    service.cli("train", SAMPLES)

    async def classify():
        async with AsyncClient(settings=service.settings) as client:
            return await client.classify("my invoice is wrong")

    assert asyncio.run(classify()).label == "billing"
    assert "certificate verify failed" in failure(f"rediss://127.0.0.1:{options}")
    assert "mismatch" in failure(f"rediss://localhost:{options}&ssl_ca_certs={cert}")
    assert "cannot reach" in failure(f"rediss://127.0.0.1:{port}?ssl_ca_certs={cert}")


def add_documented_user(admin, name):
    rule = " ".join(documented("security.md", f"ACL SETUSER {name}"))
    admin.execute_command(*rule.replace("PASSWORD", PASSWORD).split())


def test_the_documented_acl_users_can_do_their_work_and_no_more(new_server, new_service):
    server = new_server()
    admin = new_service(server.url, namespace="bayesq")
    users = {}
    for name in "worker", "producer":
        add_documented_user(admin.redis, name)
        url = server.url.replace("//", f"//{name}:{PASSWORD}@")
        users[name] = new_service(url, namespace="bayesq")
    users["worker"].start_worker()
    users["worker"].cli("train", SAMPLES)
    client, text = users["producer"].client(), "my invoice is wrong"
    assert client.classify(text).label == client.explain(text).result.label == "billing"
    assert len(list(client.classify_many([text] * 9000))) == 9000
    ids = [client.submit(text), *client.submit_many([text] * 1024 * 40)]
    assert client.result(ids[-1]).label == "billing"
    assert sorted(each.id for each in client.results("router", timeout=0.2)) == sorted(ids)
    users["worker"].workers[0].terminate()
    users["worker"].workers[0].wait()
    with pytest.raises(Unavailable, match="no worker"):
        users["producer"].client(timeout=0.1).classify(text)
    assert users["worker"].log() == ""
    assert {each["object"] for each in admin.redis.acl_log()} <= {"client|setinfo"}  # optional

    with pytest.raises(ConfigError, match="refused"):
        client.feedback("a", text="secret text")
    examples = admin.keys.examples(admin.store.metadata("default").state.id)
    for command in (
        "XADD bayesq:feedback * op delete",
        "XADD bayesq:results * label forged",
        "UNLINK bayesq:results",
        "XDEL bayesq:inbox 1-1",
        "XGROUP DESTROY bayesq:results router",
        f"HGET {examples} x",
        "RPUSH rq:queue:bayesq x",
        "GET elsewhere",
    ):
        with pytest.raises(redis.exceptions.NoPermissionError):
            users["producer"].redis.execute_command(*command.split())


@pytest.mark.parametrize(
    ("login", "said"),
    [
        ("", "user name or password"),
        (":hunter2wrong@", "user name or password"),
        ("nobody:hunter2@", "user name or password"),
        ("{address}/hunter2@", "percent-encode"),
        ("{address}#hunter2@", "percent-encode"),
        ("{address}?hunter2@", "percent-encode"),
    ],
)
def test_a_failed_login_is_told_without_the_password(new_server, login, said):
    # In the last cases, the user and the password's start look like a host and a port.
    address = f"127.0.0.1:{new_server(requirepass=PASSWORD).port}"
    url = f"redis://{login.format(address=address)}{address}"
    assert said in failure(url)
    with pytest.raises(ConfigError, match=said) as raised, Client(url) as client:
        client.classify("text")
    assert "hunter2" not in str(raised.value)


def test_a_worker_that_loses_its_server_logs_no_password(new_server, new_service):
    server = new_server(requirepass=f"{PASSWORD}@/%")
    service = new_service(server.url, redis_password=f"{PASSWORD}@/%")
    service.start_worker()
    server.kill()
    eventually(lambda: "cannot reach" in service.log())
    assert PASSWORD not in service.log() + failure(
        server.url.replace("//", f"//:{PASSWORD}@")
    ) + repr(service.settings)


@pytest.mark.slow
def test_a_failover_under_load_is_survived(stack, new_server, new_service, tmp_path):
    login = {"requirepass": PASSWORD, "masterauth": PASSWORD, "repl_diskless_sync_delay": 0}
    primary = new_server(**login)
    new_server(replicaof=f"127.0.0.1 {primary.port}", **login)
    sentinel = stack.enter_context(Sentinel(tmp_path / "sentinel", primary.port, PASSWORD))
    down = stack.enter_context(socket.socket())
    down.bind(("127.0.0.1", 0))
    hosts = f"127.0.0.1:{down.getsockname()[1]},127.0.0.1:{sentinel.port}"
    service = new_service(f"redis+sentinel://:{PASSWORD}@{hosts}/main")
    sentinel.wait_for_replica()
    workers = [service.start_worker(), service.start_worker()]
    client, over, learned, answered = service.client(), Event(), [], []
    client.feedback_many(samples())
    assert service.redis.wait(1, 30_000) == 1

    def classify():
        work = Workload(1)
        while not over.is_set() and len(answered) < 5000:
            ids = [f"{len(answered)}-{at}" for at in range(500)]
            results = list(client.classify_many(work.texts(500), ids=ids))
            assert [each.id for each in results if each.status != "error"] == ids
            answered.append(ids)

    def teach():
        work = Workload(2)
        while not over.is_set() and len(learned) < 50_000:
            client.feedback(work.random.choice(work.labels), text=work.text(), id=str(len(learned)))
            learned.append(str(len(learned)))

    def wait_for_more():
        due = len(learned) + 30, len(answered) + 5
        eventually(
            lambda: (
                (len(learned) > due[0] and len(answered) > due[1]) or any(e.done() for e in load)
            ),
            90,
        )

    with ThreadPoolExecutor(2) as pool:
        load = [pool.submit(classify), pool.submit(teach)]
        try:
            wait_for_more()
            safe = len(learned)
            service.redis.pipeline(transaction=False).set("mark", 1).wait(1, 30_000).execute()
            primary.kill()
            at_risk = map(str, range(safe, len(learned) + 1))
            wait_for_more()
        finally:
            over.set()
        for each in load:
            each.result()
    service.drain()
    assert set(learned) - dict(service.store.walk("default")).keys() <= set(at_risk)
    assert audit.verify(service.store, "default")
    assert [each.poll() for each in workers] == [None, None]
    assert " ERROR " not in service.log()
    assert PASSWORD not in service.log()

    async def classify_async():
        async with AsyncClient(settings=service.settings) as client:
            return await client.classify("my invoice is wrong")

    assert asyncio.run(classify_async()).status != "error"
    gc.collect()  # it would warn of connections left open
    assert "redis+sentinel://" in failure(sentinel.url)
    assert "no Sentinel knows" in failure(f"redis+sentinel://:{PASSWORD}@{hosts}/other")


def test_workers_and_clients_wait_while_their_server_is_a_replica(new_server, new_service):
    service = new_service(new_server().url)
    worker = service.start_worker()
    service.redis.replicaof("127.0.0.1", new_server(repl_diskless_sync_delay=600).port)
    with pytest.raises(Unavailable, match="cannot reach"):
        service.client(timeout=0.2).submit("text")
    eventually(service.log)
    service.redis.replicaof("NO", "ONE")
    assert service.client().feedback("a", text="text").outcome == "added"
    assert worker.poll() is None


def test_cluster_is_refused_by_name(new_server):
    url = new_server(cluster_enabled="yes", cluster_port=free_port()).url
    assert "Redis Cluster is not supported" in failure(url, "worker")
    with pytest.raises(ConfigError, match="Redis Cluster"), Client(url) as client:
        client.submit("text")


def test_a_managed_server_works_and_other_keys_are_left_alone(new_server, new_service):
    denied = [f'{name} ""' for name in ("CONFIG", "CLIENT", "KEYS", "DEBUG", "SCRIPT", "SAVE")]
    server = new_server(
        rename_command=denied, maxmemory="200mb", maxmemory_policy="volatile-lru", appendonly="yes"
    )
    service = new_service(f"{server.url}/3")
    service.redis.mset({"results": "theirs", "models": "theirs"})
    service.redis.rpush("rq:queue:default", "their-job")
    service.start_worker()
    service.cli("train", SAMPLES)
    assert service.json("classify", "my invoice is wrong")["label"] == "billing"
    status = service.json("status")
    assert (status["problems"], "last two seconds" in status["durability"]) == ([], True)
    service.cli("model", "delete", "--yes")
    assert service.redis.mget("results", "models") == [b"theirs"] * 2
    assert service.redis.lrange("rq:queue:default", 0, -1) == [b"their-job"]
    assert service.log() == ""


@pytest.mark.parametrize(
    ("config", "loss"),
    [
        ({}, "everything since the last snapshot"),
        ({"appendonly": "yes"}, "the last two seconds"),
        ({"appendonly": "yes", "appendfsync": "always"}, "no acknowledged write"),
    ],
)
def test_status_says_what_a_crash_can_lose(new_server, new_service, config, loss):
    assert loss in new_service(new_server(**config).url).json("status")["durability"]


def test_a_policy_that_could_evict_a_model_is_refused(new_server, new_service):
    service = new_service(new_server().url)
    service.start_worker()
    service.redis.config_set("maxmemory-policy", "allkeys-lru")
    assert "could evict part of a model" in failure(service.url, "worker")
    assert (
        "allkeys-lru" in eventually(lambda: service.redis.get(f"{service.prefix}paused")).decode()
    )


def test_a_newer_stored_format_is_refused_and_left_untouched(idle, start_cli):
    supervisor, client = start_cli("worker", env=idle.env), idle.client()
    eventually(lambda: idle.redis.get(f"{idle.prefix}format") == b"%d" % FORMAT, 120)
    client.feedback("a", text="text")
    with idle.redis.pipeline() as pipeline:
        pipeline.set(f"{idle.prefix}format", FORMAT + 1)
        pipeline.xadd(f"{idle.prefix}inbox", {"text": "for a newer worker"}).execute()
    assert supervisor.wait(30)
    assert "newer format" in supervisor.said()
    assert "newer format" in idle.cli("model", "list", check=False).stderr
    with pytest.raises(ConfigError, match="newer format"):
        client.submit("text")
    assert (idle.redis.xlen(f"{idle.prefix}inbox"), answers(idle)) == (1, [])


@pytest.mark.parametrize(("config", "told"), [(True, "could evict part"), (False, "does not tell")])
def test_a_policy_that_info_hides_is_not_taken_as_safe(new_server, new_service, config, told):
    server = new_server(maxmemory_policy="allkeys-lru", rename_command=['CONFIG ""'] * (not config))
    service = new_service(server.url)
    hiding = preludes.around(
        "protocol.namespace", "Redis", "info", after="result.pop('maxmemory_policy', 0)"
    )
    service.start_worker(hiding, wait=False)
    eventually(lambda: told in service.log())
