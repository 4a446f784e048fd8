import json
import pickle

import numpy as np
import pandas as pd
import pytest

import whyso
from tests.inference import systems
from tests.inference.exact import ExactModel, random_admg
from whyso.inference.queries.parsing import parse
from whyso.inference.queries.vocabulary import Symbols

TUTORIAL = "soil -> plants -> insects -> birds; soil -> insects; plants -> birds"


def exact_table(model, rows=400_000):
    """Rows whose shares are the model's own, up to rounding."""
    joint = model.joint()
    cells = np.repeat(np.arange(joint.size), np.rint(joint.ravel() * rows).astype(int))
    return dict(zip(model.graph.nodes, np.unravel_index(cells, joint.shape), strict=True))


def truth(model, query):
    return model.truth(parse(query, Symbols(model.graph.nodes)))


def covers(answer, value):
    """Twice the interval, so that a fixed seed is no accident."""
    low, high = answer.interval
    return 1.5 * low - 0.5 * high <= value <= 1.5 * high - 0.5 * low


@pytest.mark.parametrize("seed", range(25))
def test_every_answer_on_a_random_graph_is_the_truth_or_bounds_it(seed):
    rng = np.random.default_rng(seed)
    graph = random_admg(rng, 4)
    world = ExactModel(graph, seed)
    model = whyso.fit(exact_table(world), graph)
    a, b, c, y = graph.topological_order()
    for query in (
        f"P({y}=1, {a}=0 | {c}>0)",
        f"E({y} | do({b}=1))",
        f"P({y}=1 | do({a}=0, {c}=1))",
        f"P({y}=1 | do({b}=1), {c}=0)",
        f"P({y}[{b}=1]=1 | {b}=0)",
        f"P({y}[{b}=1]=1, {b}=1 | {a}=0)",
        f"E({y}[{a}=1, {c}={c}[{a}=0]])",
    ):
        low, high = model.ask(query).bounds
        assert low - 2e-3 <= truth(world, query) <= high + 2e-3, query


@pytest.mark.parametrize("system", [systems.front_door, systems.napkin])
def test_hidden_causes_do_not_bias_a_discrete_answer(system):
    world = ExactModel(whyso.Graph(systems.GRAPHS[system]), seed=1, states=2)
    answer = whyso.fit(exact_table(world), world.graph).ask("P(y=1 | do(x=1))")
    assert answer.status == "identified"
    assert answer.value == pytest.approx(truth(world, "P(y=1 | do(x=1))"), abs=2e-4)
    assert abs(answer.value - truth(world, "P(y=1 | x=1)")) > 2e-3


@pytest.mark.parametrize("system", [systems.confounded, systems.front_door, systems.napkin])
def test_hidden_causes_do_not_bias_a_numeric_answer(system):
    model, done = whyso.fit(system(4000, 1), systems.GRAPHS[system]), system(10**6, 2, x=1.0)
    mean, chance = model.ask("E(y | do(x=1))"), model.ask("P(y>1 | do(x=1))")
    assert mean.status == "identified"
    assert covers(mean, done.y.mean())
    assert covers(chance, (done.y > 1).mean())
    assert not covers(model.ask("E(y | x=1)"), done.y.mean())
    assert model.sample(20_000, do={"x": 1}).y.mean() == pytest.approx(done.y.mean(), abs=0.15)


def test_conditions_on_effects_and_ranges():
    table, large = systems.confounded(3000, 3), systems.confounded(10**6, 4)
    model = whyso.fit(table, systems.GRAPHS[systems.confounded])
    assert covers(model.ask("E(z | y>2, y<=4)"), large.z[(large.y > 2) & (large.y <= 4)].mean())
    assert covers(model.ask("E(z | y=2)"), large.z[abs(large.y - 2) < 0.05].mean())
    assert covers(model.ask("P(x>0, y<0)"), ((large.x > 0) & (large.y < 0)).mean())


