import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

from whyso.inference.effects.adjusting import Assignment
from whyso.inference.effects.mediating import Mediation
from whyso.runtime.errors import DataError
from whyso.runtime.running import Run
from whyso.tables.table import Column


def mediated(x, t, m, y, treatment="linear", outcome="linear", **options):
    covariates = [Column(f"x{j}", "numeric", values) for j, values in enumerate(x)]
    mediators = [Column(f"m{j}", "numeric", np.asarray(values, float)) for j, values in enumerate(m)]
    column = Column("t", "categorical", np.asarray(t, float), ("a", "b", "c"))
    with Run(1) as run:
        total = Assignment.fit(column, covariates, run, learner=treatment, **options).adjust(y, run, outcome)
        return Mediation.fit(
            total, covariates, mediators, run, treatment_learner=treatment, outcome_learner=outcome
        )


def draw(rows, push=0.8):
    """E(y[t=a, m=m[t=b]]) is a + (1 + a / 2) * push * b."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    t = rng.random(rows) < expit(0.7 * x)
    m = push * t + 0.5 * x + rng.normal(size=rows)
    return [x], t, [m], t + (1 + t / 2) * m + x + rng.normal(size=rows)


def is_near(estimate, truth, widest):
    return abs(estimate.value - truth) < 3 * estimate.standard_error < 3 * widest


def test_direct_and_indirect_add_up_to_the_total():
    x, *rest = draw(1500)
    fit = mediated(x, *rest, "auto", "auto")
    direct, indirect = fit.direct(1, 0), fit.indirect(1, 0)
    assert is_near(direct, 1, 0.12)
    assert is_near(indirect, 1.2, 0.12)
    assert is_near(fit.mean(0, 1, x[0] > 0), 0.8 + 1.5 * 0.798, 0.15)
    added, total = direct.combined("+", indirect), fit.total.mean(1).combined("-", fit.total.mean(0))
    assert np.r_[added.value, added.replicates] == pytest.approx(np.r_[total.value, total.replicates])
    assert fit.notes(1, 0) == ()


@pytest.mark.parametrize("wrong", [{"treatment": DummyClassifier()}, {"outcome": DummyRegressor()}])
def test_either_side_may_be_wrong(wrong):
    assert is_near(mediated(*draw(20_000), **wrong).mean(1, 0), 1, 0.08)


def test_three_arms_and_two_mediators():
    rng = np.random.default_rng(1)
    t = rng.integers(3, size=3000)
    m = [0.4 * t + rng.normal(size=3000), rng.random(3000) < 0.2 + 0.2 * t]
    fit = mediated([], t, m, t + m[0] + 2 * m[1] + rng.normal(size=3000))
    assert is_near(fit.mean(1, 2), 1 + 0.8 + 1.2, 0.1)


def test_it_gives_the_front_door_formula():
    rng = np.random.default_rng(2)
    hidden = rng.normal(size=4000)
    t = rng.random(4000) < expit(2 * hidden)
    m = t + rng.normal(size=4000)
    fit = mediated([], t, [m], m + 2 * hidden + rng.normal(size=4000))
    found = sum(np.mean(t == arm) * fit.mean(arm, 1, took=arm).value for arm in (0, 1))
    assert found == pytest.approx(1, abs=0.15)


def test_a_mediator_that_gives_the_treatment_away_widens_and_says_so():
    fit = mediated(*draw(1000, push=8))
    assert "Poor overlap" in fit.notes(1, 0)[0]
    assert fit.direct(1, 0).standard_error > 0.8


def test_bad_mediators():
    x, t, (m,), y = draw(100)
    with pytest.raises(DataError, match="at least one"):
        mediated(x, t, [], y)
    with pytest.raises(DataError, match="has gaps"):
        mediated(x, t, [np.r_[np.nan, m[1:]]], y)
