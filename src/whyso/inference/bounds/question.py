"""A weighted sum of terms, with its conditions sorted by how they can be imposed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from whyso.inference.identification.diagram import NONE, Diagram, Nodes
from whyso.inference.mechanisms.piled import has_chance
from whyso.inference.queries.tree import Event, Potential, Term, Value, World
from whyso.tables.table import Column

Weighted = Sequence[tuple[float, Term]]


@dataclass(frozen=True, eq=False)
class Question:
    diagram: Diagram
    columns: Mapping[str, Column]
    weighted: Weighted
    background: tuple[Event, ...]
    """Conditions on what no treatment moves. Every table is conditioned on them."""
    points: tuple[Event, ...]
    """Other conditions that no cell could give a chance. Every table is conditioned on them too."""
    selection: tuple[Event, ...]
    """The remaining conditions, whose chance the answer is divided by."""

    @classmethod
    def of(cls, diagram: Diagram, columns: Mapping[str, Column], weighted: Weighted) -> "Question":
        treatments = diagram.numbers(name for _, term in weighted for name in term.treatments)
        moved = diagram.named(diagram.descendants(treatments))
        background, points, selection = [], [], []
        for event in weighted[0][1].given:
            if event.variable.name not in moved:
                background.append(event._replace(variable=Potential(event.variable.name)))
            elif _has_no_chance(columns[event.variable.name], event):
                points.append(event)
            else:
                selection.append(event)
        question = cls(diagram, columns, weighted, tuple(background), tuple(points), tuple(selection))
        for event in background:
            rest = replace(question, background=tuple(own for own in question.background if own is not event))
            if rest.ignores(diagram.number[event.variable.name]):
                question = rest
        return question

    @cached_property
    def core(self) -> Term:
        """Everything but the background, as one term."""
        wanted = tuple(event for _, term in self.weighted for event in term.wanted)
        return Term(wanted, self.points + self.selection)

    @cached_property
    def events(self) -> tuple[Event, ...]:
        return self.core.wanted + self.core.given

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.diagram.named(self.diagram.numbers(self.core.outcomes | self.core.treatments))

    @cached_property
    def imagined(self) -> list[World]:
        return [world for world in self.core.worlds if world]

    @cached_property
    def treatments(self) -> Nodes:
        return self.diagram.numbers(self.core.treatments)

    @cached_property
    def moved(self) -> Nodes:
        return self.diagram.descendants(self.treatments)

    @cached_property
    def averaged(self) -> list[str]:
        return sorted({event.variable.name for event in self.core.wanted if event.comparison is None})

    @cached_property
    def always_set(self) -> Nodes:
        """The treatments whose natural values reach no imagined world."""
        settings = [setting for world in self.imagined for _, setting in world]
        if not settings or any(isinstance(own, Potential) and not own.settings for own in settings):
            return NONE
        constants = ({name for name, own in world if isinstance(own, Value)} for world in self.imagined)
        return self.diagram.numbers(set.intersection(*constants))

    @cached_property
    def split_diagram(self) -> Diagram:
        """Here a node stands for its copies in all the imagined worlds."""
        return self.diagram.cut(out_of=self.always_set)

    @cached_property
    def known(self) -> Nodes:
        """The nodes to which the background gives one value."""
        return self.diagram.numbers(event.variable.name for event in self.background if is_exact(event))

    @cached_property
    def limited(self) -> Nodes:
        """The other nodes of the background."""
        return self.diagram.numbers(event.variable.name for event in self.background) - self.known

    def ignores(self, node: int) -> bool:
        """Whether a condition on this node, which no treatment moves, would leave the answer as it is."""
        number = self.diagram.number
        if any(not e.variable.settings and number[e.variable.name] in self.moved for e in self.events):
            return False
        others = self.diagram.numbers(self.core.outcomes) | self.limited
        if node in others | self.known:
            return False
        return self.split_diagram.separated([node], others - self.known, self.known)


def is_exact(event: Event) -> bool:
    return event.comparison is not None and event.comparison.relation == "="


def _has_no_chance(column: Column, event: Event) -> bool:
    if column.kind != "numeric" or event.comparison is None or not is_exact(event):
        return False
    return not has_chance(column.values, event.comparison.value.code)
