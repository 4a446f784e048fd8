"""Every way to give a cell to each variable of a question, in each world, that logic allows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from whyso.inference.bounds.cells import Cells, Flags, Indices, cells_for
from whyso.inference.bounds.question import Question
from whyso.inference.identification.diagram import NONE, Diagram
from whyso.inference.identification.worlds import Source, Worlds, unfold
from whyso.inference.queries.tree import Comparison, Event, Potential, Term, Value, World
from whyso.inference.queries.vocabulary import category_value
from whyso.inference.reweighting import Doubles

FEW_ATOMS = 700
MOST_ATOMS = 10_000
MOST_COPIES = 64
MOST_DOSES = 4


@dataclass(frozen=True, eq=False)
class Atoms:
    worlds: Worlds
    """Unfolded on the diagram in which all but the question's variables are hidden."""
    cells: dict[str, Cells]
    table: Indices
    """The cell of each copy, by atom."""
    _equal: dict[tuple[int, int], Flags] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def imagined(self) -> list[World]:
        return list(dict.fromkeys(own.settings for own in self.worlds.sources if own.settings))

    def copies_in(self, world: World) -> list[Potential]:
        """The variables that the world leaves to themselves."""
        taken = dict(world)
        return [own for own in self.worlds.sources if own.settings == world and own.name not in taken]

    def where(self, kept: Flags) -> "Atoms":
        return replace(self, table=self.table[kept])

    def cell_of(self, name: str, source: Source) -> Indices:
        if isinstance(source, Value):
            return np.repeat(self.cells[name].assign(np.array([source.code])), len(self))
        return self.table[:, source]

    def cell(self, variable: Potential) -> Indices:
        return self.cell_of(variable.name, self.worlds.sources[variable])

    def index(self, variables: Iterable[Potential]) -> Indices:
        """Each atom's place in the flattened table of these variables."""
        places = np.zeros(len(self), np.intp)
        for variable in variables:
            places = places * self.cells[variable.name].size + self.cell(variable)
        return places

    def worth(self, events: Iterable[Event]) -> Doubles:
        """Whether all the events hold, times the value of one that has no comparison."""
        result = np.ones(len(self))
        for variable, comparison in events:
            cells = self.cells[variable.name]
            result *= (comparison.holds(cells.examples) if comparison else cells.numbers)[self.cell(variable)]
        return result

    def equal(self, name: str, one: Source, other: Source) -> Flags:
        """Where two values of a variable are surely the same, and do not only share a cell."""
        if one == other:
            return np.ones(len(self), np.bool_)
        cell = self.cell_of(name, one)
        same: Flags = (cell == self.cell_of(name, other)) & self.cells[name].is_single[cell]
        return same | self.fed_alike(one, other) if isinstance(one, int) and isinstance(other, int) else same

    def fed_alike(self, one: int, other: int) -> Flags:
        """Where two copies of a node have equal inputs."""
        if (one, other) not in self._equal:
            (node, inputs), (_, others) = self.worlds.copies[one], self.worlds.copies[other]
            diagram, same = self.worlds.diagram, np.ones(len(self), np.bool_)
            for parent, left, right in zip(diagram.listed_parents[node], inputs, others, strict=True):
                same &= self.equal(diagram.names[parent], left, right)
            self._equal[one, other] = same
        return self._equal[one, other]


def atoms_for(question: Question, detail: int, *, all_doses: bool) -> Atoms | None:
    """The most detailed atoms of which there are not too many."""
    asked = [(), *question.imagined]
    # A nested world agrees with the plain one whenever the nested variable does.
    plain = [tuple(own for own in world if isinstance(own[1], Value)) for world in question.imagined]
    extended = list(dict.fromkeys([*asked, *plain, *(doses(question) if all_doses else ())]))
    attempts = [(extended, steps) for steps in dict.fromkeys([detail, 2, 1])] + [(asked, detail), (asked, 1)]
    for worlds, steps in attempts:
        variables = [Potential(name, world) for world in worlds for name in question.names]
        if (atoms := _enumerated(question, variables, steps, FEW_ATOMS)) is not None:
            return atoms
    return _enumerated(question, [Potential(name) for name in question.names], 1, MOST_ATOMS)


def doses(question: Question) -> list[World]:
    """A world for each value of the only treatment, if it has few."""
    if len(question.treatments) != 1:
        return []
    column = question.columns[next(iter(question.core.treatments))]
    count = len(column.categories)
    return [((column.name, category_value(column, code)),) for code in range(count) if count <= MOST_DOSES]


def _enumerated(question: Question, variables: Sequence[Potential], detail: int, most: int) -> Atoms | None:
    worlds = unfold(_projected(question), Term((*map(Event, variables), *question.events)), ())
    if len(worlds.copies) > MOST_COPIES:
        return None
    cells = _cells(question, worlds.sources, detail)
    facts = [e for e in (*question.points, *question.background) if e.variable.name in cells]
    atoms = Atoms(worlds, cells, np.empty((1, 0), np.intp))
    for copy, (node, _) in enumerate(worlds.copies):
        allowed = np.ones((len(atoms), cells[worlds.diagram.names[node]].size), np.bool_)
        for earlier in range(copy):
            if worlds.copies[earlier][0] == node:
                agrees = atoms.table[:, [earlier]] == np.arange(allowed.shape[1])
                allowed &= agrees | ~atoms.fed_alike(earlier, copy)[:, None]
        rows, chosen = np.nonzero(allowed)
        atoms = replace(atoms, table=np.column_stack([atoms.table[rows], chosen]))
        atoms = atoms.where(atoms.worth(e for e in facts if worlds.sources[e.variable] == copy) > 0)
        if len(atoms) > most:
            return None
    return atoms


def _projected(question: Question) -> Diagram:
    diagram, names = question.diagram, question.names
    shown = diagram.numbers(names)
    place = {node: position for position, node in enumerate(sorted(shown))}
    parents = (frozenset(place[cause] for cause in diagram.nearest_causes(node, shown)) for node in place)
    return Diagram(names, tuple(parents), (NONE,) * len(names))


def _cells(question: Question, variables: Iterable[Potential], detail: int) -> dict[str, Cells]:
    tests: dict[str, set[Comparison]] = {name: set() for name in question.names}
    for variable, comparison in (*question.events, *question.background):
        if comparison and variable.name in tests:
            tests[variable.name].add(comparison)
    for variable, name in product(variables, tests):
        if isinstance(setting := dict(variable.settings).get(name), Value):
            tests[name].add(Comparison("=", setting))
    return {
        name: cells_for(question.columns[name], own, is_averaged=name in question.averaged, detail=detail)
        for name, own in tests.items()
    }
