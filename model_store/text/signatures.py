"""Finds the sign-off, name, contact details and notices among the lines of one mail."""

from typing import Any

from bayesq.model_store.jit import Array, called, inlined
from bayesq.model_store.text import characters as kind
from bayesq.model_store.text import cues as cue
from bayesq.model_store.text.characters import is_digit
from bayesq.model_store.text.cues import Survey, Text, match, next_clause, skip, survey, words_in
from bayesq.model_store.text.lines import BODY, SIGNATURE

# How sure it is that the lines from here on are a signature. Any sentence ends a possible one, a
# sentence about the writer ends a likely one, and nothing ends a certain one. A rule stands alone.
_NONE, _RULE, _POSSIBLE, _LIKELY, _CERTAIN = range(5)
_OPENS_SIGNATURE = cue.SENT | cue.SIGN_OFF | cue.NOTICE | cue.LABEL
_COMMA, _DASH, _STOP, _COLON, _LONG_DASH, _LESS, _AT = map(ord, ",-.:—<@")
_SENTENCE_ENDS = tuple(map(ord, ".!?。-—"))
_LONGEST_SIGNATURE, _LONGEST_FOOTER = 30, 10  # lines
_NAME_LINE, _SHORT_LINE, _LONGEST_NOTICE, _SHORT_MAIL = 40, 80, 400, 400  # characters
_FEW_WORDS = 4  # a body of no more than these may be only a heading for what follows


@called
def mark_signature(text: Text, lines: Array, first: int) -> None:
    """Among the lines of the body. The writer's own words are expected to start at `first`."""
    state, has_body = _NONE, False
    left = 0
    for line in lines[first:]:
        left += line["part"] == BODY
    for index in range(first, len(lines)):
        line = lines[index]
        if line["part"] != BODY:
            state = _NONE if state < _CERTAIN else state
            continue
        left -= 1
        if has_body and left > _LONGEST_SIGNATURE:
            continue
        # Only near the end of a short mail is it worth looking at every line.
        is_short = left < _LONGEST_FOOTER and line["start"] - lines[0]["start"] < _SHORT_MAIL
        opens = _CERTAIN if state == _CERTAIN else _NONE
        if state < _CERTAIN and _may_open(text, line, is_short):
            opens = _opening(text, lines, index, has_body, is_short, left)
        if opens:
            state = max(state, opens if has_body else _POSSIBLE)
        elif state and (_is_body_again(text, line, state) or _is_form_entry(text, lines, index)):
            state = _NONE
        elif state and has_body and _name_end(text, line["word"], line["end"]):
            state = _LIKELY
        elif not has_body:
            state = _NONE
        if state:
            line["part"] = SIGNATURE
        has_body |= not state
        state = _NONE if state == _RULE else state


@inlined
def _may_open(text: Text, line: Any, is_short: bool) -> bool:
    """Spares most lines of a long text the rules."""
    if line["marked"] or line["cues"] & _OPENS_SIGNATURE or line["end"] - line["word"] < _NAME_LINE:
        return True
    return bool(is_short or (line["after_gap"] and text.kinds[line["word"]] != kind.LETTER))


