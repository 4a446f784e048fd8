"""CAM's steps against plain least squares, and the whole against known graphs."""

import numpy as np
import pytest
from scipy import stats

import whyso
from tests.worlds import edge_texts, gaussian_table
from whyso.discovery.additive.curves import Curves
from whyso.discovery.additive.steps import grow, screen
from whyso.methods import CAM
from whyso.regression.basis import numeric_basis
from whyso.runtime.running import Run


def curves_of(values):
    return Curves(values, np.random.default_rng(0), Run(1))


def test_gains_and_p_values_are_those_of_least_squares_on_the_rows():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4, 500))
    values[2] = np.exp(values[2] / 2 + values[1] / 3)
    values[0] += 0.3 * np.sin(2 * values[1]) + 0.2 * values[2]
    basis, curves = numeric_basis(values, rng), curves_of(values)

    def fit(parents):
        terms = np.vstack([np.ones(500), *(basis.terms[p][basis.present[p]] for p in parents)])
        return np.linalg.lstsq(terms.T, values[0])[1][0], 500 - len(terms)

    full, spare = fit([1, 2, 3])
    for place, others in enumerate([[2, 3], [1, 3], [1, 2]]):
        without, more = fit(others)
        gain = 250 * np.log(without / more / (full / spare))
        p_value = stats.f.sf((without - full) / (more - spare) / (full / spare), more - spare, spare)
        assert curves.gains(0, others, [place + 1])[0] == pytest.approx(gain, abs=0.02)
        assert curves.p_values(0, [1, 2, 3])[place] == pytest.approx(p_value, rel=0.02)


def test_screening_keeps_the_true_links_and_few_others():
    table, truth = whyso.simulate(50, 1000, "additive", seed=0)
    kept = screen(curves_of(table.to_numpy().T), ~np.eye(50, dtype=bool), 10, Run(1))
    found = [kept[tuple(table.columns.get_indexer([edge.source, edge.target]))] for edge in truth.edges]
    assert np.mean(found) >= 0.95
    assert kept.sum() <= 2 * 10 * 50


def test_additive_worlds_are_mostly_recovered():
    worlds = [whyso.simulate(12, 1000, "additive", seed=seed) for seed in range(5)]
    errors = [whyso.compare(whyso.discover(t, method="cam", resamples=0), truth).shd for t, truth in worlds]
    assert np.mean(errors) <= 3  # of 18 edges; the greedy order sometimes turns a group of them


def test_alpha_is_the_rate_of_false_links():
    noise = np.random.default_rng(0).normal(size=(500, 20))
    strict, loose = (whyso.discover(noise, method=CAM(alpha, 20), resamples=0) for alpha in (0.001, 0.1))
    assert len(strict.graph.edges) <= 2
    assert 10 <= len(loose.graph.edges) <= 50  # of 190 pairs, each tested the way round that fits better


def test_a_straight_line_seldom_gets_a_direction():
    tables = (gaussian_table("a -> b", seed=seed) for seed in range(20))
    found = [edge_texts(whyso.discover(table, method="cam", resamples=0)) for table in tables]
    assert found.count({"a -- b"}) >= 18


def test_what_it_cannot_take_is_refused():
    for options in ({"alpha": 1}, {"neighbours": 0}):
        with pytest.raises(whyso.OptionError, match=next(iter(options))):
            CAM(**options)
    with pytest.raises(whyso.DataError, match="'soil'"):
        whyso.discover(gaussian_table("a -> b", 90).assign(soil=list("xyz") * 30), method="cam")


def test_out_of_time_it_keeps_the_arrows_drawn_so_far(monkeypatch):
    def grow_until_time_is_up(curves, rules, run):
        parents = grow(curves, rules, run)
        run.halt[0] = 1
        return parents

    monkeypatch.setattr("whyso.discovery.cam.grow", grow_until_time_is_up)
    x, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    found = whyso.discover({"x": x, "y": x**2 + noise, "z": other}, method="cam", resamples=0, time_limit=60)
    assert not found.complete
    assert edge_texts(found) == {"x -- y"}
