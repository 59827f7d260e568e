"""Many files: a folder for each label, a file for each label, or a Rasa project."""

import os
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import Choice, FileError, Question, in_words, listed, named
from bayesq.files.readers import mail
from bayesq.files.readers.spool import first_bytes
from bayesq.files.readers.unread import refuse_unread_format
from bayesq.files.shapes import ReadOptions, Record, Table

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]

HIDDEN = re.compile(r"(?:^|/)(?:\.|__MACOSX/|(?:Thumbs\.db|desktop\.ini|table_of_contents)$)")
ABOUT = re.compile(r"(?:^|/)(?:readme|licen[cs]e|notice)[^/]*$", re.IGNORECASE)
TABLE = re.compile(r"\.(?:csv|tsv|jsonl|ndjson|xlsx?|parquet|gz|zip)$", re.IGNORECASE)
MAILDIR = re.compile(r"/(?:cur|new)/\d{9}[^/]*$")
MAIL = re.compile(rf"\.(?:eml|mbox)$|(?:^|/)mbox$|{MAILDIR.pattern}", re.IGNORECASE)
YAML = re.compile(r"\.ya?ml$", re.IGNORECASE)
SPLIT = re.compile(r"train(?:ing)?|test|dev|val(?:id(?:ation)?)?|.*\d.*", re.IGNORECASE)


def directory_table(root: Path, options: ReadOptions, *, labelled: bool) -> Table:
    def open_file(name: str) -> IO[bytes]:
        if not (root / name).is_file():
            raise FileError("not a file of one text")
        return (root / name).open("rb")

    return Folder(list(_files_under(root)), open_file, options, labelled=labelled).table()


def is_one_set(names: list[str]) -> bool:
    """Whether an archive's files are read together, rather than being tables to choose from."""
    has_tables = any(
        TABLE.search(name) or name.endswith((".json", ".html")) for name in names if "/" not in name
    )
    are_splits = {"train", "test"} <= {PurePosixPath(name).stem for name in names}
    mostly_tables = 2 * sum(bool(TABLE.search(name)) for name in names) >= len(names)
    return len(names) > 1 and bool(
        _rasa_files(names) or not (has_tables or are_splits or mostly_tables)
    )


