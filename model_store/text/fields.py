"""The parts that a text's fields are read as."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesq.model_store.jit import Array
from bayesq.model_store.text.layout import NAMES, Layout
from bayesq.model_store.text.parts import FIELD_PARTS, TREATMENTS

Fields = Mapping[str, str] | None  # of one text

_MAX_CHARACTERS = 10_000  # the rest of a longer value is not read
_SUBJECTS = {
    "subject",
    "title",
    "summary",
    "headline",
    "主题",
    "主題",
    "标题",
    "標題",
    "主旨",
    "摘要",
}


class Field(NamedTuple):
    text: int  # its index in the batch
    name: str
    value: str

    @property
    def part_names(self) -> list[str]:
        """Running text is read with the body's counts and with its own; a category with its own."""
        extra_bytes = len(self.value.encode()) - len(self.value)  # two for a Chinese character
        is_text = self.name.lower() in _SUBJECTS or len(self.value.split()) > 4 or extra_bytes > 16
        return [
            f"{each}:{self.name.lower()}"
            for each in (("text", "field") if is_text else ("category",))
        ]


def default_weights(shares: Mapping[str, float]) -> dict[str, float]:
    """A field counts by the share of the examples that have it.

    Otherwise one correction would draw every text with the same browser or channel to its label.
    """
    weights = dict.fromkeys(FIELD_PARTS, 0.0)
    for name, share in shares.items():
        weights |= {f"{part}:{name}": share * TREATMENTS[part].scoring for part in FIELD_PARTS}
    return weights | {f"text:{name}": TREATMENTS["text"].scoring for name in _SUBJECTS}


def listed(fields: Sequence[Fields] | None) -> list[Field]:
    """By text and then by name, so that the order of a mapping does not matter."""
    return [
        Field(index, name, value[:_MAX_CHARACTERS])
        for index, each in enumerate(fields if fields and any(fields) else ())
        for name, value in sorted((each or {}).items())
        if value and not value.isspace()
    ]


def with_fields(layout: Layout, fields: list[Field], bounds: Array) -> tuple[Layout, list[str]]:
    """Adds the parts of the fields, whose characters lie between `bounds`, and names all roles."""
    roles = {name: role for role, name in enumerate(NAMES)}
    added = [
        (field.text, roles.setdefault(name, len(roles)), run, run + 1)
        for run, field in enumerate(fields, len(layout.runs))
        for name in field.part_names
    ]
    texts = np.arange(len(layout.bounds))
    owners = np.repeat(texts[:-1], np.diff(layout.bounds))
    parts = np.concatenate([np.column_stack([owners, layout.roles, layout.extents]), added])
    parts = parts[np.argsort(parts[:, 0], kind="stable")]
    runs = np.concatenate([layout.runs, np.column_stack([bounds[:-1], bounds[1:]])])
    starts = parts[:, 0].searchsorted(texts)
    return Layout(starts, parts[:, 1].copy(), parts[:, 2:].copy(), runs), list(roles)
