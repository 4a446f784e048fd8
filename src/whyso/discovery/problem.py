"""From the user's table and knowledge to the columns, rules and rows that a search reads."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whyso.discovery.canonical import column_order, row_order
from whyso.discovery.experiments.conditions import Conditions
from whyso.discovery.method import Plan
from whyso.discovery.rules import Rules
from whyso.discovery.series.lagging import Lagging
from whyso.graphs.graph import Graph
from whyso.graphs.knowledge import Knowledge
from whyso.runtime.errors import DataError
from whyso.tables.redundancy import set_aside_redundant
from whyso.tables.table import Table

FEWEST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Problem:
    table: Table
    """The columns to search, in an order that follows their content."""
    names: list[str]
    """Those columns, then the ones set aside, so that a search's numbers are also the graph's."""
    rules: Rules
    """Among all the names."""
    rows: NDArray[np.intp]
    """The rows to search, shuffled."""
    conditions: Conditions | None
    lagging: Lagging | None = None
    blocks: NDArray[np.intp] | None = None
    """In a series, each row's stretch of time. A subsample takes a stretch whole or not at all."""

    def origin(self, column: int) -> tuple[str, int]:
        """The variable and the lag that a search's number stands for."""
        if self.lagging is None or column >= self.lagging.columns:
            return self.names[column], 0
        variable, lag = self.lagging.origin(column)
        return self.names[variable], lag


def pose(
    table: Table, known: Knowledge, links: Graph | None, conditions: Conditions | None, seed: int
) -> Problem:
    usable, names, rules = arrange(
        table, known, links, set().union(*(conditions.known.values() if conditions else ()))
    )
    return Problem(usable, names, rules, _informative_rows(usable, conditions, seed), conditions)


def arrange(
    table: Table, known: Knowledge, links: Graph | None, wanted: Iterable[str]
) -> tuple[Table, list[str], Rules]:
    """A problem's table, names and rules. Of columns that repeat each other, the wanted ones stay."""
    if len(table.columns) < 2:
        raise DataError(
            " ".join([f"A graph needs at least two columns; found {len(table.columns)}.", *table.notes])
        )
    _check_rows(table.rows, "rows")
    rules = Rules.among(table.names, known, links)

    mentioned = {name for group in (*known.required, *known.forbidden, *known.tiers) for name in group}
    mentioned = mentioned.union(wanted)
    linked = {table.names[position] for position in np.flatnonzero(rules.forced.any(axis=0))}
    usable = set_aside_redundant(table, keep=[*sorted(linked), *sorted(mentioned)])
    usable = usable.select(column_order(usable))
    names = [*usable.names, *sorted(set(table.names) - set(usable.names))]
    position_of = {name: position for position, name in enumerate(table.names)}
    return usable, names, rules.select([position_of[name] for name in names])


def with_labels(table: Table, conditions: Conditions | None) -> Table:
    return table if conditions is None else replace(table, columns=(*table.columns, conditions.column))


def _check_rows(count: int, what: str) -> None:
    if count < FEWEST_ROWS:
        raise DataError(
            f"A graph needs at least {FEWEST_ROWS} {what}, and hundreds to find much; found {count}."
        )


def _informative_rows(table: Table, conditions: Conditions | None, seed: int) -> NDArray[np.intp]:
    """The rows that can show a relation, shuffled in a way that does not depend on their order."""
    rows = row_order(with_labels(table, conditions))
    if table.has_gaps and len(table.columns) > 1:
        rows = rows[_values_in_each_row(table)[rows] >= 2]
        _check_rows(len(rows), "rows with two or more values")
    return np.random.default_rng([1, seed]).permutation(rows)


def _values_in_each_row(table: Table) -> NDArray[np.intp]:
    return sum((~np.isnan(column.values) for column in table.columns), np.zeros(table.rows, dtype=np.intp))


def notes_on_rows(table: Table, rows: NDArray[np.intp], plan: Plan) -> list[str]:
    notes = []
    if table.has_gaps:
        values = _values_in_each_row(table)[rows]
        notes.append(
            f"{len(rows):,} of {table.rows:,} rows were used, {(values < len(table.columns)).sum():,} of "
            "them with gaps. The search assumes that a gap does not depend on the value it hides."
        )
    if plan.rows < len(rows):
        notes.append(f"The main search read {plan.rows:,} of the {len(rows):,} rows, drawn at random.")
    return notes
