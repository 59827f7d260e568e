"""Divides each text of a batch into its body, greeting, signature and quote."""

from typing import Any, NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, called, compiled, inlined
from bayesq.model_store.jit.intrinsics import WINDOW, within
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text import cues as cue
from bayesq.model_store.text.characters import Characters
from bayesq.model_store.text.cues import Text, skip, survey, words_in
from bayesq.model_store.text.features import longest
from bayesq.model_store.text.greetings import OPENS_GREETING, greeting_end
from bayesq.model_store.text.lines import (
    BODY,
    GREETING,
    LINE,
    QUOTE,
    SIGNATURE,
    find_lines,
)
from bayesq.model_store.text.quotes import mark_chat_quote, set_depths, skip_headers, split_run_on
from bayesq.model_store.text.signatures import mark_signature, signature_start

NAMES = ("body", "greeting", "signature", "quote")  # by role
_DEEPEST = 3  # forwards within forwards that are looked into
_FEW_WORDS = 120  # characters; more than these do not merely point at a quote


class Layout(NamedTuple):
    """Text `i` has the parts `bounds[i]:bounds[i + 1]`. The first is its body, even if empty."""

    bounds: Array
    roles: Array  # of each part: BODY, GREETING, SIGNATURE, QUOTE, or a later number for a field
    extents: Array  # part `j` is made of `runs[extents[j, 0]:extents[j, 1]]`
    runs: Array  # the start and end of each among the batch's characters


