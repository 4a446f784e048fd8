from dataclasses import fields

import numpy as np
import pytest
from scipy.special import expit, ndtri

from benchmarks.mechanisms import WORLDS, accuracy, coverage
from whyso import OptionError
from whyso.inference.mechanisms.catalogue import SAVED
from whyso.inference.mechanisms.choosing import fit_mechanism
from whyso.inference.mechanisms.frequencies import Frequencies
from whyso.inference.reweighting import Reweighting
from whyso.tables.table import Column

GRID = (np.arange(4000) + 0.5) / 4000
NUMBERS = {
    "shifted": lambda x, e: (x + 1e9, x[0] + e + 1e9),
    "scaled": lambda x, e: (x * 1e9, (np.sin(x[0]) + e) * 1e-9),
    "repeated and constant": lambda x, e: (np.array([x[0], x[0], 0 * x[0] + 3]), x[0] ** 2 + e),
    "exact": lambda x, e: (x, 2 * x[0] - x[1]),
    "exact curve": lambda x, e: (x, np.sin(x[0])),
    "exact whole": lambda x, e: (np.rint(3 * x), np.rint(3 * x).sum(axis=0)),
    "constant": lambda x, e: (x, 0 * e + 2.5),
    "outlier": lambda x, e: (x, np.r_[1e6, (x[0] + e)[1:]]),
    "ten rows, sixty parents": lambda x, e: (x[0, :600].reshape(60, 10), e[:10]),
    "earnings": lambda x, e: (x, np.exp(x[0] / 2 + e / 2) * (x[1] > -0.5 + e[::-1])),
    "floor and ceiling": lambda x, e: (x, (x[0] + e).clip(-1, 2)),
    "counts": lambda x, e: (x, np.floor(np.exp(x[0] / 2 + e / 2))),
    "two values": lambda x, e: (x, 2.5 * (x[0] > e)),
    "two humps": lambda x, e: (x, 4.0 * (x[0] > e) + x[1, ::-1] / 3),
    "root": lambda x, e: (x[:0], np.exp(e)),
    "root with ties": lambda x, e: (x[:0], np.rint(3 * e) / 2),
}


def numeric(parents):
    return [Column(f"x{at}", "numeric", parent) for at, parent in enumerate(parents)]


def labelled(codes, count, ordered=False):
    return Column("c", "binary" if count == 2 else "categorical", codes * 1.0, tuple(range(count)), ordered)


def is_plain(part):
    if type(part) in SAVED.values():
        return all(is_plain(getattr(part, field.name)) for field in fields(part))
    if isinstance(part, tuple):
        return all(map(is_plain, part))
    return part is None or type(part) in (bool, int, float, str, np.ndarray)


@pytest.mark.parametrize("name", NUMBERS)
def test_awkward_numbers_keep_the_contract(name):
    rng = np.random.default_rng(0)
    parents, values = NUMBERS[name](rng.normal(size=(2, 1000)), rng.normal(size=1000))
    fit, size = fit_mechanism(Column("y", "numeric", values), numeric(parents)), values.std()
    assert is_plain(fit)
    assert fit.apply(parents, fit.recover(parents, values, rng)) == pytest.approx(values, 0, 1e-5 * size)
    assert (fit.likelihood(parents, values) > 0).all()
    case = parents[:, [1]]
    drawn = fit.apply(case.repeat(len(GRID), axis=1), GRID[None])
    assert (np.diff(drawn) >= 0).all()
    assert fit.mean(case)[0] == pytest.approx(drawn.mean(), 0, 0.02 * size)
    assert fit.below(case, drawn[1000], inclusive=True)[0] == pytest.approx(
        (drawn <= drawn[1000]).mean(), 0, 0.02
    )
    assert values.min() < 0 or drawn.min() >= 0
    assert (values % 1).any() or not (drawn % 1).any()
    replicates = fit.replicates(parents, values, Reweighting.of(len(values), 0), 9)
    means = [
        fit.refit(parents, values).mean(parents).mean(),
        np.median([r.mean(parents).mean() for r in replicates]),
    ]
    assert means == pytest.approx([values.mean()] * 2, 0, 3 * size / len(values) ** 0.5)


@pytest.mark.parametrize("name", list(WORLDS)[3:])
def test_counterfactuals_and_ranges_match_the_truth(name):
    error, covered, worst, best = accuracy(WORLDS[name], 100)
    assert error < 0.1
    assert 0.87 < covered < 0.93
    assert 0.85 < worst <= best < 0.95


