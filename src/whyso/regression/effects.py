"""The sign and the strength of each predictor's part in an additive fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyso.regression.basis import contrasts, numeric_basis
from whyso.regression.vectors import Doubles

TERMS = 5
MONOTONE = 0.6
"""How closely a fitted curve must follow the predictor's ranks to have a sign."""


class Variable(NamedTuple):
    values: Doubles
    ordered: bool


class Effect(NamedTuple):
    sign: str
    """"+", "-", "~" if the curve turns, or "" if either variable has no order."""
    strength: float
    """The root of the share of the remaining variance that the predictor explains: a partial correlation."""


def describe_effect(target: Variable, predictor: Variable, others: Sequence[Variable]) -> Effect:
    """On the rows without gaps. Strength is NaN if those are too few."""
    complete = ~np.isnan([variable.values for variable in (target, predictor, *others)]).any(axis=0)
    if complete.sum() < 10:
        return Effect("", float("nan"))
    rows, most = int(complete.sum()), int(np.clip(complete.sum() // (10 * (len(others) + 1)), 1, TERMS))
    outcome, own, *rest = (
        term_columns(variable._replace(values=variable.values[complete]), most)
        for variable in (target, predictor, *others)
    )
    if not outcome.size or not own.size:
        return Effect("", 0.0)
    outcome = outcome[:, :1] if target.ordered else outcome
    known = np.hstack([np.ones((rows, 1)), *rest])
    design = np.hstack([own, known])
    coefficients, _, rank, _ = np.linalg.lstsq(design, outcome)
    before = ((outcome - known @ np.linalg.lstsq(known, outcome)[0]) ** 2).sum() / max(
        rows - rank + own.shape[1], 1
    )
    after = ((outcome - design @ coefficients) ** 2).sum() / max(rows - rank, 1)
    strength = float(np.sqrt(np.clip(1 - after / max(before, 1e-12), 0, 1)))
    if not (target.ordered and predictor.ordered):
        return Effect("", strength)
    curve = own @ coefficients[: own.shape[1], 0]
    trend = curve @ own[:, 0] / rows / max(curve.std(), 1e-12)
    return Effect("~" if abs(trend) < MONOTONE else "+" if trend > 0 else "-", strength)


def term_columns(variable: Variable, most: int) -> Doubles:
    """A column for each term. Normal scores lead, so that a few outliers cannot decide a sign."""
    if not variable.ordered:
        distinct, codes = np.unique(variable.values, return_inverse=True)
        return contrasts(codes.astype(np.int16), len(distinct), ordered=False).T.astype(float)
    basis = numeric_basis(variable.values[None], np.random.default_rng(0))
    order = [term for term in (1, 0, *range(2, len(basis.present[0]))) if basis.present[0, term]]
    return np.asarray(basis.terms[0, order[:most]].T, dtype=float)
