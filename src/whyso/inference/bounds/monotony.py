"""Monotone response: an outcome moves only one way when a variable in its subscript rises."""

from collections.abc import Mapping
from itertools import permutations, product

import numpy as np

from whyso.graphs.edges import spell
from whyso.inference.bounds.atoms import Atoms
from whyso.inference.bounds.cells import rising_codes
from whyso.inference.bounds.question import Question
from whyso.inference.queries.tree import Potential
from whyso.inference.queries.vocabulary import category_numbers, category_value
from whyso.runtime.errors import QueryError
from whyso.tables.table import Column

Directions = Mapping[tuple[str, str], int]
"""For an outcome and a treatment, 1 if they rise together and otherwise -1."""

MOST_FREE_DIRECTIONS = 3
_SIGNS = {"increasing": (1,), "decreasing": (-1,), "monotone": (1, -1)}


def directions_for(question: Question, monotone: str) -> list[Directions]:
    """What the assumption may mean, with increasing responses first."""
    pairs = sorted({(name, cause) for name, causes in _responses(question) for cause in causes})
    for name in sorted({name for pair in pairs for name in pair}):
        if question.columns[name].kind != "numeric" and rising_codes(question.columns[name]) is None:
            raise QueryError(f"The values of {spell(name)} have no order, so no response can be monotone.")
    if len(pairs) > MOST_FREE_DIRECTIONS:
        return [dict.fromkeys(pairs, sign) for sign in _SIGNS[monotone]]
    choices = sorted(product(_SIGNS[monotone], repeat=len(pairs)), key=sum, reverse=True)
    return [dict(zip(pairs, signs, strict=True)) for signs in choices]


def obeying(question: Question, atoms: Atoms, directions: Directions) -> Atoms:
    sources, kept = atoms.worlds.sources, np.ones(len(atoms), np.bool_)
    for name, causes in _responses(question):
        # A world that sets only some of the causes is one that sets the rest to what they are there.
        worlds = [
            world
            for world in [(), *atoms.imagined]
            if _causes(question, Potential(name, world)) <= causes
            and name not in dict(world)
            and Potential(name, world) in sources
        ]
        for low, high in permutations(worlds, 2):
            pushed = np.ones(len(atoms), np.bool_)
            for cause in causes:
                one, other = (dict(world).get(cause, Potential(cause, world)) for world in (low, high))
                left, right = (
                    sources.get(own) if isinstance(own, Potential) else own for own in (one, other)
                )
                if left is None or right is None:
                    pushed[:] = False
                    break
                step = atoms.cell_of(cause, right) - atoms.cell_of(cause, left)
                pushed &= (directions[name, cause] * step > 0) | atoms.equal(cause, left, right)
            kept &= ~pushed | (atoms.cell(Potential(name, low)) <= atoms.cell(Potential(name, high)))
    return atoms.where(kept)


def leaves_direction_unsaid(question: Question, monotone: str) -> bool:
    """Whether the data choose the direction, or it runs between labels."""
    return len(_SIGNS[monotone]) > 1 or any(_has_labels(question.columns[name]) for name in question.names)


def spell_directions(question: Question, directions: Directions) -> str:
    def named(name: str) -> str:
        column = question.columns[name]
        if not _has_labels(column):
            return spell(name)
        labels = [category_value(column, code).label for code in rising_codes(column) or ()]
        return f"{spell(name)} (from {labels[0]} to {labels[-1]})"

    return " and ".join(
        f"raising {named(cause)} never {'lowers' if sign > 0 else 'raises'} {named(name)}"
        for (name, cause), sign in directions.items()
    )


def _has_labels(column: Column) -> bool:
    return column.kind != "numeric" and category_numbers(column) is None


def _responses(question: Question) -> set[tuple[str, frozenset[str]]]:
    variables = (inner for event in question.events for inner in event.variable.within())
    return {(variable.name, causes) for variable in variables if (causes := _causes(question, variable))}


def _causes(question: Question, variable: Potential) -> frozenset[str]:
    """The names in the subscript that can make a difference."""
    diagram = question.diagram
    node, taken = diagram.number[variable.name], diagram.numbers(dict(variable.settings))
    return frozenset(() if node in taken else diagram.named(diagram.nearest_causes(node, taken)))
