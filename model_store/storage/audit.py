"""Checks on the counts as Redis holds them: their digest, and a recount from the examples."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayesq.model_store.bayes import cells
from bayesq.model_store.bayes.cells import Cells
from bayesq.model_store.bayes.labels import Label
from bayesq.model_store.storage import corrections
from bayesq.model_store.storage.examples import Example
from bayesq.model_store.storage.log_reader import LogReader, until_settled
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.protocol.errors import ModelError


class Audit(NamedTuple):
    """What a scan of a model's counts found."""

    metadata: ModelMetadata
    digest: str
    cells: int


def digest(store: Store, name: str) -> Audit:
    def read() -> Audit:
        pages: list[Cells] = []
        reader = LogReader(store, store.metadata(name), pages.append)
        reader.scan_counts()
        return _audit(reader.metadata, pages)

    return until_settled(read)


def verify(store: Store, name: str) -> bool:
    """Whether counts, label totals and corrections are those of learning the examples once."""
    try:
        return until_settled(lambda: _verify(store, name))
    except ModelError as error:
        if error.code == "damaged_model":
            return False
        raise


def _verify(store: Store, name: str) -> bool:
    # Imported here so that a digest does not wait for the compiler.
    from bayesq.model_store.storage.counting import count_all
    from bayesq.model_store.text.presets import analyzer_for

    pages: list[Cells] = []
    reader = LogReader(store, store.metadata(name), pages.append)
    generation = reader.metadata.state.generation
    store.check_analyzer(generation)
    analyzer = analyzer_for(store.recipe(generation))
    reader.scan_counts()
    reader.scan_corrections()
    labels, members, corrected = list[Label](), list[bytes](), corrections.Corrections()

    def examples(rows: Iterator[tuple[str, Example]]) -> Iterator[Example]:
        while page := [example for _, example in islice(rows, 1000)]:
            members.extend(corrections.members(generation, page))
            yield from page

    with reader.examples() as rows:
        counts = count_all(analyzer, labels, examples(rows))
    corrections.update(corrected, sorted(members))
    if corrected != reader.corrections:
        return False
    recount = cells.digest(counts, [label.name for label in labels])
    totals_agree = _totals(labels) == _totals(reader.metadata.state.generation.labels)
    return totals_agree and recount == _audit(reader.metadata, pages).digest


def _audit(metadata: ModelMetadata, pages: list[Cells]) -> Audit:
    counts = cells.latest(np.concatenate(pages))
    names = [label.name for label in metadata.state.generation.labels]
    return Audit(metadata, cells.digest(counts, names), len(counts))


def _totals(labels: list[Label]) -> dict[str, tuple[int, int]]:
    return {label.name: (label.examples, label.mass) for label in labels if label.name}
