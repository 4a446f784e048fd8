"""Whether an answer rests on cases unlike any in the table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from whyso.graphs.edges import spell
from whyso.inference.evaluation.fits import Fits
from whyso.inference.evaluation.particles import meets
from whyso.inference.identification.kernels import Factor
from whyso.inference.identification.plans import Draw, Plan
from whyso.inference.mechanisms.frequencies import Frequencies
from whyso.inference.reweighting import Doubles

_NOTABLE_UNSEEN = 0.01
_NOTABLE_FAR = 0.05
_SHORT_STEP = 0.3
"""This many standard deviations past the rows, a mechanism's own uncertainty still suffices."""
_PROBES = 1000


class Strain(NamedTuple):
    distance: float = 0.0
    """How far the cases lie beyond the rows, on average, in standard deviations."""
    notes: tuple[str, ...] = ()


class Support:
    def __init__(self, fits: Fits) -> None:
        self._fits = fits
        self._gauges: dict[Factor, Callable[[Doubles], Doubles]] = {}

    def is_full(self, factor: Factor) -> bool:
        """Whether every combination of the given variables is known to occur."""
        if factor.stage is not None:
            return all(map(self.is_full, factor.stage.factors))
        mechanism = self._fits.mechanism(factor)
        return isinstance(mechanism, Frequencies) and (
            mechanism.counts is None or bool(mechanism.counts.any(axis=-1).all())
        )

    def of_plan(self, plan: Plan, parents: Mapping[int, Doubles]) -> Strain:
        """`parents` holds typical inputs of each draw."""
        strains = [self.of_factor(draw.factor, parents[place]) for place, draw in enumerate(plan.draws)]
        strains += map(self._of_condition, plan.draws)
        notes = tuple(dict.fromkeys(note for strain in strains for note in strain.notes))
        return Strain(max((strain.distance for strain in strains), default=0.0), notes[:3])

    def of_factor(self, factor: Factor, parents: Doubles) -> Strain:
        if not factor.given:
            return Strain()
        factor = factor._replace(stage=None)
        mechanism = self._fits.fitted.get(factor)
        if isinstance(mechanism, Frequencies):  # its replicates already allow for what it has not seen
            counts = mechanism.counts
            share = (
                0.0 if counts is None else float(np.mean(counts[tuple(parents.astype(int))].sum(axis=1) == 0))
            )
            return Strain(0.0, (self._note(factor, parents, share),)) if share > _NOTABLE_UNSEEN else Strain()
        if factor not in self._gauges:
            self._gauges[factor] = self._gauge(factor)
        beyond = self._gauges[factor](parents)
        share = float(np.mean(beyond > 0))
        if share <= _NOTABLE_FAR:
            return Strain()
        return Strain(float(beyond.mean()), (self._note(factor, parents, share),))

    def _of_condition(self, draw: Draw) -> Strain:
        """How far the value, or the range, that a number is known to have lies from its column's values."""
        column = self._fits.columns[draw.factor.name]
        if column.kind != "numeric" or not (draw.known or draw.limits):
            return Strain()
        if not draw.known and meets(column.values, draw.limits).any():
            return Strain()
        ends = [draw.known] if draw.known else [limit.value for limit in draw.limits]
        alone = Factor(column.name, (column.name,))
        return min(self.of_factor(alone, np.array([[end.code]])) for end in ends)

    def _gauge(self, factor: Factor) -> Callable[[Doubles], Doubles]:
        """How much farther each case lies from its nearest row than rows do, or than the columns reach."""
        from scipy.spatial import KDTree

        rows = self._fits.cases(factor).parents
        columns = [self._fits.columns[name] for name in factor.given]
        low, high = rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True)
        scale = np.where(high > low, (rows - low).std(axis=1, keepdims=True), 1)

        def placed(cases: Doubles) -> Doubles:
            axes = [
                np.equal.outer(np.arange(len(column.categories)), own) / np.sqrt(2)
                if column.is_unordered
                else scaled[None]
                for column, own, scaled in zip(columns, cases, (cases - low) / scale, strict=True)
            ]
            return np.concatenate(axes).T

        most = 20_000 if len(columns) <= 8 else 2000
        points = placed(rows[:, np.random.default_rng(0).permutation(rows.shape[1])[:most]])
        tree = KDTree(points)
        usual = np.quantile(tree.query(points[:_PROBES], k=2)[0][:, 1], 0.99)

        def beyond(cases: Doubles) -> Doubles:
            outside = (np.maximum(low - cases, cases - high) / scale).max(axis=0)
            nearest = tree.query(placed(np.clip(cases, low - 1e9 * scale, high + 1e9 * scale)))[0]
            return np.asarray(np.maximum(np.maximum(nearest - usual - _SHORT_STEP, outside), 0))

        return beyond

    def _note(self, factor: Factor, parents: Doubles, share: float) -> str:
        for name, own in zip(factor.given, parents, strict=True):
            values = self._fits.columns[name].values
            low, high = np.nanmin(values), np.nanmax(values)
            if np.mean((own < low) | (own > high)) > share / 2:
                return (
                    f"This takes {spell(name)} outside the data, where it runs from {low:.4g} to {high:.4g}."
                )
        return (
            f"No overlap: for {share:.0%} of the cases that this rests on, the table has no row with like "
            f"values of {', '.join(map(spell, factor.given))}."
        )
