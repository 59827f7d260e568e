"""Mail: one message, or an mbox of them."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesFeedParser
from email.policy import Compat32
from typing import IO, Any

import webencodings

from bayesq.files import limits
from bayesq.files.decoding import detect, known
from bayesq.files.failures import FileError, in_words
from bayesq.files.readers.spool import first_bytes
from bayesq.files.shapes import Record, Table

HEADERS = ("subject", "from", "to", "date", "message-id")
NAMES = (*HEADERS, "text", "label")
SENT = "sent from this mailbox, not to it"
# With a time or only a sender, so that a body's unescaped "From here on" starts no message
FROM_LINE = re.compile(
    rb"From (?<![^\n]From )(?:[^\n]{0,200}\d:\d\d[^\n]{0,30}\d{4}[^\n]{0,40}|"
    rb"(?:-|MAILER-DAEMON|\S{1,200}@\S{1,200})?[ \r]*)\n"
)
MBOX_START = re.compile(FROM_LINE.pattern + rb"[\w-]+:")
MAIL_START = re.compile(rb"Received: (from|by) |Return-Path: <|Delivered-To: \S+@|MIME-Version: 1")
ESCAPED_FROM = re.compile(rb"\n>(?=>*From )")
GMAIL_OWN_LABELS = re.compile(
    "Inbox|Sent|Drafts?|Spam|Trash|Chat|Opened|Unread|Important|Starred|Archived|Snoozed|"
    r"Category[ _].*|IMAP_.*|\\.*|"
    "收件箱|已发[送邮]件?|草稿|垃圾邮件|已打开|未读|重要(邮件)?|已加星标|已归档|类别.*"
)


def is_mail(start: bytes) -> bool:
    return is_mbox(start) or bool(MAIL_START.match(_trimmed(start)))


def is_mbox(start: bytes) -> bool:
    return bool(MBOX_START.match(_trimmed(start)))


def _trimmed(start: bytes) -> bytes:
    return start.removeprefix(codecs.BOM_UTF8).lstrip()


def mail_table(file: IO[bytes], encoding: str | None, *, labelled: bool) -> Table:
    size = file.seek(0, 2)

    def records() -> Iterator[Record]:
        for number, (cells, problem) in enumerate(messages(file, encoding, labelled=labelled), 1):
            if labelled and not problem and not cells[-1]:
                problem = "no label; put a folder or an mbox for each label in one folder"
            yield number, cells, problem

    return Table(
        "mail", records, lambda: file.tell() / max(size, 1), "message", NAMES, label="label"
    )


def messages(
    file: IO[bytes], encoding: str | None, *, labelled: bool
) -> Iterator[tuple[list[Any], str | None]]:
    """Each message's cells, and why it cannot be used if it cannot."""
    encoding = encoding and known(encoding)
    for raw in _raw_messages(file):
        try:
            cells, is_sent = _cells(_parsed(raw), encoding)
            yield cells, SENT if is_sent and labelled else None
        except FileError as error:
            yield [""] * len(NAMES), in_words(error)


def _raw_messages(file: IO[bytes]) -> Iterator[bytes]:
    """`mailbox.mbox` needs a path, and reads a line or a message of any size into memory."""
    start = first_bytes(file)
    file.seek(len(start) - len(_trimmed(start)))
    if _trimmed(start).startswith(b"From ") and not is_mbox(start):
        raise FileError("it is an mbox whose lines end in CR, or whose From lines are unusual")
    is_many, pieces, size = is_mbox(start), list[bytes](), 0
    while chunk := file.read(limits.MIB) + file.readline(1024):
        first, *others = FROM_LINE.split(chunk) if is_many else [chunk]
        pieces.append(first)
        if (size := size + len(first)) > limits.MESSAGE:
            raise FileError(f"it has a message of over {limits.in_words(limits.MESSAGE)}")
        for piece in others:
            if size:
                yield ESCAPED_FROM.sub(b"\n", b"".join(pieces))
            pieces, size = [piece], len(piece)
    yield ESCAPED_FROM.sub(b"\n", b"".join(pieces)) if is_many else b"".join(pieces)


