"""The pass over a labelled file that comes before anything is learned."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from bayesq.files.columns import fold
from bayesq.files.failures import named
from bayesq.files.shapes import Place, Row
from bayesq.files.source import Source

LONG_LABEL = 60
ENOUGH_TO_JUDGE = 10  # examples


class Skipped(NamedTuple):
    place: Place
    reason: str


class Clash(NamedTuple):
    """Two rows about the same example."""

    place: Place
    earlier: Place


class _Example(NamedTuple):
    text_digest: bytes
    label: str
    place: Place
    number: int


@dataclass
class Survey:
    """Every row is counted once: `total` is the examples, skipped, repeats and conflicts."""

    total: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    repeats: list[Clash] = field(default_factory=list)
    conflicts: list[Clash] = field(default_factory=list)  # the later row wins
    warnings: list[str] = field(default_factory=list)
    _left_out: set[int] = field(default_factory=set, repr=False)

    @property
    def examples(self) -> int:
        return self.labels.total()

    def rows(self, source: Source) -> Iterator[Row]:
        """One row for each example, so that learning a file again changes nothing on the way."""
        for number, row in enumerate(source, 1):
            if not row.problem and number not in self._left_out:
                yield row


def survey(source: Source) -> Survey:
    """Read all of a labelled source, and fail if it holds nothing to learn."""
    found = Survey(warnings=list(source.warnings))
    examples: dict[bytes, _Example] = {}
    labels: dict[str, str] = {}  # so that examples share one string for a label
    for row in source:
        found.total += 1
        if row.problem or row.label is None:
            found.skipped.append(Skipped(row.place, row.problem or "no label"))
            continue
        label, text_digest = labels.setdefault(row.label, row.label), _digest(row.text)
        key = text_digest if row.id is None else _digest(row.id)
        if earlier := examples.get(key):
            if (earlier.text_digest, earlier.label) == (text_digest, label):
                found.repeats.append(Clash(row.place, earlier.place))
                found._left_out.add(found.total)
                continue
            found.conflicts.append(Clash(row.place, earlier.place))
            found._left_out.add(earlier.number)
        examples[key] = _Example(text_digest, label, row.place, found.total)
    if not examples:
        reasons = [f" ({source.where(place)}: {reason})" for place, reason in found.skipped[:1]]
        raise named(source.path, f"no row has a text and a label{''.join(reasons)}")
    found.labels.update(example.label for example in examples.values())
    found.warnings.extend(_doubts(found))
    return found


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=12).digest()


def _doubts(found: Survey) -> Iterator[str]:
    labels, examples = found.labels, found.examples
    doubt = "the label column does not look like one: {}; check --label-column"
    lone = sum(count == 1 for count in labels.values())
    if examples >= ENOUGH_TO_JUDGE and lone > examples / 2:
        yield doubt.format(f"{len(labels):,} different labels in {examples:,} examples")
    elif sum(len(label) > LONG_LABEL or "\n" in label for label in labels) > len(labels) / 2:
        yield doubt.format("most labels are as long as texts")
    elif examples >= ENOUGH_TO_JUDGE and len(labels) == 1:
        yield doubt.format("every example has the same label")
    elif lone and examples >= ENOUGH_TO_JUDGE * len(labels):
        yield f"labels with a single example, perhaps mistyped: {lone:,}"
    if spellings := len(labels) - len({fold(label).rstrip(".。") for label in labels}):
        yield f"labels that differ only in case or punctuation, and are kept apart: {spellings:,}"
    if len(found.conflicts) > max(examples, ENOUGH_TO_JUDGE):
        yield "most rows are replaced by later ones; check --text-column and --id-column"
