"""The result of identifying a query."""

import html
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from whyso.display.notebook import block
from whyso.display.text import visible
from whyso.graphs.edges import spell
from whyso.graphs.graph import Graph
from whyso.inference.identification import named
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.expressions import Formula
from whyso.inference.identification.formulas import Effect, effect_in, settled_formula
from whyso.inference.identification.obstacles import obstacle_for, obstacle_text
from whyso.inference.identification.steps import steps_for
from whyso.inference.queries.tree import Term

Names = tuple[str, ...]

_SHOWN = 5


class FrontDoor(NamedTuple):
    mediators: Names
    covariates: Names


class Instrument(NamedTuple):
    name: str
    given: Names


@dataclass(frozen=True, kw_only=True, repr=False)
class Identification:
    """Whether a graph settles a query, by which formula, and if not, why not."""

    graph: Graph
    query: str
    available: str
    hidden: Names
    formula: Formula | None
    notes: Names
    _diagrams: Mapping[Term, tuple[Diagram, ...]] = field(compare=False)

    @property
    def identifiable(self) -> bool:
        return self.formula is not None

    @cached_property
    def steps(self) -> Names:
        """Terms that are reasoned alike, as the two sides of a contrast are, share their steps."""
        alike: dict[Names, list[str]] = {}
        for term, diagrams in self._diagrams.items():
            if len(diagrams) == 1 or (diagrams and self._is_settled(term, with_experiments=False)):
                steps = tuple(steps_for(diagrams[0], term, with_experiments=self._with_experiments))
            else:
                steps = ("The edges that the graph leaves open bear on it.",)
            if self._with_experiments and len(term.worlds) == 1 and not self._is_settled(term, False):
                steps += ("It is an experiment as it stands.",)
            alike.setdefault(steps, []).append(str(term))
        if len(alike) == 1:
            return next(iter(alike))
        return tuple(f"{' and '.join(terms)}: {step}" for steps, terms in alike.items() for step in steps)

    @cached_property
    def obstacle(self) -> str | None:
        """What stops the first term that is not identified, and what would remove it."""
        if self.identifiable:
            return None
        term = next(term for term in self._diagrams if not self._is_settled(term, self._with_experiments))
        diagrams, with_experiments = self._diagrams[term], self._with_experiments
        found = len(diagrams) == 1 and obstacle_for(diagrams[0], term, with_experiments=with_experiments)
        if found and self.graph.kind != "pag":
            return obstacle_text(diagrams[0], term, found, with_experiments=with_experiments)
        doubt = "way its -- links point" if self.graph.kind == "cpdag" else "of its edges hide common causes"
        remedy = f", or randomise {_spelt(tuple(sorted(term.treatments)))}" * (len(term.worlds) == 1)
        return (
            f"{term} is not identified from this {self.graph.kind}, which leaves open which {doubt}. "
            f"Settle those edges{remedy}."
        )

    @cached_property
    def strategy(self) -> str | None:
        """The name of the plainest route to the formula."""
        if not self.identifiable:
            return None
        if not any(term.treatments for term in self._diagrams):
            return "observation"
        if self.back_door is not None or self.adjustment is not None:
            return "adjustment" if self.back_door is None else "back door"
        if self.front_door:
            return "front door"
        if self._with_experiments and not all(self._is_settled(term, False) for term in self._diagrams):
            return "experiments"
        is_counterfactual = any(len(term.worlds) > 1 for term in self._diagrams)
        return "ID" + "C" * any(term.given for term in self._diagrams) + "*" * is_counterfactual

    @cached_property
    def back_door(self) -> Names | None:
        """A minimal set that closes every back-door path. It is empty if none is open."""
        if not self._effect or (found := named.back_door(self._effect[0], *self._effect[1])) is None:
            return None
        return self._effect[0].named(found)

    @cached_property
    def adjustment(self) -> Names | None:
        """The adjustment set nearest to the outcome, which in a dag gives the least variance."""
        if not self._effect or (found := named.adjustment(self._effect[0], *self._effect[1])) is None:
            return None
        return self._effect[0].named(found)

    @cached_property
    def front_door(self) -> FrontDoor | None:
        if not self._effect or self.graph.kind not in ("dag", "admg"):
            return None
        diagram, effect = self._effect
        found = named.front_door(diagram, *effect)
        return FrontDoor(*map(diagram.named, found)) if found else None

    @cached_property
    def instruments(self) -> tuple[Instrument, ...]:
        """For one treatment. Without further assumptions, an instrument gives bounds and no formula."""
        if not self._effect or self.graph.kind not in ("dag", "admg") or len(self._effect[1].x) > 1:
            return ()
        diagram, (x, y, _) = self._effect
        found = named.instruments(diagram, min(x), y)
        return tuple(Instrument(diagram.names[node], diagram.named(given)) for node, given in found)

    def to_dict(self) -> dict[str, Any]:
        door = self.front_door
        return {
            "query": self.query,
            "available": self.available,
            "hidden": list(self.hidden),
            "identifiable": self.identifiable,
            "formula": self.formula and str(self.formula),
            "latex": self.formula and self.formula.latex,
            "obstacle": self.obstacle,
            "steps": list(self.steps),
            "strategy": self.strategy,
            "back_door": None if self.back_door is None else list(self.back_door),
            "adjustment": None if self.adjustment is None else list(self.adjustment),
            "front_door": door and {"mediators": list(door.mediators), "covariates": list(door.covariates)},
            "instruments": [{"name": name, "given": list(given)} for name, given in self.instruments],
            "notes": list(self.notes),
            "graph": self.graph.to_dict(),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(map(visible, lines)) for lines in self._paragraphs())

    def _repr_html_(self) -> str:
        joined = ("<br>".join(html.escape(visible(line)) for line in own) for own in self._paragraphs())
        return block(*(f"<p>{paragraph}</p>\n" for paragraph in joined))

    @property
    def _with_experiments(self) -> bool:
        return self.available == "experiments"

    def _is_settled(self, term: Term, with_experiments: bool) -> bool:
        return bool(settled_formula(term, {term: self._diagrams[term]}, with_experiments=with_experiments))

    @cached_property
    def _effect(self) -> tuple[Diagram, Effect] | None:
        """The one effect that all the terms with an intervention are about, if there is one."""
        found = {
            (diagram, effect_in(diagram, term)) if diagram else (None, None)
            for term, diagrams in self._diagrams.items()
            if term.treatments
            for diagram in diagrams or (None,)
        }
        diagram, effect = found.pop() if len(found) == 1 else (None, None)
        return (diagram, effect) if diagram and effect else None

    def _paragraphs(self) -> list[list[str]]:
        if self.formula:
            verdict = [f"{self.query} is identified from {self.available}:", *f"  {self.formula}".split("\n")]
        else:
            verdict = [str(self.obstacle)]
        steps = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        notes = [f"Note: {note}" for note in self.notes]
        return [lines for lines in (verdict, self._strategies(), steps, notes) if lines]

    def _strategies(self) -> list[str]:
        lines = []
        if self.back_door is not None:
            lines.append(f"Back door: adjust for {_spelt(self.back_door)}.")
        if self.adjustment is not None and self.adjustment != self.back_door:
            lines.append(f"Adjustment nearest to the outcome: {_spelt(self.adjustment)}.")
        if self.front_door:
            lines.append(f"Front door: through {_with(_spelt(self.front_door[0]), self.front_door[1])}.")
        if self.adjustment is None:
            lines += [
                f"Instrument: {_with(spell(name), given)}." for name, given in self.instruments[:_SHOWN]
            ]
        return lines


def _spelt(names: Names) -> str:
    return ", ".join(map(spell, names)) or "nothing"


def _with(text: str, given: Names) -> str:
    return f"{text}, given {_spelt(given)}" if given else text