class Folder:
    def __init__(
        self, names: list[str], open_file: Opener, options: ReadOptions, *, labelled: bool
    ) -> None:
        if not names:
            raise FileError("the folder has no files")
        self._names, self._open, self._done = names, open_file, 0
        self._encoding, self._labelled = options.encoding, labelled
        self._by_line = options.text_per == "line"
        self._is_rasa = bool(rasa := _rasa_files(names))
        self._has_mail = any(map(MAIL.search, names))
        self._label: Callable[[str], str] = _top_folder
        self._format = "a folder for each label" if labelled else "a folder"
        if rasa:
            self._names, self._format = rasa, "a Rasa project"
        elif labelled and not any(map(_is_in_label_folder, names)):
            self._label, self._format = self._labels_of_files().get, "a file for each label"  # type: ignore[assignment]
            self._by_line = options.text_per != "file"
        elif labelled and not options.text_per:
            self._ask_if_lines_may_be_texts()

    def table(self) -> Table:
        names = ["file", "folder", "text", *mail.HEADERS * self._has_mail]
        format_ = self._format + ", a text a line" * (self._by_line and not self._has_mail)
        return Table(format_, self._records, self._progress, "file", names, label="folder")

    def _labels_of_files(self) -> dict[str, str]:
        """Files named for their labels, as billing.txt or reviews.pos."""
        paths = [PurePosixPath(name) for name in self._names if "/" not in name]
        paths = [path for path in paths if not ABOUT.search(path.name)]
        if tables := [
            path.name for path in paths if TABLE.search(path.name) or path.suffix == ".json"
        ]:
            raise FileError(
                f"the folder holds tables, such as {listed(tables, 3)}; give one of them"
            )
        by_suffix = len({path.stem for path in paths}) == 1
        labels = {path.name: path.suffix[1:] if by_suffix else path.stem for path in paths}
        are_names = 2 * sum(not SPLIT.fullmatch(label) for label in labels.values()) > len(labels)
        is_split = {"train", "test"} <= set(labels.values())
        has_many = any(MAIL.search(name) or self._count_lines(name) > 1 for name in labels)
        has_one_mail = any(path.suffix.lower() == ".eml" for path in paths)
        # Files only further down mean a folder too high, whose labels would be train and test.
        if len(labels) < 2 or not are_names or is_split or not has_many or has_one_mail:
            raise FileError(
                "the folder has no label folders with files in them, such as billing/1.txt, and "
                "no file for each label, such as billing.txt; give the folder that holds those, "
                "or one file"
            )
        return labels

    def _ask_if_lines_may_be_texts(self) -> None:
        names = [name for name in self._names if "/" in name and not MAIL.search(name)]
        most = max(Counter(map(_top_folder, names)).values(), default=0)
        if not 0 < most <= 3:
            return
        if statistics.median(map(self._count_lines, names)) >= (2 if most == 1 else 10):
            raise Question(
                "the label folders have few files, of several lines each; "
                "give --text-per line or --text-per file",
                "text_per",
                [Choice("line", "each line is a text"), Choice("file", "each file is a text")],
            )

    def _count_lines(self, name: str) -> int:
        """Up to a hundred."""
        with suppress(FileError, OSError), self._open(name) as file:
            lines = TextFile(file, self._encoding or "latin-1").lines()
            return len(list(islice(filter(str.strip, lines), 100)))
        return 0

    def _progress(self) -> float:
        return self._done / len(self._names)

    def _records(self) -> Iterator[Record]:
        no_headers = [""] * (len(mail.HEADERS) * self._has_mail)
        for self._done, name in enumerate(self._names, 1):  # noqa: B020
            shown, label = _printable(name), _printable(self._label(name) or "")
            try:
                for number, own_label, cells, problem in self._read(name):
                    place = f"{shown}:{number}" if number else shown
                    row = [shown, own_label or label, *cells, *no_headers]
                    yield place, row[: 3 + len(no_headers)], problem
            except (FileError, OSError) as error:
                # A file of one text is a row like any other. One of many is too much to skip.
                if self._is_rasa or (self._by_line and label) or name.endswith("mbox"):
                    raise named(shown, error) from error
                yield shown, [shown, label, "", *no_headers], in_words(error)

    def _read(self, name: str) -> Iterator[tuple[Any, Any, list[Any], str | None]]:
        """For each text: its number if the file has many, its own label if any, and its cells."""
        if TABLE.search(name):
            raise FileError("not a file of one text")
        with self._open(name) as file:
            if MAIL.search(name):
                is_many = mail.is_mbox(first_bytes(file))
                found = mail.messages(file, self._encoding, labelled=self._labelled)
                for number, ([*headers, body, _], problem) in enumerate(found, 1):
                    yield is_many and number, None, [body, *headers], problem
            elif self._is_rasa:
                from bayesq.files.readers.rasa import examples_in

                for line, (text, intent), problem in examples_in(TextFile(file, self._encoding)):
                    yield line, intent, [text], problem
            elif self._by_line:
                for line, text in enumerate(TextFile(file, self._encoding).lines(), 1):
                    if text.strip():
                        yield line, None, [text.removesuffix("\n")], None
            elif file.seek(0, os.SEEK_END) > limits.RECORD:
                raise FileError(f"over {limits.in_words(limits.RECORD)}")
            else:
                refuse_unread_format(first_bytes(file), "")
                yield None, None, ["".join(TextFile(file, self._encoding).blocks())], None


def _rasa_files(names: list[str]) -> list[str]:
    """Of a whole project only those under data/, since tests/ has examples too."""
    if {"domain.yml", "config.yml"} & set(names):
        in_data = [name for name in names if name.startswith("data/") and YAML.search(name)]
        return in_data or [name for name in names if "/" not in name and YAML.search(name)]
    found = [name for name in names if YAML.search(name)]
    return (
        found
        if 2 * len(found) > len(names) or any(name.endswith("nlu.yml") for name in found)
        else []
    )


def _is_in_label_folder(name: str) -> bool:
    return name.count("/") == 1 or ("/" in name and bool(MAILDIR.search(name)))


def _top_folder(name: str) -> str:
    """Apple Mail exports the mailbox billing as the folder billing.mbox."""
    return name.partition("/")[0].removesuffix(".mbox") if "/" in name else ""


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
