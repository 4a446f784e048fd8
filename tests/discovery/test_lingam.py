"""LiNGAM against known models, the order's definition and the lingam package."""

import numpy as np
import pytest

import whyso
from tests.worlds import edge_texts, gaussian_table
from whyso import Knowledge
from whyso.discovery.rules import Rules
from whyso.discovery.unmixing.model import fit_lingam
from whyso.methods import LiNGAM
from whyso.pairs.classical.lingam import lingam_cost
from whyso.regression.basis import standardised
from whyso.runtime.running import Run, Stopped

ALGORITHMS = pytest.mark.parametrize("algorithm", ["direct", "ica"])


def world(size, rows, seed):
    """Values, a row for each variable, and the weights as [cause, effect]."""
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.5, 1, (size, size)) * rng.choice([-1, 1], (size, size))
    shuffle = rng.permutation(size)
    weights = np.triu(weights * (rng.random((size, size)) < 3 / size), 1)[np.ix_(shuffle, shuffle)]
    return np.linalg.solve(np.eye(size) - weights.T, rng.uniform(-1, 1, (size, rows))), weights


def fitted(values, knowledge=None, **options):
    rules = Rules.among([f"v{number}" for number in range(len(values))], knowledge or Knowledge(), None)
    return fit_lingam(values, rules, np.random.default_rng(0), Run(1), **options)


@ALGORITHMS
def test_the_coefficients_are_the_true_ones_in_any_units(algorithm):
    for seed in range(5):
        values, weights = world(8, 4000, seed)
        units = 10.0 ** np.arange(-4, 4)[:, None]
        coefficients = fitted(values * units + 3, algorithm=algorithm).coefficients * units / units.T
        assert np.array_equal(coefficients != 0, weights != 0)
        assert coefficients == pytest.approx(weights, abs=0.08)


def test_the_order_is_that_of_weighing_every_pair():
    values = world(12, 400, 0)[0]
    rest, order = dict(enumerate(standardised(values))), []
    while rest:
        against = {
            i: sum(max(lingam_cost(x, y) - lingam_cost(y, x), 0) ** 2 for y in rest.values() if y is not x)
            for i, x in rest.items()
        }
        order.append(min(against, key=against.get))
        cause = rest.pop(order[-1])
        rest = {i: standardised((x - cause * (x @ cause) / len(x))[None])[0] for i, x in rest.items()}
    assert fitted(values).order == order


@ALGORITHMS
def test_it_agrees_with_the_lingam_package(algorithm):
    lingam = pytest.importorskip("lingam")
    values = world(7, 3000, 7)[0]
    peer = (lingam.DirectLiNGAM() if algorithm == "direct" else lingam.ICALiNGAM(random_state=0)).fit(
        values.T
    )
    assert fitted(values, algorithm=algorithm).coefficients == pytest.approx(
        peer.adjacency_matrix_.T, abs=0.06
    )


@ALGORITHMS
def test_the_order_obeys_false_tiers_and_bears_a_constant(algorithm):
    values = world(6, 500, 1)[0]
    backwards = fitted(values).order[::-1]
    values[2] = 1
    model = fitted(values, Knowledge(tiers=[[f"v{node}"] for node in backwards]), algorithm=algorithm)
    assert model.order == backwards
    assert not model.coefficients[2].any()
    assert not model.coefficients[:, 2].any()


@ALGORITHMS
def test_the_public_call_orients_every_edge(algorithm):
    table, truth = whyso.simulate(10, 3000, "non-gaussian", seed=1)
    found = whyso.discover(table, method=LiNGAM(algorithm), resamples=0)
    assert whyso.compare(found, truth).shd == 0
    assert not found.notes


def test_gaussian_noise_gives_no_direction_and_a_note():
    found = whyso.discover(gaussian_table("a -> b"), method="lingam")
    assert edge_texts(found) == {"a -- b"}
    assert any("looks Gaussian" in note for note in found.notes)


def test_what_it_cannot_take_is_refused():
    with pytest.raises(whyso.OptionError, match="algorithm"):
        LiNGAM("fast")
    with pytest.raises(whyso.DataError, match="'soil'"):
        whyso.discover(gaussian_table("a -> b", 90).assign(soil=list("xyz") * 30), method="lingam")
    with pytest.raises(whyso.DataError, match="twice as many rows"):
        whyso.discover(np.random.default_rng(0).normal(size=(30, 20)), method=LiNGAM("ica"))


def test_out_of_time_it_gives_the_model_of_the_first_causes():
    class ThreeCauses(Run):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks > 3:
                raise Stopped

    chain = np.random.default_rng(0).uniform(size=(6, 2000)).cumsum(axis=0)
    rules = Rules.among(list("abcdef"), Knowledge(), None)
    model = fit_lingam(chain, rules, np.random.default_rng(0), ThreeCauses(1))
    assert model.parents == [[], [0], [1], [], [], []]
