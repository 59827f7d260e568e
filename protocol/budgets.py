"""How much memory each kind of retained data may take."""

from typing import NamedTuple, Self

from bayesq.protocol.settings import Settings

PAUSE_AT = 0.85  # the share of maxmemory at which intake and learning pause


class Budgets(NamedTuple):
    """In bytes."""

    inbox: int
    bulk: int
    results: int  # for each results stream, and again for all the reply_to streams together

    @classmethod
    def of(cls, settings: Settings, maxmemory: int) -> Self:
        def budget(given: int | None, most: int, share: float) -> int:
            return given or min(most, int(share * maxmemory) or most)

        return cls(
            budget(settings.retention_bytes, 256 << 20, 0.15),
            budget(settings.bulk_retention_bytes, 128 << 20, 0.08),
            budget(settings.results_bytes, 128 << 20, 0.08),
        )
