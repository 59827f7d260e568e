"""Looking at models, and moving them in and out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from bayesq.admin import waiting
from bayesq.model_store.storage.live_accuracy import LiveAccuracy
from bayesq.model_store.storage.metadata import ModelMetadata, State
from bayesq.model_store.storage.store import Store
from bayesq.producer import BayesqError, Client, Rejected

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


def summaries(store: Store) -> list[Summary]:
    return [_summary(metadata.name, metadata.state) for metadata in store.all_metadata()]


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
        "rebuilding": bool(state.building),
    } | ({"prior": options.prior} if recipe.preset == "classic" else {})
    return Description(metadata, facts, *store.live_accuracy(state))


def export_model(store: Store, model: str, path: Path) -> State:
    from bayesq.model_store.storage import archive

    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise BayesqError(f"{path}: give an ordinary file, in a folder that exists")
    return archive.export_model(store, model, path).state


def import_model(store: Store, client: Client, path: Path, advance: Callable[[float], None]) -> int:
    """Builds the file's model aside, then replaces the client's with it. Returns its examples."""
    from bayesq.model_store.storage import archive

    staged = archive.stage_model(store, path, lambda done, due: advance(done / max(due, 1))).state
    try:
        return client.operate("import", id=staged.id)
    except Rejected:
        store.unstage(staged.id)
        raise


def verify(store: Store, model: str) -> bool:
    """Whether the counts are those of the stored examples."""
    from bayesq.model_store.storage import audit

    return audit.verify(store, model)


def repair(store: Store, client: Client) -> None:
    client.operate("repair")
    waiting.until_built(store, client.model)


def _summary(name: str, state: State) -> Summary:
    generation = state.generation
    return Summary(name, generation.preset, state.examples, len(generation.sizes()), state.version)
