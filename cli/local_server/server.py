"""Starts and stops the local server.

Any number of commands share it: the first starts it and the last stops it. Who uses it, and
whether it runs, are file locks, so a killed process leaves nothing stale behind.
"""

import fcntl
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from redis import RedisError

from bayesq.cli.local_server.binaries import usable_binaries
from bayesq.cli.local_server.hsetex import replace_hsetex
from bayesq.cli.local_server.snapshot import find_snapshot
from bayesq.cli.terminal import tell
from bayesq.protocol import connection
from bayesq.protocol.errors import ConfigError, Unavailable
from bayesq.protocol.settings import Settings

_PATIENCE_SECONDS = 600  # a large data set takes a while to load
_FULL_DISK = re.compile("AOF write error|No space left|quota exceeded")
_LEAST_FREE_BYTES = 1 << 20


class LocalServer:
    """A context manager, inside which the server runs."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, settings.folder
        self._log = self._folder / "server.log"
        self._pool = connection.open_pool(settings)
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "LocalServer":
        for folder in self._folder, self._folder / "run", self._settings.socket.parent:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._exclusively():
            self._users = self.lock("users")
            fcntl.flock(self._users, fcntl.LOCK_SH)
        try:
            with self._exclusively():
                if not self._comes_up():
                    self._start()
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

    def revive(self) -> None:
        """Starts the server again if it has died, unless a full disk would only end it again."""
        with self._exclusively():
            if not self._is_running():
                self.check_disk()
                tell("The local server has stopped: starting it again")
                self._start()

    def check_disk(self) -> None:
        """The server exits when it cannot write, and its log may have no room to say so."""
        free = shutil.disk_usage(self._folder).free
        if free < _LEAST_FREE_BYTES or _FULL_DISK.search(self._last_logged()):
            raise Unavailable(
                f"the local server cannot write to the disk that holds {self._folder} "
                f"({free / 1e6:,.1f} MB free): make space, and run this again. "
                "What it had accepted is kept"
            )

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

    def _comes_up(self) -> bool:
        """Waits for a server that is loading, or on its way out, to answer or to end."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._answers():
            if not self._is_running():
                return False
            if time.monotonic() > deadline:
                raise Unavailable(f"the local server does not answer (see {self._log})")
            time.sleep(0.01)
        return True

    def _start(self) -> None:
        """Tries each binary in turn. One that cannot read the data exits and changes nothing."""
        snapshot, tried = find_snapshot(self._folder), []
        if snapshot and snapshot.is_empty:  # as it is until the data first reaches 64 MB
            os.truncate(snapshot.path, 0)
            snapshot = None
        for binary in usable_binaries():
            if self._try(binary.path):
                if snapshot:
                    self._rewrite()
                return
            tried.append(binary)
        if snapshot and not any(each.release.is_at_least(snapshot.writer) for each in tried):
            raise ConfigError(
                f"the data in {self._folder} was written by {snapshot.writer}, and cannot be read "
                f"by {' or '.join(map(str, tried))}. Nothing was changed. Put {snapshot.writer} or "
                f"newer on PATH, as with `{snapshot.writer.install_command()}`, and run this "
                "again: after that, any server can read the data"
            )
        raise Unavailable(
            f"the local server did not start: {self._last_logged()} (see {self._log})"
        )

    def _try(self, binary: str) -> bool:
        self._launch(binary)
        if self._comes_up():
            return True
        self.check_disk()
        lacks_hsetex = "Unknown command 'HSETEX'" in self._last_logged()
        return lacks_hsetex and replace_hsetex(self._folder) and self._try(binary)

    def _rewrite(self) -> None:
        """Replaces the snapshot by commands. If that fails, the next start tries again."""
        tell("Rewriting the local data, so that any server can read it")
        with suppress(RedisError):
            connection.run(self._pool, [("BGREWRITEAOF",)])
            # Stopping the server would abandon it.
            while b"aof_rewrite_in_progress:1" in connection.run(self._pool, [("INFO",)])[0]:
                time.sleep(0.05)

    def _launch(self, binary: str) -> None:
        settings = self._settings
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        options = {
            "port": 0,
            "unixsocket": settings.socket,
            "unixsocketperm": 600,
            "appendonly": "yes",
            "appendfsync": "always",
            "aof-use-rdb-preamble": "no",  # any server reads commands, but not any snapshot
            "save": "",
            "maxmemory": settings.local_maxmemory or memory // 4,
            "maxmemory-policy": "noeviction",
        }
        arguments = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        with self.lock("server") as lock, self._log.open("wb") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # The server inherits the lock. In a session of its own, Ctrl-C does not reach it.
            self._process = subprocess.Popen(
                [binary, *arguments],
                cwd=self._folder,
                env=os.environ | {"LC_ALL": "C"},  # Redis exits if the locale is not installed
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

    def _last_logged(self) -> str:
        return self._log.read_text(errors="replace").strip().rpartition("\n")[2]