def divide(characters: Characters) -> Layout:
    bounds, codes, kinds = characters
    texts = len(bounds) - 1
    lines = np.empty(longest(bounds) // 2 + 2, LINE)
    roles, extents = np.empty(4 * texts, np.int64), np.empty((4 * texts, 2), np.int64)
    runs = np.empty((len(codes) // 2 + 4 * texts, 2), np.int64)
    ends = np.zeros(texts + 1, np.int64)
    used = _divide(codes, kinds, cue.table(), bounds, lines, ends, roles, extents, runs)
    return Layout(ends, roles[: ends[-1]], extents[: ends[-1]], runs[:used])


@compiled
def _divide(
    codes: Array,
    kinds: Array,
    table: Array,
    bounds: Array,
    room: Array,
    ends: Array,
    roles: Array,
    extents: Array,
    stretches: Array,
) -> int:
    """Returns the number of runs. Python passes arrays much faster than tuples of them."""
    text, layout = Text(codes, kinds, table), Layout(ends, roles, extents, stretches)
    parts = runs = 0
    for index in range(len(bounds) - 1):
        count = find_lines(text, bounds[index], bounds[index + 1], room)
        if count == 1 and _is_one_sentence(text, room[0]):
            _add_run(layout, runs, room[0]["start"], room[0]["end"])
            _add_part(layout, parts, BODY, runs, runs + 1)
            runs, parts = runs + 1, parts + 1
            layout.bounds[index + 1] = parts
            continue
        lines = room[: split_run_on(text, room) if count == 1 else count]
        opening = closing = 0
        own = lines[skip_headers(text, lines) if len(lines) > 2 else 0 :]
        if len(own) > 2:
            mark_chat_quote(text, own)
        forwarded = len(own) > 1 and set_depths(text, own)
        # The body is the newest mail that says something, or else the newest that has any words.
        for attempt in range(2 * _DEEPEST if count else 0):
            if len(own) == 1 or _choose(text, own, attempt % _DEEPEST):
                opening, closing = _trim(text, own)
                if len(own) == 1 or attempt >= _DEEPEST:
                    break
                if _says_something(text, own, opening, closing, forwarded):
                    break
        else:
            opening = closing = 0
            for line in own:
                line["part"] = BODY
        runs, parts = _list_parts(lines, opening, closing, layout, runs, parts)
        layout.bounds[index + 1] = parts
    return runs


@inlined
def _list_parts(
    lines: Array, opening: int, closing: int, layout: Layout, runs: int, parts: int
) -> tuple[int, int]:
    """Adds one text's runs and parts to those so far, and returns their new numbers."""
    for role in range(QUOTE + 1):
        first = runs
        for line in lines:
            start, end = line["start"], line["end"]
            if line["part"] == BODY:  # it may start with a greeting and end with a signature
                head = opening if start < opening < end else start
                tail = closing if start < closing < end else end
                start = start if role == GREETING else head if role == BODY else tail
                end = end if role == SIGNATURE else head if role == GREETING else tail
            elif line["part"] != role:
                continue
            if start < end and runs > first and start - layout.runs[runs - 1, 1] == 1:
                layout.runs[runs - 1, 1] = end  # only a line break lies between them
            elif start < end:
                _add_run(layout, runs, start, end)
                runs += 1
        if role == BODY or runs > first:
            _add_part(layout, parts, role, first, runs)
            parts += 1
    return runs, parts


@inlined
def _add_run(layout: Layout, run: int, start: int, end: int) -> None:
    layout.runs[run, 0], layout.runs[run, 1] = start, end


@inlined
def _add_part(layout: Layout, part: int, role: int, first: int, stop: int) -> None:
    layout.roles[part], layout.extents[part, 0], layout.extents[part, 1] = role, first, stop


@inlined
def _is_one_sentence(text: Text, line: Any) -> bool:
    """Spares most short texts the rules: no other part can start in them."""
    kinds, at, end = text.kinds, line["word"], line["end"]
    found = line["cues"] & OPENS_GREETING
    while at + 2 < end:  # in each mask, a bit stands for a character
        spaces = within(kinds, at, kind.SPACE, kind.SPACE)
        marks = within(kinds, at, kind.MARK, kind.MARK)
        starts = within(kinds, at, kind.CAPITAL, kind.CAPITAL) & ~(spaces | marks) >> 1
        starts |= within(kinds, at, kind.UNIT, kind.UNIT)
        small = within(kinds, at, kind.LETTER, kind.LETTER)
        size = min(end - at, WINDOW) - 2
        starts = ((spaces | marks) & starts >> 1) | (marks & spaces >> 1 & small >> 2)
        found |= starts & ((1 << size) - 1)
        at += size
    return not found


@called
def _choose(text: Text, lines: Array, depth: int) -> bool:
    """Takes the mail at this depth for the text itself. Returns whether it has a body."""
    first = len(lines)
    for index in range(len(lines) - 1, -1, -1):
        lines[index]["part"] = BODY if lines[index]["depth"] == depth else QUOTE
        first = index if lines[index]["depth"] == depth else first
    if first == len(lines):
        return False
    greetings = 0
    for line in lines[first:]:
        if line["part"] != BODY or greeting_end(text, line) < line["end"]:
            break
        greetings += 1
    mark_signature(text, lines[first:], greetings)
    has_words = False
    for line in lines[first:]:
        has_words |= line["part"] == BODY and line["word"] < line["end"]
    return has_words


@called
def _trim(text: Text, lines: Array) -> tuple[int, int]:
    """Takes greetings off the body's start and a signature off its end, while words remain.

    Returns where the body starts and ends within its lines.
    """
    last = len(lines) - 1
    while last and (lines[last]["part"] != BODY or lines[last]["word"] == lines[last]["end"]):
        last -= 1
    opening, end = 0, lines[last]["end"]
    for line in lines[: last + 1]:
        if line["part"] == BODY and line["word"] < line["end"]:
            opening = greeting_end(text, line)
            if opening < line["end"] or opening == end:
                opening = opening if line["word"] < opening < end else 0
                break
            line["part"] = GREETING
    start = skip(text, max(opening, lines[last]["start"]), end, kind.MARK)
    return opening, signature_start(text, start, end) if start < end else end


@called
def _says_something(text: Text, lines: Array, opening: int, closing: int, forwarded: bool) -> bool:
    """Whether the body does more than point at a quote, as "FYI, see below" does."""
    expected = cue.POINTER | (cue.GREETING | cue.ADDRESSEE | cue.SIGN_OFF) * forwarded
    words = size = 0
    for line in lines:
        start, end = max(line["start"], opening), min(line["end"], closing)
        if line["part"] == BODY and start < end:
            size += end - start
            if size > _FEW_WORDS:
                return True
            found = survey(text, start, end, expected)
            words += words_in(found) + (found.digits > 0)
            if words > forwarded:
                return True
    return False
