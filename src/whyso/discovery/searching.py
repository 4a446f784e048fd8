"""Running a method on a problem, with or without experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from whyso.discovery.experiments.contexts import Contexts
from whyso.discovery.experiments.joint import Joint
from whyso.discovery.experiments.targets import Targets, voted_targets
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.problem import Problem, notes_on_rows, with_labels
from whyso.discovery.resampling import search_and_resample
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import Run
from whyso.tables.table import Table


@dataclass(frozen=True, eq=False)
class Searches:
    main: Finding
    resampled: list[Finding]
    rows: int
    """How many the main search read."""
    notes: list[str]
    table: Table
    """The columns that the method saw."""
    targets: Targets = field(default_factory=dict)
    contexts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By variable, the columns of `table` that stand for the conditions which act on it."""


def search(
    method: Method, problem: Problem, resamples: int, seed: int, run: Run, progress: bool | None
) -> Searches:
    table, conditions = problem.table, problem.conditions
    if conditions is None or len(table.columns) < 2:
        return _searched(method, problem, resamples, seed, run, progress)
    contexts = Contexts.of(table, conditions.codes, conditions.labels, conditions.known)
    done = _searched(Joint(method, contexts), problem, resamples, seed, run, progress)
    targets, notes = voted_targets(done.main, done.resampled, conditions, contexts, problem.names)
    joined = contexts.joined(table, conditions.codes)
    acting: dict[str, list[str]] = {name: [] for name in problem.names}
    for condition, column in zip(contexts.conditions, joined.names[len(table.columns) :], strict=True):
        for name in targets[contexts.labels[condition]]:
            acting[name].append(column)
    return replace(done, notes=done.notes + notes, table=joined, targets=targets, contexts=acting)


def _searched(
    method: Method, problem: Problem, resamples: int, seed: int, run: Run, progress: bool | None
) -> Searches:
    table, rows = problem.table, problem.rows
    main, plan = Finding(), Plan(len(rows), 0)
    resampled: list[Finding] = []
    if len(table.columns) > 1:
        if problem.lagging is not None:
            method = method.for_series(table, problem.lagging)
        labelled = with_labels(table, problem.conditions)
        strata = None if problem.conditions is None else problem.conditions.codes
        # The clock starts after any compiling, so that a time limit means the same on every run.
        plan = run.call(lambda: method.prepare(labelled))
        plan = replace(plan, rows=min(plan.rows, len(rows)))
        rules = problem.rules.select(range(len(table.columns)))
        with run, progress_bar("Searching", progress) as advance:
            task = Task(labelled, rules, np.random.default_rng(seed), run, advance, lagging=problem.lagging)
            main, resampled = run.call(
                lambda: search_and_resample(method, plan, task, rows, resamples, strata, problem.blocks)
            )
    notes = [*table.notes, *notes_on_rows(table, rows, plan), *plan.notes, *main.notes]
    return Searches(main, resampled, table.gram.rows if table.gram else plan.rows, notes, table)
