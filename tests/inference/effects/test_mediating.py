import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

import whyso


def mediated(table, treatment="linear", outcome="linear", **options):
    covariates, mediators = ([name for name in table if name[0] == kind] for kind in "xm")
    learner = {"treatment": treatment, "outcome": outcome}
    return whyso.effect(table, "t", "y", adjust=covariates, mediator=mediators, learner=learner, **options)


def draw(rows, push=0.8):
    """E(y[t=a, m=m[t=b]]) is a + (1 + a / 2) * push * b."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    t = rng.random(rows) < expit(0.7 * x)
    m = push * t + 0.5 * x + rng.normal(size=rows)
    return {"x": x, "t": t, "m": m, "y": t + (1 + t / 2) * m + x + rng.normal(size=rows)}


def is_near(answer, truth, widest):
    return abs(answer.value - truth) < 3 * answer.standard_error < 3 * widest


def test_direct_and_indirect_add_up_to_the_total():
    table = draw(1500)
    found = mediated(table, "auto", "auto")
    assert is_near(found.direct, 1, 0.12)
    assert is_near(found.indirect, 1.2, 0.12)
    assert found.notes == ()
    model = whyso.fit(table, "x -> t -> m -> y; x -> m; x -> y; t -> y")
    assert is_near(model.ask("E(y[t=0, m=m[t=1]] | x>0)"), 0.8 + 1.5 * 0.798, 0.15)
    added = model.ask(f"{found.direct.query} + {found.indirect.query}")
    assert added.interval == pytest.approx(found.interval)


@pytest.mark.parametrize("wrong", [{"treatment": DummyClassifier()}, {"outcome": DummyRegressor()}])
def test_either_side_may_be_wrong(wrong):
    assert is_near(mediated(draw(20_000), **wrong).direct, 1, 0.08)


def test_three_arms_and_two_mediators():
    rng = np.random.default_rng(1)
    t = rng.integers(3, size=3000)
    m1, m2 = 0.4 * t + rng.normal(size=3000), rng.random(3000) < 0.2 + 0.2 * t
    found = mediated(
        {"t": t, "m1": m1, "m2": m2, "y": t + m1 + 2 * m2 + rng.normal(size=3000)}, contrast=(2, 1)
    )
    assert is_near(found.direct, -1, 0.1)
    assert is_near(found.indirect, -0.8, 0.1)


@pytest.mark.parametrize(("population", "truth"), [("all", 1), ("treated", 1.3)])
def test_it_gives_the_front_door_formula(population, truth):
    rng = np.random.default_rng(2)
    hidden = rng.normal(size=4000)
    t = rng.random(4000) < expit(2 * hidden)
    m = t + rng.normal(size=4000)
    table = {"t": t, "m": m, "y": m * (1 + hidden / 2) + 2 * hidden + rng.normal(size=4000)}
    found = whyso.effect(table, "t", "y", graph="t -> m -> y; t <-> y", population=population)
    assert is_near(found, truth, 0.1)


def test_a_mediator_that_gives_the_treatment_away_widens_and_says_so():
    direct = mediated(draw(1000, push=8)).direct
    assert "Poor overlap" in direct.notes[0]
    assert direct.standard_error > 0.8
