"""Files with one text a line: plain, or with fastText's `__label__` marks."""

import re
from collections.abc import Iterator

from bayesq.files.decoding import TextFile
from bayesq.files.shapes import Columns, Record, Table

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")


def plain_table(file: TextFile) -> Table:
    def records() -> Iterator[Record]:
        for place, line in enumerate(file.lines(), 1):
            yield place, [line.removesuffix("\n")], None

    return Table(f"plain lines, {file.encoding}", ["text"], Columns((0,)), records, file.progress)


def fasttext_table(file: TextFile, *, labelled: bool) -> Table:
    def records() -> Iterator[Record]:
        for place, line in enumerate(file.lines(), 1):
            labels = dict.fromkeys(FASTTEXT_LABEL.findall(line))
            problem = "more than one label" if labelled and len(labels) > 1 else None
            yield place, [FASTTEXT_LABEL.sub("", line).strip(), " ".join(labels)], problem

    columns = Columns((0,), 1 if labelled else None)
    return Table(f"fastText, {file.encoding}", ["text", "label"], columns, records, file.progress)
