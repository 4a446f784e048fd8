"""One hidden factor behind two numbers: x = f(h) + noise and y = g(h) + noise, fitted by EM on a grid.

A cause is the special case with no noise on its own side. So the noise that the fit puts on each side, and
what it gains over fits that allow none, tell a curve blurred both ways from a function.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from whyso.regression.vectors import Doubles

BINS = 32
REACH = 4.0
"""The grid's half width, in standard deviations."""
STEPS = 25
DEGREE = 6
FIRST_NOISE = 0.25
"""The share of its variance that a side starts with as noise, where the factor starts as that side."""
LEAST_LOG_CHANCE = -9
"""A floor that stands for heavy tails, so that a few far rows do not decide."""

_WIDTH = 2 * REACH / BINS
_CENTRES = (np.arange(BINS) + 0.5) * _WIDTH - REACH
_CURVES = chebvander(np.tanh(_CENTRES / 2.5) / np.tanh(REACH / 2.5), DEGREE)
_RIDGE = 1e-2 * np.eye(DEGREE + 1)
# By side and fit. Four fits run as a batch: the factor is x, is y, starts as x, and starts as y.
_IS_EXACT = np.eye(2, 4, dtype=bool)
_IS_START = np.eye(2, 4, 2, dtype=bool)


class Factor(NamedTuple):
    """What a hidden factor gains, in nats, and the shares of variance that it leaves as noise."""

    over_forward: float
    over_backward: float
    over_independence: float
    x_noise: float
    y_noise: float


def fit_factor(pair: Doubles) -> Factor:
    """`pair` has two standardised rows. After they are counted, the work does not grow with their length."""
    cells = np.clip((pair + REACH) / _WIDTH, 0, BINS - 1).astype(np.intp)
    counts = np.bincount(cells[0] * BINS + cells[1], minlength=BINS**2).reshape(BINS, BINS)
    rows = pair.shape[1]
    # Expected counts by side, fit, the factor's value and the side's bin.
    expected = np.array(
        [[np.diag(counts.sum(axis=1)), counts.T] * 2, [counts, np.diag(counts.sum(axis=0))] * 2]
    )
    for step in range(STEPS):
        mass = expected[0].sum(axis=2) + 1e-3
        gram = (_CURVES.T * mass[:, None]) @ _CURVES + _RIDGE
        weights = np.linalg.solve(gram, _CURVES.T @ (expected @ _CENTRES).transpose(1, 2, 0))
        means = (_CURVES @ weights).transpose(2, 0, 1)
        means[_IS_EXACT] = _CENTRES
        if not step:
            means[_IS_START] *= np.sqrt(1 - FIRST_NOISE)
        squares = (_CENTRES - means[..., None]) ** 2
        variances = np.maximum((expected * squares).sum(axis=(2, 3)) / rows, (_WIDTH / 2) ** 2)
        variances[_IS_EXACT] = (_WIDTH / 4) ** 2
        if not step:
            variances[_IS_START] = FIRST_NOISE
        chances = np.exp(np.maximum(squares * (-0.5 / variances)[..., None, None], LEAST_LOG_CHANCE))
        chances /= chances.sum(axis=3, keepdims=True)
        shares = chances * (mass / rows)[..., None]
        joint = shares[0].transpose(0, 2, 1) @ chances[1]
        ratio = counts / joint
        expected = shares * np.array([chances[1] @ ratio.transpose(0, 2, 1), chances[0] @ ratio])
    fits = (counts * np.log(joint)).sum(axis=(1, 2))
    best = 2 + int(np.argmax(fits[2:]))
    independent = np.sum(counts * np.log(np.outer(joint[best].sum(axis=1), joint[best].sum(axis=0))))
    return Factor(*(fits[best] - np.array([*fits[:2], independent])), *variances[:, best])
