"""The mean outcome under one treatment, with the mediators as another would leave them.

This is Tchetgen Tchetgen and Shpitser's (2012) influence function. Bayes' rule turns its ratio of the
mediators' densities into the treatment's odds given them, so they may be several and of any kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whyso.inference.effects.adjusting import Adjustment, Assignment, Mask
from whyso.inference.estimate import Estimate
from whyso.runtime.errors import DataError
from whyso.runtime.running import Run
from whyso.tables.table import Column

_NOTABLE = 0.05


@dataclass(frozen=True, eq=False)
class Mediation:
    total: Adjustment
    """The outcome given the treatment and the covariates."""
    inner: Adjustment
    """The outcome given the mediators as well."""
    nested: dict[int, Adjustment]
    """By arm: what `inner` predicts for that arm, given the treatment and the covariates alone."""

    @classmethod
    def fit(
        cls,
        total: Adjustment,
        covariates: Sequence[Column],
        mediators: Sequence[Column],
        run: Run,
        *,
        treatment_learner: Any = "auto",
        outcome_learner: Any = "auto",
    ) -> "Mediation":
        """`covariates` are those of `total`, whose weights, clusters, folds and seed carry over."""
        assignment, task = total.assignment, total.assignment.task
        _check(mediators, [assignment.treatment, *covariates])
        inner = Assignment.fit(
            assignment.treatment,
            [*covariates, *mediators],
            run,
            weights=task.weights,
            clusters=task.clusters,
            reweighting=assignment.reweighting,
            learner=treatment_learner,
            seed=task.seed,
        ).adjust(total.surface.task.target, run, outcome_learner)
        regressor = "auto" if hasattr(outcome_learner, "predict_proba") else outcome_learner
        predictions = zip(assignment.arms, inner.surface.held_out.T, strict=True)
        return cls(total, inner, {arm: assignment.adjust(own, run, regressor) for arm, own in predictions})

    def mean(
        self, arm: int, mediators_as: int, among: Mask | None = None, *, took: int | None = None
    ) -> Estimate:
        """E(y[t=arm, m=m[t=mediators_as]]), for the group that `Adjustment.mean` would take.

        The front-door formula for `t` is the mean over arms a, by their shares, of `mean(a, t, took=a)`.
        """
        if arm == mediators_as:
            return self.total.mean(arm, among, took=took)
        tilted = Adjustment(self._tilted(mediators_as, took), self.inner.surface)
        target = tilted.assignment.weighting(arm, among, mediators_as).target
        predicted = float(target @ tilted.surface.held_out[:, tilted.assignment.place(arm)])
        corrected = tilted.mean(arm, among, took=mediators_as, of_sample=True)
        correction = corrected.combined("-", Estimate(predicted))
        estimate = self.nested[arm].mean(mediators_as, among, took=took).combined("+", correction)
        if np.isin(self.total.surface.task.target, (0, 1)).all():
            return estimate._replace(value=min(max(estimate.value, 0.0), 1.0))
        return estimate

    def direct(self, arm: int, baseline: int, among: Mask | None = None) -> Estimate:
        """The effect with the mediators held as under `baseline`."""
        return self.mean(arm, baseline, among).combined("-", self.total.mean(baseline, among))

    def indirect(self, arm: int, baseline: int, among: Mask | None = None) -> Estimate:
        """The rest of the total effect: that of moving the mediators, under `arm`."""
        return self.total.mean(arm, among).combined("-", self.mean(arm, baseline, among))

    def notes(self, arm: int, mediators_as: int, among: Mask | None = None) -> tuple[str, ...]:
        share = self._tilted(mediators_as, None).weighting(arm, among, mediators_as).unsupported
        if share < _NOTABLE:
            return ()
        treatment = self.total.assignment.treatment
        own, other = (f"{treatment.name} = {treatment.categories[one]!r}" for one in (arm, mediators_as))
        return (
            f"Poor overlap: for {share:.0%} of the cases, too few rows with {own} have mediators like those "
            f"under {other}. The interval is widened for it.",
        )

    def _tilted(self, arm: int, took: int | None) -> Assignment:
        """The inner assignment, weighted so that the rows of `arm` have the covariates of the group."""
        outer, inner = self.total.assignment, self.inner.assignment
        place = outer.place(arm)
        ratios = (1 if took is None else outer.propensities[:, outer.place(took)]) / outer.propensities[
            :, place
        ]
        weights = inner.task.weights * np.minimum(ratios, ratios[outer.task.target == place].max())
        # Another seed, or the doubt about these mediators would cancel against that about the covariates.
        return replace(
            inner, task=replace(inner.task, weights=weights / weights.mean(), seed=inner.task.seed + 1)
        )


def _check(mediators: Sequence[Column], others: Sequence[Column]) -> None:
    if not mediators:
        raise DataError("Natural effects need at least one mediator.")
    for mediator in mediators:
        if any(mediator.name == other.name for other in others):
            raise DataError(f"The mediator {mediator.name!r} cannot also be the treatment or a covariate.")
        if np.isnan(mediator.values).any():
            raise DataError(f"The mediator {mediator.name!r} has gaps.")