def test_natural_effects_and_the_effect_on_the_treated():
    table = systems.mediated(4000, 5)
    model = whyso.fit(table, systems.GRAPHS[systems.mediated])
    assert covers(model.ask("E(y[x=1, m=m[x=0]] - y[x=0])"), 0.5)
    assert covers(model.ask("E(y[x=1]) - E(y[x=1, m=m[x=0]])"), 1.5)
    assert covers(model.ask("E(y[x=1] - y[x=0] | x=1)"), 2 + 0.25 * table.z[table.x == 1].mean())


@pytest.fixture(scope="module")
def ladder():
    world = ExactModel(whyso.Graph(TUTORIAL), seed=3, states=2)
    return world, whyso.fit(world.sample(5000), TUTORIAL)


def test_a_counterfactual_that_sets_what_was_seen_equals_it(ladder):
    _, model = ladder
    assert model.ask("P(birds[plants=1]=1 | plants=1, birds=1)").value == 1
    assert model.ask("E(birds[plants=1] | plants=1, birds=0)").value == 0


def test_an_open_counterfactual_gets_a_value_only_under_a_named_assumption(ladder):
    _, model = ladder
    query = "P(birds[plants=1]=1 | plants=0, birds=0)"
    free, assumed = model.ask(query), model.ask(query, assume="rank-preserving")
    assert (free.status, free.value) == ("bounded", None)
    assert (assumed.status, assumed.bounds) == ("assumed", free.bounds)
    assert free.bounds[0] - 0.01 <= assumed.value <= free.bounds[1] + 0.01
    assert "rank-preserving" in str(assumed)
    rows = model.counterfactual({"plants": 0, "birds": 0}, do={"plants": 1})
    assert rows["P(birds=1)"][0] == pytest.approx(assumed.value, abs=0.04)


def test_shared_errors_cancel_in_arithmetic(ladder):
    _, model = ladder
    assert model.ask("P(birds=1 | soil=1) + P(birds=0 | soil=1)").interval == pytest.approx((1, 1))
    one, other = (model.ask(f"P(birds=1 | soil={soil})").value for soil in (0, 1))
    assert model.ask("2 * P(birds=1 | soil=0) / P(birds=1 | soil=1) - 1").value == pytest.approx(
        2 * one / other - 1
    )


def test_a_ratio_over_what_may_be_zero_has_no_ends():
    table = pd.DataFrame({"x": [0, 0, 1, 1] * 50 + [1], "y": [0, 1] * 100 + [1]})
    answer = whyso.fit(table, "x -> y").ask("1 / (P(y=1 | x=1) - P(y=1 | x=0))")
    assert answer.interval == (-np.inf, np.inf)
    assert json.loads(answer.to_json())["interval"] == [None, None]


def test_unoriented_links_give_the_range_and_a_pag_is_not_read_as_unconfounded():
    rng = np.random.default_rng(0)
    x = rng.random(5000) < 0.5
    table = pd.DataFrame({"x": x, "y": rng.random(5000) < 0.2 + 0.6 * x})
    query, seen, overall = "P(y=1 | do(x=1))", table.y[x].mean(), table.y.mean()
    assert whyso.fit(table, "x -- y").ask(query).bounds == pytest.approx((overall, seen))
    both = (table.x & table.y).mean()
    for graph in ("pag: x -> y", "x o-o y", "x -> y; x <-> y"):
        model = whyso.fit(table, graph)
        assert model.ask(query).bounds == pytest.approx((both, both + 1 - x.mean()), abs=1e-6)
        assert model.ask("P(y=1 | x=1)").value == pytest.approx(seen)
        with pytest.raises(whyso.WhysoError, match="ask"):
            model.sample(do={"x": 1})
    assert whyso.fit(table, "u -> x -> y; u -> y", hidden=["u"]).ask(query).status == "bounded"


@pytest.mark.parametrize(("scale", "offset"), [(1e-14, 0), (1, 1e10)])
def test_readings_differ_in_any_units(scale, offset):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    table = {"x": x > 0, "y": ((x > 0) + noise) * scale + offset}
    assert whyso.fit(table, "x -- y").ask("E(y | do(x=1))").status == "bounded"


