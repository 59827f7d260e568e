"""How good a model is: on a labelled file, or on its own examples."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bayesq.files import Row, Source, survey
from bayesq.model_store.storage.examples import Example
from bayesq.model_store.storage.store import Store
from bayesq.model_store.tuning import evaluation
from bayesq.model_store.tuning.evaluation import Report, Trial
from bayesq.producer import BayesqError, Client
from bayesq.producer.client import Text

_SUSPECTS = 20


class Evaluation(NamedTuple):
    report: Report
    details: dict[str, Any]
    warnings: list[str]


def on_file(
    store: Store, client: Client, source: Source, advance: Callable[[float], None]
) -> Evaluation:
    """Learns and retains nothing."""
    learned = {_content(example) for _, example in store.walk(client.model)}
    metadata = store.metadata(client.model)
    truths, counts = deque[str](), {"overlap": 0, "skipped": 0}

    def texts() -> Iterator[Text]:
        for row in source:
            if row.problem or row.label is None:
                counts["skipped"] += 1
            else:
                counts["overlap"] += _content(row) in learned
                truths.append(metadata.options.current_name(row.label))
                yield {"text": row.text, "fields": row.fields} if row.fields else row.text

    def trials() -> Iterator[Trial]:
        for done, result in enumerate(client.classify_many(texts(), dry=True)):
            if result.code in ("unknown_model", "damaged_model"):
                raise BayesqError(result.error)
            if done % 1024 == 0:
                advance(source.progress)
            yield Trial(truths.popleft(), result.label, result.confidence, result.status == "ok")

    report = evaluation.evaluate(trials())
    if not report.examples:
        survey(source)  # fails with the cause
    known = metadata.answerable_labels()
    strange = sum(each.fn for label, each in report.labels.items() if label not in known)
    warnings = (
        counts["skipped"]
        and f"{counts['skipped']:,} rows were skipped: `bayesq train --dry-run` says which and why",
        strange and f"{strange:,} texts have a label that the model does not know or has retired",
        counts["overlap"]
        and (
            f"the file overlaps what was learned: {counts['overlap']:,} of its "
            f"{report.examples:,} texts are stored examples, which flatters the figures"
        ),
    )
    return Evaluation(report, dict(counts), [str(each) for each in warnings if each])


def _content(each: Row | Example) -> int:
    return hash((each.text, frozenset(each.fields.items())))


def on_examples(store: Store, model: str, advance: Callable[[float], None]) -> Evaluation:
    """Leave-one-out. Its `suspects` are the examples most likely mislabelled."""
    # Imported here, since Numba takes a while to load.
    from bayesq.model_store.storage.replica import Replica
    from bayesq.model_store.tuning import leave_one_out

    total = sum(store.metadata(model).answerable_labels().values())
    if not total:
        raise BayesqError("the model has no examples, or only those of retired labels")
    worst: list[tuple[float, str, dict[str, Any]]] = []

    def trials() -> Iterator[Trial]:
        judged = leave_one_out.trials(store, Replica.load(store, model))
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

    report = evaluation.evaluate(trials())
    suspects = [suspect for _, _, suspect in sorted(worst, reverse=True)]
    return Evaluation(report, {"suspects": suspects}, [])
