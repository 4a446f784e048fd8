"""From a query to its answer: identify each term, or bound it, in each diagram that the graph stands for."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from whyso.graphs.edges import spell
from whyso.graphs.graph import Graph
from whyso.inference.answer import Answer, Status
from whyso.inference.estimate import Estimate, Span
from whyso.inference.evaluation.evaluator import Evaluator, Impossible
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.plans import (
    Draw,
    Plan,
    impossible_condition,
    plan_for,
    rank_preserving_plan,
)
from whyso.inference.identification.readings import readings
from whyso.inference.queries.tree import Event, Operation, Potential, Query, Term, terms_of
from whyso.runtime.errors import OptionError, QueryError, choose, positive_number

if TYPE_CHECKING:
    from whyso.inference.effects.routing import Router

RANK_PRESERVING = "rank-preserving"
ASSUMPTIONS = {
    "monotone": "monotone response",
    "increasing": "that the response never falls as the cause rises",
    "decreasing": "that the response never rises as the cause rises",
    RANK_PRESERVING: "rank-preserving noise",
}

ROUTERS: "WeakKeyDictionary[Evaluator, Router]" = WeakKeyDictionary()
"""Each model's doubly robust fits, kept for as long as the model is."""


class _Sum(NamedTuple):
    """What is settled, plus multiples of terms that are not. Those are best bounded together."""

    settled: Span
    open: dict[Term, float]


def answer(
    evaluator: Evaluator, graph: Graph, query: Query, text: str, assume: str | None, level: float
) -> Answer:
    if assume is not None:
        assume = choose("assume", assume, {name: name for name in ASSUMPTIONS})
    level = checked_level(level)
    diagrams, notes = readings(graph, _spanning(terms_of(query)))
    inquiry = _Inquiry(evaluator, graph, diagrams or [None], level)
    span = free = inquiry.over_all(query, None)
    if assume and not free.is_point:
        span = inquiry.over_all(query, assume)
    elif assume:
        notes = (*notes, "The assumption was not needed.")
    status: Status = "identified" if free.is_point else "assumed" if span.is_point else "bounded"
    is_probability = isinstance(query, Term) and not query.is_expectation
    floor, ceiling = (0.0, 1.0) if is_probability else (-math.inf, math.inf)

    def clipped(*numbers: float) -> Any:
        return tuple([min(max(number, floor), ceiling) for number in numbers])

    limits = free if status == "assumed" else span
    return Answer(
        query=text,
        status=status,
        value=clipped(span.low.value)[0] if span.is_point else None,
        interval=(-math.inf, math.inf) if inquiry.may_divide_by_zero else clipped(*span.interval(level)),
        bounds=clipped(limits.low.value, limits.high.value),
        sharp=limits.is_sharp,
        level=level,
        standard_error=span.low.standard_error if span.is_point else None,
        assumption=ASSUMPTIONS[assume] if assume and not free.is_point else None,
        rows=evaluator.rows,
        notes=tuple(dict.fromkeys([*notes, *inquiry.notes, *span.notes])),
        derive=partial(_formula, graph, query) if status == "identified" else None,
    )


def checked_level(level: float) -> float:
    if (level := positive_number("level", level)) >= 1:
        raise OptionError(f"level must lie between 0 and 1, such as 0.95; got {level:g}.")
    return level


