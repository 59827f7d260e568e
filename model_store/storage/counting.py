"""Turns examples added and removed into amounts for a generation's counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

from bayesq.model_store.bayes import cells
from bayesq.model_store.bayes.cells import Cells
from bayesq.model_store.bayes.labels import Label
from bayesq.model_store.storage.examples import Version, texts_and_fields
from bayesq.model_store.text.analyzer import Analyzer
from bayesq.protocol.limits import MAX_FIELDS


def count_changes(
    analyzer: Analyzer, labels: list[Label], removed: Sequence[Version], added: Sequence[Version]
) -> Cells:
    """Returns what to add to each cell, and brings the totals in `labels` up to date."""
    examples = [*removed, *added]
    if not examples:
        return cells.EMPTY
    indices = _indices(labels, [example.label for example in examples])
    signs = np.repeat([-1, 1], [len(removed), len(added)])
    bags = analyzer.bags(*texts_and_fields(examples))
    for index, sign, mass in zip(indices, signs.tolist(), bags.masses().tolist(), strict=True):
        labels[index].examples += sign
        labels[index].mass += sign * mass
    for index in set(indices):
        if not labels[index].examples:
            labels[index] = Label("")
    sizes = bags.sizes()
    amounts = bags.amounts * np.repeat(signs, sizes)
    return cells.summed(cells.make(bags.keys, np.repeat(indices, sizes), amounts))


def count_fields(
    counts: dict[str, int], removed: Sequence[Version], added: Sequence[Version]
) -> dict[str, int]:
    """How many examples have each field. Every write stores this, so only the commonest stay."""
    found = Counter(counts)
    found.update(name.lower() for example in added for name in example.fields)
    found.subtract(name.lower() for example in removed for name in example.fields)
    return dict((+found).most_common(2 * MAX_FIELDS))


def count_all(analyzer: Analyzer, labels: list[Label], examples: Iterator[Version]) -> Cells:
    """The counts of learning any number of examples, in memory that grows only with the result."""
    parts = [cells.EMPTY]
    while chunk := list(islice(examples, 1000)):
        parts.append(count_changes(analyzer, labels, [], chunk))
        if sum(map(len, parts)) > 2 * len(parts[0]):
            parts = [cells.summed(np.concatenate(parts))]
    return cells.summed(np.concatenate(parts))


def _indices(labels: list[Label], names: list[str]) -> list[int]:
    known = {label.name: index for index, label in enumerate(labels)}
    free = (i for i in count() if i >= len(labels) or not labels[i].name)
    for name in names:
        if name not in known:
            index = known[name] = next(free)
            labels[index : index + 1] = [Label(name)]
    return [known[name] for name in names]
