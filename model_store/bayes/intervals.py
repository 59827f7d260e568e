"""How far a share that was measured on a sample may be from the true one."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)


class Interval(NamedTuple):
    low: float
    high: float


def interval(share: float, sample_size: float) -> Interval:
    """Wilson's 95% interval, which also holds for small samples and for shares near 0 or 1."""
    if sample_size <= 0:
        return Interval(0.0, 1.0)
    pull = _Z * _Z / sample_size
    centre = (share + pull / 2) / (1 + pull)
    spread = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    # Rounding must not take the measured share out of its own interval.
    return Interval(min(max(centre - spread, 0.0), share), max(min(centre + spread, 1.0), share))


def in_words(share: float, sample_size: float) -> str:
    low, high = interval(share, sample_size)
    return f"{share:.1%} (95% interval {low:.1%} to {high:.1%})"
