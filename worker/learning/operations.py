"""Operations on a whole model. They come through the feedback stream, so they keep its order.

An operation is called for one step at a time, with the progress that its last step stored.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from bayesq.model_store import examples
from bayesq.model_store.errors import ModelError, unknown_model
from bayesq.model_store.examples import Example, Name, Selection
from bayesq.model_store.recipe import Recipe
from bayesq.model_store.records import MAX_MODELS, Head, Options, Tuning
from bayesq.model_store.storage.change import Change, model_keys
from bayesq.model_store.storage.edit import Edit, new_id
from bayesq.model_store.storage.pace import Pace
from bayesq.model_store.storage.store import Store
from bayesq.producer.wire.limits import MESSAGES
from bayesq.worker.learning import building
from bayesq.worker.learning.lease import Progress

T = TypeVar("T")
_BUILD_STEPS = 10  # before waiting feedback gets its turn


class Step(NamedTuple):
    change: Change | None
    last: bool = True
    build_on: bool = False  # another `rebuild` must follow


class Settings(Struct, forbid_unknown_fields=True):
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    replies: dict[Name, Annotated[str, Meta(max_length=10_000)]] = {}  # empty removes one
    lock_labels: bool | None = None


class Renaming(Struct, forbid_unknown_fields=True):
    old: Name
    new: Name


class Tuned(Struct):
    generation: str
    tuning: Tuning


class Staged(Struct):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]


class Operation:
    def __init__(
        self, store: Store, pace: Pace, name: str, args: bytes, progress: Progress, now: int
    ) -> None:
        self._store, self._pace, self._name = store, pace, name
        self._args, self._progress, self._now = args, progress, now

    def delete(self, head: Head | None) -> Step:
        state = self._existing(head).state
        self._progress.changed = state.examples
        return Step(Change(self._name, state.id, new_id(), deleted=True, unlink=model_keys(state)))

    def adopt(self, head: Head | None) -> Step:
        """Gives a staged import the model's name."""
        staged = self._store.staged(self._read(Staged).id)
        if not staged:
            raise ModelError(
                "import_expired", "the import waited too long and was cleared: run it again"
            )
        self._check_room(head)
        edit = Edit(self._store, replace(staged, name=self._name))
        if head:
            edit.unlink, edit.state.version = model_keys(head.state), head.state.version
        self._progress.changed = staged.state.examples
        return Step(edit.change())

    def set(self, head: Head | None) -> Step:
        if head and self._progress.position:
            return self._shrink_to_window(head)
        self._check_room(head)
        given, store = self._read(Settings), self._store
        old = store.recipe(head.state.building or head.state.generation) if head else Recipe()
        recipe = _updated(old, given.recipe)
        edit = Edit(store, head) if head else Edit.creating(store, self._name, recipe)
        if head and recipe != old:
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
        changed = not head or recipe != old or edit.options != head.options
        return Step(edit.change() if changed else None, last=False)

    def repair(self, head: Head | None) -> Step:
        return Step(building.restart(self._store, self._existing(head)), build_on=True)

    def rebuild(self, head: Head | None) -> Step:
        if not head or not head.state.building:
            return Step(None)
        self._progress.position += 1
        change = building.advance(self._store, self._pace, head)
        return Step(change, last=self._progress.position >= _BUILD_STEPS, build_on=True)

    def tuned(self, head: Head | None) -> Step:
        tuned = self._read(Tuned)
        if not head or head.state.generation.id != tuned.generation:
            return Step(None)
        edit = Edit(self._store, head)
        edit.options = replace(edit.options, tuning=tuned.tuning)
        return Step(edit.change(new_version=False))

    def rename(self, head: Head | None) -> Step:
        """Renaming a label to one that exists merges the two."""
        head, names = self._existing(head), self._read(Renaming)
        old, new = names.old.strip(), names.new.strip()
        if not new:
            raise ModelError("invalid_label", MESSAGES["invalid_label"])
        if not self._progress.position and old not in head.state.generation.sizes():
            raise ModelError(
                "unknown_label", "the model has no such label: see `bayesq model show`"
            )
        if old == new:
            return Step(None)
        if step := self._rewrite(head, lambda example: examples.renamed(example, old, new)):
            return step
        edit, replies, locked = (
            Edit(self._store, head),
            dict(head.options.replies),
            head.options.locked_labels,
        )
        if old in replies:
            replies.setdefault(new, replies.pop(old))
        locked = locked and sorted({new if label == old else label for label in locked})
        edit.options = replace(edit.options, replies=replies, locked_labels=locked)
        return Step(edit.change())

    def revert(self, head: Head | None) -> Step:
        selection = self._read(Selection)
        if selection == Selection():
            raise ModelError("malformed", "a revert needs `since`, `until` or `source`")
        step = self._rewrite(self._existing(head), lambda each: examples.reverted(each, selection))
        return step or Step(None)

    def expire(self, head: Head | None) -> Step:
        """Drops the versions that were replaced too long ago."""
        if not head:
            return Step(None)
        if step := self._rewrite(
            head, lambda each: examples.expired(each, self._now), new_version=False
        ):
            return step
        edit = Edit(self._store, head)
        edit.state.history_since = self._now - examples.HISTORY_AGE
        return Step(edit.change(new_version=False))

    def _rewrite(
        self,
        head: Head,
        rewritten: Callable[[Example], Example | None],
        *,
        new_version: bool = True,
    ) -> Step | None:
        """Applies a function to the next page of examples. Returns None past the last page."""
        reading = self._store.read(head.name, after=self._progress.position)
        if not reading or not reading.page:
            return None
        due = [(id, old, new) for id, old in reading.page if (new := rewritten(old)) != old]

        def attempt(size: int) -> tuple[Change | None, int]:
            edit = Edit(self._store, head)
            edit.know(reading.page)
            for id, _, new in due[:size]:
                edit.set(id, new)
            return edit.change(new_version=new_version) if size else None, edit.size

        change, size = self._pace.fit(len(due), attempt)
        last = due[size - 1][1] if size < len(due) else reading.page[-1][1]
        self._progress.position = last.sequence
        self._progress.changed += sum(
            not new or (new.label, new.text) != (old.label, old.text) for _, old, new in due[:size]
        )
        return Step(change, last=False)

    def _shrink_to_window(self, head: Head) -> Step:
        surplus = head.state.examples - (head.options.window or head.state.examples)
        if surplus <= 0:
            return Step(None, build_on=bool(head.state.building))

        def attempt(size: int) -> tuple[Change, int]:
            edit, oldest = Edit(self._store, head), self._store.oldest(head.state, size)
            if not oldest:
                raise ModelError(
                    "damaged_model", "examples are missing: run `bayesq model verify --repair`"
                )
            edit.know(oldest)
            for id, _ in oldest:
                edit.set(id, None)
            return edit.change(), edit.size

        change, size = self._pace.fit(surplus, attempt)
        self._progress.changed += size
        return Step(change, last=False)

    def _existing(self, head: Head | None) -> Head:
        if not head:
            raise unknown_model(self._name)
        return head

    def _check_room(self, head: Head | None) -> None:
        if not head and len(self._store.names()) >= MAX_MODELS:
            raise ModelError("too_many_models", MESSAGES["too_many_models"])

    def _read(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._args, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _bad_arguments(error) from None


OPERATIONS: dict[str, Callable[[Operation, Head | None], Step]] = {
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

Record = TypeVar("Record", Recipe, Options)


def _updated(record: Record, changes: dict[str, Any]) -> Record:
    if not changes.keys() <= set(known := record.__struct_fields__):
        raise ModelError("malformed", f"a setting is not one of {', '.join(known)}")
    try:
        return msgspec.convert(msgspec.to_builtins(record) | changes, type(record))
    except msgspec.ValidationError as error:
        raise _bad_arguments(error) from None


def _bad_arguments(error: Exception) -> ModelError:
    cause = str(error)[:200] if isinstance(error, msgspec.ValidationError) else "they are not JSON"
    return ModelError("malformed", f"the operation's arguments are not valid: {cause}")
