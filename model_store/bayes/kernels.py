"""The loops that add up each text's feature weights."""

from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.bayes.evidence import ALL, CONTENT_WORD, FUNCTION_WORD, UNSEEN, level_of
from bayesq.model_store.bayes.table import Arrays, CountTable, find, label_at
from bayesq.model_store.bayes.weights import (
    UNSEEN_PURITY,
    Formula,
    HeldOut,
    curve,
    gates,
    scale_row,
    weigh_row,
)
from bayesq.model_store.jit import Array, compiled, inlined
from bayesq.model_store.jit.intrinsics import LANES, prefetch, sum_rows
from bayesq.model_store.text.features import Bags, family_of, home_slot

_LOOK_AHEAD = np.uint64(32)


class Sums(NamedTuple):
    """For each text of a batch."""

    weights: Array  # the sum of amount * weight, for each of the formula's indices
    squares: Array  # the sum of amount squared * purity
    known: Array  # the sum of the amounts of features that the model has
    content: Array  # the sum of amount squared, over the content words that it has
    evidence: Array  # a level of `evidence.py`


class Scratch(NamedTuple):
    # For each feature of one text
    slots: Array
    starts: Array
    factors: Array
    others: Array
    # For each label index
    scaled: Array
    weights: Array
    # In double precision, so that no result depends on how the table happens to be laid out
    total: Array


def buffers(bags: Bags, table: CountTable, labels: int) -> tuple[Scratch, Sums]:
    texts, width, precision = len(bags.bounds) - 1, table.width, table.arrays.weights.dtype
    features = int((bags.bounds[1:] - bags.bounds[:-1]).max(initial=0)) + 1
    slots, starts, others = np.empty((3, features), np.uint64)
    scaled, total = np.empty((2, width))
    squares, known, content = np.empty((3, texts))
    return (
        Scratch(
            slots, starts, np.empty(features), others, scaled, np.empty(width, precision), total
        ),
        Sums(
            np.empty((texts, labels), precision), squares, known, content, np.zeros(texts, np.int64)
        ),
    )


@compiled
def add_up(
    bags: Bags, table: Arrays, formula: Formula, stamp: int, scratch: Scratch, sums: Sums
) -> None:
    """Sums stored weights. Full rows, which hold most of the work, are summed together."""
    slots, starts, factors, others, _, _, total = scratch
    for text in range(len(bags.bounds) - 1):
        first, end = np.uint64(bags.bounds[text]), np.uint64(bags.bounds[text + 1])
        if _look_up(bags.keys, first, end, table, stamp, slots):
            _derive(slots[: end - first], table, formula, stamp, scratch.scaled)
        squares, known, content, most, least = 0.0, 0, 0, UNSEEN, ALL
        n_full = n_others = np.uint64(0)
        for at in range(end - first):
            row, amount = table.rows[slots[at]], bags.amounts[first + at]
            level = int(np.int64(row["evidence"]))
            full = np.uint64(row["dense"] * row["size"] == len(total))
            squares += amount * amount * (UNSEEN_PURITY + row["extra_purity"])
            known += amount * (level > UNSEEN)
            content += amount * amount * (level == CONTENT_WORD)
            most, least = max(most, level), min(least, level)
            # Written to both lists and kept in one, as a branch here would be unpredictable.
            starts[n_full], factors[n_full], others[n_others] = row["start"], amount, at
            n_full += full
            n_others += np.uint64(row["size"] > 0) - full
        for column in range(0, len(total), LANES):
            sum_rows(total, column, table.weights, starts, factors, n_full)
        for at in others[:n_others]:
            row = table.rows[slots[at]]
            _add_row(
                row, table.labels, table.weights, row["start"], bags.amounts[first + at], total
            )
        _finish(sums, text, formula, total, squares, known, content, most, least)


@inlined
def _look_up(
    keys: Array, first: np.uint64, end: np.uint64, table: Arrays, stamp: int, slots: Array
) -> bool:
    """Finds rows, asking early for the memory that they need. Returns whether any is stale."""
    rows, stale = table.rows, 0
    mask, last = np.uint64(len(rows) - 1), np.uint64(len(keys) - 1)
    for at in range(first, end):
        prefetch(rows, home_slot(keys[min(at + _LOOK_AHEAD, last)], mask))
        slot = slots[at - first] = find(rows, keys[at])
        prefetch(table.labels, rows[slot]["start"])
        prefetch(table.weights, rows[slot]["start"])
        stale |= (rows[slot]["stamp"] ^ stamp) * rows[slot]["size"]
    return stale != 0


@inlined
def _derive(slots: Array, table: Arrays, formula: Formula, stamp: int, scaled: Array) -> None:
    rows, labels, counts, weights = table
    for slot in slots:
        if rows[slot]["stamp"] != stamp:
            prefetch(counts, rows[slot]["start"])
    for slot in slots:
        row = rows[slot]
        if row["stamp"] != stamp and row["size"]:
            total, purity = scale_row(row, labels, counts, formula, (-1, 0.0, 0), scaled)
            weigh_row(row, scaled, total, purity, formula, weights[row["start"] :])
            row["stamp"], row["extra_purity"] = stamp, purity - UNSEEN_PURITY
            row["evidence"] = level_of(row["key"], formula.function_words) if total else UNSEEN


@compiled
def add_up_held_out(
    bags: Bags, table: Arrays, formula: Formula, own: HeldOut, scratch: Scratch, sums: Sums
) -> None:
    """Sums weights derived afresh, each text's own counts taken out."""
    for text in range(len(bags.bounds) - 1):
        squares, known, content, most, least = 0.0, 0.0, 0.0, UNSEEN, ALL
        scratch.total[:] = 0
        for at in range(bags.bounds[text], bags.bounds[text + 1]):
            row = table.rows[find(table.rows, bags.keys[at])]
            total, purity = _scale_held_out(row, table, formula, own, text, at, scratch.scaled)
            amount = float(bags.amounts[at])
            squares += amount * amount * purity
            if total:
                weigh_row(row, scratch.scaled, total, purity, formula, scratch.weights)
                _add_row(row, table.labels, scratch.weights, 0, amount, scratch.total)
                known += amount
                level = level_of(row["key"], formula.function_words)
                content += amount * amount * (level == CONTENT_WORD)
                most = max(most, level)
            else:
                least = UNSEEN
        _finish(sums, text, formula, scratch.total, squares, known, content, most, least)


@compiled
def add_up_terms(
    bags: Bags,
    table: Arrays,
    formula: Formula,
    own: HeldOut,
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
    row: Any, table: Arrays, formula: Formula, own: HeldOut, text: int, at: int, scaled: Array
) -> tuple[float, float]:
    taken = own.labels[text], own.scales[text], own.amounts[at]
    return scale_row(row, table.labels, table.counts, formula, taken, scaled)


@inlined
def _add_row(
    row: Any, labels: Array, weights: Array, first: int, amount: float, into: Array
) -> None:
    """The row's weights begin at `first`."""
    for offset in range(row["size"]):
        into[label_at(row, labels, offset)] += float(amount) * weights[np.uint64(first + offset)]


@inlined
def _finish(
    sums: Sums,
    text: int,
    formula: Formula,
    total: Array,
    squares: float,
    known: float,
    content: float,
    most: int,
    least: int,
) -> None:
    for column, index in enumerate(formula.indices):
        sums.weights[text, column] = total[np.uint64(index)]
    sums.squares[text], sums.known[text], sums.content[text] = squares, known, content
    sums.evidence[text] = ALL if least > UNSEEN and most >= FUNCTION_WORD else most
