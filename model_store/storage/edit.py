"""Collects changes to one model's examples and settings, and turns them into one write."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Self

import msgspec
from msgspec import Raw

from bayesq.model_store.bayes import cells
from bayesq.model_store.storage import corrections
from bayesq.model_store.storage.change import (
    CELL_BYTES,
    EXAMPLE_BYTES,
    Amounts,
    Change,
    generation_keys,
)
from bayesq.model_store.storage.counting import count_changes, count_fields
from bayesq.model_store.storage.examples import Example, Version
from bayesq.model_store.storage.metadata import Generation, ModelMetadata, Options, State
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe, fingerprint
from bayesq.protocol.wire.fields import id_for
from bayesq.protocol.wire.packing import lua_string

_LOG_ENTRY_BYTES = 200
_Replacement = tuple[Example | None, Example | None]  # what an id had, and what it has now


def new_id() -> str:
    return secrets.token_hex(8)


class Edit:
    """Whoever commits an edit must be the model's only writer since `metadata` was read."""

    def __init__(self, store: Store, metadata: ModelMetadata) -> None:
        self._store, self._base = store, metadata
        self.state = msgspec.json.decode(msgspec.json.encode(metadata.state), type=State)
        self.options = metadata.options
        self.live: dict[str, str] = {}
        self.unlink: list[str] = []
        self.is_staged = not metadata.name
        self.size = 0  # cells written, once the change is made
        self._stored: dict[str, Example | None] = {}
        self._edited: dict[str, Example | None] = {}
        self._recipes: dict[str, Recipe] = {}
        self._backfill: list[Example] = []

    @classmethod
    def creating(cls, store: Store, name: str, recipe: Recipe) -> Self:
        generation = _generation(recipe)
        edit = cls(store, ModelMetadata(name, State(new_id(), generation), Options()))
        edit._recipes[generation.id] = recipe
        return edit

    @property
    def touched(self) -> bool:
        return bool(self._edited)

    def load(self, ids: Sequence[str]) -> None:
        found = self._store.examples(self.state, ids)
        self._stored.update({id: found.get(id) for id in ids})

    def know(self, examples: Iterable[tuple[str, Example]]) -> None:
        self._stored.update(examples)

    def variants(self, id: str) -> list[str]:
        """Loads the examples that `Store.variants` names, and gives their ids."""
        ids = self._store.variants(self.state, id)
        self.load([each for each in ids if each not in self._stored])
        return [*{*ids, *(each for each in self._edited if each.startswith(f"{id}-"))}]

    def is_overruled(self, version: Version) -> bool:
        """Whether a later correction gives the version's text another label."""
        for example in reversed(self._edited.values()):
            if example and not example.trained and example.content[1:] == version.content[1:]:
                return example.label != version.label
        return corrections.is_overruled(self._store, self.state.generation, version)

    def stored(self, id: str) -> Example | None:
        return self._stored[id]

    def get(self, id: str) -> Example | None:
        return self._edited[id] if id in self._edited else self._stored[id]

    def set(self, id: str, example: Example | None) -> None:
        self._edited[id] = example
        if example and example.history:
            since, replaced = self.state.history_since, example.versions()[1].time
            self.state.history_since = replaced if since is None else min(since, replaced)

    def append(self, id: str, versions: list[Version]) -> None:
        """Stores an example as the newest of all."""
        self.state.sequence += 1
        self._edited.pop(id, None)  # so that it is the last here too
        self.set(id, Example.of(versions, self.state.sequence))

    def start_building(self, recipe: Recipe) -> None:
        self.stop_building()
        self.state.building = _generation(recipe)
        self._recipes[self.state.building.id] = recipe

    def stop_building(self, why: str = "") -> None:
        self.unlink += generation_keys(self._store.keys, self.state.building)
        self.state.building, self.state.rebuild_failure = None, why

    def drop_counts(self) -> None:
        """For counts that no worker can read any more. It makes room for their recount."""
        self.unlink.append(self._store.keys.counts(self.state.generation.id))
        self.state.generation.fingerprint = ""

    def backfill(self, examples: list[Example]) -> None:
        """Counts the next examples into the generation being built."""
        assert self.state.building
        self._backfill = examples
        self.state.building.counted = examples[-1].sequence

    def finish_building(self) -> None:
        assert self.state.building
        self.unlink += generation_keys(self._store.keys, self.state.generation)
        if self.state.building.preset != self.state.generation.preset:
            self.options = msgspec.structs.replace(self.options, tuning=None)
        self.state.generation, self.state.building = self.state.building, None
        self.state.changes += self.state.examples  # so that it is tuned again

    def change(self, *, new_version: bool = True) -> Change:
        state, base = self.state, self._base
        edits = [(self._stored[id], new) for id, new in self._edited.items()]
        amounts = [self._amounts(state.generation, edits)]
        logged_bytes = 18 * self.size
        if building := state.building:
            # An example that only moved to the end goes too: the backfill will add it again.
            counted = [(_within(old, building), _within(new, building)) for old, new in edits]
            amounts.append(self._amounts(building, counted + [(None, e) for e in self._backfill]))

        state.stamp = new_id()
        state.version += new_version
        state.changes += len(_recounted(edits))
        state.position += _LOG_ENTRY_BYTES + logged_bytes
        metadata: list[str | Raw] = []
        if self.options != base.options or not state.options_stamp:
            state.options_stamp = state.stamp
            metadata = ["options", _json(self.options), "options_stamp", state.stamp]
        kept = [(id, example) for id, example in self._edited.items() if example]
        in_place = any(old and new and old.sequence == new.sequence for old, new in edits)
        labels = {label.name for label in state.generation.labels}
        return Change(
            name=base.name,
            id=state.id,
            stamp=state.stamp,
            is_staged=self.is_staged,
            after=base.state.stamp,
            position=state.position,
            unlink=self.unlink,
            metadata=[*metadata, "state", _json(state)],
            recipes={id: _json(recipe) for id, recipe in self._recipes.items()},
            dropped=[id for id, example in self._edited.items() if not example],
            examples=[part for id, example in kept for part in (id, _json(example))],
            order=[part for id, example in kept for part in (example.sequence, id)],
            variants=[
                id for id, each in kept if each.fields and id == id_for(each.text, each.fields)
            ],
            removed="null" if in_place else str([old.sequence for old, _ in edits if old]),
            amounts=amounts,
            size=CELL_BYTES * self.size
            + sum(
                EXAMPLE_BYTES + len(each.text) + sum(map(len, each.fields.values()))
                for _, each in kept
            ),
            live={name: hits for name, hits in self.live.items() if name in labels or not name},
            emptied_labels=[
                label.name
                for label in base.state.generation.labels
                if label.name and label.name not in labels
            ],
        )

    def _amounts(self, generation: Generation, edits: list[_Replacement]) -> Amounts:
        changes, recounted = cells.EMPTY, _recounted(edits)
        removed = [old for old, _ in recounted if old]
        added = [new for _, new in recounted if new]
        if removed or added:
            # Another analyzer gives other features, and would subtract what was never added.
            assert not self._store.is_foreign(generation)
            recipe = self._recipes.get(generation.id) or self._store.recipe(generation)
            changes = count_changes(analyzer_for(recipe), generation.labels, removed, added)
            generation.fields = count_fields(generation.fields, removed, added)
        self.size += len(changes)
        return Amounts(
            generation.id,
            lua_string(cells.to_fields(changes)),
            lua_string(changes["count"].astype("<f8").tobytes()),
            [*map(lua_string, corrections.members(generation, (new for _, new in edits if new)))],
            [*map(lua_string, corrections.members(generation, (old for old, _ in edits if old)))],
            logged=generation is self.state.generation,
        )


def _generation(recipe: Recipe) -> Generation:
    return Generation(new_id(), recipe.preset, fingerprint(recipe.preset))


def _recounted(edits: list[_Replacement]) -> list[_Replacement]:
    return [(old, new) for old, new in edits if (old and old.content) != (new and new.content)]


def _within(example: Example | None, building: Generation) -> Example | None:
    return example if example and example.sequence <= building.counted else None


def _json(value: object) -> Raw:
    return lua_string(msgspec.json.encode(value))
