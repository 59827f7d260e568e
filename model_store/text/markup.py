"""The visible text of HTML, and where each of its characters stands in the source.

HTML libraries keep no such places, and take quadratic time over deeply nested tags.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cached_property
from html import unescape
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array

# Control characters, which give no feature, start each line of a quote or a signature.
QUOTE_MARK, SIGNATURE_MARK = "\x01", "\x02"

_PARAGRAPHS = {"p", "blockquote", "table", "hr", "pre", "ul", "ol", *(f"h{n}" for n in range(1, 7))}
_BLOCKS = _PARAGRAPHS | {
    *("html", "body", "div", "tr", "li", "dt", "dd", "center", "address", "form", "caption"),
    *("section", "article", "header", "footer", "main", "nav", "aside", "figure", "summary"),
}
_SPACED = {"td", "th", "img", "button", "option", "input"}
_EMPTY = {"br", "hr", "img", "meta", "link", "input", "col", "area", "base", "wbr", "source"}
_SELF_ENDING = {"p", "li", "td", "tr"}  # by the next of their kind
_UNSEEN = {"style", "script", "title", "xml"}
_INLINE = {"a", "b", "i", "u", "em", "strong", "span", "font", "code", "small", "head", "o:p"}

_KNOWN = "|".join(sorted({*_BLOCKS, *_SPACED, *_INLINE, *_UNSEEN, "meta"}))
_FIRST_TAG = re.compile(rf"\s*<(?:{_KNOWN})>", re.I)
_VALUES = r"""(?:\s++[\w:-]++=(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))++\s*+/?>"""
_TAG = re.compile(
    r"<(?=[a-z/!][a-z\d:]*+[\s/>])"  # spares most other "<" the list of names
    rf"(?:!doctype html|/(?:{_KNOWN})>|br ?/?>|(?:{_KNOWN}){_VALUES})",
    re.I | re.A,
)
_HAS_LAYOUT = re.compile(rf"<(?:br|{'|'.join(sorted(_BLOCKS))})[\s/>]", re.I)
_ENTITY = r"&(?:#\d{1,7};?|#x[\da-f]{1,6};?|[a-z][a-z\d]{1,31};|nbsp)"
_ENTITIES = re.compile(_ENTITY, re.I | re.A)
_NAME = r"[a-z][a-z\d-]*+(?::[a-z\d]++)?"
_CLOSING = re.compile(rf"</({_NAME})\s*+>", re.I | re.A)
_OPENING = rf"<(?P<slash>/?)(?P<name>{_NAME})(?=[\s/>])"
_MARKUP = re.compile(
    rf"""{_OPENING}(?P<attributes>(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*)(?:>|(?P<open>))"""
    rf"|<!--.*?(?:-->|(?P<open_comment>)\Z)|<[!?][^<>]*+>|{_ENTITY}",
    re.I | re.S | re.A,
)
# For the rest of a text in which something is left open. It never searches past the next "<".
_LOOSE_MARKUP = re.compile(
    rf"{_OPENING}(?P<attributes>[^<>]*+)>|<[!?][^<>]*+>|{_ENTITY}", re.I | re.A
)
_ATTRIBUTE = re.compile(r"""([^\s=]++)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|\S*+))?""")
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden"
    r"|(?:opacity|max-height)\s*:\s*0(?![.\d]))"
)
_FONT_SIZE = re.compile(
    r"font-size\s*:\s*([01](?:px|pt)|0(?![.\d]))?"
)  # the group: too small to see
_KEEPS_LINES = re.compile(r"white-space\s*:\s*pre")
_SIMPLE_SELECTOR = re.compile(r"\s*[a-z]*[.#]([\w-]+)\s*")
_HIDDEN_NAME = re.compile(r"preheader|preview-?text")
_SIGNATURE_NAME = re.compile(r"signature|moz-txt-sig|spnsign|disclaimer")
_QUOTE_NAME = re.compile(
    r"(?:mail|master|original)[_-]quote|quoted|gmail_attr|cite-prefix|is(?:reply|forward)content"
)
_OUTLOOK_HEADER = "divrplyfwdmsg"  # the quoted mail is not inside it, but after it
_DEEPEST_QUOTE = 4
_NO_BREAKS = str.maketrans("\r\n", "  ")


class Visible(NamedTuple):
    pieces: list[str]
    sources: list[tuple[int, int]]  # the span that each piece comes from

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def in_source(self, spans: Array) -> Array:
        """Takes spans of the visible text back to the source."""
        sizes = np.array([len(piece) for piece in self.pieces], np.int64)
        starts, ends = np.array(self.sources, np.int64).reshape(-1, 2).T
        stops, copied = sizes.cumsum(), sizes == ends - starts
        first, last = stops.searchsorted(spans[:, 0], "right"), stops.searchsorted(spans[:, 1])
        start = starts[first] + copied[first] * (spans[:, 0] - stops[first] + sizes[first])
        return np.stack([start, ends[last] - copied[last] * (stops[last] - spans[:, 1])], axis=1)


class _Element(NamedTuple):
    """An open element, with what it passes on to those inside it."""

    name: str = ""
    hidden: bool = False
    tiny: bool = False
    keeps_lines: bool = False
    signature: bool = False
    blockquotes: int = 0
    named_quote: bool = False


def visible(source: str) -> Visible:
    """Plain text stays as it is, but for entities such as `&amp;`."""
    is_html = _FIRST_TAG.match(source) or _TAG.search(source)
    page = _Page(source, keeps_lines=not (is_html and _HAS_LAYOUT.search(source)))
    pattern, at = _MARKUP if is_html else _ENTITIES, 0
    while found := pattern.search(source, at):
        if found.lastgroup in ("open", "open_comment"):
            pattern = _LOOSE_MARKUP
            continue
        if found.start() > at:
            page.write(source[at : found.start()], at, found.start())
        at = found.end()
        if found[0][0] == "&":
            page.write(unescape(found[0]), *found.span())
        elif name := (found["name"] or "").lower():
            if found["slash"]:
                page.close(name, at)
            elif name not in _UNSEEN:
                page.open(name, found["attributes"].lower(), at)
            elif not found["attributes"].endswith("/") and (end := page.next_closing(name, at)):
                if name == "style":
                    page.take_styles(source[at:end].lower())
                at = end
    page.write(source[at:], at, len(source))
    return page.visible


class _Page:
    def __init__(self, source: str, *, keeps_lines: bool) -> None:
        self._source = source
        self.visible = Visible([], [])
        self._open = [_Element(keeps_lines=keeps_lines)]
        self._open_names = Counter[str]()
        self._hidden_names = set[str]()
        self._breaks = 2  # since the last visible character
        self._after_outlook_header = False

    def next_closing(self, name: str, at: int) -> int:
        """Where the next closing tag of this name starts, or 0."""
        places = self._closings[name]
        return places[bisect_left(places, at)] if places and places[-1] >= at else 0

    @cached_property
    def _closings(self) -> dict[str, list[int]]:
        places = defaultdict[str, list[int]](list)
        for found in _CLOSING.finditer(self._source):
            places[found[1].lower()].append(found.start())
        return places

    def write(self, text: str, start: int, end: int) -> None:
        element = self._open[-1]
        if element.hidden or element.tiny or not text:
            return
        if not element.keeps_lines:
            if self._breaks and text.isspace():
                return
            text = text.translate(_NO_BREAKS) if "\n" in text or "\r" in text else text
        depth = max(element.blockquotes, element.named_quote) + self._after_outlook_header
        prefix = QUOTE_MARK * min(depth, _DEEPEST_QUOTE) + SIGNATURE_MARK * element.signature
        if not prefix:
            self._add(text, start, end)
            self._breaks = int(text[-1] == "\n")
            return
        for line in text.splitlines(keepends=True):
            if self._breaks:
                self._add(prefix, start, start)
            stop = start + len(line) if len(line) < len(text) else end
            self._add(line, start, stop)
            start, self._breaks = stop, int(line[-1] == "\n")

    def take_styles(self, sheet: str) -> None:
        """Only rules that hide a class or an id on every screen."""
        for rule in sheet.partition("@media")[0].split("}"):
            selectors, _, style = rule.partition("{")
            if _HIDING_STYLE.search(style):
                found = map(_SIMPLE_SELECTOR.fullmatch, selectors.split(","))
                self._hidden_names.update(each[1] for each in found if each)

    def open(self, name: str, attributes: str, at: int) -> None:
        if name in _SELF_ENDING and self._open[-1].name == name:
            self.close(name, at)
        parent = self._open[-1]
        element = parent if name in _EMPTY else self._styled(parent, name, attributes)
        may_hide = name not in _SELF_ENDING and (element.hidden or element.tiny)
        if may_hide and not self.next_closing(name, at):  # then the text only speaks of the tag
            element = parent._replace(name=name)
        if not element.hidden:
            self._separate(name, at)
        if name not in _EMPTY:
            self._open.append(element)
            self._open_names[name] += 1

    def close(self, name: str, at: int) -> None:
        if not self._open_names[name]:
            return
        while True:
            element = self._open.pop()
            self._open_names[element.name] -= 1
            if element.name == name:
                break
        if not element.hidden:
            self._separate(name, at)
        if name == "blockquote":  # Gmail puts answers between the blockquotes of one named quote
            self._open[-1] = self._open[-1]._replace(named_quote=False)

    def _styled(self, parent: _Element, name: str, attributes: str) -> _Element:
        _, hidden, tiny, keeps_lines, signature, blockquotes, named_quote = parent
        if attributes and not hidden:
            values = dict(_ATTRIBUTE.findall(attributes))
            hidden = "hidden" in values
            if style := values.get("style"):
                hidden |= bool(_HIDING_STYLE.search(style))
                tiny = bool(size[1]) if (size := _FONT_SIZE.search(style)) else tiny
                keeps_lines |= bool(_KEEPS_LINES.search(style))
            if names := f"{values.get('class', '')} {values.get('id', '')}".strip():
                hidden |= any(each.strip("'\"") in self._hidden_names for each in names.split())
                hidden |= bool(_HIDDEN_NAME.search(names))
                signature |= bool(_SIGNATURE_NAME.search(names))
                named_quote |= bool(_QUOTE_NAME.search(names))
                self._after_outlook_header |= _OUTLOOK_HEADER in names
        return _Element(
            name,
            hidden or name == "template",
            tiny,
            keeps_lines or name == "pre",
            signature or name in ("footer", "sign"),
            blockquotes + (name == "blockquote"),
            named_quote,
        )

    def _separate(self, name: str, at: int) -> None:
        if name in _SPACED and not self._breaks:
            self._add(" ", at, at)
        wanted = self._breaks + 1 if name == "br" else (name in _BLOCKS) + (name in _PARAGRAPHS)
        if self._breaks < min(wanted, 2):
            self._add("\n" * (wanted - self._breaks), at, at)
            self._breaks = wanted

    def _add(self, piece: str, start: int, end: int) -> None:
        self.visible.pieces.append(piece)
        self.visible.sources.append((start, end))
