"""Which way a diagram offers to an effect, and whether a set that a user gives is one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from whyso.graphs.edges import spell
from whyso.inference.identification.diagram import NONE, Diagram, Nodes
from whyso.inference.identification.named import (
    adjustment,
    causal_nodes,
    front_door,
    instruments,
    is_adjustment,
)
from whyso.runtime.errors import GraphError
from whyso.tables.names import listing

Name = Literal["adjustment", "front door", "formula", "instrument", "bounds", "range", "no causal path"]


@dataclass(frozen=True)
class Strategy:
    name: Name
    covariates: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    instruments: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.instruments, *self.mediators, *self.covariates)

    def __str__(self) -> str:
        covariates = _listed(self.covariates)
        if self.name == "adjustment":
            return f"adjustment for {covariates}" if covariates else "a comparison that needs no adjustment"
        route = f" through {_listed(self.mediators)}" if self.mediators else ""
        named = f" {_listed(self.instruments)}" if self.instruments else ""
        return f"{self.name}{route}{named}{covariates and f', adjusting for {covariates}'}"


def estimable(diagram: Diagram, x: Nodes, y: Nodes, given: Nodes = NONE) -> Strategy | None:
    """The strategy that has a doubly robust estimator, if there is one. Its covariates include `given`."""
    if y.isdisjoint(diagram.descendants(x)):
        return Strategy("no causal path")
    if (covariates := adjustment(diagram, x, y, given, diagram.descendants(x))) is not None:
        return Strategy("adjustment", _sorted(diagram, covariates | given))
    if door := front_door(diagram, x, y, given):
        covariates = door.covariates | given
        return Strategy("front door", _sorted(diagram, covariates), _sorted(diagram, door.mediators))
    return None


def instrumental(diagram: Diagram, x: Nodes, y: Nodes, given: Nodes = NONE) -> Strategy | None:
    """All the instruments that hold under the first set of covariates that suits one."""
    behind, found = diagram.cut(out_of=x), instruments(diagram, min(x), y)
    for covariates in dict.fromkeys(own.given | given for own in found):
        usable = diagram.connected(x, covariates) - behind.connected(y, covariates)
        if nodes := frozenset(own.node for own in found) & usable:
            return Strategy("instrument", _sorted(diagram, covariates), instruments=_sorted(diagram, nodes))
    return None


def mediating(diagram: Diagram, x: Nodes, mediators: Nodes, y: Nodes, given: Nodes) -> Strategy | None:
    """Covariates from before x that free both x and the mediators of confounding."""
    below = diagram.descendants(x)
    if not (mediators <= below - x - y and given.isdisjoint(below)):
        return None
    sets = (adjustment(diagram, *ends, given, below) for ends in ((x, mediators), (x | mediators, y), (x, y)))
    covariates = given.union(*(own or NONE for own in sets))
    if is_adjustment(diagram, x, mediators, covariates) and is_adjustment(
        diagram, x | mediators, y, covariates
    ):
        return Strategy("adjustment", _sorted(diagram, covariates), _sorted(diagram, mediators))
    return None


def check_adjustment(diagrams: Sequence[Diagram], treatment: str, outcome: str, names: Sequence[str]) -> None:
    """Refuse a set that is wrong in any diagram that the graph stands for."""
    for diagram in diagrams:
        x, y = diagram.numbers([treatment]), diagram.numbers([outcome])
        z = diagram.numbers(name for name in names if name in diagram.number)
        if is_adjustment(diagram, x, y, z):
            continue
        right = adjustment(diagram, x, y)
        advice = (
            "No set of measured variables will do. Leave out adjust, to get what the graph allows."
            if right is None or len(diagrams) > 1
            else f"Adjust for {diagram.spelt(right) or 'nothing'}, or leave out adjust."
        )
        where = "In one reading of the graph" if len(diagrams) > 1 else "In the graph"
        raise GraphError(f"{where}, {_fault(diagram, x, y, z)}. {advice}")


def _fault(diagram: Diagram, x: Nodes, y: Nodes, z: Nodes) -> str:
    cause, effect, causal = diagram.spelt(x), diagram.spelt(y), causal_nodes(diagram, x, y)
    if wrong := z & causal:
        return f"{diagram.spelt([min(wrong)])} is a mediator: it carries the effect of {cause} on {effect}"
    if wrong := z & diagram.descendants(causal, avoiding=x):
        source = effect if min(wrong) in diagram.descendants(y) else "a mediator"
        return f"{diagram.spelt([min(wrong)])} is caused by {source}, so adjusting for it biases the effect"
    rests = (z - {node} for node in sorted(z))
    for rest in (*rests, NONE):
        if is_adjustment(diagram, x, y, rest):
            opened = diagram.spelt(z - rest)
            return f"adjusting for {opened} opens a path from {cause} to {effect} at a collider"
    return f"adjusting for {diagram.spelt(z) or 'nothing'} leaves a back-door path from {cause} to {effect}"


def _sorted(diagram: Diagram, nodes: Nodes) -> tuple[str, ...]:
    """By name, so that neither the rest of the graph nor the order of the columns moves an estimate."""
    return tuple(sorted(diagram.named(nodes)))


def _listed(names: Sequence[str]) -> str:
    return listing(names, 12) if len(names) > 12 else ", ".join(map(spell, names))
