"""Gaussian priors on blocks of coefficients, with each block's variance chosen by the evidence."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from whyso.regression.features import Doubles

FIXED = 0
"""The block whose variances stay as they are given."""
MOST_ROUNDS = 15


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A loss near the coefficients `at`."""

    at: Doubles
    curvature: Doubles
    descent: Doubles
    """Minus the gradient."""
    squares: float | None
    """The sum of squared residuals, or None if the loss is a likelihood with no free scale."""
    rows: int

    def take(self, kept: NDArray[np.bool_]) -> Self:
        """The same with the other coefficients held at zero."""
        step = np.where(kept, 0, -self.at)
        descent = (self.descent - self.curvature @ step)[kept]
        squares = None if self.squares is None else self._squares_after(step)
        curvature = self.curvature[np.ix_(kept, kept)]
        return replace(self, at=self.at[kept], curvature=curvature, descent=descent, squares=squares)

    def solve(self, penalty: Doubles) -> "Posterior":
        # The damping is for columns that repeat each other.
        factor, failed = dpotrf(self.curvature + np.diag(penalty + 1e-11 * self.curvature.diagonal()))
        if failed:
            raise np.linalg.LinAlgError("The penalised curvature is not positive definite.")
        step = dpotrs(factor, self.descent - penalty * self.at)[0]
        upper = dpotri(factor)[0]
        inverse = upper + upper.T
        inverse.flat[:: len(step) + 1] /= 2
        freedoms = (1 - penalty * inverse.diagonal()).clip(1e-12, 1)
        dispersion = 1.0
        if self.squares is not None:
            # With a coefficient for every row, a perfect fit says nothing about the noise.
            least = (0.1 if len(step) > self.rows - 2 else 1e-14) * self.squares / self.rows + 1e-200
            dispersion = max(self._squares_after(step) / max(self.rows - freedoms.sum(), 1), least)
        return Posterior(self.at + step, inverse, penalty, freedoms, dispersion)

    def _squares_after(self, step: Doubles) -> float:
        return max((self.squares or 0) - float(step @ (2 * self.descent - self.curvature @ step)), 0)


@dataclass(frozen=True, eq=False)
class Posterior:
    coefficients: Doubles
    inverse: Doubles
    """Of the penalised curvature. Times the dispersion, it is the covariance."""
    penalty: Doubles
    freedoms: Doubles
    """How far the data, and not the prior, settle each coefficient."""
    dispersion: float


@dataclass(frozen=True, eq=False)
class Prior:
    """For each coefficient: its variance, its block, and the log evidence that the block must earn."""

    variances: Doubles
    blocks: NDArray[np.intp]
    prices: Doubles

    def take(self, kept: NDArray[Any]) -> "Prior":
        return Prior(self.variances[kept], self.blocks[kept], self.prices[kept])

    def tune(
        self, loss: Quadratic, rounds: int = MOST_ROUNDS, least: float = 0.0
    ) -> tuple["Prior", Posterior]:
        """MacKay's fixed point for the factor on each block's variances, down to a floor.

        With `least` at 1, a block keeps about one effective coefficient, and an eighth of the others.
        """
        counts = np.bincount(self.blocks)
        floors = np.minimum(least * (0.8 + 0.12 * counts), 0.9 * counts)
        variances = self.variances
        start = 1.0 if loss.squares is None else loss.squares / loss.rows + 1e-200
        posterior = loss.solve(start / variances)
        for _ in range(rounds):
            sizes = np.bincount(self.blocks, posterior.coefficients**2 / variances)
            freedoms = np.bincount(self.blocks, posterior.freedoms)
            factors = (sizes / np.maximum(freedoms, 1e-12)).clip(1e-4, 30)
            factors = np.maximum(factors, np.minimum(floors / np.maximum(freedoms, 1e-12), 100))
            factors[(freedoms < 0.01) & (factors < 1)] = factors[FIXED] = 1
            variances = variances * factors[self.blocks]
            before, posterior = posterior, loss.solve(posterior.dispersion / variances)
            moved = np.abs(np.bincount(self.blocks, posterior.freedoms) - freedoms)
            if (
                moved < 0.03 * freedoms + (0 if least else 0.05) + 1e-6
            ).all() and posterior.dispersion > 0.9 * before.dispersion:
                break
        return replace(self, variances=variances), posterior

    def earning(self, posterior: Posterior) -> NDArray[np.bool_]:
        """The coefficients whose blocks earn their price, by the Savage–Dickey ratio.

        Blocks go one at a time, weakest first, so that of two that say the same, one stays.
        """
        precisions = np.sqrt(posterior.penalty / posterior.dispersion)
        means = posterior.coefficients * precisions
        covariance = posterior.inverse * posterior.dispersion * np.outer(precisions, precisions)
        kept = np.ones(len(means), bool)
        strengths = np.bincount(self.blocks, posterior.freedoms)
        for block in sorted(set(self.blocks[np.isfinite(self.prices)]), key=lambda block: strengths[block]):
            own = np.flatnonzero(self.blocks == block)
            variances, directions = np.linalg.eigh(covariance[np.ix_(own, own)])
            variances = variances.clip(1e-15)
            whitening = directions / np.sqrt(variances)
            scores = means[own] @ whitening
            if (scores @ scores + np.log(variances).sum()) / 2 < self.prices[own[0]]:
                kept[own] = False
                shared = covariance[:, own] @ whitening
                means, covariance = means - shared @ scores, covariance - shared @ shared.T
        return kept
