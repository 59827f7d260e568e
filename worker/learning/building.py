"""Recounts a model into a new generation, while the old one serves and both take feedback."""

from bayesq.model_store.recipe import fingerprint
from bayesq.model_store.records import Generation, Head
from bayesq.model_store.storage.change import Change
from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.pace import Pace
from bayesq.model_store.storage.store import Store
from bayesq.worker.link import Link
from bayesq.worker.presence import live_workers


def is_foreign(generation: Generation) -> bool:
    """Whether another version of the analyzer made these counts."""
    return generation.fingerprint != fingerprint(generation.preset)


def is_served(link: Link, generation: Generation) -> bool:
    """Whether a live worker has the analyzer that made these counts."""
    return any(generation.fingerprint in worker.fingerprints for worker in live_workers(link))


def restart(store: Store, head: Head) -> Change:
    edit = Edit(store, head)
    edit.start_building(store.recipe(head.state.building or head.state.generation))
    return edit.change(new_version=False)


def advance(store: Store, pace: Pace, head: Head) -> Change:
    """The next write of a build: its start, a slice of examples, or the switch to it."""
    building = head.state.building
    if not building or is_foreign(building):
        return restart(store, head)
    reading = store.read(head.name, after=building.counted, limit=pace.examples)
    examples = [example for _, example in reading.page] if reading else []

    def attempt(size: int) -> tuple[Change, int]:
        edit = Edit(store, head)
        if size:
            edit.backfill(examples[:size])
        else:
            edit.finish_building()
        return edit.change(new_version=not size), edit.size

    return pace.fit(len(examples), attempt)[0]
