"""A star's own slow changes, as a penalised spline that is fitted jointly with whatever else is asked.

The penalty makes the trend a Gaussian process, so a dip is measured by generalised least squares: the part
of it that the trend could mimic adds to its error, and takes nothing from its depth.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.ndimage import median_filter

from whyso.display.plotting import Numbers
from whyso.learning.astro.noise import cadence_of, spread

Flags = NDArray[np.bool_]

_ORDER = 3
_KNOT_DAYS = 0.04
_CUTOFFS = np.geomspace(6, 200, 13)
"""In knots: the period of the wave that the trend follows halfway."""


def stretches(time: Numbers) -> NDArray[np.intp]:
    """The number of each cadence's run. The trend starts afresh after a long gap."""
    return np.cumsum(np.diff(time, prepend=time[0]) > max(0.5, 10 * cadence_of(time)))


class Splines:
    def __init__(self, time: Numbers) -> None:
        self.cadence = cadence_of(time)
        self.step = max(_KNOT_DAYS, 2 * self.cadence)
        self.day = min(round(0.5 / self.cadence), len(time) // 2) * 2 + 1
        run = stretches(time)
        starts = np.flatnonzero(np.diff(run, prepend=-1))
        within = (time - time[starts][run]) / self.step
        sizes = np.maximum.reduceat(within, starts).astype(int) + 4
        places = within + (np.cumsum(sizes) - sizes)[run]
        self.basis = BSpline.design_matrix(places, np.arange(-3.0, sizes.sum() + 1), 3)
        self.transposed = self.basis.T.tocsr()
        owner = np.repeat(np.arange(len(sizes)), sizes)
        inside = (owner[_ORDER:] == owner[:-_ORDER]).astype(float)
        differences = sparse.diags_array(
            [weight * inside for weight in (-1, 3, -3, 1)], offsets=range(4), shape=(len(inside), len(owner))
        )
        self.penalty, self.rank = _banded(differences.T @ differences), inside.sum()


class Trend:
    """The spline and the free `columns`, ready to be taken from any series. A weight of 0 hides a cadence."""

    def __init__(self, splines: Splines, weights: Numbers, columns: Numbers, knots: float, gram: Numbers):
        self.splines, self.weights, self.cutoff = splines, weights, knots * splines.step
        stiffness = gram.sum() / gram.shape[1] * (knots / (2 * np.pi)) ** (2 * _ORDER)
        system = gram + stiffness * splines.penalty
        system[0] += 1e-9 + 1e-14 * stiffness  # a run may hold too few cadences to fix its parabola
        self._factor = cholesky_banded(system, lower=True)
        rest = self._unsmooth(columns)
        sizes, turns = np.linalg.eigh((columns.T * weights) @ rest + 1e-6 * np.eye(columns.shape[1]))
        sizes = np.maximum(sizes, 1e-6)
        self._columns = rest @ (turns / np.sqrt(sizes))
        self._volume = (
            2 * np.log(self._factor[0]).sum() - splines.rank * np.log(stiffness) + np.log(sizes).sum()
        )

    def residuals(self, values: Numbers) -> Numbers:
        """Of one series, or of each column of a matrix."""
        return np.asarray(
            self._unsmooth(values) - self._columns @ (self._columns.T @ (values.T * self.weights).T)
        )

    def surprise(self, flux: Numbers) -> float:
        """Twice the negative restricted log-likelihood, at the best noise level."""
        misfit = max(float((flux * self.weights) @ self.residuals(flux)), 1e-30)
        return float(np.count_nonzero(self.weights) * np.log(misfit) + self._volume)

    def _unsmooth(self, values: Numbers) -> Numbers:
        if not values.size:
            return values
        sums = self.splines.transposed @ (values.T * self.weights).T
        return np.asarray(
            values - self.splines.basis @ cho_solve_banded((self._factor, True), sums, False, False)
        )


class Fit:
    """A series under the trend whose stiffness suits it. Flares are hidden.

    The stiffness and the noise are judged away from `dips`, which still count when a shape is measured.
    """

    def __init__(self, splines: Splines, flux: Numbers, weights: Numbers, columns: Numbers, dips: Flags):
        quiet = weights * ~dips if np.mean(weights * ~dips > 0) > 0.2 else weights
        flares = np.zeros(len(flux), dtype=bool)
        raised = flux - median_filter(flux, splines.day, mode="nearest")
        for _ in range(2):
            gram = _gram(splines, quiet * ~flares)
            trends = (Trend(splines, quiet * ~flares, columns, knots, gram) for knots in _CUTOFFS)
            trend = min(trends, key=lambda trend: trend.surprise(flux))
            residuals = trend.residuals(flux)
            scores = residuals * np.sqrt(quiet)
            # The trend sags into a dip that is not yet hidden, and its shoulders must not pass for flares.
            flares = (scores > 4.5 * spread(scores[quiet > 0])) & (raised > residuals / 2)
            if not flares.any():
                break
        knots = trend.cutoff / splines.step
        weights = weights * ~flares
        self.trend = Trend(splines, weights, columns, knots, _gram(splines, weights))
        self.weights, self.residuals = weights, self.trend.residuals(flux)
        self.calm = np.where(quiet * ~flares > 0, scores * np.sqrt(quiet), 0)
        """The weighted residuals of a fit that saw no dips, and 0 at them."""
        self.quiet = quiet * ~flares
        # Without a floor, a noiseless series would show the spline's own tiny errors as dips.
        self.noise = max(spread(scores[quiet > 0]), 1e-3 * spread(flux), 1e-6)

    def measure(self, shape: Numbers) -> tuple[float, float]:
        """How much of the shape the series holds, and that amount over its error."""
        weighted = shape * self.weights
        size = weighted @ self.trend.residuals(shape)
        if size <= 1e-6 * (weighted @ shape):
            return 0.0, 0.0
        amount = weighted @ self.residuals / size
        return float(amount), float(amount * np.sqrt(size) / self.noise)

    def gain(self, shapes: Numbers) -> float:
        """The fall in chi-squared if the columns of `shapes` join the fit."""
        weighted = shapes.T * self.weights
        sums = weighted @ self.residuals
        return float(
            sums @ np.linalg.pinv(weighted @ self.trend.residuals(shapes), 1e-8) @ sums / self.noise**2
        )


def _gram(splines: Splines, weights: Numbers) -> Numbers:
    return _banded(splines.transposed.multiply(weights) @ splines.basis)


def _banded(matrix: sparse.sparray) -> Numbers:
    return np.array([np.r_[matrix.diagonal(below), np.zeros(below)] for below in range(4)])
