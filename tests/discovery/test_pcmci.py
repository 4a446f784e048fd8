import numpy as np
import pytest

import whyso
from tests.discovery.var_worlds import (
    arrows_of,
    edges_of,
    essential_edges,
    oracle_of,
    random_weights,
    series_of,
)
from whyso.dependence.correlation import Gauss, Rank
from whyso.discovery.series.lagging import Lagging
from whyso.discovery.series.momentary import Momentary
from whyso.discovery.series.momentary_linear import momentary
from whyso.methods import PCMCI, PCMCIPlus
from whyso.runtime.errors import OptionError
from whyso.runtime.running import Run
from whyso.tables.table import Column, Table


def found_by(method, data, lags=2, **options):
    return edges_of(whyso.discover(data, method=method, lags=lags, resamples=0, jobs=1, **options))


def found_with_oracle(method, weights):
    lags, size = len(weights) - 1, weights.shape[1]
    noise = series_of(np.zeros((2, size, size)), 100)
    return found_by(method(oracle_of(weights)), noise, lags)


def test_pcmci_is_exact_with_an_oracle():
    for seed in range(24):
        weights = random_weights(3 + seed % 3, 1 + seed % 2, seed, links=2, memory=0.7)
        assert found_with_oracle(PCMCI, weights) == arrows_of(weights), seed


def test_pcmci_plus_is_exact_with_an_oracle():
    unoriented = 0
    for seed in range(48):
        weights = random_weights(3 + seed % 4, 1 + seed % 2, seed, same_step=0.8, memory=seed % 3 / 3)
        expected = essential_edges(weights)
        assert found_with_oracle(PCMCIPlus, weights) == expected, seed
        unoriented += any(mark == "--" for _, mark, _, _ in expected)
    assert unoriented >= 5


def tigramite_on(data):
    peer = pytest.importorskip("tigramite.pcmci")
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr

    return peer.PCMCI(DataFrame(np.array(list(data.values())).T), ParCorr())


def edges_in(graph):
    marks = {"-->": "->", "o-o": "--", "x-x": "--"}
    return {
        (f"x{a}", marks[mark], f"x{b}", lag)
        for (a, b, lag), mark in np.ndenumerate(graph)
        if mark == "-->" or (mark in marks and a < b)
    }


@pytest.mark.parametrize("seed", range(3))
def test_pcmci_equals_tigramite(seed):
    data = series_of(random_weights(5, 2, seed), 200, seed)
    theirs = tigramite_on(data).run_pcmci(tau_min=1, tau_max=2, pc_alpha=0.2, alpha_level=0.2)["graph"]
    assert found_by(PCMCI("gauss", 0.2), data) == edges_in(theirs)


@pytest.mark.parametrize("seed", range(3))
def test_pcmci_plus_equals_tigramite(seed):
    data = series_of(random_weights(5, 2, seed, same_step=0.5), 400, seed)
    theirs = tigramite_on(data).run_pcmciplus(tau_max=2, pc_alpha=0.05)["graph"]
    assert found_by(PCMCIPlus("gauss", 0.05), data) == edges_in(theirs)


@pytest.mark.parametrize("test", [Gauss(), Rank()])
@pytest.mark.parametrize("singular", [False, True])
def test_shared_factors_give_what_single_tests_give(test, singular):
    rng, lagging = np.random.default_rng(0), Lagging(4, 2, 4)
    values = rng.normal(size=(20, 20)) @ rng.normal(size=(20, 60))
    if singular:
        values[5], values[9], values[6] = values[4], values[7] + values[8], 1.0
    table = Table(tuple(Column(str(number), "numeric", own) for number, own in enumerate(values)))
    parents = np.array([[4, 5, 9], [7, 8, 9], [6, 11, -1], [-1, -1, -1]])
    x, y = np.array([(x, y) for x in range(12) for y in range(4) if x != y]).T
    given = np.where((x == 3) | (y == 3), -1, 3)[:, None]
    outcomes = []
    for tester in (
        momentary(test, table, lagging, rng, Run(1)),
        Momentary(test.on(table, rng), lagging, Run(1)),
    ):
        tester.hold(parents, at_every_lag=True)
        outcomes.append(tester.outcomes(x, y, given))
    np.testing.assert_allclose(*outcomes, atol=1e-8)


def test_fdr_keeps_false_links_rare_among_many_series():
    weights = random_weights(20, 3, 0, links=1)
    data, truth = series_of(weights, 800), arrows_of(weights)
    plain, controlled = (found_by(PCMCI("gauss", 0.05, fdr=fdr), data, 3) for fdr in (False, True))
    assert truth <= controlled
    assert len(controlled - truth) <= 3 < 30 <= len(plain - truth)


@pytest.mark.parametrize("method", [PCMCI, PCMCIPlus])
def test_the_default_test_sees_a_curved_link(method):
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    assert found_by(method(alpha=0.001), {"x": x, "y": np.roll(x, 2) ** 2 + noise}) == {("x", "->", "y", 2)}


def test_few_steps_limit_what_is_held_fixed():
    weights = random_weights(30, 3, 0, links=0.5)
    found = whyso.discover(series_of(weights, 32), method=PCMCI("gauss", pc_alpha=0.9), lags=3, resamples=0)
    assert any("more candidate parents" in note for note in found.notes)
    assert len(found.graph.edges) < 100  # of 2,700


@pytest.mark.parametrize("options", [{"pc_alpha": 1}, {"pc_alpha": 0}, {"fdr": "yes"}, {"test": "t"}])
def test_bad_options_are_named(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        PCMCI(**options)
