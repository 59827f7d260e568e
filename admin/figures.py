"""What a model's last tuning says about it, for the commands that report it."""

from typing import Any

from bayesq.model_store.storage.metadata import ModelMetadata


def tuning_figures(metadata: ModelMetadata) -> dict[str, Any]:
    tuning, threshold = metadata.options.tuning, metadata.options.effective_threshold()
    measured = tuning is not None and tuning.accuracy is not None
    cutoff = tuning.at(threshold) if tuning else None
    answered = (cutoff.answered if cutoff else 0.0) if measured else None
    return {
        "threshold": min(threshold, 1.0),
        "target_precision": metadata.options.target_precision,
        "loo_accuracy": tuning.accuracy if tuning else None,
        "loo_precision": cutoff.precision if cutoff else None,
        "answered": answered,
        "unsure_rate": None if answered is None else 1 - answered,
    }


def describe_tuning(metadata: ModelMetadata) -> str:
    figures, tuning = tuning_figures(metadata), metadata.options.tuning
    sizes = list(metadata.state.generation.sizes().values())
    if len(sizes) < 2:
        return "Every answer is unsure until it has two labels."
    if max(sizes) == 1:
        return "Its accuracy cannot be measured until labels have more than one example."
    if not tuning or tuning.accuracy is None:
        return "It is not tuned yet: workers do that from 20 examples, `bayesq model tune` at once."
    earlier = f" when it had {tuning.examples:,} examples" * (tuning.examples != sum(sizes))
    precision = figures["loo_precision"]
    return (
        f"Leave-one-out accuracy {tuning.accuracy:.1%}{earlier}. "
        f"At confidence {figures['threshold']:g}, {figures['unsure_rate']:.1%} of texts are unsure"
        + ("." if precision is None else f", and {precision:.1%} of the other answers are right.")
    )
