"""What fills Redis, how much room is left, and how much disposable data may take of it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from bayesq.protocol.errors import ModelError
from bayesq.protocol.keys import BULK, FEEDBACK, INBOX
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.settings import Settings
from bayesq.protocol.units import in_bytes

# Shares of maxmemory. Models stop growing first, so that texts can still be answered.
LEARNING_LIMIT, INTAKE_LIMIT = 0.80, 0.85
TOKEN_BYTES = 170
SMALLEST_SCALE = 0.05  # of their usual size, that budgets shrink to

_SIZES = Script(
    lua(__package__, "sizes", INBOX=INBOX, BULK=BULK, FEEDBACK=FEEDBACK), flags="no-writes"
)
_EVICTABLE = Script(lua(__package__, "evictable"), flags="no-writes")


class Budgets(NamedTuple):
    """Bytes for each kind of disposable data."""

    inbox: int  # retained texts
    bulk: int
    results: int
    replies: int  # all reply streams together
    tokens: int

    @classmethod
    def usual(cls, settings: Settings, maxmemory: int) -> Self:
        def budget(given: int | None, most: int, share: float) -> int:
            return given or min(most, int(share * maxmemory) or most)

        results = budget(settings.results_bytes, 128 << 20, 0.08)
        return cls(
            budget(settings.retention_bytes, 256 << 20, 0.15),
            budget(settings.bulk_retention_bytes, 128 << 20, 0.08),
            results,
            results,
            budget(None, 48 << 20, 0.02),
        )


@dataclass(frozen=True)
class Memory:
    """In bytes."""

    limit: int  # maxmemory, or 0
    used: int  # less what Redis would evict of other applications' keys
    disposable: Budgets  # what each kind takes now
    queued_texts: int

    @property
    def room(self) -> float:
        """What models may still take. Texts in the queues are soon gone, so they do not count."""
        lasting = self.used - sum(self.disposable) - self.queued_texts
        return LEARNING_LIMIT * self.limit - lasting if self.limit else float("inf")

    @property
    def is_short(self) -> bool:
        return 0 < LEARNING_LIMIT * self.limit < self.used

    def check_room(self, work: str, needed: int) -> None:
        if needed > self.room:
            raise ModelError(
                "no_room",
                f"{work} needs about {in_bytes(needed)}, and models may take "
                f"{in_bytes(max(self.room, 0))} more of Redis's maxmemory of "
                f"{in_bytes(self.limit)}: raise it, or free some with `bayesq model delete`",
            )

    def budgets(self, settings: Settings) -> Budgets:
        """The usual budgets, scaled down as far as it takes to stay under the learning limit.

        Each kind may count on the room that the others do not use.
        """
        usual, room = Budgets.usual(settings, self.limit), self.room - self.queued_texts

        def fits(kind: int, scale: float) -> bool:
            sizes = enumerate(zip(usual, self.disposable, strict=True))
            others = sum(min(scale * most, size) for at, (most, size) in sizes if at != kind)
            return scale * usual[kind] + others <= room

        def budget(kind: int) -> int:
            scales = (percent / 100 for percent in range(100, int(100 * SMALLEST_SCALE), -1))
            return int(usual[kind] * next((s for s in scales if fits(kind, s)), SMALLEST_SCALE))

        return Budgets(*map(budget, range(len(usual))))


def measure(namespace: Namespace) -> Memory:
    info = namespace.redis.info("memory")
    limit, used = info.get("maxmemory", 0), info["used_memory"]
    used -= info.get("mem_not_counted_for_evict", 0)
    # Another application's cache keeps a server full for good, but gives way to our keys.
    if used > limit / 2 > 0 and info.get("maxmemory_policy", "").startswith("volatile"):
        used -= namespace.run(_EVICTABLE)
    inbox, bulk, results, replies, tokens, queued_texts = namespace.run(_SIZES)
    disposable = Budgets(inbox, bulk, results, replies, TOKEN_BYTES * tokens)
    return Memory(limit, used, disposable, queued_texts)
