"""`bayesq train`."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import click

from bayesq.cli.figures import describe_tuning, tuning_figures
from bayesq.cli.main import server_options
from bayesq.cli.options import file_options, json_option, model_option
from bayesq.cli.session import Session, session
from bayesq.cli.terminal import counted, progress, show, show_json, show_table, tell
from bayesq.model_store.recipe import PRESETS
from bayesq.producer import BayesqError, Receipt
from bayesq.producer.files import Place, ReadOptions, Source, Survey, open_source, survey

_OUTCOMES = ("added", "unchanged", "replaced", "conflicting", "skipped")
_PLACES_SHOWN, _PLACES_IN_JSON, _LABELS_SHOWN = 8, 1000, 30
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
        return {name: self.counts[name] for name in _OUTCOMES} | {"rows": rows}

    def show_places(self, source: Source) -> None:
        for (outcome, reason), places in self.places.items():
            more = (
                f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
            )
            listed = ", ".join([source.where(places[0]), *map(str, places[1:_PLACES_SHOWN])])
            show(f"  {outcome}{f' ({reason})' if reason else ''}: {listed}{more}")


@click.command()
@click.argument("path")
@click.option("--preset", type=click.Choice(PRESETS), help="Switch the model to this method first.")
@click.option("--overwrite", is_flag=True, help="Let the file undo corrections made since.")
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and stop.")
@click.option(
    "--source",
    "given_by",
    default="train",
    show_default=True,
    help="Who gave the labels, for `revert`.",
)
@file_options
@model_option
@json_option
@server_options
def train(
    path: str,
    preset: str | None,
    overwrite: bool,
    dry_run: bool,
    given_by: str,
    reading: ReadOptions,
    model: str,
    as_json: bool,
) -> None:
    """Learn the labelled file or folder at PATH, or standard input for "-"."""
    with open_source(path, reading, labelled=True) as source:
        tell(f"Reading {source.description}")
        with progress("Checking"):
            found = survey(source)
        for warning in found.warnings:
            tell(f"Warning: {warning}")
        tally = _tally_of(found)
        if dry_run:
            _preview(source, found, tally, as_json)
            return
        with session(model) as current:
            if preset:
                current.served().operate("set", recipe={"preset": preset})
            refusals = _learn(current, source, found, tally, given_by, overwrite)
            if refusals.total() == found.examples:
                raise BayesqError(f"nothing was learned: {refusals.most_common(1)[0][0]}")
            head = current.wait_until_tuned()
        if (window := head.options.window) and window < found.examples:
            tell(f"Warning: the model's window keeps only the file's last {window:,} examples")
        learned = sum(tally.counts[name] for name in ("added", "unchanged", "replaced"))
        if as_json:
            totals = {
                "learned": learned,
                "examples": head.state.examples,
                "warnings": found.warnings,
            }
            show_json(totals | tuning_figures(head) | tally.as_json())
            return
        show(
            f"{counted(found.total, 'row')}: "
            + ", ".join(f"{tally.counts[name]:,} {name}" for name in _OUTCOMES)
        )
        tally.show_places(source)
        show(
            f"The model has {counted(head.state.examples, 'example')} and "
            f"{counted(len(head.state.generation.sizes()), 'label')}."
        )
        show(describe_tuning(head))


def _tally_of(found: Survey) -> Tally:
    tally = Tally()
    for place, reason in found.skipped:
        tally.add("skipped", place, reason)
    for clash in found.repeats:
        tally.add("unchanged", clash.place, "repeats an earlier row")
    for clash in found.conflicts:
        tally.add("conflicting", clash.earlier, "a later row says otherwise")
    return tally


def _learn(
    current: Session, source: Source, found: Survey, tally: Tally, given_by: str, overwrite: bool
) -> Counter[str]:
    """Returns the reasons for which workers refused rows."""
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
            else:
                kept = receipt.outcome == "conflicting"
                tally.add(receipt.outcome, sent.popleft(), _KEPT_CORRECTION if kept else "")
        advance(tally.counts.total() / found.total)

    client, mode = current.served(), "overwrite" if overwrite else "train"
    with progress("Learning") as advance:
        client.feedback_many(examples(), source=given_by, mode=mode, observe=observe)
    return refusals


def _preview(source: Source, found: Survey, tally: Tally, as_json: bool) -> None:
    if as_json:
        facts = {"learned": 0, "would_learn": found.examples, "labels": found.labels}
        show_json(
            facts | {"format": source.description, "warnings": found.warnings} | tally.as_json()
        )
        return
    show(
        f"Would learn {found.examples:,} examples with {len(found.labels):,} labels, from "
        f"{found.total:,} rows."
    )
    tally.show_places(source)
    firsts: dict[str | None, str] = {}
    for row in found.rows(source):
        firsts.setdefault(row.label, row.text[:60])
    common = found.labels.most_common(_LABELS_SHOWN)
    show_table(
        ["label", "examples", "the first"],
        [(label, count, firsts[label]) for label, count in common],
    )
    if others := len(found.labels) - len(common):
        show(f"and {counted(others, 'more label')}")
