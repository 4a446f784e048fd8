"""Screening, ordering and pruning, as in Bühlmann, Peters and Ernest (2014)."""

from collections.abc import Sequence

import numpy as np

from whyso.discovery.additive.curves import Curves
from whyso.discovery.rules import Rules
from whyso.regression.vectors import Flags
from whyso.runtime.running import Run

BOOSTING_ROUNDS = 100
BOOSTING_STEP = 0.1
FEWEST_PICKS = 3
_BLOCK_TERMS = 200_000


def screen(curves: Curves, possible: Flags, most: int, run: Run) -> Flags:
    """Symmetric: the pairs in which one is among the `most` that boosting picks to predict the other."""
    kept = possible.copy()
    crowded = np.flatnonzero(possible.sum(axis=1) > most)
    step = max(1, _BLOCK_TERMS // (curves.size * curves.width**2))
    for nodes in (crowded[first : first + step] for first in range(0, len(crowded), step)):
        # Each term's match with each node's residual. The Gram matrix updates it, so no row is read.
        match, each = curves.gram[nodes, 0], np.arange(len(nodes))
        by_column = match.reshape(len(nodes), curves.size, curves.width)
        picks, open_to = np.zeros((len(nodes), curves.size), dtype=int), possible[nodes]
        for _ in range(BOOSTING_ROUNDS):
            run.check()
            best = np.where(open_to, np.einsum("ijk,ijk->ij", by_column, by_column), -1).argmax(axis=1)
            picks[each, best] += 1
            match -= (BOOSTING_STEP * by_column[each, best][:, None] @ curves.gram[best])[:, 0]
        rank = np.argsort(np.argsort(-picks, axis=1, kind="stable"), axis=1)
        kept[nodes] = (picks >= FEWEST_PICKS) & (rank < most)
    return np.asarray(kept | kept.T)


def grow(curves: Curves, rules: Rules, run: Run) -> list[list[int]]:
    """Draw the arrow that raises the likelihood most and closes no cycle, while arrows and time last."""
    parents = [np.flatnonzero(column).tolist() for column in rules.required.T]
    leads_to = rules.precedes | np.eye(curves.size, dtype=bool)
    gains, best = np.full(leads_to.shape, -np.inf), np.full(curves.size, -np.inf)

    def price(effect: int) -> None:
        has_room = (len(parents[effect]) + 1) * curves.width <= curves.rows / 3
        free = rules.allowed[:, effect] & ~leads_to[effect] & (has_room | rules.forced[effect])
        free[parents[effect]] = False
        gains[effect] = -np.inf
        if free.any():
            gains[effect, free] = curves.gains(effect, parents[effect], np.flatnonzero(free).tolist())
        best[effect] = gains[effect].max()

    for node in range(curves.size):
        run.check()
        price(node)
    while best.max() > -np.inf and not run.stopped:
        effect = int(best.argmax())
        cause = int(gains[effect].argmax())
        if leads_to[effect, cause]:
            gains[effect, leads_to[effect]] = -np.inf
            best[effect] = gains[effect].max()
        else:
            parents[effect].append(cause)
            leads_to[leads_to[:, cause]] |= leads_to[effect]
            price(effect)
    return parents


def prune(
    curves: Curves, node: int, parents: Sequence[int], forced: Flags, alpha: float, run: Run
) -> list[int]:
    """Drop the least significant parent until all pass. At once, two that are alike would both go."""
    kept = sorted(parents)
    while kept:
        p_values = np.where(forced[kept], 0, curves.p_values(node, kept))
        if p_values.max() <= alpha:
            break
        if run.stopped:
            return [parent for parent, p_value in zip(kept, p_values, strict=True) if p_value <= alpha]
        del kept[p_values.argmax()]
    return kept
