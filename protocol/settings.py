"""Settings, each read from the environment variable `BAYESQ_<NAME>`."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from bayesq.protocol.errors import ConfigError
from bayesq.protocol.keys import Keys

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
_MAX_SOCKET_PATH = 100


class Settings(Struct, frozen=True):
    redis_url: str | None = None
    redis_password: str | None = None  # for a URL that has none; it needs no percent-encoding
    namespace: str = "bayesq"
    data_dir: str | None = None
    local_maxmemory: Positive | None = None
    retention_seconds: Seconds = 7 * 86_400.0
    # Unless set, a byte budget follows from the server's maxmemory.
    retention_bytes: Positive | None = None
    bulk_retention_bytes: Positive | None = None
    results_bytes: Positive | None = None
    max_backlog: Positive = 1_000_000
    max_backlog_bytes: Positive = 1 << 30
    worker_timeout: Annotated[float, Meta(ge=0.1, le=86_400)] = 5.0
    model_idle_seconds: Seconds = 600.0

    def __post_init__(self) -> None:
        # With a colon, one namespace's keys could be another's.
        if not re.fullmatch(r"[\w.-]{1,100}", self.namespace) or self.namespace == "rq":
            raise ConfigError(
                "BAYESQ_NAMESPACE takes letters, digits, '_', '.' and '-', and not 'rq'"
            )

    def __repr__(self) -> str:
        """Leaves out the password, and the URL that may hold one."""
        return f"<Settings of namespace {self.namespace}>"

    @classmethod
    def load(cls, **given: Any) -> Self:
        """From the environment, except where a value is given."""
        values = {name: os.environ.get(_variable(name)) for name in cls.__struct_fields__}
        values |= {name: value for name, value in given.items() if value}
        try:
            return msgspec.convert({k: v for k, v in values.items() if v}, cls, strict=False)
        except msgspec.ValidationError as error:
            problem, _, name = str(error).rstrip("`").partition(" - at `$.")
            raise ConfigError(f"{_variable(name)} is not valid: {problem}") from None

    def environment(self) -> dict[str, str]:
        """For a child process. What is unset is empty, so that it inherits nothing else."""
        values = msgspec.structs.asdict(self).items()
        return {_variable(name): str(value or "") for name, value in values}

    @property
    def keys(self) -> Keys:
        return Keys.of(self.namespace)

    @property
    def folder(self) -> Path:
        """Where the local server keeps its data."""
        from platformdirs import user_data_dir

        return Path(self.data_dir or user_data_dir("bayesq")).expanduser().resolve()

    @property
    def socket(self) -> Path:
        path = self.folder / "run" / "redis.sock"
        if len(bytes(path)) <= _MAX_SOCKET_PATH:
            return path
        # Too long for the kernel. This folder is the same for every session of the user.
        folder = Path(f"/tmp/bayesq-{os.getuid()}")
        if os.path.lexists(folder) and folder.lstat().st_uid != os.getuid():
            raise ConfigError(f"{folder} belongs to another user: set a shorter BAYESQ_DATA_DIR")
        return folder / f"{sha256(bytes(path)).hexdigest()[:16]}.sock"


def _variable(name: str) -> str:
    return f"BAYESQ_{name.upper()}"
