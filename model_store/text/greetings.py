"""Finds the greeting that a mail starts with."""

from typing import Any

from bayesq.model_store.jit import called, inlined
from bayesq.model_store.jit.intrinsics import trailing_zeros, within
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text import cues as cue
from bayesq.model_store.text.cues import Text, match, skip, survey, words_in

OPENS_GREETING = cue.GREETING | cue.ADDRESSEE | cue.SURNAME
_COMMA, _COLON, _SLASH, _AND = map(ord, ",:/&")
_CLAUSE_ENDS = tuple(map(ord, ".!?。,:;~、"))
_LONGEST_NAME, _LONGEST_CLAUSE = 20, 80  # characters
_LONGEST_CHINESE_ADDRESS = 9  # a name, a title and a greeting, as in 王小明经理早上好


@inlined
def greeting_end(text: Text, line: Any) -> int:
    """Where the clauses such as "Dear Ann," end that a line starts with."""
    start, end = line["word"], line["end"]
    if not (line["cues"] & OPENS_GREETING or line["cue_end"] == end - 1):
        return int(start)
    if line["cues"] & OPENS_GREETING == cue.SURNAME and _is_longer_than_a_name(text, start, end):
        return int(start)
    return _clauses_end(text, start, end)


@inlined
def _is_longer_than_a_name(text: Text, start: int, end: int) -> bool:
    """Many Chinese words start with a surname's character."""
    units = trailing_zeros(~within(text.kinds, start, kind.UNIT, kind.UNIT))
    return bool(min(units, end - start) > _LONGEST_CHINESE_ADDRESS)


@called
def _clauses_end(text: Text, start: int, end: int) -> int:
    done = at = start
    greeted = False
    while at < end:
        cues, stop = match(text, at, end)
        is_name = text.kinds[at] == kind.CAPITAL and end - start < _LONGEST_NAME
        if not (cues & OPENS_GREETING or (is_name and stop == end - 1 and at == start)):
            break
        while stop < min(end, at + _LONGEST_CLAUSE) and not _ends_clause(text, stop):
            stop = match(text, stop, end)[1] if text.kinds[stop] > kind.MARK else stop + 1
        found = survey(text, at, stop, cue.GREETING | cue.ADDRESSEE)
        greets, after = found.cues & cue.GREETING != 0, skip(text, stop, end, kind.MARK)
        # With a line to itself, it is a greeting whomever it names.
        addresses = after == end and stop < end and text.codes[stop] in (_COMMA, _COLON)
        addresses = addresses and (cues != 0 or text.codes[stop] == _COMMA)
        if addresses and not found.cues & cue.PERSONAL:
            fits = words_in(found) <= (4 if greets else 1)
        else:
            names = 3 if found.cues & cue.SURNAME else 0
            fits = found.small + found.digits == 0 and found.units <= names
            fits &= found.capitalised <= 3 * greets
        if not fits:
            break
        greeted |= greets or addresses
        at = after
        while stop < after < end and _opens(text, after - 1):
            after -= 1
        done = after if greeted else done
    return done


@inlined
def _ends_clause(text: Text, at: int) -> bool:
    if text.kinds[at] == kind.SPACE:
        return bool(text.kinds[at - 1] == text.kinds[at + 1] == kind.UNIT)
    return bool(text.kinds[at] == kind.MARK and text.codes[at] not in (_SLASH, _AND))


@inlined
def _opens(text: Text, at: int) -> bool:
    """Whether this is a mark that belongs to the next word, as a bracket does."""
    return bool(text.kinds[at] == kind.MARK and text.codes[at] not in _CLAUSE_ENDS)
