"""New rows from a model, as they would be under an intervention."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from whyso.graphs.graph import Graph
from whyso.inference.evaluation.evaluator import Evaluator
from whyso.inference.evaluation.particles import EDGE, Setter, draw_particles, noise_rows
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.plans import Plan, plan_for
from whyso.inference.identification.readings import readings
from whyso.inference.interventions import Change, decoded
from whyso.inference.queries.tree import ANY, Event, Potential, Term, Value
from whyso.inference.reweighting import Doubles
from whyso.runtime.errors import GraphError, QueryError
from whyso.tables.names import listing

if TYPE_CHECKING:
    import pandas as pd


def sample(
    evaluator: Evaluator, graph: Graph, changes: Mapping[str, Change], rows: int, rng: Generator
) -> "pd.DataFrame":
    import pandas as pd

    diagram = one_reading(graph, changes)
    names, plan = _widest_plan(diagram, changes)
    natural = dict(zip(names, (source for source, _ in plan.wanted), strict=True))
    set_values: dict[str, Doubles] = {}

    def setter(name: str, change: Change) -> Setter:
        def values(drawn: Mapping[int, Doubles]) -> Doubles:
            if name not in set_values:  # a user's function may be random, so it is called once
                set_values[name] = (
                    np.full(rows, float(change.code))
                    if isinstance(change, Value)
                    else change(drawn[natural[name]])  # type: ignore[index]
                )
            return set_values[name]

        return values

    setters = {name: setter(name, change) for name, change in changes.items()}
    mechanisms = evaluator.simulator.mechanisms(plan)
    noise = rng.uniform(EDGE, 1 - EDGE, (noise_rows(plan, mechanisms)[1], rows))
    particles = draw_particles(plan, mechanisms, noise, rng, setters)
    codes = {name: particles.at(source) for name, source in natural.items()}
    codes |= {name: values(particles.values) for name, values in setters.items()}
    frame = pd.DataFrame(
        {name: decoded(column, codes[name]) for name, column in evaluator.columns.items() if name in codes}
    )
    notes = []
    if missing := [name for name in evaluator.columns if name not in codes]:
        notes.append(f"Left out {listing(missing, 12)}: hidden causes leave open how they go with the rest.")
    if changes and evaluator.rows:
        notes += evaluator.support.of_plan(
            plan, {k: own[:, :512] for k, own in particles.parents.items()}
        ).notes
    frame.attrs["notes"] = notes
    return frame


def one_reading(graph: Graph, changes: Mapping[str, Change]) -> Diagram:
    """The diagram in which to intervene, provided that the graph leaves only one."""
    # A function reads what its variable would be under the other changes, so that must be settled too.
    for name, change in changes.items():
        if not isinstance(change, Value):
            _settled(graph, {other: own for other, own in changes.items() if other != name})
    return _settled(graph, changes)


def _settled(graph: Graph, changes: Mapping[str, Change]) -> Diagram:
    term = _everything([name for name in graph.nodes if name not in changes], changes)
    diagrams, notes = readings(graph, term)
    is_doubtful = graph.kind == "pag" and term.treatments
    if len(diagrams) != 1 or (is_doubtful and not isinstance(plan_for(diagrams[0], term), Plan)):
        raise GraphError(
            " ".join([f"The graph does not settle what setting {listing(list(changes))} does.", *notes])
            + " Orient the edges there, or use ask for the range of answers."
        )
    return diagrams[0]


def _everything(names: list[str], changes: Mapping[str, Change]) -> Term:
    """These variables under the changes. A changed one stands for what it would be but for its own change."""
    world = tuple((name, ANY) for name in sorted(changes))
    return Term(tuple(Event(Potential(name, tuple(s for s in world if s[0] != name))) for name in names))


def _widest_plan(diagram: Diagram, changes: Mapping[str, Change]) -> tuple[list[str], Plan]:
    """As many variables as have an identified joint distribution, those that the changes reach first."""
    from whyso.inference.identification.obstacles import obstacle_text

    @cache
    def attempt(*names: str) -> Plan | None:
        plan = plan_for(diagram, _everything(list(names), changes))
        return plan if isinstance(plan, Plan) else None

    kept = [name for name, change in changes.items() if not isinstance(change, Value)]
    others = [name for name in diagram.names if name not in changes]
    if plan := attempt(*kept, *others):
        return [*kept, *others], plan
    reached = [
        name for name in diagram.named(diagram.descendants(diagram.numbers(changes))) if name in others
    ]
    for name in dict.fromkeys([*reached, *others]):
        kept += [name] if attempt(*kept, name) else []
    if set(kept).isdisjoint(reached) or not (plan := attempt(*kept)):
        term = _everything([*kept, *reached], changes)
        obstacle = obstacle_text(diagram, term, plan_for(diagram, term))  # type: ignore[arg-type]
        raise QueryError(f"What this intervention does is not identified. {obstacle} Use ask for bounds.")
    return kept, plan