@called
def _opening(
    text: Text, lines: Array, index: int, has_body: bool, is_short: bool, left: int
) -> int:
    """How sure it is that a signature starts with this line."""
    line = lines[index]
    start, word, end, cues = line["start"], line["word"], line["end"], line["cues"]
    if line["marked"] and not _is_the_message(text, lines, index, index):
        return _LIKELY
    if word == end:
        if left and _is_the_message(text, lines, index, index + 1):
            return _RULE
        dashes = end - start == 2 and text.codes[start] == text.codes[start + 1] == _DASH
        is_rule = end - start > 2 or text.codes[start] == _LONG_DASH
        return _CERTAIN if dashes else _POSSIBLE if is_rule and has_body else _NONE
    if cues & cue.SENT and _names_device(text, line["cue_end"], end):
        return _LIKELY
    if cues & cue.SIGN_OFF and _is_sign_off(text, word, end):
        # Before any other words, a "thanks" is what the mail has to say.
        if has_body or (index > 0 and text.codes[end - 1] == _COMMA):
            return _LIKELY if text.codes[end - 1] == _COMMA and left < 3 else _POSSIBLE
        return _NONE
    may_be_notice = has_body and is_short and (line["after_gap"] or end - start > _SHORT_LINE)
    if (cues & cue.NOTICE or may_be_notice) and _is_notice(text, lines, index, has_body):
        return _LIKELY
    if not has_body:
        return _NONE
    if _is_closing_line(text, lines, index, left):
        return _POSSIBLE
    name_end = _name_end(text, word, end)
    if name_end:
        alone = name_end == end and (line["after_gap"] or word > start)
        if _has_contact_details(text, lines, index):
            return _LIKELY
        if alone and left == 0:  # "Wrong Size" looks like a name too
            return _LIKELY if word > start or _said(text, lines, index)[0] > _FEW_WORDS else _NONE
        if alone and _is_followed_by_signature(text, lines, index):
            return _POSSIBLE
    if cues & cue.LABEL or (text.kinds[word] == kind.UNIT and end - word < 25):
        found = survey(text, word, end, 0)
        if found.cues & cue.LABEL and not found.cues & cue.PERSONAL:
            has_detail = found.small < 3 or found.digits or found.cues & cue.CONTACT
            return _POSSIBLE if has_detail else _NONE
    return _NONE


@called
def _said(text: Text, lines: Array, stop: int) -> tuple[int, int]:
    """The words and digits of the body above a line, counted until they are more than a few."""
    words = digits = 0
    for index in range(stop):
        start, end = lines[index]["word"], lines[index]["end"]
        if lines[index]["part"] == BODY:
            found = survey(text, start, min(end, start + _SHORT_LINE), cue.GREETING | cue.ADDRESSEE)
            words, digits = words + words_in(found), digits + found.digits
            if words > _FEW_WORDS:
                break
    return words, digits


@called
def _is_the_message(text: Text, lines: Array, stop: int, index: int) -> bool:
    """Whether a line is what the writer has to say, with only a heading above `stop`."""
    words, digits = _said(text, lines, stop)
    word, end = lines[index]["word"], lines[index]["end"]
    if words > _FEW_WORDS or words + digits == 0:
        return False
    if digits > 1 and words <= 2 and is_digit(text.codes[lines[stop - 1]["end"] - 1]):
        return True  # such as "Ticket 123"
    found = survey(text, word, min(end, word + _SHORT_LINE), 0)
    return _is_sentence(found) and not _name_end(text, word, end)


@inlined
def _is_form_entry(text: Text, lines: Array, index: int) -> bool:
    """Such as "Reason: Wrong Size", which a form may have below its contact details."""
    if lines[index]["cues"] & (cue.LABEL | cue.CONTACT) or not _has_key(text, lines[index]):
        return False
    is_below_details = lines[index - 1]["cues"] & cue.LABEL and _has_key(text, lines[index - 1])
    return bool(is_below_details and (_has_key(text, lines[0]) or _said(text, lines, index)[0] < 3))


@called
def _has_key(text: Text, line: Any) -> bool:
    at, end = line["word"], min(line["end"] - 1, line["word"] + _NAME_LINE)
    while at < end and (text.kinds[at] != kind.MARK or text.codes[at] == _DASH):
        at += 1
    return bool(at < end and text.codes[at] == _COLON)


