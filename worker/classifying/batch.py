"""The unit in which requests are scored and committed."""

import time
from dataclasses import dataclass, replace
from typing import Self

from bayesq.protocol.wire.requests import Request


@dataclass
class Batch:
    """Requests that were taken from one queue together."""

    queue: str
    requests: list[Request]
    epoch: bytes  # when they were taken; their models must be at least as new
    taken: int  # by Redis's clock, in microseconds
    received: float  # the same moment, by `time.monotonic`
    crash_count: int = 0  # workers that died holding them

    def now(self) -> int:
        """By Redis's clock, the only one that entry ids can be compared with."""
        return self.taken + int(1e6 * (time.monotonic() - self.received))

    def only(self, requests: list[Request]) -> Self:
        return replace(self, requests=requests)

    def without(self, entries: list[bytes]) -> Self:
        gone = set(map(bytes.decode, entries))
        return self.only([request for request in self.requests if request.entry not in gone])
