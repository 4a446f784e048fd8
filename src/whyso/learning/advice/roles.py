"""What each feature is to the target, as a graph has it."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from whyso.graphs.graph import Graph
from whyso.graphs.walks import reach

Arrows = Mapping[tuple[str, str], float]

ROLES = ("cause", "effect", "co-parent", "undecided", "unrelated")


class Feature(NamedTuple):
    name: str
    role: str
    """One of `ROLES`. An unrelated feature may correlate with the target, but only through the others."""
    direct: bool
    """Whether it shares an edge with the target."""
    confidence: float | None
    """In the role; for an undecided feature, in its links. None if the graph came without confidences."""


def undecided_neighbours(graph: Graph, node: str) -> tuple[str, ...]:
    settled = {*graph.parents(node), *graph.children(node)}
    return tuple(other for other in graph.neighbours(node) if other not in settled)


def possible_relatives(graph: Graph, target: str, step: Callable[[str], Iterable[str]]) -> set[str]:
    """The target and whatever `step` reaches from it, if undecided links may count either way."""
    return set(reach([target], lambda node: [*step(node), *undecided_neighbours(graph, node)]))


def roles(graph: Graph, target: str, arrows: Arrows | None) -> tuple[Feature, ...]:
    """The features by role, the direct and the surest first. `arrows` has confidences by (cause, effect)."""
    children, unsure = graph.children(target), undecided_neighbours(graph, target)
    members = {
        "cause": set(graph.ancestors(target)),
        "effect": set(graph.descendants(target)),
        "co-parent": set(graph.parents(children)) - set(unsure),
        "undecided": possible_relatives(graph, target, graph.parents)
        | possible_relatives(graph, target, graph.children)
        | set(graph.neighbours(unsure)),
        "unrelated": set(graph.nodes),
    }
    sureness = None if arrows is None else _confidences(graph, target, arrows)
    features, neighbours = [], graph.neighbours(target)
    for name in graph.nodes:
        if name != target:
            role = next(role for role in ROLES if name in members[role])
            confidence = None if sureness is None else sureness[role].get(name, 0.0)
            features.append(Feature(name, role, name in neighbours, confidence))
    return tuple(sorted(features, key=lambda f: (ROLES.index(f.role), not f.direct, -(f.confidence or 0))))


def verdict(graph: Graph, target: str, unsure: int) -> str:
    """The settled direct links decide, if they outnumber the `unsure` ones that could be causes."""
    causes, effects = len(graph.parents(target)), len(graph.children(target))
    effects += len(undecided_neighbours(graph, target)) - unsure
    if causes and effects:
        return "mixed"
    if causes + effects <= unsure:
        return "undecided"
    return "causal" if causes else "anticausal"


def most_undecided_causes(graph: Graph, target: str) -> int:
    """A bound on the causes among the undecided links. Two that share no edge would have been a collider."""
    unsure = set(undecided_neighbours(graph, target))
    if graph.kind != "cpdag":
        return len(unsure)
    return max((1 + len(unsure.intersection(graph.neighbours(name))) for name in unsure), default=0)


def _confidences(graph: Graph, target: str, arrows: Arrows) -> dict[str, dict[str, float]]:
    """A chain of arrows is as sure as its weakest, and a role as its surest chain."""
    backwards = {(effect, cause): share for (cause, effect), share in arrows.items()}
    links = {pair: min(arrows.get(pair, 0) + backwards.get(pair, 0), 1.0) for pair in {*arrows, *backwards}}
    partners: dict[str, float] = {}
    for (cause, effect), share in arrows.items():
        partners[cause] = max(partners.get(cause, 0.0), min(share, arrows.get((target, effect), 0.0)))
    related = {"cause": _surest(backwards, target), "effect": _surest(arrows, target), "co-parent": partners}
    unrelated = {
        name: 1 - max(links.get((name, target), 0.0), *(shares.get(name, 0.0) for shares in related.values()))
        for name in graph.nodes
    }
    return {**related, "undecided": _surest(links, target), "unrelated": unrelated}


def _surest(steps: Arrows, start: str) -> dict[str, float]:
    best, has_changed = {start: 1.0}, True
    while has_changed:
        has_changed = False
        for (source, end), share in steps.items():
            if (through := min(best.get(source, 0.0), share)) > best.get(end, 0.0):
                best[end], has_changed = through, True
    return best
