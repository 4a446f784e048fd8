"""The fit that serves each target."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from whyso.learning.siblings.components import fit_components, principal_components
from whyso.learning.siblings.factors import FEW, find_factors
from whyso.learning.siblings.linear import MOST_WORK, Linear, fit_linear, work
from whyso.learning.siblings.mending import mended
from whyso.learning.siblings.problem import Fit, Floats, Places, Problem, capped_errors, outlying, spread
from whyso.learning.siblings.regressors import fit_regressor
from whyso.learning.siblings.whitening import filtered, whitener
from whyso.runtime.errors import LimitError
from whyso.runtime.running import Run, Stopped

_CURVED = {"auto": None, "kernel": True, "straight": False}
"""The last is "auto" among linear functions only."""


class Found(NamedTuple):
    fits: dict[int, Fit]
    """By target. Those that the time limit cut off are missing."""
    dominant: dict[int, int]
    """By target, the sibling that explains far more than the rest."""
    cut_short: bool = True


def fit_all(
    problem: Problem, model: Any, ridge: float | None, run: Run, advance: Callable[[float], None]
) -> Found:
    found, share = Found({}, {}), 1 / len(problem.barred)
    with suppress(Stopped):
        for targets, siblings, part in parts(problem):
            _fit_part(part, model, ridge, run, lambda done: advance(done * share), found, targets, siblings)
        return found._replace(cut_short=False)
    return found


def parts(problem: Problem) -> Iterator[tuple[Places, Places, Problem]]:
    """Targets with many siblings share one problem. With few, none may help to mend its own siblings."""
    everyone, groups = np.arange(problem.siblings.shape[1]), defaultdict(list)
    for at, barred in enumerate(problem.barred):
        is_shared = len(everyone) - len(barred) > FEW and len(barred) <= 64
        groups[() if is_shared else tuple(barred)].append(at)
    for key, members in groups.items():
        part, siblings = problem.of(np.array(members)), np.setdiff1d(everyone, key)
        if key:
            part = replace(part, siblings=part.siblings[:, siblings], barred=(everyone[:0],) * len(members))
        yield np.array(members), siblings, part


def _fit_part(
    problem: Problem,
    model: Any,
    ridge: float | None,
    run: Run,
    advance: Callable[[float], None],
    found: Found,
    targets: Places,
    siblings: Places,
) -> None:
    run.check()
    values, noise, _ = mended(problem)
    problem = replace(problem, siblings=values)
    linear, is_needed = None, not isinstance(model, str) or model == "linear"
    if work(problem) < (MOST_WORK if is_needed or len(noise) > FEW else 2e10):
        linear = fit_linear(problem, ridge, run)
        for at, target in enumerate(targets):
            if model in ("auto", "straight", "linear"):  # it stands if time runs out
                found.fits[target] = Fit(linear.systematics[:, at], "linear", float(linear.ridges[at]))
            if (sibling := _dominant(problem, linear, at, noise)) is not None:
                found.dominant[target] = int(siblings[sibling])
    elif is_needed:
        raise LimitError(
            "There are too many rows, siblings or rows in a window. Use model='auto' or split by time."
        )
    advance(0.3 * len(targets))
    if model == "linear":
        return advance(0.7 * len(targets))
    scores = _scores(problem) if isinstance(model, str) else None

    def fit(at: int) -> None:
        run.check()
        if scores is None:
            assert linear is not None
            own = fit_regressor(problem, at, model, linear.protected[:, at], linear.systematics[:, at], run)
        else:
            own = fit_components(problem, at, scores(at), curved=_CURVED[model])
            rival = found.fits.get(targets[at])
            # A sibling that carries the target's signal wins on held-out error, and must not.
            if rival and targets[at] not in found.dominant and _is_better(problem, at, rival, own):
                own = rival
        found.fits[targets[at]] = own
        advance(0.7)

    run.map(fit, range(len(targets)))
    return None


def _scores(problem: Problem) -> Callable[[int], Floats]:
    if problem.siblings.shape[1] <= FEW:
        scores = principal_components(problem.siblings)
        return lambda _: scores
    factors = find_factors(problem.siblings, problem.seed)
    return lambda at: factors.without(problem.siblings, problem.barred[at])


def _is_better(problem: Problem, target: int, rival: Fit, holder: Fit) -> bool:
    """By held-out error after the filter, so that nothing is gained by swallowing a slow signal."""
    rows = np.flatnonzero(problem.weights[:, target])
    roots = np.sqrt(problem.weights[rows, target, None])
    rests = (problem.targets[:, [target]] - np.c_[rival.systematics, holder.systematics])[rows] * roots
    free = problem.protected[rows] * roots
    usual = ~outlying(rests).all(axis=1)
    rests = (rests - free @ np.linalg.lstsq(free[usual], rests[usual])[0])[usual].T
    taps = whitener(rests[1])
    # The filter lets a little of a strong slow signal through, and a difference stops that too.
    errors = capped_errors(filtered(rests, np.convolve(taps, [1, -1]) if len(taps) > 1 else taps))
    return bool(errors[0] < (0.98 - 1 / np.sqrt(len(rows))) * errors[1])


def _dominant(problem: Problem, linear: Linear, target: int, noise: Floats) -> int | None:
    """The sibling whose own part outweighs that of all the others in the prediction, and matters."""
    if len(noise) - len(problem.barred[target]) < 4:
        return None
    shares = (linear.coefficients[:, target] * noise) ** 2
    rest = (problem.targets[:, target] - linear.systematics[:, target] - linear.protected[:, target])[
        problem.weights[:, target] > 0
    ]
    top, left = int(shares.argmax()), spread(rest - np.median(rest)) ** 2
    return (
        top if shares[top] > max(0.15 * left, 10 * np.partition(shares, -2)[-2], 0.5 * shares.sum()) else None
    )
