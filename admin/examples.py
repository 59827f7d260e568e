"""Finding stored examples, writing them as a sheet, and what a revert would do to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta

from bayesq.files import write_table
from bayesq.files.columns import FIELD_PREFIX
from bayesq.files.own_files import VERSION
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


def write_sheet(path: str, matching: Callable[[], Iterable[tuple[str, Example]]]) -> int:
    """A table to relabel and train on. `matching` is called twice. Returns how many rows it has."""
    fields = sorted({name for _, example in matching() for name in example.fields})
    written = 0

    def rows() -> Iterator[list[str | None]]:
        nonlocal written
        for id, example in matching():
            written += 1
            values = map(example.fields.get, fields)
            yield [id, example.label, example.text, *values, example.source, version_of(example)]

    names = [FIELD_PREFIX + name for name in fields]
    write_table(path, ["id", "label", "text", *names, "source", VERSION], rows())
    return written


def version_of(example: Example) -> str:
    """Its time, in a form that spreadsheets leave alone."""
    return (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=example.time)).isoformat()


def preview_revert(store: Store, model: str, selection: Selection) -> Counter[str]:
    """How many examples would be "restored" to an earlier version, and how many "removed"."""
    locked = store.metadata(model).options.locked_labels
    return Counter(
        "restored" if reverted(example, selection, locked) else "removed"
        for _, example in search(store, model, selection)
    )
