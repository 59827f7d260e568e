"""A label's cell as a label: none where it only marks a gap, and one where it holds several."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from bayesq.files.cells import EMPTY_MARKERS, as_text, without_point_zero
from bayesq.files.failures import Choice, Question, listed
from bayesq.files.shapes import ReadOptions

MARKERS = frozenset([*map(str.casefold, EMPTY_MARKERS), "-", "--", "—"])
SEVERAL = "several labels in one cell; --multi-label first takes the first, and keep the whole"
SEPARATOR = re.compile(r"[,;|#，；、\n]")
# A list as Python, JSON or Label Studio writes one into a cell
QUOTED = r"""(?:'[^']*'|"[^"]*")"""
WRITTEN_LIST = re.compile(rf"""(?:\{{"choices": ?)?(\[(?:\s*{QUOTED},?)*\s*\])\}}?""")


class LabelCells:
    """`written` counts the column's texts. It is empty where labels mean what they say."""

    def __init__(self, written: Counter[str], options: ReadOptions, *, spreadsheet: bool) -> None:
        self._several, self._spreadsheet = options.multi_label, spreadsheet
        self._markers = set() if options.keep_markers else _markers(written)
        self._lists = {} if self._several == "keep" else _joined(written)
        # Where most cells are joined, they may as well be paths, such as Hardware|Printer.
        if not self._several and 2 * sum(map(written.__getitem__, self._lists)) > written.total():
            raise _question(list(self._lists))
        for found in filter(None, map(WRITTEN_LIST.fullmatch, written)):
            self._lists[found[0]] = [item[1:-1] for item in re.findall(QUOTED, found[1])]

    def read(self, cell: Any) -> tuple[str, str | None]:
        """The label, and why the row cannot be used if it cannot."""
        if type(cell) is str:
            cell = self._lists.get(cell.strip(), cell)
        elif type(cell) is dict:
            cell = cell.get("choices", cell)
        if type(cell) is dict or (type(cell) is list and {list, dict} & set(map(type, cell))):
            return "", "the label is an object, or a list of spans"
        if type(cell) is list:
            labels = list(dict.fromkeys(filter(None, (as_text(item).strip() for item in cell))))
            if len(labels) > 1 and self._several in (None, "skip"):
                return "", SEVERAL
            cell = ",".join(labels if self._several == "keep" else labels[:1])
        label = as_text(cell).strip().removeprefix("__label__")
        if label in self._markers:
            return "", f"{label!r} stands for no label; --keep-markers makes it one"
        return without_point_zero(label) if self._spreadsheet else label, None


def _markers(labels: Collection[str]) -> set[str]:
    found = {label for label in labels if label.casefold() in MARKERS}
    if "+" in labels:
        found.discard("-")
    # R marks a gap with NA and nothing else, but beside EU and APAC it is North America.
    if not found and not any(label.isupper() for label in labels if label != "NA"):
        return {"NA"} & set(labels)
    return found


def _joined(labels: Collection[str]) -> dict[str, list[str]]:
    """The cells that are made of other labels. "Returns, refunds" alone is one name."""
    marked = {label: _parts(label) for label in labels if not WRITTEN_LIST.fullmatch(label)}
    marked = {label: parts for label, parts in marked.items() if len(parts) > 1}
    positions = defaultdict(set)
    for parts in marked.values():
        for position, part in enumerate(parts):
            positions[part].add(position)

    def is_list(label: str, parts: list[str]) -> bool:
        alone = [part in labels for part in parts]
        if not SEPARATOR.search(label):
            return all(alone)
        is_tight = len(label) < sum(map(len, parts)) + len(parts)  # as no one writes a name
        moves = all(part in labels or len(positions[part]) > 1 for part in parts)
        return moves or (is_tight and any(alone))

    # Once a mark is known to join labels, it does so in every cell. Names have spaces too.
    marks = {_mark(label) for label, parts in marked.items() if is_list(label, parts)}
    return {
        label: parts
        for label, parts in marked.items()
        if _mark(label) in marks and (_mark(label) != " " or any(part in labels for part in parts))
    }


def _parts(label: str) -> list[str]:
    parts = SEPARATOR.split(label) if SEPARATOR.search(label) else label.split()
    return list(filter(None, map(str.strip, parts)))


def _mark(label: str) -> str:
    found = SEPARATOR.search(label)
    return found[0] if found else " "


def _question(cells: list[str]) -> Question:
    return Question(
        f"cells such as {listed(cells, 3)} seem to hold several labels, and an example has one; "
        "give --multi-label first to take the first of each, skip to leave those rows out, or "
        "keep if each cell is one label's name",
        "multi_label",
        [
            Choice("first", "take the first label of each"),
            Choice("skip", "leave those rows out"),
            Choice("keep", "each cell is one label's name"),
        ],
    )
