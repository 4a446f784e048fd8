"""Whether each treatment was taken by people like all the others, and what follows if it was not."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from whyso.graphs.edges import spell
from whyso.inference.effects.adjusting import Adjustment, Assignment, Individual, Mask
from whyso.inference.estimate import Estimate, Span
from whyso.inference.queries.vocabulary import category_value
from whyso.inference.reweighting import Doubles
from whyso.tables.table import Column

_WORTH_A_NOTE = 0.025
_NOTABLE = 0.05
_LARGE = 0.3
_LEAST_MATCHED = 0.25
_MOST_STRAYS = 4
_RARE = 0.05
_LEAST_KEPT = 0.2
_BEYOND_CHANCE = 40
"""So many rows of an arm, missing where its overall rate would put them, are more than a thin tail."""


class Stranded(NamedTuple):
    """The rows of a group that were less likely to take an arm than all, or all but a few, who took it."""

    rows: Mask
    share: float
    is_void: bool
    """Whether the arm is absent there, and not merely rare."""
    chance: float = 0.0
    """Of the arm. The rows are those below it."""


def stranded(
    assignment: Assignment, arm: int, among: Mask | None = None, took: int | None = None
) -> Stranded:
    place, target = assignment.place(arm), assignment.weighting(arm, among, took).target
    chances = assignment.propensities[:, place]
    takers = np.sort(chances[assignment.task.target == place])
    if took == arm or not assignment.covariates.features:
        return Stranded(np.zeros(len(chances), bool), 0.0, False)
    # Folds give equal rows slightly unequal chances, hence the margin.
    rate = len(takers) / len(chances)
    cuts = np.minimum(takers[: _MOST_STRAYS + 1] * 0.9, 0.25 * rate)
    # At the edge of a wide gap, a few takers are bound to be predicted on its wrong side.
    expected = np.count_nonzero(chances < cuts[:, None], axis=1) * rate
    least = float(cuts[np.arange(len(cuts)) <= np.maximum(expected / 50, len(takers) / 500)][-1])
    rows = chances < least
    share = float(target[rows].sum())
    missing = np.count_nonzero(target[rows]) * rate
    enough = _BEYOND_CHANCE if share < _LARGE else _BEYOND_CHANCE / 8
    return Stranded(rows, share, bool(share >= _NOTABLE and missing >= enough), least)


def supported_mean(
    adjustment: Adjustment, arm: int, among: Mask | None, took: int | None, of_sample: bool
) -> Span:
    """The adjusted mean, less sure the more rows are unmatched. Bounds, if nearly all are."""
    assignment, outcome = adjustment.assignment, adjustment.surface.task.target
    lost, mean = (
        stranded(assignment, arm, among, took),
        partial(adjustment.mean, took=took, of_sample=of_sample),
    )
    if not (lost.is_void and _matched(assignment, arm, lost, among, took) < _LEAST_MATCHED):
        span = doubted(mean(arm, among), lost, assignment, arm, float(outcome.std()))
        return Span.point(span.low, span.notes or _thinness(assignment, arm, among, took))
    rest = ~lost.rows if among is None else among & ~lost.rows
    known = Estimate(0.0) if lost.share > 1 - 1e-9 else mean(arm, rest)
    target = assignment.weighting(arm, among, took).target
    share = Estimate(lost.share, lost.share + assignment.replicates(target * (lost.rows - lost.share)))
    low, high = (
        known.combined("+", share.combined("*", Estimate(float(end)).combined("-", known)))
        for end in (outcome.min(), outcome.max())
    )
    note = f"No overlap: {_described(lost, assignment, arm)}. The bounds allow them any outcome that occurs."
    return Span(low, high, False, (note,))


def supported_individual(
    adjustment: Adjustment, arm: int, baseline: int, rows: Sequence[Column]
) -> Individual:
    """Each row's effect, with the doubt of `doubted` where an arm is absent."""
    assignment, (values, errors) = adjustment.assignment, adjustment.individual(arm, baseline, rows)
    voids = {own: lost for own in (arm, baseline) if (lost := stranded(assignment, own)).is_void}
    if voids:
        chances = assignment.chances.predict(assignment.features(rows))
        absent = sum(chances[:, assignment.place(own)] < lost.chance for own, lost in voids.items())
        errors = np.sqrt(errors**2 + absent * adjustment.surface.task.target.var())
    return Individual(values, errors)


def doubted(estimate: Estimate, lost: Stranded, assignment: Assignment, arm: int, spread: float) -> Span:
    """Where an arm is absent, the outcome under it may be off by its own standard deviation, `spread`."""
    if lost.is_void:
        note = f"Poor overlap: {_described(lost, assignment, arm)}. The interval is wider for it."
        return Span.point(estimate.widened(lost.share * spread, ("void", arm)), (note,))
    if lost.share >= _WORTH_A_NOTE:
        note = f"Thin overlap: {_described(lost, assignment, arm)}. For them it rests on the outcome's model."
        return Span.point(estimate, (note,))
    return Span.point(estimate)


def setting(assignment: Assignment, arm: int) -> str:
    return f"{spell(assignment.treatment.name)}={category_value(assignment.treatment, arm).label}"


def _matched(assignment: Assignment, arm: int, lost: Stranded, among: Mask | None, took: int | None) -> float:
    """The share of the group that has its like both under `arm` and under some other."""
    others = [stranded(assignment, own, among, took).rows for own in assignment.arms if own != arm]
    return float(assignment.weighting(arm, among, took).target[~lost.rows & ~np.all(others, axis=0)].sum())


def _thinness(assignment: Assignment, arm: int, among: Mask | None, took: int | None) -> tuple[str, ...]:
    if took == arm:
        return ()
    (target, weights, _), task = assignment.weighting(arm, among, took), assignment.task
    own, name = task.weights[weights > 0], setting(assignment, arm)
    if len(own) and effective_rows(weights) < _LEAST_KEPT * effective_rows(own):
        return (
            f"Poor overlap: few of the {len(own):,} rows with {name} are like those asked about. "
            f"Weighted, they count as {effective_rows(weights):,.0f}.",
        )
    chances = assignment.propensities[:, assignment.place(arm)]
    rare = min(_RARE, chances.mean() / 3)
    if (share := target[chances < rare].sum()) >= _WORTH_A_NOTE:
        return (
            f"Thin overlap: {share:.0%} of the rows asked about had under {rare:.1%} chance of {name}. "
            "For them it leans on the outcome's model.",
        )
    return ()


def effective_rows(weights: Doubles) -> float:
    """Kish's: so many equally weighted rows would be as precise."""
    return float(1 / np.sum((weights / weights.sum()) ** 2))


def _described(lost: Stranded, assignment: Assignment, arm: int) -> str:
    return f"{lost.share:.0%} of the rows asked about are unlike those with {setting(assignment, arm)}"
