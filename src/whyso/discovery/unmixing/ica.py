"""The order of the original LiNGAM (Shimizu et al. 2006), read from independent components."""

import numpy as np
from numpy.random import Generator

from whyso.regression.vectors import Doubles, Flags
from whyso.runtime.running import Run

MOST_ROUNDS = 300
CONVERGED = 1e-6


def ica_order(standard: Doubles, precedes: Flags, rng: Generator, run: Run) -> list[int]:
    """The standardised rows of `standard`, causes first."""
    from scipy.optimize import linear_sum_assignment

    varying, strengths = np.flatnonzero(standard.any(axis=1)), np.zeros(precedes.shape)
    if len(varying) > 1:
        sizes = np.abs(_unmixing(standard[varying], rng, run)) + 1e-12
        # Each component is the noise of one column: match them so that no diagonal entry is small.
        sizes = sizes[linear_sum_assignment(1 / sizes.T)[1]]
        strengths[np.ix_(varying, varying)] = sizes.T / sizes.diagonal()

    # The strongest effects fix the order, and any that contradicts them counts as noise.
    leads_to = precedes | np.eye(len(precedes), dtype=bool)
    for cause, effect in zip(*np.divmod(np.argsort(-strengths, axis=None), len(strengths)), strict=True):
        if not leads_to[cause, effect] and not leads_to[effect, cause]:
            run.check()
            leads_to[leads_to[:, cause]] |= leads_to[effect]
    return list(np.argsort(leads_to.sum(axis=0)).tolist())


def _unmixing(standard: Doubles, rng: Generator, run: Run) -> Doubles:
    """Symmetric FastICA with the log cosh contrast (Hyvärinen 1999). Each row gives one component."""
    size, rows = standard.shape
    whitening = _inverse_root(standard @ standard.T / rows)
    white = whitening @ standard
    # Noises are nearer to their own columns than to others. The jitter only breaks symmetry.
    rotation = _orthogonal(np.eye(size) + rng.normal(scale=0.01, size=(size, size)))
    for _ in range(MOST_ROUNDS):
        run.check()
        slopes = np.tanh(rotation @ white)
        bends = 1 - np.einsum("ij,ij->i", slopes, slopes) / rows
        previous, rotation = rotation, _orthogonal(slopes @ white.T / rows - bends[:, None] * rotation)
        if np.abs(np.einsum("ij,ij->i", previous, rotation)).min() > 1 - CONVERGED:
            break
    return np.asarray(rotation @ whitening)


def _orthogonal(matrix: Doubles) -> Doubles:
    return np.asarray(_inverse_root(matrix @ matrix.T) @ matrix)


def _inverse_root(symmetric: Doubles) -> Doubles:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray(vectors / np.sqrt(np.maximum(values, 1e-12 * values[-1] + 1e-300)) @ vectors.T)
