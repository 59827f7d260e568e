"""Exports and imports: JSON Lines, a header and then one example a line, optionally gzipped.

Counts are not in the file. They follow from the examples, so an import recounts them.
"""

import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from bayesq.model_store.storage.change import Change
from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.examples import Example, Name
from bayesq.model_store.storage.log_reader import LogReader, until_settled
from bayesq.model_store.storage.metadata import Count, ModelMetadata, Options
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_LABELS
from bayesq.protocol.scripts import FORMAT

T = TypeVar("T")
_MAX_LINE = 64 << 20
_CELLS_A_WRITE = 3500  # few, since an import does not take turns with feedback as the learner does


class Signature(Struct):
    file: Literal["bayesq model"]
    format: int


class Header(Signature):
    examples: Count
    changes: Count
    recipe: Recipe
    options: Options


class Line(Example, frozen=True, kw_only=True, omit_defaults=True):
    id: Name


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
        header = Header("bayesq model", FORMAT, state.examples, state.changes, recipe, options)
        file.write(msgspec.json.encode(header) + b"\n")
        for id, example in rows:
            line = Line(*msgspec.structs.astuple(example), id=id)
            file.write(msgspec.json.encode(line) + b"\n")
    return reader.metadata


def stage_model(store: Store, path: Path, advance: Callable[[int, int], None]) -> ModelMetadata:
    """Builds the file's model under no name, telling `advance` the examples done and due."""
    with path.open("rb") as raw:
        lines = _lines(gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw)
        header = _header(next(lines, (1, b""))[1])
        edit = Edit.creating(store, "", header.recipe)
        edit.options = header.options
        store.stage(edit.change())
        try:
            return _stage_examples(
                store, ModelMetadata("", edit.state, edit.options), header, lines, advance
            )
        except BaseException:
            store.unstage(edit.state.id)
            raise


def _stage_examples(
    store: Store,
    metadata: ModelMetadata,
    header: Header,
    lines: Iterator[tuple[int, bytes]],
    advance: Callable[[int, int], None],
) -> ModelMetadata:
    sizer, waiting = WriteSizer(target_cells=_CELLS_A_WRITE), list[Line]()

    def attempt(size: int) -> tuple[tuple[Edit, Change], int]:
        edit = Edit(store, metadata)
        edit.load([line.id for line in waiting[:size]])
        for line in waiting[:size]:
            if edit.get(line.id) or not line.text:
                raise _bad("an example has no text, or the id of another")
            edit.append(line.id, line.versions())
        if (
            len({*metadata.state.generation.sizes(), *(x.label for x in waiting[:size])})
            > MAX_LABELS
        ):
            raise _bad(f"it has more than {MAX_LABELS:,} labels")
        edit.state.changes = header.changes - size  # which `change` brings back to the header's
        return (edit, edit.change(new_version=False)), edit.size

    while True:
        while len(waiting) < sizer.examples and (numbered := next(lines, None)):
            waiting.append(_decode(*numbered, Line))
        if not waiting:
            break
        (edit, change), size = sizer.fit((len(line.text) for line in waiting), attempt)
        store.stage(change)
        metadata = ModelMetadata("", edit.state, edit.options)
        del waiting[:size]
        advance(metadata.state.examples, header.examples)
    if metadata.state.examples != header.examples:
        raise _bad(f"it holds {metadata.state.examples:,} of its {header.examples:,} examples")
    return metadata


def _header(line: bytes) -> Header:
    if (found := _decode(1, line, Signature).format) > FORMAT:
        message = f"the file has format {found} and this version reads {FORMAT}: upgrade bayesq"
        raise ModelError("newer_format", message)
    return _decode(1, line, Header)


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
