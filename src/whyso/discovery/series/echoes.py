"""Lagged links that only repeat another, because the effect's noise has a memory.

If y = c x + u, and u keeps a share a of its last value, then y = c x - a c x[t-1] + a y[t-1] + noise. The
link from x[t-1] is an echo: it adds nothing to the story, and its coefficient follows from the other two.
"""

import math
from collections.abc import Sequence

import numpy as np

from whyso.discovery.series.lagging import Lagging
from whyso.discovery.series.survey import regression
from whyso.regression.vectors import Doubles

TOLERANCE = 0.2
"""The share by which an echo's coefficient may miss, beyond chance."""


def echoes(
    correlation: Doubles, rows: int, effect: int, parents: Sequence[int], lagging: Lagging
) -> set[int]:
    """The parents whose coefficients are just what the effect's own lags make of an earlier link."""
    if len(parents) < 3:
        return set()
    weights, left = regression(correlation, effect, parents)
    inverse = np.linalg.inv(correlation[np.ix_(parents, parents)] + 1e-9 * np.eye(len(parents)))
    covariance = inverse * left / rows
    place = {lagging.origin(parent): at for at, parent in enumerate(parents)}
    found = set()
    for (cause, lag), at in place.items():
        first = min(other for variable, other in place if variable == cause)
        if cause == effect or (memory := place.get((effect, lag - first))) is None:
            continue
        start = place[cause, first]
        slopes = np.zeros(len(parents))
        slopes[[at, start, memory]] = 1, weights[memory], weights[start]
        expected = -weights[start] * weights[memory]
        room = max(2.5 * math.sqrt(max(float(slopes @ covariance @ slopes), 0)), TOLERANCE * abs(expected))
        if abs(weights[at] - expected) < min(room, 0.7 * abs(expected)):
            found.add(parents[at])
    return found
