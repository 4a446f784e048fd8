"""Siblings without gaps, and without the spikes and dips that would be copied into a target."""

from typing import NamedTuple

import numpy as np

from whyso.learning.siblings.factors import FEW, find_factors
from whyso.learning.siblings.problem import Flags, Floats, Problem, outlying, spread

_FAR = 6.0


class Mended(NamedTuple):
    values: Floats
    noise: Floats
    """The size of what each sibling does alone."""
    scales: Floats
    """By what each was divided to have unit variance again."""


def mended(problem: Problem) -> Mended:
    """A bad cell is predicted from the rest of its row."""
    gaps = np.isnan(problem.siblings)
    given = _bridged(problem.siblings, gaps)
    values, flags, noise = (_among_few if given.shape[1] <= FEW else _among_many)(given, gaps, problem)
    # A spike inflated its column's scale, and the ridge would then have held that column back.
    scales = np.ones(len(noise))
    if len(changed := np.flatnonzero(flags.any(axis=0))):
        scales[changed] = np.maximum(values[:, changed].std(axis=0), 1e-9)
        values[:, changed] = (values[:, changed] - values[:, changed].mean(axis=0)) / scales[changed]
    return Mended(values, noise / scales, scales)


def _bridged(values: Floats, gaps: Flags) -> Floats:
    if not gaps.any():
        return values
    values, rows = values.copy(), np.arange(len(values))
    for at in np.flatnonzero(gaps.any(axis=0)):
        own = gaps[:, at]
        values[own, at] = 0 if own.all() else np.interp(rows[own], rows[~own], values[~own, at])
    return values


def _among_many(given: Floats, gaps: Flags, problem: Problem) -> tuple[Floats, Flags, Floats]:
    values, flags = given, gaps
    for _ in range(2):
        scores, directions, noise = find_factors(values, problem.seed, slow=False)
        basis = np.linalg.qr(np.c_[np.ones(len(scores)), scores])[0]
        rest = given - basis @ (basis.T @ values)
        rest -= np.median(rest[:: len(rest) // 200 + 1], axis=0)
        sizes = spread(rest)
        far = (np.abs(rest) > _FAR * sizes) & ~gaps
        far[far.mean(axis=1) > 0.25] = False  # what many show at once is shared
        flags = gaps | far
        if not flags.any():
            break
        # Each row's components are estimated again from its good cells. A sibling's own slow part is bridged.
        loadings = np.linalg.lstsq(np.c_[scores, np.ones(len(scores))], values)[0][:-1]
        own = _bridged(rest, flags)
        values = np.where(flags, given - rest + own, given)
        errors = values @ (directions / noise[:, None]) - scores
        for row in np.flatnonzero(flags.any(axis=1)):
            bad = np.flatnonzero(flags[row])
            feedback = (directions[bad] / noise[bad, None]).T @ loadings[:, bad].T
            shift = np.linalg.solve(1.001 * np.eye(len(feedback)) - feedback, errors[row])
            values[row, bad] += shift @ loadings[:, bad] * (len(bad) < len(noise) - len(shift))
    return values, flags, sizes


def _among_few(given: Floats, gaps: Flags, problem: Problem) -> tuple[Floats, Flags, Floats]:
    from scipy.ndimage import median_filter

    values = _conditioned(given, gaps)
    rest = _unexplained(values)
    if given.shape[1] < 3:  # too few to outvote one
        rest = values - median_filter(values, size=(9, 1), mode="mirror")
    sizes = np.abs(rest) / spread(rest)
    far = outlying(rest, _FAR) & (sizes >= sizes.max(axis=1, keepdims=True)) & ~gaps
    if far.any():
        # The targets bear witness: an excursion that they follow is shared, however rare.
        other, calm = _conditioned(given, gaps | far), ~far.any(axis=1)
        design = np.c_[np.ones(len(values)), values]
        fitted = np.linalg.lstsq(design[calm], problem.targets[calm])[0]
        misses = [
            (problem.weights * (problem.targets - fitted[0] - own @ fitted[1:]) ** 2).sum(axis=1)
            for own in (values, other)
        ]
        far &= (misses[1] <= misses[0])[:, None]
        values = _conditioned(given, gaps | far)
    return values, gaps | far, spread(_unexplained(values))


def _precision(values: Floats) -> Floats:
    covariance = np.atleast_2d(np.cov(values.T))
    return np.asarray(np.linalg.inv(covariance + np.diag(1e-9 * covariance.diagonal() + 1e-18)))


def _unexplained(values: Floats) -> Floats:
    """Each column's residual on all the others."""
    precision = _precision(values)
    rest = values @ precision / precision.diagonal()
    return np.asarray(rest - np.median(rest, axis=0))


def _conditioned(given: Floats, flags: Flags) -> Floats:
    """Flagged cells at their mean given the rest of the row, or bridged in time if it has no rest."""
    values = _bridged(given, flags)
    partial = np.flatnonzero(flags.any(axis=1) & ~flags.all(axis=1))
    whole = ~flags.any(axis=1)
    is_enough = whole.sum() > 5 * given.shape[1]
    bad = flags[partial]
    for _ in range((1 if is_enough else 20) * bool(len(partial))):
        sample = values[whole] if is_enough else values
        precision, centre = _precision(sample), sample.mean(axis=0)
        blocks = np.where(bad[:, :, None] & bad[:, None, :], precision, np.eye(len(centre)))
        pulls = (values[partial] - centre) @ precision * bad
        values[partial] -= np.linalg.solve(blocks, pulls[..., None])[..., 0]
    return values
