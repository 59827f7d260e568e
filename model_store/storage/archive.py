"""Exports and imports: JSON Lines, a header and then one example a line, optionally gzipped.

Counts are not in the file. They follow from the examples, so an import recounts them.
"""

import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase, BufferedReader
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from bayesq.model_store.storage.change import CELL_BYTES, EXAMPLE_BYTES, Change
from bayesq.model_store.storage.counting import count_all
from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.erasures import MOST_SALTS, Erasures, Mark, count_salts
from bayesq.model_store.storage.examples import Example, Name, Version
from bayesq.model_store.storage.log_reader import LogReader, until_settled
from bayesq.model_store.storage.metadata import Count, ModelMetadata, Options
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol import memory
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_LABELS
from bayesq.protocol.scripts import FORMAT

T = TypeVar("T")
_MAX_LINE = 64 << 20
_MOST_GROWTH = 200  # bytes in Redis for each byte of a file, at worst
_CELLS_A_WRITE = 3500  # few, since an import does not take turns with feedback as the learner does


class Signature(Struct):
    file: Literal["bayesq model"]
    format: int


class Header(Signature):
    examples: Count
    changes: Count
    recipe: Recipe
    options: Options
    erasures: list[Mark] = []


class Line(Example, frozen=True, kw_only=True, omit_defaults=True):
    id: Name


class Forgotten(Struct):
    """An example that an import left out."""

    line: int
    id: str


class Staged(Struct):
    """A model that is built, and waits for its name."""

    id: str
    forgotten: list[Forgotten]
    erasures: list[bytes]  # the file's own, for the model to take on once it has the name


def export_model(store: Store, name: str, path: Path) -> ModelMetadata:
    """Writes the model as it stood at one instant. `path` is replaced only when that is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial_file = Path(folder) / path.name
        metadata = until_settled(partial(_write, store, name, partial_file))
        with partial_file.open("rb") as written:
            os.fsync(written.fileno())
        partial_file.replace(path)
    return metadata


def _write(store: Store, name: str, path: Path) -> ModelMetadata:
    reader = LogReader(store, store.metadata(name), lambda _: None)
    opener = partial(gzip.open, compresslevel=3) if path.suffix == ".gz" else open
    with reader.examples() as rows, opener(path, "wb") as file:
        state, options = reader.metadata.state, reader.metadata.options
        recipe = store.recipe(state.building or state.generation)
        if state.building:  # it was tuned for the counts that are on their way out
            options = msgspec.structs.replace(options, tuning=None)
        marks = Erasures(store, name).marks()
        header = Header(
            "bayesq model", FORMAT, state.examples, state.changes, recipe, options, marks
        )
        file.write(msgspec.json.encode(header) + b"\n")
        for id, example in rows:
            line = Line(*msgspec.structs.astuple(example), id=id)
            file.write(msgspec.json.encode(line) + b"\n")
    return reader.metadata


def stage_model(
    store: Store, path: Path, name: str, advance: Callable[[float], None] = lambda _: None
) -> Staged:
    """Builds the file's model aside, less what `name` has forgotten. `advance` takes a share."""
    _check_room(store, path)
    with _reading(path) as (header, lines):
        edit = Edit.creating(store, "", header.recipe)
        edit.options = header.options
        staged = Staged(edit.state.id, [], header.erasures)
        try:
            store.stage(edit.change())
            metadata = ModelMetadata("", edit.state, edit.options)
            examples = _without_forgotten(store, name, lines, staged.forgotten)
            for done in _stage_examples(store, metadata, header.changes, examples):
                advance(done / max(header.examples, 1))
        except BaseException:
            store.unstage(staged.id)
            raise
    return staged


@contextmanager
def _reading(path: Path) -> Iterator[tuple[Header, Iterator[tuple[int, Line]]]]:
    """Gives the header, and the examples with their line numbers."""

    def examples() -> Iterator[tuple[int, Line]]:
        found = 0
        for found, (number, line) in enumerate(lines, 1):  # noqa: B007 (read after the loop)
            if not (example := _decode(number, line, Line)).text:
                raise _bad(f"the example on line {number} has no text")
            yield number, example
        if found != header.examples:
            raise _bad(f"it holds {found:,} of its {header.examples:,} examples")

    with path.open("rb") as raw:
        lines = _lines(gzip.GzipFile(fileobj=raw) if _is_gzip(raw) else raw)
        header = _header(next(lines, (1, b""))[1])
        yield header, examples()


