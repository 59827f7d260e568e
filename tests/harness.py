"""Real servers, real workers and the real command, for tests and benchmarks."""

import gzip
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import redis

from bayesq.cli.local_server import find_binary
from bayesq.model_store.storage.store import Store
from bayesq.producer import Client
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import live_workers
from bayesq.protocol.settings import Settings

ROOT = Path(__file__).parent.parent
# A folder of data sets, each with train.jsonl.gz and test.jsonl.gz
DATA = Path(os.environ.get("BAYESQ_TEST_DATA", ROOT.parent / "shared" / "data"))
SAMPLES = ROOT / "cli" / "data" / "samples.jsonl"
SERVER_ENVIRONMENT = os.environ | {"LC_ALL": "C"}  # Redis does not start under a missing locale


def samples():
    return [json.loads(line) for line in SAMPLES.read_text("utf-8").splitlines()]


def data_set(name, part):
    with gzip.open(DATA / name / f"{part}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def eventually(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def free_port():
    """Below the range of outgoing connections, which could take it while its server restarts."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 12_000 + secrets.randbelow(20_000)))
            return probe.getsockname()[1]


def clean_environment(**extra):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("BAYESQ_")
    }
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # tests start hundreds of processes
    return inherited | {"OPENBLAS_NUM_THREADS": "1"} | {k: str(v) for k, v in extra.items()}


def run_cli(*arguments, env, input=None, check=True):
    done = subprocess.run(
        [sys.executable, "-m", "bayesq.cli", *map(str, arguments)],
        env=env,
        input=input.encode() if isinstance(input, str) else input or b"",
        capture_output=True,
        timeout=900,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


class Server:
    """A throwaway Redis on loopback. Keyword arguments are its configuration directives."""

    def __init__(self, folder, **config):
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = {"port": self.port, "bind": "127.0.0.1", "save": '""'} | config
        self.url = f"redis://127.0.0.1:{self.port}"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        lines = [
            f"{name.replace('_', '-')} {value}\n"
            for name, values in self.config.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        (self.folder / "redis.conf").write_text("".join(lines))
        binary = os.environ.get("BAYESQ_TEST_SERVER") or find_binary()
        with (self.folder / "redis.log").open("ab") as log:
            self.process = subprocess.Popen(
                [binary, "redis.conf"],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                env=SERVER_ENVIRONMENT,
            )
        eventually(self._is_up, 120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "redis.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1) as probe:
            probe.sendall(b"PING\r\n")
            return not probe.recv(100).startswith(b"-LOADING")
        return False


class Service:
    """A namespace on a server, with its workers. Keyword arguments are bayesq's settings."""

    def __init__(self, url, folder, **settings):
        self.folder = Path(folder)
        self.settings = Settings(
            **{"redis_url": url, "namespace": f"test-{secrets.token_hex(4)}"} | settings
        )
        self.url, self.name, self.prefix = url, self.settings.namespace, self.settings.keys.prefix
        self.env = clean_environment(**self.settings.environment())
        self.namespace = Namespace(self.settings)
        self.redis, self.keys = self.namespace.redis, self.namespace.keys
        self.store = Store(self.namespace)
        self.workers, self._clients = [], []
        self._log = self.folder / f"{self.name}.log"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        for client in self._clients:
            client.close()
        self.namespace.close()

    def start_worker(self, prelude="", *, wait=True):
        """Starts an unsupervised worker. `prelude` is Python that it runs first."""
        name = secrets.token_hex(8)
        code = f"{prelude}\nimport runpy\nrunpy.run_module('bayesq.worker', run_name='__main__')"
        with self._log.open("ab") as log:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-c", code, name], env=self.env, stderr=log
            )
        worker.name = name
        self.workers.append(worker)
        if wait:
            eventually(lambda: self._is_ready(worker), 120)
        return worker

    def stop_workers(self):
        for worker in self.workers:
            worker.send_signal(signal.SIGTERM)
        for worker in self.workers:
            worker.wait(30)

    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def client(self, model="default", **options):
        self._clients.append(Client(model=model, settings=self.settings, **options))
        return self._clients[-1]

    def cli(self, *arguments, **options):
        return run_cli(*arguments, env=self.env, **options)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def ask(self, queue, **fields):
        """Adds a raw entry, and returns its answer with text for bytes."""
        reply_to = secrets.token_hex(6)
        self.redis.xadd(self.prefix + queue, {"reply_to": reply_to, **fields})
        return eventually(lambda: self.entries(f"results:{reply_to}"))[0]

    def entries(self, stream):
        return [
            {name.decode(): value.decode(errors="replace") for name, value in fields.items()}
            for _, fields in self.redis.xrange(self.prefix + stream)
        ]

    def drain(self, seconds=60):
        queues = [self.prefix + name for name in ("inbox", "bulk", "feedback")]
        eventually(lambda: not any(map(self.redis.xlen, queues)), seconds)

    def digest(self, model="default"):
        from bayesq.model_store.storage import audit

        return audit.digest(self.store, model).digest

    def keys_holding(self, text, pattern="*"):
        """Every key whose name or content has the text."""
        readers = {
            b"string": self.redis.get,
            b"hash": self.redis.hgetall,
            b"list": lambda key: self.redis.lrange(key, 0, -1),
            b"set": self.redis.smembers,
            b"zset": lambda key: self.redis.zrange(key, 0, -1),
            b"stream": self.redis.xrange,
            b"none": lambda key: "",
        }
        needle = repr(text.encode())[2:-1]
        keys = self.redis.scan_iter(pattern, count=1000)
        return [key for key in keys if needle in repr((key, readers[self.redis.type(key)](key)))]

    def keys_dumping(self, text):
        """Like `keys_holding`, with deleted stream entries too. Needs `rdbcompression no`."""
        keys = self.redis.scan_iter(count=1000)
        return [key for key in keys if text.encode() in (self.redis.dump(key) or b"")]

    def clear_log(self):
        self._log.write_text("")

    def _is_ready(self, worker):
        assert worker.poll() is None, self.log()
        with suppress(redis.ConnectionError):
            return any(
                each.ready and each.name == worker.name for each in live_workers(self.namespace)
            )
        return False
