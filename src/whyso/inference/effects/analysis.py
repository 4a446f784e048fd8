"""One effect's graph, columns and strategy, and the answers to the queries that make it up."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from whyso.graphs.edges import spell
from whyso.graphs.graph import Graph
from whyso.inference.answer import Answer
from whyso.inference.asking import answer
from whyso.inference.effects.contrasts import Contrast
from whyso.inference.effects.crossfitting import in_proportion
from whyso.inference.effects.instrumenting import Ratio, is_switch, ratio
from whyso.inference.effects.loading import Roles
from whyso.inference.effects.routing import Route, Router
from whyso.inference.effects.strategies import Strategy, estimable, instrumental
from whyso.inference.effects.study import Outcome, Sample, Study
from whyso.inference.evaluation.evaluator import Evaluator
from whyso.inference.evaluation.fits import Fits
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.plans import Plan, plan_for
from whyso.inference.queries.parsing import parse
from whyso.inference.queries.tree import Comparison, Event, Potential, Term, Value, terms_of
from whyso.inference.queries.vocabulary import Columns, category_numbers
from whyso.runtime.errors import DataError
from whyso.tables.table import Table

_WEAK = 10


def strategy_for(diagrams: Sequence[Diagram], roles: Roles, given: Sequence[str] = ()) -> Strategy:
    found = [_strategy(diagram, roles, given) for diagram in diagrams]
    if len(set(found)) > 1:
        return Strategy("range", tuple(sorted({name for own in found for name in own.variables})))
    return found[0] if found else Strategy("bounds")


def needed_table(read: Callable[[Sequence[str]], Table], graph: Graph, roles: Roles) -> Table:
    """The strategy's own columns; and their causes, where the answer goes through the mechanisms."""
    asked = [roles.treatment, roles.outcome, *roles.by, *roles.mediators]
    ways = [(roles.diagrams(graph, given), given) for given in [(), *((name,) for name in roles.by)]]
    found = [strategy_for(diagrams, roles, given) for diagrams, given in ways]
    names, kinds = {*asked, *(name for own in found for name in own.variables)}, {own.name for own in found}
    table = read(sorted(names))
    wider = set(graph.nodes) if kinds & {"bounds", "instrument"} else set(names)
    for diagram in (diagram for diagrams, _ in ways for diagram in diagrams):
        wider.update(diagram.named(diagram.ancestors(diagram.numbers(names & set(diagram.names)))))
    if wider == names or kinds == {"no causal path"}:
        return table
    treatment = table.columns[table.names.index(roles.treatment)]
    taken = treatment.values[~np.isnan(treatment.values)]
    has_estimator = kinds == {"adjustment"} and not roles.mediators
    if treatment.kind != "numeric":
        is_direct = kinds <= {"adjustment", "front door"} and not roles.mediators
        has_estimator = is_direct and 1 not in np.bincount(taken.astype(np.intp))
    if not has_estimator:
        return read(sorted(wider))
    if all(column.kind != "numeric" for column in table.columns):
        with suppress(DataError):  # without them there is no exact sum, but there is still an estimate
            return read(sorted(wider))
    return table


