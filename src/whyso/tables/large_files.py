"""Parquet files that are read a batch at a time."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from whyso.runtime.errors import DataError
from whyso.tables.checking import as_table
from whyso.tables.limits import check_size
from whyso.tables.names import unique_names
from whyso.tables.reading import (
    PARQUET_SIGNATURE,
    checked_decimal,
    is_stored_index,
    parquet_grid,
    parsed_frame,
    read,
    signature_of,
)
from whyso.tables.table import Table

MOST_CELLS_WHOLE = 50_000_000
"""A fixed number, and not a share of the memory, so that every machine gives the same result."""
BATCH_CELLS = 2_000_000
_BUFFER_BYTES = 1 << 16
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
"""Arrow cannot take rows from a view."""


@dataclass(frozen=True, eq=False)
class LargeFile:
    path: Path
    rows: int
    columns: Mapping[str, int]
    """The position of each, under the name that `read` would give it."""
    types: Mapping[str, str]
    decimal: str | None

    def __fspath__(self) -> str:
        return str(self.path)

    def whole(self) -> Any:
        return read(self.path, types=self.types, decimal=self.decimal)

    def batches(self, rows: int | None = None) -> Iterator[Any]:
        """In order, of at most so many rows. However long a row group is, it is never held whole."""
        rows = rows or max(BATCH_CELLS // len(self.columns), 1)
        try:
            with _opened(self.path) as file:
                plain = pa.schema(f.with_type(_WITHOUT_VIEWS.get(f.type, f.type)) for f in file.schema_arrow)
                is_plain = plain == file.schema_arrow
                for batch in file.iter_batches(rows, use_threads=False):
                    yield batch if is_plain else batch.cast(plain)
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"{self.path}: The Parquet file is damaged: {error}") from error

    def table(self, batches: list[Any], row_in_file: Callable[[int], int]) -> Table:
        """Some of its rows, typed and checked as a whole file's are."""
        with self.naming_rows(row_in_file):
            grid = parquet_grid(pa.Table.from_batches(batches))
            return as_table(parsed_frame(grid, self.types, self.decimal, None))

    @contextmanager
    def naming_rows(self, row_in_file: Callable[[int], int]) -> Iterator[None]:
        """An error about some of the rows names its row by the place in the file. Places count from 0."""

        def renumbered(match: re.Match[str]) -> str:
            return f"{match[1]}{row_in_file(int(match[2].replace(',', '')) - 1) + 1:,}"

        try:
            yield
        except DataError as error:
            message = re.sub(r"(?s)^(.* in row )(\d+(?:,\d{3})*)", renumbered, str(error))
            raise DataError(f"{self.path}: {message}") from error


def large_file(
    path: str | os.PathLike[str], types: Mapping[str, str] | None = None, decimal: str | None = None
) -> LargeFile | None:
    """None for any other file, including one that cannot be read: `read` says why."""
    found = Path(os.path.expanduser(path))
    rows, labels = 0, []
    with suppress(pa.ArrowException, OSError, ValueError):
        if signature_of(found) == PARQUET_SIGNATURE:
            with _opened(found) as file:
                rows, labels = file.metadata.num_rows, file.schema_arrow.names
    kept = [at for at, label in enumerate(labels) if not is_stored_index(label)]
    if rows * len(kept) <= MOST_CELLS_WHOLE:
        return None
    check_size(0, len(labels))
    names = unique_names([labels[at] for at in kept])[0]
    return LargeFile(found, rows, dict(zip(names, kept, strict=True)), types or {}, checked_decimal(decimal))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    with (
        path.open("rb") as source,
        pyarrow.parquet.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        yield file
