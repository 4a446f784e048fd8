"""The outcome's whole distribution under each treatment, as a counterfactual mean embedding.

Every function of the outcome is regressed on the outcome's predicted centre and scatter, and the residuals
are added back under inverse propensity weights. That is linear in the function, so one weight for each row
gives the doubly robust estimate of them all: a kernel's features, and each step of a distribution function.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from whyso.dependence.null import weighted_chi2_tail
from whyso.dependence.result import TestResult
from whyso.inference.effects.adjusting import Adjustment, Assignment, Mask, few_units_factor
from whyso.inference.effects.summaries import fit_scatter, summary_terms
from whyso.inference.estimate import Estimate
from whyso.inference.reweighting import Doubles
from whyso.kernels import Embedding, Gaussian, Kernel, feature_map
from whyso.kernels.kernel import checked_kernel
from whyso.kernels.numeric import median_distance
from whyso.runtime.errors import DataError, OptionError
from whyso.runtime.running import Run

_RANK = 24
_BANDWIDTHS = (0.35, 1.0)
"""In median distances. The narrower one sees changes of shape."""
_ROUNDING = 1e-20


@dataclass(frozen=True, eq=False)
class Distribution:
    """The outcome of a group of rows, had they all taken one treatment."""

    assignment: Assignment
    arm: int
    outcome: Doubles
    target: Doubles
    """Each row's share of the group."""
    weights: Doubles
    """Of each row's outcome. They sum to 1, are 0 outside the arm, and may be negative."""
    unsupported: float
    """As in `Weighting`."""
    terms: Doubles
    solver: Doubles
    """`values @ solver` are the coefficients of a regression on the terms."""

    def embedding(self, name: str = "x0", kernel: Kernel | None = None) -> Embedding:
        rows, kernel = self.weights != 0, None if kernel is None else checked_kernel(kernel)
        return Embedding(self.outcome[rows, None], self.weights[rows], (name,), kernel)

    def cumulative(self, values: Any) -> Doubles:
        """The distribution function at `values`."""
        steps, shares = self._steps
        return np.asarray(np.r_[0, shares][steps.searchsorted(values, "right")])

    def share_up_to(self, value: float) -> Estimate:
        """The chance of an outcome of `value` or less."""
        scores, residuals = self.errors((self.outcome <= value)[:, None].astype(float))
        share = float(self.cumulative(value))
        estimate = Estimate(share, share + self.assignment.replicates(scores[:, 0]))
        seed = (self.assignment.task.seed, self.assignment.treatment.name, self.arm)
        return estimate.widened(float(np.linalg.norm(residuals)), seed)

    def quantile(self, share: float) -> Estimate:
        """The error is the distribution function's, carried through its inverse (Woodruff 1952)."""
        if not 0 < share < 1:
            raise OptionError(f"A quantile must lie between 0 and 1; got {share!r}.")
        steps, shares = self._steps
        value = float(steps[shares.searchsorted(share - 1e-12)])
        # At the greatest outcome the function is 1 without error, so take the error of the step below it.
        below = self.share_up_to(min(value, steps[max(len(steps) - 2, 0)]))
        moved = (share - (below.replicates - below.value)).clip(0, 1)
        return Estimate(value, steps[shares.searchsorted(moved - 1e-12)], is_skewed=True)

    def errors(self, values: Doubles) -> tuple[Doubles, Doubles]:
        """For the means of the columns of `values`: each row's influence, and a root of the covariance of
        what is doubted for want of overlap."""
        predictions = self.terms @ (self.solver.T @ values)
        residuals = (values - predictions) * self._inflation[:, None]
        scores = self.weights[:, None] * residuals
        scores += self.target[:, None] * (predictions - self.target @ predictions)
        own = self.weights != 0
        return scores, self.unsupported * residuals[own] / np.sqrt(np.count_nonzero(own))

    @cached_property
    def _inflation(self) -> Doubles:
        """To the size of a residual whose unit was left out of the fit, and for there being few units."""
        task, leverages = self.assignment.task, np.einsum("ij,ij->i", self.terms, self.solver)
        if task.clusters is not None:
            leverages = task.totals(leverages)[task.clusters]
        return np.asarray(few_units_factor(task.totals(self.weights**2)) / (1 - leverages.clip(0, 0.8)))

    @cached_property
    def _steps(self) -> tuple[Doubles, Doubles]:
        from scipy.optimize import isotonic_regression

        rows = self.weights != 0
        steps, places = np.unique(self.outcome[rows], return_inverse=True)
        shares = isotonic_regression(np.bincount(places, self.weights[rows]).cumsum()).x.clip(0, 1)
        return steps, np.r_[shares[:-1], 1.0]


