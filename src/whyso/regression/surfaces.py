"""A penalised regression on a basis, and Newton's method for fitting one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whyso.regression.features import Basis, Design, Doubles
from whyso.regression.losses import Loss
from whyso.regression.shrinkage import Posterior, Prior, Quadratic

MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Surface:
    basis: Basis
    coefficients: Doubles
    """By output and feature."""
    penalty: Doubles
    """The weight on each coefficient's square."""
    freedom: float
    """The effective number of coefficients."""

    @classmethod
    def of(cls, basis: Basis, posterior: Posterior) -> Self:
        coefficients, penalty = (
            a.reshape(-1, len(basis)) for a in (posterior.coefficients, posterior.penalty)
        )
        return cls(basis, coefficients, penalty, float(posterior.freedoms.sum()))

    def __call__(self, columns: Doubles) -> Doubles:
        """By output and case."""
        return np.hstack([self.coefficients @ features for _, features in Design(self.basis, columns)])

    def refit(self, columns: Doubles, loss: Loss) -> Self:
        """The same features and penalty on other cases."""
        design = Design(self.basis, columns, loss.outputs)
        return self.of(self.basis, descend(design, loss, self.coefficients.ravel(), self.penalty.ravel())[2])

    def moved(self, step: Doubles) -> Self:
        return replace(self, coefficients=self.coefficients + step.reshape(self.coefficients.shape))


def expand(design: Design, loss: Loss, at: Doubles) -> Quadratic:
    curvature, descent, squares = np.zeros((len(at), len(at))), np.zeros(len(at)), 0.0
    for rows, features in design:
        fitted = at.reshape(loss.outputs, -1) @ features
        residuals = loss.residuals(fitted, rows)
        curvature += loss.curvature(features, fitted, rows)
        descent += (residuals @ features.T).ravel()
        if loss.has_free_scale:
            squares += float(np.sum(residuals**2 / loss.weights(fitted, rows)))
    return Quadratic(at, curvature, descent, squares if loss.has_free_scale else None, len(loss.values))


def descend(
    design: Design, loss: Loss, at: Doubles, penalty: Doubles | Prior, tolerance: float = 0.1
) -> tuple[Quadratic, Doubles | Prior, Posterior]:
    """The fit under a fixed penalty, or under a prior that is tuned on the way.

    It ends with a step whose square, in standard errors, is under `tolerance`.
    """
    for _ in range(MOST_STEPS):
        near = expand(design, loss, at)
        if not isinstance(penalty, Prior):
            posterior = near.solve(penalty)
        else:
            penalty, posterior = penalty.tune(near) if loss.is_quadratic else penalty.tune(near, 3)
        step = posterior.coefficients - at
        length = step @ near.curvature @ step / posterior.dispersion
        if loss.is_quadratic or length < tolerance:
            break
        before = _objective(design, loss, at, posterior.penalty)
        while length > tolerance and _objective(design, loss, at + step, posterior.penalty) > before:
            step, length = step / 2, length / 4
        at = at + step
        if length <= tolerance:
            return near, penalty, replace(posterior, coefficients=at)
    return near, penalty, posterior


def _objective(design: Design, loss: Loss, at: Doubles, penalty: Doubles) -> float:
    coefficients = at.reshape(loss.outputs, -1)
    return (
        sum(loss.total(coefficients @ features, rows) for rows, features in design)
        + float(penalty @ at**2) / 2
    )
