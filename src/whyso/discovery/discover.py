"""From a table to a causal graph."""

from collections.abc import Mapping
from typing import Any

from whyso.discovery.catalogue import named_method
from whyso.discovery.experiments.conditions import split_conditions
from whyso.discovery.method import Method
from whyso.discovery.problem import pose
from whyso.discovery.result import Discovery
from whyso.discovery.searching import search
from whyso.discovery.voting import vote
from whyso.graphs.graph import Graph, as_skeleton
from whyso.graphs.knowledge import as_knowledge
from whyso.runtime.errors import LimitError, OptionError, whole_number
from whyso.runtime.running import Run

MOST_RESAMPLES = 10_000
DESCRIBING_ROWS = 5_000


def discover(
    data: Any,
    *,
    method: str | Method = "auto",
    knowledge: Any = None,
    skeleton: Any = None,
    hidden: bool = False,
    experiments: Any = None,
    targets: Mapping[Any, Any] | None = None,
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
        experiments: Each row's condition: a column's name, the names of several indicator columns, or a
            label for each row.
        targets: By label, the columns that a condition acts on; an empty list if it is observational. The
            other conditions' targets are inferred.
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
    table, conditions = split_conditions(data, experiments, targets, types)
    problem = pose(table, known, links, conditions, seed)
    done = search(chosen, problem, resamples, seed, run, progress)
    main, resampled, names = done.main, done.resampled, problem.names
    agreed, votes, confounded = vote(main, resampled, problem.rules, names, chosen.kind)

    notes = [*done.notes, *agreed.notes]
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
        rows=done.rows,
        resamples=len(resampled),
        seed=seed,
        complete=not run.stopped,
        notes=tuple(notes),
        _sample=done.table.take(problem.rows[:DESCRIBING_ROWS]),
        _hidden={frozenset((names[a], names[b])): share for (a, b), share in confounded.items()},
        _separations=main.separations,
        _generator=main.generator,
        targets=done.targets,
        _contexts=done.contexts,
    )
