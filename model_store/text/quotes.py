"""Tells the lines of a mail from those of the mails that it quotes or forwards."""

from typing import Any

import numpy as np

from bayesq.model_store.jit import Array, called, inlined
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text import cues as cue
from bayesq.model_store.text.characters import is_digit
from bayesq.model_store.text.cues import Text, match, next_clause, skip, survey
from bayesq.model_store.text.lines import BODY, INTRODUCTION, SIGNATURE, set_line

_COLON, _DASH, _BAR, _AT = map(ord, ":-|@")
_CORNER, _CLOSING_CORNER, _QUOTES = map(ord, '「」"')
_VERBS = cue.WROTE | cue.WRITES
_HEADERS = cue.SENDER | cue.HEADER | cue.MAIL_HEADER
_SEPARATORS = cue.SEPARATOR | cue.FORWARD
_REACH = 250  # characters within which an introduction shows what it is
_SHORTEST_RUN_ON = 40


@called
def skip_headers(text: Text, lines: Array) -> int:
    """Counts the lines of the mail's own headers, if the text starts with those.

    Whom it went to and when say as little as a signature does.
    """
    if not (_is_header(text, lines[0]) and _is_header(text, lines[1])):
        return 0
    count, cues = 1, lines[0]["cues"]
    while count < len(lines) and not lines[count]["after_gap"]:
        cues |= lines[count]["cues"]
        count += 1
    if not cues & cue.SENDER or count == len(lines):
        return 0
    for line in lines[:count]:
        line["part"] = SIGNATURE if line["cues"] & cue.HEADER else BODY
    return count


@called
def split_run_on(text: Text, lines: Array) -> int:
    """Cuts a text that has lost its line breaks where a quote starts. Returns its lines."""
    start, end = lines[0]["start"], lines[0]["end"]
    if end - start <= _SHORTEST_RUN_ON:
        return 1
    signs = 0
    for at in range(np.uint64(start), np.uint64(end)):
        signs += (text.codes[at] == _COLON) | (text.codes[at] == _DASH)
    at = next_clause(text, start, end) if signs else end
    while at < end:
        cues, stop = match(text, at, end)
        if cues & _SEPARATORS and _follows_dashes(text, start, at):
            while at > start and (text.codes[at - 1] == _DASH or text.kinds[at - 1] == kind.SPACE):
                at -= 1
        elif cues & cue.ON:
            stop = _attribution_end(text, at, min(end, at + _REACH), True)
        elif not (cues & cue.SENDER and _has_headers(text, stop, min(end, at + _REACH))):
            stop = 0
        if stop and at > start:
            set_line(text, lines[0], start, at)
            set_line(text, lines[1], at, end)
            lines[1]["depth"], lines[1]["after_gap"], lines[1]["marked"] = 1, False, False
            return 2
        at = next_clause(text, max(at, stop - 1), end)
    return 1


@called
def set_depths(text: Text, lines: Array) -> bool:
    """Adds to each line's depth the quotes that no ">" marks. Returns whether one is forwarded."""
    unmarked = last = prefix = 0
    introduced = attributed = forwarded = False
    for index in range(len(lines)):
        line = lines[index]
        if index >= last:
            is_above = index + 1 < len(lines) and lines[index + 1]["depth"] > line["depth"]
            may_attribute = line["cues"] & cue.ON or text.codes[line["end"] - 1] == _COLON
            may_attribute |= is_above and text.kinds[line["end"] - 1] > kind.MARK
            size = _attribution_lines(text, lines, index, is_above) if may_attribute else 0
            if _is_separator(text, line) or _starts_headers(text, lines, index):
                last, attributed = index + 1, False
                forwarded |= line["cues"] & cue.FORWARD != 0
            elif size:
                last, attributed = index + size, True
            elif index and lines[index - 1]["depth"] == INTRODUCTION:
                last = index + (line["cues"] & _HEADERS != 0 or line["word"] == line["end"])
        if index < last:
            introduced |= line["depth"] == 0
            line["depth"] = INTRODUCTION
            continue
        first = text.codes[line["start"]]
        if introduced and attributed and (first == _COLON or first == _BAR):  # noqa: SIM109
            prefix = first  # some programs quote with these
        line["depth"] += prefix != 0 and first == prefix
        unmarked += introduced and line["depth"] == 0
        line["depth"] += unmarked
        introduced = False
    return forwarded


