"""The strategies that have names: adjustment, the back door, the front door and instruments.

Each search takes polynomial time. A variable in `given` is meant at the value that it has without the
intervention, which is the same thing as inside do(x) unless it descends from x.
"""

from typing import NamedTuple

from whyso.inference.identification.diagram import NONE, Diagram, Nodes


class FrontDoor(NamedTuple):
    mediators: Nodes
    covariates: Nodes
    """Non-descendants of x to hold fixed throughout, besides those given."""


class Instrument(NamedTuple):
    node: int
    given: Nodes


def causal_nodes(diagram: Diagram, x: Nodes, y: Nodes) -> Nodes:
    """The nodes after x on the directed paths to y that do not return to x."""
    return (diagram.descendants(x) - x) & diagram.ancestors(y, avoiding=x)


def is_adjustment(diagram: Diagram, x: Nodes, y: Nodes, z: Nodes) -> bool:
    """The adjustment criterion, which is necessary and sufficient (Shpitser, VanderWeele and Robins)."""
    back, forbidden = _proper_back_door(diagram, x, y)
    return x.isdisjoint(y) and z.isdisjoint(forbidden) and back.separated(x, y, z)


def adjustment(
    diagram: Diagram, x: Nodes, y: Nodes, given: Nodes = NONE, barred: Nodes = NONE
) -> Nodes | None:
    """The valid set nearest to y, less `given`, or None if no valid set holds `given` and avoids `barred`.

    In a dag these are the parents of the causal nodes, which give the least variance (Henckel and others).
    """
    back, forbidden = _proper_back_door(diagram, x, y)
    if not (x.isdisjoint(y) and given.isdisjoint(forbidden)):
        return None
    within = back.ancestors(x | y | given)
    found = _nearest_separator(back, y, x, (within - forbidden - barred) | given, within)
    return None if found is None else found - given


def back_door(diagram: Diagram, x: Nodes, y: Nodes, given: Nodes = NONE) -> Nodes | None:
    """A minimal set of non-descendants of x that, with `given`, closes every back-door path."""
    below = diagram.descendants(x)
    found = adjustment(diagram, x, y, given, below) if given.isdisjoint(below) else None
    if not found:
        return found
    back = _proper_back_door(diagram, x, y)[0]
    return (_nearest_separator(back, x, y, found | given, back.ancestors(x | y | given)) or NONE) - given


def front_door(diagram: Diagram, x: Nodes, y: Nodes, given: Nodes = NONE) -> FrontDoor | None:
    """Mediators that carry the whole effect, and are confounded with y only by way of x."""
    below, between = diagram.descendants(x), causal_nodes(diagram, x, y) - y
    if not between or not y <= below - x or not given.isdisjoint(below) or x & diagram.parents_of(y):
        return None
    behind = diagram.cut(out_of=x)

    def widest(candidates: Nodes, fixed: Nodes) -> Nodes:
        """All the candidates that can serve together, or none if they miss a path from x to y."""
        kept = candidates - behind.connected(x, fixed)
        while x.isdisjoint(diagram.ancestors(y, avoiding=kept)):
            if not (confounded := kept & diagram.cut(out_of=kept).connected(y, x | fixed)):
                return kept
            kept -= confounded
        return NONE

    for covariates in (NONE, diagram.ancestors(x | y | given) - below - given):
        if not (mediators := widest(between, covariates | given)):
            continue
        for node in sorted(mediators, reverse=True):
            if node in mediators:
                mediators = widest(mediators - {node}, covariates | given) or mediators
        for node in sorted(covariates):
            if widest(mediators, (covariates - {node}) | given) == mediators:
                covariates -= {node}
        return FrontDoor(mediators, covariates)
    return None


def instruments(diagram: Diagram, x: int, y: Nodes) -> list[Instrument]:
    """The nodes that bear on x, and on y only through x. Those that need nothing held fixed come first."""
    behind = diagram.cut(out_of={x})
    free = frozenset(range(len(diagram.names))) - diagram.descendants([x]) - y
    tied_to_x, tied_to_y = diagram.connected([x], NONE), behind.connected(y, NONE)
    found = [Instrument(node, NONE) for node in sorted(free & tied_to_x - tied_to_y)]
    for node in sorted(free & tied_to_y):
        alone = frozenset([node])
        within = behind.ancestors(y | alone)
        if (nearest := _nearest_separator(behind, y, alone, (free & within) - alone, within)) is not None:
            given = _nearest_separator(behind, alone, y, nearest, within) or NONE
            if not diagram.separated(alone, {x}, given):
                found.append(Instrument(node, given))
    return sorted(found, key=lambda instrument: len(instrument.given))


def _proper_back_door(diagram: Diagram, x: Nodes, y: Nodes) -> tuple[Diagram, Nodes]:
    """The diagram without the first arrow of each causal path, and the nodes never to adjust for."""
    causal = causal_nodes(diagram, x, y)
    return diagram.cut(out_of=x, to=causal), x | y | diagram.descendants(causal, avoiding=x)


def _nearest_separator(
    diagram: Diagram, near: Nodes, far: Nodes, allowed: Nodes, within: Nodes
) -> Nodes | None:
    """The allowed nodes at which walks from `near` stop, in the moral graph of the ancestral set `within`."""
    seen = frontier = near
    while frontier:
        children = NONE.union(*(diagram.children[node] for node in frontier)) & within
        met = (children | diagram.blanket(frontier | children, within)) - seen
        if not met.isdisjoint(far):
            return None
        seen, frontier = seen | met, met - allowed
    return seen & allowed
