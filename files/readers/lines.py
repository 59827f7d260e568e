"""Files with one text a line: plain, with fastText's `__label__` marks, or beside a label."""

import re
from collections.abc import Iterator
from itertools import islice

from bayesq.files.decoding import TextFile
from bayesq.files.sampling import ROWS, Column, take_sample
from bayesq.files.shapes import Record, Table

NAMES = ("text", "label")
FASTTEXT_LABEL = re.compile(r"(?<![^\s,;|])__label__(\S*)")
# With a separator on either side, as in `__label__bug , it crashes`
SEPARATED_LABEL = re.compile(
    r"(?:^|\s?[,;|]\s?|\s)__label__([^\s,;|]*)(?:\s{0,9}[,;|](?!\s?__label__))?"
)
# Sentences begin and end with the same few words too, which must not pass for labels.
USUAL_WORDS = re.compile(
    "i|i'm|my|we|the|a|an|it|this|is|are|do|can|could|how|what|where|when|why|who|please|hi|hello|"
    r"dear|you|me|thanks|我|我们|你|您|请|请问|你好|您好|怎么|这|了|的|吗|\W+|.*[,;|，.?!。？！:：]|.*\w[,;|]\w.*",
    re.IGNORECASE,
)


def is_fasttext(start: str) -> bool:
    """Its first line has a mark or, below a title, most lines start with one."""
    marked = len(re.findall(r"^__label__[^\s,;|]+ ", start, re.MULTILINE))
    return (
        bool(FASTTEXT_LABEL.search(start.partition("\n")[0])) or 2 * marked > start.count("\n") + 1
    )


def plain_table(file: TextFile) -> Table:
    def records() -> Iterator[Record]:
        for place, line in enumerate(file.lines(), 1):
            yield place, [line.removesuffix("\n")], None

    return Table(
        f"plain lines, {file.encoding}", records, file.progress, names=["text"], label="label"
    )


def fasttext_table(file: TextFile) -> Table:
    lines = list(islice(filter(FASTTEXT_LABEL.search, file.lines()), ROWS))
    marks = ("".join(found[0] for found in SEPARATED_LABEL.finditer(line)) for line in lines)
    separated = sum(not set(",;|").isdisjoint(each) for each in marks)
    mark = SEPARATED_LABEL if separated > 0.8 * len(lines) else FASTTEXT_LABEL

    def records() -> Iterator[Record]:
        for place, line in enumerate(file.lines(), 1):
            labels = mark.findall(line)
            label = labels if len(labels) > 1 else "".join(labels)
            yield place, [mark.sub("", line).strip(), label], None

    return Table(f"fastText, {file.encoding}", records, file.progress, names=NAMES, label="label")


def spaced_table(file: TextFile, *, is_certain: bool) -> Table | None:
    """Lines whose first or last word is a label, if one of those recurs as labels do."""

    def table(label_first: bool) -> Table:
        def records() -> Iterator[Record]:
            for place, line in enumerate(file.lines(), 1):
                words = line.split(None, 1) if label_first else line.rsplit(None, 1)[::-1]
                label, text = words if len(words) == 2 else ("", line)
                yield place, [text.strip(), label], None

        order = "label and text" if label_first else "text and label"
        return Table(f"{order} on each line, {file.encoding}", records, file.progress)

    shares = {each: _share_of_labels(each) for each in (table(True), table(False))}
    best = max(shares, key=shares.__getitem__)
    return best if is_certain or shares[best] >= 0.8 else None


def _share_of_labels(table: Table) -> float:
    sample = take_sample(table.records(), whole=True)
    column = Column("", 1, sample)
    recurring = {word: count for word, count in column.counts.items() if count > 1}
    labels = [count for word, count in recurring.items() if not USUAL_WORDS.fullmatch(word)]
    return sum(labels) / len(sample) if len(labels) > 1 else 0
