"""From sums over products to an expression: nest the sums, spell out the stages and prime the names."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from itertools import count
from operator import itemgetter

from whyso.graphs.walks import reach
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.expressions import (
    Arithmetic,
    Expression,
    Formula,
    Probability,
    Sum,
    Symbol,
    product,
)
from whyso.inference.identification.kernels import Factor, Stage
from whyso.inference.identification.simplifying import Piece, Total, Variable, cancelled, chained, simplified
from whyso.inference.queries.tree import ANY, Comparison, Value

SHARED, _INSIDE, ARBITRARY = -1, -2, -3
"""A running value that districts share; one inside a stage; and one that makes no difference."""

_LONGEST_INLINE = 8

Scope = Mapping[Variable, int]
"""The primes of each variable that an enclosing sum runs over."""


@dataclass
class Notation:
    """What the terms of one formula share."""

    reserved: set[tuple[str, int]]
    """The names, with their primes, that have a meaning outside every sum."""
    used: set[tuple[str, int]] = field(default_factory=set)
    arbitrary: dict[str, Symbol] = field(default_factory=dict)
    stages: dict[tuple[Diagram, Stage], int] = field(default_factory=dict)
    definitions: list[tuple[Probability, Expression]] = field(default_factory=list)

    def formula(self, body: Expression) -> Formula:
        return Formula(body, tuple(self.arbitrary.values()), tuple(self.definitions))

    def any_value(self, name: str) -> Symbol:
        if name not in self.arbitrary:
            self.arbitrary[name] = Symbol(name, _fewest_primes(name, self.reserved | self.used))
            self.reserved.add(self.arbitrary[name][:2])
        return self.arbitrary[name]


@dataclass(frozen=True)
class Writer:
    diagram: Diagram
    notation: Notation

    def piece(self, factor: Factor, variable: Callable[[int], Variable]) -> Piece:
        number = self.diagram.number
        given = frozenset([variable(number[name]) for name in factor.given])
        return Piece(frozenset([variable(number[factor.name])]), given, factor.stage)

    def ratio(self, above: Total, below: Total, scope: Scope) -> Expression:
        above, below = simplified(self.diagram, above), simplified(self.diagram, below)
        above, below = cancelled(self.diagram, above, below)
        top = self._total(above, scope)
        return Arithmetic("/", top, self._total(below, scope)) if below.pieces else top

    def _total(self, total: Total, scope: Scope) -> Expression:
        """A variable that only its own piece mentions needs no sum: it becomes E(y) or P(y>3)."""
        mentions = Counter(v for piece in total.pieces for v in (piece.head | piece.given) & total.summed)
        folded = {v for v, n in mentions.items() if n == 1 and (v in total.limits) != (v == total.averaged)}
        return self._nested(total, total.pieces, mentions.keys() - folded, scope)

    def _nested(self, total: Total, pieces: list[Piece], summed: Set[Variable], scope: Scope) -> Expression:
        own = [(piece.head | piece.given) & summed for piece in pieces]
        holding: dict[Variable, list[int]] = {}
        for place, variables in enumerate(own):
            for variable in variables:
                holding.setdefault(variable, []).append(place)
        outside = [piece for piece, variables in zip(pieces, own, strict=True) if not variables]
        factors = [self._conditional(total, piece, scope) for piece in reversed(outside)]
        while holding:
            tied = reach([min(holding)], lambda v: frozenset().union(*(own[place] for place in holding[v])))
            places = sorted({place for variable in tied for place in holding.pop(variable)})
            level = sorted({variable for variable in tied if variable[1] == SHARED} or tied)
            inner = self._entered(scope, level)
            body = self._nested(total, [pieces[place] for place in places], tied.difference(level), inner)
            if total.averaged in level:
                body = product([*self._symbols([total.averaged], inner), body])
            over = (
                Symbol(self.diagram.names[variable[0]], inner[variable], limit)
                for variable in level
                for limit in total.limits.get(variable) or (None,)
            )
            factors.append(Sum(tuple(over), body))
        return product(factors)

    def _entered(self, scope: Scope, variables: Iterable[Variable]) -> Scope:
        names, inner = self.diagram.names, dict(scope)
        taken = self.notation.reserved | {(names[node], primes) for (node, _), primes in scope.items()}
        for variable in variables:
            inner[variable] = primes = _fewest_primes(name := names[variable[0]], taken)
            taken.add((name, primes))
            self.notation.used.add((name, primes))
        return inner

    def _conditional(self, total: Total, piece: Piece, scope: Scope) -> Expression:
        head, given, source = piece
        if isinstance(source, Stage) and (spelt := self._inlined(total, piece, source, scope)):
            return spelt
        stage = self._defined(source) if isinstance(source, Stage) else 0
        conditions = self._symbols(given, scope)
        seen, done = ((), conditions) if source == "experiment" else (conditions, ())
        if total.averaged not in head or total.averaged in scope:
            return Probability(self._symbols(head, scope, total), seen, done, stage=stage)
        rest = self._symbols(head - {total.averaged}, scope, total)
        averaged = (Symbol(self.diagram.names[total.averaged[0]]),)
        expectation = Probability(averaged, rest + seen, done, True, stage)
        return product([expectation, *[Probability(rest, seen, done, stage=stage)] * bool(rest)])

    def _inlined(self, total: Total, piece: Piece, stage: Stage, scope: Scope) -> Expression | None:
        """A conditional of a stage as a ratio of its margins, if those are short."""
        factors = {self.diagram.number[factor.name]: factor for factor in stage.factors}
        at = dict(piece.head | piece.given)

        def leading_to(variables: Iterable[Variable]) -> list[int]:
            starts = (node for node, _ in variables if node in factors)
            return sorted(
                reach(starts, lambda node: self.diagram.numbers(factors[node].given) & factors.keys())
            )

        def variable(node: int) -> Variable:
            return node, at.get(node, _INSIDE if node in factors else ARBITRARY)

        above, below = leading_to(at.items()), leading_to(piece.given)
        if len(above) > _LONGEST_INLINE or any(factors[node].stage for node in above):
            return None
        folded = (piece.head & total.summed).difference(scope)
        inside = frozenset((node, _INSIDE) for node in above if node not in at)
        top = [self.piece(factors[node], variable) for node in above]
        # The piece's head may lead to its conditions, and the divisor then runs over it.
        at = dict(piece.given)
        bottom = [self.piece(factors[node], variable) for node in below]
        return self.ratio(
            Total(top, inside | folded, total.limits, total.averaged if total.averaged in folded else None),
            Total(bottom, frozenset((node, _INSIDE) for node in below if node not in at), {}),
            scope,
        )

    def _defined(self, stage: Stage) -> int:
        notation = self.notation
        if (self.diagram, stage) not in notation.stages:
            pieces = chained(self.piece(factor, lambda node: (node, ANY)) for factor in stage.factors)
            factors: list[Expression] = [
                Probability(
                    self._symbols(head, {}),
                    self._symbols(given, {}),
                    stage=self._defined(source) if isinstance(source, Stage) else 0,
                )
                for head, given, source in pieces
            ]
            notation.stages[self.diagram, stage] = number = len(notation.stages) + 1
            name = Probability(
                tuple(map(Symbol, stage.names)), tuple(map(Symbol, stage.inputs)), stage=number
            )
            notation.definitions.append((name, product(factors[::-1])))
        return notation.stages[self.diagram, stage]

    def _symbols(
        self, variables: Iterable[Variable], scope: Scope, total: Total | None = None
    ) -> tuple[Symbol, ...]:
        symbols = []
        for variable in sorted(variables, key=itemgetter(0), reverse=True):
            name, role = self.diagram.names[variable[0]], variable[1]
            if isinstance(role, Value):
                symbols.append(Symbol(name, 0, None if role == ANY else Comparison("=", role)))
            elif variable in scope:
                symbols.append(Symbol(name, scope[variable]))
            elif role == ARBITRARY:
                symbols.append(self.notation.any_value(name))
            else:
                assert total
                symbols += [Symbol(name, 0, limit) for limit in total.limits[variable]]
        return tuple(symbols)


def _fewest_primes(name: str, taken: Set[tuple[str, int]]) -> int:
    return next(primes for primes in count() if (name, primes) not in taken)