@inlined
def _is_closing_line(text: Text, lines: Array, index: int, left: int) -> bool:
    """A heading such as "Disclaimer", a bare address, or a sign-off in the writer's own words."""
    line = lines[index]
    word, end = line["word"], line["end"]
    if line["cues"] & cue.NOTICE and line["cues"] & cue.LEGAL:
        return bool(skip(text, line["cue_end"], end, kind.MARK) == end)
    is_address = False
    at = word
    while at < end and text.kinds[at] != kind.SPACE and text.kinds[at] != kind.UNIT:
        is_address |= text.codes[at] == _AT
        at += 1
    if is_address and at == end:
        return True
    thanks = line["cues"] & cue.SIGN_OFF != 0
    if not (thanks or text.codes[end - 1] == _COMMA) or end - word > _SHORT_LINE:
        return False
    found = survey(text, word, end, cue.SIGN_OFF)
    if found.cues & cue.PERSONAL or words_in(found) > (7 if thanks else 4):
        return False
    if left == 0:
        return bool(thanks and words_in(found) < 3)
    after = lines[index + 1]
    is_signed = _name_end(text, after["word"], after["end"]) == after["end"]
    return bool(is_signed or (thanks and after["cues"] & cue.SIGN_OFF))


@called
def signature_start(text: Text, start: int, end: int) -> int:
    """Where a signature starts within the body's last line, or else `end`."""
    at = next_clause(text, start, end)
    while at < end:
        cues, stop = match(text, at, end)
        if cues & (cue.SENT | cue.SIGN_OFF | cue.NOTICE):
            before = at - 1
            while text.kinds[before] == kind.SPACE:
                before -= 1
            is_sentence = text.codes[before] in _SENTENCE_ENDS or text.kinds[at] == kind.CAPITAL
            is_sentence |= text.kinds[at] == kind.UNIT and before < at - 1
            # Chinese joins sentences with commas. A short cue such as 使用 is too common there.
            is_clause = text.codes[before] == _COMMA and text.kinds[at] == kind.UNIT
            is_sentence |= is_clause and (cues & cue.SENT == 0 or stop - at > 2)
            if is_sentence and _is_closing(text, cues, at, stop, end):
                # In "No. Thanks", the thanks are much of what is said.
                said = survey(text, max(start, at - 40), at, 0)
                enough = not cues & cue.SIGN_OFF or max(words_in(said), said.units) > 2
                while enough and text.codes[before] in (_DASH, _LONG_DASH) and before > start:
                    at, before = before, before - 1
                if enough:
                    return min(at, before) if is_clause else at
        at = next_clause(text, stop - 1, end)
    return end


@inlined
def _is_closing(text: Text, cues: int, at: int, stop: int, end: int) -> bool:
    if cues & cue.SENT:
        return _names_device(text, stop, end)
    if cues & cue.SIGN_OFF:
        return _is_sign_off(text, at, end)
    return _is_legal(survey(text, at, min(end, at + _LONGEST_NOTICE), 0), 3)


@called
def _names_device(text: Text, start: int, end: int) -> bool:
    """Whether the rest of a "Sent from" is only that."""
    stop = start
    while stop < min(end, start + _SHORT_LINE) and not (
        text.kinds[stop] == kind.MARK and text.codes[stop] != _DASH
    ):
        stop += 1
    found = survey(text, start, stop, cue.DEVICE)
    if not found.cues & cue.DEVICE or found.small > 1 or found.units > 1:
        return False
    if stop < end and text.codes[stop] == _LESS:  # a link follows
        return True
    rest = survey(text, stop, min(end, stop + _SHORT_LINE), 0)
    return not rest.cues & cue.PERSONAL and rest.units < 10


