"""Guessing the missing targets from the structure that a target leaves in its effects.

Each teacher must find such structure in the unlabelled rows, and then be borne out by the labelled ones,
which come first in every array. Otherwise it offers nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import FactorAnalysis
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import kneighbors_graph

from whyso.kernels.samples import Floats
from whyso.learning.shift.mixture import class_mixture
from whyso.learning.shift.rows import Flags, Indices, Labels, indicators, leading, standardised
from whyso.learning.shift.weighting import splits, training_rows
from whyso.learning.shift.wrapping import RIDGES

STRUCTURE = 4.0
"""Nats by which a mixture must beat a single component."""
LEAD = 1.0
"""Nats by which a teacher must beat the labelled rows alone, if nobody said which features are effects."""
BENEFIT_OF_DOUBT = 3.0
"""Nats by which it may trail them, if somebody did."""
MOST_RETRIES = 5
NEIGHBOURS = 7
SPREADING_STEPS = 100
THINNEST_CUT = 0.3
"""Classes are islands if they cut at most this share of the links that an arbitrary split cuts."""
MOST_FACTORS = 3


class Lesson(NamedTuple):
    guesses: Labels
    """For every row."""
    losses: Floats
    """The squared or 0-1 errors on the labelled rows, each guessed without its label."""
    effects: Flags
    source: str


def lessons_on_classes(values: Floats, y: Labels, effects: Flags | None, seed: int) -> Iterator[Lesson]:
    classes, codes = np.unique(y, return_inverse=True)
    known, own = indicators(y), np.arange(len(y))
    alone = _supervised_chances(values[: len(y)], codes, seed)
    needed = np.log(alone[own, codes] + 0.01).sum() + (LEAD if effects is None else -BENEFIT_OF_DOUBT)
    everything = np.ones(values.shape[1], dtype=bool)

    chosen = everything.copy() if effects is None else effects
    for _ in range(MOST_RETRIES):
        mixture = class_mixture(values[:, chosen], values[:, ~chosen], known)
        if mixture.evidence < STRUCTURE:
            break
        guesses = mixture.chances.argmax(axis=1)
        if np.log(mixture.chances[own, codes] + 0.01).sum() > needed:
            yield Lesson(classes[guesses], 1.0 * (guesses[own] != codes), chosen, "a mixture of the classes")
            break
        if effects is not None or chosen.sum() < 2:
            break
        # The mixture has followed clusters that are not the classes. Their clearest column is no effect.
        between = np.square(values.T @ mixture.chances) @ (1 / (mixture.chances.sum(axis=0) + 1e-9))
        chosen[np.argmax(between * chosen)] = False

    chosen = everything if effects is None else effects
    if (spread := _spread(leading(values[:, chosen], 30), known, seed)) is not None:
        guesses, held_out = spread
        errors = held_out != codes
        if errors.sum() < max((alone.argmax(axis=1) != codes).sum(), 1):
            yield Lesson(classes[guesses], 1.0 * errors, chosen, "labels spread among neighbours")


def lessons_on_numbers(values: Floats, y: Labels, effects: Flags | None, seed: int) -> Iterator[Lesson]:
    """A number that causes several features is a factor which they share, given the causes."""
    chosen = np.ones(values.shape[1], dtype=bool) if effects is None else effects
    causes = values[:, ~chosen]
    left = standardised(values[:, chosen] - causes @ np.linalg.lstsq(causes, values[:, chosen])[0])
    rows, width = left.shape
    best, factors = -rows * width * np.log(2 * np.pi * np.e) / 2, None
    for count in range(1, min(MOST_FACTORS, width - 1) + 1):
        model = FactorAnalysis(count, tol=1e-3 * rows, random_state=seed).fit(left)
        if (evidence := model.loglike_[-1] - count * width * np.log(rows) / 2) <= best:
            break
        best, factors = evidence, model.transform(left)
    if factors is None:
        return
    inputs = np.c_[causes, factors]
    taught, alone = (
        RidgeCV(RIDGES, store_cv_results=True).fit(each[: len(y)], y) for each in (inputs, values)
    )
    gain = len(y) / 2 * np.log((1e-300 - alone.best_score_) / (1e-300 - taught.best_score_))
    if gain > (LEAD if effects is None else 0):
        losses = taught.cv_results_[:, taught.cv_results_.mean(axis=0).argmin()]
        yield Lesson(taught.predict(inputs), losses, chosen, "the factors that the effects share")


def _supervised_chances(values: Floats, codes: Indices, seed: int) -> Floats:
    """What logistic regression on the other labelled rows says of each."""
    chances, model = np.empty((len(codes), codes.max() + 1)), LogisticRegression(max_iter=1000)
    for rest, held in splits(codes, seed, min(10, len(codes))):
        rest = training_rows(model, codes, rest)
        chances[held] = model.fit(values[rest], codes[rest]).predict_proba(values[held])
    return chances


def _spread(values: Floats, known: Floats, seed: int) -> tuple[Indices, Indices] | None:
    """Label spreading (Zhou et al. 2004): every row's class, and each labelled row's from the other folds.

    scikit-learn's would search for the neighbours again in each fold.
    """
    links = kneighbors_graph(values, NEIGHBOURS)
    links = links.maximum(links.T).tocoo()
    scale = sparse.diags(1 / np.sqrt(np.asarray(links.sum(axis=1)).ravel()))
    step = (0.95 * scale @ links @ scale).tocsr()

    def spread(sources: Indices) -> Indices:
        start = np.zeros((len(values), known.shape[1]))
        start[sources] = known[sources]
        reached = start
        for _ in range(SPREADING_STEPS):
            reached = step @ reached + start
        # Each class gets the mass of its share, so that a well-placed label cannot swamp the rest.
        return np.asarray((reached * (known.sum(axis=0) + 1) / (reached.sum(axis=0) + 1e-300)).argmax(axis=1))

    def cut(parts: Indices) -> float:
        shares = np.bincount(parts) / len(parts)
        return float((np.mean(parts[links.row] != parts[links.col]) + 1e-9) / (1 - shares @ shares + 1e-9))

    guesses, rng = spread(np.arange(len(known))), np.random.default_rng(seed)
    centres = (values[rng.choice(len(values), known.shape[1], replace=False)] for _ in range(15))
    if cut(guesses) > THINNEST_CUT * np.median([cut(cdist(values, each).argmin(axis=1)) for each in centres]):
        return None
    held_out = np.empty(len(known), dtype=np.intp)
    for rest, held in splits(known.argmax(axis=1), seed, min(10, len(known))):
        held_out[held] = spread(rest)[held]
    return guesses, held_out
