"""Whether a more complicated mechanism predicts held-out cases clearly better."""

import numpy as np
from numpy.typing import NDArray

from whyso.inference.mechanisms.mechanism import Mechanism
from whyso.inference.reweighting import Doubles

CONTEST_ROWS = 5000
MOST_SWAY = 4.0
"""The most that one case can count for or against, in log likelihood."""


def fold_masks(cases: int, folds: int, seed: int) -> NDArray[np.bool_]:
    """A row for each fold that has any cases, which marks them."""
    fold = np.random.default_rng(seed).permutation(cases) % folds
    return np.asarray(fold == np.unique(fold)[:, None])


def held_out(mechanism: Mechanism, parents: Doubles, values: Doubles, seed: int, folds: int = 2) -> Doubles:
    """The log likelihood of each case when the mechanism is refitted without the case's fold."""
    scores = np.empty(len(values))
    for held in fold_masks(len(values), folds, seed):
        fit = mechanism.refit(parents[:, ~held], values[~held])
        scores[held] = np.log(fit.likelihood(parents[:, held], values[held]) + 1e-300)
    return scores


def beats(challenger: Doubles, holder: Doubles, margin: float) -> bool:
    """Whether the gain passes `margin` by a standard error."""
    gains = (challenger - holder).clip(-MOST_SWAY, MOST_SWAY)
    return bool(gains.sum() > margin + gains.std() * np.sqrt(len(gains)))
