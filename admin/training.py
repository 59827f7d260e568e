"""Learning a labelled file, and keeping track of where each row went."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bayesq.files import Place, Source, Survey
from bayesq.producer import BayesqError, Client, Receipt

OUTCOMES = ("added", "unchanged", "replaced", "conflicting", "skipped")
_PLACES_IN_JSON = 1000
_ERASED = "it was forgotten; `bayesq feedback` can teach it anew"
_KEPT_CORRECTION = "corrected since; --overwrite takes the file's label"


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
        tally.add("conflicting", clash.earlier, "a later row says otherwise")
    return tally


def learn(
    client: Client,
    source: Source,
    found: Survey,
    advance: Callable[[float], None],
    *,
    given_by: str,
    overwrite: bool,
) -> Tally:
    tally = tally_of(found)
    sent, refusals = deque[Place](), Counter[str]()

    def examples() -> Iterator[dict[str, str | None]]:
        for row in found.rows(source):
            sent.append(row.place)
            yield {"text": row.text, "label": row.label, "id": row.id}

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

    mode = "overwrite" if overwrite else "train"
    client.feedback_many(examples(), source=given_by, mode=mode, observe=observe)
    if refusals.total() == found.examples:
        raise BayesqError(f"nothing was learned: {refusals.most_common(1)[0][0]}")
    return tally
