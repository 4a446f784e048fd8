"""The three rules of do-calculus, as checks on a diagram."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from whyso.graphs.edges import spell
from whyso.inference.identification.diagram import NONE, Diagram
from whyso.inference.identification.expressions import Formula, Probability, Symbol
from whyso.inference.identification.identify import nodes_named, without_lags
from whyso.runtime.errors import GraphError, OptionError, whole_number

Names = str | Iterable[str]


@dataclass(frozen=True, repr=False)
class DoRule:
    """True if the rule licenses the equation."""

    rule: int
    holds: bool
    equation: str
    separation: str
    """What was checked, and in which graph."""
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.holds

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"notes": list(self.notes)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        verdict, need = ("gives", "needs") if self.holds else ("does not give", "would need")
        return f"Rule {self.rule} {verdict} {self.equation}.\nIt {need} {self.separation}."


def do_rule(graph: Any, rule: int, y: Names, z: Names, *, do: Names = (), given: Names = ()) -> DoRule:
    """Whether, in P(y | do(`do`), `given`), one may drop seeing z (rule 1), exchange setting z for seeing
    it (rule 2), or drop setting z (rule 3)."""
    graph = without_lags(graph, "do_rule")
    if graph.kind not in ("dag", "admg"):
        raise GraphError(f"do_rule needs a graph with only -> and <->; this graph's kind is {graph.kind}.")
    if (rule := whole_number("rule", rule, 1)) > 3:
        raise OptionError(f"rule must be 1, 2 or 3; got {rule}.")
    y, z, do, given = (nodes_named(graph, names) for names in (y, z, do, given))
    if not (y and z):
        raise OptionError("y and z must each name at least one node.")
    name, times = Counter(y + z + do + given).most_common(1)[0]
    if times > 1:
        raise OptionError(f"{spell(name)} is in more than one of y, z, do and given.")

    diagram = Diagram.of(graph)
    ys, zs, into, seen = map(diagram.numbers, (y, z, do, given))
    held, out_of = into | seen, zs if rule == 2 else NONE
    if rule == 3:
        into |= zs - diagram.ancestors(seen, avoiding=into)
    holds = diagram.cut(into=into, out_of=out_of).separated(ys, zs, held)

    def term(done: tuple[str, ...], conditions: tuple[str, ...]) -> Formula:
        wanted, seeing, setting = (tuple(map(Symbol, names)) for names in (y, conditions, done))
        return Formula(Probability(wanted, seeing, setting))

    left = term(do, z + given) if rule == 1 else term(do + z, given)
    right = term(do, z + given) if rule == 2 else term(do, given)
    sides = {"arrowheads at": into, "arrows from": out_of}
    cuts = " or ".join(f"the {side} {diagram.spelt(nodes)}" for side, nodes in sides.items() if nodes)
    separation = (
        f"{diagram.spelt(ys)} ⊥ {diagram.spelt(zs)}{f' | {diagram.spelt(held)}' * bool(held)} "
        f"in the graph{f' without {cuts}' * bool(cuts)}"
    )
    return DoRule(rule, holds, f"{left} = {right}", separation)
