"""The server that bayesq runs for itself when no URL is set.

Any number of commands share it: the first starts it and the last stops it. Who uses it, and
whether it runs, are file locks, so a killed process leaves nothing stale behind.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from redis import RedisError

from bayesq.protocol import connection
from bayesq.protocol.errors import ConfigError, Unavailable
from bayesq.protocol.settings import Settings

_BINARIES = ("redis-server", "valkey-server")
_INSTALLERS = {
    "brew": "brew install redis",
    "apt-get": "sudo apt-get install redis-server",
    "dnf": "sudo dnf install valkey",
    "pacman": "sudo pacman -S valkey",
    "apk": "sudo apk add redis",
}
_PATIENCE_SECONDS = 600  # a large data set takes a while to load


class LocalServer:
    """A context manager, inside which the server runs."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, settings.folder
        self._pool = connection.open_pool(settings)
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "LocalServer":
        for folder in self._folder, self._folder / "run", self._settings.socket.parent:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._exclusively():
            self._users = self.lock("users")
            fcntl.flock(self._users, fcntl.LOCK_SH)
        try:
            self.ensure()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._exclusively():
            self._users.close()
            if not self._is_held("users") and self._is_held("server"):
                with suppress(RedisError):  # it hangs up instead of replying
                    connection.run(self._pool, [("SHUTDOWN",)])
                deadline = time.monotonic() + 10
                while self._is_running() and time.monotonic() < deadline:
                    time.sleep(0.01)
        self._pool.disconnect()

    def ensure(self) -> None:
        """Starts the server unless it runs, and waits until it answers."""
        with self._exclusively():
            started, deadline = False, time.monotonic() + _PATIENCE_SECONDS
            while not self._answers():
                # One that is on its way out holds the lock a little longer, so keep looking.
                running = self._is_running()
                if (started and not running) or time.monotonic() > deadline:
                    log = self._folder / "server.log"
                    last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise Unavailable(f"the local server did not start: {last} (see {log})")
                if not running:
                    started = True
                    self._start()
                time.sleep(0.01)

    def lock(self, name: str) -> IO[bytes]:
        return (self._folder / "run" / f"{name}.lock").open("ab")

    def is_held(self, name: str) -> bool:
        with (
            self._exclusively()
        ):  # checking takes the lock for a moment, which would fool another check
            return self._is_held(name)

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """One command at a time starts or stops using the server, or checks its locks."""
        with self.lock("door") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _is_held(self, name: str) -> bool:
        with self.lock(name) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _is_running(self) -> bool:
        ours_lives = self._process is not None and self._process.poll() is None
        return ours_lives or self._is_held("server")

    def _start(self) -> None:
        settings, binary = self._settings, find_binary()
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        options = {
            "port": 0,
            "unixsocket": settings.socket,
            "unixsocketperm": 600,
            "appendonly": "yes",
            "appendfsync": "always",
            "save": "",
            "maxmemory": settings.local_maxmemory or memory // 4,
            "maxmemory-policy": "noeviction",
        }
        arguments = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        with self.lock("server") as lock, (self._folder / "server.log").open("wb") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # The server inherits the lock. In a session of its own, Ctrl-C does not reach it.
            self._process = subprocess.Popen(
                [binary, *arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                umask=0o077,
            )

    def _answers(self) -> bool:
        try:
            connection.run(self._pool, [("PING",)])
        except RedisError:
            return False
        return True


def find_binary() -> str:
    # `make` links the server that it installs into the environment, which may not be active.
    path = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.prefix) / "bin")])
    if binary := next(filter(None, (shutil.which(name, path=path) for name in _BINARIES)), None):
        return str(Path(binary).absolute())
    fallback = (
        "brew install redis"
        if sys.platform == "darwin"
        else "conda install -c conda-forge redis-server"
    )
    command = next((line for tool, line in _INSTALLERS.items() if shutil.which(tool)), fallback)
    raise ConfigError(
        f"neither redis-server nor valkey-server is on PATH: install one with `{command}`, "
        "or set BAYESQ_REDIS_URL"
    )
