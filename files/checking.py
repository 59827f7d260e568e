"""The pass over a labelled file that comes before anything is learned."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from bayesq.files.column_names import fold
from bayesq.files.columns import ENOUGH_TO_JUDGE
from bayesq.files.failures import Choice, FileError, Question, named
from bayesq.files.own_files import UNREVIEWED
from bayesq.files.sampling import LONG_LABEL
from bayesq.files.shapes import Place, Row
from bayesq.files.source import Source


class Skipped(NamedTuple):
    place: Place
    reason: str


class Clash(NamedTuple):
    """Two rows about the same example."""

    place: Place  # of the row that is left out
    kept: Place


class _Example(NamedTuple):
    content: bytes  # a digest of the text and the fields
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
    conflicts: list[Clash] = field(default_factory=list)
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
    found = Survey()
    examples: dict[bytes, _Example] = {}
    repeated: dict[bytes, list[_Example]] = {}
    labels: dict[str, str] = {}  # so that examples share one string for a label
    for row in source:
        found.total += 1
        if row.problem or row.label is None:
            found.skipped.append(Skipped(row.place, row.problem or "no label"))
            continue
        content = _digest(repr((row.text, sorted(row.fields.items()))) if row.fields else row.text)
        example = _Example(content, labels.setdefault(row.label, row.label), row.place, found.total)
        key = content if row.id is None else _digest(row.id)
        if (first := examples.setdefault(key, example)) is not example:
            repeated.setdefault(key, [first]).append(example)
    if not examples:
        raise nothing_to_learn(source, found.skipped)
    for key, rows in repeated.items():
        examples[key] = _settle(rows, found, by_majority=source.columns.id is None)
    found.labels.update(example.label for example in examples.values())
    found.warnings.extend(_doubts(found))
    return found


def nothing_to_learn(source: Source, skipped: list[Skipped]) -> FileError:
    message = "no row has a text and a label"
    for reason, _ in Counter(each.reason for each in skipped).most_common(1):
        place = next(each.place for each in skipped if each.reason == reason)
        message += f" ({source.where(place)}: {reason})"
        if reason == UNREVIEWED:
            message += "; if another column holds the labels, name it with --label-column"
            choices = [Choice(True, "learn the model's own guesses")]
            return named(source.path, Question(message, "accept_guesses", choices))
    return named(source.path, message)


def _settle(rows: list[_Example], found: Survey, *, by_majority: bool) -> _Example:
    """Rows with one id are edits, so the last wins. Rows with one text are votes."""
    votes = Counter(row.label for row in rows) if by_majority else Counter[str]()
    winner = max(reversed(rows), key=lambda row: votes[row.label])
    kept = next(row for row in rows if row[:2] == winner[:2])
    for row in rows:
        if row is not kept:
            clashes = found.repeats if row[:2] == kept[:2] else found.conflicts
            clashes.append(Clash(row.place, kept.place))
            found._left_out.add(row.number)
    return kept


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
        yield "most rows are overruled by others; check --text-column and --id-column"
