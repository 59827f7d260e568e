"""`bayesq evaluate`."""

import heapq
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from bayesq.cli.main import server_options
from bayesq.cli.options import file_options, json_option, model_option
from bayesq.cli.session import Session, session
from bayesq.cli.terminal import progress, safe, show, show_json, show_table, tell
from bayesq.model_store import evaluation
from bayesq.model_store.evaluation import Report, Trial
from bayesq.producer import BayesqError
from bayesq.producer.files import ReadOptions, Source, open_source

_CONFUSIONS, _SUSPECTS = 10, 20


@click.command()
@click.argument("path", required=False)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw a confusion matrix and a reliability diagram: .png, .svg or .pdf.",
)
@file_options
@model_option
@json_option
@server_options
def evaluate(
    path: str | None, plot: Path | None, reading: ReadOptions, model: str, as_json: bool
) -> None:
    """Score the labelled file at PATH, learning and retaining nothing.

    With no PATH, score each stored example as if it had not been learned, and list those most
    likely mislabelled.
    """
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot takes a file that ends in .png, .svg or .pdf")
    if plot and not plot.parent.is_dir():
        raise click.UsageError(f"--plot: there is no folder {plot.parent}")
    if path == "" or (not path and reading != ReadOptions()):
        raise click.UsageError("give the PATH of the file to score")
    if path:
        with open_source(path, reading, labelled=True) as source, session(model) as current:
            report, extras = _on_file(current, source)
    else:
        with session(model) as current:
            report, extras = _on_examples(current)
    if as_json:
        figures = msgspec.structs.asdict(report)
        show_json(figures | {"confusions": report.confusions[:100]} | extras)
    else:
        _show(report, extras.get("suspects", []))
    if plot:
        from bayesq.cli import plots

        plots.draw(report, plot)
        tell(f"Wrote {plot}")


def _on_file(current: Session, source: Source) -> tuple[Report, dict[str, Any]]:
    current.head()
    client = current.served()
    learned = {hash(example.text) for _, example in current.link.store.walk(client.model)}
    truths, counts = deque[str](), {"overlap": 0, "skipped": 0}

    def texts() -> Iterator[str]:
        for row in source:
            if row.problem or row.label is None:
                counts["skipped"] += 1
            else:
                counts["overlap"] += hash(row.text) in learned
                truths.append(row.label)
                yield row.text

    def trials() -> Iterator[Trial]:
        for done, result in enumerate(client.classify_many(texts(), dry=True)):
            if result.code in ("unknown_model", "damaged_model"):
                raise BayesqError(result.error)
            if done % 1024 == 0:
                advance(source.progress)
            yield Trial(truths.popleft(), result.label, result.confidence, result.status == "ok")

    with progress("Evaluating") as advance:
        report = evaluation.evaluate(trials())
    if not report.examples:
        raise BayesqError(f"{source.path}: no row has a text and a label")
    known = current.head().state.generation.sizes()
    strange = sum(each.fn for label, each in report.labels.items() if label not in known)
    for warning in (
        *source.warnings,
        counts["skipped"]
        and f"{counts['skipped']:,} rows were skipped: `bayesq train --dry-run` says which and why",
        strange and f"{strange:,} texts have a label that the model does not know",
        counts["overlap"]
        and (
            f"the file overlaps what was learned: {counts['overlap']:,} of its "
            f"{report.examples:,} texts are stored examples, which flatters the figures"
        ),
    ):
        if warning:
            tell(f"Warning: {warning}")
    return report, dict(counts)


def _on_examples(current: Session) -> tuple[Report, dict[str, Any]]:
    from bayesq.model_store.storage import leave_one_out
    from bayesq.model_store.storage.replica import Replica

    store, total = current.link.store, current.head().state.examples
    if not total:
        raise BayesqError("the model has no examples")
    worst: list[tuple[float, str, dict[str, Any]]] = []

    def trials() -> Iterator[Trial]:
        judged = leave_one_out.trials(store, Replica(store, current.client.model))
        for done, (id, example, trial) in enumerate(judged):
            if trial.guess not in (trial.truth, ""):
                suspect = {
                    "id": id,
                    "label": trial.truth,
                    "predicted": trial.guess,
                    "confidence": round(trial.confidence, 6),
                    "text": example.text,
                }
                push = heapq.heappush if len(worst) < _SUSPECTS else heapq.heappushpop
                push(worst, (trial.confidence, id, suspect))
            advance(done / total)
            yield trial

    with progress("Evaluating, leave-one-out") as advance:
        report = evaluation.evaluate(trials())
    return report, {"suspects": [suspect for _, _, suspect in sorted(worst, reverse=True)]}


def _show(report: Report, suspects: list[dict[str, Any]]) -> None:
    header = ["label", "TP", "FP", "FN", "TN", "precision", "recall", "F1", "accuracy"]
    show_table(
        header, [(name, *msgspec.structs.astuple(each)) for name, each in report.labels.items()]
    )
    if report.confusions:
        show()
        pairs = report.confusions[:_CONFUSIONS]
        show_table(
            ["most confused: label", "taken for", "times"],
            [(each.label, each.predicted or "(no guess)", each.count) for each in pairs],
        )
    if suspects:
        show()
        rows = [
            (
                safe(each["text"], 60),
                each["label"],
                each["predicted"],
                each["confidence"],
                each["id"],
            )
            for each in suspects
        ]
        show_table(["most likely mislabelled", "label", "looks like", "confidence", "id"], rows)
    show()
    show(
        f"{report.examples:,} texts: accuracy {report.accuracy:.1%}, "
        f"macro F1 {report.macro_f1:.1%}, calibration error {report.ece:.3f}"
    )
    others = f"; {report.sure_precision:.1%} of the other answers are right"
    show(f"{report.unsure_rate:.1%} unsure{others * (report.unsure_rate < 1)}")
