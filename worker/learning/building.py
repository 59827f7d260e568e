"""Recounts a model into a new generation, while the old one serves and both take feedback."""

from bayesq.model_store.storage.change import Change
from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.metadata import Generation, ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text.recipe import fingerprint
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import live_workers


def is_foreign(generation: Generation) -> bool:
    """Whether another version of the analyzer made these counts."""
    return generation.fingerprint != fingerprint(generation.preset)


def is_served(namespace: Namespace, generation: Generation) -> bool:
    """Whether a live worker has the analyzer that made these counts."""
    return any(generation.fingerprint in worker.fingerprints for worker in live_workers(namespace))


def restart(store: Store, metadata: ModelMetadata) -> Change:
    edit = Edit(store, metadata)
    edit.start_building(store.recipe(metadata.state.building or metadata.state.generation))
    return edit.change(new_version=False)


def advance(store: Store, sizer: WriteSizer, metadata: ModelMetadata) -> Change:
    """The next write of a build: its start, a slice of examples, or the switch to it."""
    building = metadata.state.building
    if not building or is_foreign(building):
        return restart(store, metadata)
    reading = store.read(metadata.name, after=building.counted, limit=sizer.examples)
    examples = [example for _, example in reading.page] if reading else []

    def attempt(size: int) -> tuple[Change, int]:
        edit = Edit(store, metadata)
        if size:
            edit.backfill(examples[:size])
        else:
            edit.finish_building()
        return edit.change(new_version=not size), edit.size

    return sizer.fit((len(example.text) for example in examples), attempt)[0]
