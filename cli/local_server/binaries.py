"""Finds the Redis and Valkey servers on this machine that are new enough."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bayesq.protocol.connection import OLDEST_SERVER, SUPPORTED_SERVERS
from bayesq.protocol.errors import ConfigError

_NAMES = ("redis-server", "valkey-server")
_CONDA = "conda install -c conda-forge"
_INSTALLERS = {
    "brew": "brew install redis",
    "apt-get": "sudo apt-get install redis-server",
    "dnf": "sudo dnf install valkey",
    "pacman": "sudo pacman -S valkey",
    "apk": "sudo apk add redis",
}


class Release(NamedTuple):
    product: str  # Redis or Valkey
    version: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.product} {'.'.join(map(str, self.version))}"

    @classmethod
    def parse(cls, product: str, version: str) -> "Release":
        return cls(product, tuple(map(int, re.findall(r"\d+", version))))

    def is_at_least(self, other: "Release") -> bool:
        return self.product == other.product and self.version >= other.version

    def install_command(self) -> str:
        return f"{_CONDA} '{self.product.lower()}-server>={'.'.join(map(str, self.version[:2]))}'"


class Binary(NamedTuple):
    path: str
    release: Release

    def __str__(self) -> str:
        return f"{self.release} at {self.path}"


def find_binary() -> str:
    return next(usable_binaries()).path


def usable_binaries() -> Iterator[Binary]:
    """In order of preference. Raises if there is none."""
    found, too_old = False, []
    for binary in filter(None, map(_identify, _paths())):
        if binary.release.version[0] < OLDEST_SERVER:
            too_old.append(binary)
        else:
            found = True
            yield binary
    if not found:
        raise _none_usable(too_old)


def _paths() -> Iterator[str]:
    # `make` links the server that it installs into the environment, which may not be active.
    folders, seen = [*os.get_exec_path(), str(Path(sys.prefix) / "bin")], set()
    for name in _NAMES:
        for folder in folders:
            if (path := shutil.which(name, path=folder)) and Path(path).resolve() not in seen:
                seen.add(Path(path).resolve())
                yield str(Path(path).absolute())


def _identify(path: str) -> Binary | None:
    """The name says nothing: Valkey also installs itself as redis-server."""
    try:
        said = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        ).stdout
    except OSError:
        return None
    product = "Redis" if said.startswith("Redis") else "Valkey"
    version = re.search(r" v=(\d[\d.]*)", said)
    return Binary(path, Release.parse(product, version[1])) if version else None


def _none_usable(too_old: list[Binary]) -> ConfigError:
    problem = "no working redis-server or valkey-server is on PATH"
    command = "brew install redis" if sys.platform == "darwin" else f"{_CONDA} redis-server"
    if too_old:  # the system's packages are likely where it came from
        problem = f"{too_old[0]} is too old"
    else:
        command = next((line for tool, line in _INSTALLERS.items() if shutil.which(tool)), command)
    return ConfigError(
        f"{problem}: install {SUPPORTED_SERVERS} or newer, as with `{command}`, "
        "or set BAYESQ_REDIS_URL"
    )
