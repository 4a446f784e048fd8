"""A second opinion on a link whose cause is its own noise, so that no parent can tell the two apart."""

import math

import numpy as np

from whyso.discovery.hidden.accounts import Accounts
from whyso.regression.basis import cached_quantiles, standardised
from whyso.regression.vectors import Singles
from whyso.tables.table import Column

FEWEST_ROWS = 200
EVEN_LEAD = 10.0
"""At 2,000 rows, the lead of one direction over the other that speaks neither for a cause nor against it."""
LEAD_FLOOR = 10.0
BEYOND_GAUSSIAN = 0.7
"""A chance of confounding that the classifier does not give to linear Gaussian pairs."""


def compile_ties() -> None:
    _chance_confounded(*np.random.default_rng(0).normal(size=(2, 50)).astype(np.float32))


def hidden_odds(accounts: Accounts) -> float | None:
    """The odds of a hidden cause, by the joint shape of the noises. None if that shape can show nothing.

    A cause leaves a residual that is independent of it in one direction, which then fits much better than
    the other. A hidden cause leaves none in either.
    """
    if accounts.noises is None or len(accounts.noises[0]) < FEWEST_ROWS:
        return None
    chance = _chance_confounded(*accounts.noises)
    is_straight = accounts.forward <= accounts.rows * _gaussian_information(*accounts.noises)
    if is_straight and chance < BEYOND_GAUSSIAN:
        return None
    lead = max(accounts.forward - accounts.noise_backward, 0) * 2000 / accounts.rows
    return chance / (1 - chance + 1e-9) * (EVEN_LEAD + LEAD_FLOOR) / (lead + LEAD_FLOOR)


def _gaussian_information(one: Singles, other: Singles) -> float:
    """The nats a row that a straight line gains, on the values or on their normal scores."""
    values = np.array([one, other], dtype=float)
    scores = cached_quantiles(len(one))[values.argsort(axis=1, kind="stable").argsort(axis=1)]
    shared = max(float(np.mean(np.prod(standardised(pair), axis=0))) ** 2 for pair in (values, scores))
    return -0.5 * math.log(max(1 - shared, 1e-12))


def _chance_confounded(one: Singles, other: Singles) -> float:
    # Imported here, so that a search without hidden causes need not load them.
    from whyso.pairs.classifier import PairClassifier
    from whyso.pairs.network import CLASSES
    from whyso.pairs.pair import Pair

    judge = PairClassifier()
    pair = Pair(Column("x", "numeric", one.astype(float)), Column("y", "numeric", other.astype(float)))
    return judge.rule([judge.measure(pair)])[0].chances[CLASSES.index("confounded")]
