"""What a model's last tuning says about it, for the commands that report it."""

from typing import Any

from bayesq.model_store.records import Head


def tuning_figures(head: Head) -> dict[str, Any]:
    tuning, threshold = head.options.tuning, head.options.effective_threshold()
    measured = tuning is not None and tuning.accuracy is not None
    cutoff = tuning.at(threshold) if tuning else None
    answered = (cutoff.answered if cutoff else 0.0) if measured else None
    return {
        "threshold": min(threshold, 1.0),
        "target_precision": head.options.target_precision,
        "loo_accuracy": tuning.accuracy if tuning else None,
        "loo_precision": cutoff.precision if cutoff else None,
        "answered": answered,
        "unsure_rate": None if answered is None else 1 - answered,
    }


def describe_tuning(head: Head) -> str:
    figures = tuning_figures(head)
    if figures["loo_accuracy"] is None:
        return "It is not tuned yet: that takes two labels, and `bayesq model tune` or 20 examples."
    precision = figures["loo_precision"]
    return (
        f"Leave-one-out accuracy {figures['loo_accuracy']:.1%}. At confidence "
        f"{figures['threshold']:g}, "
        f"{figures['unsure_rate']:.1%} of texts are unsure and {figures['answered']:.1%} answered"
        + ("." if precision is None else f", {precision:.1%} of those rightly.")
    )
