"""Many files: a folder for each label, a file for each label, or a Rasa project."""

import os
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import Choice, FileError, Question, in_words, listed, named
from bayesq.files.readers import folder_names, mail
from bayesq.files.readers.folder_names import HIDDEN, MAIL, TABLE, top_folder
from bayesq.files.readers.spool import first_bytes
from bayesq.files.readers.unread import refuse_unread_format
from bayesq.files.shapes import ReadOptions, Record, Table

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


class _Text(NamedTuple):
    text: str
    number: Any = None  # where its file has many
    problem: str | None = None
    label: str | None = None  # where its file's name does not give one
    headers: list[str] | None = None


def directory_table(root: Path, options: ReadOptions, *, labelled: bool) -> Table:
    def open_file(name: str) -> IO[bytes]:
        if not (root / name).is_file():
            raise FileError("not a file of one text")
        return (root / name).open("rb")

    return Folder(list(_files_under(root)), open_file, options, labelled=labelled).table()


class Folder:
    def __init__(
        self, names: list[str], open_file: Opener, options: ReadOptions, *, labelled: bool
    ) -> None:
        if not names:
            raise FileError("the folder has no files")
        self._names, self._open, self._done = names, open_file, 0
        self._encoding, self._labelled = options.encoding, labelled
        self._by_line = options.text_per == "line"
        self._has_mail = any(map(MAIL.search, names)) or any(map(self._is_mail, names[:20]))
        self._rasa = folder_names.rasa_files(names)
        self._labels: dict[str, str] | None = None
        self._format = "a folder for each label" if labelled else "a folder"
        if self._rasa:
            self._names, self._format = self._rasa, "a Rasa project"
        elif labelled and not folder_names.has_label_folders(names):
            self._labels, self._format = folder_names.labels_by_file(names), "a file for each label"
            self._names, self._by_line = list(self._labels), options.text_per != "file"
            self._check_label_files(self._labels, is_told=bool(options.text_per))
        elif labelled:
            folder_names.refuse_splits(set(map(top_folder, names)))
            if not options.text_per and not self._has_mail:
                self._ask_if_lines_may_be_texts()

    def table(self) -> Table:
        names = ["file", "folder", "text", *mail.HEADERS * self._has_mail]
        format_ = self._format + ", a text a line" * (self._by_line and not self._has_mail)
        return Table(format_, self._records, self._progress, "file", names, label="folder")

    def _check_label_files(self, labels: dict[str, str], *, is_told: bool) -> None:
        if all(len(self._first_lines(name)) < 2 for name in labels):  # each is one text
            raise FileError(folder_names.NO_LABELS)
        if is_told or self._has_mail:
            return
        folder_names.refuse_tables([name for name in labels if _is_table(self._first_lines(name))])
        if 4 * sum(any(map(str.isdigit, label)) for label in labels.values()) >= 3 * len(labels):
            raise Question(
                f"cannot tell whether names such as {listed(list(labels.values()), 3)} are labels; "
                "if so give --text-per line, and if not put the files in a folder for each label",
                "text_per",
                [Choice("line", "each file is a label, and each line a text")],
            )

    def _ask_if_lines_may_be_texts(self) -> None:
        names = [name for name in self._names if "/" in name]
        most = max(Counter(map(top_folder, names)).values())
        lengths = (len(self._first_lines(name)) for name in names)
        if most <= 3 and statistics.median(lengths) >= (2 if most == 1 else 10):
            raise Question(
                "the label folders have few files, of several lines each; "
                "give --text-per line or --text-per file",
                "text_per",
                [Choice("line", "each line is a text"), Choice("file", "each file is a text")],
            )

    def _first_lines(self, name: str) -> list[str]:
        with suppress(FileError, OSError), self._open(name) as file:
            lines = TextFile(file, self._encoding or "latin-1").lines()
            # Without its NULs, UTF-16 shows its tabs and marks as the other encodings do.
            starts = (line[: limits.MIB].replace("\0", "").strip() for line in lines)
            return list(islice(filter(None, starts), 20))
        return []

    def _is_mail(self, name: str) -> bool:
        with suppress(FileError, OSError), self._open(name) as file:
            return mail.is_mail(first_bytes(file))
        return False

    def _progress(self) -> float:
        return self._done / len(self._names)

    def _records(self) -> Iterator[Record]:
        no_headers = [""] * (len(mail.HEADERS) * self._has_mail)
        for self._done, name in enumerate(self._names, 1):  # noqa: B020
            shown = _printable(name)
            label = _printable(self._labels[name] if self._labels else top_folder(name))
            try:
                for each in self._texts(name):
                    cells = [shown, each.label or label, each.text, *(each.headers or no_headers)]
                    yield f"{shown}:{each.number}" if each.number else shown, cells, each.problem
            except (FileError, OSError) as error:
                # A file of one text is a row like any other. One of many is too much to skip.
                if self._rasa or (self._by_line and label) or name.endswith("mbox"):
                    raise named(shown, error) from error
                yield shown, [shown, label, "", *no_headers], in_words(error)

    def _texts(self, name: str) -> Iterator[_Text]:
        if TABLE.search(name):
            raise FileError("not a file of one text")
        with self._open(name) as file:
            start = first_bytes(file)
            refuse_unread_format(start, "")
            if self._has_mail and (MAIL.search(name) or mail.is_mail(start)):
                found = mail.messages(file, self._encoding, labelled=self._labelled)
                for number, ([*headers, body, _], problem) in enumerate(found, 1):
                    yield _Text(body, mail.is_mbox(start) and number, problem, headers=headers)
            elif self._rasa:
                from bayesq.files.readers.rasa import examples_in

                for line, (text, intent), problem in examples_in(TextFile(file, self._encoding)):
                    yield _Text(text, line, problem, intent)
            elif self._by_line:
                for line, text in enumerate(TextFile(file, self._encoding).lines(), 1):
                    if text.strip():
                        yield _Text(text.removesuffix("\n"), line)
            elif file.seek(0, os.SEEK_END) > limits.RECORD:
                raise FileError(f"over {limits.in_words(limits.RECORD)}")
            else:
                yield _Text("".join(TextFile(file, self._encoding).blocks()))


def _is_table(lines: list[str]) -> bool:
    return sum(bool(re.search("\t|_!_|__label__", line)) for line in lines) > 0.8 * len(lines)


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _files_under(folder: Path, prefix: str = "") -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        # A label's folder may be a link. Deeper ones are not followed, as they may go in circles.
        is_folder = path.is_dir() and not (prefix and path.is_symlink())
        if HIDDEN.search(path.name + "/" * is_folder):
            continue
        if is_folder:
            yield from _files_under(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name
