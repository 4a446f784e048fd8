"""A causal order and pruned coefficients. Arrays have a row for each variable, and no gaps."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from whyso.discovery.rules import Rules
from whyso.discovery.unmixing.direct import direct_order
from whyso.discovery.unmixing.ica import ica_order
from whyso.regression.basis import standardised
from whyso.regression.vectors import Doubles, Flags
from whyso.runtime.running import Run, Stopped
from whyso.scores.evidence import Score
from whyso.scores.linear import linear_score

Ordering = Callable[[Doubles, Flags, Generator, Run], Iterable[int]]
ORDERINGS: dict[str, Ordering] = {
    "direct": lambda standard, precedes, _, run: direct_order(standard, precedes, run),
    "ica": ica_order,
}


class LinearModel(NamedTuple):
    order: list[int]
    """Causes come first."""
    parents: list[list[int]]
    coefficients: Doubles
    """Indexed [cause, effect], in the variables' own units."""


def fit_lingam(
    values: Doubles,
    rules: Rules,
    rng: Generator,
    run: Run,
    *,
    algorithm: str = "direct",
    penalty: float = 2.0,
) -> LinearModel:
    """Out of time, it is the model of the first causes, as far as they were ordered."""
    order = []
    with suppress(Stopped):
        for cause in ORDERINGS[algorithm](standardised(values), rules.precedes, rng, run):
            order.append(cause)
    if not order:
        raise Stopped
    # Pruning is brief beside ordering, and an order alone is no answer, so it is not stopped.
    return pruned(values, order, rules, Run(1), penalty=penalty)


def pruned(values: Doubles, order: list[int], rules: Rules, run: Run, *, penalty: float = 2.0) -> LinearModel:
    """Regress each variable on the earlier ones that pay `penalty` × ½ ln(rows) nats."""
    standard, (size, rows) = standardised(values), values.shape
    correlation = standard @ standard.T / rows
    np.fill_diagonal(correlation, 1)
    score = linear_score(correlation, rows, penalty * math.log(rows) / 2)
    # Ranges give the deviations without squaring a value, which could overflow.
    deviations = np.ptp(values, axis=1) / np.maximum(np.ptp(standard, axis=1), 1)
    deviations[deviations == 0] = 1

    parents: list[list[int]] = [[] for _ in range(size)]
    coefficients, earlier = np.zeros((size, size)), np.zeros(size, dtype=bool)
    for node in order:
        run.check()
        forced = earlier & rules.forced[node]
        family = _stepwise(score, node, forced, earlier & rules.allowed[:, node] & ~forced)
        slopes = np.linalg.lstsq(correlation[np.ix_(family, family)], correlation[family, node])[0]
        coefficients[family, node] = slopes * deviations[node] / deviations[family]
        parents[node], earlier[node] = family, True
    return LinearModel(order, parents, coefficients)


def _stepwise(score: Score, node: int, forced: Flags, optional: Flags) -> list[int]:
    """Add or drop the parent that raises the score most, until none does."""
    family, candidates = set(np.flatnonzero(forced).tolist()), np.flatnonzero(optional)
    for _ in range(4 * len(candidates)):
        promise = score.promise(node, family, candidates)
        if len(family) >= score.evidence.rows // 6:  # least squares needs rows to spare
            promise[~np.isin(candidates, list(family))] = 0
        if promise.max() <= 0:
            break
        family ^= {int(candidates[promise.argmax()])}
    return sorted(family)
