"""The formula of a term, and of a whole query."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from whyso.graphs.graph import Graph
from whyso.inference.identification.diagram import Diagram, Nodes
from whyso.inference.identification.expressions import (
    ONE,
    ZERO,
    Arithmetic,
    Expression,
    Formula,
    Probability,
    Symbol,
)
from whyso.inference.identification.kernels import Hedge, factors_of
from whyso.inference.identification.named import adjustment, back_door
from whyso.inference.identification.plans import (
    IMPOSSIBLE,
    Clash,
    Experiments,
    conditions_of,
    experiments_for,
    impossible_condition,
)
from whyso.inference.identification.readings import readings
from whyso.inference.identification.simplifying import Piece, Total, Variable, lean
from whyso.inference.identification.worlds import Source, Worlds
from whyso.inference.identification.writing import ARBITRARY, SHARED, Notation, Writer
from whyso.inference.queries.tree import (
    ANY,
    Comparison,
    Event,
    Operation,
    Query,
    Term,
    Value,
    spell_number,
    terms_of,
)


class Effect(NamedTuple):
    """A term about y under one intervention on x, given what x cannot change or what x was."""

    x: Nodes
    y: Nodes
    given: Nodes


def query_formula(graph: Graph, query: Query) -> Formula | None:
    """The query from observations alone, or None if any of its terms is not identified."""
    found = {term: readings(graph, term).diagrams for term in terms_of(query)}
    return settled_formula(query, found)


def settled_formula(
    query: Query, diagrams: Mapping[Term, Sequence[Diagram]], *, with_experiments: bool = False
) -> Formula | None:
    """The query's formula, if each of its terms has the same one on all its diagrams."""
    events = [event for term in diagrams for event in (*term.wanted, *term.given)]
    bare = {event.variable.name for event in events if event.comparison and event.comparison.value == ANY}
    settings = (setting for term in diagrams for world in term.worlds for setting in world)
    notation = Notation({(name, 0) for name in bare.union(n for n, to in settings if isinstance(to, Value))})
    found: dict[Term, Expression] = {}
    for term, own in diagrams.items():
        expression = _agreed(own, term, notation, with_experiments and len(term.worlds) > 1)
        if expression is None and with_experiments and len(term.worlds) == 1:
            expression = _as_it_stands(term)
        if expression is None:
            return None
        found[term] = expression

    def written(part: Query) -> Expression:
        if isinstance(part, Operation):
            return Arithmetic(part.sign, written(part.left), written(part.right))
        return found[part] if isinstance(part, Term) else Value(part, spell_number(part))

    return notation.formula(written(query))


def effect_in(diagram: Diagram, term: Term) -> Effect | None:
    """The term as a question that adjustment, a front door or an instrument could answer."""
    world = term.wanted[0].variable.settings
    if not world or not all(isinstance(setting, Value) for _, setting in world):
        return None
    if any(e.variable.settings != world for e in term.wanted) or not set(term.worlds) <= {world, ()}:
        return None
    x = diagram.numbers(term.treatments)
    y, given = (diagram.numbers(e.variable.name for e in events) for events in (term.wanted, term.given))
    is_set_again = any(e.variable.settings and e.variable.name in term.treatments for e in term.given)
    if is_set_again or y & (x | given) or (given - x and (given - x) & diagram.descendants(x)):
        return None
    return Effect(x, y, given - x)


def adjusted_for(diagram: Diagram, effect: Effect) -> Nodes | None:
    """The set that the formula adjusts for: a small one, since it is for reading."""
    found = back_door(diagram, *effect)
    return adjustment(diagram, *effect) if found is None and len(effect.x) > 1 else found


def _agreed(
    diagrams: Sequence[Diagram], term: Term, notation: Notation, with_experiments: bool
) -> Expression | None:
    def trial(diagram: Diagram) -> Formula | None:
        own = Notation(set(notation.reserved))
        body = _expression(Writer(diagram, own), term, with_experiments)
        return None if body is None else own.formula(body)

    if len(diagrams) > 1:
        first = trial(diagrams[0])
        if first is None or any(trial(other) != first for other in diagrams[1:]):
            return None
    return _expression(Writer(diagrams[0], notation), term, with_experiments) if diagrams else None


