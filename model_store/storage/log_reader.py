"""Consistent reads of a model that keeps changing, by following its change log.

A scan is no snapshot. The log holds absolute counts, so replaying it over what a scan saw
gives the counts at the log's end.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec
import numpy as np

from bayesq.model_store.bayes import cells
from bayesq.model_store.bayes.cells import Cells
from bayesq.model_store.storage import corrections
from bayesq.model_store.storage.corrections import Corrections
from bayesq.model_store.storage.examples import Example
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Page, StaleSnapshot, Store
from bayesq.model_store.text.families import FAMILIES
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_LABELS

T = TypeVar("T")
_SCAN_PAGE = 5000
_ATTEMPTS = 20


class LogReader:
    """Passes every count that it reads to `sink`; for each cell, the last one is current."""

    def __init__(
        self, store: Store, metadata: ModelMetadata, sink: Callable[[Cells], None]
    ) -> None:
        self.metadata = metadata
        self.epoch: bytes | None = None  # of the last reading
        self.corrections = Corrections()  # whole once they have been scanned
        self._store, self._sink = store, sink
        self._removed: set[int] | None = None  # sequence numbers, while examples are read

    def advance(self, examples_after: int | None = None, most_bytes: int | None = None) -> Page:
        """Catches up with the log. Raises `StaleSnapshot` if it cannot, within `most_bytes`."""
        old = self.metadata.state
        reading = self._store.read(
            self.metadata.name, since=self.metadata, log_bytes=most_bytes, after=examples_after
        )
        if not reading or reading.metadata.state.generation.id != old.generation.id:
            raise StaleSnapshot
        entries = [fields[1::2] for _, fields in reading.log]
        if (entries[0][0].decode() if entries else reading.metadata.state.stamp) != old.stamp:
            raise StaleSnapshot
        for _, fields, counts, removed, *corrected in entries:  # format 1 lacks the last
            corrections.update(self.corrections, corrections.logged(b"".join(corrected)))
            self._sink(cells.from_fields(fields, np.frombuffer(counts, "<f8")))
            if self._removed is not None:
                if (sequences := msgspec.json.decode(removed)) is None:
                    raise StaleSnapshot
                self._removed.update(sequences)
        self.metadata, self.epoch = reading.metadata, reading.epoch
        return reading.page

    def scan_counts(self) -> None:
        key, cursor = self._store.keys.counts(self.metadata.state.generation.id), None
        while cursor != 0:
            cursor, page = self._store.redis.hscan(key, cursor or 0, count=_SCAN_PAGE)
            self._sink(_parse(page))
            self.advance()

    def scan_corrections(self) -> None:
        page = [b""]
        while page := corrections.read_page(self._store, self.metadata.state.generation, page[-1]):
            corrections.update(self.corrections, page)
            self.advance()

    @contextmanager
    def examples(self) -> Iterator[Iterator[tuple[str, Example]]]:
        """Exactly the examples of `metadata`, as that stands once the context is entered."""
        removed = self._removed = set()
        with tempfile.TemporaryFile() as spool:
            after = 0
            while page := self.advance(after):
                spool.write(msgspec.json.Encoder().encode_lines(page))
                after = page[-1][1].sequence
                if after == self.metadata.state.sequence:
                    break
            spool.seek(0)
            rows = map(msgspec.json.Decoder(tuple[str, Example]).decode, spool)
            yield (row for row in rows if row[1].sequence not in removed)


def until_settled(read: Callable[[], T]) -> T:
    for _ in range(_ATTEMPTS):
        try:
            return read()
        except StaleSnapshot:
            continue
    raise ModelError("model_busy", "the model changes faster than it can be read: try again")


def _parse(page: dict[bytes, bytes]) -> Cells:
    with suppress(ValueError, OverflowError):
        counts = np.fromiter(map(int, page.values()), np.int64, len(page))
        found = cells.from_fields(b"".join(page), counts)
        # The compiled loops do not check bounds, so what they index by is checked here.
        if (
            found["key"].all()
            and ((found["label"] < 2 * MAX_LABELS) & (found["key"] >> 60 < FAMILIES)).all()
        ):
            return found
    message = "the model's counts were damaged in Redis: run `bayesq model verify --repair`"
    raise ModelError("damaged_model", message)
