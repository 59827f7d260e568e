"""A model's boilerplate, for a person to read and to veto."""

from itertools import chain, islice

from msgspec import Struct

from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.traffic import recent_texts
from bayesq.producer import BayesqError, Client

_ID_LENGTH = 8  # of the part that people are shown
_SEARCHED, _PAGE = 10_000, 200  # texts of traffic, and again of examples


class Listed(Struct):
    id: str
    text: str | None  # None if no recent text and no example has it any more
    words: int
    vetoed: bool


def list_passages(store: Store, metadata: ModelMetadata) -> list[Listed]:
    """The model keeps only hashes, so each passage is quoted from a text that still has it."""
    if not (passages := metadata.options.boilerplate):
        return []
    # Imported here so that showing a model without boilerplate does not wait for the compiler.
    from bayesq.model_store.text.excerpts import quote

    texts = chain(
        islice(recent_texts(store.namespace, metadata.name, _SEARCHED), _SEARCHED),
        (example.text for _, example in islice(store.walk(metadata.name), _SEARCHED)),
    )
    quoted = dict[str, str]()
    while len(quoted) < len(passages) and (page := list(islice(texts, _PAGE))):
        quoted |= quote([each for each in passages if each.id not in quoted], page)
    return [Listed(p.id[:_ID_LENGTH], quoted.get(p.id), p.words, p.vetoed) for p in passages]


def veto(store: Store, client: Client, vetoes: dict[str, bool]) -> None:
    """Takes ids as they are listed. False lifts a veto."""
    passages = store.metadata(client.model).options.boilerplate
    whole = {each.id[:_ID_LENGTH]: each.id for each in passages}
    if unknown := vetoes.keys() - whole.keys():
        raise BayesqError(f"there is no passage {min(unknown)!r}: see `bayesq model show`")
    client.operate("boilerplate", vetoes={whole[id]: vetoed for id, vetoed in vetoes.items()})
