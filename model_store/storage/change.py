"""One atomic write to a model, in the form that `lua/write.lua` takes."""

from msgspec import Raw, Struct

from bayesq.model_store.storage.metadata import Generation, State
from bayesq.protocol.keys import Keys
from bayesq.protocol.scripts import lua

CELL_BYTES, EXAMPLE_BYTES = 80, 250  # what Redis takes for each, beside an example's own text
LOG_SECONDS = 600  # for which a change log outlives its last write
WRITE_LUA = lua(__package__, "write", LOG_SECONDS=LOG_SECONDS)


class Amounts(Struct):
    """What to add to one generation's counts."""

    generation: str
    fields: Raw
    values: Raw
    corrected: list[Raw]  # members to add to its corrections
    uncorrected: list[Raw]
    logged: bool  # the serving generation's changes go to the log that replicas follow


class Change(Struct):
    name: str  # empty while a model is staged for import
    id: str
    stamp: str
    after: str = ""  # the stamp that this change follows
    position: int = 0
    is_staged: bool = False  # until this change, which may give it its name
    deleted: bool = False
    unlink: list[str] = []  # keys
    metadata: list[str | Raw] = []  # fields and values
    recipes: dict[str, Raw] = {}
    dropped: list[str] = []
    examples: list[str | Raw] = []  # ids and values
    order: list[int | str] = []  # sequence numbers and ids
    variants: list[str] = []  # the ids that were derived from a text and its fields
    removed: str = "[]"  # sequence numbers as JSON; null where examples changed in place
    amounts: list[Amounts] = []
    live: dict[str, str] = {}  # as `live_accuracy.new_hits` gives them
    emptied_labels: list[str] = []  # that have lost their last example
    size: int = 0  # the most bytes that it adds to Redis, roughly


def generation_keys(keys: Keys, generation: Generation | None) -> list[str]:
    own = keys.counts, keys.corrections, keys.recipe
    return [key(generation.id) for key in own] if generation else []


def model_keys(keys: Keys, state: State) -> list[str]:
    own = (
        keys.model,
        keys.examples,
        keys.example_order,
        keys.variants,
        keys.change_log,
        keys.live_hits,
    )
    return [
        *(key(state.id) for key in own),
        *generation_keys(keys, state.generation),
        *generation_keys(keys, state.building),
    ]
