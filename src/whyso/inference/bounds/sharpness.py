"""The cases in which every solution of the programme is a model of the diagram, so no bounds are narrower."""

from whyso.inference.bounds.atoms import Atoms, doses
from whyso.inference.bounds.evidence import Layout
from whyso.inference.bounds.layouts import exact_nodes
from whyso.inference.bounds.question import Question, is_exact
from whyso.inference.identification.diagram import Nodes
from whyso.inference.queries.tree import Potential


def is_sharp(question: Question, atoms: Atoms, layout: Layout, *, is_monotone: bool) -> bool:
    """All the cases have one treatment, and one outcome on which it acts only directly."""
    diagram, outcomes = question.diagram, question.diagram.numbers(question.names) - question.treatments
    if question.points or question.limited or question.treatments != question.always_set:
        return False
    if len(question.treatments) != 1 or len(outcomes) != 1:
        return False
    (x,), (y,) = question.treatments, outcomes
    if diagram.parents[y] & question.moved != {x}:
        return False
    covariates = diagram.parents[y] - {x}
    is_stratified = covariates <= question.known | exact_nodes(question, layout.strata.items())
    keeps_values = bool(atoms.cells[diagram.names[y]].is_single.all())
    has_all_doses = bool(doses(question)) and set(doses(question)) <= set(atoms.imagined)
    # Nothing is lost to cells if only they are asked about, and any two values may go together.
    is_lossless = keeps_values or not (is_monotone or question.averaged)

    if not diagram.siblings[y]:
        # The programme lets the worlds be coupled differently at each value of the treatment.
        is_pinned = any(e.variable == Potential(diagram.names[x]) and is_exact(e) for e in question.selection)
        needs_one_coupling = is_pinned or all(event.variable.settings for event in question.events)
        return is_stratified and is_lossless and needs_one_coupling and (has_all_doses or not is_monotone)

    if diagram.siblings[y] != {x} or diagram.siblings[x] != {y} or not question.known <= covariates:
        return False
    confounded = [node for node, siblings in enumerate(diagram.siblings) if siblings]
    others = diagram.ancestors(confounded) - covariates - {x, y}
    if not others:
        is_plain = len({term.is_expectation for _, term in question.weighted}) == 1
        return is_lossless or (
            is_plain and all(e.variable.name != diagram.names[y] for e in question.selection)
        )
    levels = exact_nodes(question, layout.instruments.items())
    return (
        is_stratified and keeps_values and has_all_doses and _are_instruments(question, others, levels, x, y)
    )


def _are_instruments(question: Question, others: Nodes, levels: Nodes, x: int, y: int) -> bool:
    """Whether the other nodes are the layout's instruments, and the treatment may respond to everything."""
    diagram = question.diagram
    covariates = diagram.parents[y] - {x}
    return others == levels and others | covariates == diagram.parents[x]
