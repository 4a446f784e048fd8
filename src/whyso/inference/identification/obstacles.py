"""What stands in the way of a term, and what to measure or randomise to remove it."""

from collections.abc import Callable
from typing import TypeVar

from whyso.graphs.edges import spell
from whyso.inference.identification.diagram import NONE, Diagram, Nodes
from whyso.inference.identification.kernels import Hedge, hedge_of, narrowing
from whyso.inference.identification.plans import Clash, Experiments, experiments_for
from whyso.inference.identification.worlds import Source
from whyso.inference.queries.tree import ANY, Term, Value

T = TypeVar("T")

_MOST_PRUNED = 12
_MOST_NAMED = 8


def obstacle_for(diagram: Diagram, term: Term, *, with_experiments: bool = False) -> Hedge | Clash | None:
    experiments = experiments_for(diagram, term)
    if isinstance(experiments, Clash):
        return experiments
    return None if with_experiments else next(iter(hedges(experiments)), None)


def hedges(experiments: Experiments) -> list[Hedge]:
    diagram = experiments.worlds.diagram
    districts = (frozenset(part.copies) for part in experiments.parts)
    confounded = (nodes for nodes in districts if any(diagram.siblings[node] for node in nodes))
    found = [hedge for nodes in confounded if (hedge := hedge_of(nodes, narrowing(diagram, nodes)))]
    return found + (hedges(experiments.over) if experiments.over else [])


def obstacle_text(
    diagram: Diagram, term: Term, obstacle: Hedge | Clash, *, with_experiments: bool = False
) -> str:
    """Each remedy that it names was checked by identifying the term again with it."""
    pairs = _to_measure(diagram, term, obstacle, with_experiments)
    links = [" <-> ".join(map(spell, diagram.named(pair))) for pair in pairs]
    measuring = f"the hidden cause{'s' * (len(links) > 1)} behind {_listed(links)}" if links else ""
    if isinstance(obstacle, Hedge):
        others = obstacle.around - obstacle.district
        return (
            f"{term} is not identified: hidden causes tie {_names(diagram, obstacle.district)} to "
            f"{_names(diagram, others)}, which also {'lead' if len(others) > 1 else 'leads'} there by arrows "
            f"(a hedge). To identify it, measure {measuring}, or randomise "
            f"{_names(diagram, _to_randomise(diagram, term))}."
        )
    name = spell(diagram.names[obstacle.node])
    one, other = (_at(name, source) for source in obstacle.values)
    both = f"{name} as it is in two different worlds" if one == other else f"both {one} and {other}"
    remedy = (
        f"To identify it, measure {measuring}."
        if pairs
        else "Neither an experiment nor measuring hidden causes settles it: it takes bounds or an assumption."
    )
    return (
        f"{term} is not identified: it asks how {_names(diagram, obstacle.district)} would be with {both}, "
        f"which no one case can show. {remedy}"
    )


def _to_measure(
    diagram: Diagram, term: Term, first: Hedge | Clash, with_experiments: bool
) -> list[tuple[int, int]]:
    """Hidden causes whose measurement is enough, or none if that is never enough."""

    def remaining(pairs: list[tuple[int, int]]) -> Hedge | Clash | None:
        return obstacle_for(diagram.measuring(pairs), term, with_experiments=with_experiments)

    pairs: list[tuple[int, int]] = []
    treatments = diagram.numbers(term.treatments)
    obstacle: Hedge | Clash | None = first
    while obstacle:
        shifted = obstacle.around if isinstance(obstacle, Hedge) else obstacle.district
        nodes = {node - len(pairs) for node in shifted}
        inside = sorted({(a, b) for a in nodes for b in diagram.siblings[a] & nodes if a < b} - set(pairs))
        if not inside:
            return []
        pairs += [pair for pair in inside if treatments.intersection(pair)] or inside
        obstacle = remaining(pairs)
    return _pruned(pairs, lambda fewer: not remaining(fewer))


def _to_randomise(diagram: Diagram, term: Term) -> Nodes:
    if len(term.worlds) == 1:
        treatments = sorted(diagram.numbers(term.treatments))
        return frozenset(
            _pruned(treatments, lambda fewer: not obstacle_for(diagram.cut(into={*fewer}), term))
        )
    experiments = experiments_for(diagram, term)
    assert not isinstance(experiments, Clash)
    return NONE.union(*((diagram.parents_of(own) & around) - own for own, around in hedges(experiments)))


def _pruned(items: list[T], suffice: Callable[[list[T]], bool]) -> list[T]:
    for item in list(items) if len(items) <= _MOST_PRUNED else ():
        if (fewer := [other for other in items if other != item]) and suffice(fewer):
            items = fewer
    return items


def _at(name: str, source: Source) -> str:
    if not isinstance(source, Value):
        return f"{name} left to itself"
    return f"{name} at its unnamed value" if source == ANY else f"{name}={source.label}"


def _names(diagram: Diagram, nodes: Nodes) -> str:
    return _listed([spell(name) for name in diagram.named(nodes)])


def _listed(items: list[str]) -> str:
    *others, last = items if len(items) <= _MOST_NAMED else [*items[:6], f"{len(items) - 6} more"]
    return f"{', '.join(others)} and {last}" if others else last
