"""The generative model of a graph that CGNN found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.graphs.edges import spell
from whyso.graphs.graph import Graph
from whyso.inference.interventions import changes, decoded
from whyso.neural.scales import Scale
from whyso.runtime.errors import LimitError, OptionError, whole_number
from whyso.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

    from whyso.neural.joint import Networks

MOST_CELLS = 100_000_000
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Generator:
    """One network for each column that was searched. They are trained at the first call of `sample`."""

    graph: Graph
    """What it follows: the graph that was found, with a direction chosen for any link that has none."""
    _table: Table = field(repr=False)
    _seed: int = field(repr=False)

    def sample(self, rows: int, *, do: Mapping[str, Any] | None = None, seed: int = 0) -> "pd.DataFrame":
        """New rows on the table's own scales.

        Args:
            do: Sets columns to a value, or applies a `Shift` or a function to what they would have been.
        """
        import pandas as pd

        rows, rng = whole_number("rows", rows, 1), np.random.default_rng(whole_number("seed", seed))
        columns = {column.name: column for column in self._ordered.columns}
        if rows * len(columns) > MOST_CELLS:
            raise LimitError(f"A sample has at most {MOST_CELLS:,} cells; {rows:,} rows would pass that.")
        settings, result = changes(do, columns), {}
        values = rng.standard_normal((len(columns) + len(self._confounded), rows), dtype=np.float32)
        for node, (name, column) in enumerate(columns.items()):
            for start in range(0, rows, _BLOCK):
                block = values[:, start : start + _BLOCK]
                block[node] = self._networks.draw(node, block)
            scale = Scale(column)
            codes = scale.codes(values[node].astype(float))
            if (setting := settings.get(name)) is not None:
                codes = setting(codes) if callable(setting) else np.full(rows, setting.code, dtype=float)
                if scale.covers(codes).mean() < 0.5:
                    raise OptionError(
                        f"This puts {spell(name)} outside the values seen, where the networks know nothing. "
                        "A model from whyso.fit can extrapolate."
                    )
                values[node] = scale.scores(codes, rng)
            result[name] = decoded(column, codes)
        return pd.DataFrame({name: result[name] for name in self.graph.nodes})

    @cached_property
    def _ordered(self) -> Table:
        return self._table.select([self._table.names.index(name) for name in self.graph.topological_order()])

    @cached_property
    def _confounded(self) -> list[tuple[str, str]]:
        return [(edge.source, edge.target) for edge in self.graph.edges if edge.mark == "<->"]

    @cached_property
    def _networks(self) -> "Networks":
        from whyso.neural.joint import Networks

        names = self._ordered.names
        feeds = [
            sorted(map(names.index, self.graph.parents(name)))
            + [len(names) + at for at, pair in enumerate(self._confounded) if name in pair]
            for name in names
        ]
        return Networks(self._ordered, feeds, len(self._confounded), self._seed)
