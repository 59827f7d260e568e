"""A label's cell as a label: none where it only marks a gap, and one where it holds several."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from bayesq.files.cells import EMPTY_MARKERS, as_text, without_point_zero
from bayesq.files.failures import Choice, Question, listed
from bayesq.files.shapes import ReadOptions

MARKERS = frozenset([*map(str.casefold, EMPTY_MARKERS), "-", "--", "—"])
SEVERAL = "several labels in one cell; --multi-label first takes the first, and keep the whole"
FREQUENT = 3  # rows
SEPARATOR = re.compile(r"[,;|#，；、\n]")
# A list as Python, JSON or Label Studio writes one into a cell
QUOTED = r"""(?:'[^']*'|"[^"]*")"""
WRITTEN_LIST = re.compile(rf"""(?:\{{"choices": ?)?(\[(?:\s*{QUOTED},?)*\s*\])\}}?""")


class LabelCells:
    """`written` counts the column's texts. It is empty where labels mean what they say."""

    def __init__(self, written: Counter[str], options: ReadOptions, *, spreadsheet: bool) -> None:
        self._several, self._spreadsheet = options.multi_label, spreadsheet
        self._markers = set() if options.keep_markers else _markers(written)
        self._lists = (
            {} if self._several == "keep" else _joined(written, is_told=bool(self._several))
        )
        for found in filter(None, map(WRITTEN_LIST.fullmatch, written)):
            self._lists[found[0]] = [item[1:-1] for item in re.findall(QUOTED, found[1])]

    def read(self, cell: Any) -> tuple[str, str | None]:
        """The label, and why the row cannot be used if it cannot."""
        if type(cell) is str:
            cell = self._lists.get(cell.strip(), cell)
        elif type(cell) is dict:
            cell = cell.get("choices", cell or None)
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


def _joined(written: Counter[str], *, is_told: bool) -> dict[str, list[str]]:
    """The cells that are made of other labels. "Returns, refunds" alone is one name."""
    cells = {cell: _parts(cell) for cell in written if not WRITTEN_LIST.fullmatch(cell)}
    cells = {cell: parts for cell, parts in cells.items() if len(parts) > 1}
    spaced = {cell for cell in cells if _mark(cell) == " "}
    # A part that changes its position is a label too, unless it is just a word of a name.
    places = {each for cell in cells.keys() - spaced for each in enumerate(cells[cell])}
    moving = {part for part, n in Counter(part for _, part in places).items() if n > 1}
    known = moving | written.keys()
    made = {
        cell
        for cell, parts in cells.items()
        if all(part in (written if cell in spaced else known) for part in parts)
    }
    orders = Counter(map(frozenset, {tuple(cells[cell]) for cell in made}))
    proven = {_mark(cell) for cell in made if orders[frozenset(cells[cell])] > 1}
    marks = set(map(_mark, cells if is_told else made)) - {" "}
    lists = {
        cell: parts
        for cell, parts in cells.items()
        if cell in made or (_mark(cell) in marks and not known.isdisjoint(parts))
    }
    if is_told:
        return lists
    # Skipping a frequent cell may lose a class, such as Billing Refund or Hardware|Printer.
    sure = {c for c in lists if written[c] < FREQUENT or (c in made and _mark(c) in proven)}
    lists = {cell: parts for cell, parts in lists.items() if cell in sure or cell not in spaced}
    if lists.keys() - sure or 2 * sum(map(written.__getitem__, lists)) > written.total():
        raise _question(sorted(lists, key=sure.__contains__))
    return lists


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
