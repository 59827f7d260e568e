"""What a model's last tuning says about it, for the commands that report it."""

from typing import Any

from bayesq.model_store.bayes.intervals import in_words, interval
from bayesq.model_store.storage.metadata import DEFAULT_THRESHOLD, ModelMetadata, Tuning


def tuning_figures(metadata: ModelMetadata) -> dict[str, Any]:
    options = metadata.options
    threshold, chosen = options.effective_threshold(), options.threshold_for_target()
    tuning = options.tuning or Tuning(0, 0)
    accuracy, size, cutoff = tuning.accuracy, tuning.sample_size, tuning.at(threshold)
    answered = None if accuracy is None else cutoff.answered if cutoff else 0.0
    return {
        "threshold": min(threshold, 1.0),
        "target_precision": options.target_precision,
        "target_proven": chosen and chosen.is_proven,
        "loo_accuracy": accuracy,
        "loo_accuracy_interval": None if accuracy is None else interval(accuracy, size),
        "loo_precision": cutoff and cutoff.precision,
        "loo_precision_interval": cutoff and interval(cutoff.precision, cutoff.answered * size),
        "answered": answered,
        "unsure_rate": None if answered is None else 1 - answered,
    }


def describe_tuning(metadata: ModelMetadata) -> str:
    figures, tuning = tuning_figures(metadata), metadata.options.tuning
    sizes = list(metadata.answerable_labels().values())
    if len(sizes) < 2:
        return "Every answer is unsure until two labels have examples."
    if max(sizes) == 1:
        return "Its accuracy cannot be measured until labels have more than one example."
    if not tuning or tuning.accuracy is None:
        return "It is not tuned yet: workers do that from 20 examples, `bayesq model tune` at once."
    has_grown = tuning.examples != metadata.state.examples
    earlier = f" when it had {tuning.examples:,} examples" * has_grown
    threshold, size = figures["threshold"], tuning.sample_size
    unsure = f"At confidence {threshold:g}, {figures['unsure_rate']:.1%} of texts are unsure"
    if figures["loo_precision"] is not None:
        precision = in_words(figures["loo_precision"], figures["answered"] * size)
        unsure += f", and {precision} of the other answers are right"
    lines = [f"Leave-one-out accuracy {in_words(tuning.accuracy, size)}{earlier}.", f"{unsure}."]
    if figures["target_proven"] is False:
        lines.append(_unproven(figures["target_precision"], metadata.options.effective_threshold()))
    return " ".join(lines)


def _unproven(target: float, threshold: float) -> str:
    if threshold > 1:
        return f"No threshold reaches a precision of {target:g}, so every answer is unsure."
    return (
        f"There are too few examples to show a precision of {target:g}. Until there are enough, "
        f"the threshold stays at or above the default, {DEFAULT_THRESHOLD:g}."
    )
