"""A column's values in a few cells, which keep apart all that a query tells apart."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from whyso.inference.queries.tree import Comparison, Value
from whyso.inference.queries.vocabulary import category_numbers
from whyso.inference.reweighting import Doubles
from whyso.tables.table import Column

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

MOST_KEPT_APART = 8


@dataclass(frozen=True, eq=False)
class Cells(ABC):
    """They stand in rising order, if the column has one."""

    examples: Doubles
    """A value for each cell, which passes the same comparisons as all that it holds."""
    numbers: Doubles
    """What each cell counts for in an average."""
    is_single: Flags

    @property
    def size(self) -> int:
        return len(self.examples)

    @abstractmethod
    def assign(self, values: Doubles, uniforms: Doubles | None = None) -> Indices:
        """The cell of each value. Only a numeric column that is averaged reads `uniforms`."""


@dataclass(frozen=True, eq=False)
class Groups(Cells):
    of_code: Indices

    def assign(self, values: Doubles, uniforms: Doubles | None = None) -> Indices:
        return self.of_code[np.asarray(values, np.intp)]


@dataclass(frozen=True, eq=False)
class Pieces(Cells):
    """Stretches of the line. Within one, a value is rounded to a knot at random, so as to keep its mean."""

    cuts: Doubles
    piece_of: Indices
    """For the values below the first cut, the cut itself, those up to the next, and so on."""
    starts: Indices
    """The first cell of each piece, and then the number of cells."""

    def assign(self, values: Doubles, uniforms: Doubles | None = None) -> Indices:
        numbers = np.asarray(values, np.float64)
        pieces = self.piece_of[self.cuts.searchsorted(numbers) + self.cuts.searchsorted(numbers, "right")]
        cells: Indices = self.starts[pieces]
        if uniforms is not None:
            uniforms = np.broadcast_to(uniforms, numbers.shape)
            for piece, (start, stop) in enumerate(pairwise(self.starts)):
                if stop - start > 1:
                    inside = pieces == piece
                    places = np.interp(numbers[inside], self.numbers[start:stop], np.arange(start, stop))
                    cells[inside] = np.minimum(places + uniforms[inside], stop - 1)
        return cells


def cells_for(column: Column, tests: Collection[Comparison], *, is_averaged: bool, detail: int) -> Cells:
    """With `detail` above 1, a few categories stay apart, and an average has that many steps."""
    if column.kind == "numeric":
        return _pieces(column, tests, detail if is_averaged else 0)
    count = len(column.categories)
    if is_averaged or (detail > 1 and count <= MOST_KEPT_APART):
        return bins_for(column, count)
    order = rising_codes(column)
    if order is not None:
        return _groups(column, [list(run) for _, run in groupby(order, lambda code: _passed(tests, code))])
    alike: dict[tuple[bool, ...], list[int]] = {}
    for code in range(count):
        alike.setdefault(_passed(tests, code), []).append(code)
    return _groups(column, list(alike.values()))


def bins_for(column: Column, most: int) -> Cells:
    """At most so many cells, of neighbouring values."""
    if column.kind == "numeric":
        edges = np.nanquantile(column.values, np.arange(1, most) / most, method="lower")
        return _pieces(column, [Comparison(">", Value(edge, "")) for edge in edges.tolist()], 0)
    order = rising_codes(column) or range(len(column.categories))
    return _groups(column, [run.tolist() for run in np.array_split(order, min(most, len(order)))])


def rising_codes(column: Column) -> list[int] | None:
    """The categories from lowest to highest, if they have an order. Two labels go by the alphabet."""
    codes = range(len(column.categories))
    if (numbers := category_numbers(column)) is not None:
        return sorted(codes, key=numbers.__getitem__)
    if column.ordered:
        return list(codes)
    return sorted(codes, key=lambda code: str(column.categories[code])) if len(codes) <= 2 else None


def range_of(column: Column) -> tuple[float, float]:
    numbers = column.values if column.kind == "numeric" else np.array(category_numbers(column))
    return float(np.nanmin(numbers)), float(np.nanmax(numbers))


def _passed(tests: Collection[Comparison], code: float) -> tuple[bool, ...]:
    return tuple(bool(test.holds(code)) for test in tests)


def _groups(column: Column, groups: Sequence[Sequence[int]]) -> Groups:
    of_code = np.empty(len(column.categories), np.intp)
    for cell, group in enumerate(groups):
        of_code[group] = cell
    firsts = [group[0] for group in groups]
    numbers = np.array(category_numbers(column) or np.full(len(of_code), np.nan))
    return Groups(np.array(firsts, np.float64), numbers[firsts], np.bincount(of_code) == 1, of_code)


def _pieces(column: Column, tests: Collection[Comparison], steps: int) -> Pieces:
    cuts = np.unique([float(test.value.code) for test in tests])
    edges = np.concatenate([[-np.inf], np.repeat(cuts, 2), [np.inf]])
    examples = np.where(edges[:-1] == edges[1:], edges[:-1], np.nextafter(edges[:-1], np.inf))
    grid = np.nanquantile(column.values, np.linspace(0, 1, steps + 1)) if steps else np.zeros(1)
    runs = [
        list(run) for _, run in groupby(range(len(examples)), lambda at: _passed(tests, examples.item(at)))
    ]
    is_single = np.array([edges[run[0]] == edges[run[-1] + 1] for run in runs])
    knots = [
        edges[run[:1]]
        if single
        else np.unique(grid.clip(edges[run[0]], edges[run[-1] + 1]).clip(grid[0], grid[-1]))
        for run, single in zip(runs, is_single, strict=True)
    ]
    counts = [len(own) for own in knots]
    return Pieces(
        np.repeat(examples[[run[0] for run in runs]], counts),
        np.concatenate(knots),
        np.repeat(is_single, counts),
        cuts,
        np.repeat(np.arange(len(runs)), [len(run) for run in runs]),
        np.cumsum([0, *counts]),
    )
