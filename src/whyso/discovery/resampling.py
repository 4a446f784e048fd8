"""The main search, and its repeats on halves of the rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.runtime.running import Advance, Run

Rows = NDArray[np.intp]

MEMORY_BUDGET = 6 << 30
"""Searches run side by side only while they fit in about this many bytes."""


def search_and_resample(
    method: Method,
    plan: Plan,
    task: Task,
    rows: Rows,
    resamples: int,
    strata: Rows | None = None,
    blocks: Rows | None = None,
) -> tuple[Finding, list[Finding]]:
    """The main finding, and those of the subsamples that finished in time.

    Subsamples come in pairs that share no row. They are drawn without replacement: repeated rows would
    look like ties, and like structure. Each search gets its share of every stratum. Rows in a
    block depend on each other, so they fall in the same half.
    """
    seed = int(task.rng.integers(2**63))
    if method.votes_by_restarts:
        task, resamples = replace(task, restarts=resamples), 0

    whole, rules, restarts, lagging = task.table, task.rules, task.restarts, task.lagging

    def search(number: int, run: Run, advance: Advance) -> Finding | None:
        is_main, gram = number == 0, whole.gram
        share = 1.0 if is_main else 0.5
        if is_main:
            chosen = (rows if strata is None else _interleaved(rows, strata)[0])[: plan.rows]
        else:
            pair, half = divmod(number - 1, 2)
            rng = np.random.default_rng([seed, 1, pair])
            gram = gram and gram.half(half, rng)
            if blocks is None:
                chosen = _half(rows, plan.rows, half, strata, rng)
            else:
                is_inside = rng.permutation(blocks.max() + 1)[blocks[rows]] % 2 == half
                chosen = rng.permutation(rows[is_inside])[: (plan.rows + 1) // 2]
        own = Task(
            table=replace(whole.take(chosen), gram=gram),
            rules=rules,
            rng=np.random.default_rng([seed, 2, number]),
            run=run,
            advance=lambda done: advance(done * share / (1 + resamples / 2)),
            share=share,
            restarts=restarts,
            lagging=lagging,
        )
        finding = method.search(own)
        return finding if is_main or not run.stopped else None

    at_once = max(1, MEMORY_BUDGET // max(plan.memory, 1))
    main, *others = task.run.spread_in_time(
        search, range(1 + resamples), task.advance, first_here=True, most_here=at_once
    )
    main = main or Finding()
    return main, [*main.restarts, *(finding for finding in others if finding is not None)]


def _half(rows: Rows, count: int, half: int, strata: Rows | None, rng: np.random.Generator) -> Rows:
    if strata is None:
        return rng.choice(rows, count, replace=False)[half::2]
    rows, places = _interleaved(rng.permutation(rows), strata)
    return np.asarray(rows[:count][places[:count] % 2 == half])


def _interleaved(rows: Rows, strata: Rows) -> tuple[Rows, Rows]:
    """The rows in an order whose every beginning holds each stratum's share, and their places in those."""
    own = strata[rows]
    sizes = np.bincount(own)
    places = np.argsort(np.argsort(own, kind="stable")) - (np.cumsum(sizes) - sizes)[own]
    order = np.argsort(places // 2 / sizes[own], kind="stable")
    return rows[order], places[order]
