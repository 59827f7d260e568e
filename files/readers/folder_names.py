"""What the names of a folder's files say about how it is laid out."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from bayesq.files.failures import FileError, listed

HIDDEN = re.compile(
    r"(?:^|/)(?:\.|__MACOSX/|(?:Thumbs\.db|desktop\.ini|table_of_contents)$)|\.msf$"
)
ABOUT = re.compile(r"(?:^|/)(?:readme|licen[cs]e|notice|label_config)(?:\.\w+)?$", re.IGNORECASE)
TABLE = re.compile(r"\.(?:csv|tsv|jsonl|ndjson|xlsx?|parquet|gz|zip)$", re.IGNORECASE)
MAILDIR = re.compile(r"/(?:cur|new)/\d{9}[^/]*$")
MAIL = re.compile(rf"\.(?:eml|mbox)$|(?:^|/)mbox$|{MAILDIR.pattern}", re.IGNORECASE)
YAML = re.compile(r"\.ya?ml$", re.IGNORECASE)
SPLIT = re.compile(r"(?<![^._ -])(train|test|dev|val)(?:ing|id|idation)?(?![^._ -])", re.IGNORECASE)
NO_LABELS = (
    "the folder has no label folders with files in them, such as billing/1.txt, and no file for "
    "each label, such as billing.txt; give the folder that holds those, or one file"
)


class HoldsTablesError(FileError):
    """Each file has labels of its own, so its name is none."""


def refuse_tables(tables: list[str]) -> None:
    if tables:
        raise HoldsTablesError(
            f"the folder holds tables, such as {listed(tables, 3)}; give one of them"
        )


def refuse_splits(names: Collection[str]) -> None:
    if splits := _splits(names):
        raise FileError(f"{listed(splits, 3)} are parts of a data set, not labels; give one's path")


def rasa_files(names: list[str]) -> list[str]:
    """Of a whole project only those under data/, since tests/ has examples too."""
    found = list(filter(YAML.search, names))
    if {"domain.yml", "config.yml"} & set(names):
        in_data = [name for name in found if name.startswith("data/")]
        return in_data or [name for name in found if "/" not in name]
    is_rasa = 2 * len(found) > len(names) or any(name.endswith("nlu.yml") for name in found)
    return found if is_rasa else []


def mailboxes(names: list[str]) -> list[str]:
    """Those that lie side by side, as Google Takeout has them among its other files."""
    found = [name for name in names if name.lower().endswith(".mbox")]
    return found if len({PurePosixPath(name).parent for name in found}) == 1 else []


def has_label_folders(names: list[str]) -> bool:
    """Files only further down mean a folder too high, whose labels would be train and test."""
    is_maildir = any(map(MAILDIR.search, names))
    return not mailboxes(names) and (is_maildir or any(name.count("/") == 1 for name in names))


def top_folder(name: str) -> str:
    """Apple Mail exports the mailbox billing as the folder billing.mbox."""
    return name.partition("/")[0].removesuffix(".mbox") if "/" in name else ""


def labels_by_file(names: list[str]) -> dict[str, str]:
    """Files that are named for their labels, as billing.txt or reviews.pos."""
    files = mailboxes(names) or [n for n in names if "/" not in n and not ABOUT.search(n)]
    refuse_tables([name for name in files if TABLE.search(name) or name.endswith(".json")])
    refuse_splits(files)
    if len(files) == 1:
        raise FileError(f"{NO_LABELS}, such as {files[0]!r}")
    paths = {name: PurePosixPath(name) for name in files}
    by_suffix = len({path.stem for path in paths.values()}) == 1
    if not files or any(path.suffix.lower() == ".eml" for path in paths.values()):
        raise FileError(NO_LABELS)
    return {name: path.suffix[1:] if by_suffix else path.stem for name, path in paths.items()}


def is_one_set(names: list[str]) -> bool:
    """Whether an archive's files are read together, rather than being tables to choose from."""
    if rasa_files(names) or len(mailboxes(names)) > 1:
        return len(names) > 1
    outermost = [name for name in names if "/" not in name]
    has_tables = any(TABLE.search(name) or name.endswith(".json") for name in outermost)
    mostly_tables = 2 * sum(bool(TABLE.search(name)) for name in names) >= len(names)
    has_splits = _splits(outermost) or {"train", "test"} <= {PurePosixPath(n).stem for n in names}
    is_choice = has_tables or mostly_tables or mailboxes(names) or has_splits
    return len(names) > 1 and not is_choice


def common_folder(names: list[str]) -> str:
    """With its last slash."""
    first, last, root = min(names), max(names), ""
    for step in first.split("/")[:-1]:
        if not last.startswith(f"{root}{step}/"):
            break
        root += f"{step}/"
    return root


def _splits(names: Collection[str]) -> list[str]:
    """Among many other names, train may well be a label."""
    found = {name: split[1].lower() for name in sorted(names) if (split := SPLIT.search(name))}
    return list(found) if {"train"} < set(found.values()) and 3 * len(found) >= len(names) else []
