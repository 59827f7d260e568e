"""The answer to an entry of examples. An example's outcome is an error code if it was rejected."""

from typing import Any

import msgspec

from bayesq.protocol.limits import MESSAGES
from bayesq.protocol.wire.feedback import Feedback


def public_outcome(outcome: str) -> str:
    return "rejected" if outcome in MESSAGES else outcome


def answer(feedback: Feedback, outcomes: list[str], version: int) -> list[Any]:
    codes = [outcome if outcome in MESSAGES else None for outcome in outcomes]
    first = next(filter(None, codes), None)
    fields: list[Any] = ["model_version", str(version), "status", "error" if first else "ok"]
    if first:
        fields += "code", first, "error", MESSAGES[first]
    if not feedback.many:
        return [*fields, "id", feedback.items[0].id, "outcome", public_outcome(outcomes[0])]
    columns: dict[str, list[Any]] = {
        "ids": [item.id for item in feedback.items],
        "statuses": ["error" if code else "ok" for code in codes],
        "outcomes": [public_outcome(outcome) for outcome in outcomes],
    }
    if first:
        columns |= {"codes": codes, "errors": [code and MESSAGES[code] for code in codes]}
    kinds = set(columns["outcomes"])
    fields += "outcome", kinds.pop() if len(kinds) == 1 else "mixed" if kinds else "unchanged"
    return fields + [
        part for name, column in columns.items() for part in (name, msgspec.json.encode(column))
    ]
