"""What a search reads of a Parquet file that is too large to load."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.discovery.method import Method
from whyso.discovery.problem import Problem
from whyso.discovery.series.memory import GLANCE, remembering
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import one_blas_thread
from whyso.tables.gram import Gram
from whyso.tables.kinds import checked_types
from whyso.tables.table import Table

if TYPE_CHECKING:
    from whyso.tables.large_files import LargeFile

SAMPLE_ROWS = 200_000
SAMPLE_CELLS = 20_000_000
FEWEST_COMPLETE = 0.99
"""The Gram matrix leaves out rows with gaps. That is a selection, which must be too slight to matter."""


def within_memory(
    data: Any,
    method: Method,
    types: Mapping[str, str] | None,
    experiments: Any,
    is_series: bool,
    seed: int,
    progress: bool | None,
) -> tuple[Any, Mapping[str, str] | None, Gram | None]:
    """The data, with a sample for a large file; the types still to apply; and the file's Gram matrix."""
    if not isinstance(data, str | os.PathLike):
        return data, types, None
    from whyso.tables.large_files import LargeFile, large_file

    if (file := data if isinstance(data, LargeFile) else large_file(data)) is None:
        return data, types, None
    file = replace(file, types=checked_types(file.types, file.columns) | checked_types(types, file.columns))
    labels = [experiments] if isinstance(experiments, str) else [] if experiments is None else experiments
    is_named = isinstance(labels, list | tuple) and all(isinstance(label, str) for label in labels)
    if is_series or not is_named or len(set(labels)) < len(labels):
        return file.whole(), None, None  # these need every row in its place
    file = replace(
        file, types={**file.types, **{name: "categorical" for name in labels if name in file.columns}}
    )
    with one_blas_thread():
        table, gram = _sampled(file, method, bool(labels), np.random.default_rng([seed, 3]), progress)
    return table, None, gram


def _sampled(
    file: "LargeFile", method: Method, has_conditions: bool, rng: np.random.Generator, progress: bool | None
) -> tuple[Table, Gram | None]:
    from whyso.tables.scanning import scan

    asked = getattr(method, "rows", None)
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // len(file.columns))
    size = min(max(size, asked if isinstance(asked, int) else 0), file.rows)
    head = file.table([next(file.batches(GLANCE))], int)
    # Rows drawn apart would hide that each depends on those above it, which the search must allow for.
    is_in_time = not has_conditions and method.takes_lags and len(remembering(head)) > 1
    chosen = np.arange(size) if is_in_time else np.sort(rng.choice(file.rows, size, replace=False))
    wants_gram = not has_conditions and not is_in_time and method.reads_only_correlations(head)
    with progress_bar("Reading", progress) as advance:
        found = scan(file, head, chosen, head.names if wants_gram else (), rng, advance)
    how = f"its first {size:,}" if is_in_time else f"{size:,} drawn at random from all of them"
    note = f"The file has {file.rows:,} rows, too many to load. Steps that need rows used {how}"
    if found.rare_rows:
        note += f", and {found.rare_rows:,} more for their rare values"
    notes, gram = [*found.table.notes, f"{note}."], found.gram
    if gram is not None and gram.rows < FEWEST_COMPLETE * file.rows:
        notes.append(f"Only {gram.rows:,} rows have no gap, so the correlations come from the sample too.")
        gram = None
    return replace(found.table, notes=tuple(notes)), gram


def on_all_rows(problem: Problem, method: Method, gram: Gram | None) -> Problem:
    """The problem with the file's Gram matrix, if that holds all that the search needs."""
    table = problem.table
    if gram is None or problem.lagging is not None:
        return problem
    if not set(table.names) <= set(gram.names) or not method.reads_only_correlations(table):
        return problem
    note = f"The search read the correlations of all {gram.rows:,} rows that have no gap."
    table = replace(table.take(problem.rows).complete_rows(), notes=(*table.notes, note), gram=gram)
    return replace(problem, table=table, rows=np.arange(table.rows))
