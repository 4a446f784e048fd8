"""What a surface is fitted to: a mean, a log spread or the log odds of labels.

`fitted` has a row for each output and a column for each case in `rows`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from whyso.regression.features import Doubles

Rows = slice | NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    values: NDArray[Any]

    is_quadratic: ClassVar[bool] = False
    has_free_scale: ClassVar[bool] = True

    @property
    def outputs(self) -> int:
        return 1

    @property
    def unit(self) -> float:
        """The variance of a large effect."""
        return 1.0

    @property
    def intercept_variance(self) -> float:
        return np.inf

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def weights(self, fitted: Doubles, rows: Rows) -> Doubles:
        """The curvature in each case, summed over the outputs."""
        return np.ones(fitted.shape[1])

    def curvature(self, features: Doubles, fitted: Doubles, rows: Rows) -> Doubles:
        weights = self.weights(fitted, rows)
        weighted = features if (weights == 1).all() else features * np.sqrt(weights)
        return weighted @ weighted.T

    @abstractmethod
    def intercepts(self) -> Doubles:
        """About the best constant for each output."""

    @abstractmethod
    def residuals(self, fitted: Doubles, rows: Rows) -> Doubles:
        """Minus the loss's slope in `fitted`."""

    @abstractmethod
    def total(self, fitted: Doubles, rows: Rows) -> float: ...


@dataclass(frozen=True, eq=False)
class Squares(Loss):
    """Weighted least squares."""

    precisions: Doubles | None = None

    is_quadratic: ClassVar[bool] = True

    @property
    def unit(self) -> float:
        return float(self.values.var()) or 1.0

    def take(self, rows: Rows) -> Self:
        precisions = None if self.precisions is None else self.precisions[rows]
        return replace(self, values=self.values[rows], precisions=precisions)

    def weights(self, fitted: Doubles, rows: Rows) -> Doubles:
        return np.ones(fitted.shape[1]) if self.precisions is None else self.precisions[rows]

    def intercepts(self) -> Doubles:
        return np.array([np.average(self.values, weights=self.precisions)])

    def residuals(self, fitted: Doubles, rows: Rows) -> Doubles:
        return np.asarray((self.values[rows] - fitted) * self.weights(fitted, rows))

    def total(self, fitted: Doubles, rows: Rows) -> float:
        return float(np.sum((self.values[rows] - fitted) * self.residuals(fitted, rows)) / 2)


@dataclass(frozen=True, eq=False)
class Sizes(Loss):
    """The log of the mean of positive values, as in gamma regression, with a cap on any one's pull."""

    CAP: ClassVar[float] = 8.0

    def intercepts(self) -> Doubles:
        return np.log([self.values.mean()])

    def residuals(self, fitted: Doubles, rows: Rows) -> Doubles:
        return np.asarray(np.exp(np.minimum(np.log(self.values[rows]) - fitted, np.log(self.CAP))) - 1)

    def total(self, fitted: Doubles, rows: Rows) -> float:
        excess = np.maximum(np.log(self.values[rows] / self.CAP) - fitted, 0)
        return float(np.sum(self.residuals(fitted, rows) + self.CAP * excess + fitted))


@dataclass(frozen=True, eq=False)
class Choices(Loss):
    """Softmax regression, which for two labels is logistic. The outputs are contrasts among the labels."""

    labels: int

    has_free_scale: ClassVar[bool] = False

    @property
    def outputs(self) -> int:
        return self.labels - 1

    @property
    def unit(self) -> float:
        return 0.25

    @property
    def intercept_variance(self) -> float:
        return 400.0  # Finite, for the sake of labels that never occur

    def intercepts(self) -> Doubles:
        return np.asarray(
            np.log(np.bincount(self.values, minlength=self.labels) + 0.1) @ _cosines(self.labels)
        )

    def weights(self, fitted: Doubles, rows: Rows) -> Doubles:
        chances = softmax(fitted)
        return np.asarray(np.sum(chances * (1 - chances), axis=0))

    def curvature(self, features: Doubles, fitted: Doubles, rows: Rows) -> Doubles:
        if self.labels == 2:
            return super().curvature(features, fitted, rows)
        chances, contrasts = softmax(fitted), _cosines(self.labels)
        size = self.outputs * len(features)
        grams = np.array([(features * chance) @ features.T for chance in chances])
        own = np.tensordot(contrasts[:, :, None] * contrasts[:, None], grams, (0, 0))
        shared = ((contrasts.T @ chances)[:, None] * features).reshape(size, -1)
        return np.asarray(own.transpose(0, 2, 1, 3).reshape(size, size) - shared @ shared.T)

    def residuals(self, fitted: Doubles, rows: Rows) -> Doubles:
        contrasts = _cosines(self.labels).T
        return np.asarray(contrasts[:, self.values[rows]] - contrasts @ softmax(fitted))

    def total(self, fitted: Doubles, rows: Rows) -> float:
        return -float(np.log(softmax(fitted)[self.values[rows], np.arange(fitted.shape[1])]).sum())


def softmax(fitted: Doubles) -> Doubles:
    """The chances, by label and case, that the outputs of a fit to `Choices` stand for."""
    odds = _cosines(len(fitted) + 1) @ fitted
    odds -= odds.max(axis=0)
    np.exp(odds.clip(-200, out=odds), out=odds)
    odds /= odds.sum(axis=0)
    return odds


@cache
def _cosines(labels: int) -> Doubles:
    """Orthonormal contrasts, so that a prior treats all labels alike."""
    angles = np.outer(np.arange(labels) + 0.5, np.arange(1, labels)) * np.pi / labels
    return np.asarray(np.cos(angles) * np.sqrt(2 / labels))
