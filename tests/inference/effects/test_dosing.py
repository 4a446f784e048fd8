import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeRegressor

from whyso.inference.effects.dosing import DoseResponse, Dosing
from whyso.runtime.errors import DataError, OptionError
from whyso.runtime.running import Run
from whyso.tables.table import Column


def numbers(x):
    return [Column(f"x{j}", "numeric", np.asarray(values, float)) for j, values in enumerate(x)]


def responded(x, t, y, outcome="auto", jobs=1, **options):
    with Run(jobs) as run:
        dosing = Dosing.fit(Column("t", "numeric", np.asarray(t, float)), numbers(x), run, **options)
        return DoseResponse.fit(dosing, y, run, outcome)


def is_near(estimate, truth, widest):
    return abs(estimate.value - truth) < 3 * estimate.standard_error < 3 * widest


def confounded(rows, pull=0.6):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, rows))
    return x, pull * x[0] + rng.normal(size=rows), rng.normal(size=rows)


@pytest.fixture(scope="module")
def varied():
    """The slope is 1 + x1."""
    x, t, noise = confounded(1500)
    return x, responded(x, t, t * (1 + x[1]) + 2 * x[0] + noise)


def test_a_line_is_nearly_as_sure_as_least_squares():
    x, t, noise = confounded(1500)
    fit = responded(x, t, 2 * t + x[0] + noise)
    assert is_near(fit.slope(), 2, 1.3 / np.sqrt(1500))
    assert fit.dosing.notes(1.5) == ()


def test_subgroups_and_individuals(varied):
    x, fit = varied
    assert is_near(fit.slope(x[1] > 0), 1.8, 0.1)
    assert is_near(fit.mean(1, x[0] > 0), 2.6, 0.1)
    with Run(1) as run:
        own, new = (fit.individual(1, -1, run, rows) for rows in (None, numbers([[0, 0], [-1, 1]])))
    assert own.values.mean() == pytest.approx(fit.mean(1).value - fit.mean(-1).value)
    low, high = own.interval()
    assert np.mean((low < 2 + 2 * x[1]) & (2 + 2 * x[1] < high)) > 0.85
    assert new.values == pytest.approx([0, 4], abs=0.35)


def test_the_weights_balance_the_confounder(varied):
    x, fit = varied
    at_one, of_slope = fit.weighting(1).weights, fit.weighting(None).weights
    assert [at_one.sum(), of_slope.sum(), of_slope @ fit.dosing.doses] == pytest.approx([1, 0, 1], abs=1e-3)
    assert at_one @ x[0] == pytest.approx(x[0].mean(), abs=0.05)


def test_doses_outside_the_data_widen_and_say_so(varied):
    _, fit = varied
    assert fit.mean(10).standard_error > 20 * fit.mean(0).standard_error
    assert "outside the data" in fit.dosing.notes(10)[0]


def test_a_dose_unheard_of_for_many_widens_and_says_so():
    x, t, noise = confounded(800, pull=6)
    fit = responded(x, t, 0.1 * t + x[0] + noise, "linear", learner="linear")
    assert fit.dosing.strain(6).unheard_of > 0.5
    assert "No overlap" in fit.dosing.notes(6)[0]
    assert fit.mean(6).standard_error > 0.4


@pytest.mark.parametrize("wrong", ["outcome", "learner"])
def test_one_right_model_is_enough(wrong):
    x, t, noise = confounded(8000)
    y = np.sin(t) + x[0] * (1 + 0.3 * t) + noise
    fit = responded(x, t, y, **{wrong: DummyRegressor()})
    for dose in (-1, 0, 1.5):
        assert is_near(fit.mean(dose), np.sin(dose), 0.08)


@pytest.mark.parametrize("kind", ["skewed", "counts", "pile"])
def test_awkward_doses(kind):
    x, t, noise = confounded(1200)
    t = {"skewed": np.exp(t), "counts": np.floor(6 * expit(t)), "pile": np.maximum(t, 0)}[kind]
    curve = responded(x, t, (t > 0) + np.log1p(t) + x[0] + noise).curve()
    (low, high), (floor, ceiling) = curve.interval(), curve.band()
    truth = (curve.doses > 0) + np.log1p(curve.doses)
    assert np.all((floor < truth) & (truth < ceiling) & (floor < low) & (high < ceiling))
    assert np.median(high - low) < 0.8


def test_weights_clusters_and_gaps():
    x, t, noise = confounded(600)
    y, options = t * (1 + (x[1] > 0)) + x[0] + noise, {"outcome": "linear", "learner": "linear"}
    assert is_near(responded(x, t, y, weights=np.where(x[1] > 0, 9.0, 1), **options).slope(), 1.9, 0.1)
    copies = np.repeat(np.arange(600), 4)
    clustered = responded(x[:, copies], t[copies], y[copies], clusters=copies, **options).slope()
    assert clustered.standard_error == pytest.approx(
        responded(x, t, y, **options).slope().standard_error, 0.2
    )
    x[1, ::5] = np.nan
    assert is_near(responded(x, t, y, **options).slope(), 1.5, 0.08)


def test_units_and_threads_change_nothing():
    x, t, noise = confounded(300)
    plain = responded(x, t, t + x[0] + noise).mean(1)
    scaled = responded(x, 1e9 + 1e3 * t, 1e6 * (t + x[0] + noise), jobs=2).mean(1e9 + 1e3)
    assert scaled.replicates / 1e6 == pytest.approx(plain.replicates, abs=0.01)


def test_without_covariates_two_doses_give_their_means():
    _, t, noise = confounded(200)
    y = (t > 0) + noise
    assert responded([], t > 0, y).mean(1).value == pytest.approx(y[t > 0].mean(), abs=0.01)


def test_bad_input(varied):
    x, t, noise = confounded(50)
    with pytest.raises(DataError, match="never varies"):
        responded(x, np.ones(50), noise)
    with pytest.raises(DataError, match="no gaps"):
        responded(x, np.r_[np.nan, t[1:]], noise)
    with pytest.raises(DataError, match="at least 10 rows"):
        varied[1].mean(0, np.arange(1500) < 4)
    with pytest.raises(OptionError, match="finite number"):
        varied[1].mean(np.inf)


def test_steps_of_the_outcome_model_between_knots_leave_no_bias():
    _, t, noise = confounded(10_000)
    steps = DecisionTreeRegressor(max_depth=2)
    curve = responded([], t, 3 * t + 0.1 * noise, steps).curve()
    assert curve.values == pytest.approx(3 * curve.doses, abs=0.03)
