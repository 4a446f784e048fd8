"""One weighted sum of the features, and a curve of it in each arm: a regression that learns its link."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import factorial

from whyso.inference.effects.covariates import Singles
from whyso.inference.effects.crossfitting import Task
from whyso.inference.effects.learners.basis import FREE, Basis, Design
from whyso.inference.effects.learners.evidence import Prior
from whyso.inference.effects.learners.ridge import Ridge
from whyso.inference.reweighting import Doubles

_DEGREE = 6
_REACH = 4.5
"""In standard deviations of the index. Beyond it, or beyond the rows, the link goes on straight."""
_MOST_STEPS = 6

_Powers = Callable[[Singles], tuple[Doubles, Doubles]]


def index_basis(task: Task, direction: Doubles) -> tuple[Basis, Prior] | None:
    """The model, linear in small changes of link and direction about their best fit, and its prior.

    Link and direction are fitted in turn from the `direction` given, the latter by Gauss-Newton steps.
    """
    arms, width = len(task.shares), len(direction)
    whole = replace(task, folds=np.zeros_like(task.folds))
    link: Ridge | None = None
    turn: Ridge | None = None
    for step in range(_MOST_STEPS):
        spread = float(np.std(task.features @ direction))
        if not spread > 0:
            return None
        direction = direction / spread
        index = task.features @ direction
        powers = partial(_powers, direction, np.clip([index.min(), index.max()], -_REACH, _REACH))
        link = Ridge(Design(_link_basis(powers, arms), whole), whole, link.prior if link else None, rounds=3)
        slopes = _slopes(link, powers)
        slope = task.own(slopes(task.features))
        # With the slope in the features, the direction is an ordinary regression's coefficients.
        linear = replace(
            whole,
            features=(task.features * slope[:, None]).astype(np.float32),
            target=task.target - link.fitted + slope * index,
        )
        start = None if turn is None else Prior(turn.prior.variances, link.prior.noise)
        turn = Ridge(Design(_turn_basis(width, arms), linear), linear, start, rounds=3)
        moved = turn.coefficients[:width]
        if step == _MOST_STEPS - 1 or (step and np.std(task.features @ moved - index) < 0.01):
            break
        direction = moved
    assert link is not None
    assert turn is not None
    curve, variances = link.basis, turn.prior.variances[:width]

    def terms(features: Singles) -> Singles:
        turns = (features * slope[:, None].astype(np.float32) for slope in slopes(features).T)
        return np.hstack([curve.terms(features), *turns])

    basis = Basis(
        terms,
        np.hstack([curve.source, _DEGREE + 1 + np.arange(arms * width).reshape(arms, width)]),
        np.hstack([curve.loading, np.ones((arms, width))]),
        np.arange(len(curve.groups) + width),
        np.r_[curve.families, np.full(width, arms + 1)],
    )
    return basis, Prior(np.r_[link.prior.variances, variances], link.prior.noise)


def _powers(direction: Doubles, ends: Doubles, features: Singles) -> tuple[Doubles, Doubles]:
    """Hermite polynomials, damped as a smooth function's would be, and their slopes."""
    index = features @ direction
    near, degrees = index.clip(*ends), np.arange(_DEGREE + 1)
    values = hermevander(near, _DEGREE) / factorial(degrees)
    slopes = np.column_stack([np.zeros(len(index)), values[:, :-1]])
    return values + (index - near)[:, None] * slopes, slopes


def _link_basis(powers: _Powers, arms: int) -> Basis:
    degrees, owners = np.tile(np.arange(_DEGREE + 1), arms), np.repeat(np.arange(arms), _DEGREE + 1)
    return Basis(
        lambda features: powers(features)[0].astype(np.float32),
        np.tile(degrees, (arms, 1)),
        np.eye(arms)[:, owners],
        np.arange(len(degrees)),
        np.where(degrees <= 1, FREE, 1 + owners),
    )


def _turn_basis(width: int, arms: int) -> Basis:
    return Basis(
        lambda features: np.column_stack([features, np.ones(len(features), np.float32)]),
        np.tile(np.r_[np.arange(width), np.full(arms, width)], (arms, 1)),
        np.hstack([np.ones((arms, width)), np.eye(arms)]),
        np.arange(width + arms),
        np.r_[np.ones(width, np.intp), np.full(arms, FREE)],
    )


def _slopes(link: Ridge, powers: _Powers) -> Callable[[Singles], Doubles]:
    coefficients = link.basis.on_terms(link.coefficients)
    return lambda features: powers(features)[1] @ coefficients
