"""A series' mechanisms, and paths drawn through them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from whyso.graphs.graph import Graph
from whyso.inference.evaluation.fits import Fits
from whyso.inference.evaluation.particles import EDGE
from whyso.inference.identification.kernels import Factor
from whyso.inference.interventions import Change
from whyso.inference.lagged.background import Background
from whyso.inference.lagged.schedule import Rule, Schedule, schedules
from whyso.inference.mechanisms.mechanism import Mechanism
from whyso.inference.queries.tree import Value
from whyso.inference.reweighting import Doubles
from whyso.runtime.errors import DataError, LimitError
from whyso.runtime.naming import lagged_name
from whyso.tables.table import Column, Table
from whyso.tables.timeline import Series

MOST_CELLS = 2**26

Paths = dict[str, Doubles]
"""For each variable, its values by step and case. The first `depth` steps are the history."""


class Cases(NamedTuple):
    """All that is fixed before a path is drawn. The last axis of each array is the cases."""

    paths: Paths
    noise: dict[str, Doubles]
    backgrounds: dict[str, Doubles]

    def take(self, cases: NDArray[np.intp]) -> "Cases":
        return Cases(*({name: own[..., cases] for name, own in part.items()} for part in self))


class Dynamics:
    def __init__(
        self,
        graph: Graph,
        series: Series,
        backgrounds: Mapping[str, Background],
        seed: int,
        choices: Mapping[str, Any],
        fitted: Mapping[Factor, Mechanism] | None = None,
    ) -> None:
        self.graph, self.series, self.backgrounds = graph, series, backgrounds
        self.columns = dict(zip(series.table.names, series.table.columns, strict=True))
        self.rules = schedules(graph)[0][0].rules
        pairs = {(name, 0) for name in graph.nodes} | {(edge.source, edge.lag) for edge in graph.edges}
        self.memories = dict(sorted(pairs))
        """The longest lag of each variable."""
        self.depth = max(self.memories.values())
        steady = [
            Column(label, "numeric", values)
            for name, own in backgrounds.items()
            for label, values in zip(self._steady(name), own.at(series.units, series.steps), strict=True)
        ]
        self.fits = Fits(Table((*series.lagged(sorted(pairs)).columns, *steady)), seed, choices, fitted)

    def factor(self, rule: Rule) -> Factor:
        return Factor(
            lagged_name(rule.name, 0),
            (*(lagged_name(*pair) for pair in rule.given), *self._steady(rule.name)),
        )

    def mechanisms(self, schedule: Schedule) -> dict[str, Mechanism]:
        return {rule.name: self.fits.mechanism(self.factor(rule)) for rule in schedule.rules}

    @cached_property
    def histories(self) -> NDArray[np.intp]:
        """The rows that end a stretch from which a path can go on."""
        is_whole = self.series.depths >= self.depth - 1
        for name, memory in self.memories.items():
            for lag in range(memory):
                is_whole &= ~np.isnan(self.columns[name].values[self.series.earlier(lag)])
        if not is_whole.any():
            raise DataError(
                f"A path starts from {self.depth} steps in a row with no gap, and there are none."
            )
        return np.flatnonzero(is_whole)

    def cases(self, ends: NDArray[np.intp], steps: int, schedule: Schedule, rng: Generator) -> Cases:
        """Room for `steps` steps after each of the rows `ends`, and the noise for them."""
        widths = {name: own.noise_width for name, own in sorted(self.mechanisms(schedule).items())}
        if (steps + self.depth) * len(ends) * sum(widths.values()) > MOST_CELLS:
            raise LimitError(f"{steps:,} steps of this model are past the limit of {MOST_CELLS:,} values.")
        rows, blank = ends + np.arange(1 - self.depth, 1)[:, None], np.zeros((steps, len(ends)))
        units = np.tile(self.series.units[ends], steps)
        times = (self.series.steps[ends] + np.arange(1, steps + 1)[:, None]).ravel()
        return Cases(
            {name: np.vstack([column.values[rows], blank]) for name, column in self.columns.items()},
            {name: rng.uniform(EDGE, 1 - EDGE, (steps, width, len(ends))) for name, width in widths.items()},
            {name: own.at(units, times).reshape(-1, *blank.shape) for name, own in self.backgrounds.items()},
        )

    def parents(self, rule: Rule, cases: Cases, step: int) -> Doubles:
        given = [cases.paths[name][self.depth + step - lag] for name, lag in rule.given]
        given += list(cases.backgrounds[rule.name][:, step]) if rule.name in self.backgrounds else []
        return np.array(given).reshape(len(given), cases.noise[rule.name].shape[-1])

    def advance(
        self,
        cases: Cases,
        step: int,
        schedule: Schedule,
        mechanisms: Mapping[str, Mechanism],
        changes: Mapping[str, Change],
        changed: slice = slice(None),
    ) -> dict[str, Doubles]:
        """Draw one step, in place, of the variables that have a mechanism here. Returns their parents."""
        used = {}
        for stage in schedule.stages:
            for rule in stage:
                if mechanism := mechanisms.get(rule.name):
                    used[rule.name] = parents = self.parents(rule, cases, step)
                    with np.errstate(all="ignore"):
                        values = mechanism.apply(parents, cases.noise[rule.name][step])
                    cases.paths[rule.name][self.depth + step] = values
            for name in changes.keys() & {rule.name for rule in stage} if changes else ():
                now, change = cases.paths[name][self.depth + step], changes[name]
                now[changed] = change.code if isinstance(change, Value) else change(now[changed])
        return used

    def _steady(self, name: str) -> list[str]:
        """The columns of a variable's background."""
        count = self.backgrounds[name].size if name in self.backgrounds else 0
        return [f"{name}[background {number}]" for number in range(count)]