class _Inquiry:
    def __init__(
        self, evaluator: Evaluator, graph: Graph, diagrams: Sequence[Diagram | None], level: float
    ) -> None:
        self._evaluator, self._graph, self._diagrams, self._level = evaluator, graph, diagrams, level
        self._known: dict[tuple[Diagram | None, Term], Span | None] = {}
        self.notes: list[str] = []
        self.may_divide_by_zero = False

    def over_all(self, query: Query, assume: str | None) -> Span:
        self.may_divide_by_zero = False
        first, *others = spans = [
            self._closed(self._sum(query, d, assume), d, assume) for d in self._diagrams
        ]
        if all(
            span.is_point and first.is_point and math.isclose(span.low.value, first.low.value, abs_tol=1e-12)
            for span in others
        ):
            return first
        low, high = min(spans, key=lambda span: span.low.value), max(spans, key=lambda span: span.high.value)
        notes = [note for span in spans for note in span.notes]
        if all(span.is_point for span in spans):
            values = ", ".join(dict.fromkeys(f"{value:.3g}" for value in sorted(s.low.value for s in spans)))
            notes.append(f"The ways of orienting the links give {values}.")
        return Span(low.low, high.high._replace(), low.is_sharp and high.is_sharp, tuple(notes))

    def _sum(self, query: Query, diagram: Diagram | None, assume: str | None) -> _Sum:
        if isinstance(query, Term):
            span = self._identified(query, diagram)
            if span is None and assume == RANK_PRESERVING and diagram is not None:
                span = self._rank_preserved(query, diagram)
            return _Sum(span, {}) if span else _Sum(Span.point(Estimate(0.0)), {query: 1.0})
        if not isinstance(query, Operation):
            return _Sum(Span.point(Estimate(query)), {})
        left, right = self._sum(query.left, diagram, assume), self._sum(query.right, diagram, assume)
        if query.sign in "+-":
            direction = 1 if query.sign == "+" else -1
            terms = {
                t: left.open.get(t, 0) + direction * right.open.get(t, 0) for t in left.open | right.open
            }
            return _Sum(
                left.settled.combined(query.sign, right.settled), {t: w for t, w in terms.items() if w}
            )
        if query.sign == "*" and (isinstance(query.left, float) or isinstance(query.right, float)):
            scaled, by = (right, left) if isinstance(query.left, float) else (left, right)
            terms = {term: weight * by.settled.low.value for term, weight in scaled.open.items()}
            return _Sum(scaled.settled.combined("*", by.settled), terms)
        above, below = self._closed(left, diagram, assume), self._closed(right, diagram, assume)
        if query.sign == "/":
            self._check_divisor(below)
        return _Sum(above.combined(query.sign, below), {})

    def _closed(self, total: _Sum, diagram: Diagram | None, assume: str | None) -> Span:
        if not total.open:
            return total.settled
        from whyso.inference.bounds.bounding import bound

        groups: dict[frozenset[Event], list[tuple[float, Term]]] = {}
        for term, weight in total.open.items():
            groups.setdefault(frozenset(term.given), []).append((weight, term))
        monotone = None if assume == RANK_PRESERVING else assume
        spans = (bound(self._evaluator, diagram, group, monotone) for group in groups.values())
        return reduce(lambda left, right: left.combined("+", right), spans, total.settled)

    def _identified(self, term: Term, diagram: Diagram | None) -> Span | None:
        if not term.treatments and self._graph.kind in ("cpdag", "pag"):
            diagram = readings(self._graph, term).diagrams[0]
        if diagram is not None and (diagram, term) not in self._known:
            if span := self._routed(term, diagram):
                self._known[diagram, term] = span
                return span
            plan = plan_for(diagram, term)
            self._known[diagram, term] = self._value(plan, term) if isinstance(plan, Plan) else None
            self._check_conditions(term, diagram, plan.draws if isinstance(plan, Plan) else ())
            if not isinstance(plan, Plan) and self._graph.kind != "pag" and not self.notes:
                from whyso.inference.identification.obstacles import obstacle_text

                self.notes.append(obstacle_text(diagram, term, plan))
        return self._known.get((diagram, term))

    def _routed(self, term: Term, diagram: Diagram) -> Span | None:
        """By a doubly robust estimator, where one serves better than the mechanisms."""
        if not (self._evaluator.rows and term.treatments):
            return None
        from whyso.inference.effects.routing import Router

        if self._evaluator not in ROUTERS:
            ROUTERS[self._evaluator] = Router.of(self._evaluator.fits)
        return ROUTERS[self._evaluator].value(diagram, term)

    def _rank_preserved(self, term: Term, diagram: Diagram) -> Span | None:
        plan = rank_preserving_plan(diagram, term)
        if isinstance(plan, Plan):
            return self._value(plan, term)
        self.notes.append(
            f"Rank-preserving noise does not settle this, since the noise of {spell(diagram.names[plan])} "
            "cannot be told from the effect of its causes."
        )
        return None

    def _value(self, plan: Plan, term: Term) -> Span:
        try:
            return self._evaluator.value(plan, term.wanted[0].variable.name if term.is_expectation else None)
        except Impossible:
            raise impossible_condition(term) from None

    def _check_conditions(self, term: Term, diagram: Diagram, used: Sequence[Draw]) -> None:
        """A condition that has no bearing on the answer must still be possible."""
        drawn = {draw.factor.name for draw in used if draw.known or draw.limits}
        may_be_excluded = self._evaluator.may_be_excluded
        doubtful = tuple(e for e in term.given if e.variable.name not in drawn and may_be_excluded(e))
        if doubtful:
            plan = plan_for(diagram, Term(doubtful, tuple(e for e in term.given if e not in doubtful)))
            if isinstance(plan, Plan) and not self._value(plan, term._replace(wanted=doubtful)).low.value:
                raise impossible_condition(term)

    def _check_divisor(self, divisor: Span) -> None:
        if divisor.is_point and not divisor.low.value:
            raise QueryError("The query divides by zero.")
        low, high = divisor.interval(self._level)
        if divisor.is_point and low <= 0 <= high:
            self.may_divide_by_zero = True
            self.notes.append("The divisor cannot be told from zero, so the interval has no ends.")


def _spanning(terms: Sequence[Term]) -> Term:
    """One term for which the same links matter as for all of these."""
    causal = [term for term in terms if term.treatments] or terms
    if len(causal) == 1:
        return causal[0]
    wanted, given = (tuple(dict.fromkeys(e for term in causal for e in term[part])) for part in (0, 1))
    if any(len(term.worlds) > 1 or term.treatments != causal[0].treatments for term in causal):
        return Term(wanted, given)
    world = causal[0].worlds[0]
    return Term(
        *(
            tuple(dict.fromkeys(Event(Potential(e.variable.name, world), e.comparison) for e in own))
            for own in (wanted, given)
        )
    )


def _formula(graph: Graph, query: Query) -> Any:
    from whyso.inference.identification.formulas import query_formula

    return query_formula(graph, query)
