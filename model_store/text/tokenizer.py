"""Cuts folded text into words and marks, each as a hash."""

from hashlib import sha512
from typing import Any

import numpy as np

from bayesq.model_store.jit import Array, called, inlined
from bayesq.model_store.jit.intrinsics import scratch
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text.characters import is_digit, word_end
from bayesq.model_store.text.features import chain

SEED = np.uint64(0x243F6A8885A308D3)
TOKEN = np.dtype(
    [
        ("whole", "u8"),
        ("stem", "u8"),
        ("start", "u4"),
        ("end", "u4"),
        ("unit", "?"),
        ("by_kind", "?"),  # an address, a link or a long number, whose stem is its kind
    ],
    align=True,
)
_STEM = 5  # a word's first letters stand in for its stem, in any language
# Unrelated odd numbers, by which a word's first letters are multiplied and summed.
_FACTORS = np.frombuffer(sha512(b"letters").digest(), "<u8") | np.uint64(1)
_LONG_NUMBER = 6  # digits; years, amounts and most error codes have fewer
_ADDRESS, _LINK, _NUMBER = np.uint64(4), np.uint64(5), np.uint64(6)
_AT, _COLON, _SLASH, _DOT, _DASH, _W = map(ord, "@:/.-w")
_IN_MAILBOX, _AROUND_LINK = tuple(map(ord, "._-+")), tuple(map(ord, '<>"()[]'))


@inlined
def tokenize(
    codes: Array, kinds: Array, runs: Array, most: int, words: Array, marks: Array
) -> tuple[int, int]:
    """Fills in up to `most` tokens. Returns the numbers of words and of marks."""
    n_words = n_marks = 0
    for run in range(len(runs)):
        at, end = runs[run, 0], runs[run, 1]
        while at < end and n_words + n_marks < most:
            start, first = at, kinds[np.uint64(at)]
            at += 1
            if first == kind.SPACE:
                continue
            code = codes[np.uint64(start)]
            if first == kind.UNIT:
                whole = chain(SEED, np.uint64(code))
                _fill(words[np.uint64(n_words)], whole, whole, start, at, True)
                n_words += 1
                continue
            at += (word_end(kinds, at, end) - at) * (first != kind.MARK)
            whole, stem = _hashes(codes, start, at - start)
            token = marks[np.uint64(n_marks)] if first == kind.MARK else words[np.uint64(n_words)]
            _fill(token, whole, stem, start, at, first == kind.MARK)
            n_marks += first == kind.MARK
            n_words += first != kind.MARK
            if (is_digit(code) | is_digit(codes[np.uint64(at - 1)])) & (at - start >= _LONG_NUMBER):
                _mark_long_number(codes, token)
            elif _may_join(codes, kinds, start, end) and n_words:
                last = words[n_words - 1]
                if last["end"] == start and _is_free(last):
                    n_words, n_marks, at = _join(
                        codes[:end], kinds, runs[run, 0], words[:n_words], marks[:n_marks]
                    )
            at += kinds[np.uint64(at)] == kind.SPACE
    return n_words, n_marks


@inlined
def _fill(token: Any, whole: np.uint64, stem: np.uint64, start: int, end: int, unit: bool) -> None:
    token["whole"], token["stem"], token["unit"] = whole, stem, unit
    token["start"], token["end"], token["by_kind"] = start, end, False


@inlined
def _hashes(codes: Array, start: int, size: int) -> tuple[np.uint64, np.uint64]:
    """Of a token and of its stem. Only long words take a branch, which would be mispredicted."""
    sums, total = scratch(), np.uint64(codes[np.uint64(start)])
    for offset in range(len(_FACTORS)):
        sums[offset] = total
        total += np.uint64(codes[np.uint64(start + offset + 1)]) * _FACTORS[offset]
    whole = chain(SEED, sums[min(size, len(_FACTORS)) - 1])
    for at in range(start + len(_FACTORS), start + size):
        whole = chain(whole, np.uint64(codes[np.uint64(at)]))
    return whole, chain(SEED, sums[min(size, _STEM) - 1])


@inlined
def _mark_long_number(codes: Array, token: Any) -> None:
    digits = 0
    for code in codes[token["start"] : token["end"]]:
        digits += is_digit(code)
    if digits >= _LONG_NUMBER:
        token["stem"], token["by_kind"] = _NUMBER, True


@inlined
def _may_join(codes: Array, kinds: Array, at: int, end: int) -> bool:
    """Whether this is the "@" of an address, the ":" of "://" or the "." of "www."."""
    before, code = codes[np.uint64(max(at - 1, 0))], codes[np.uint64(at)]
    if not (code == _AT) | (code == _COLON) | ((code == _DOT) & (before == _W)) or at + 2 >= end:
        return False
    if code == _COLON:
        return bool(codes[at + 1] == _SLASH and codes[at + 2] == _SLASH)
    return bool(kinds[at + 1] >= kind.LETTER)


@called
def _join(
    codes: Array, kinds: Array, first: int, words: Array, marks: Array
) -> tuple[int, int, int]:
    """Makes one word of the address or link around the last mark, if there is one.

    Returns the numbers of words and of marks that are left, and where to read on.
    """
    n_words, n_marks = len(words), len(marks)
    mark, start = int(np.int64(marks[-1]["start"])), int(np.int64(words[-1]["start"]))
    is_address = codes[mark] == _AT
    host = mark + (3 if codes[mark] == _COLON else 1)
    if codes[mark] == _DOT and not _is_www(codes, start):
        return n_words, n_marks, mark + 1
    host += 4 * _is_www(codes, host)
    end, dots = host, 0
    while end < len(codes) and (kinds[end] >= kind.LETTER or codes[end] in (_DOT, _DASH)):
        dots += codes[end] == _DOT
        end += 1
    while end > host and kinds[end - 1] == kind.MARK:
        dots -= codes[end - 1] == _DOT
        end -= 1
    if end == host or (is_address and not dots):
        return n_words, n_marks, mark + 1
    stop = end if is_address else _link_end(codes, kinds, end)
    while is_address and n_words > 1 and start > first:
        before = words[n_words - 2]
        joined = before["end"] == start - 1 and codes[start - 1] in _IN_MAILBOX
        if not (joined and _is_free(before)):
            break
        start, n_words, n_marks = int(np.int64(before["start"])), n_words - 1, n_marks - 1
    whole = _ADDRESS if is_address else _LINK
    token = words[n_words - 1]
    token["stem"], token["start"], token["end"], token["by_kind"] = whole, start, stop, True
    for code in codes[start if is_address else host : end]:
        whole = chain(whole, np.uint64(code))
    token["whole"] = whole
    return n_words, n_marks - 1, stop


@inlined
def _is_free(word: Any) -> bool:
    """Whether it can become a piece of an address or a link."""
    return not (word["unit"] or word["stem"] == _ADDRESS or word["stem"] == _LINK)


@inlined
def _is_www(codes: Array, at: int) -> bool:
    return bool(
        at + 4 < len(codes)
        and codes[at] == codes[at + 1] == codes[at + 2] == _W
        and codes[at + 3] == _DOT
    )


@inlined
def _link_end(codes: Array, kinds: Array, at: int) -> int:
    """After the path, if the host has one. Marks at its end belong to the sentence."""
    end = at
    if at < len(codes) and codes[at] in (_SLASH, _COLON):
        while at < len(codes) and 32 < codes[at] < 127 and codes[at] not in _AROUND_LINK:
            end = at + 1 if kinds[at] != kind.MARK or codes[at] == _SLASH else end
            at += 1
    return end
