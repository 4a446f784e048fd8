"""What comes with an answer: overlap, sensitivity, the effect where there is overlap, and a placebo."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from whyso.graphs.edges import spell
from whyso.inference.answer import Answer
from whyso.inference.effects.adjusting import Adjustment
from whyso.inference.effects.analysis import Analysis
from whyso.inference.effects.contrasts import Contrast
from whyso.inference.effects.covariates import Covariates
from whyso.inference.effects.diagnostics import Overlap, between_arms, compared
from whyso.inference.effects.instrumenting import is_switch, residuals, shifts
from whyso.inference.effects.overlap import stranded
from whyso.inference.effects.routing import Route
from whyso.inference.effects.sensitivity import Sensitivity, bias_scale, strengths
from whyso.inference.effects.study import Sample
from whyso.inference.estimate import Estimate
from whyso.inference.reweighting import Doubles


class Findings(NamedTuple):
    overlap: Overlap | None = None
    sensitivity: Sensitivity | None = None
    notes: tuple[str, ...] = ()


def examine(analysis: Analysis, contrast: Contrast, found: Answer) -> Findings:
    if found.status == "assumed":
        return _of_instrument(analysis, contrast, found)
    if (route := analysis.route(contrast)) is None:
        return Findings()
    if route.strategy.name == "front door":
        return _of_front_door(analysis, contrast, route, found)
    sample, outcome = analysis.router.cases(route)
    between, arms = (
        (spell(contrast.treatment), spell(contrast.outcome)),
        (contrast.start.code, contrast.end.code),
    )
    if sample.column(contrast.treatment).kind == "numeric":
        return _of_doses(analysis, contrast, route, found)
    fit = analysis.router.adjustment(route)
    overlap = between_arms(sample, fit.assignment, arms, route.took)
    sensitivity = None if found.value is None else _of_arms(between, found, fit, arms, route.took)
    mean = partial(fit.mean, took=route.took, of_sample=analysis.study.of_sample)
    lost = [stranded(fit.assignment, arm, None, route.took) for arm in arms]
    if not any(own.is_void for own in lost):
        return Findings(overlap, sensitivity)
    shared, assignment = ~(lost[0].rows | lost[1].rows), fit.assignment
    if any(np.count_nonzero(shared & (assignment.task.target == assignment.place(arm))) < 10 for arm in arms):
        return Findings(overlap, sensitivity, ("Almost no row has its like under the other treatment.",))
    effect = mean(arms[1], shared).combined("-", mean(arms[0], shared)).combined("*", Estimate(outcome.sign))
    return Findings(overlap, sensitivity, (_among_matched(effect, 1 - overlap.unmatched, found.level),))


def placebo(analysis: Analysis, contrast: Contrast) -> Answer:
    """The same analysis where the effect is 0.

    Under adjustment the treatment is drawn afresh from its propensities, which keeps the confounding.
    Otherwise the outcome is shuffled.
    """
    study, route, rows = analysis.study, analysis.route(contrast), analysis.sample.rows
    rng, column = np.random.default_rng([study.seed, 11]), study.columns[contrast.treatment]
    if route and route.strategy.name == "adjustment" and column.kind != "numeric":
        assignment = analysis.router.adjustment(route).assignment
        units = np.arange(len(rows)) if assignment.task.clusters is None else assignment.task.clusters
        places = (assignment.propensities.cumsum(axis=1)[:, :-1] < rng.random(len(rows))[units, None]).sum(
            axis=1
        )
        drawn = np.take(assignment.arms, places)
    else:
        column = study.columns[contrast.outcome]
        drawn = rng.permutation(column.values[rows])
    values = np.full(len(column.values), np.nan)
    values[rows] = drawn
    return analysis.on(columns={**study.columns, column.name: column.with_values(values)}).effect(contrast)


def _of_arms(
    between: tuple[str, str],
    found: Answer,
    fit: Adjustment,
    arms: tuple[int, int],
    took: int | None,
    factor: float = 1.0,
) -> Sensitivity:
    assignment, task = fit.assignment, fit.surface.task
    first, second = (assignment.weighting(arm, None, took).weights for arm in arms)
    scale = factor * bias_scale(second - first, fit.surface.residuals, task.weights)
    inside = np.isin(task.arms, [assignment.place(arm) for arm in arms])
    sides = (task.arms == assignment.place(arms[1])).astype(float)
    measured = strengths(assignment.covariates, sides, task.target, task.weights * inside)
    return Sensitivity.of(between, found.value or 0.0, found.interval, scale, measured)


def _of_doses(analysis: Analysis, contrast: Contrast, route: Route, found: Answer) -> Findings:
    response, ends = analysis.router.dose_response(route), (contrast.start, contrast.end)
    dosing, task = response.dosing, response.surface.task
    first, second = weightings = [response.weighting(end.code) for end in ends]
    is_second = np.abs(dosing.doses - ends[1].code) < np.abs(dosing.doses - ends[0].code)
    low, high = (f"{spell(contrast.treatment)} near {end.label}" for end in ends)
    overlap = compared(
        analysis.sample,
        dosing.covariates,
        (low, high),
        [dosing.task.weights * own for own in (~is_second, is_second)],
        [own.weights for own in weightings],
        unmatched=max(own.unsupported for own in weightings),
    )
    scale = bias_scale(second.weights - first.weights, response.residuals, task.weights) / contrast.span
    measured = strengths(dosing.covariates, dosing.doses, task.target, task.weights)
    between = spell(contrast.treatment), spell(contrast.outcome)
    return Findings(overlap, Sensitivity.of(between, found.value or 0.0, found.interval, scale, measured))


def _of_front_door(analysis: Analysis, contrast: Contrast, route: Route, found: Answer) -> Findings:
    """A hidden cause of the treatment and the outcome does no harm here; one of the mediators does."""
    door, arms = analysis.router.mediation(route), (contrast.start.code, contrast.end.code)
    before, surface = door.outer, door.inner.surface
    target, weights = before.weighting(arms[0], None, route.took).target, np.zeros(before.task.rows)
    for place, other in enumerate(before.arms):
        share = target[before.task.target == place].sum()
        weights += share * (door.weights(other, arms[1], other) - door.weights(other, arms[0], other))
    between = ", ".join(map(spell, route.strategy.mediators)), spell(contrast.outcome)
    scale = bias_scale(weights, surface.residuals, before.task.weights)
    sensitivity = Sensitivity.of(between, found.value or 0.0, found.interval, scale, {})
    return Findings(between_arms(analysis.sample, before, arms, route.took), sensitivity)


def _of_instrument(analysis: Analysis, contrast: Contrast, found: Answer) -> Findings:
    """The effect is 0 just when the instrument's own effect on the outcome is (Cinelli and Hazlett)."""
    strategy = analysis.strategy
    sample, outcome, ratio = analysis.instrumented(contrast, strategy)
    between = ", ".join(map(spell, strategy.instruments)), spell(contrast.outcome)
    factor = abs((found.standard_error or 0) / (ratio.standard_error or 1) / ratio.parts[1])
    reduced = _with_error(found, factor * np.sqrt(ratio.covariance[0, 0]))
    if is_switch(sample, strategy):
        fit = sample.adjustment(strategy.instruments[0], strategy.covariates, outcome.values)
        overlap = between_arms(sample, fit.assignment, (0, 1), None)
        return Findings(overlap, _of_arms(between, reduced, fit, (0, 1), None, factor))
    moves, weights = shifts(sample, contrast.treatment, strategy), _weights(sample)
    left = residuals(sample, strategy.covariates, outcome.values)
    left = left - moves * (weights @ (moves * left)) / (weights @ moves**2)
    covariates = Covariates.of(sample.columns(strategy.covariates), len(moves))
    measured = strengths(covariates, sample.numbers(strategy.instruments[0]), outcome.values, weights)
    scale = factor * bias_scale(weights * moves, left, weights)
    return Findings(None, Sensitivity.of(between, found.value or 0.0, reduced.interval, scale, measured))


def _among_matched(effect: Estimate, share: float, level: float) -> str:
    value, low, high = (float(f"{own:.3g}") for own in (effect.value, *effect.interval(level)))
    return (
        f"Among the {share:.0%} with overlap, the effect is {value:,g} "
        f"({100 * level:g}% interval {low:,g} to {high:,g})."
    )


def _with_error(found: Answer, error: float) -> Answer:
    margin, value = ndtri((1 + found.level) / 2) * error, found.value or 0.0
    return replace(found, interval=(value - margin, value + margin))


def _weights(sample: Sample) -> Doubles:
    weights = sample.weights
    return np.full(len(sample.rows), 1 / len(sample.rows)) if weights is None else weights / weights.sum()
