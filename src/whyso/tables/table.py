"""The checked table that every method works from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whyso.tables.gram import Gram

Kind = Literal["numeric", "binary", "categorical"]


@dataclass(frozen=True, eq=False)
class Column:
    """One variable. Gaps are NaN; a binary or categorical column holds positions in `categories`."""

    name: str
    kind: Kind
    values: NDArray[np.float64]
    categories: tuple[object, ...] = ()
    ordered: bool = False
    """Whether the categories have an order of their own, as numbers do, and stand in it."""

    def with_values(self, values: NDArray[np.float64]) -> "Column":
        return Column(self.name, self.kind, values, self.categories, self.ordered)

    @property
    def is_unordered(self) -> bool:
        """Whether the column holds three or more labels with no order, so that no number can stand for it."""
        return self.kind == "categorical" and not self.ordered

    @property
    def is_quantity(self) -> bool:
        """Whether the column is numeric, or its categories are numbers."""
        return self.kind == "numeric" or (
            self.ordered and all(isinstance(category, Real) for category in self.categories)
        )

    @property
    def numbers(self) -> NDArray[np.float64]:
        """The numbers that the column stands for, or its codes if it stands for none."""
        if self.kind == "numeric" or not self.is_quantity:
            return self.values
        codes = np.where(np.isnan(self.values), -1, self.values).astype(np.intp)
        return np.array([*self.categories, np.nan], dtype=float)[codes]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, with notes on what was dropped, guessed or assumed to get them."""

    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    gram: Gram | None = None
    """Of the many rows that these are a sample of, for a search that needs only correlations."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def rows(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    @property
    def counted_rows(self) -> int:
        """How many rows its evidence rests on."""
        return self.rows if self.gram is None else self.gram.rows

    @cached_property
    def has_gaps(self) -> bool:
        return any(np.isnan(column.values.min(initial=0)) for column in self.columns)

    def take(self, rows: NDArray[np.intp]) -> "Table":
        """The given rows. Kinds and categories stay, even those that no longer occur."""
        taken = Table(tuple(c.with_values(c.values[rows]) for c in self.columns), self.notes)
        if vars(self).get("has_gaps") is False:
            vars(taken)["has_gaps"] = False
        return taken

    def complete_rows(self) -> "Table":
        """The rows that have no gap."""
        if not self.has_gaps:
            return self
        return self.take(np.flatnonzero(~np.any([np.isnan(c.values) for c in self.columns], axis=0)))

    def select(self, positions: Sequence[int]) -> "Table":
        """The columns at the given positions."""
        return replace(self, columns=tuple(self.columns[position] for position in positions))
