import sys

import numpy as np
import pandas as pd
import pytest

import whyso
from tests.worlds import edge_texts, gaussian_table
from whyso.inference.interventions import Shift
from whyso.methods import CGNN
from whyso.neural.duels import Referee
from whyso.neural.windows import Duel, Window
from whyso.runtime.running import Run


def search(table, skeleton=None, resamples=0, **options):
    return whyso.discover(table, method=CGNN(trainings=1, **options), skeleton=skeleton, resamples=resamples)


def test_the_search_corrects_its_pair_scores():
    truth = whyso.Graph("a -> c; b -> c; c -> d; e -> d")
    table = gaussian_table(truth, rows=1000)
    assert whyso.discover(table, method="pairwise", skeleton=truth, resamples=0).graph.edges != truth.edges
    assert edge_texts(search(table, truth, resamples=4)) == edge_texts(truth)


def test_restarts_are_unsure_of_what_the_data_cannot_show():
    found = search(gaussian_table("a -> b"), "a -- b", resamples=8)
    assert found.resamples == 8
    assert max(found.confidences.values()) < 0.7


def links(found):
    return {"".join(sorted((edge.source, edge.target))) for edge in found.graph.edges}


def test_refining_a_skeleton_adds_and_removes_links():
    table = gaussian_table("a -> c; b -> c; c -> d", rows=600).assign(level=1.0)
    skeleton = "a -- c; b -- c; a -- d; a -- level"
    assert edge_texts(search(table, skeleton, refine=True)) == {"a -> c", "b -> c", "c -> d"}
    assert links(search(table, skeleton)) == {"ac", "bc", "ad", "alevel"}
    with pytest.raises(whyso.GraphError, match="Did you mean 'level'"):
        search(table, "a -- levl", refine=True)


def test_without_a_skeleton_it_keeps_what_the_default_search_shows():
    table, truth = whyso.simulate(8, 400, "mixed", degree=2, seed=0)
    assert whyso.compare(search(table, resamples=2), truth).shd <= 1


def test_shared_noise_generates_a_confounded_pair_better_than_an_arrow(confounded):
    """With no help from the default search."""
    values = np.stack(list(confounded.values()), axis=1, dtype=np.float32)
    arrow = Window(0, 1, frozenset([2]), frozenset([3]))
    duel = Duel(arrow, arrow._replace(linked=False, shared=True), (0,))
    assert Referee(values / values.std(axis=0), 100, 2000, Run(1)).leads([duel])[duel] > 2


@pytest.fixture
def confounded():
    c, d, hidden, *noise = np.random.default_rng(0).normal(size=(5, 2000))
    return {"a": c + hidden + noise[0] / 2, "b": d + hidden + noise[1] / 2, "c": c, "d": d}


def test_shared_noise_stands_for_a_hidden_cause(confounded):
    found = search(confounded, "c -- a -- b -- d", hidden=True, resamples=2)
    # Nothing in Gaussian data rules out a hidden cause of c and a.
    assert edge_texts(found) == {"a <-> b", "c o-> a", "d o-> b"}
    assert edge_texts(found.generator.graph) == {"a <-> b", "c -> a", "d -> b"}


def test_experiments_orient_what_observation_cannot():
    table = gaussian_table("a -> b", rows=600).assign(batch=np.repeat(["control", "pushed"], 300))
    table.loc[300:, ["a", "b"]] += [2, 1.6]
    targets = {"control": [], "pushed": ["a"]}
    found = whyso.discover(table, method=CGNN(trainings=1), experiments="batch", targets=targets, resamples=2)
    assert found.confidence("a", "b") > 0.7


@pytest.fixture(scope="module")
def farm():
    rng = np.random.default_rng(0)
    wet, noise = rng.random(1500) < 0.4, rng.normal(size=(2, 1500))
    water = 50 + 10 * wet + 5 * noise[0]
    table = pd.DataFrame(
        {
            "season": np.where(wet, "wet", "dry"),
            "water": water,
            "crop": (3 * water + 20 * wet + 6 * noise[1]).round(),
        }
    )
    table.loc[::20, "water"] = np.nan
    knowledge = whyso.Knowledge(tiers=[["season"], ["water"], ["crop"]])
    skeleton = "season -- water -- crop -- season"
    return whyso.discover(table, method="cgnn", skeleton=skeleton, knowledge=knowledge, resamples=0)


def test_the_generator_follows_the_graph_and_the_scales(farm):
    rows = farm.generator.sample(4000)
    assert edge_texts(farm.generator.graph) == edge_texts(farm)
    assert (rows.season == "wet").mean() == pytest.approx(0.4, abs=0.05)
    assert rows.water.mean() == pytest.approx(54, abs=0.8)
    assert rows.crop.dtype == np.int64
    assert rows.equals(farm.generator.sample(4000))
    assert not rows.equals(farm.generator.sample(4000, seed=1))


def test_interventions_match_the_true_effects(farm):
    def crop(do):
        return farm.generator.sample(4000, do=do).crop.mean()

    # Conditioning would give about 34, since wet seasons bring both.
    assert crop({"water": 58}) - crop({"water": 50}) == pytest.approx(24, abs=4)
    assert crop({"water": Shift(2)}) - crop(None) == pytest.approx(6, abs=1.5)
    assert crop({"season": "wet"}) - crop({"season": "dry"}) == pytest.approx(50, abs=5)
    assert farm.generator.sample(4000, do={"crop": 170}).water.equals(farm.generator.sample(4000).water)


@pytest.mark.parametrize(("do", "message"), [({"water": 500}, "outside"), ({"watr": 50}, "Did you mean")])
def test_bad_interventions_name_their_cause(farm, do, message):
    with pytest.raises(whyso.OptionError, match=message):
        farm.generator.sample(4000, do=do)


@pytest.mark.parametrize("option", ["refine", "hidden", "penalty", "steps", "rows", "trainings"])
def test_bad_options_name_their_cause(option):
    with pytest.raises(whyso.OptionError, match=option):
        CGNN(**{option: 0})


def test_without_jax_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    x = np.random.default_rng(0).normal(size=(2, 50))
    for ask in (CGNN, lambda: whyso.direction(*x, method="cgnn")):
        with pytest.raises(whyso.OptionError, match=r'pip install "\.\[neural\]"'):
            ask()


def test_there_is_a_generator_when_time_runs_out():
    found = whyso.discover(gaussian_table("a -> b"), method="cgnn", resamples=10_000, time_limit=1)
    assert not found.complete
    assert sorted(found.generator.graph.nodes) == ["a", "b"]