def test_intervals_cover():
    shares = np.mean([coverage(WORLDS["curved"], 500, seed) for seed in range(100, 125)], axis=0)
    assert shares == pytest.approx(0.95, abs=0.06)


def test_a_line_is_least_squares_with_its_standard_error():
    x, e = np.random.default_rng(1).normal(size=(2, 30_000))
    fit = fit_mechanism(Column("y", "numeric", x + e), numeric([x]))
    ends, new = np.array([[0.0, 1.0]]), np.array([-40.0, 500.0])
    assert fit.family == "linear"
    assert fit.mean(ends) == pytest.approx(np.polyval(np.polyfit(x, x + e, 1), ends[0]), abs=1e-5)
    means = [each.mean(ends) for each in fit.replicates(x[None], x + e, Reweighting.of(len(x), 0), 400)]
    assert np.std(means, axis=0) == pytest.approx(np.sqrt([1, 2]) / len(x) ** 0.5, rel=0.12)
    assert fit.apply(ends, fit.recover(ends, new, np.random.default_rng(0))) == pytest.approx(new, rel=1e-4)


@pytest.mark.parametrize(("count", "ordered"), [(2, False), (4, True), (4, False)])
def test_labels_follow_curved_odds_and_give_back_uniform_noise(count, ordered):
    rng = np.random.default_rng(2)
    x, group = rng.normal(size=4000), rng.integers(3, size=4000)
    truth = expit(x**2 - 1 + x * (group == 1))
    values = (rng.random(4000) < truth) * rng.integers(1, max(count - 1, 2), 4000) * 1.0
    fit = fit_mechanism(labelled(values, count, ordered), [*numeric([x]), labelled(group, 4)])
    parents = np.array([x, group])
    noise = fit.recover(parents, values, rng)
    assert is_plain(fit)
    assert np.abs(1 - fit.chances(parents)[0] - truth).mean() < 0.03
    assert len(noise) == (4 if count == 4 and not ordered else 1)
    assert (fit.apply(parents, noise) == values).all()
    assert ndtri(noise).std(axis=1) == pytest.approx(1, abs=0.05)
    moved = [
        each.chances(parents)[0].mean()
        for each in fit.replicates(parents, values, Reweighting.of(4000, 0), 60)
    ]
    assert np.std(moved) == pytest.approx(np.sqrt(np.mean(truth * (1 - truth)) / 4000), rel=0.3)


def test_a_table_holds_shares_and_gives_way_when_sparse():
    rng = np.random.default_rng(3)
    parents = rng.integers(2, size=(9, 600)) * 1.0
    values = 1.0 * (rng.random(600) < expit(parents.sum(axis=0) - 4.5))
    assert fit_mechanism(labelled(values, 2), [labelled(p, 2) for p in parents]).family != "table"
    fit = fit_mechanism(labelled(values, 2), [labelled(parents[0], 4)])
    assert isinstance(fit, Frequencies)
    assert fit.table[1:3, 1] == pytest.approx([values[parents[0] == 1].mean(), values.mean()])
    tables = fit.replicate_tables(parents[:1], values, Reweighting.of(600, 0), 500)
    assert tables[:, 1, 1].std() == pytest.approx(0.5 / 300**0.5, rel=0.15)
    assert (tables[:, 2] == tables[:, 3]).all()
    assert tables[:, 2, 1].std() > 0.3


def test_named_families_and_estimators():
    models = pytest.importorskip("sklearn.linear_model")
    x, e = np.random.default_rng(4).normal(size=(2, 1500))
    number, label = Column("y", "numeric", x + np.exp(x / 2) * e), labelled(x > e, 2)
    for family in ("linear", "additive", "location-scale", "flexible"):
        assert fit_mechanism(number, numeric([x]), family).family == family
    for target, choice in [(number, "table"), (number, "lineal"), (label, models.Ridge()), (number, 3)]:
        with pytest.raises(OptionError, match="mechanism for"):
            fit_mechanism(target, numeric([x]), choice)
    ends, reweighting = np.array([[-1.0, 1.0]]), Reweighting.of(1500, 0)
    fit = fit_mechanism(number, numeric([x]), models.LinearRegression())
    for each in (
        fit,
        fit.refit(x[None], number.values),
        *fit.replicates(x[None], number.values, reweighting, 2),
    ):
        assert each.apply(ends, np.full((1, 2), 0.841)) == pytest.approx([-0.39, 2.65], abs=0.3)
    fit = fit_mechanism(label, numeric([x]), models.LogisticRegression())
    for each in (fit, *fit.replicates(x[None], label.values, reweighting, 2)):
        assert each.chances(ends)[1] == pytest.approx([0.16, 0.84], abs=0.06)
