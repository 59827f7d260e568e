"""A folder for each label and a file for each text."""

import os
from collections.abc import Iterator
from pathlib import Path

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError, in_words
from bayesq.files.shapes import Columns, Record, Table

SYSTEM_FILES = frozenset(["__MACOSX", "Thumbs.db", "desktop.ini"])
TABLE_SUFFIXES = frozenset([".csv", ".tsv", ".jsonl", ".xlsx", ".gz"])


class Folder:
    def __init__(self, root: Path, encoding: str | None, *, labelled: bool) -> None:
        self._root, self._encoding, self._labelled = root, encoding, labelled
        self._names = list(_files_under(root))
        self._done = 0
        if not self._names:
            raise FileError("the folder has no files")
        # Files only further down mean a folder too high, whose labels would be train and test.
        if labelled and not any(name.count("/") == 1 for name in self._names):
            raise FileError(
                "the folder has no label folders with files in them, such as billing/1.txt; "
                "give the folder that holds those, or one file"
            )

    def table(self) -> Table:
        columns = Columns((2,), 1 if self._labelled else None)
        names = ["file", "folder", "text"]
        return Table("a file for each text", names, columns, self._records, self._progress, "file")

    def _progress(self) -> float:
        return self._done / len(self._names)

    def _records(self) -> Iterator[Record]:
        for self._done, name in enumerate(self._names, 1):  # noqa: B020
            shown = os.fsencode(name).decode(errors="backslashreplace")
            folder = shown.partition("/")[0] if "/" in shown else ""
            try:
                yield shown, [shown, folder, self._read(self._root / name)], None
            except (FileError, OSError) as error:
                yield shown, [shown, folder, ""], in_words(error)

    def _read(self, path: Path) -> str:
        if path.suffix.lower() in TABLE_SUFFIXES or not path.is_file():
            raise FileError("not a file of one text")
        if path.stat().st_size > limits.RECORD:
            raise FileError(f"over {limits.in_words(limits.RECORD)}")
        with path.open("rb") as file:
            return "".join(TextFile(file, self._encoding).blocks())


def _files_under(folder: Path, prefix: str = "") -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in SYSTEM_FILES:
            continue
        # A label's folder may be a link. Deeper ones are not followed, as they may go in circles.
        if path.is_dir() and not (prefix and path.is_symlink()):
            yield from _files_under(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name
