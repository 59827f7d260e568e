"""What one piece of feedback means for a model's examples."""

from collections import deque
from typing import Literal

from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.examples import Version
from bayesq.model_store.storage.store import Page
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_LABELS, MESSAGES

Outcome = Literal["added", "replaced", "unchanged", "conflicting"]


class FeedbackRules:
    """Applies feedback to an edit, in order.

    With a window, `oldest` must hold two of the oldest examples for each piece of feedback.
    """

    def __init__(self, edit: Edit, oldest: Page) -> None:
        self._edit = edit
        edit.know(oldest)
        self._by_age = deque((id, example.sequence) for id, example in oldest)
        self._examples = edit.state.examples
        self._labels = {*edit.state.generation.sizes(), *edit.options.declared_labels}
        self._retired = set(edit.options.retired_labels)
        locked = edit.options.locked_labels
        self._locked = None if locked is None else set(locked)

    def learn(self, id: str, new: Version, *, overwrite: bool = True) -> Outcome:
        old = self._edit.get(id)
        is_repeat = old and old.content == new.content
        # Training a file again must still change nothing, and report nothing.
        if new.label in self._retired and not (is_repeat and new.trained):
            raise ModelError("label_retired", MESSAGES["label_retired"])
        # A repeat is stored if it makes the label a correction, or the newest one again.
        if old and is_repeat and (new.trained or not (old.trained or self._edit.is_overruled(new))):
            return "unchanged"
        if old and not old.trained and not overwrite:
            return "conflicting"
        self._admit(new.label)
        self._edit.append(id, [*old.versions(), new] if old else [new])
        self._by_age.append((id, self._edit.state.sequence))
        if old:
            return "unchanged" if is_repeat else "replaced"
        self._examples += 1
        if self._examples > (self._edit.options.window or self._examples):
            self._drop_oldest()
        return "added"

    def forget(self, id: str) -> bool:
        if not self._edit.get(id):
            return False
        self._edit.set(id, None)
        self._examples -= 1
        return True

    def _admit(self, label: str) -> None:
        if self._locked is not None and label not in self._locked:
            raise ModelError("label_locked", MESSAGES["label_locked"])
        if label not in self._labels and len(self._labels) >= MAX_LABELS:
            raise ModelError("too_many_labels", MESSAGES["too_many_labels"])
        self._labels.add(label)

    def _drop_oldest(self) -> None:
        while self._by_age:
            id, sequence = self._by_age.popleft()
            if (example := self._edit.get(id)) and example.sequence == sequence:
                self.forget(id)
                return
