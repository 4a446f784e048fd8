from types import SimpleNamespace

import numpy as np
import pytest

import whyso
from tests.discovery.oracles import Oracle
from tests.discovery.var_worlds import arrows_of, edges_of, oracle_of, random_weights, series_of
from whyso.discovery.series.f_test import FTester
from whyso.discovery.series.false_discoveries import discoveries
from whyso.methods import Granger
from whyso.runtime.errors import OptionError
from whyso.tables.table import Column, Table


def found_by(method, data, lags=2):
    return edges_of(whyso.discover(data, method=method, lags=lags, resamples=0, jobs=1))


def lagged(values, lags):
    rows = [values[lags - lag : len(values) - lag] for lag in range(lags + 1)]
    return Table(tuple(Column(str(n), "numeric", own) for n, own in enumerate(np.hstack(rows).T)))


@pytest.fixture(scope="module")
def values():
    return np.array(list(series_of(random_weights(3, 2, 1), 80).values())).T


def test_pairwise_p_values_equal_statsmodels(values):
    peer = pytest.importorskip("statsmodels.tsa.stattools")
    tester = FTester(lagged(values, 2))
    for source, target in ((0, 1), (1, 0), (2, 0), (1, 2)):
        statistic, p_value, *_ = peer.grangercausalitytests(values[:, [target, source]], [2])[2][0][
            "ssr_ftest"
        ]
        ours = tester([3 + source, 6 + source], [target], [3 + target, 6 + target])
        assert ours[:2] == pytest.approx((p_value, statistic))


def test_conditional_statistics_equal_statsmodels(values):
    peer = pytest.importorskip("statsmodels.tsa.vector_ar.var_model")
    from scipy.stats import f

    fit, tester = peer.VAR(values).fit(2), FTester(lagged(values, 2))
    for source, target in ((0, 1), (1, 0), (2, 0), (1, 2)):
        block, statistic = [3 + source, 6 + source], fit.test_causality(target, source).test_statistic
        ours = tester(block, [target], [column for column in range(3, 9) if column not in block])
        assert ours[:2] == pytest.approx((f.sf(statistic, 2, fit.df_resid), statistic))


def test_the_f_test_reads_complete_rows_and_skips_copies(values):
    holed = np.column_stack([values, values[:, 0]])
    holed[[10, 40], 1] = np.nan
    table = lagged(holed, 1)
    expected = FTester(table.complete_rows())([4], [1], [5])
    assert expected.rows == 75
    assert FTester(table)([4, 7], [1], [5]) == pytest.approx(expected)


def test_discoveries_equal_scipy():
    from scipy.stats import false_discovery_control

    p_values = np.random.default_rng(0).random(200) ** 4
    own = np.arange(200) < 20
    expected = np.concatenate([false_discovery_control(part) <= 0.05 for part in np.split(p_values, [20])])
    assert (discoveries(p_values, own, 0.05) == expected).all()


def test_it_is_exact_with_an_oracle():
    for seed in range(20):
        weights = random_weights(3 + seed % 3, 1 + seed % 3, seed, links=2, memory=0.7)
        lags, size = len(weights) - 1, weights.shape[1]

        class Told(Granger):
            def search(self, task, weights=weights):
                truth = SimpleNamespace(separated=oracle_of(weights))
                return self.search_with(Oracle(truth, task.table.names), task)

        assert found_by(Told(), series_of(np.zeros((2, size, size)), 60), lags) == arrows_of(weights), seed


def test_only_the_pairwise_form_reports_an_indirect_link():
    weights = np.zeros((2, 3, 3))
    weights[1, 0, 1] = weights[1, 1, 2] = 0.8
    data = series_of(weights)
    assert found_by(Granger(alpha=0.01), data) == arrows_of(weights)
    assert ("x0", "->", "x2", 2) in found_by(Granger(conditional=False), data)


def test_false_discoveries_are_controlled():
    alarms = [
        any(
            a != b
            for a, _, b, _ in found_by(Granger(), series_of(random_weights(6, 1, seed, links=0), 200, seed))
        )
        for seed in range(40)
    ]
    assert sum(alarms) <= 5


def test_only_the_nonlinear_form_sees_a_curved_link():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 600))
    data = {"x": x, "y": 2 * np.cos(np.roll(x, 2)) + noise, "z": other}
    assert found_by(Granger("nonlinear", 0.01), data) == {("x", "->", "y", 2)}
    assert not found_by(Granger("linear", 0.01), data)


def test_more_lagged_columns_than_steps():
    weights = random_weights(30, 1, 0, links=0.3)
    weights[1] += np.sign(weights[1]) * 0.3 * ~np.eye(30, dtype=bool)
    found = whyso.discover(series_of(weights, 140), method="granger", lags=5, resamples=0)
    assert any("too few complete steps" in note for note in found.notes)
    ours, truth = ({e for e in edges if e[0] != e[2]} for edges in (edges_of(found), arrows_of(weights)))
    assert len(ours & truth) >= 0.8 * len(truth)
    assert len(ours - truth) <= 3


@pytest.mark.parametrize("options", [{"alpha": 1}, {"conditional": "no"}, {"test": "chi2"}])
def test_bad_options_are_named(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        Granger(**options)
