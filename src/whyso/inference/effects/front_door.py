"""Means under a treatment that is confounded, but acts only through measured mediators.

Each row keeps the arm that it took, which stands for its hidden causes, and gets the mediators of the arm
that is set. That is the doubly robust estimator of Fulcher, Shpitser, Marealle and Tchetgen Tchetgen.
"""

import numpy as np

from whyso.inference.effects.adjusting import Mask, few_units_factor
from whyso.inference.effects.mediating import Mediation
from whyso.inference.effects.overlap import doubted, stranded
from whyso.inference.estimate import Estimate, Span


def front_door_mean(mediation: Mediation, arm: int, among: Mask | None, took: int | None) -> Span:
    """The mean outcome under `arm`, in a group as for `Adjustment.mean`."""
    outer, outcome = mediation.outer, mediation.inner.surface.task.target
    target = outer.weighting(arm, among, took).target
    # What each row adds to the mean. The errors of the other arms' means are gathered apart.
    guesses, errors = outcome.copy(), Span.point(Estimate(0.0))
    for other in outer.arms:
        rows = outer.task.target == outer.place(other)
        if other == arm or not (share := float(target[rows].sum())):
            continue
        crossed = mediation.mean(other, arm, among, other)
        own = doubted(crossed.low, stranded(outer, arm, among, other), outer, arm, mediation.spread)
        guesses[rows] = own.low.value
        error = Estimate(0.0, share * (own.low.replicates - own.low.value))
        errors = errors.combined("+", Span.point(error, crossed.notes + own.notes))
    value = float(target @ guesses)
    scores = target * (guesses - value) * few_units_factor(outer.task.totals(np.square(target)))
    return Span.point(Estimate(value, value + outer.replicates(scores))).combined("+", errors)
