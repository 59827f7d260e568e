"""A cell is one feature's count under one label. Arrays of cells carry counts everywhere."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[Any]

CELL = np.dtype([("key", "<u8"), ("label", "<u2"), ("count", "<i8")])
EMPTY = np.empty(0, CELL)
FIELD = np.dtype([("key", "<u8"), ("label", "<u2")])  # names a cell in a Redis hash


def make(keys: NDArray[Any], labels: NDArray[Any], counts: NDArray[Any]) -> Cells:
    cells = np.empty(len(keys), CELL)
    cells["key"], cells["label"], cells["count"] = keys, labels, counts
    return cells


def from_fields(fields: bytes, counts: NDArray[Any]) -> Cells:
    parts = np.frombuffer(fields, FIELD)
    return make(parts["key"], parts["label"], counts)


def to_fields(cells: Cells) -> bytes:
    return cells[["key", "label"]].astype(FIELD).tobytes()


def summed(cells: Cells) -> Cells:
    """Adds up the amounts for each cell, and drops those that cancel."""
    cells, starts = _grouped(cells)
    sums: Cells = cells.take(starts)
    sums["count"] = np.add.reduceat(cells["count"], starts)
    return sums.compress(sums["count"] != 0)


def latest(cells: Cells) -> Cells:
    """Keeps the last value given for each cell, and drops the zeros."""
    cells, starts = _grouped(cells[::-1])
    last: Cells = cells.take(starts)
    return last.compress(last["count"] != 0)


def digest(cells: Cells, names: Sequence[str]) -> str:
    """Hashes distinct cells by their labels' names, since indices follow the order of learning."""
    indices, inverse = np.unique(cells["label"], return_inverse=True)
    used = [names[index] if index < len(names) else "" for index in indices]
    ranks = np.argsort(np.array(sorted(range(len(used)), key=used.__getitem__), np.int64))
    canonical, _ = _grouped(make(cells["key"], ranks[inverse], cells["count"]))
    return sha256(json.dumps(sorted(used)).encode() + canonical.tobytes()).hexdigest()


def _grouped(cells: Cells) -> tuple[Cells, NDArray[np.intp]]:
    cells = cells.take(np.lexsort((cells["label"], cells["key"])))
    starts = np.ones(len(cells), bool)
    starts[1:] = (np.diff(cells["key"]) != 0) | (np.diff(cells["label"]) != 0)
    return cells, np.flatnonzero(starts)
