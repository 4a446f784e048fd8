"""What it should cost to leave the linear Gaussian model."""

import math
from collections.abc import Sequence

import numpy as np

from whyso.scores.evidence import Score

DEPARTURE_COST = 7.0


def departure_cost(score: Score, parents: Sequence[Sequence[int]]) -> float:
    """High if the linear Gaussian model fits nearly every column, and near zero if it fits few.

    Among the thousands of families that a search tries, some look curved by chance. In a linear world
    those would decide which graph wins.
    """
    plain = score.with_settings(departure_cost=math.inf)
    numeric = np.flatnonzero(score.evidence.levels[: len(parents)] == 0)
    sample = numeric[:: len(numeric) // 40 + 1]
    fits = [score(node, parents[node]) < plain(node, parents[node]) + DEPARTURE_COST for node in sample]
    return DEPARTURE_COST * float(np.mean(fits)) ** 2 if fits else 0.0
