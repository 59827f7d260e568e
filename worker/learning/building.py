"""Recounts a model into a new generation, while the old one serves and both take feedback."""

from bayesq.model_store.storage.change import CELL_BYTES, Change
from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.metadata import Generation, ModelMetadata, State
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.protocol import memory
from bayesq.protocol.presence import live_workers


def worker_for(store: Store, generation: Generation) -> str | None:
    """A live worker that has the analyzer which made these counts."""
    for worker in live_workers(store.namespace):
        if not all(store.is_foreign(generation, each) for each in worker.fingerprints):
            return worker.name
    return None


def is_for_another_worker(store: Store, state: State) -> bool:
    """Whether this worker cannot count for the model, and a live one can."""
    counted = state.generation if state.generation.fingerprint else state.building
    return bool(counted and store.is_foreign(counted) and worker_for(store, counted))


def check_room(store: Store, state: State) -> None:
    """The new counts are taken to be as many as the old. If they turn out more, upkeep steps in."""
    built = store.cell_count(state.building) if state.building else 0
    needed = CELL_BYTES * (store.cell_count(state.generation) - built)
    memory.measure(store.namespace).check_room("the rebuild", needed)


def restart(store: Store, metadata: ModelMetadata) -> Change:
    edit = Edit(store, metadata)
    edit.start_building(store.recipe(metadata.state.building or metadata.state.generation))
    return edit.change(new_version=False)


def advance(store: Store, sizer: WriteSizer, metadata: ModelMetadata) -> Change:
    """The next write of a build: its start, a slice of examples, or the switch to it."""
    generation, building = metadata.state.generation, metadata.state.building
    if not building or store.is_foreign(building):
        return restart(store, metadata)
    if generation.fingerprint and store.is_foreign(generation):
        edit = Edit(store, metadata)
        edit.drop_counts()
        return edit.change(new_version=False)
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
