import numpy as np
import pytest
from scipy.special import expit, ndtr, ndtri
from sklearn.dummy import DummyClassifier, DummyRegressor

from whyso.inference.effects.adjusting import Assignment
from whyso.inference.effects.distributions import Distributions
from whyso.kernels import embed
from whyso.runtime.errors import OptionError
from whyso.runtime.running import Run
from whyso.tables.table import Column


def distributed(x, t, y, treatment="linear", outcome="linear", **options):
    covariates = [Column(f"x{j}", "numeric", values) for j, values in enumerate(x)]
    column = Column("t", "categorical", np.asarray(t, float), ("a", "b", "c"))
    with Run(1) as run:
        adjustment = Assignment.fit(column, covariates, run, learner=treatment, **options).adjust(
            y, run, outcome
        )
        return Distributions.fit(adjustment, run, outcome)


def draw(rows, factor=2, seed=0):
    """The outcome is Gaussian about 0, with variance 2, or 1 + factor² if treated."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    t = rng.random(rows) < expit(x)
    return [x], t, x + np.where(t, factor, 1) * rng.normal(size=rows)


def is_near(estimate, truth, widest):
    return abs(estimate.value - truth) < 3 * estimate.standard_error < 3 * widest


def test_an_effect_on_the_spread_alone():
    x, t, y = draw(2000)
    fit = distributed(x, t, y, "auto", "auto")
    assert fit.test().p_value < 0.001
    for share in (0.1, 0.5, 0.9):
        assert is_near(fit.quantile_effect(share, 1, 0), ndtri(share) * (5**0.5 - 2**0.5), 0.25)
    assert is_near(fit.under(1).share_up_to(1), ndtr(5**-0.5), 0.03)
    assert np.all(np.diff(fit.under(0).cumulative(np.linspace(-9, 9, 500))) >= 0)
    truth = embed(ndtri(np.linspace(0.001, 0.999, 999)) * 2**0.5)
    assert fit.under(0).embedding().distance(truth) < embed(y[~t]).distance(truth) / 3
    assert fit.under(0, took=1).embedding().expect(lambda y: y) == pytest.approx(x[0][t].mean(), abs=0.15)


@pytest.mark.parametrize("wrong", [{"treatment": DummyClassifier()}, {"outcome": DummyRegressor()}])
def test_one_right_model_is_enough(wrong):
    assert is_near(distributed(*draw(20_000), **wrong).under(1).quantile(0.2), ndtri(0.2) * 5**0.5, 0.06)


def test_confounding_alone_is_not_rejected():
    p_values = np.array([distributed(*draw(400, 1, seed)).test().p_value for seed in range(25)])
    assert np.sum(p_values < 0.05) <= 3
    assert 0.35 < p_values.mean() < 0.7


def test_without_covariates_it_is_each_arm_as_weighted():
    rng = np.random.default_rng(0)
    t, y, weights = np.arange(6000) % 3, rng.poisson(3, 6000), rng.random(6000) + 0.1
    fit = distributed([], t, y + (t == 2), weights=weights)
    assert fit.under(1).cumulative(2) == pytest.approx(
        np.average(y <= 2, weights=weights * (t == 1)), abs=0.005
    )
    assert fit.quantile_effect(0.5, 2, 0).value == 1
    assert fit.test().p_value < 0.001 < fit.test((0, 1)).p_value


def test_copies_in_a_cluster_add_no_certainty():
    (x,), t, y = draw(500, seed=1)
    copies = np.repeat(np.arange(500), 4)
    fits = distributed([x], t, y), distributed([x[copies]], t[copies], y[copies], clusters=copies)
    plain, clustered = (fit.under(1).share_up_to(0).standard_error for fit in fits)
    assert clustered == pytest.approx(plain, rel=0.25)


def test_a_constant_outcome_and_bad_options():
    x, t, _ = draw(100)
    fit = distributed(x, t, np.ones(100))
    assert (fit.test().p_value, fit.quantile_effect(0.5, 1, 0).interval()) == (1, (0, 0))
    with pytest.raises(OptionError, match="between 0 and 1"):
        fit.under(0).quantile(1)
    with pytest.raises(OptionError, match="two different"):
        fit.test((1, 1))
