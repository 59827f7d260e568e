"""Texts and their fields as a person sees them: folded characters, divided into parts."""

from collections.abc import Sequence
from typing import NamedTuple

from bayesq.model_store.jit import Array
from bayesq.model_store.text.analyzer import MAX_CHARACTERS
from bayesq.model_store.text.characters import Characters, fold, may_be_html
from bayesq.model_store.text.fields import Field, Fields, listed, with_fields
from bayesq.model_store.text.layout import NAMES, Layout, divide
from bayesq.model_store.text.markup import visible
from bayesq.model_store.text.words import as_written


class Reading(NamedTuple):
    """A character whose kind is set to SPACE gives no feature."""

    characters: Characters  # of the texts, and then of the fields
    layout: Layout
    names: Sequence[str]  # by role
    fields: list[Field]


def read(texts: Sequence[str], fields: Sequence[Fields] | None = None) -> Reading:
    given = listed(fields)
    sources = [*texts, *(field.value for field in given)] if given else texts
    # HTML is cut after its markup has gone, which may be most of it.
    characters = fold(sources, lambda index: visible(sources[index]).text, MAX_CHARACTERS)
    if not given:
        return Reading(characters, divide(characters), NAMES, given)
    layout = divide(characters._replace(bounds=characters.bounds[: len(texts) + 1]))
    return Reading(characters, *with_fields(layout, given, characters.bounds[len(texts) :]), given)


def in_source(source: str, spans: Array) -> Array:
    """Takes spans of a text or a field as it was read back to the source."""
    if not may_be_html(source[:MAX_CHARACTERS]):
        return as_written(source[:MAX_CHARACTERS], spans)
    seen = visible(source)
    return seen.in_source(as_written(seen.text[:MAX_CHARACTERS], spans))
