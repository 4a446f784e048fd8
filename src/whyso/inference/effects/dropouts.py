"""Weights that let the complete rows stand for those with a gap in the treatment or the outcome."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from whyso.inference.effects.covariates import Covariates
from whyso.inference.effects.crossfitting import Task
from whyso.inference.effects.learners.chances import fit_chances
from whyso.inference.reweighting import Doubles
from whyso.runtime.running import Run
from whyso.tables.table import Column

_FEWEST_GAPS = 10
_EVIDENCE = {"linear": 3.0, "auto": 15.0}
"""The held-out log likelihood by which a learner must predict the gaps. Rules gain some even from noise."""


def dropout_weights(
    needed: Sequence[Column],
    covariates: Sequence[Column],
    weights: Doubles,
    run: Run,
    learner: str,
    seed: int,
) -> Doubles | None:
    """`weights` over each complete row's chance of being complete. None if the gaps fall at random.

    A gap in one of `needed` may depend on the covariates and on the columns before it.
    """
    rows, found = np.flatnonzero(weights), weights.copy()
    for place, column in enumerate(needed):
        is_seen = ~np.isnan(column.values[rows])
        if np.count_nonzero(~is_seen) >= _FEWEST_GAPS and (before := [*covariates, *needed[:place]]):
            features = Covariates.of([own.with_values(own.values[rows]) for own in before], len(rows)).matrix
            if (chances := _chances(Task.of(features, is_seen, seed=seed), run, learner)) is not None:
                found[rows] /= np.maximum(chances, is_seen.mean() / np.sqrt(is_seen.sum()))
        rows = rows[is_seen]
    return None if np.array_equal(found, weights) else found


def _chances(task: Task, run: Run, learner: str) -> Doubles | None:
    """Of the target 1. None if nothing predicts it, since weights would then add only noise."""
    fits = {name: fit_chances(task, run, name).held_out[:, 1] for name in dict.fromkeys([learner, "linear"])}
    blind = _likelihood(task.target, task.target.mean())
    is_evident = any(_likelihood(task.target, own) > blind + _EVIDENCE[name] for name, own in fits.items())
    return fits[learner] if is_evident else None


def _likelihood(target: Doubles, chances: Doubles | float) -> float:
    return float(np.sum(xlogy(target, chances) + xlogy(1 - target, 1 - chances)))
