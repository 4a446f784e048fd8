"""Which mechanism a column gets."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from whyso.inference.mechanisms.contests import CONTEST_ROWS, held_out
from whyso.inference.mechanisms.estimators import Classifier, Learner, Regressor
from whyso.inference.mechanisms.frequencies import Frequencies
from whyso.inference.mechanisms.logistic import Logistic
from whyso.inference.mechanisms.mechanism import Mechanism
from whyso.inference.mechanisms.numbers import WISHES, fit_number
from whyso.inference.reweighting import Doubles
from whyso.regression.drafts import MOST_COEFFICIENTS
from whyso.regression.features import subsample
from whyso.regression.terms import TermSearch, Wish
from whyso.runtime.errors import LimitError, OptionError, choose
from whyso.tables.table import Column

FAMILIES = ("auto", "linear", "additive", "location-scale", "flexible", "table")
MOST_ENTRIES = 2**22
DENSE = 5
"""With this many rows for each combination of the parents, a table needs no rival."""


def fit_mechanism(
    target: Column, parents: Sequence[Column], choice: str | Any = "auto", seed: int = 0
) -> Mechanism:
    """The distribution of `target` given `parents`, none of which has gaps.

    `choice` is one of `FAMILIES` or a scikit-learn estimator.
    """
    cases = np.array([parent.values for parent in parents], float).reshape(len(parents), len(target.values))
    labels = [0 if parent.kind == "numeric" else len(parent.categories) for parent in parents]
    if not isinstance(choice, str):
        _check_estimator(target, choice)
        if parents and np.ptp(target.values):
            return _wrap(target, cases, Learner.seeded(choice, labels, seed), seed)
        choice = "auto"
    suitable = [family for family in FAMILIES if _suits(family, target, labels)]
    family = choose(f"The mechanism for {target.name!r}", choice, {name: name for name in suitable})
    if target.kind == "numeric":
        return fit_number(cases, labels, target.values, family, seed)
    return _fit_label(target, cases, labels, family, seed)


def _suits(family: str, target: Column, labels: list[int]) -> bool:
    if family == "table":
        return target.kind != "numeric" and all(labels)
    return family != "location-scale" or target.kind == "numeric"


def _fit_label(target: Column, parents: Doubles, labels: list[int], family: str, seed: int) -> Mechanism:
    values, count = target.values, len(target.categories)
    entries = prod(labels) * count
    if family == "table" and entries > MOST_ENTRIES:
        raise LimitError(
            f"A table for {target.name!r} would have {entries:,} entries, and the limit is {MOST_ENTRIES:,}. "
            "Give it fewer parents, or another mechanism."
        )
    table = None
    if 0 < entries <= MOST_ENTRIES and (family in ("auto", "table") or not labels):
        table = Frequencies.fit(parents, values, (*labels, count), target.ordered)
        has_rival = count > 1 and (sum(labels) + 1) * count <= MOST_COEFFICIENTS
        if family == "table" or not labels or len(values) >= DENSE * prod(labels) or not has_rival:
            return table
    wish = WISHES.get(family, Wish())
    logistic = Logistic.fit(TermSearch(parents, labels, seed), values, max(count, 2), target.ordered, wish)
    if table is None:
        return logistic
    rows = subsample(len(values), 4 * CONTEST_ROWS, seed)
    # A table rules out what it has not seen, which would cost it the contest at the first surprise.
    least = -np.log(10.0 * count)
    scores = [
        held_out(fit, parents[:, rows], values[rows], seed, 3).clip(least).sum() for fit in (logistic, table)
    ]
    return logistic if scores[0] > scores[1] else table


def _check_estimator(target: Column, estimator: Any) -> None:
    needed = "predict" if target.kind == "numeric" else "predict_proba"
    is_estimator = not isinstance(estimator, type) and all(
        hasattr(estimator, m) for m in ("fit", "get_params", needed)
    )
    if is_estimator and target.kind == "numeric":
        from sklearn.base import is_classifier

        is_estimator = not is_classifier(estimator)
    if not is_estimator:
        kind = "regressor" if target.kind == "numeric" else "classifier with predict_proba"
        raise OptionError(
            f"The mechanism for {target.name!r}, which is {target.kind}, must be a family's name or a "
            f"scikit-learn {kind}; got {estimator!r}."
        )


def _wrap(target: Column, parents: Doubles, learner: Learner, seed: int) -> Mechanism:
    if target.kind == "numeric":
        return Regressor.fit(learner, parents, target.values, seed)
    return Classifier(learner, len(target.categories), target.ordered).refit(parents, target.values)
