"""Declaring, retiring, locking and renaming labels: what each does to a model's options."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from bayesq.model_store.storage.metadata import ModelMetadata, Options
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_LABELS, MESSAGES

T = TypeVar("T")


def check_exists(model: ModelMetadata, label: str) -> None:
    if label not in model.labels():
        raise ModelError("unknown_label", "the model has no such label: see `bayesq model show`")


def declared(model: ModelMetadata, descriptions: Mapping[str, str | None]) -> Options:
    """None keeps a label's description. Declaring a former name makes it a label of its own."""
    options = model.options
    if len(model.labels().keys() | descriptions.keys()) > MAX_LABELS and descriptions:
        raise ModelError("too_many_labels", MESSAGES["too_many_labels"])
    described = {label: text for label, text in descriptions.items() if text is not None}
    return replace(
        _admitting(options, descriptions),
        declared_labels=dict.fromkeys(descriptions, "") | options.declared_labels | described,
    )


def retired(model: ModelMetadata, changes: Mapping[str, bool]) -> Options:
    """False brings a label back."""
    options, labels = model.options, set(model.options.retired_labels)
    for name, retire in changes.items():
        check_exists(model, label := options.current_name(name))
        (labels.add if retire else labels.discard)(label)
    return replace(options, retired_labels=sorted(labels))


def locked(model: ModelMetadata, lock: bool | None) -> Options:
    if lock is None:
        return model.options
    if lock and not model.labels():
        raise ModelError("unknown_label", "the model has no labels to lock: train or declare some")
    return replace(model.options, locked_labels=[*model.labels()] if lock else None)


def with_replies(options: Options, changes: Mapping[str, str]) -> Options:
    """An empty text removes a reply."""
    replies = options.replies | {options.current_name(name): t for name, t in changes.items()}
    return replace(options, replies={label: text for label, text in replies.items() if text})


def before_rename(model: ModelMetadata, old: str, new: str) -> Options:
    """Gives `new` what it lacks of `old`'s settings. Both are answered while examples move."""
    check_exists(model, old)
    options = _admitting(model.options, [new])
    is_merge, retired = new in model.labels(), options.retired_labels
    if new in retired and old not in retired:
        raise ModelError("label_retired", MESSAGES["label_retired"])

    def copied(settings: dict[str, T]) -> dict[str, T]:
        takes_over = old in settings and not settings.get(new)
        return settings | {new: settings[old]} if takes_over else settings

    tuning, fallback = options.tuning, options.fallback_label
    return replace(
        options,
        replies=copied(options.replies),
        declared_labels=copied(options.declared_labels),
        tuning=tuning and replace(tuning, floors=copied(tuning.floors)),
        # A label that takes in another's examples keeps its own role.
        retired_labels=sorted([*retired, new]) if old in retired and not is_merge else retired,
        fallback_label=new if fallback == old and not is_merge else fallback,
    )


def after_rename(options: Options, old: str, new: str) -> Options:
    """Leaves nothing of `old` but the way to `new`."""
    names = {name: new if now == old else now for name, now in options.renamed_labels.items()}
    tuning, locked = options.tuning, options.locked_labels
    return replace(
        options,
        replies=_without(options.replies, old),
        declared_labels=_without(options.declared_labels, old),
        renamed_labels=dict([*names.items(), (old, new)][-MAX_LABELS:]),
        tuning=tuning and replace(tuning, floors=_without(tuning.floors, old)),
        retired_labels=[label for label in options.retired_labels if label != old],
        fallback_label=None if options.fallback_label == old else options.fallback_label,
        locked_labels=locked and [label for label in locked if label != old],
    )


def _admitting(options: Options, labels: Iterable[str]) -> Options:
    """Lets feedback with these labels reach them."""
    locked, admitted = options.locked_labels, set(labels)
    return replace(
        options,
        locked_labels=None if locked is None else sorted({*locked, *admitted}),
        renamed_labels={a: b for a, b in options.renamed_labels.items() if a not in admitted},
    )


def _without(settings: dict[str, T], label: str) -> dict[str, T]:
    return {name: value for name, value in settings.items() if name != label}
