"""Operations on a whole model. They come through the feedback stream, so they keep its order.

An operation is called for one step at a time, with the progress that its last step stored.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from bayesq.model_store.storage import examples, label_settings
from bayesq.model_store.storage.change import CELL_BYTES, Change, model_keys
from bayesq.model_store.storage.edit import Edit, new_id
from bayesq.model_store.storage.erasures import Erasures
from bayesq.model_store.storage.examples import Example, Name, Selection
from bayesq.model_store.storage.metadata import ModelMetadata, Options, Reply, Tuned
from bayesq.model_store.storage.store import Page, import_cleared
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text import passages
from bayesq.model_store.text.passages import Passage
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol.errors import ModelError, unknown_model
from bayesq.protocol.limits import MAX_MODELS, MESSAGES
from bayesq.protocol.units import in_bytes
from bayesq.worker.learning import building
from bayesq.worker.learning.backlog import Entry
from bayesq.worker.process.state import WorkerState

T = TypeVar("T")
_BUILD_STEPS = 10  # before the model's own feedback gets its turn


class Step(NamedTuple):
    change: Change | None
    last: bool = True
    build_on: bool = False  # another `rebuild` must follow


class SetArguments(Struct, forbid_unknown_fields=True):
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    replies: dict[Name, Reply] = {}  # empty removes one
    labels: dict[Name, Reply | None] = {}  # to declare, each with a description or none
    retire: dict[Name, bool] = {}  # false brings one back
    lock_labels: bool | None = None


class RenameArguments(Struct, forbid_unknown_fields=True):
    old: Name
    new: Name


class ImportArguments(Struct):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]


class AbandonArguments(Struct):
    generation: str


class BoilerplateArguments(Struct):
    passages: list[Passage] = []  # that a worker has seen
    vetoes: dict[str, bool] = {}  # a person's, by a passage's id


class Operation:
    """The methods that `OPERATIONS` names each give an entry's next step."""

    def __init__(self, worker: WorkerState, sizer: WriteSizer, entry: Entry, now: int) -> None:
        self._store, self._models, self._sizer, self._now = worker.store, worker.models, sizer, now
        self._name, self._args = entry.feedback.model, entry.feedback.args
        self._progress, self._is_overtaking = entry.progress, entry.overtaking
        self._spared = entry.spared

    def delete(self, metadata: ModelMetadata | None) -> Step:
        if not metadata and self._is_overtaking:  # it consists of feedback that waits
            return Step(None)
        state = self._existing(metadata).state
        self._progress.changed = state.examples
        keys = model_keys(self._store.keys, state)
        return Step(Change(self._name, state.id, new_id(), deleted=True, unlink=keys))

    def adopt(self, metadata: ModelMetadata | None) -> Step:
        """Gives a staged import the model's name."""
        if not (staged := self._store.staged(self._read(ImportArguments).id)):
            raise import_cleared()
        self._check_model_count(metadata)
        if step := self._apply_erasures(staged, metadata):
            return step
        edit = Edit(self._store, replace(staged, name=self._name))
        edit.is_staged = True
        if metadata:
            edit.unlink = model_keys(self._store.keys, metadata.state)
            edit.state.version = metadata.state.version
        self._progress.changed = staged.state.examples
        return Step(edit.change())

    def set(self, metadata: ModelMetadata | None) -> Step:
        if metadata and self._progress.position:
            return self._shrink_to_window(metadata)
        self._check_model_count(metadata)
        given = self._read(SetArguments)
        edit, changed = self._set_recipe(metadata, given.recipe)
        before = edit.options
        edit.options = self._new_options(ModelMetadata(self._name, edit.state, before), given)
        if _ruled_out(edit.options) != _ruled_out(before):
            edit.state.changes += edit.state.examples  # so that it is tuned again
        self._progress.position = 1
        changed = changed or not metadata or edit.options != metadata.options
        return Step(edit.change() if changed else None, last=False)

    def repair(self, metadata: ModelMetadata | None) -> Step:
        metadata = self._existing(metadata)
        building.check_room(self._store, metadata.state)
        return Step(building.restart(self._store, metadata), build_on=True)

    def abandon_rebuild(self, metadata: ModelMetadata | None) -> Step:
        built = metadata and metadata.state.building
        if not metadata or not built or built.id != self._read(AbandonArguments).generation:
            return Step(None)
        edit = Edit(self._store, metadata)
        size = in_bytes(CELL_BYTES * self._store.cell_count(built))
        edit.stop_building(
            f"the rebuild was given up after {size}, "
            "as Redis came near its maxmemory: raise it, or free some with `bayesq model delete`"
        )
        return Step(edit.change(new_version=False))

    def rebuild(self, metadata: ModelMetadata | None) -> Step:
        if not metadata or not metadata.state.building:
            return Step(None)
        self._progress.position += 1
        change = building.advance(self._store, self._sizer, metadata)
        return Step(change, last=self._progress.position >= _BUILD_STEPS, build_on=True)

    def recount(self, metadata: ModelMetadata | None) -> Step:
        """Has nothing left to do: another analyzer's counts are recounted before any operation."""
        return Step(None)

    def tuned(self, metadata: ModelMetadata | None) -> Step:
        tuned = self._read(Tuned)
        if not metadata or metadata.state.generation.id != tuned.generation:
            return Step(None)
        edit = Edit(self._store, metadata)
        edit.options = replace(edit.options, tuning=tuned.tuning)
        return Step(edit.change(new_version=False))

    def boilerplate(self, metadata: ModelMetadata | None) -> Step:
        if not metadata:
            return Step(None)
        given, edit = self._read(BoilerplateArguments), Edit(self._store, metadata)
        merged = passages.merged(edit.options.boilerplate, given.passages, given.vetoes)
        edit.options = replace(edit.options, boilerplate=merged)
        return Step(edit.change(new_version=False) if edit.options != metadata.options else None)

    def rename(self, metadata: ModelMetadata | None) -> Step:
        """Renaming a label to one that exists merges the two."""
        metadata, names = self._existing(metadata), self._read(RenameArguments)
        old, new = _label(names.old), _label(names.new)
        if old == new:
            label_settings.check_exists(metadata, old)
            return Step(None)
        edit = Edit(self._store, metadata)
        if not self._progress.position:
            edit.options = label_settings.before_rename(metadata, old, new)
            if edit.options != metadata.options:
                return Step(edit.change(), last=False)
        if step := self._rewrite(metadata, lambda example: examples.renamed(example, old, new)):
            return step
        edit.options = label_settings.after_rename(metadata.options, old, new)
        return Step(edit.change())

    def revert(self, metadata: ModelMetadata | None) -> Step:
        selection = self._read(Selection)
        if selection == Selection():
            raise ModelError("malformed", "a revert needs `since`, `until` or `source`")
        metadata = self._existing(metadata)
        locked = metadata.options.locked_labels
        step = self._rewrite(metadata, lambda each: examples.reverted(each, selection, locked))
        return step or Step(None)

    def expire(self, metadata: ModelMetadata | None) -> Step:
        """Drops the versions that were replaced too long ago."""
        if not metadata:
            return Step(None)
        if step := self._rewrite(
            metadata, lambda each: examples.expired(each, self._now), new_version=False
        ):
            return step
        edit = Edit(self._store, metadata)
        edit.state.history_since = self._now - examples.HISTORY_AGE
        return Step(edit.change(new_version=False))

    @staticmethod
    def _new_options(model: ModelMetadata, given: SetArguments) -> Options:
        model = replace(model, options=_updated(model.options, given.options))
        model = replace(model, options=label_settings.declared(model, _by_label(given.labels)))
        model = replace(model, options=label_settings.retired(model, _by_label(given.retire)))
        options = label_settings.locked(model, given.lock_labels)
        fallback = options.fallback_label and options.current_name(options.fallback_label)
        options = replace(options, fallback_label=fallback)
        return label_settings.with_replies(options, _by_label(given.replies))

    def _set_recipe(
        self, metadata: ModelMetadata | None, changes: dict[str, Any]
    ) -> tuple[Edit, bool]:
        """Starts a rebuild, or ends one that is not wanted now. Says whether it did either."""
        store = self._store
        if not metadata:
            return Edit.creating(store, self._name, _updated(Recipe(), changes)), True
        state, edit = metadata.state, Edit(store, metadata)
        old = store.recipe(state.building or state.generation)
        recipe = _updated(old, changes)
        if recipe == old and not (changes and state.rebuild_failure):
            return edit, False
        if recipe == store.recipe(state.generation):
            edit.stop_building()
        else:
            building.check_room(store, state)
            edit.start_building(recipe)
        return edit, True

    def _apply_erasures(self, staged: ModelMetadata, live: ModelMetadata | None) -> Step | None:
        """Takes out what has been forgotten since the import read its file."""
        if not (erasures := Erasures(self._store, self._name)):
            return None
        page = self._store.page(staged.state, self._progress.position, self._page_size)
        kept = erasures.sift(live, {id: each.versions() for id, each in page})
        self._models.require_analyzer(staged.state.generation)
        new = [Example.of(kept[id], each.sequence) if kept[id] else None for id, each in page]
        return self._replace(staged, page, new, new_version=False)

    @property
    def _page_size(self) -> int:
        return min(4 * self._sizer.examples, 1000)  # few of those read may need a change

    def _rewrite(
        self,
        metadata: ModelMetadata,
        rewritten: Callable[[Example], Example | None],
        *,
        new_version: bool = True,
    ) -> Step | None:
        """Applies a function to the next page of examples. Returns None past the last page."""
        after = self._progress.position
        reading = self._store.read(metadata.name, after=after, limit=self._page_size)
        page = reading.page if reading else []
        new = [example if id in self._spared else rewritten(example) for id, example in page]
        return self._replace(metadata, page, new, new_version=new_version)

    def _replace(
        self, metadata: ModelMetadata, page: Page, news: list[Example | None], *, new_version: bool
    ) -> Step | None:
        """Replaces as many of a page's examples as fit a write, and moves on past them."""
        if not page:
            return None
        due = [(id, old, new) for (id, old), new in zip(page, news, strict=True) if new != old]

        def attempt(size: int) -> tuple[Change | None, int]:
            edit = Edit(self._store, metadata)
            edit.know(page)
            for id, _, new in due[:size]:
                edit.set(id, new)
            return edit.change(new_version=new_version) if size else None, edit.size

        change, size = self._sizer.fit((len(old.text) for _, old, _ in due), attempt)
        last = due[size - 1][1] if size < len(due) else page[-1][1]
        self._progress.position = last.sequence
        self._progress.changed += sum(
            not new or new.content != old.content for _, old, new in due[:size]
        )
        return Step(change, last=False)

    def _shrink_to_window(self, metadata: ModelMetadata) -> Step:
        surplus = metadata.state.examples - (metadata.options.window or metadata.state.examples)
        if surplus <= 0:
            return Step(None, build_on=bool(metadata.state.building))

        most = min(surplus, self._sizer.examples + len(self._spared))
        if not (page := self._store.page(metadata.state, 0, most)):
            raise ModelError(
                "damaged_model", "examples are missing: run `bayesq model verify --repair`"
            )
        if not (oldest := [each for each in page if each[0] not in self._spared]):
            return Step(None)

        def attempt(size: int) -> tuple[Change, int]:
            edit = Edit(self._store, metadata)
            edit.know(oldest)
            for id, _ in oldest[:size]:
                edit.set(id, None)
            return edit.change(), edit.size

        change, size = self._sizer.fit((len(example.text) for _, example in oldest), attempt)
        self._progress.changed += size
        return Step(change, last=False)

    def _existing(self, metadata: ModelMetadata | None) -> ModelMetadata:
        if not metadata:
            raise unknown_model(self._name)
        return metadata

    def _check_model_count(self, metadata: ModelMetadata | None) -> None:
        if not metadata and self._store.model_count() >= MAX_MODELS:
            raise ModelError("too_many_models", MESSAGES["too_many_models"])

    def _read(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._args, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _bad_arguments(error) from None


OPERATIONS: dict[str, Callable[[Operation, ModelMetadata | None], Step]] = {
    "delete": Operation.delete,
    "import": Operation.adopt,
    "set": Operation.set,
    "repair": Operation.repair,
    "rebuild": Operation.rebuild,
    "recount": Operation.recount,
    "abandon_rebuild": Operation.abandon_rebuild,
    "tuned": Operation.tuned,
    "boilerplate": Operation.boilerplate,
    "rename": Operation.rename,
    "revert": Operation.revert,
    "expire": Operation.expire,
}
REPLACE_THE_MODEL = ("delete", "import")
LEAVE_COUNTS_ALONE = (*REPLACE_THE_MODEL, "tuned", "boilerplate", "abandon_rebuild")

Settable = TypeVar("Settable", Recipe, Options)


def _updated(record: Settable, changes: dict[str, Any]) -> Settable:
    if not changes.keys() <= set(known := record.__struct_fields__):
        raise ModelError("malformed", f"a setting is not one of {', '.join(known)}")
    try:
        return msgspec.convert(msgspec.to_builtins(record) | changes, type(record))
    except msgspec.ValidationError as error:
        raise _bad_arguments(error) from None


def _label(name: str) -> str:
    if not name.strip():
        raise ModelError("invalid_label", MESSAGES["invalid_label"])
    return name.strip()


def _by_label(given: dict[str, T]) -> dict[str, T]:
    return {_label(name): value for name, value in given.items()}


def _ruled_out(options: Options) -> tuple[list[str], str | None]:
    """The labels that no sure answer has."""
    return options.retired_labels, options.fallback_label


def _bad_arguments(error: Exception) -> ModelError:
    cause = str(error)[:200] if isinstance(error, msgspec.ValidationError) else "they are not JSON"
    return ModelError("malformed", f"the operation's arguments are not valid: {cause}")
