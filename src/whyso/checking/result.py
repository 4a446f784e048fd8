"""The result of checking a diagram."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from whyso.display.notebook import block, paragraphs
from whyso.display.text import aligned_table, html_table, visible
from whyso.graphs.edges import Edge, spell
from whyso.graphs.graph import Graph

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 10
_HEADER = ("x", "y", "given", "p", "adjusted p")


class Implication(NamedTuple):
    """An independence that the diagram implies, and how it fared."""

    x: str
    y: str
    given: tuple[str, ...]
    p_value: float
    adjusted_p_value: float
    rejected: bool
    rows: int


@dataclass(frozen=True, kw_only=True)
class Check:
    """What the data say against a diagram."""

    graph: Graph
    implications: tuple[Implication, ...]
    """The tests, worst first."""
    missing: tuple[tuple[str, str], ...]
    """Pairs between which a link is probably missing, likeliest first."""
    reversed: tuple[Edge, ...]
    """Edges that fit better the other way round."""
    needless: tuple[Edge, ...]
    """Edges for which the data show no need, least needed first."""
    relabellings: int
    relabelled_as_good: int
    """How many of the copies with shuffled names failed no more tests than the diagram."""
    test: str
    alpha: float
    rows: int
    complete: bool
    """False if the time limit cut the work short."""
    notes: tuple[str, ...]

    @property
    def consistent(self) -> bool:
        """Whether no implication is rejected. Other diagrams may be consistent too."""
        return not any(implication.rejected for implication in self.implications)

    @property
    def relabelling_p_value(self) -> float:
        """Small if the diagram fits better than its shape alone would by chance."""
        return (1 + self.relabelled_as_good) / (1 + self.relabellings)

    @property
    def tests(self) -> "pd.DataFrame":
        """`implications` as a table."""
        import pandas as pd

        return pd.DataFrame(list(self.implications), columns=list(Implication._fields))

    def to_dict(self) -> dict[str, Any]:
        return {
            "consistent": self.consistent,
            **{name: value for name, value in vars(self).items() if name != "implications"},
            "graph": self.graph.to_dict(),
            "missing": [list(pair) for pair in self.missing],
            "reversed": [edge._asdict() for edge in self.reversed],
            "needless": [edge._asdict() for edge in self.needless],
            "notes": list(self.notes),
            "relabelling_p_value": self.relabelling_p_value,
            "tests": [{**row._asdict(), "given": list(row.given)} for row in self.implications],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        findings, notes = ("\n".join(map(visible, lines)) for lines in (self._findings(), self._notes()))
        table = aligned_table(_HEADER, self._worst()) if self._worst() else ""
        return "\n\n".join(filter(None, [findings, table, notes]))

    def _repr_html_(self) -> str:
        table = html_table(_HEADER, self._worst()) if self._worst() else ""
        return block(paragraphs(self._findings()), table, paragraphs(self._notes()))

    def _findings(self) -> list[str]:
        rejected, count = sum(row.rejected for row in self.implications), len(self.implications)
        verdict = "contradict" if rejected else "are consistent with"
        lines = [
            f"The data {verdict} the diagram: they reject {rejected or 'none'} of {count:,} implied "
            f"independences ({self.test} test; {self.rows:,} rows; false discovery rate {self.alpha:g})."
            if count
            else "No implied independence could be tested, so the data say nothing against the diagram."
        ]
        lines += [f"A link between {spell(x)} and {spell(y)} is probably missing." for x, y in self.missing]
        lines += [
            f"{edge} fits better as {spell(edge.target)} -> {spell(edge.source)}." for edge in self.reversed
        ]
        lines += [f"{edge} may be needless, or too weak to show." for edge in self.needless[:_SHOWN]]
        if len(self.needless) > _SHOWN:
            lines.append(f"So may {len(self.needless) - _SHOWN:,} more.")
        if self.relabellings:
            meaning = "beats chance" if self.relabelling_p_value <= 0.05 else "cannot be told from chance"
            lines.append(
                f"With the names shuffled, {self.relabelled_as_good} of {self.relabellings} copies fit as "
                f"well, so the diagram {meaning} (p = {self.relabelling_p_value:.2g})."
            )
        return lines

    def _worst(self) -> list[tuple[str, ...]]:
        return [
            (row.x, row.y, ", ".join(row.given), f"{row.p_value:.2g}", f"{row.adjusted_p_value:.2g}")
            for row in self.implications[:_SHOWN]
            if row.rejected
        ]

    def _notes(self) -> list[str]:
        return [f"Note: {note}" for note in self.notes]
