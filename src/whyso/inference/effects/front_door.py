"""Means under a treatment that is confounded, but acts only through measured mediators.

This is the doubly robust estimator of Fulcher, Shpitser, Marealle and Tchetgen Tchetgen. Bayes' rule turns
its ratio of the mediators' densities into one of propensities, so the mediators may be of any kind.
"""

from dataclasses import dataclass

import numpy as np

from whyso.inference.effects.adjusting import Adjustment, Assignment, Mask, _few_units_factor
from whyso.inference.effects.overlap import doubted, stranded
from whyso.inference.effects.strategies import Strategy
from whyso.inference.effects.study import Sample
from whyso.inference.estimate import Estimate, Span
from whyso.inference.reweighting import Doubles
from whyso.runtime.errors import DataError


@dataclass(frozen=True, eq=False)
class FrontDoor:
    before: Assignment
    """Given the covariates."""
    after: Adjustment
    """Given the mediators too."""
    averaged: tuple[Adjustment, ...]
    """For each arm, its outcome model regressed on the covariates and the arm that set the mediators."""

    @classmethod
    def fit(cls, sample: Sample, treatment: str, strategy: Strategy, outcome: Doubles) -> "FrontDoor":
        covariates = strategy.covariates
        after = sample.adjustment(treatment, (*strategy.mediators, *covariates), outcome)
        averaged = tuple(sample.adjustment(treatment, covariates, own) for own in after.surface.held_out.T)
        return cls(averaged[0].assignment, after, averaged)

    def mean(self, arm: int, among: Mask | None = None, took: int | None = None) -> Span:
        before, surface = self.before, self.after.surface
        target = before.weighting(arm, among, took).target
        value, scores, guesses = 0.0, np.zeros(len(target)), np.zeros(len(target))
        place, spread, doubts = before.place(arm), float(surface.task.target.std()), []
        for other in before.arms if took is None else (took,):
            is_other = before.task.target == before.place(other)
            if not (share := target[is_other].sum()):
                continue
            if other == arm:
                guesses[is_other] = surface.task.target[is_other]
                continue
            inner = self.averaged[before.place(other)].surface
            guesses[is_other] = inner.held_out[is_other, place]
            for weights, model in (
                (self.weights(arm, among, other), surface),
                (before.weighting(arm, among, other).weights, inner),
            ):
                value += float(share * weights @ model.residuals)
                scores += (
                    share * weights * model.residuals * _few_units_factor(before.task.totals(weights**2))
                )
            for assignment, absent, group in ((self.after.assignment, other, arm), (before, arm, other)):
                lost = stranded(assignment, absent, took=group)
                doubts.append((lost._replace(share=lost.share * share), assignment, absent))
        value += float(target @ guesses)
        scores += target * (guesses - target @ guesses)
        span = Span.point(Estimate(value, value + before.replicates(scores)))
        for lost, assignment, absent in doubts:
            wider = doubted(span.low, lost, assignment, absent, spread)
            span = Span.point(wider.low, span.notes + wider.notes)
        return span

    def weights(self, arm: int, among: Mask | None, took: int) -> Doubles:
        """Make the mediators of the rows that took `took` look as they would under `arm`. They sum to 1."""
        place, own = self.before.place(arm), self.before.place(took)
        prior, posterior = self.before.propensities, self.after.assignment.propensities
        weights = self.before.task.weights * (self.before.task.target == own) * (among is None or among)
        if not weights.any():
            raise DataError("No row is in the group asked about.")
        ratios = posterior[:, place] / posterior[:, own] * prior[:, own] / prior[:, place]
        weights = weights * np.minimum(ratios, 2 * np.sqrt(np.count_nonzero(weights)))
        return np.asarray(weights / weights.sum())
