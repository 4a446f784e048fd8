"""Classes as the components of a mixture: P(class | causes) P(effects | class, causes).

This is the semi-generative model of von Kügelgen et al. (2020). The causes' own distribution is never
modelled, so it cannot sway the classes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from whyso.kernels.samples import Floats
from whyso.learning.shift.rows import leading

MOST_STEPS = 150
MOST_COLUMNS = 40
CHARGE = 2.0
"""Nats for each parameter."""
FLOOR = 0.01
"""Added to every variance, so that no component can close in on a repeated value."""


class Mixture(NamedTuple):
    chances: Floats
    """Of each class, for each row. The labels only chose where the search began."""
    evidence: float
    """Nats, after the charge for parameters."""


def class_mixture(effects: Floats, causes: Floats, known: Floats) -> Mixture:
    """The best mixture, with its evidence over a single component.

    `known` has an indicator for each class, and covers the first rows. The components are Gaussian and
    share a covariance, which is diagonal or full.
    """
    most = max(2, min(MOST_COLUMNS, len(effects) // 20))
    effects = leading(effects, most) if effects.shape[1] > most else effects
    causes = np.c_[np.ones(len(effects)), leading(causes, most)]
    means = known.T @ effects[: len(known)] / known.sum(axis=0)[:, None]
    start = softmax(effects @ means.T - (means**2).sum(axis=1) / 2, axis=1)
    start[: len(known)] = known
    diagonal = _climb(effects, causes, start, False)
    fits = [diagonal, *(_climb(effects, causes, each, True) for each in (start, diagonal.chances))]
    single = max(_climb(effects, causes, np.ones((len(effects), 1)), full).evidence for full in (False, True))
    best = max(fits, key=lambda fit: fit.evidence)
    return Mixture(best.chances, best.evidence - single)


def _climb(effects: Floats, causes: Floats, chances: Floats, is_full: bool) -> Mixture:
    """Expectation maximisation. The classes' log odds take Böhning's step, which never loses likelihood."""
    (rows, width), classes = effects.shape, chances.shape[1]
    project = np.linalg.solve(causes.T @ causes + np.eye(causes.shape[1]), causes.T)
    slopes, others = np.zeros((causes.shape[1], classes)), causes[:, 1:]
    priors, likelihood = np.full((rows, classes), 1 / classes), -np.inf
    for _ in range(MOST_STEPS):
        slopes += 2 * (project @ (chances - priors))
        priors = softmax(causes @ slopes, axis=1)
        design, sizes = np.c_[chances, others], chances.sum(axis=0)
        gram = design.T @ design
        gram[:classes, :classes] = np.diag(sizes)
        fitted = np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), design.T @ effects)
        means, left = fitted[:classes], effects - others @ fitted[classes:]
        covariance = (left.T @ left - means.T * sizes @ means) / rows + FLOOR * np.eye(width)
        covariance = covariance if is_full else np.diag(covariance.diagonal())
        precision = np.linalg.inv(covariance)
        logs = np.log(priors + 1e-300) + left @ (precision @ means.T) - (means @ precision * means).sum(1) / 2
        tops = logs.max(axis=1, keepdims=True)
        chances = np.exp(logs - tops)
        totals = chances.sum(axis=1, keepdims=True)
        chances /= totals
        shared = np.vdot(left @ precision, left) + rows * np.linalg.slogdet(covariance)[1]
        before, likelihood = likelihood, float(np.sum(tops + np.log(totals)) - shared / 2)
        if abs(likelihood - before) < 1e-5 * rows:
            break
    parameters = (classes - 1) * (width + causes.shape[1]) + is_full * width * (width - 1) / 2
    return Mixture(chances, likelihood - CHARGE * parameters)
