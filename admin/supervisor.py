"""Keeps a number of worker processes running."""

import os
import secrets
import subprocess
import sys
import time
from dataclasses import dataclass

from bayesq.protocol.errors import ConfigError
from bayesq.protocol.logs import log
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import declare_gone

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0
_STEADY_SECONDS = 10  # a worker that lived this long starts the back-off over
_GRACE_SECONDS = 4
# A worker is one core's worth of work; a BLAS thread pool would only fight its neighbours.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(eq=False)
class _Slot:
    process: subprocess.Popen[bytes] | None = None
    name: str = ""
    started: float = 0
    pause: float = 0
    due: float = 0


class Supervisor:
    """A context manager. Call `poll` a few times a second while inside it."""

    def __init__(self, namespace: Namespace, workers: int) -> None:
        self._namespace = namespace
        self._slots = [_Slot() for _ in range(workers)]

    def __enter__(self) -> "Supervisor":
        self.poll()
        return self

    def __exit__(self, *_: object) -> None:
        running = [(slot.name, slot.process) for slot in self._slots if slot.process]
        for _name, process in running:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for _name, process in running:
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        declare_gone(self._namespace, *(name for name, process in running if process.returncode))

    def poll(self) -> bool:
        """Restarts workers that died. Returns False once RQ's command has shut them all down."""
        for slot in list(self._slots):
            if slot.process and slot.process.poll() is not None:
                self._handle_exit(slot, slot.process.returncode)
            elif not slot.process and time.monotonic() >= slot.due:
                self._start(slot)
        return bool(self._slots)

    def _start(self, slot: _Slot) -> None:
        slot.name, slot.started = secrets.token_hex(8), time.monotonic()
        slot.process = subprocess.Popen(
            # -P keeps a folder such as `redis` in the working directory from being imported.
            [sys.executable, "-P", "-m", "bayesq.worker", slot.name, str(os.getpid())],
            env=_ONE_THREAD | os.environ | self._namespace.settings.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )

    def _handle_exit(self, slot: _Slot, code: int) -> None:
        slot.process = None
        if code == os.EX_OK:
            self._slots.remove(slot)
            return
        if code == os.EX_CONFIG:
            raise ConfigError("a worker cannot run here, for the reason above")
        declare_gone(self._namespace, slot.name)
        steady = time.monotonic() - slot.started > _STEADY_SECONDS
        slot.pause = _FIRST_PAUSE if steady else min(2 * slot.pause or _FIRST_PAUSE, _LONGEST_PAUSE)
        slot.due = time.monotonic() + slot.pause
        log.warning(
            "worker %s ended with code %d: restarting it in %.1f s", slot.name, code, slot.pause
        )
