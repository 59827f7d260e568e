"""Draws an evaluation: its confusion matrix beside its reliability diagram."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesq.cli.terminal import safe, tell
from bayesq.model_store.tuning.evaluation import BINS, Report

_MOST_LABELS = 40
_ENOUGH_TEXTS = 10
_HOLLOW: dict[str, Any] = {"label": f"of under {_ENOUGH_TEXTS} texts", "ls": "", "mfc": "white"}


def draw(report: Report, path: Path) -> None:
    by_errors = sorted(
        report.labels, key=lambda name: -report.labels[name].fn - report.labels[name].fp
    )
    labels = sorted(by_errors[:_MOST_LABELS])
    names = [safe(label, 32) for label in labels]
    fonts, missing = _fonts_for("".join(names))
    if missing:
        tell(
            "Warning: no installed font has all the labels' characters, so they are numbered in "
            "the order of the table; install one such as Noto Sans CJK"
        )
        numbers = {label: number for number, label in enumerate(report.labels, 1)}
        names = [
            f"#{numbers[label]}" if missing & set(label) else name
            for label, name in zip(labels, names, strict=True)
        ]
    with (
        matplotlib.rc_context({"font.family": fonts, "text.parse_math": False}),
        warnings.catch_warnings(action="ignore"),
    ):
        side = max(5, 3 + 0.25 * len(labels))
        figure = Figure(figsize=(side + 5, side), layout="constrained")
        matrix, reliability = figure.subplots(1, 2, width_ratios=[side, 4.5])
        _confusion_matrix(matrix, report, labels, names)
        _reliability_diagram(reliability, report)
        figure.savefig(path, dpi=120, bbox_inches="tight")


def _confusion_matrix(axes: Axes, report: Report, labels: list[str], names: list[str]) -> None:
    place = {label: index for index, label in enumerate(labels)}
    counts = np.diag([report.labels[label].tp for label in labels])
    for each in report.confusions:
        if each.label in place and each.predicted in place:
            counts[place[each.label], place[each.predicted]] = each.count
    sizes = [max(report.labels[label].tp + report.labels[label].fn, 1) for label in labels]
    shares = counts / np.array(sizes)[:, None]
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.35 else "black"
        axes.text(
            column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=7
        )
    axes.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", size=8
    )
    axes.set_yticks(range(len(names)), names, size=8)
    some = (
        f", the {len(labels)} labels with most errors" if len(labels) < len(report.labels) else ""
    )
    axes.set(
        xlabel="predicted", ylabel="right label", title=f"Accuracy {report.accuracy:.1%}{some}"
    )


def _reliability_diagram(axes: Axes, report: Report) -> None:
    filled = [each for each in report.reliability if each.count]
    edges, shares = (
        np.arange(BINS) / BINS,
        [each.count / report.examples for each in report.reliability],
    )
    axes.bar(
        edges,
        shares,
        1 / BINS,
        align="edge",
        color="0.88",
        edgecolor="white",
        label="share of texts",
    )
    axes.plot([0, 1], [0, 1], "--", color="0.5", label="ideal")
    # A bin of a few texts says little, so it stays off the line.
    for enough, style in (True, {"label": "accuracy"}), (False, _HOLLOW):
        bins = [each for each in filled if (each.count >= _ENOUGH_TEXTS) == enough]
        points = [each.confidence for each in bins], [each.accuracy for each in bins]
        if bins:
            axes.plot(*points, color="C0", marker="o", clip_on=False, **style)
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1),
        aspect="equal",
        xlabel="confidence",
        title=f"Calibration error {report.ece:.3f}",
    )
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False)


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Installed fonts that between them draw the text, and the characters that none has."""
    default = font_manager.findfont("DejaVu Sans")
    # The system is asked anew, since Matplotlib's own list misses fonts installed after it.
    installed = sorted(
        font_manager.findSystemFonts(), key=lambda path: ("Bold" in path, "Serif" in path, path)
    )
    families, missing = [], set(text) | {"a"}
    for path in (default, *installed):
        try:
            font = font_manager.get_font(path)
            if drawn := {char for char in missing if font.get_char_index(ord(char))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= drawn
        except (RuntimeError, OSError):  # a font that FreeType cannot scale
            continue
        if not missing:
            break
    return families, missing
