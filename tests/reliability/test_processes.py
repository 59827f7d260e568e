"""The supervisor, signals, and the local server that commands share."""

import json
import os
import re
import signal

import pytest

from bayesq.admin.supervisor import Supervisor
from bayesq.model_store.storage.store import Store
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import live_workers
from bayesq.protocol.settings import Settings
from tests.harness import SAMPLES, clean_environment, eventually, run_cli, samples
from tests.reliability import preludes
from tests.reliability.checks import answers, is_running, wait_until_frozen


def ready_pids(namespace, count=1):
    def look():
        pids = [each.pid for each in live_workers(namespace) if each.ready]
        return len(pids) == count and pids

    return eventually(look, 120)


def test_the_supervisor_restarts_workers_after_longer_and_longer_pauses(idle, start_cli):
    supervisor, killed = start_cli("worker", env=idle.env), set()
    for _ in range(4):
        [pid] = eventually(
            lambda: {each.pid for each in live_workers(idle.namespace)} - killed, 120
        )
        os.kill(pid, signal.SIGKILL)
        killed.add(pid)
    eventually(lambda: supervisor.said().count("restarting") == 4)
    assert re.findall(r"restarting it in (\S+) s", supervisor.said()) == [
        "0.1",
        "0.2",
        "0.4",
        "0.8",
    ]
    ready_pids(idle.namespace)
    assert idle.client().feedback("a", text="still here").outcome == "added"


def test_sigterm_lets_a_worker_finish_its_batch(idle):
    worker, client = idle.start_worker(preludes.freezes_once_on("icicle")), idle.client()
    client.feedback_many(samples()[:10])
    ids = client.submit_many(["an icicle", "my invoice"])
    wait_until_frozen(worker)
    worker.terminate()
    worker.send_signal(signal.SIGCONT)
    assert worker.wait(30) == 0
    assert [each.id for each in answers(idle)] == ids
    assert live_workers(idle.namespace) == []


def test_sigterm_ends_supervisor_and_workers_though_redis_is_silent(
    new_server, new_service, start_cli
):
    server = new_server()
    service = new_service(server.url + "?socket_timeout=600")
    supervisor = start_cli("worker", env=service.env)
    [pid], alone = ready_pids(service.namespace), service.start_worker()
    server.process.send_signal(signal.SIGSTOP)
    supervisor.terminate()
    alone.terminate()
    assert (supervisor.wait(60), alone.wait(60)) == (0, 0)
    assert not is_running(pid)


def test_workers_stop_when_their_supervisor_is_killed(idle, start_cli):
    supervisor = start_cli("worker", "--workers", 2, env=idle.env)
    pids = ready_pids(idle.namespace, 2)
    supervisor.kill()
    eventually(lambda: not any(map(is_running, pids)))


def test_a_worker_inherits_no_setting_that_its_supervisor_lacks(idle, monkeypatch):
    monkeypatch.setenv("BAYESQ_RESULTS_BYTES", "not a number")
    with Supervisor(idle.namespace, 1) as supervisor:
        eventually(lambda: supervisor.poll() and live_workers(idle.namespace), 120)


@pytest.fixture
def local(stack, tmp_path):
    """The environment of commands that use a local server, and its namespace."""
    namespace = Namespace(Settings(data_dir=str(tmp_path / "data")))
    stack.callback(namespace.close)
    namespace.store = Store(namespace)
    namespace.env = clean_environment(BAYESQ_DATA_DIR=namespace.settings.data_dir)
    stack.callback(
        lambda: run_cli("model", "list", env=namespace.env)
    )  # stops a server left running
    return namespace


def waiting_classifier(local, start_cli):
    """A command that has its server and its worker, and waits for more input."""
    command = start_cli("classify", "--json", env=local.env)
    command.stdin.write(b"my invoice is wrong\n")
    command.stdin.flush()
    assert json.loads(command.stdout.readline())["label"] == "billing"
    return command


def test_commands_that_start_the_local_server_at_once_share_it(local, start_cli):
    commands = [start_cli("train", SAMPLES, "--model", name, env=local.env) for name in "abc"]
    assert [each.wait(120) for each in commands] == [0, 0, 0], [each.said() for each in commands]
    assert not local.settings.socket.exists()
    models = json.loads(run_cli("model", "list", "--json", env=local.env).stdout)["models"]
    assert [each["examples"] for each in models] == [len(samples())] * 3


def test_killing_the_command_that_started_the_local_server_harms_no_other(local, start_cli):
    run_cli("train", SAMPLES, env=local.env)
    first = waiting_classifier(local, start_cli)
    [orphan] = ready_pids(local)
    second = waiting_classifier(local, start_cli)
    first.kill()
    eventually(lambda: not is_running(orphan))
    second.stdin.write(b"please refund my payment\n")
    second.stdin.close()
    assert json.loads(second.stdout.read())["label"] == "billing"
    assert second.wait(60) == 0
    assert not local.settings.socket.exists()
    run_cli("model", "verify", env=local.env)


def test_a_killed_local_server_is_started_again_with_all_its_data(local, start_cli):
    worker = start_cli("worker", env=local.env)
    eventually(lambda: "Running 1 worker" in worker.said(), 120)
    run_cli("train", SAMPLES, env=local.env)
    os.kill(local.redis.info("server")["process_id"], signal.SIGKILL)
    assert "billing" in run_cli("classify", "my invoice is wrong", env=local.env).stdout
    assert local.store.metadata("default").state.examples == len(samples())
    assert worker.poll() is None
    assert local.redis.config_get("appendfsync") == {"appendfsync": "always"}
    assert local.settings.socket.stat().st_mode & 0o077 == 0
