"""Learning a labelled file, and keeping track of where each row went."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bayesq.admin.relabels import Relabels
from bayesq.files import Place, Row, Source, Survey
from bayesq.producer import BayesqError, Client, Receipt

OUTCOMES = ("added", "unchanged", "replaced", "conflicting", "skipped")
_PLACES_IN_JSON = 1000
_ERASED = "it was forgotten; `bayesq feedback` can teach it anew"
_KEPT_CORRECTION = "corrected since; --overwrite takes the file's label"
_KEPT_RELABEL = "it had this label before it was relabelled; --overwrite changes it back"


@dataclass
class Tally:
    """Where each row of the file went: by outcome, then by reason."""

    counts: Counter[str] = field(default_factory=Counter)
    places: dict[tuple[str, str], list[Place]] = field(default_factory=lambda: defaultdict(list))

    def add(self, outcome: str, place: Place, reason: str = "") -> None:
        self.counts[outcome] += 1
        if reason or outcome == "replaced":
            self.places[outcome, reason].append(place)

    def as_json(self) -> dict[str, Any]:
        rows = [
            {"outcome": outcome, "reason": reason, "line": place}
            for (outcome, reason), places in self.places.items()
            for place in places[:_PLACES_IN_JSON]
        ]
        return {name: self.counts[name] for name in OUTCOMES} | {"rows": rows}


def tally_of(found: Survey) -> Tally:
    """The rows that are not sent to the model."""
    tally = Tally()
    for place, reason in found.skipped:
        tally.add("skipped", place, reason)
    for clash in found.repeats:
        tally.add("unchanged", clash.place, "repeats an earlier row")
    for clash in found.conflicts:
        tally.add("conflicting", clash.place, "overruled by later or more rows")
    return tally


def learn(
    client: Client,
    source: Source,
    found: Survey,
    relabels: Relabels,
    advance: Callable[[float], None],
    *,
    given_by: str,
    overwrite: bool,
) -> Tally:
    tally = tally_of(found)
    sent, refusals = deque[Place](), Counter[str]()

    def ordinary_rows() -> Iterator[Row]:
        for number, row in enumerate(found.rows(source)):
            if number in relabels.unedited:
                tally.add("unchanged", row.place)
            elif number in relabels.undoing and not overwrite:
                tally.add("conflicting", row.place, _KEPT_RELABEL)
            elif number not in relabels.current:
                yield row

    def examples(rows: Iterable[Row]) -> Iterator[dict[str, Any]]:
        for row in rows:
            sent.append(row.place)
            yield {"text": row.text, "label": row.label, "id": row.id, "fields": row.fields or None}

    def observe(receipts: list[Receipt]) -> None:
        for receipt in receipts:
            if receipt.error:
                refusals[receipt.error] += 1
                tally.add("skipped", sent.popleft(), receipt.error)
            elif receipt.outcome == "erased":
                tally.add("skipped", sent.popleft(), _ERASED)
            else:
                kept = receipt.outcome == "conflicting"
                tally.add(receipt.outcome, sent.popleft(), _KEPT_CORRECTION if kept else "")
        advance(tally.counts.total() / found.total)

    # Whoever edited a sheet saw the label that they replace, also where it was a correction.
    for rows, replacing in (ordinary_rows(), overwrite), (relabels.current.values(), True):
        mode = "overwrite" if replacing else "train"
        client.feedback_many(examples(rows), source=given_by, mode=mode, observe=observe)
    if refusals.total() == found.examples:
        raise BayesqError(f"nothing was learned: {refusals.most_common(1)[0][0]}")
    return tally