def test_a_range_holds_the_interval_of_every_reading():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    table, query = {"x": x > 1, "y": noise}, "E(y | do(x=1)) - E(y | do(x=0))"
    assert whyso.fit(table, "x -- y").ask(query).interval == whyso.fit(table, "x -> y").ask(query).interval


def test_bounds_that_meet_are_not_called_unidentified():
    table = {"x": [True] * 40, "y": [0, 1] * 20}
    answer = whyso.fit(table, "x -> y; x <-> y").ask("P(y=1 | do(x=True))")
    assert answer.value == pytest.approx(0.5)
    assert "bounds meet" in " ".join(answer.notes)
    assert "not identified" not in str(answer)


def test_the_interval_widens_beyond_the_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    model = whyso.fit({"x": x, "y": x + rng.normal(size=2000)}, "x -> y")
    near, far = model.ask("E(y | do(x=1))"), model.ask("E(y | do(x=8))")
    assert not near.notes
    assert "outside the data" in far.notes[0]
    assert far.interval[0] < x.max() + 1


@pytest.mark.parametrize("is_discrete", [True, False])
def test_the_interval_widens_without_overlap(is_discrete):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=3000) if is_discrete else rng.normal(size=3000)
    x = (z <= 0) & (rng.random(3000) < 0.5)
    table = {"z": z, "x": x, "y": rng.random(3000) < 0.5}
    answer = whyso.fit(table, "z -> x -> y; z -> y").ask("P(y=1 | do(x=1))")
    assert "overlap" in " ".join(answer.notes)
    assert answer.interval[1] - answer.interval[0] > 0.4


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("P(size>1 | soil=rcih)", "Did you mean 'rich'"),
        ("P(szie>1)", "Did you mean 'size'"),
        ("P(size=1.5)", "continuous"),
        ("E(soil)", "no average"),
        ("P(soil>poor)", "no order"),
        ("P(soil)", "needs a value"),
        ("E(size | soil=poor, wet=1)", "probability zero"),
        ("E(size | do(wet=1), wet=0)", "probability zero"),
        ("E(size | size>1, size<0)", "probability zero"),
        ("E(size) / 0", "divides by zero"),
    ],
)
def test_a_query_without_an_answer_says_why(query, message):
    rng = np.random.default_rng(0)
    soil = rng.choice(["poor", "fair", "rich"], 300)
    table = {"soil": soil, "wet": (soil != "poor") & (rng.random(300) < 0.5), "size": rng.normal(size=300)}
    with pytest.raises(whyso.QueryError, match=message):
        whyso.fit(table, "soil -> wet -> size").ask(query)


def test_a_fit_says_what_is_wrong_with_its_graph():
    table = systems.confounded(100, 0)
    with pytest.raises(whyso.GraphError, match="cycle"):
        whyso.fit(table, "x -> y -> x")
    with pytest.raises(whyso.DataError, match=r"no column 'u'.*hidden"):
        whyso.fit(table, "u -> y")
    with pytest.raises(whyso.OptionError, match="not in the graph"):
        whyso.fit(table, "x -> y", mechanisms={"z": "linear"})


def test_units_order_threads_and_later_changes_to_the_table_make_no_difference():
    table, graph, query = systems.front_door(500, 0), systems.GRAPHS[systems.front_door], "E(y | do(x=0))"
    model = whyso.fit(table, graph, jobs=1)
    scaled = whyso.fit(table[["y", "m", "x"]].assign(m=table.m * 1e9, y=table.y + 1e9), graph, jobs=2)
    table.loc[:, "y"] = 0.0
    answer = model.ask(query)
    assert np.subtract(scaled.ask(query).interval, 1e9) == pytest.approx(answer.interval, abs=0.02)
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_gaps_cost_each_mechanism_only_its_own_rows():
    table = systems.confounded(2000, 0)
    model = whyso.fit(table.mask(np.random.default_rng(0).random(table.shape) < 0.1), "z -> x -> y; z -> y")
    assert "no gap" in model.notes[-1]
    assert covers(model.ask("E(y | do(x=1))"), np.sin(1) + 0.5)