@dataclass(frozen=True, eq=False)
class Distributions:
    adjustment: Adjustment
    scatters: Doubles
    """By row and place of the arm."""

    @classmethod
    def fit(cls, adjustment: Adjustment, run: Run, learner: Any = "auto") -> "Distributions":
        return cls(adjustment, fit_scatter(adjustment.surface, run, learner))

    def under(self, arm: int, among: Mask | None = None, *, took: int | None = None) -> Distribution:
        """For the group that `Adjustment.mean` would take."""
        assignment, surface = self.adjustment.assignment, self.adjustment.surface
        place = assignment.place(arm)
        target, weights, unsupported = assignment.weighting(arm, among, took)
        if not weights.any():
            treatment = assignment.treatment
            raise DataError(f"No row of the group has {treatment.name} = {treatment.categories[arm]!r}.")
        terms = np.ones((len(target), 1))
        if assignment.covariates.features:
            units = int(np.count_nonzero(assignment.task.totals(weights)))
            terms = summary_terms(surface.held_out[:, place], self.scatters[:, place], units)
        weighted = terms * weights[:, None]
        # A prior worth one row keeps the fit tame where the arm spans little of the group.
        prior = np.r_[0, np.full(terms.shape[1] - 1, weights @ weights / weights.sum())]
        solver = weighted @ np.linalg.inv(weighted.T @ terms + np.diag(prior))
        weights = weights + solver @ ((target - weights) @ terms)
        return Distribution(assignment, arm, surface.task.target, target, weights, unsupported, terms, solver)

    def quantile_effect(
        self, share: float, arm: int, baseline: int, among: Mask | None = None, *, took: int | None = None
    ) -> Estimate:
        """The difference between the two quantiles, which is not a quantile of the individual effects."""
        own, other = (self.under(one, among, took=took).quantile(share) for one in (arm, baseline))
        return own.combined("-", other)

    def test(self, arms: tuple[int, ...] | None = None, among: Mask | None = None) -> TestResult:
        """Whether the outcome has one distribution under these arms, by default all.

        The statistic sums the squared distances of their embeddings from their mean. If they are equal, it
        is the squared length of a Gaussian vector with the covariance of the rows' influences.
        """
        assignment, outcome = self.adjustment.assignment, self.adjustment.surface.task.target[:, None]
        arms = assignment.arms if arms is None else tuple(dict.fromkeys(arms))
        if len(arms) < 2:
            raise OptionError("A test of equal distributions needs two different treatments.")
        kernel = Gaussian(tuple(median_distance(outcome) * width for width in _BANDWIDTHS))
        features = _leading_features(kernel, outcome)
        distributions = [self.under(arm, among) for arm in arms]
        means = np.array([own.weights @ features for own in distributions])
        statistic = float(np.sum((means - means.mean(axis=0)) ** 2))
        p_value = weighted_chi2_tail(statistic - _ROUNDING, _null_spectrum(distributions, features))
        share = max(own.unsupported for own in distributions)
        note = f"Poor overlap: a treatment has too few rows to stand for {share:.0%} of the cases."
        return TestResult(
            p_value,
            statistic,
            "doubly robust kernel test",
            int(np.count_nonzero(distributions[0].target)),
            (note,) if share >= 0.05 else (),
            f"{assignment.treatment.name} leaves the outcome's distribution unchanged",
        )


def _leading_features(kernel: Kernel, outcome: Doubles) -> Doubles:
    """The kernel's principal components, so that no feature is spent on a lone outlier."""
    features = feature_map(kernel, outcome, rank=4 * _RANK, tolerance=1e-4)(outcome)
    features -= features.mean(axis=0)
    return np.asarray(features @ np.linalg.eigh(features.T @ features)[1][:, -_RANK:])


def _null_spectrum(distributions: list[Distribution], features: Doubles) -> Doubles:
    """The eigenvalues of the covariance of the embeddings about their mean."""
    totals, doubts = [], []
    for own in distributions:
        scores, doubt = own.errors(features)
        totals.append(own.assignment.reweighting.totals(scores))
        doubts.append(doubt.T @ doubt)
    count, stacked = len(distributions), np.hstack(totals)
    centring = np.kron(np.eye(count) - 1 / count, np.eye(features.shape[1]))
    return np.linalg.eigvalsh(centring @ (stacked.T @ stacked + block_diag(*doubts)) @ centring)
