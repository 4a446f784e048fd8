"""Each row's residual from the fit that leaves out its window, without fitting again.

If `r` holds the residuals of the fit to all rows, those of the fit without a block `B` are `M[B, B]⁻¹ r[B]`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from whyso.learning.siblings.factorising import Change, Factorised
from whyso.learning.siblings.problem import Floats, Places
from whyso.runtime.running import Run

WIDEST_EXACT = 128
"""Rows. Past this, neighbouring rows share one block that holds all of their windows."""
_CELLS = 400_000


def shared_windows(starts: Places, stops: Places, exact: int = WIDEST_EXACT) -> tuple[Places, Places, Places]:
    """The blocks to leave out, and the first row that each serves."""
    width = int((stops - starts).max())
    firsts = np.flatnonzero(np.r_[True, (np.diff(starts) > 0) | (np.diff(stops) > 0)])
    if width > exact:
        firsts = firsts[np.unique(firsts // (width // 4), return_index=True)[1]]
    return starts[firsts], stops[np.r_[firsts[1:], len(stops)] - 1], firsts


def held_out(
    fit: Factorised,
    residuals: Floats,
    changes: Sequence[Change],
    blocks: tuple[Places, Places, Places],
    run: Run,
) -> Floats:
    """`residuals` and `changes` have one entry for each target."""
    starts, stops, firsts = blocks
    ends = np.r_[firsts[1:], len(residuals)]
    widest = int((stops - starts).max())
    groups = [(own, residuals[:, own], v, p) for own, v, p in _by_rank(changes)]
    across = widest + sum(len(change.p) + 1 for change in changes)
    count = int(np.clip(min(_CELLS // (widest * across), 200 * len(starts) // len(residuals)), 1, 200))
    found = np.empty_like(residuals)

    def solve(first: int) -> None:
        run.check()
        part = slice(first, first + count)
        low, high = starts[first], stops[part][-1]
        offsets = np.arange((stops[part] - starts[part]).max())
        inside = offsets < (stops[part] - starts[part])[:, None]
        rows = np.minimum(starts[part, None] + offsets, high - 1)
        inner = fit.block(slice(low, high))[rows[:, :, None] - low, rows[:, None, :] - low]
        both = inside[:, :, None] & inside[:, None, :]
        inverses = np.linalg.inv(np.where(both, inner, np.eye(len(offsets)))) * both
        served = np.arange(firsts[first], ends[part][-1])
        block = np.repeat(np.arange(len(rows)), (ends - firsts)[part])
        place = served - starts[part][block]
        for targets, own, v, p in groups:
            values = own[rows]
            result = (inverses @ values)[block, place]
            if p.size:  # Woodbury's identity carries each target's change into the shared inverse
                near = v[rows]
                solved = (inverses @ near.reshape(*rows.shape, -1)).reshape(near.shape)
                if p.shape[1] == 1:
                    inner = p[:, 0] + np.einsum("bwtk,bwtk->btk", near, solved)
                    pull = np.einsum("bwtk,bwt->btk", solved, values) / inner
                else:
                    turned = np.ascontiguousarray(solved.transpose(0, 2, 3, 1))
                    inner = p + turned @ np.ascontiguousarray(near.transpose(0, 2, 1, 3))
                    pull = np.linalg.solve(inner, turned @ values.transpose(0, 2, 1)[..., None])[..., 0]
                result -= np.einsum("rtk,rtk->rt", solved[block, place], pull[block])
            found[served[:, None], targets] = result

    run.map(solve, range(0, len(starts), count))
    return found


def _by_rank(changes: Sequence[Change]) -> Iterator[tuple[Places, Floats, Floats]]:
    ranks = defaultdict(list)
    for at, change in enumerate(changes):
        ranks[len(change.p)].append(at)
    for targets in ranks.values():
        v, p = zip(*(changes[at] for at in targets), strict=True)
        yield np.array(targets), np.stack(v, axis=1), np.stack(p)
