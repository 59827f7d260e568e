"""Reading users' files of texts and labels, and writing them again with answers added."""

from bayesq.files.checking import Clash, Skipped, Survey, survey
from bayesq.files.failures import FileError
from bayesq.files.label_lists import LabelRow, read_labels
from bayesq.files.output import Output, open_output
from bayesq.files.shapes import Place, ReadOptions, Row
from bayesq.files.source import Source, open_source

__all__ = [
    "Clash",
    "FileError",
    "LabelRow",
    "Output",
    "Place",
    "ReadOptions",
    "Row",
    "Skipped",
    "Source",
    "Survey",
    "open_output",
    "open_source",
    "read_labels",
    "survey",
]
