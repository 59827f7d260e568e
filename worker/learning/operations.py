"""Operations on a whole model. They come through the feedback stream, so they keep its order.

An operation is called for one step at a time, with the progress that its last step stored.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from bayesq.model_store.storage import examples
from bayesq.model_store.storage.change import Change, model_keys
from bayesq.model_store.storage.edit import Edit, new_id
from bayesq.model_store.storage.examples import Example, Name, Selection
from bayesq.model_store.storage.metadata import ModelMetadata, Options, Tuned
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol.errors import ModelError, unknown_model
from bayesq.protocol.limits import MAX_MODELS, MESSAGES
from bayesq.worker.learning import building
from bayesq.worker.learning.backlog import Progress

T = TypeVar("T")
_BUILD_STEPS = 10  # before the model's own feedback gets its turn


class Step(NamedTuple):
    change: Change | None
    last: bool = True
    build_on: bool = False  # another `rebuild` must follow


class SetArguments(Struct, forbid_unknown_fields=True):
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    replies: dict[Name, Annotated[str, Meta(max_length=10_000)]] = {}  # empty removes one
    lock_labels: bool | None = None


class RenameArguments(Struct, forbid_unknown_fields=True):
    old: Name
    new: Name


class ImportArguments(Struct):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]


class Operation:
    def __init__(
        self, store: Store, sizer: WriteSizer, name: str, args: bytes, progress: Progress, now: int
    ) -> None:
        self._store, self._sizer, self._name = store, sizer, name
        self._args, self._progress, self._now = args, progress, now

    def delete(self, metadata: ModelMetadata | None) -> Step:
        state = self._existing(metadata).state
        self._progress.changed = state.examples
        return Step(
            Change(
                self._name,
                state.id,
                new_id(),
                deleted=True,
                unlink=model_keys(self._store.keys, state),
            )
        )

    def adopt(self, metadata: ModelMetadata | None) -> Step:
        """Gives a staged import the model's name."""
        staged = self._store.staged(self._read(ImportArguments).id)
        if not staged:
            raise ModelError(
                "import_expired", "the import waited too long and was cleared: run it again"
            )
        self._check_room(metadata)
        edit = Edit(self._store, replace(staged, name=self._name))
        if metadata:
            edit.unlink, edit.state.version = (
                model_keys(self._store.keys, metadata.state),
                metadata.state.version,
            )
        self._progress.changed = staged.state.examples
        return Step(edit.change())

    def set(self, metadata: ModelMetadata | None) -> Step:
        if metadata and self._progress.position:
            return self._shrink_to_window(metadata)
        self._check_room(metadata)
        given, store = self._read(SetArguments), self._store
        old = (
            store.recipe(metadata.state.building or metadata.state.generation)
            if metadata
            else Recipe()
        )
        recipe = _updated(old, given.recipe)
        edit = Edit(store, metadata) if metadata else Edit.creating(store, self._name, recipe)
        if metadata and recipe != old:
            edit.start_building(recipe)
        replies = edit.options.replies | {label.strip(): t for label, t in given.replies.items()}
        changes = given.options | {"replies": {label: t for label, t in replies.items() if t}}
        if given.lock_labels and not edit.state.examples:
            raise ModelError("unknown_label", "the model has no labels to lock: train it first")
        if given.lock_labels is not None:
            changes["locked_labels"] = (
                [*edit.state.generation.sizes()] if given.lock_labels else None
            )
        edit.options = _updated(edit.options, changes)
        self._progress.position = 1
        changed = not metadata or recipe != old or edit.options != metadata.options
        return Step(edit.change() if changed else None, last=False)

    def repair(self, metadata: ModelMetadata | None) -> Step:
        return Step(building.restart(self._store, self._existing(metadata)), build_on=True)

    def rebuild(self, metadata: ModelMetadata | None) -> Step:
        if not metadata or not metadata.state.building:
            return Step(None)
        self._progress.position += 1
        change = building.advance(self._store, self._sizer, metadata)
        return Step(change, last=self._progress.position >= _BUILD_STEPS, build_on=True)

    def tuned(self, metadata: ModelMetadata | None) -> Step:
        tuned = self._read(Tuned)
        if not metadata or metadata.state.generation.id != tuned.generation:
            return Step(None)
        edit = Edit(self._store, metadata)
        edit.options = replace(edit.options, tuning=tuned.tuning)
        return Step(edit.change(new_version=False))

    def rename(self, metadata: ModelMetadata | None) -> Step:
        """RenameArguments a label to one that exists merges the two."""
        metadata, names = self._existing(metadata), self._read(RenameArguments)
        old, new = names.old.strip(), names.new.strip()
        if not new:
            raise ModelError("invalid_label", MESSAGES["invalid_label"])
        if not self._progress.position and old not in metadata.state.generation.sizes():
            raise ModelError(
                "unknown_label", "the model has no such label: see `bayesq model show`"
            )
        if old == new:
            return Step(None)
        if step := self._rewrite(metadata, lambda example: examples.renamed(example, old, new)):
            return step
        edit, replies, locked = (
            Edit(self._store, metadata),
            dict(metadata.options.replies),
            metadata.options.locked_labels,
        )
        if old in replies:
            replies.setdefault(new, replies.pop(old))
        locked = locked and sorted({new if label == old else label for label in locked})
        edit.options = replace(edit.options, replies=replies, locked_labels=locked)
        return Step(edit.change())

    def revert(self, metadata: ModelMetadata | None) -> Step:
        selection = self._read(Selection)
        if selection == Selection():
            raise ModelError("malformed", "a revert needs `since`, `until` or `source`")
        step = self._rewrite(
            self._existing(metadata), lambda each: examples.reverted(each, selection)
        )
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

    def _rewrite(
        self,
        metadata: ModelMetadata,
        rewritten: Callable[[Example], Example | None],
        *,
        new_version: bool = True,
    ) -> Step | None:
        """Applies a function to the next page of examples. Returns None past the last page."""
        page = min(4 * self._sizer.examples, 1000)  # few of those read may need a change
        reading = self._store.read(metadata.name, after=self._progress.position, limit=page)
        if not reading or not reading.page:
            return None
        due = [(id, old, new) for id, old in reading.page if (new := rewritten(old)) != old]

        def attempt(size: int) -> tuple[Change | None, int]:
            edit = Edit(self._store, metadata)
            edit.know(reading.page)
            for id, _, new in due[:size]:
                edit.set(id, new)
            return edit.change(new_version=new_version) if size else None, edit.size

        change, size = self._sizer.fit((len(old.text) for _, old, _ in due), attempt)
        last = due[size - 1][1] if size < len(due) else reading.page[-1][1]
        self._progress.position = last.sequence
        self._progress.changed += sum(
            not new or (new.label, new.text) != (old.label, old.text) for _, old, new in due[:size]
        )
        return Step(change, last=False)

    def _shrink_to_window(self, metadata: ModelMetadata) -> Step:
        surplus = metadata.state.examples - (metadata.options.window or metadata.state.examples)
        if surplus <= 0:
            return Step(None, build_on=bool(metadata.state.building))

        oldest = self._store.oldest(metadata.state, min(surplus, self._sizer.examples))
        if not oldest:
            raise ModelError(
                "damaged_model", "examples are missing: run `bayesq model verify --repair`"
            )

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

    def _check_room(self, metadata: ModelMetadata | None) -> None:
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
    "tuned": Operation.tuned,
    "rename": Operation.rename,
    "revert": Operation.revert,
    "expire": Operation.expire,
}
LEAVE_COUNTS_ALONE = ("delete", "import", "tuned")

Settable = TypeVar("Settable", Recipe, Options)


def _updated(record: Settable, changes: dict[str, Any]) -> Settable:
    if not changes.keys() <= set(known := record.__struct_fields__):
        raise ModelError("malformed", f"a setting is not one of {', '.join(known)}")
    try:
        return msgspec.convert(msgspec.to_builtins(record) | changes, type(record))
    except msgspec.ValidationError as error:
        raise _bad_arguments(error) from None


def _bad_arguments(error: Exception) -> ModelError:
    cause = str(error)[:200] if isinstance(error, msgspec.ValidationError) else "they are not JSON"
    return ModelError("malformed", f"the operation's arguments are not valid: {cause}")