def _is_gzip(file: BufferedReader) -> bool:
    return file.peek(2)[:2] == b"\x1f\x8b"


def _check_room(store: Store, path: Path) -> None:
    """Counts the file's model in memory first, unless it plainly fits or can be read only once."""
    measured = memory.measure(store.namespace)
    if not path.is_file():
        return
    with path.open("rb") as raw:
        most = _MOST_GROWTH * path.stat().st_size * (10 if _is_gzip(raw) else 1)
    if most < measured.room:
        return
    needed = 0

    def examples(lines: Iterator[tuple[int, Line]]) -> Iterator[Version]:
        nonlocal needed
        for _, line in lines:
            needed += EXAMPLE_BYTES + len(msgspec.json.encode(line))
            yield line

    with _reading(path) as (header, lines):
        counts = count_all(analyzer_for(header.recipe), [], examples(lines))
    measured.check_room("the import", needed + CELL_BYTES * len(counts))


def _without_forgotten(
    store: Store, name: str, lines: Iterator[tuple[int, Line]], forgotten: list[Forgotten]
) -> Iterator[tuple[str, list[Version]]]:
    erasures, live = Erasures(store, name), store.find(name)
    while page := list(islice(lines, 200)):
        versions = {line.id: line.versions() for _, line in page}
        kept = erasures.sift(live, versions)
        for number, line in page:
            if kept[line.id]:
                yield line.id, kept[line.id]
            else:
                forgotten.append(Forgotten(number, line.id))


def _stage_examples(
    store: Store,
    metadata: ModelMetadata,
    changes: int,
    examples: Iterator[tuple[str, list[Version]]],
) -> Iterator[int]:
    """Yields how many are staged, after each write."""
    sizer, waiting = WriteSizer(target_cells=_CELLS_A_WRITE), list[tuple[str, list[Version]]]()

    def attempt(size: int) -> tuple[tuple[Edit, Change], int]:
        edit = Edit(store, metadata)
        edit.load([id for id, _ in waiting[:size]])
        labels = set(metadata.state.generation.sizes())
        for id, versions in waiting[:size]:
            if edit.get(id):
                raise _bad("an example has the id of another")
            edit.append(id, versions)
            labels.add(versions[-1].label)
        if len(labels) > MAX_LABELS:
            raise _bad(f"it has more than {MAX_LABELS:,} labels")
        edit.state.changes = changes - size  # which `change` brings back to the file's
        return (edit, edit.change(new_version=False)), edit.size

    while waiting := [*waiting, *islice(examples, max(sizer.examples - len(waiting), 0))]:
        (edit, change), size = sizer.fit((len(each[-1].text) for _, each in waiting), attempt)
        store.stage(change)
        metadata = ModelMetadata("", edit.state, edit.options)
        del waiting[:size]
        yield metadata.state.examples


def _header(line: bytes) -> Header:
    if (found := _decode(1, line, Signature).format) > FORMAT:
        message = f"the file has format {found} and this version reads {FORMAT}: upgrade bayesq"
        raise ModelError("newer_format", message)
    header = _decode(1, line, Header)
    if count_salts(header.erasures) > MOST_SALTS:
        raise _bad(f"its erasures come from more than {MOST_SALTS} models")
    return header


def _lines(file: BufferedIOBase) -> Iterator[tuple[int, bytes]]:
    try:
        for number, line in enumerate(iter(partial(file.readline, _MAX_LINE), b""), 1):
            if len(line) == _MAX_LINE:
                raise _bad(f"line {number} is longer than {_MAX_LINE >> 20} MB")
            if line.strip():
                yield number, line.removeprefix(b"\xef\xbb\xbf")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise _bad("its compression is damaged or cut short") from None


def _decode(number: int, line: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise _bad(f"line {number} is not what `bayesq model export` writes") from None


def _bad(reason: str) -> ModelError:
    return ModelError("bad_file", f"the file cannot be imported: {reason}")
