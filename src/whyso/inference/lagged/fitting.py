"""From a series and a graph with lags to a model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from whyso.graphs.graph import Graph
from whyso.inference.evaluation.fits import FEWEST_ROWS
from whyso.inference.lagged.background import Background, fit_background
from whyso.inference.lagged.dynamics import Dynamics
from whyso.inference.lagged.memory import with_full_memory
from whyso.inference.lagged.model import LaggedModel
from whyso.inference.lagged.schedule import Rule, schedules
from whyso.runtime.errors import DataError
from whyso.runtime.naming import lagged_name
from whyso.runtime.running import Run, Stopped
from whyso.tables.names import listing
from whyso.tables.timeline import Series

_WANDERING = 60.0
"""A random walk's steps have less than this over its length of its own variance, nearly always."""
_SHORT_UNIT = 20


def fit_lagged(
    series: Series,
    graph: Graph,
    choices: Mapping[str, Any],
    seed: int,
    run: Run,
    advance: Callable[[float], None],
) -> LaggedModel:
    longest = max((edge.lag for edge in graph.edges), default=0)
    if (usable := np.count_nonzero(series.depths >= longest)) < FEWEST_ROWS:
        raise DataError(
            f"A lag of {longest:,} needs {FEWEST_ROWS} rows with that many steps directly before them; "
            f"there are {usable}."
        )
    rules = schedules(graph)[0][0].rules
    backgrounds = {rule.name: own for rule in rules if (own := _background(series, rule))}
    chosen = {lagged_name(name, 0): choice for name, choice in choices.items()}
    dynamics, wandering = Dynamics(graph, series, backgrounds, seed, chosen), _wandering(series)

    def fit_one(rule: Rule) -> None:
        run.check()
        fits, factor = dynamics.fits, dynamics.factor(rule)
        free = fits.mechanism(factor)
        is_open = choices.get(rule.name, "auto") == "auto" and dynamics.columns[rule.name].kind == "numeric"
        if is_open and free.family != "linear" and not wandering.isdisjoint(name for name, _ in rule.given):
            # A walk turns back at its own extremes by definition, and a curve would take that for a wall.
            parents, values, _ = fits.cases(factor)
            line = fits.fit(factor, parents, values, "linear")
            scores = [np.log(own.likelihood(parents, values) + 1e-300).sum() for own in (free, line)]
            if free.family != "two-part" and scores[0] < scores[1] + 3 * np.log(len(values)):
                fits.fitted[factor], chosen[factor.name] = line, "linear"
        if is_open:
            fits.fitted[factor] = with_full_memory(dynamics, rule)
        advance(1 / len(rules))

    with suppress(Stopped):
        run.call(lambda: run.map(fit_one, rules))
    notes = [*series.table.notes, *_notes(series, backgrounds)]
    if run.stopped:
        notes.append("Stopped at the time limit. The remaining mechanisms are fitted when first needed.")
    return LaggedModel(graph, dynamics, tuple(notes))


def _background(series: Series, rule: Rule) -> Background | None:
    own, *given = series.lagged([(rule.name, 0), *rule.given]).columns
    if own.is_unordered:
        return None
    causes: list[Any] = []
    for column in given:
        labels = range(1, min(len(column.categories), 20))
        marks = [np.where(np.isnan(column.values), np.nan, column.values == code) for code in labels]
        causes += marks if column.is_unordered else [column.numbers]
    return fit_background(own.numbers, np.reshape(causes, (-1, len(own.values))), series.units, series.steps)


def _wandering(series: Series) -> set[str]:
    """The numbers that the data cannot tell from a random walk."""
    follows, length = series.depths[1:] > 0, series.table.rows / (series.units.max() + 1)
    found = set()
    for column in series.table.columns:
        moves = np.diff(column.values)[follows]
        moves = moves[~np.isnan(moves)]
        if (
            column.kind == "numeric"
            and len(moves)
            and moves.var() * length < _WANDERING * np.nanvar(column.values)
        ):
            found.add(column.name)
    return found


def _notes(series: Series, backgrounds: Mapping[str, Background]) -> list[str]:
    having: dict[str, list[str]] = {}
    for name, background in backgrounds.items():
        for part in background.parts():
            having.setdefault(part, []).append(name)
    notes = [f"Allowed for {part} in {listing(names, 12)}." for part, names in having.items()]
    length = series.table.rows / (series.units.max() + 1)
    if length < _SHORT_UNIT and any(len(own.levels) for own in backgrounds.values()):
        notes.append(
            f"With a level for each unit and only {length:.0f} steps in each, responses may fade too soon. "
            "The band does not allow for that."
        )
    if series.table.has_gaps:
        notes.append("Each mechanism uses the steps with no gap in its own variable and causes.")
    return notes
