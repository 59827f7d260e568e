"""Looking at models, and moving them in and out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from bayesq.admin import waiting
from bayesq.model_store.storage.erasures import Erasures
from bayesq.model_store.storage.live_accuracy import LiveAccuracy
from bayesq.model_store.storage.metadata import ModelMetadata, State
from bayesq.model_store.storage.store import Store
from bayesq.producer import BayesqError, Client

# Some functions import what they use, since NumPy and Numba take a while to load.


class Summary(NamedTuple):
    name: str
    preset: str
    examples: int
    labels: int
    version: int


class Description(NamedTuple):
    metadata: ModelMetadata
    facts: dict[str, Any]
    live: LiveAccuracy
    live_by_label: dict[str, LiveAccuracy]


class Imported(NamedTuple):
    examples: int
    forgotten: list[dict[str, Any]]  # the line and id of each example that was left out


def summaries(store: Store) -> list[Summary]:
    return [_summary(metadata) for metadata in store.all_metadata()]


def describe(store: Store, model: str) -> Description:
    from bayesq.model_store.storage import audit

    metadata, digest, cells = audit.digest(store, model)
    state, options = metadata.state, metadata.options
    recipe = store.recipe(state.generation)
    facts: dict[str, Any] = {
        "name": model,
        "examples": state.examples,
        "version": state.version,
        "digest": digest,
        "cells": cells,
        "preset": recipe.preset,
        "stop_words": len(recipe.stop_words),
        "dictionary_words": len(recipe.dictionary),
        "window": options.window,
        "labels_locked": options.locked_labels is not None,
        "fallback_label": options.fallback_label,
        "unsure_reply": options.unsure_reply,
        "rebuilding": bool(state.building),
        "rebuild_failure": state.rebuild_failure or None,
    } | ({"prior": options.prior} if recipe.preset == "classic" else {})
    return Description(metadata, facts, *store.live_accuracy(state))


def export_model(store: Store, model: str, path: Path) -> State:
    from bayesq.model_store.storage import archive

    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise BayesqError(f"{path}: give an ordinary file, in a folder that exists")
    return archive.export_model(store, model, path).state


def import_model(
    store: Store, client: Client, path: Path, advance: Callable[[float], None]
) -> Imported:
    """Builds the file's model aside, then replaces the client's with it."""
    from bayesq.model_store.storage import archive

    staged = archive.stage_model(store, path, client.model, advance)
    try:
        examples = client.operate("import", id=staged.id)
    except BaseException:  # Ctrl-C too. The operation is refused if it is still to come.
        store.unstage(staged.id)
        raise
    Erasures(store, client.model).merge(staged.erasures)
    return Imported(examples, [{"line": each.line, "id": each.id} for each in staged.forgotten])


def verify(store: Store, model: str) -> bool:
    """Whether the counts are those of the stored examples."""
    from bayesq.model_store.storage import audit

    return audit.verify(store, model)


def repair(store: Store, client: Client) -> None:
    client.operate("repair")
    waiting.check_rebuilt(waiting.until_built(store, client.model))


def _summary(metadata: ModelMetadata) -> Summary:
    state, labels = metadata.state, len(metadata.labels())
    return Summary(metadata.name, state.generation.preset, state.examples, labels, state.version)