@called
def _is_sign_off(text: Text, at: int, end: int) -> bool:
    """Whether this is "Thanks" or the like, with at most a name and contact details after it."""
    stop = at
    limit = min(end, at + _LONGEST_NOTICE)
    while at < limit:
        cues, after = match(text, at, end)
        if not cues & cue.SIGN_OFF:
            break
        stop, at = after, skip(text, after, end, kind.MARK)
    if at == end:
        return True
    is_parted = skip(text, stop, end, kind.SPACE) < at
    found = survey(text, at, limit, cue.SENT | cue.DEVICE)
    if found.cues & cue.PERSONAL:
        return False
    if words_in(found) + found.digits == 0:
        return True
    if found.cues & cue.SENT and found.cues & cue.DEVICE and words_in(found) < 4:
        return True
    name_end = _name_end(text, at, end)
    if name_end:
        return name_end == end or (is_parted and not _is_sentence(found))
    return is_parted and found.small == 1 and words_in(found) == 1 and text.codes[stop] == _COMMA


@called
def _name_end(text: Text, at: int, end: int) -> int:
    """Where the person's name ends that starts here, or 0."""
    if at == end:
        return 0
    if text.kinds[at] == kind.UNIT:
        cues, stop = match(text, at, end)
        while stop < min(end, at + 5) and text.kinds[stop] == kind.UNIT:
            stop += 1
        return stop if cues & cue.SURNAME and 2 <= stop - at <= 3 else 0
    for _ in range(4):
        if text.kinds[at] != kind.CAPITAL:
            return 0
        start = at
        while at < end and (text.kinds[at] >= kind.LETTER or text.codes[at] == _DASH):
            at += 1
        at += at < end and at - start < 3 and text.codes[at] == _STOP  # an initial or a title
        after = skip(text, at, end, kind.SPACE)
        if after == end or text.kinds[after] == kind.MARK:
            return 0 if after < end and text.codes[after] == _COLON else at
        at = after
    return 0


@called
def _has_contact_details(text: Text, lines: Array, index: int) -> bool:
    for line in lines[index : index + 4]:
        found = survey(text, line["start"], min(line["end"], line["start"] + 2 * _SHORT_LINE), 0)
        if line["part"] != BODY or _is_sentence(found):
            break
        is_number = found.digits > 9 and words_in(found) == 0
        if found.cues & (cue.CONTACT | cue.LABEL) or is_number:
            return True
    return False


@inlined
def _is_followed_by_signature(text: Text, lines: Array, index: int) -> bool:
    line = lines[index + 1]
    return bool(
        line["marked"] or line["word"] == line["end"] or line["cues"] & (cue.SENT | cue.NOTICE)
    )


@called
def _is_notice(text: Text, lines: Array, index: int, has_body: bool) -> bool:
    """Whether a paragraph of legal phrases starts here."""
    start, end = lines[index]["start"], lines[index]["end"]
    if (
        not lines[index]["cues"] & cue.NOTICE
        and not survey(text, start, min(end, start + _SHORT_LINE), 0).legal
    ):
        return False
    if has_body and (lines[index]["cues"] & cue.NOTICE or lines[index]["after_gap"]):
        for line in lines[index + 1 : index + 6]:
            if line["after_gap"] or line["part"] != BODY or line["cues"] & cue.NOTICE:
                break
            end = line["end"]
    found = survey(text, start, min(end, start + _LONGEST_NOTICE), 0)
    return _is_legal(found, 2 if has_body and lines[index]["cues"] & cue.NOTICE else 3)


@inlined
def _is_legal(found: Survey, phrases: int) -> bool:
    return found.legal >= phrases and not found.cues & cue.PERSONAL


@inlined
def _is_sentence(found: Survey) -> bool:
    words = found.small + found.units // 2
    if found.cues & cue.PERSONAL:
        return words >= 2
    return words >= 3 and not found.cues & (cue.CONTACT | cue.LABEL)


@called
def _is_body_again(text: Text, line: Any, state: int) -> bool:
    if line["cues"] & cue.AFTERTHOUGHT:
        return True
    found = survey(text, line["start"], min(line["end"], line["start"] + _LONGEST_NOTICE), 0)
    if found.cues & cue.PERSONAL:
        return _is_sentence(found)
    return state == _POSSIBLE and _is_sentence(found) and not found.legal
