"""Whether each treatment was taken by people like all the others, and what follows if it was not."""

from typing import NamedTuple

import numpy as np

from whyso.graphs.edges import spell
from whyso.inference.effects.adjusting import Adjustment, Assignment, Mask
from whyso.inference.estimate import Estimate, Span
from whyso.inference.queries.vocabulary import category_value
from whyso.inference.reweighting import Doubles

_WORTH_A_NOTE = 0.025
_NOTABLE = 0.05
_HOPELESS = 0.25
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

    @property
    def is_hopeless(self) -> bool:
        return self.is_void and self.share >= _HOPELESS


def stranded(
    assignment: Assignment, arm: int, among: Mask | None = None, took: int | None = None
) -> Stranded:
    place, target = assignment.place(arm), assignment.weighting(arm, among, took).target
    chances = assignment.propensities[:, place]
    takers = np.sort(chances[assignment.task.target == place])
    if took == arm or not assignment.covariates.features:
        return Stranded(np.zeros(len(chances), bool), 0.0, False)
    # Folds give equal rows slightly unequal chances, hence the margin.
    rows = chances < min(takers[min(len(takers) // 500, 4)] * 0.9, 0.25 * len(takers) / len(chances))
    share = float(target[rows].sum())
    missing = np.count_nonzero(target[rows]) * len(takers) / len(chances)
    enough = _BEYOND_CHANCE if share < 1.2 * _HOPELESS else _BEYOND_CHANCE / 8
    return Stranded(rows, share, bool(share >= _NOTABLE and missing >= enough))


def supported_mean(adjustment: Adjustment, arm: int, among: Mask | None, took: int | None) -> Span:
    """The adjusted mean where the rows bear it out. Otherwise a wider interval, or bounds."""
    assignment, outcome = adjustment.assignment, adjustment.surface.task.target
    lost = stranded(assignment, arm, among, took)
    if not lost.is_hopeless:
        span = doubted(adjustment.mean(arm, among, took=took), lost, assignment, arm, float(outcome.std()))
        return Span.point(span.low, span.notes or _thinness(assignment, arm, among, took))
    rest = ~lost.rows if among is None else among & ~lost.rows
    known = Estimate(0.0) if lost.share > 1 - 1e-9 else adjustment.mean(arm, rest, took=took)
    target = assignment.weighting(arm, among, took).target
    share = Estimate(lost.share, lost.share + assignment.replicates(target * (lost.rows - lost.share)))
    low, high = (
        known.combined("+", share.combined("*", Estimate(float(end)).combined("-", known)))
        for end in (outcome.min(), outcome.max())
    )
    note = f"No overlap: {_described(lost, assignment, arm)}. The bounds allow them any outcome that occurs."
    return Span(low, high, False, (note,))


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


def _thinness(assignment: Assignment, arm: int, among: Mask | None, took: int | None) -> tuple[str, ...]:
    if took == arm:
        return ()
    (target, weights, _), task = assignment.weighting(arm, among, took), assignment.task
    own, name = task.weights[weights > 0], setting(assignment, arm)
    if len(own) and _effective(weights) < _LEAST_KEPT * _effective(own):
        return (
            f"Poor overlap: few of the {len(own):,} rows with {name} are like those asked about. "
            f"Weighted, they count as {_effective(weights):,.0f}.",
        )
    chances = assignment.propensities[:, assignment.place(arm)]
    rare = min(_RARE, chances.mean() / 3)
    if (share := target[chances < rare].sum()) >= _WORTH_A_NOTE:
        return (
            f"Thin overlap: {share:.0%} of the rows asked about had under {rare:.1%} chance of {name}. "
            "For them it leans on the outcome's model.",
        )
    return ()


def _effective(weights: Doubles) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _described(lost: Stranded, assignment: Assignment, arm: int) -> str:
    return f"{lost.share:.0%} of the rows asked about are unlike those with {setting(assignment, arm)}"
