"""Finds the phrases of `data/cues.toml` in folded text."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array, called, compiled, inlined
from bayesq.model_store.jit.intrinsics import WINDOW, trailing_zeros, within
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text.characters import fold, is_digit
from bayesq.model_store.text.features import chain

# A phrase has one bit for each list that it is in, in the order of the file.
GREETING, ADDRESSEE, SIGN_OFF, SENT, DEVICE, LABEL, CONTACT, SURNAME = (1 << n for n in range(8))
NOTICE, LEGAL, PERSONAL, IMPERSONAL, AFTERTHOUGHT = (1 << n for n in range(8, 13))
ON, WROTE, WRITES, SENDER, HEADER, MAIL_HEADER = (1 << n for n in range(13, 19))
SEPARATOR, FORWARD, POINTER = (1 << n for n in range(19, 22))
ANY = (1 << 22) - 1

# An entry of the table holds the hash of a phrase's first tokens, above the bits of its lists.
_SLOTS, _LISTS, _HASH = 1 << 13, np.uint64(ANY), ~np.uint64(ANY)
_SEED, _PRIME = np.uint64(1), np.uint64(0x100000001B3)


class Text(NamedTuple):
    """The characters of a whole batch, and the table of phrases."""

    codes: Array
    kinds: Array
    table: Array


class Survey(NamedTuple):
    """What a stretch of text holds. The last three leave out the phrases that were expected."""

    cues: int
    legal: int  # phrases
    digits: int
    small: int  # words without a capital
    capitalised: int
    units: int


@cache
def table() -> Array:
    source = (files("bayesq.model_store.text") / "data" / "cues.toml").read_text("utf-8")
    lists = [re.split(r"[|\n]", each.strip()) for each in tomllib.loads(source).values()]
    bits = np.array([1 << n for n, each in enumerate(lists) for _ in each], np.uint64)
    bounds, codes, kinds = fold([phrase for each in lists for phrase in each])
    entries = np.zeros(_SLOTS, np.uint64)
    _enter(Text(codes, kinds, entries), bounds, bits)
    return entries


@compiled
def _enter(text: Text, bounds: Array, bits: Array) -> None:
    for phrase in range(len(bits)):
        at, end, digest = bounds[phrase], bounds[phrase + 1], _SEED
        while at < end:
            digest, at = _extend(text, skip(text, at, end, kind.SPACE), end, digest)
            slot, key = _slot(text.table, digest)
            text.table[slot] |= key | bits[phrase] if at == end else key


@called
def match(text: Text, at: int, end: int) -> tuple[int, int]:
    """The lists and the end of the longest phrase at `at`; else 0 and the end of one token."""
    cues, stop, digest = 0, at, _SEED
    while at < end:
        first = digest == _SEED
        digest, at = _extend(text, at, end, digest)
        entry = text.table[_slot(text.table, digest)[0]]
        if first or entry & _LISTS:
            cues, stop = int(np.int64(entry & _LISTS)), at
        if not entry:
            break
        at = skip(text, at, end, kind.SPACE)
    return cues, stop


@called
def survey(text: Text, start: int, end: int, expected: int) -> Survey:
    found = legal = digits = small = capitalised = units = 0
    at = skip(text, start, end, kind.SPACE)
    while at < end:
        cues, stop = match(text, at, end)
        found |= cues
        legal += cues & LEGAL != 0
        if is_digit(text.codes[at]):
            digits += stop - at
        elif not cues & expected:
            first = text.kinds[at]
            capitalised += first == kind.CAPITAL
            # The pieces of an address or a link are not words.
            small += first == kind.LETTER and (at == start or text.kinds[at - 1] != kind.MARK)
            units += (stop - at) * (first == kind.UNIT and not _is_emoji(text.codes[at]))
        at = skip(text, stop, end, kind.SPACE)
    return Survey(found, legal, digits, small, capitalised, units)


@inlined
def _is_emoji(code: int) -> bool:
    return 0x2100 <= code < 0x2C00 or 0x1F000 <= code < 0x20000


@inlined
def words_in(found: Survey) -> int:
    """Two units count as one word."""
    return found.small + found.capitalised + (found.units + 1) // 2


@inlined
def skip(text: Text, at: int, end: int, most: int) -> int:
    """Passes over spaces, or over spaces and marks."""
    while at < end and text.kinds[np.uint64(at)] <= most:
        at += 1
    return at


@inlined
def next_clause(text: Text, at: int, end: int) -> int:
    """The next word after a mark, or the next capital or unit after a space."""
    kinds, after_mark, after_space = text.kinds, 0, 0
    while at < end:  # in each mask, a bit stands for a character
        spaces = within(kinds, at, kind.SPACE, kind.SPACE)
        # The sum carries each mark's bit past the spaces that follow it.
        after_mark = (within(kinds, at, kind.MARK, kind.MARK) << 1 | after_mark >> WINDOW) + spaces
        after_space = spaces << 1 | after_space >> WINDOW
        starts = after_mark | (after_space & ~within(kinds, at, kind.LETTER, kind.LETTER))
        starts &= within(kinds, at, kind.UNIT, kind.CAPITAL)
        if starts:
            return min(at + int(trailing_zeros(starts)), end)
        at += WINDOW
    return end


@inlined
def _extend(text: Text, at: int, end: int, digest: np.uint64) -> tuple[np.uint64, int]:
    """Hashes one more token."""
    is_word = text.kinds[np.uint64(at)] >= kind.HEAD
    while True:
        digest = digest * _PRIME + np.uint64(text.codes[np.uint64(at)])
        at += 1
        if not (is_word and at < end and text.kinds[np.uint64(at)] >= kind.LETTER):
            return digest, at


@inlined
def _slot(entries: Array, digest: np.uint64) -> tuple[np.uint64, np.uint64]:
    key, mask = chain(_SEED, digest) & _HASH, np.uint64(_SLOTS - 1)
    slot = (key >> np.uint64(40)) & mask
    while entries[slot] and entries[slot] & _HASH != key:
        slot = (slot + np.uint64(1)) & mask
    return slot, key
