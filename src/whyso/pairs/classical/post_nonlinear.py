"""The post-nonlinear model y = g(f(x) + noise), with g invertible (Zhang and Hyvärinen 2009).

The noise is h(y) − f(x), where h undoes g. Its mutual information with x is, up to a constant, its entropy
less the mean of log h'(y). That is minimised with h a rising spline, and what dependence is left is the cost.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from whyso.pairs.classical.additive import dependence
from whyso.pairs.classical.mixture import responsibilities
from whyso.regression.vectors import Doubles

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

_PIECES = 8
_ROWS_PER_PIECE = 25
_FIRST_NOISE = np.array([[0, 0, 0], [-0.8, 0, 0.8], [-0.6, -0.6, -0.6]])
"""The logits, means and log variances of a mixture that is close to the standard Gaussian."""


def post_nonlinear_cost(x: Doubles, y: Doubles) -> float:
    from scipy.optimize import minimize

    curves, spline = _orthonormal(_splines(x)(x)), _splines(y)
    # Sums of the later splines rise from 0 to 1, so any positive mix of them is invertible.
    ramps, slopes = (np.cumsum(spline(y, order)[:, :0:-1], axis=1) for order in (0, 1))
    unexplained = ramps - curves @ (curves.T @ ramps) / len(x)
    rises = _gaussian_rises(unexplained, slopes)
    terms = np.column_stack([unexplained * rises, curves])
    start = np.concatenate([np.ones_like(rises), np.zeros(curves.shape[1]), _FIRST_NOISE.ravel()])
    bounds = [(1e-3, None)] * len(rises) + [(None, None)] * curves.shape[1] + [(-4, 4)] * _FIRST_NOISE.size
    found = minimize(
        _information, start, (terms, slopes * rises), jac=True, bounds=bounds, options={"maxiter": 100}
    )
    return dependence(x, terms @ found.x[: terms.shape[1]])


def _splines(values: Doubles) -> "BSpline":
    """All the cubic B-splines with knots at quantiles."""
    from scipy.interpolate import BSpline

    pieces = np.clip(len(values) // _ROWS_PER_PIECE, 1, _PIECES)
    knots = np.pad(np.unique(np.quantile(values, np.linspace(0, 1, pieces + 1))), 3, mode="edge")
    return BSpline(knots, np.eye(len(knots) - 4), 3)


def _orthonormal(columns: Doubles) -> Doubles:
    return np.asarray(np.linalg.qr(columns)[0] * np.sqrt(len(columns)))


def _gaussian_rises(unexplained: Doubles, slopes: Doubles) -> Doubles:
    """The weights of the ramps if the noise is standard Gaussian. That has one minimum, so it goes first."""
    from scipy.optimize import minimize

    covariance = unexplained.T @ unexplained / len(slopes) + 1e-10 * np.eye(slopes.shape[1])

    def loss(logs: Doubles) -> tuple[float, Doubles]:
        rises = np.exp(logs)
        pull, slope = covariance @ rises, slopes @ rises
        return rises @ pull / 2 - np.log(slope).mean(), rises * (pull - (1 / slope) @ slopes / len(slope))

    size = len(covariance)
    return np.asarray(np.exp(minimize(loss, np.zeros(size), jac=True, bounds=[(-4, 12)] * size).x))


def _information(parameters: Doubles, terms: Doubles, slopes: Doubles) -> tuple[float, Doubles]:
    """The objective and its gradient, with the noise's density a Gaussian mixture that is learnt too."""
    rows, size = terms.shape
    noise, slope = terms @ parameters[:size], slopes @ parameters[: slopes.shape[1]]
    logits, means, log_variances = parameters[size:].reshape(_FIRST_NOISE.shape)
    shares, variances = softmax(logits), np.exp(log_variances)
    parts, log_density = responsibilities(noise, shares, means, variances)
    offsets = noise - means[:, None]
    pulls = parts * offsets / variances[:, None]
    by_term = pulls.sum(axis=0) @ terms
    by_term[: slopes.shape[1]] -= (1 / slope) @ slopes
    by_noise = np.stack([shares[:, None] - parts, -pulls, (parts - pulls * offsets) / 2]).sum(axis=2)
    return float(-np.mean(log_density + np.log(slope))), np.append(by_term, by_noise) / rows
