"""A labelled example, with the versions that it replaced. Times are microseconds since 1970."""

from collections.abc import Collection, Container
from itertools import pairwise
from typing import Annotated, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from bayesq.model_store.storage.metadata import Count
from bayesq.protocol.limits import MAX_FIELDS, MAX_ID, MAX_TEXT

HISTORY_AGE = 30 * 86_400 * 1_000_000
MAX_HISTORY = 100

Name = Annotated[str, Meta(min_length=1, max_length=MAX_ID)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]


class Version(Struct, frozen=True, omit_defaults=True):
    label: Name
    time: Count
    text: Text = ""  # in a history, empty where it is the current text
    source: Annotated[str, Meta(max_length=MAX_ID)] = ""
    trained: bool = False  # from a training file, so that training may replace it
    fields: Annotated[dict[str, Text], Meta(max_length=MAX_FIELDS)] = {}

    @property
    def content(self) -> tuple[str, str, dict[str, str]]:
        """All that its counts depend on."""
        return self.label, self.text, self.fields


class Example(Version, frozen=True, omit_defaults=True):
    sequence: Count = 0  # its place in the order of learning
    history: Annotated[tuple[Version, ...], Meta(max_length=MAX_HISTORY)] = ()  # oldest first

    @classmethod
    def of(cls, versions: list[Version], sequence: int) -> Self:
        *older, now = versions[-MAX_HISTORY - 1 :]
        history = tuple(replace(old, text="") if old.text == now.text else old for old in older)
        return cls(
            now.label, now.time, now.text, now.source, now.trained, now.fields, sequence, history
        )

    def versions(self) -> list[Version]:
        current = Version(self.label, self.time, self.text, self.source, self.trained, self.fields)
        return [*(replace(old, text=old.text or self.text) for old in self.history), current]


class Selection(Struct, frozen=True, forbid_unknown_fields=True):
    """Versions by when they were given and by whom."""

    since: int | None = None
    until: int | None = None
    source: str | None = None

    def matches(self, version: Version) -> bool:
        return (
            (self.since is None or version.time >= self.since)
            and (self.until is None or version.time < self.until)
            and (self.source is None or version.source == self.source)
        )


def reverted(
    example: Example, selection: Selection, locked: Container[str] | None
) -> Example | None:
    """The example as if the selected versions had never been given.

    It never returns to a label outside the `locked` ones.
    """
    kept = [version for version in example.versions() if not selection.matches(version)]
    while (
        selection.matches(example) and locked is not None and kept and kept[-1].label not in locked
    ):
        kept.pop()
    return Example.of(kept, example.sequence) if kept else None


def renamed(example: Example, old: str, new: str) -> Example:
    versions = [
        replace(version, label=new) if version.label == old else version
        for version in example.versions()
    ]
    return Example.of(versions, example.sequence)


def expired(example: Example, now: int) -> Example:
    """The example without the versions that were replaced too long ago."""
    versions = example.versions()
    kept = [old for old, new in pairwise(versions) if new.time > now - HISTORY_AGE]
    return Example.of([*kept, versions[-1]], example.sequence)


def texts_and_fields(
    versions: Collection[Version],
) -> tuple[list[str], list[dict[str, str]] | None]:
    """As an analyzer takes them."""
    fields = [each.fields for each in versions]
    return [each.text for each in versions], fields if any(fields) else None
