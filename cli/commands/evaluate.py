"""`bayesq evaluate`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from bayesq.admin import evaluation
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import file_options, json_option, model_option
from bayesq.cli.terminal import progress, safe, show, show_json, show_table, tell
from bayesq.files import ReadOptions, open_source
from bayesq.model_store.bayes.intervals import in_words
from bayesq.model_store.tuning.evaluation import Report

_CONFUSIONS = 10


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
        with open_source(path, reading, labelled=True) as source, open_context(model) as context:
            context.metadata()
            client = context.served()
            with progress("Evaluating") as advance:
                report, extras, warnings = evaluation.on_file(
                    context.store, client, source, advance
                )
    else:
        with open_context(model) as context, progress("Evaluating, leave-one-out") as advance:
            report, extras, warnings = evaluation.on_examples(context.store, model, advance)
    for warning in warnings:
        tell(f"Warning: {warning}")
    if as_json:
        figures = msgspec.structs.asdict(report)
        show_json(figures | {"confusions": report.confusions[:100]} | extras)
    else:
        _show(report, extras.get("suspects", []))
    if plot:
        from bayesq.cli import plots

        plots.draw(report, plot)
        tell(f"Wrote {plot}")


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
        f"{report.examples:,} texts: accuracy {in_words(report.accuracy, report.examples)}, "
        f"macro F1 {report.macro_f1:.1%}, calibration error {report.ece:.3f}"
    )
    precision = in_words(report.sure_precision, report.examples * (1 - report.unsure_rate))
    others = f"; {precision} of the other answers are right"
    show(f"{report.unsure_rate:.1%} unsure{others * (report.unsure_rate < 1)}")