def _expression(writer: Writer, term: Term, with_experiments: bool) -> Expression | None:
    diagram = writer.diagram
    effect = effect_in(diagram, term)
    if effect and (covariates := adjusted_for(diagram, effect)) is not None:
        return _adjusted(writer, term, effect, covariates)
    experiments = experiments_for(diagram, term)
    if isinstance(experiments, Clash):
        return None
    if experiments.wanted == IMPOSSIBLE.wanted:
        return ZERO
    if not experiments.parts:
        value = experiments.wanted[0][0]
        assert isinstance(value, Value)
        return (
            ONE
            if not term.is_expectation
            else Symbol(term.wanted[0].variable.name)
            if value == ANY
            else value
        )
    if not term.treatments:
        return _as_it_stands(term)
    above = _total(writer, experiments, with_experiments)
    below = above and _total(writer, conditions_of(experiments), with_experiments)
    return writer.ratio(above, below, {}) if above and below else None


def _as_it_stands(term: Term) -> Probability:
    def symbols(events: Iterable[Event]) -> tuple[Symbol, ...]:
        return tuple(Symbol(v.name, 0, None if not test or test.value == ANY else test) for v, test in events)

    settings = [(name, value) for name, value in term.worlds[0] if isinstance(value, Value)]
    done = (Symbol(name, 0, None if value == ANY else Comparison("=", value)) for name, value in settings)
    return Probability(symbols(term.wanted), symbols(term.given), tuple(done), term.is_expectation)


def _adjusted(writer: Writer, term: Term, effect: Effect, covariates: Nodes) -> Expression:
    """Σ_z P(y | x, z, given) P(z | given)."""
    diagram, (_, y, given) = writer.diagram, effect
    number = diagram.number
    facts = Worlds(diagram).supposing((number[v.name], test) for v, test in term.given)
    if facts.is_contradictory:
        raise impossible_condition(term)
    both = facts.supposing((number[v.name], test) for v, test in term.wanted)
    if both.is_contradictory:
        return ZERO

    def at(nodes: Collection[int]) -> frozenset[Variable]:
        return frozenset((node, both.known.get(node, SHARED)) for node in nodes)

    done = {(number[name], v) for name, v in term.wanted[0].variable.settings if isinstance(v, Value)}
    limits: dict[Variable, tuple[Comparison, ...]] = {(n, SHARED): own for n, own in both.limits.items()}
    outcome = Piece(at(y), at(covariates | given) | done)
    weights, chance = (Piece(at([*facts.limits, *more]), at(facts.known)) for more in (covariates, ()))
    summed = frozenset(variable for variable in outcome.head | weights.head if variable[1] == SHARED)
    averaged = (min(y), SHARED) if term.is_expectation else None
    above, below = ([lean(diagram, p) for p in pieces if p.head] for pieces in ([weights, outcome], [chance]))
    return writer.ratio(Total(above, summed, limits, averaged), Total(below, chance.head, limits), {})


def _total(writer: Writer, experiments: Experiments, with_experiments: bool) -> Total | None:
    """The product of the districts. No two copies in it are of one node, or they would have clashed."""
    diagram, worlds = writer.diagram, experiments.worlds.supposing(experiments.wanted)

    def variable(node: int, source: Source) -> Variable:
        return node, worlds.known.get(source, SHARED) if isinstance(source, int) else source

    placed: list[tuple[int, Piece]] = []
    limits: dict[Variable, tuple[Comparison, ...]] = {}
    for place, part in enumerate(experiments.parts):
        at = {node: variable(node, source) for node, source in part.values.items()}
        limits |= {at[node]: worlds.limits[c] for node, c in part.copies.items() if c in worlds.limits}
        own, last = frozenset([at[node] for node in part.copies]), max(part.copies)
        if len(own) == 1 and not diagram.siblings[last]:
            placed.append((last, Piece(own, frozenset(at.values()) - own)))
        elif not isinstance(factors := factors_of(diagram, frozenset(part.copies)), Hedge):
            at |= {node: (node, place) for node in factors if node not in part.copies}
            read = diagram.numbers(name for factor in factors.values() for name in factor.given)
            at |= {node: (node, ARBITRARY) for node in read if node not in at}
            placed += [(node, writer.piece(factor, at.__getitem__)) for node, factor in factors.items()]
        elif with_experiments:
            placed.append((last, Piece(own, frozenset(at.values()) - own, "experiment")))
        else:
            return None
    pieces = [piece for _, piece in sorted(placed, key=lambda pair: pair[0])]
    summed = frozenset(v for piece in pieces for v in piece.head if isinstance(v[1], int))
    means = [source for source, test in experiments.wanted if test is None and isinstance(source, int)]
    return Total(pieces, summed, limits, (worlds.copies[means[0]][0], SHARED) if means else None)
