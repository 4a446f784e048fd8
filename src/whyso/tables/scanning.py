"""One pass over a large file: its checks, a sample of its rows, and the Gram matrix of them all."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator
from numpy.typing import NDArray

from whyso.tables.gram import Gram, GramBuilder
from whyso.tables.kinds import FEW_VALUES, Aside, typed_column
from whyso.tables.large_files import LargeFile
from whyso.tables.limits import MAX_CATEGORIES
from whyso.tables.names import listing
from whyso.tables.parsing import parse_columns
from whyso.tables.sources import as_cells
from whyso.tables.table import Table

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Scan:
    table: Table
    """The chosen rows and the rare ones, in the file's order."""
    rare_rows: int
    """How many were added for a value that the chosen rows lack, and that bears on a column's kind."""
    gram: Gram | None


@dataclass(eq=False)
class _Watch:
    """What only all the rows can tell of a column."""

    most_values: int
    is_spelt_number: bool
    is_counter: bool
    first: float | None = None
    values: dict[object, int] = field(default_factory=dict)
    """The first row of each, until there are more than `most_values`."""

    def new_values(self, cells: Any, start: int) -> list[int]:
        """The rows that show a value for the first time."""
        if (room := self.most_values + 1 - len(self.values)) <= 0:
            return []
        distinct = cells.unique().drop_null()[: self.most_values + 2].to_pylist()
        new = [value for value in distinct if value == value and value not in self.values][:room]
        self.values |= {value: start + pc.index(cells, value).as_py() for value in new}
        return [self.values[value] for value in new]

    def count_on(self, numbers: NDArray[Any], start: int) -> None:
        self.first = float(numbers[0]) if self.first is None else self.first
        expected = self.first + start + np.arange(len(numbers))
        self.is_counter = self.first in (0, 1) and np.array_equal(numbers, expected)


def scan(
    file: LargeFile,
    head: Table,
    chosen: Rows,
    summed: Collection[str],
    rng: Generator,
    advance: Callable[[float], None],
) -> Scan:
    """`head` is the first rows, `chosen` is sorted, and `summed` names the columns of the Gram matrix."""
    kept, rare, start = [], [], 0
    rare_rows: list[int] = []
    watches: dict[str, _Watch] = {}
    builder: GramBuilder | None = None
    labelled: set[str] = set()
    for batch in file.batches():
        watches = watches if start else _watches(file, head, batch)
        numbers, new = {}, set()
        for name, watch in watches.items():
            cells = _plain(batch.column(file.columns[name]))
            new.update(watch.new_values(cells, start))
            with file.naming_rows(start.__add__):
                if (own := _numbers(name, cells, watch, file.decimal)) is not None:
                    numbers[name] = own
            if own is not None and watch.is_counter:
                watch.count_on(own, start)
            if own is None and name in summed:
                labelled.add(name)
                is_first = pc.equal(cells, pa.scalar(next(iter(watch.values), None), cells.type))
                numbers[name] = as_cells(name, is_first.cast(pa.int8()))
        if not start and (names := [name for name in numbers if name in summed]):
            builder = GramBuilder(names, rng)
        if builder is not None:
            builder.add([numbers[name] for name in builder.gram.names])
        low, high = chosen.searchsorted([start, start + len(batch)])
        kept.append(batch.take(chosen[low:high] - start))
        if new:
            rare.append(batch.take(np.array(sorted(new)) - start))
            rare_rows += sorted(new)
        start += len(batch)
        advance(len(batch) / file.rows)

    lacking = _lacking(file, watches, pa.Table.from_batches(kept))
    if lacking:
        rare_table = pa.Table.from_batches(rare).take(np.searchsorted(rare_rows, lacking))
        chosen = np.concatenate([chosen, lacking])
        joined = pa.Table.from_batches([*kept, *rare_table.to_batches()])
        kept, chosen = joined.take(np.argsort(chosen)).to_batches(), np.sort(chosen)
    table = _without_counters(file.table(kept, lambda row: int(chosen[row])), watches)
    # Text was summed as its first spelling against the rest, which is right only if it has one other.
    is_faithful = all(len(watches[name].values) <= 2 for name in labelled)
    return Scan(table, len(lacking), builder.gram if builder and is_faithful else None)


def _watches(file: LargeFile, head: Table, batch: Any) -> dict[str, _Watch]:
    watches, columns = {}, dict(zip(head.names, head.columns, strict=True))
    for name, position in file.columns.items():
        stored, kind = _plain(batch.column(position)[:0]).type, file.types.get(name)
        is_text = stored == pa.large_string()
        if kind != "ignore" and (is_text or stored in (pa.float64(), pa.int64(), pa.bool_())):
            is_number = not is_text or (name in columns and columns[name].is_quantity)
            most = FEW_VALUES if is_number and kind != "categorical" else MAX_CATEGORIES
            watches[name] = _Watch(most, is_text and is_number, is_counter=is_number and kind is None)
    return watches


def _plain(cells: Any) -> Any:
    """As text, truth values, or numbers of one of two types. Anything else stays as it is."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_string(kind):
        return cells.cast(pa.large_string())
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return cells.cast(pa.int64())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.uint64():
        return cells.cast(pa.float64(), safe=False)
    return cells


def _numbers(name: str, cells: Any, watch: _Watch, decimal: str | None) -> NDArray[np.float64] | None:
    """Checked as in a whole file. None for labels."""
    if watch.is_spelt_number:
        cells = parse_columns({name: cells}, {name: "numeric"}, decimal)[0][name]
    elif cells.type == pa.large_string():
        return None
    elif cells.type == pa.bool_():
        cells = cells.cast(pa.int8())
    column = typed_column(name, as_cells(name, cells), "numeric")
    return None if isinstance(column, Aside) else column.values


def _lacking(file: LargeFile, watches: dict[str, _Watch], sample: Any) -> list[int]:
    """A row for each value that the sample misses, in the columns where it seems to hold only a few."""
    rows: set[int] = set()
    for name, watch in watches.items():
        seen = _plain(sample.column(file.columns[name]).combine_chunks()).unique().drop_null()
        if len(seen) <= watch.most_values:
            rows.update(watch.values[value] for value in watch.values.keys() - set(seen.to_pylist()))
    return sorted(rows)


def _without_counters(table: Table, watches: dict[str, _Watch]) -> Table:
    """A sample of a column that counts the rows no longer looks like one."""
    counters = [name for name in table.names if name in watches and watches[name].is_counter]
    if not counters:
        return table
    note = (
        f"Set aside {Aside.IDENTIFIER.value}: {listing(counters)}. "
        "To keep a column, give its kind with --types."
    )
    return Table(tuple(c for c in table.columns if c.name not in counters), (*table.notes, note))
