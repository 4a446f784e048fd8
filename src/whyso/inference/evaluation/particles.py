"""Cases drawn through a plan, weighted by how well they fit its conditions."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from whyso.inference.identification.plans import Draw, Plan
from whyso.inference.identification.worlds import Source
from whyso.inference.mechanisms.mechanism import CategoricalMechanism, Mechanism, NumericMechanism
from whyso.inference.queries.tree import ANY, Comparison, Value
from whyso.inference.reweighting import Doubles

EDGE = 1e-9
"""Noise is drawn at least this far from 0 and 1. Past that lie the tails that give outliers a rank."""

Setter = Callable[[Mapping[int, Doubles]], Doubles]
"""The values of an intervention that depends on the draws so far."""


class Particles(NamedTuple):
    values: dict[int, Doubles]
    parents: dict[int, Doubles]
    log_weights: Doubles

    def at(self, source: Source) -> Doubles:
        if isinstance(source, Value):
            return np.full(len(self.log_weights), float(source.code))
        return self.values[source]

    def weights(self) -> tuple[Doubles, float]:
        """The weights over the largest of them, and the log of that."""
        top = float(self.log_weights.max())
        return np.exp(self.log_weights - (top if np.isfinite(top) else 0)), top

    def resampled(self, count: int, rng: Generator) -> NDArray[np.intp]:
        """The positions of `count` cases that need no weights."""
        weights = self.weights()[0]
        if weights.min() == 1:
            return np.arange(count) % len(weights)
        ladder = np.cumsum(weights)
        return np.asarray(np.searchsorted(ladder, (np.arange(count) + rng.random()) / count * ladder[-1]))


def noise_rows(plan: Plan, mechanisms: Sequence[Mechanism]) -> tuple[list[slice], int]:
    """Which rows of noise each draw reads, and how many there are in all."""
    owned: dict[object, slice] = {}
    rows, total = [], 0
    for position, (draw, mechanism) in enumerate(zip(plan.draws, mechanisms, strict=True)):
        owner = draw.factor.name if plan.shares_noise else position
        if owner not in owned:
            owned[owner] = slice(total, total := total + mechanism.noise_width)
        rows.append(owned[owner])
    return rows, total


def draw_particles(
    plan: Plan,
    mechanisms: Sequence[Mechanism],
    noise: Doubles,
    rng: Generator,
    setters: Mapping[str, Setter] | None = None,
    skipped: frozenset[int] = frozenset(),
) -> Particles:
    """`setters` give the variables that are set to `ANY`. The `skipped` draws get parents but no values."""
    count = noise.shape[1]
    particles = Particles({}, {}, np.zeros(count))
    settled: dict[str, Doubles] = {}
    for position, (draw, mechanism, rows) in enumerate(
        zip(plan.draws, mechanisms, noise_rows(plan, mechanisms)[0], strict=True)
    ):
        parents = particles.parents[position] = np.empty((len(draw.sources), count))
        for row, name, source in zip(parents, draw.factor.given, draw.sources, strict=True):
            row[:] = setters[name](particles.values) if setters and source == ANY else particles.at(source)
        if position in skipped:
            continue
        if draw.factor.name in settled:
            values = mechanism.apply(parents, settled[draw.factor.name])
            conditions = (Comparison("=", draw.known),) if draw.known else draw.limits
            chance: Doubles | None = meets(values, conditions)
        else:
            values, own, chance = _conditioned(draw, mechanism, parents, noise[rows])
            if plan.shares_noise:
                settled[draw.factor.name] = mechanism.recover(parents, values, rng) if draw.known else own
        particles.values[position] = values
        if chance is not None:
            with np.errstate(divide="ignore"):
                np.add(particles.log_weights, np.log(chance), out=particles.log_weights)
    return particles


def meets(values: Doubles, comparisons: Sequence[Comparison]) -> Doubles:
    result = np.ones(len(values))
    for comparison in comparisons:
        result *= comparison.holds(values)
    return result


def chance_of(mechanism: Mechanism, parents: Doubles, comparisons: Sequence[Comparison]) -> Doubles:
    """The chance, for each case, that all the comparisons hold."""
    if isinstance(mechanism, CategoricalMechanism):
        chances = mechanism.chances(parents)
        return np.asarray(meets(np.arange(len(chances), dtype=float), comparisons) @ chances)
    assert isinstance(mechanism, NumericMechanism)
    low, high = _noise_range(mechanism, parents, comparisons)
    chance = high - low
    for excluded in {comparison.value for comparison in comparisons if comparison.relation == "!="}:
        low, high = _noise_range(mechanism, parents, [*comparisons, Comparison("=", excluded)])
        chance -= high - low
    return chance


def _conditioned(
    draw: Draw, mechanism: Mechanism, parents: Doubles, noise: Doubles
) -> tuple[Doubles, Doubles, Doubles | None]:
    """Values that meet the draw's conditions where that can be arranged, their noise, and their weights."""
    if draw.known:
        values = np.full(noise.shape[1], float(draw.known.code))
        return values, noise, mechanism.likelihood(parents, values)
    if not draw.limits:
        return mechanism.apply(parents, noise), noise, None
    chance = np.ones(noise.shape[1])
    if isinstance(mechanism, NumericMechanism):
        low, high = _noise_range(mechanism, parents, draw.limits)
        noise, chance = np.clip(low + (high - low) * noise, EDGE, 1 - EDGE), high - low
    values = mechanism.apply(parents, noise)
    return values, noise, chance * meets(values, draw.limits)


def _noise_range(
    mechanism: NumericMechanism, parents: Doubles, comparisons: Sequence[Comparison]
) -> tuple[Doubles, Doubles]:
    """The noise that leads to values within the limits. `!=` is ignored."""
    low, high = np.zeros(parents.shape[1]), np.ones(parents.shape[1])
    for relation, (limit, _) in comparisons:
        if relation in ("=", ">", ">="):
            low = np.maximum(low, mechanism.below(parents, limit, inclusive=relation == ">"))
        if relation in ("=", "<", "<="):
            high = np.minimum(high, mechanism.below(parents, limit, inclusive=relation != "<"))
    return low, np.maximum(low, high)
