"""Output. Data goes to stdout and the rest to stderr, and users' text cannot steer a terminal."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
import msgspec

from bayesq.protocol.errors import BayesqError

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNSAFE_IN_JSON = re.compile(b"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def safe(value: object, width: int | None = None) -> str:
    text = _UNSAFE.sub(lambda char: repr(char[0])[1:-1], str(value))
    return text if width is None or len(text) <= width else text[: width - 1] + "…"


def show(line: str = "") -> None:
    click.echo(safe(line))


def tell(message: str) -> None:
    click.echo(safe(message), err=True)


def show_json(*values: object) -> None:
    """One value a line."""
    data = msgspec.json.Encoder().encode_lines(values)
    if not data.isascii() or b"\x7f" in data:
        data = _UNSAFE_IN_JSON.sub(lambda char: b"\\u%04x" % ord(char[0].decode()), data)
    click.echo(data, nl=False)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers go to the right; a float is a share."""
    values = list(rows)
    numeric = [isinstance(value, int | float) for value in (values[0] if values else header)]
    lines = [list(map(safe, header))] if any(header) else []
    lines += [[_cell(value) for value in row] for row in values]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        click.echo(
            "  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip()
        )


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(doing, total=None)
        yield lambda share: bars.update(task, total=1, completed=share)


def failure_message(error: Exception) -> str:
    if isinstance(error, BayesqError):
        return safe(error)
    if isinstance(error, UnicodeEncodeError):  # bad bytes in arguments arrive as surrogates
        return "an argument is not valid UTF-8"
    if isinstance(error, OSError):
        return safe(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        )
    return f"an unexpected {type(error).__name__}; set BAYESQ_DEBUG=1 to see where"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1%}"
    return f"{value:,}" if isinstance(value, int) else safe(value)


def _width(text: str) -> int:
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in visible)
