"""The distribution of a district under intervention on everything else, from observations alone.

This is the recursion of the ID algorithm: keep the district's ancestors, split them into districts, repeat.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from whyso.graphs.walks import reach
from whyso.inference.identification.diagram import Diagram, Nodes


class Factor(NamedTuple):
    """The distribution of one variable given others, among the observations or in an earlier stage."""

    name: str
    given: tuple[str, ...] = ()
    stage: "Stage | None" = None


@dataclass(frozen=True)
class Stage:
    """A world in which only a district is left to itself. What feeds it is randomised."""

    inputs: tuple[str, ...]
    names: tuple[str, ...]
    factors: tuple[Factor, ...] = field(compare=False)
    """The names settle the distribution, and comparing earlier stages would take exponential time."""


class Hedge(NamedTuple):
    """Hidden causes tie all of `around` together, and all of it leads to `district`."""

    district: Nodes
    around: Nodes


def factors_of(diagram: Diagram, district: Nodes) -> dict[int, Factor] | Hedge:
    """Factors whose product, summed over the nodes outside the district, is the district's distribution."""
    tied = diagram.district(district, diagram.ancestors(district))
    factors = {node: Factor(diagram.names[node], diagram.named(diagram.pillow(node, tied))) for node in tied}
    while True:
        leading = frozenset(reach(district, lambda node: diagram.parents[node] & factors.keys()))  # noqa: B023
        if leading == district:
            return factors
        if leading == tied:
            return Hedge(district, tied)
        inputs = diagram.parents_of(tied) - tied
        stage = Stage(
            diagram.named(inputs), diagram.named(tied), tuple(factors[node] for node in sorted(tied))
        )
        summed_out = set(diagram.named(tied - leading))
        tied = diagram.district(district, leading)
        factors = {
            node: factors[node]
            if summed_out.isdisjoint(factors[node].given)
            else Factor(diagram.names[node], diagram.named(diagram.pillow(node, tied)), stage)
            for node in tied
        }
