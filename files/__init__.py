"""Reading users' files of texts and labels, and writing them again with answers added."""

from bayesq.files.checking import Clash, Skipped, Survey, survey
from bayesq.files.failures import Choice, FileError, Question
from bayesq.files.label_lists import LabelRow, read_labels
from bayesq.files.output import Output, open_output, write_table
from bayesq.files.shapes import Place, ReadOptions, Row
from bayesq.files.source import Source, open_source

__all__ = [
    "Choice",
    "Clash",
    "FileError",
    "LabelRow",
    "Output",
    "Place",
    "Question",
    "ReadOptions",
    "Row",
    "Skipped",
    "Source",
    "Survey",
    "open_output",
    "open_source",
    "read_labels",
    "survey",
    "write_table",
]
