"""The loops that add up each text's feature weights."""

from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.bayes.table import DENSE, Arrays, Table, find, label_at
from bayesq.model_store.bayes.weights import (
    UNSEEN_PURITY,
    Formula,
    Own,
    curves,
    gates,
    scale_row,
    weigh_row,
)
from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.text.features import GRAM, UNIT, Bags, family_of

NOTHING_KNOWN, SPELLING_KNOWN, WORD_KNOWN = range(3)


class Sums(NamedTuple):
    """For each text of a batch."""

    weights: Array  # the sum of amount * weight, under each label
    squares: Array  # the sum of amount squared * purity
    known: Array  # the sum of the amounts of features that the model has
    evidence: Array


class Scratch(NamedTuple):
    slots: Array  # for each feature of a batch
    scaled: Array  # for each label
    weights: Array


def buffers(bags: Bags, table: Table) -> tuple[Scratch, Sums]:
    texts, width, precision = len(bags.bounds) - 1, table.width, table.arrays.weights.dtype
    return (
        Scratch(np.empty(len(bags.keys), np.uint32), np.empty(width), np.empty(width, precision)),
        Sums(
            np.zeros((texts, width), precision),
            np.empty(texts),
            np.empty(texts),
            np.zeros(texts, np.int64),
        ),
    )


@compiled
def add_up(
    bags: Bags, table: Arrays, formula: Formula, stamp: int, scratch: Scratch, sums: Sums
) -> None:
    """Sums stored weights, deriving those that are out of date."""
    rows, labels, counts, weights = table
    slots, scaled, _ = scratch
    # All look-ups come first: they do not depend on each other, so their cache misses overlap.
    for at in range(len(slots)):
        slots[at] = find(rows, bags.keys[at])
        row = rows[slots[at]]
        if row["stamp"] != stamp and row["live"]:
            total, purity = scale_row(row, labels, counts, formula, (-1, 0.0, 0), scaled)
            weigh_row(row, scaled, total, purity, formula, weights[row["start"] :])
            row["stamp"], row["purity"] = stamp, purity
    for text in range(len(bags.bounds) - 1):
        into = sums.weights[text]
        squares, known, families = 0.0, 0.0, 0
        for at in range(np.uint64(bags.bounds[text]), np.uint64(bags.bounds[text + 1])):
            row, amount = rows[slots[at]], float(bags.amounts[at])
            if row["live"]:
                _add_row(row, labels, weights, np.uint64(row["start"]), amount, into)
                squares += amount * amount * row["purity"]
                known += amount
                families |= 1 << family_of(row["key"])
            else:
                squares += amount * amount * UNSEEN_PURITY
        _finish(sums, text, squares, known, families)


@compiled
def add_up_held_out(
    bags: Bags, table: Arrays, formula: Formula, own: Own, scratch: Scratch, sums: Sums
) -> None:
    """Sums weights derived afresh, each text's own counts taken out."""
    _, scaled, weights = scratch
    for text in range(len(bags.bounds) - 1):
        squares, known, families = 0.0, 0.0, 0
        for at in range(bags.bounds[text], bags.bounds[text + 1]):
            row = table.rows[find(table.rows, bags.keys[at])]
            total, purity = _scale_held_out(row, table, formula, own, text, at, scaled)
            amount = float(bags.amounts[at])
            squares += amount * amount * purity
            if total:
                weigh_row(row, scaled, total, purity, formula, weights)
                _add_row(row, table.labels, weights, np.uint64(0), amount, sums.weights[text])
                known += amount
                families |= 1 << family_of(row["key"])
        _finish(sums, text, squares, known, families)


@compiled
def add_up_terms(
    bags: Bags,
    table: Arrays,
    formula: Formula,
    own: Own,
    scaled: Array,
    places: Array,
    terms: Array,
) -> None:
    """Like `add_up_held_out`, with each term of the mixture kept apart, for tuning.

    Only labels with a place, `places[text, label] >= 0`, are summed.
    """
    for text in range(len(bags.bounds) - 1):
        for at in range(bags.bounds[text], bags.bounds[text + 1]):
            row = table.rows[find(table.rows, bags.keys[at])]
            _, purity = _scale_held_out(row, table, formula, own, text, at, scaled)
            for offset in range(row["size"]):
                place = places[text, label_at(table.labels, row["start"], offset)]
                if place >= 0 and scaled[offset]:
                    into = terms[text, place, family_of(row["key"])]
                    shapes = curves(scaled[offset])
                    for i, gate in enumerate(gates(purity)):
                        for j, curve in enumerate(shapes):
                            into[i, j] += bags.amounts[at] * gate * curve


@inlined
def _scale_held_out(
    row: Any, table: Arrays, formula: Formula, own: Own, text: int, at: int, scaled: Array
) -> tuple[float, float]:
    taken = own.labels[text], own.scales[text], own.amounts[at]
    return scale_row(row, table.labels, table.counts, formula, taken, scaled)


@inlined
def _add_row(
    row: Any, labels: Array, weights: Array, first: np.uint64, amount: float, into: Array
) -> None:
    factor = into.dtype.type(amount)
    start, size = np.uint64(row["start"]), np.uint64(row["size"])
    if labels[start] == DENSE:
        for offset in range(size):
            into[offset] += factor * weights[first + offset]
    else:
        for offset in range(size):
            into[labels[start + offset]] += factor * weights[first + offset]


@inlined
def _finish(sums: Sums, text: int, squares: float, known: float, families: int) -> None:
    sums.squares[text], sums.known[text] = squares, known
    if families & ((2 << UNIT) - 1):
        sums.evidence[text] = WORD_KNOWN
    elif families & (1 << GRAM):
        sums.evidence[text] = SPELLING_KNOWN
