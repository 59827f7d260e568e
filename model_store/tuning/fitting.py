"""Fits the default model's mixture and confidence scale to held-out scores."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import scipy  # which loads its modules on first use, so a worker starts sooner

from bayesq.model_store.bayes.weights import MIXTURE_SHAPE, untuned_mixture
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.metadata import Cutoff

RIVALS = 11  # labels that an example's own is compared with
# Pulls towards the untuned model; a few dozen examples outweigh it.
_MIXTURE_PENALTY, _SCALE_PENALTY = 2.0, 10.0
_MIN_SCALE = 0.2
_SLICE = 400  # examples
_SMALLEST_SHARE, _HEAVIEST = 0.4, 16  # the cap keeps a stray label from steering the fit
_THRESHOLDS = sorted({*(step / 100 for step in range(100)), 0.995, 0.998, 0.999, 0.9999})


class Page(NamedTuple):
    """Some of the examples that a fit is made to."""

    values: Array  # by example, then by label with the right one first
    weights: Array  # of the examples


def importance(label_sizes: Array) -> Array:
    """The weight of each label's examples.

    Plain accuracy is best served by never predicting a rare label, so a label counts for at
    least a share of the average one.
    """
    weights: Array = np.clip(_SMALLEST_SHARE * label_sizes.mean() / label_sizes, 1, _HEAVIEST)
    return weights.astype(np.float32)


def fit_mixture(terms: Sequence[Page]) -> Array:
    """Each score is split into the mixture's terms."""
    untuned = untuned_mixture().ravel()
    scale = fit_scale([page.values @ untuned.astype(np.float32) for page in terms])
    mixture = _fit(terms, scale * untuned, _MIXTURE_PENALTY)
    return mixture.reshape(MIXTURE_SHAPE)


def fit_scale(scores: Sequence[Array]) -> float:
    """`scores` are pages by example and label, the right label first."""
    pages = [Page(page[:, :, None], np.ones(len(page), np.float32)) for page in scores]
    scale = _fit(pages, np.ones(1), _SCALE_PENALTY)
    return max(float(scale[0]), _MIN_SCALE)


def cutoffs(confidence: Array, right: Array, eligible: Array) -> list[Cutoff]:
    """`eligible` marks the answers that only their confidence can make unsure."""
    found = []
    for threshold in _THRESHOLDS:
        answered = eligible & (confidence >= threshold)
        if answered.any():
            found.append(Cutoff(threshold, float(right[answered].mean()), float(answered.mean())))
    return found


def _fit(pages: Sequence[Page], start: Array, penalty: float) -> Array:
    """Minimises log loss by Newton's method.

    Factors stay at or above zero, so more examples of a word never count against their label.
    """
    best = trial = start
    lowest = np.inf
    for _ in range(20):
        loss = 0.5 * penalty * float(np.square(trial - start).sum())
        gradient, hessian = penalty * (trial - start), penalty * np.eye(len(start))
        for page in _joined(pages):
            page_loss, page_gradient, page_hessian = _derivatives(*page, trial)
            loss, gradient, hessian = (
                loss + page_loss,
                gradient + page_gradient,
                hessian + page_hessian,
            )
        if not loss < lowest:
            trial = (trial + best) / 2
            continue
        settled, best, lowest = lowest - loss < 2e-4 * loss, trial, loss
        if settled:
            break
        # A little damping keeps rounding errors from making the matrix indefinite.
        root = np.linalg.cholesky(hessian + 1e-6 * hessian.max() * np.eye(len(start))).T
        trial = scipy.optimize.nnls(
            root, root @ best - np.linalg.solve(root.T, gradient), maxiter=10_000
        )[0]
    return best


def _joined(pages: Sequence[Page]) -> Iterator[Page]:
    """Long texts come a few to a page, which is too few for NumPy to be quick on."""
    step = max(1, _SLICE * len(pages) // max(sum(len(page.weights) for page in pages), 1))
    for _, grouped in groupby(pages, lambda page: page.values.shape[1]):  # labels may have come
        alike = list(grouped)
        for start in range(0, len(alike), step):
            yield Page(*map(np.concatenate, zip(*alike[start : start + step], strict=True)))


def _derivatives(terms: Array, weights: Array, factors: Array) -> tuple[float, Array, Array]:
    scores = terms @ factors.astype(np.float32)
    scores -= scores.max(1)[:, None]
    shares = np.exp(scores)
    totals = shares.sum(1)
    shares /= totals[:, None]
    centred = terms - shares[:, None, :] @ terms
    spread = (centred * np.sqrt(shares * weights[:, None])[:, :, None]).reshape(-1, len(factors))
    return (
        float(weights @ (np.log(totals) - scores[:, 0])),
        -weights @ centred[:, 0],
        spread.T @ spread,
    )
