"""`bayesq demo`."""

import tempfile
from collections import Counter
from importlib.resources import files

import click
import msgspec

from bayesq.admin.figures import describe_tuning
from bayesq.admin.metrics import ServiceCollector
from bayesq.cli.context import Context, open_context
from bayesq.cli.terminal import show, show_table, tell
from bayesq.producer import Client, Result
from bayesq.protocol.settings import Settings

_TICKETS = [
    "I was charged twice for my subscription",
    "my parcel still has not arrived",
    "I forgot my password and cannot log in",
    "上传视频的时候总是闪退",
    "快递三天了还没有到",
    "怎么申请退款",
    "zebra xylophone",
]
# The samples use "crash" only for the app, so the model has this one wrong until it is told.
_TRICKY, _ITS_LABEL = "the courier van had a crash on the motorway", "delivery"
_SIMILAR = "courier van crash on the motorway this morning"


@click.command()
def demo() -> None:
    """Train, classify, correct and watch the metrics, in a server that is thrown away after."""
    with (
        tempfile.TemporaryDirectory(prefix="bayesq-demo-") as folder,
        open_context("support", settings=Settings(data_dir=folder)) as context,
    ):
        tell("Starting a worker. The first start compiles its loops, which takes some seconds.")
        client = context.served()
        _train(context)
        show("2. Route English and Chinese tickets")
        _show_answers(_TICKETS, list(client.classify_many(_TICKETS)))
        before = _metrics(context)
        show()
        _correct(client)
        show()
        show("4. The metrics moved")
        show_table(
            ["metric", "before", "after"],
            [(name, before[name], now) for name, now in sorted(_metrics(context).items())],
        )
        show()
        show("Next: `bayesq train your-tickets.csv`, then `bayesq up`.")


def _train(context: Context) -> None:
    data = (files("bayesq.cli") / "data" / "samples.jsonl").read_bytes()
    samples = msgspec.json.Decoder().decode_lines(data)
    context.client.feedback_many(samples, mode="train")
    metadata = context.wait_until_tuned()
    show(
        f"1. Learn {len(samples)} model-written sample tickets: "
        f"{', '.join(metadata.state.generation.sizes())}"
    )
    show(describe_tuning(metadata))
    show()


def _correct(client: Client) -> None:
    show("3. Correct a wrong answer")
    wrong = client.classify(_TRICKY)
    _show_answers([_TRICKY], [wrong])
    client.feedback(_ITS_LABEL, id=wrong.id)
    show(f'client.feedback(label="{_ITS_LABEL}", id="{wrong.id}")')
    _show_answers([_TRICKY, _SIMILAR], list(client.classify_many([_TRICKY, _SIMILAR])))


def _show_answers(texts: list[str], results: list[Result]) -> None:
    rows = [
        (" ", text, each.label or "-", each.confidence, each.status)
        for text, each in zip(texts, results, strict=True)
    ]
    show_table([""] * 5, rows)


def _metrics(context: Context) -> Counter[str]:
    totals = Counter[str]()
    for family in ServiceCollector(context.store).collect():
        for sample in family.samples:
            if sample.value and sample.name in (
                "bayesq_classified_total",
                "bayesq_feedback_total",
                "bayesq_model_examples",
            ):
                told = [
                    f'{name}="{value}"'
                    for name, value in sample.labels.items()
                    if name in ("status", "outcome")
                ]
                totals[sample.name + "".join(f"{{{each}}}" for each in told)] += int(sample.value)
    return totals
