"""Reading users' files of texts and labels, and writing them again with answers added."""

from bayesq.producer.files.checking import Clash, Skipped, Survey, survey
from bayesq.producer.files.failures import FileError
from bayesq.producer.files.output import Output, open_output
from bayesq.producer.files.shapes import Place, ReadOptions, Row
from bayesq.producer.files.source import Source, open_source

__all__ = [
    "Clash",
    "FileError",
    "Output",
    "Place",
    "ReadOptions",
    "Row",
    "Skipped",
    "Source",
    "Survey",
    "open_output",
    "open_source",
    "survey",
]
