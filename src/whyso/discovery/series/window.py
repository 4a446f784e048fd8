"""How many steps back to look."""

from dataclasses import replace

import numpy as np

from whyso.discovery.auto import Auto
from whyso.discovery.method import Method
from whyso.discovery.problem import Problem
from whyso.discovery.searching import search
from whyso.discovery.series.posing import SeriesPoser
from whyso.graphs.graph import Graph
from whyso.graphs.knowledge import Knowledge
from whyso.runtime.errors import OptionError, whole_number
from whyso.runtime.running import Run
from whyso.tables.timeline import Series

WIDEST = 24
TRIAL_COLUMNS = 600
TRIAL_ROWS = 5_000


def pose_series(
    series: Series,
    method: Method,
    lags: int | str,
    known: Knowledge,
    links: Graph | None,
    seed: int,
    run: Run,
) -> Problem:
    """`run` is for the trial search that `lags="auto"` needs."""
    if not method.takes_lags:
        raise OptionError(f"{type(method).__name__} cannot search a series. Use the default method.")
    if isinstance(lags, str) and lags != "auto":
        raise OptionError(f'lags is a whole number from 1, or "auto"; got {lags!r:.80}.')
    if lags != "auto":
        return SeriesPoser(series, method, known, links).pose(whole_number("lags", lags, 1), seed)

    # One search through a wide window sees curved links too, which a criterion on a linear fit would not.
    judge = Auto(rows=TRIAL_ROWS)
    trial = SeriesPoser(series, judge, Knowledge(forbidden=known.forbidden), None)
    widest = _widest(trial.series, method)
    problem = trial.pose(widest, seed)
    arrows = search(judge, problem, 0, seed, run, False).main.arrows
    found = [lag for cause, _ in arrows if (lag := problem.origin(cause)[1]) <= widest]
    chosen = max([1, *found, *(edge.lag for edge in (links.edges if links else ()))])
    problem = SeriesPoser(series, method, known, links).pose(chosen, seed)
    reason = "ran out of time" if run.stopped else "found no link with a longer lag"
    note = f"Chose lags={chosen}: a trial search up to lag {widest} {reason}."
    return replace(problem, table=replace(problem.table, notes=(*problem.table.notes, note)))


def _widest(series: Series, method: Method) -> int:
    """The widest window that keeps most of the steps, and the trial small."""
    steps = int(np.count_nonzero(series.depths))
    most = min(WIDEST, steps // 20, max(TRIAL_COLUMNS // max(len(series.table.columns), 1) - 1, 3))
    fitting = (
        lags
        for lags in range(most, 1, -1)
        if (series.depths >= method.deepest_lag(lags)).sum() >= 0.6 * steps
    )
    return next(fitting, 1)
