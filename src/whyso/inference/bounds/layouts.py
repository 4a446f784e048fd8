"""Strata and instruments that may narrow the bounds. Each layout gives valid bounds by itself."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from whyso.inference.bounds.atoms import Atoms
from whyso.inference.bounds.cells import Cells, bins_for
from whyso.inference.bounds.evidence import WHOLE, Layout, identified
from whyso.inference.bounds.question import Question
from whyso.inference.identification.diagram import NONE, Nodes
from whyso.inference.identification.named import Instrument, instruments

ROWS_PER_BLOCK = 250
"""Each block takes the best of several noisy bounds, so thin blocks would make the bounds too narrow."""
ROWS_PER_CELL = 75
"""In each bin of a numeric instrument, for each cell of the observed table."""
MOST_BLOCKS = 32
MOST_BINS = 8
MOST_UNKNOWNS = 2800
MOST_COVARIATES = 8


def possible_instruments(question: Question) -> list[Instrument]:
    diagram, outcomes = question.diagram, _outcomes(question)
    if question.points or not outcomes:
        return []
    confounded = [node for node in sorted(question.always_set) if diagram.siblings[node]]
    found = (own for node in confounded for own in instruments(diagram, node, outcomes))
    return [own for own in found if _is_free(question, own.node)]


def layouts_for(question: Question, atoms: Atoms, rows: int, found: Sequence[Instrument]) -> list[Layout]:
    """The simplest first."""
    room = min(MOST_UNKNOWNS // len(atoms), MOST_BLOCKS)
    blocks = min(room, max(2, rows // ROWS_PER_BLOCK)) if rows else room
    layouts, covariates = [WHOLE], _covariates(question)
    if strata := _divided(question, _harmless(question, atoms, covariates), blocks):
        layouts.append(Layout(strata, {}))
    if not found:
        return layouts
    observed = math.prod(cells.size for cells in atoms.cells.values())
    bins = min(max(2, rows // (ROWS_PER_CELL * observed)), MOST_BINS) if rows else MOST_BINS
    needs = sorted((sorted(n for n in own.given if _is_free(question, n)) for own in found), key=len)
    for nodes in [*islice(dict.fromkeys(map(tuple, [[], *needs])), 3), covariates]:
        layout = _instrumented(question, atoms, nodes, found, min(room, max(blocks, 8)), bins)
        if layout and not any(_names(layout) == _names(earlier) for earlier in layouts):
            layouts.append(layout)
    for own in found:
        is_binned = any(
            question.columns[name].kind == "numeric" for name in question.diagram.named(own.given)
        )
        if is_binned and (layout := _randomised(question, atoms, own.node, room)):
            return [*layouts, layout]
    return layouts


def exact_nodes(question: Question, dividers: Iterable[tuple[str, Cells]]) -> Nodes:
    """The dividers that keep each of their values apart."""
    return question.diagram.numbers(name for name, cells in dividers if cells.is_single.all())


def _instrumented(
    question: Question,
    atoms: Atoms,
    nodes: Sequence[int],
    found: Sequence[Instrument],
    blocks: int,
    bins: int,
) -> Layout | None:
    diagram, split = question.diagram, question.split_diagram
    strata = _divided(question, nodes, blocks // 2)
    # Independence given a variable does not survive binning it, unless it holds of that variable too.
    known = question.known | exact_nodes(question, strata.items())
    tied = split.connected((_outcomes(question) | question.limited | diagram.numbers(strata)) - known, known)
    taken = tied | diagram.numbers(strata)
    valid = [node for node in dict.fromkeys(own.node for own in found) if node not in taken]
    valid.sort(key=lambda node: diagram.children[node].isdisjoint(question.always_set))
    levels = _divided(question, valid, blocks // math.prod(cells.size for cells in strata.values()), bins)
    if not levels:
        return None
    reached = diagram.named(split.connected(diagram.numbers(levels), known))
    copies = (own for world in atoms.imagined for own in atoms.copies_in(world))
    shared = tuple(own for own in copies if own.name not in reached)
    return Layout(strata, levels, shared) if shared else None


def _randomised(question: Question, atoms: Atoms, node: int, blocks: int) -> Layout | None:
    """Bins of a number do not make an instrument valid, but adjusting for it gives the trial that sets it.

    That trial tells nothing of the factual world, so the query must not look there.
    """
    column = question.columns[name := question.diagram.names[node]]
    is_imagined = all(event.variable.settings for event in question.events)
    if question.background or not is_imagined or question.treatments != question.always_set:
        return None
    if column.kind == "numeric" or not 1 < len(column.categories) <= blocks:
        return None
    reached = question.diagram.named(question.split_diagram.descendants([node]))
    if not question.core.outcomes.isdisjoint(reached):
        return None
    shared = (own for world in atoms.imagined for own in atoms.copies_in(world) if own.name not in reached)
    return Layout({}, {name: bins_for(column, blocks)}, tuple(shared), name)


def _outcomes(question: Question) -> Nodes:
    named = question.diagram.numbers(
        event.variable.name for event in question.events if event.variable.settings
    )
    return (named & question.moved) - question.always_set


def _is_free(question: Question, node: int) -> bool:
    """Whether the cases can be divided by the node."""
    is_taken = node in question.moved or node in question.known or node in question.limited
    return not is_taken and question.diagram.names[node] not in question.names


def _covariates(question: Question) -> list[int]:
    """What bears directly on the outcomes, or on the paths from the treatments to them."""
    diagram = question.diagram
    paths = diagram.ancestors(_outcomes(question), avoiding=question.always_set) & question.moved
    parents, siblings = diagram.parents_of(paths), NONE.union(*(diagram.siblings[node] for node in paths))
    nodes = [*sorted(parents, reverse=True), *sorted(siblings - parents)]
    return [node for node in nodes if _is_free(question, node)][:MOST_COVARIATES]


def _harmless(question: Question, atoms: Atoms, nodes: Sequence[int]) -> list[int]:
    """The nodes jointly with which every table is still identified. One table alone gains nothing."""
    tables = identified(question, atoms, []).keys()
    kept: list[int] = []
    for node in nodes if len(tables) > 1 else ():
        if identified(question, atoms, question.diagram.named([*kept, node])).keys() >= tables:
            kept.append(node)
    return kept


def _divided(
    question: Question, nodes: Sequence[int], blocks: int, bins: int = MOST_BINS
) -> dict[str, Cells]:
    """Cells for as many of the nodes as fit in so many blocks. Categories come before numbers."""
    columns = [question.columns[question.diagram.names[node]] for node in nodes]
    columns.sort(key=lambda column: column.kind == "numeric")
    dividers = {}
    for position, column in enumerate(columns):
        if blocks < 2:
            break
        share = min(max(2, int(blocks ** (1 / (len(columns) - position)))), bins)
        cells = bins_for(column, share if column.kind == "numeric" else blocks)
        if cells.size > 1:
            dividers[column.name] = cells
            blocks //= cells.size
    return dividers


def _names(layout: Layout) -> tuple[set[str], set[str]]:
    return set(layout.strata), set(layout.instruments)
