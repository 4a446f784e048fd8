"""How a fitted model describes itself: as JSON, in a terminal and in a notebook."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from whyso.display.notebook import block, paragraphs
from whyso.display.text import aligned_table, html_table, visible
from whyso.graphs.graph import Graph

_HEADER = ("variable", "kind", "given", "mechanism")


class DescribedModel(ABC):
    graph: Graph
    notes: tuple[str, ...]

    @property
    @abstractmethod
    def rows(self) -> int: ...

    def to_dict(self) -> dict[str, Any]:
        """A description. `save` keeps the model itself."""
        described = [dict(zip(_HEADER, row, strict=True)) for row in self._described()]
        return {
            "graph": self.graph.to_dict(),
            "rows": self.rows,
            "variables": described,
            "notes": list(self.notes),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        notes = "\n".join(f"Note: {visible(note)}" for note in self.notes)
        return "\n\n".join(filter(None, [self._headline(), aligned_table(_HEADER, self._described()), notes]))

    def _repr_html_(self) -> str:
        table = html_table(_HEADER, self._described())
        return block(
            paragraphs([self._headline()]), table, paragraphs(f"Note: {note}" for note in self.notes)
        )

    @abstractmethod
    def _headline(self) -> str: ...

    @abstractmethod
    def _described(self) -> Sequence[Sequence[str]]:
        """For each variable: its name, its kind, what it is given and its mechanism's family."""
