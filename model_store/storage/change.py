"""One atomic write to a model, in the form that `lua/write.lua` takes."""

from importlib.resources import files

from msgspec import Raw, Struct

from bayesq.model_store.records import Generation, State


def lua(name: str) -> str:
    return (files("bayesq.model_store.storage") / "lua" / f"{name}.lua").read_text("utf-8")


def lua_string(data: bytes) -> Raw:
    """Bytes as a MessagePack string, since Redis's decoder does not know the binary type."""
    return Raw(b"\xdb" + len(data).to_bytes(4) + data)


class Amounts(Struct):
    generation: str
    fields: Raw
    values: Raw
    logged: bool  # the serving generation's changes go to the log that replicas follow


class Change(Struct):
    name: str  # empty while a model is staged for import
    id: str
    stamp: str
    after: str = ""  # the stamp that this change follows
    position: int = 0
    deleted: bool = False
    unlink: list[str] = []
    head: list[str | Raw] = []  # fields and values
    recipes: dict[str, Raw] = {}
    dropped: list[str] = []
    examples: list[str | Raw] = []  # ids and values
    order: list[int | str] = []  # sequence numbers and ids
    removed: str = "[]"  # sequence numbers as JSON; null where examples changed in place
    amounts: list[Amounts] = []
    live: dict[str, str] = {}  # "1" for a hit, "0" for a miss, by label; "" is the whole model
    retired_labels: list[str] = []


def generation_keys(generation: Generation | None) -> list[str]:
    return [f"counts:{generation.id}", f"recipe:{generation.id}"] if generation else []


def model_keys(state: State) -> list[str]:
    own = [f"model:{state.id}{part}" for part in ("", ":examples", ":order", ":log", ":live")]
    return own + generation_keys(state.generation) + generation_keys(state.building)