@inlined
def mark_chat_quote(text: Text, lines: Array) -> None:
    """WeChat starts a reply with the old message in quotation marks, and then "- - - -"."""
    if text.codes[lines[0]["start"]] not in (_CORNER, _QUOTES):
        return
    for index in range(1, len(lines)):
        rule, last = lines[index], text.codes[lines[index - 1]["end"] - 1]
        is_rule = rule["word"] == rule["end"] and text.codes[rule["start"]] == _DASH
        if is_rule and last in (_CLOSING_CORNER, _QUOTES):
            for quoted in range(index + 1):
                lines[quoted]["depth"] += 1
            return


@inlined
def _is_header(text: Text, line: Any) -> bool:
    at = line["start"]
    while at < line["end"] and (text.kinds[at] > kind.MARK or text.codes[at] == _DASH):
        at += 1
    return bool(line["start"] < at < line["end"] - 1 and text.codes[at] == _COLON)


@inlined
def _follows_dashes(text: Text, start: int, at: int) -> bool:
    return bool(at - start > 3 and text.codes[at - 2] == _DASH and text.codes[at - 3] == _DASH)


@inlined
def _is_separator(text: Text, line: Any) -> bool:
    """Such as "-----Original Message-----"."""
    if not line["cues"] & _SEPARATORS:
        return False
    if _follows_dashes(text, line["start"], line["word"]):
        return True
    alone = skip(text, line["cue_end"], line["end"], kind.MARK) == line["end"]
    # A bare "Original:" may head the writer's own words.
    size = (line["cue_end"] - line["word"]) * (3 if text.kinds[line["word"]] == kind.UNIT else 1)
    return bool(alone and (size > 9 or line["word"] > line["start"]))


@inlined
def _starts_headers(text: Text, lines: Array, index: int) -> bool:
    if not lines[index]["cues"] & _HEADERS:
        return False
    found = 0
    for line in lines[index : index + 5]:
        found |= line["cues"]
    if not found & cue.SENDER:
        return False
    end = min(lines[min(index + 4, len(lines) - 1)]["end"], lines[index]["start"] + 2 * _REACH)
    return _has_headers(text, lines[index]["start"], end)


@called
def _has_headers(text: Text, start: int, end: int) -> bool:
    found = survey(text, start, end, 0).cues
    return bool(found & cue.MAIL_HEADER or (found & cue.HEADER and _has_address(text, start, end)))


@inlined
def _has_address(text: Text, start: int, end: int) -> bool:
    found = False
    for at in range(start, end):
        found |= text.codes[np.uint64(at)] == _AT
    return found


@called
def _attribution_lines(text: Text, lines: Array, index: int, is_above_quote: bool) -> int:
    """How many lines an "On Monday, Ann wrote:" takes, if one starts here."""
    line = lines[index]
    start, end = line["word"], line["end"]
    if line["cues"] & cue.ON:
        for size in range(1, min(3, len(lines) - index) + 1):
            last = lines[index + size - 1]
            if size > 1 and (last["after_gap"] or last["cues"] & cue.ON):
                break
            stop = _attribution_end(text, start, min(last["end"], start + _REACH), size > 1)
            if stop and (text.codes[last["end"] - 1] == _COLON or last["end"] - stop < 5):
                return size
    if not 0 < end - start < _REACH:
        return 0
    has_colon, tail = text.codes[end - 1] == _COLON, survey(text, max(start, end - 12), end, 0)
    if has_colon:
        dated, wrote = is_digit(text.codes[start]), tail.cues & cue.WROTE != 0
        if (is_above_quote and tail.cues & _VERBS) or (wrote and dated):
            return 1
        if (is_above_quote or wrote or dated) and _has_address(text, start, end):
            return 1
    if not (tail.digits or tail.cues & _VERBS):
        return 0
    # Little but a name, the verb and a date, in any order.
    found = survey(text, start, end, _VERBS | cue.ON)
    fits = found.small <= 2 if is_above_quote else found.small == 0 and found.digits >= 8
    return int(fits and found.cues & _VERBS != 0 and not found.cues & cue.PERSONAL)


@called
def _attribution_end(text: Text, start: int, end: int, dated: bool) -> int:
    """Where the "wrote:" ends that follows an "On", or 0. If `dated`, a date must lie between."""
    at, numbers, words = start, 0, 0
    while at < end and (numbers or words < 8):
        cues, stop = match(text, at, end)
        if cues & cue.PERSONAL or (cues & cue.ON and at > start and not numbers):
            break
        if cues & cue.WROTE or (cues & cue.WRITES and stop == end and numbers > 1):
            return stop if not dated or numbers > 1 or _has_address(text, start, at) else 0
        numbers += is_digit(text.codes[at])
        words += 1
        at = skip(text, stop, end, kind.MARK)
    return 0
