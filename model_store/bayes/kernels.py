"""The loops that add up each text's feature weights."""

from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.bayes.table import Arrays, Table, find, label_at
from bayesq.model_store.bayes.weights import (
    UNSEEN_PURITY,
    Formula,
    Own,
    curve,
    gates,
    scale_row,
    weigh_row,
)
from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.machine import LANES, add_lanes, aligned_zeros, prefetch
from bayesq.model_store.text.features import GRAM, UNIT, Bags, family_of, home_slot

NOTHING_KNOWN, SPELLING_KNOWN, WORD_KNOWN = range(3)
_LOOK_AHEAD = np.uint64(32)


class Sums(NamedTuple):
    """For each text of a batch."""

    weights: Array  # the sum of amount * weight, under each label
    squares: Array  # the sum of amount squared * purity
    known: Array  # the sum of the amounts of features that the model has
    evidence: Array


class Scratch(NamedTuple):
    slots: Array  # for each feature of one text
    scaled: Array  # for each label
    weights: Array


def buffers(bags: Bags, table: Table) -> tuple[Scratch, Sums]:
    texts, width, precision = len(bags.bounds) - 1, table.width, table.arrays.weights.dtype
    longest = (bags.bounds[1:] - bags.bounds[:-1]).max(initial=0)
    return (
        Scratch(np.empty(longest, np.uint32), np.empty(width), np.empty(width, precision)),
        Sums(
            aligned_zeros(texts * width, precision).reshape(texts, width),
            np.empty(texts),
            np.empty(texts),
            np.zeros(texts, np.int64),
        ),
    )


@compiled
def add_up(
    bags: Bags, table: Arrays, formula: Formula, stamp: int, scratch: Scratch, sums: Sums
) -> None:
    """Sums stored weights, deriving those that are out of date.

    Cache misses bound it, so a first pass over each text only asks for the memory it will need.
    """
    rows, labels, counts, weights = table
    slots, scaled, _ = scratch
    mask, last = np.uint64(len(rows) - 1), np.uint64(len(bags.keys) - 1)
    for text in range(len(bags.bounds) - 1):
        first, end = np.uint64(bags.bounds[text]), np.uint64(bags.bounds[text + 1])
        stale = 0
        for at in range(first, end):
            prefetch(rows, home_slot(bags.keys[min(at + _LOOK_AHEAD, last)], mask))
            slots[at - first] = find(rows, bags.keys[at])
            row = rows[slots[at - first]]
            prefetch(labels, row["start"])
            prefetch(weights, row["start"])
            prefetch(weights, row["start"] + LANES)
            stale |= (row["stamp"] ^ stamp) * row["size"]
        if stale:
            for slot in slots[: end - first]:
                if rows[slot]["stamp"] != stamp:
                    prefetch(counts, rows[slot]["start"])
            for slot in slots[: end - first]:
                row = rows[slot]
                if row["stamp"] != stamp and row["size"]:
                    total, purity = scale_row(row, labels, counts, formula, (-1, 0.0, 0), scaled)
                    weigh_row(row, scaled, total, purity, formula, weights[row["start"] :])
                    row["stamp"], row["extra_purity"] = stamp, purity - UNSEEN_PURITY
        into = sums.weights[text]
        squares, known, families = 0.0, 0, 0
        for at in range(first, end):
            row, amount = rows[slots[at - first]], bags.amounts[at]
            live = int(row["live"] > 0)
            squares += amount * amount * (UNSEEN_PURITY + row["extra_purity"])
            known += amount * live
            families |= live << family_of(row["key"])
            _add_row(row, labels, weights, row["start"], amount, into)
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
                _add_row(row, table.labels, weights, 0, amount, sums.weights[text])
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
                place = places[text, label_at(row, table.labels, offset)]
                if place >= 0 and scaled[offset]:
                    into = terms[text, place, family_of(row["key"])]
                    for which in range(into.shape[1]):
                        term = bags.amounts[at] * curve(which, scaled[offset])
                        for power, gate in enumerate(gates(purity)):
                            into[power, which] += gate * term


@inlined
def _scale_held_out(
    row: Any, table: Arrays, formula: Formula, own: Own, text: int, at: int, scaled: Array
) -> tuple[float, float]:
    taken = own.labels[text], own.scales[text], own.amounts[at]
    return scale_row(row, table.labels, table.counts, formula, taken, scaled)


@inlined
def _add_row(
    row: Any, labels: Array, weights: Array, first: int, amount: float, into: Array
) -> None:
    """The row's weights begin at `first`."""
    if row["dense"]:
        for block in range(row["size"] // LANES):
            add_lanes(into, block * LANES, weights, first + block * LANES, amount)
    else:
        factor = into.dtype.type(amount)
        for offset in range(row["size"]):
            into[labels[np.uint64(row["start"] + offset)]] += (
                factor * weights[np.uint64(first + offset)]
            )


@inlined
def _finish(sums: Sums, text: int, squares: float, known: float, families: int) -> None:
    sums.squares[text], sums.known[text] = squares, known
    if families & ((2 << UNIT) - 1):
        sums.evidence[text] = WORD_KNOWN
    elif families & (1 << GRAM):
        sums.evidence[text] = SPELLING_KNOWN