class _Limits(Compat32):
    """Counts one message's parts and headers as they are parsed.

    This older policy leaves headers as strings, and so is several times as fast as the default.
    """

    used: Any = None  # a policy only takes attributes that its class has

    def new_part(self, policy: Any) -> Message:
        self._count("parts", 1, limits.MESSAGE_PARTS)
        return Message(policy)

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        self._count("characters of headers", sum(map(len, sourcelines)), limits.MESSAGE_HEADERS)
        name, value = super().header_source_parse(sourcelines)
        if name.lower().startswith("content-"):
            if len(value) > limits.CONTENT_HEADER:
                raise FileError(
                    f"a Content header is over {limits.in_words(limits.CONTENT_HEADER)}"
                )
            self._count("multiparts", "multipart/" in value.lower(), limits.MESSAGE_MULTIPARTS)
        return name, value.rstrip()

    def _count(self, what: str, more: int, limit: int) -> None:
        self.used[what] += more
        if self.used[what] > limit:
            raise FileError(f"it has more than {limit:,} {what}")


def _parsed(raw: bytes) -> Message:
    if max(raw.count(b"\n"), raw.count(b"\r")) > limits.MESSAGE_LINES:
        raise FileError(f"it has more than {limits.MESSAGE_LINES:,} lines")
    policy: Any = _Limits(used=Counter[str]())  # type: ignore[call-arg]
    parser = BytesFeedParser(policy.new_part, policy=policy)
    for start in range(0, len(raw), limits.MIB):  # the parser's buffer takes four bytes for each
        parser.feed(raw[start : start + limits.MIB])
    message: Message = parser.close()
    return message


def _cells(message: Message, encoding: str | None) -> tuple[list[Any], bool]:
    if not any(name in message for name in (*HEADERS, "content-type")):
        raise FileError("it has no mail headers")
    shown = list(_shown_parts(message))
    body, charset = "", None
    for kind in "text/plain", "text/html":
        parts = [part for part in shown if part.get_content_type() == kind]
        if parts and not body.strip():  # Apple Mail cuts a text in two around a picture
            charset = parts[0].get_content_charset()
            body = "\n".join(_text(part, encoding) for part in parts)
    headers = [_header(message, name, encoding or charset) for name in HEADERS]
    labels = next(csv.reader([_header(message, "x-gmail-labels", "utf-8")]), [])
    own = [label for label in labels if not GMAIL_OWN_LABELS.fullmatch(label)]
    is_sent = "Sent" in labels and "Inbox" not in labels
    return [*headers, body, own if len(own) > 1 else "".join(own)], is_sent


def _shown_parts(part: Message) -> Iterator[Message]:
    """Without attachments, which an attached mail is too."""
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        children: Any = part.get_payload()
        for child in children:
            yield from _shown_parts(child)
    elif part.get_content_disposition() != "attachment":
        yield part


def _text(part: Message, encoding: str | None) -> str:
    content: Any = part.get_payload(decode=True)
    text = _decoded(content, part.get_content_charset(), encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _header(message: Message, name: str, encoding: str | None) -> str:
    try:
        words = decode_header(message.get(name, ""))
    except MessageError as error:
        raise FileError(f"its {name} header cannot be decoded") from error
    texts = [
        word if isinstance(word, str) else _decoded(word, charset, encoding)
        for word, charset in words
    ]
    return " ".join("".join(texts).split())


def _decoded(content: bytes, charset: str | None, otherwise: str | None) -> str:
    declared = _codec(charset)
    # Programs stamp Latin-1 on anything, and text in it is hardly ever valid UTF-8.
    first = "utf-8" if declared in (None, "cp1252") else None
    for codec in filter(None, (first, declared, _codec(otherwise))):
        with suppress(UnicodeError):
            return content.decode(codec).encode().decode()
    if declared:
        raise FileError(f"it is not valid {charset}, as it claims; --encoding names another")
    return content.decode(detect([content]), "replace")


def _codec(charset: str | None) -> str | None:
    """Mail programs name a standard and write its superset. To name ASCII says nothing."""
    codec = None
    with suppress(FileError):
        codec = known(charset or "ascii")
    if codec == "ascii":
        return None
    web = webencodings.lookup(str(charset).encode("ascii", "replace").decode())
    # Browsers refuse some charsets, and leave UTF-16's byte order mark to their callers.
    if web and web.name not in ("replacement", "x-user-defined", "utf-16le"):
        codec = web.codec_info.name
    return "gb18030" if codec == "gbk" else codec
