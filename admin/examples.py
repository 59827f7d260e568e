"""Finding stored examples, and what taking some feedback back would do to them."""

from collections import Counter
from collections.abc import Iterator

from bayesq.model_store.storage.examples import Example, Selection, reverted
from bayesq.model_store.storage.store import Store


def search(
    store: Store,
    model: str,
    selection: Selection,
    *,
    label: str | None = None,
    id: str | None = None,
    contains: str | None = None,
) -> Iterator[tuple[str, Example]]:
    """Oldest first. `contains` matches in any case."""
    state, needle = store.metadata(model).state, (contains or "").casefold()
    stored = store.walk(model) if id is None else store.examples(state, [id]).items()
    return (
        (each_id, example)
        for each_id, example in stored
        if selection.matches(example)
        and label in (None, example.label)
        and needle in example.text.casefold()
    )


def preview_revert(store: Store, model: str, selection: Selection) -> Counter[str]:
    """How many examples would be "restored" to an earlier version, and how many "removed"."""
    locked = store.metadata(model).options.locked_labels
    return Counter(
        "restored" if reverted(example, selection, locked) else "removed"
        for _, example in search(store, model, selection)
    )
