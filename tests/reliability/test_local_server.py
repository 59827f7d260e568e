"""The local server on real machines: full disks, odd locales, and servers of other versions."""

import os
import shlex
import signal
import sys

import pytest

from bayesq.cli.local_server import LocalServer, find_binary
from bayesq.model_store.storage.store import Store
from bayesq.protocol.errors import ConfigError
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.settings import Settings
from tests.harness import SAMPLES, clean_environment, eventually, run_cli, samples
from tests.web.support import program

pytestmark = pytest.mark.slow

REDIS_6, REDIS_8, VALKEY = "redis-server-6", "redis-server-8", "valkey-server"
STRANGERS = [(REDIS_8, VALKEY), (VALKEY, REDIS_8)]  # neither reads the other's snapshots
AS_IN_0_1 = "--aof-use-rdb-preamble yes"
HSETEX = b"\r\n*7\r\n$6\r\nHSETEX\r\n$1\r\nk\r\n$7\r\nKEEPTTL\r\n$6\r\nFIELDS\r\n$1\r\n1\r\n"


class Machine:
    """A data folder, and a PATH that has only the servers that the test puts there."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch, self._path = folder, monkeypatch, os.environ["PATH"]
        self._default = find_binary()
        monkeypatch.setattr(sys, "prefix", str(folder))  # `make` may have linked a server there
        self.settings = Settings(data_dir=str(folder / "data"))
        self.namespace = Namespace(self.settings)
        self.redis = self.namespace.redis

    @property
    def env(self):
        return clean_environment(BAYESQ_DATA_DIR=self.settings.data_dir)

    def install(self, *names, before=":", options=""):
        """Each goes in a folder of its own. None is the server that other tests use."""
        self._monkeypatch.setenv("PATH", self._path)
        scripts = [self._folder / f"bin{at}" / "redis-server" for at in range(len(names))]
        for name, script in zip(names, scripts, strict=True):
            binary = shlex.quote(program(name) if name else self._default)
            script.parent.mkdir(exist_ok=True)
            script.write_text(f'#!/bin/sh\n{before}\nexec {binary} "$@" {options}\n')
            script.chmod(0o755)
        self._monkeypatch.setenv("PATH", os.pathsep.join(str(each.parent) for each in scripts))

    def fill(self, *, rewrite):
        """Leaves a model, retained texts, and requests both queued and taken. Returns it all."""
        with LocalServer(self.settings):
            run_cli("train", SAMPLES, env=self.env)
            inbox = f"{self.settings.keys.prefix}inbox"
            self.redis.xadd(inbox, {"text": "my invoice is wrong"})
            run_cli("classify", "我要退款", env=self.env)
            self.redis.xadd(inbox, {"text": "taken"})
            group = self.redis.xinfo_groups(inbox)[0]["name"]
            self.redis.xreadgroup(group, "gone", {inbox: ">"})
            self.redis.xadd(inbox, {"text": "queued"})
            if rewrite:  # as Redis does by itself, from 64 MB on
                self.redis.bgrewriteaof()
                eventually(lambda: not self.redis.info()["aof_rewrite_in_progress"])
            self.redis.hincrbyfloat("as RQ does", "after each job", 0.5)
            self.redis.set("a text that looks like that", HSETEX)
            return self.contents()

    def contents(self):
        """Leaves out the keys that expire while a test runs."""
        readers = {
            b"string": self.redis.get,
            b"hash": self.redis.hgetall,
            b"list": lambda key: self.redis.lrange(key, 0, -1),
            b"set": self.redis.smembers,
            b"zset": lambda key: self.redis.zrange(key, 0, -1, withscores=True),
            b"stream": self._stream,
        }
        with LocalServer(self.settings):
            # A stored command that fails on loading is only logged.
            assert "CRITICAL" not in (self.settings.folder / "server.log").read_text()
            return {
                key: (readers[self.redis.type(key)](key), self.redis.pexpiretime(key))
                for key in self.redis.keys()  # noqa: SIM118 (not a dictionary)
                if self.redis.ttl(key) == -1 or self.redis.ttl(key) > 3600
            }

    def files(self):
        folder = self.settings.folder / "appendonlydir"
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    def _stream(self, key):
        groups = [
            (group["name"], group["last-delivered-id"], group["pending"])
            for group in self.redis.xinfo_groups(key)
        ]
        return self.redis.xrange(key), self.redis.xinfo_stream(key)["last-generated-id"], groups


@pytest.fixture
def machine(stack, tmp_path, monkeypatch):
    machine = Machine(tmp_path, monkeypatch)
    stack.callback(machine.namespace.close)
    return machine


def test_a_full_disk_ends_every_command_by_name_and_loses_nothing(machine, start_cli, tmp_path):
    # Past this limit a write comes back short, as it does on a full disk.
    machine.install(None, before="trap '' XFSZ; ulimit -f 2000")
    run_cli("train", SAMPLES, env=machine.env)
    large = tmp_path / "large.csv"
    rows = (f"{at % 2},{os.urandom(500).hex()}\n" for at in range(3000))
    large.write_text("label,text\n" + "".join(rows))
    worker = start_cli("worker", env=machine.env)
    eventually(lambda: "Running 1 worker" in worker.said(), 120)
    train = start_cli("train", large, "--model", "large", env=machine.env)
    for command in train, worker:
        assert command.wait(45) == 1
        assert f"the disk that holds {machine.settings.folder}" in command.said().splitlines()[-1]

    machine.install(None)
    with LocalServer(machine.settings):
        assert Store(machine.namespace).metadata("default").state.examples == len(samples())
        run_cli("model", "verify", env=machine.env)


def test_any_command_starts_a_killed_server_again_and_says_so(machine, start_cli):
    run_cli("train", SAMPLES, env=machine.env)
    command = start_cli("classify", env=machine.env)
    command.stdin.write(b"my invoice is wrong\n")
    command.stdin.flush()
    assert b"billing" in command.stdout.readline()
    os.kill(machine.redis.info("server")["process_id"], signal.SIGKILL)
    eventually(lambda: "starting it again" in command.said())
    assert b"billing" in command.communicate(b"please refund my payment\n", 60)[0]
    assert command.returncode == 0


def test_a_locale_that_is_not_installed_does_not_matter(machine, monkeypatch):
    machine.install(REDIS_8)
    monkeypatch.delenv("LC_ALL", raising=False)
    monkeypatch.setenv("LANG", "xx_XX.UTF-8")
    with LocalServer(machine.settings):
        assert machine.redis.ping()


def test_a_server_that_is_too_old_is_passed_over_or_named(machine):
    machine.install(REDIS_6, VALKEY)
    with LocalServer(machine.settings):
        assert machine.redis.info("server")["server_name"] == "valkey"
    machine.install(REDIS_6)
    with pytest.raises(ConfigError, match=r"Redis 6\.\S+ .* too old.*conda"):
        machine.contents()


def test_a_server_that_does_not_run_is_passed_over(machine, tmp_path):
    machine.install(None, None)
    (tmp_path / "bin0" / "redis-server").write_bytes(b"\0for another processor")
    assert machine.contents() == {}


def test_data_opens_whole_under_any_other_server(machine):
    machine.install(REDIS_8)
    written = machine.fill(rewrite=True)
    with max(machine.settings.folder.glob("appendonlydir/*.incr.aof")).open("ab") as file:
        file.write(HSETEX[2:-3])  # a crash cut the last write short
    for reader in None, VALKEY, REDIS_8:
        machine.install(reader)
        assert machine.contents() == written


@pytest.mark.parametrize(("writer", "reader"), [(REDIS_8, None), (VALKEY, REDIS_8)])
def test_data_of_0_1_opens_whole_under_another_server(machine, writer, reader):
    machine.install(writer, options=AS_IN_0_1)
    written = machine.fill(rewrite=False)
    machine.install(reader)
    assert machine.contents() == written


@pytest.mark.parametrize(("writer", "reader"), STRANGERS)
def test_a_snapshot_of_0_1_needs_its_own_server_once(machine, writer, reader):
    machine.install(writer, options=AS_IN_0_1)
    written, files = machine.fill(rewrite=True), machine.files()
    machine.install(reader)
    with pytest.raises(ConfigError, match=r"written by (Redis 8|Valkey \d+)\..*conda"):
        machine.contents()
    assert machine.files() == files

    machine.install(reader, writer)
    assert machine.contents() == written
    machine.install(reader)
    assert machine.contents() == written