@dataclass(frozen=True, eq=False)
class Analysis:
    graph: Graph
    roles: Roles
    study: Study
    level: float

    @cached_property
    def router(self) -> Router:
        return Router(self.study)

    @cached_property
    def diagrams(self) -> tuple[Diagram, ...]:
        return self.roles.diagrams(self.graph)

    @cached_property
    def strategy(self) -> Strategy:
        return self._usable(strategy_for(self.diagrams, self.roles))

    @property
    def sample(self) -> Sample:
        extra = (*self.strategy.mediators, *self.strategy.instruments)
        return self.study.sample(self.roles.treatment, *extra, self.roles.outcome)

    def ask(self, text: str) -> Answer:
        query = parse(text, Columns(self.study.columns))
        found = answer(self._evaluator, self.router.value, self.graph, query, text, None, self.level)
        return replace(found, rows=len(self.sample.rows))

    def effect(self, contrast: Contrast, conditions: Sequence[str] = ()) -> Answer:
        text, given = contrast.query(conditions), self.term(contrast, conditions).given
        names = [event.variable.name for event in given if event.variable.name != contrast.treatment]
        strategy = self.strategy
        if names:
            strategy = self._usable(strategy_for(self.roles.diagrams(self.graph, names), self.roles, names))
        if strategy.name == "no causal path":
            return Answer(
                query=text,
                status="identified",
                value=0.0,
                interval=(0.0, 0.0),
                bounds=(0.0, 0.0),
                level=self.level,
                standard_error=0.0,
                rows=len(self.sample.rows),
            )
        found = self.ask(text)
        if strategy.name == "instrument" and found.status == "bounded":
            return self._assumed(found, contrast, strategy, [e for e in given if e.variable.name in names])
        return found

    def term(self, contrast: Contrast, conditions: Sequence[str] = ()) -> Term:
        """The one in which the treatment is at the contrast's start."""
        text = contrast.term(contrast.setting(contrast.start), conditions)
        return terms_of(parse(text, Columns(self.study.columns)))[0]

    def route(self, contrast: Contrast) -> Route | None:
        is_routed = self.strategy.name in ("adjustment", "front door")
        return self.router.route(self.diagrams[0], self.term(contrast)) if is_routed else None

    def instrumented(
        self, contrast: Contrast, strategy: Strategy, conditions: Sequence[Event] = ()
    ) -> tuple[Sample, Outcome, Ratio]:
        needed = (*strategy.instruments, contrast.treatment, contrast.outcome)
        sample = self.study.representative(needed, strategy.covariates)
        outcome = sample.outcome(self.term(contrast).wanted)
        among = sample.meeting(conditions) if conditions else None
        return sample, outcome, ratio(sample, contrast.treatment, strategy, outcome.values, among)

    def on(self, **changes: Any) -> "Analysis":
        """The same question, of a changed study with nothing fitted."""
        return replace(self, study=replace(self.study, **changes))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the caches."""
        return Analysis, (self.graph, self.roles, self.study, self.level)

    def _assumed(
        self, free: Answer, contrast: Contrast, strategy: Strategy, conditions: Sequence[Event]
    ) -> Answer:
        sample, outcome, found = self.instrumented(contrast, strategy, conditions)
        cause, instruments = spell(contrast.treatment), ", ".join(map(spell, strategy.instruments))
        if not found.parts[1]:
            return free.noting([f"{instruments} does not move {cause} in these rows."])
        column = sample.column(contrast.treatment)
        numbers = category_numbers(column) or range(len(column.categories))
        start, end = (
            v.code if column.kind == "numeric" else numbers[v.code] for v in (contrast.start, contrast.end)
        )
        scale = outcome.sign * (end - start) / contrast.span
        low, high = sorted(scale * own for own in found.interval(self.level))
        assumption = f"that each unit of {cause} has the same effect on everyone"
        is_cause = strategy.instruments[0] in self.graph.ancestors(contrast.treatment)
        if (
            is_switch(sample, strategy)
            and column.kind == "binary"
            and is_cause
            and not contrast.is_on_treated
        ):
            assumption = (
                f"that {instruments} moves nobody's {cause} the other way. The value is for the compliers, "
                f"the {min(abs(found.parts[1] / (end - start)), 1):.0%} whose {cause} follows {instruments}"
            )
        weak = f"The instrument is weak (F = {found.strength:.1f}). Trust the interval, and not the value."
        return replace(
            free,
            status="assumed",
            value=scale * found.value,
            interval=(low, high),
            standard_error=abs(scale) * found.standard_error,
            assumption=assumption,
            notes=(*[weak] * (found.strength < _WEAK), *free.notes),
        )

    def _usable(self, strategy: Strategy) -> Strategy:
        """An instrument gives one slope, so the treatment must lie on a scale."""
        column = self.study.columns[self.roles.treatment]
        has_scale = column.kind == "binary" or column.is_quantity
        return Strategy("bounds") if strategy.name == "instrument" and not has_scale else strategy

    @cached_property
    def _evaluator(self) -> Evaluator:
        table, reweighting = Table(tuple(self.study.columns.values())), self.study.reweighting
        if (weights := self.study.weights) is not None:
            # Mechanisms take no weights, so they get rows repeated in proportion, the copies in one group.
            size = table.rows * (1 if any(own.kind == "numeric" for own in table.columns) else 4)
            rows = in_proportion(weights, size)
            table, reweighting = table.take(rows), reweighting.take(rows)
        evaluator = Evaluator(Fits(table, self.study.seed, {}))
        evaluator.fits.reweighting = reweighting
        return evaluator


def _strategy(diagram: Diagram, roles: Roles, given: Iterable[str]) -> Strategy:
    x, y, z = map(diagram.numbers, ([roles.treatment], [roles.outcome], given))
    if found := estimable(diagram, x, y, z):
        return found
    outcome = Event(Potential(roles.outcome, ((roles.treatment, Value(1, "1")),)))
    conditions = (*[roles.treatment] * roles.is_on_treated, *diagram.named(z))
    other = Comparison("=", Value(0, "0"))
    if isinstance(
        plan_for(diagram, Term((outcome,), tuple(Event(Potential(c), other) for c in conditions))), Plan
    ):
        return Strategy("formula")
    return instrumental(diagram, x, y, z) or Strategy("bounds")
