"""Which of two wirings of the same variables generates the data better."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from whyso.neural.fitting import losses
from whyso.neural.windows import Duel, Trial, Window
from whyso.runtime.running import Run

FEWEST_ROWS = 20


class Referee:
    """Trains what a batch of duels needs, and remembers every loss."""

    def __init__(self, values: NDArray[np.float32], steps: int, rows: int, run: Run) -> None:
        self._values, self._steps, self._rows, self._run = values, steps, rows, run
        self._seen = ~np.isnan(values.T)
        self._losses: dict[tuple[Window, int], NDArray[np.float32]] = {}
        self._leads: dict[Duel, float] = {}

    def leads(
        self, duels: Iterable[Duel], advance: Callable[[float], None] = lambda share: None
    ) -> dict[Duel, float]:
        """By how many standard errors each challenger's MMD is the lower. NaN if too few rows are whole."""
        self._run.check()
        duels = list(duels)
        wanted = dict.fromkeys((side, seed) for duel in duels for seed in duel.seeds for side in duel[:2])
        trials = [self._trial(*key) for key in wanted if key not in self._losses]
        trials = [trial for trial in trials if len(trial.rows) >= FEWEST_ROWS]
        found = losses(self._values, trials, self._steps, self._run, advance)
        for trial, own in zip(trials, found, strict=True):
            self._losses[trial.window, trial.seed] = own
        if not trials:
            advance(1)
        self._leads |= {duel: self._lead(duel) for duel in duels if duel not in self._leads}
        return self._leads

    def _trial(self, window: Window, seed: int) -> Trial:
        whole = np.flatnonzero(self._seen[window.columns].all(axis=0))
        rng = np.random.default_rng([seed, 1])
        return Trial(window, rng.choice(whole, min(len(whole), self._rows), replace=False), seed)

    def _lead(self, duel: Duel) -> float:
        holder, challenger, seeds = duel
        if (holder, seeds[0]) not in self._losses:
            return np.nan
        # Trainings may share rows. A row is one piece of evidence however often it was read.
        rows = np.concatenate([self._trial(holder, seed).rows for seed in seeds])
        each = np.concatenate([self._losses[holder, seed] - self._losses[challenger, seed] for seed in seeds])
        places = np.unique(rows, return_inverse=True)[1]
        gains = np.bincount(places, each) / np.bincount(places)
        return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-12))


@cache
def warm_up() -> None:
    """Compile, before a clock starts."""
    values = np.zeros((FEWEST_ROWS, 2), dtype=np.float32)
    Referee(values, 1, FEWEST_ROWS, Run(1)).leads([Duel(Window(0, 1), Window(1, 0), (0,))])
