"""What a call can ask of its client."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from bayesq.protocol.scripts import Command

T = TypeVar("T")
BATCH_CHARACTERS = 250_000


class Send(NamedTuple):
    """Gives the commands' replies, or raises Redis's error inside the call."""

    commands: Sequence[Command]


class Sleep(NamedTuple):
    seconds: float


class Emit(NamedTuple):
    """Hands items to the caller. Raises `Abandoned` inside the call if the caller stops."""

    items: Sequence[Any]


class Batch:
    """Asks to be filled from the caller's iterable, until `add` says that it is full."""

    def __init__(self, most: int) -> None:
        self.items: list[Any] = []
        self._most, self._room = most, BATCH_CHARACTERS

    @property
    def full(self) -> bool:
        return self._room <= 0 or len(self.items) >= self._most

    def add(self, item: Any) -> bool:
        self.items.append(item)
        self._room -= len(item) if type(item) is str else _characters(item)
        return self._room <= 0 or len(self.items) >= self._most


def _characters(item: Any) -> int:
    values = [item]
    if isinstance(item, Mapping):
        fields = item.get("fields")
        values = [item.get("text"), *(fields.values() if isinstance(fields, Mapping) else ())]
    return sum(len(each) for each in values if isinstance(each, str))


class Abandoned(Exception):
    """The caller stopped iterating. The call may still send commands, to tidy up."""


Step = Send | Sleep | Emit | Batch
Call: TypeAlias = Generator[Step, Any, T]
