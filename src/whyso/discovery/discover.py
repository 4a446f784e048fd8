"""From a table to a causal graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whyso.discovery.canonical import column_order, row_order
from whyso.discovery.catalogue import named_method
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.resampling import search_and_resample
from whyso.discovery.result import Discovery
from whyso.discovery.rules import Rules
from whyso.discovery.voting import vote
from whyso.graphs.graph import Graph, as_skeleton
from whyso.graphs.knowledge import as_knowledge
from whyso.runtime.errors import DataError, LimitError, OptionError, whole_number
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import Run
from whyso.tables.checking import as_table
from whyso.tables.redundancy import set_aside_redundant
from whyso.tables.table import Table

FEWEST_ROWS = 20
MOST_RESAMPLES = 10_000
DESCRIBING_ROWS = 5_000


def discover(
    data: Any,
    *,
    method: str | Method = "auto",
    knowledge: Any = None,
    skeleton: Any = None,
    hidden: bool = False,
    resamples: int = 16,
    types: Mapping[str, str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
) -> Discovery:
    """Find what causes what among a table's columns, and how sure that is.

    Args:
        data: A path, a pandas, polars or Arrow table, a dict of columns or a 2-D array.
        method: A name, or an object from `whyso.methods`. The default suits any table.
        knowledge: A `Knowledge` or its file: required and forbidden arrows, and tiers.
        skeleton: A graph, in any form, whose links are the only and the certain ones. Its marks are ignored.
        hidden: Whether to allow for common causes that were not measured. The graph is then a pag.
        resamples: Further searches, each on half the rows, that vote on the edges. With 0 there is one
            search and no confidence.
        types: Overrides the kind of a column: numeric, binary, categorical or ignore.
        seed: Fixes everything random. The number of threads makes no difference.
        jobs: Threads to use; all cores by default.
        progress: Whether to show a bar on standard error; by default, on a terminal.
        time_limit: Seconds of searching after which to return the best so far.
    """
    chosen = method if isinstance(method, Method) else named_method(method)
    if not isinstance(hidden, bool):
        raise OptionError(f"hidden is True or False; got {hidden!r:.80}.")
    chosen = chosen.allowing_hidden() if hidden else chosen
    if whole_number("resamples", resamples) > MOST_RESAMPLES:
        raise LimitError(f"resamples can be at most {MOST_RESAMPLES:,}; got {resamples:,}.")
    seed, run = whole_number("seed", seed), Run(jobs, time_limit)
    known, links = as_knowledge(knowledge), None if skeleton is None else as_skeleton(skeleton)
    table = as_table(data, types=types)
    if len(table.columns) < 2:
        raise DataError(
            " ".join([f"A graph needs at least two columns; found {len(table.columns)}.", *table.notes])
        )
    _check_rows(table.rows, "rows")
    rules = Rules.among(table.names, known, links)

    mentioned = {name for group in (*known.required, *known.forbidden, *known.tiers) for name in group}
    linked = {table.names[position] for position in np.flatnonzero(rules.forced.any(axis=0))}
    usable = set_aside_redundant(table, keep=[*sorted(linked), *sorted(mentioned)])
    usable = usable.select(column_order(usable))
    # Set-aside columns come last, so that a search's numbers are also the graph's.
    names = [*usable.names, *sorted(set(table.names) - set(usable.names))]
    position_of = {name: position for position, name in enumerate(table.names)}
    rules = rules.select([position_of[name] for name in names])
    rows = _informative_rows(usable, seed)

    main, plan = Finding(), Plan(len(rows), 0)
    resampled: list[Finding] = []
    if len(usable.columns) > 1:
        # The clock starts after any compiling, so that a time limit means the same on every run.
        plan = run.call(lambda: chosen.prepare(usable))
        plan = replace(plan, rows=min(plan.rows, len(rows)))
        searched = rules.select(range(len(usable.columns)))
        with run, progress_bar("Searching", progress) as advance:
            task = Task(usable, searched, np.random.default_rng(seed), run, advance)
            main, resampled = run.call(lambda: search_and_resample(chosen, plan, task, rows, resamples))
    agreed, votes, confounded = vote(main, resampled, rules, names, chosen.kind)

    notes = [*usable.notes, *_notes_on_rows(usable, rows, plan), *plan.notes, *main.notes, *agreed.notes]
    if run.stopped:
        progress_made = f" {len(resampled)} of {resamples} subsamples were finished." if resamples else ""
        notes.append(
            f"Stopped at the time limit of {time_limit:g} s: this is the best so far.{progress_made}"
        )
    confident = bool(resampled) or (resamples > 0 and not run.stopped)
    return Discovery(
        graph=Graph(agreed.edges(names, chosen.kind), nodes=table.names, kind=chosen.kind),
        confidences={(names[a], names[b], 0): share for (a, b), share in votes.items()}
        if confident
        else None,
        method=chosen,
        kinds={column.name: column.kind for column in table.columns},
        rows=plan.rows,
        resamples=len(resampled),
        seed=seed,
        complete=not run.stopped,
        notes=tuple(notes),
        _sample=usable.take(rows[:DESCRIBING_ROWS]),
        _hidden={frozenset((names[a], names[b])): share for (a, b), share in confounded.items()},
        _separations=main.separations,
        _generator=main.generator,
    )


def _check_rows(count: int, what: str) -> None:
    if count < FEWEST_ROWS:
        raise DataError(
            f"A graph needs at least {FEWEST_ROWS} {what}, and hundreds to find much; found {count}."
        )


def _informative_rows(table: Table, seed: int) -> NDArray[np.intp]:
    """The rows that can show a relation, shuffled in a way that does not depend on their order."""
    rows = row_order(table)
    if table.has_gaps and len(table.columns) > 1:
        rows = rows[_values_in_each_row(table)[rows] >= 2]
        _check_rows(len(rows), "rows with two or more values")
    return np.random.default_rng([1, seed]).permutation(rows)


def _values_in_each_row(table: Table) -> NDArray[np.intp]:
    return sum((~np.isnan(column.values) for column in table.columns), np.zeros(table.rows, dtype=np.intp))


def _notes_on_rows(table: Table, rows: NDArray[np.intp], plan: Plan) -> list[str]:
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
