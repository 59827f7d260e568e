"""A model's counts in memory: a hash table from each feature to its row of cells.

Most features occur under one label, so a row lists only the labels it has. A row with many is
laid out densely, one cell a label, because summing it then needs no indexing.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.bayes.cells import CELL
from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.jit.intrinsics import LANES, aligned_zeros
from bayesq.model_store.text.features import home_slot

ROW = np.dtype(
    [
        ("key", "u8"),  # 0 in a free slot
        ("start", "u4"),
        ("size", "u2"),
        ("live", "u2"),  # cells with a count above zero
        ("dense", "u1"),
        ("evidence", "u1"),  # a level of `evidence.py`, derived with the weights
        ("stamp", "u2"),  # the weights are current when this equals the classifier's stamp
        ("extra_purity", "f4"),  # over that of an unseen feature, so that a free slot is one
    ]
)
_ROWS, _USED, _VOCABULARY, _WIDTH = range(4)
_MAX_LOAD = 0.6
_ROOMY_SLOTS = 1 << 20


class Arrays(NamedTuple):
    rows: Array
    labels: Array
    counts: Array
    weights: Array  # derived from the counts when a row is first used after a change


class CountTable:
    def __init__(self, precision: type[np.floating[Any]], expected_cells: int = 0) -> None:
        self._precision = precision
        self._totals = np.zeros(4, np.int64)
        self._allocate(expected_cells // 2, 3 * expected_cells)

    @property
    def vocabulary(self) -> int:
        return int(self._totals[_VOCABULARY])

    @property
    def width(self) -> int:
        """Room for every label index, in whole lanes."""
        return int(self._totals[_WIDTH])

    def widen(self, labels: int) -> None:
        self._totals[_WIDTH] = max(self.width, -(-labels // LANES) * LANES)

    def put(self, cells: Array) -> None:
        """Sets counts to absolute values; later cells win."""
        while len(cells := self.put_while_room(cells)):
            self.repack()

    def put_while_room(self, cells: Array) -> Array:
        """Like `put`, without the slow repacking. Returns the cells that are left."""
        if len(cells):
            self.widen(int(cells["label"].max()) + 1)
        return cells[_put(cells, *self.arrays[:3], self._totals) :]

    def repack(self) -> None:
        """Makes room, dropping cells that fell to zero and space that grown rows left behind."""
        cells = np.empty(self.arrays.rows["live"].sum(), CELL)
        _copy_live_cells(*self.arrays[:3], cells)
        self._allocate(self.vocabulary, 2 * int(self.arrays.rows["size"].sum()))
        self.put(cells)

    def _allocate(self, rows: int, cells: int) -> None:
        # Probes are shortest in a sparse table, which a small model can afford.
        slots = (
            1
            << max(1023, min(4 * rows, _ROOMY_SLOTS - 1), int(1.2 * rows / _MAX_LOAD)).bit_length()
        )
        cells += 4096 + 8 * self.width
        self._totals[:_WIDTH] = 0
        self.arrays = Arrays(
            np.zeros(slots, ROW),
            np.zeros(cells, np.uint16),
            np.zeros(cells, np.int64),
            aligned_zeros(cells, self._precision),
        )


@inlined
def find(rows: Array, key: np.uint64) -> np.uint64:
    """The slot that holds `key`, or else the free slot where it belongs."""
    mask = np.uint64(len(rows) - 1)
    slot = home_slot(key, mask)
    while rows[slot]["key"] != key and rows[slot]["key"] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def label_at(row: Any, labels: Array, offset: int) -> np.uint64:
    return np.uint64(offset if row["dense"] else labels[np.uint64(row["start"] + offset)])


@compiled
def _put(cells: Array, rows: Array, labels: Array, counts: Array, totals: Array) -> int:
    """Returns how many cells it set before it ran out of room."""
    for done in range(len(cells)):
        if totals[_ROWS] > _MAX_LOAD * len(rows) or totals[_USED] + 2 * totals[_WIDTH] > len(
            counts
        ):
            return done
        key, label, count = cells[done]["key"], cells[done]["label"], max(cells[done]["count"], 0)
        row = rows[find(rows, key)]
        at = _position(row, labels, label)
        if at < 0 and count == 0:
            continue
        if at < 0:
            totals[_ROWS] += row["key"] == 0
            row["key"] = key
            at = _add_cell(row, labels, counts, totals, label)
        was_live = row["live"] > 0
        row["live"] += np.int64(count > 0) - np.int64(counts[at] > 0)
        totals[_VOCABULARY] += np.int64(row["live"] > 0) - np.int64(was_live)
        counts[at] = count
        row["stamp"] = 0
    return len(cells)


@inlined
def _position(row: Any, labels: Array, label: int) -> int:
    start, size = np.int64(row["start"]), np.int64(row["size"])
    if row["dense"]:
        return int(start + label) if label < size else -1
    for at in range(start, start + size):
        if labels[at] == label:
            return at
    return -1


@inlined
def _add_cell(row: Any, labels: Array, counts: Array, totals: Array, label: int) -> int:
    """Moves the row to the end of the pool, unless it is there, and gives it one more cell."""
    start, size, end = np.int64(row["start"]), np.int64(row["size"]), totals[_USED]
    if size > max(1, totals[_WIDTH] // 8) or row["dense"]:
        end += -end % LANES
        for offset in range(size):
            counts[end + np.int64(label_at(row, labels, offset))] = counts[start + offset]
        row["dense"] = 1
        start, size, at = end, totals[_WIDTH], end + label
    else:
        if start + size != end:
            for offset in range(size):
                labels[end + offset] = labels[start + offset]
                counts[end + offset] = counts[start + offset]
            start = end
        at = start + size
        labels[at] = label
        size += 1
    row["start"], row["size"], totals[_USED] = start, size, start + size
    return int(at)


@compiled
def _copy_live_cells(rows: Array, labels: Array, counts: Array, cells: Array) -> None:
    done = 0
    for row in rows:
        for offset in range(row["size"]):
            if counts[row["start"] + offset]:
                cells[done]["key"] = row["key"]
                cells[done]["label"] = label_at(row, labels, offset)
                cells[done]["count"] = counts[row["start"] + offset]
                done += 1
