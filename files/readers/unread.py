"""Formats that are not read, so that a message can name them."""

import re

from bayesq.files.failures import FileError

SAVE, UNPACK = "save its table as CSV, xlsx or JSON Lines", "unpack it first"
BY_CONTENT = {
    rb"%PDF-\d": ("a PDF", SAVE),
    rb"\{\\rtf1": ("an RTF document", SAVE),
    rb"7z\xbc\xaf": ("a 7z archive", UNPACK),
    rb"Rar!\x1a": ("a RAR archive", UNPACK),
    rb"BZh\d1AY&SY": ("packed with bzip2", UNPACK),
    rb"\xfd7zXZ": ("packed with xz", UNPACK),
    rb"\x28\xb5\x2f\xfd": ("packed with Zstandard", UNPACK),
    rb"\x1f\x8b": ("a gzip file inside another archive", UNPACK),
    rb".{257}ustar[\0 ]": ("a tar archive", UNPACK),
    rb"SQLite format 3\0": ("an SQLite database", SAVE),
    rb"ARROW1\0|\xff\xff\xff\xff": ("an Arrow or Feather file", "save it as Parquet"),
    rb"Obj\x01": ("an Avro file", SAVE),
    rb"\x80(?:\x02[]}c(]|\x03[]}c(]|[\x04\x05]\x95)": ("a Python pickle", SAVE),
    rb"\x93NUMPY": ("a NumPy array", SAVE),
    rb"!BDN": ("an Outlook data file", "export its mail as mbox or .eml"),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", "give text"),
}
BY_SUFFIX = {
    ".msg": ("an Outlook message", "save it as .eml"),
    ".doc": ("a Word document", SAVE),
    ".docx": ("a Word document", SAVE),
    ".pptx": ("a presentation", SAVE),
    ".odt": ("a text document", SAVE),
    ".numbers": ("a Numbers spreadsheet", "export it as xlsx"),
    ".arff": ("a Weka ARFF file", SAVE),
    ".sql": ("an SQL dump", SAVE),
    ".xml": ("XML", SAVE),
    ".html": ("HTML", SAVE),
    ".htm": ("HTML", SAVE),
}
# Only for a whole file: in a folder, a page or a document may well be one of the texts.
BY_TEXT = {
    r"<\?xml\s": ("XML", SAVE),
    # Not where each line is a page of its own
    r"(?i)(<!doctype html|<html|<table)(?!.*\n\s*\1)": ("HTML", SAVE),
    r"## (?:intent|synonym|regex|lookup):": ("Rasa's old Markdown", "use `rasa data convert nlu`"),
}


def refuse_unread_format(start: bytes, name: str) -> None:
    found = [each for pattern, each in BY_CONTENT.items() if re.match(pattern, start, re.DOTALL)]
    _refuse(found + [each for suffix, each in BY_SUFFIX.items() if name.endswith(suffix)])


def refuse_unread_text(start: str) -> None:
    _refuse([each for pattern, each in BY_TEXT.items() if re.match(pattern, start)])


def _refuse(found: list[tuple[str, str]]) -> None:
    for what, advice in found:
        raise FileError(f"it is {what}, which bayesq does not read; {advice}")
