from itertools import islice, product

import numpy as np
import pytest
from scipy.optimize import linprog

from tests.inference.bounds.enumerated import (
    Enumerated,
    instrumented_joint,
    random_questions,
    weighted_terms,
)
from tests.inference.exact import ExactModel
from whyso.graphs.graph import Graph
from whyso.inference.bounds.bounding import bound
from whyso.inference.bounds.cells import cells_for
from whyso.inference.queries.parsing import parse
from whyso.inference.queries.tree import Comparison, Value
from whyso.inference.queries.vocabulary import Columns
from whyso.runtime.errors import QueryError
from whyso.tables.table import Column

BOW = "x -> y; x <-> y"
INSTRUMENT = "z -> x; x -> y; x <-> y"
EFFECT = "E(y | do(x=1)) - E(y | do(x=0))"
PN, PS, PNS = "P(y[x=0]=0 | x=1, y=1)", "P(y[x=1]=1 | x=0, y=0)", "P(y[x=1]=1, y[x=0]=0)"
XY = np.array([[0.35, 0.15], [0.1, 0.4]])


def ends(span):
    return pytest.approx((span.low.value, span.high.value), abs=1e-7)


def exact(graph, seed=0, states=2):
    model = ExactModel(Graph(graph), seed, states)
    return model, Enumerated(model.graph.nodes, model.joint())


@pytest.mark.parametrize(("monotone", "count"), [(None, 150), ("increasing", 60)])
def test_the_truth_lies_inside_on_random_graphs(monotone, count):
    informative = 0
    for model, evaluator, diagram, weighted, truth in islice(random_questions(0, bool(monotone)), count):
        span, trivial = bound(evaluator, diagram, weighted, monotone), bound(evaluator, None, weighted, None)
        assert span.low.value - 1e-7 <= truth <= span.high.value + 1e-7, (model.graph, weighted)
        informative += span.high.value - span.low.value < trivial.high.value - trivial.low.value - 1e-6
    assert informative > 0.6 * count


def test_manski():
    evaluator = Enumerated("xy", XY)
    assert ends(evaluator.ask(BOW, "P(y=1 | do(x=1))")) == (0.4, 0.9)
    assert ends(evaluator.ask(BOW, EFFECT)) == (-0.25, 0.75)
    assert ends(evaluator.ask(BOW, EFFECT, "increasing")) == (0, 0.75)
    assert ends(evaluator.ask(None, EFFECT)) == (-1, 1)


def test_manski_on_a_numeric_outcome():
    numbers, joint = (
        np.array([-3e6, 1e5, 7e5, 2e6, 9e6]),
        np.random.default_rng(0).dirichlet([1] * 10).reshape(2, 5),
    )
    evaluator = Enumerated("xy", joint, numbers={"y": numbers})
    span = evaluator.ask(BOW, "E(y | do(x=1))")
    expected = joint[1] @ numbers + joint[0].sum() * numbers[[0, -1]]
    assert [span.low.value, span.high.value] == pytest.approx(expected, abs=500)
    assert span.is_sharp
    assert "observed range" in span.notes[-1]
    assert ends(evaluator.ask(BOW, "P(y>1e6 | do(x=1))")) == (joint[1, 3:].sum(), 1 - joint[1, :3].sum())


def balke_pearl_floor(p):
    """The least average effect, from P(y, x | z) in that order of axes."""
    return max(
        p[1, 1, 1] + p[0, 0, 0] - 1,
        p[1, 1, 0] + p[0, 0, 1] - 1,
        p[1, 1, 0] - p[1, 1, 1] - p[1, 0, 1] - p[0, 1, 0] - p[1, 0, 0],
        p[1, 1, 1] - p[1, 1, 0] - p[1, 0, 0] - p[0, 1, 1] - p[1, 0, 1],
        -p[0, 1, 1] - p[1, 0, 1],
        -p[0, 1, 0] - p[1, 0, 0],
        p[0, 0, 1] - p[0, 1, 1] - p[1, 0, 1] - p[0, 1, 0] - p[0, 0, 0],
        p[0, 0, 0] - p[0, 1, 0] - p[1, 0, 0] - p[0, 1, 1] - p[0, 0, 1],
    )


@pytest.mark.parametrize("seed", range(10))
def test_balke_pearl(seed):
    joint = instrumented_joint(np.random.default_rng(seed), strength=0.5) ** (1 + seed % 2 / 4)
    p = (joint / joint.sum((1, 2), keepdims=True)).T
    evaluator = Enumerated("zxy", joint / joint.sum())
    span = evaluator.ask(INSTRUMENT, EFFECT)
    assert ends(span) == (balke_pearl_floor(p), -balke_pearl_floor(p[::-1]))
    assert span.is_sharp
    given = evaluator.ask(INSTRUMENT, "E(y | do(x=1), z=1) - E(y | do(x=0), z=1)")
    assert ends(given) == (span.low.value, span.high.value)


@pytest.mark.parametrize("graph", ["x -> y", "x -> m; m -> y; x <-> y", "w -> x; w -> y; x -> y"])
@pytest.mark.parametrize("seed", range(3))
def test_tian_pearl(graph, seed):
    model, evaluator = exact(graph, seed)

    def truth(text):
        return model.truth(parse(text, Columns(evaluator.columns)))

    y0, y1 = (truth(f"P(y=1 | do(x={x}))") for x in (0, 1))
    p = np.array([[truth(f"P(x={x}, y={y})") for y in (0, 1)] for x in (0, 1)])
    y = p[:, 1].sum()
    expected = {
        PN: (max(0, (y - y0) / p[1, 1]), min(1, (1 - y0 - p[0, 0]) / p[1, 1])),
        PS: (max(0, (y1 - y) / p[0, 0]), min(1, (y1 - p[1, 1]) / p[0, 0])),
        PNS: (max(0, y1 - y0, y - y0, y1 - y), min(y1, 1 - y0, p.trace(), y1 - y0 + 1 - p.trace())),
    }
    for text, (low, high) in expected.items():
        span = evaluator.ask(graph, text)
        assert low - 1e-7 <= span.low.value <= truth(text) + 1e-7
        assert truth(text) - 1e-7 <= span.high.value <= high + 1e-7
        assert "w" in graph or ends(span) == (low, high)


def by_response_functions(graph, evaluator, text, monotone):
    """The extremes over all distributions of the response functions of y, and of x if they are confounded."""
    graph, names, joint = Graph(graph), evaluator.names, evaluator.joints[0]
    size = dict(zip(names, joint.shape, strict=True))
    free = ["x", "y"] if any(edge.mark == "<->" for edge in graph.edges) else ["y"]

    def functions(name):
        shape = [size[parent] for parent in graph.parents(name)]
        every = np.array(list(product(range(size[name]), repeat=int(np.prod(shape))))).reshape(-1, *shape)
        if monotone and name == "y":
            steps = np.diff(every, axis=1 + list(graph.parents("y")).index("x"))
            return every[(steps >= 0).reshape(len(every), -1).all(1)]
        return every

    tables = {name: functions(name) for name in free}
    picks = dict(
        zip(free, np.indices([len(tables[name]) for name in free]).reshape(len(free), -1), strict=True)
    )
    count, roots = len(picks["y"]), [name for name in names if name not in free]
    weighted = weighted_terms(parse(text, Columns(evaluator.columns)))
    above, below, rows, targets = np.zeros(count), np.zeros(count), [], []

    def value(name, world, case):
        if name in dict(world) or name in case:
            return np.full(count, dict(world)[name].code if name in dict(world) else case[name])
        return tables[name][(picks[name], *(value(parent, world, case) for parent in graph.parents(name)))]

    def worth(events, case):
        values = [(value(*variable, case), test) for variable, test in events]
        return np.prod([test.holds(own) if test else own for own, test in values], axis=0)

    for states in product(*(range(size[name]) for name in roots)):
        case = dict(zip(roots, states, strict=True))
        part = joint[tuple(case.get(name, slice(None)) for name in names)]
        seen = np.ravel_multi_index([value(name, (), case) for name in names if name in free], part.shape)
        rows += list(seen == np.arange(part.size)[:, None])
        targets += list(part.ravel() / part.sum())
        chance = part.sum() * worth(weighted[0][1].given, case)
        below += chance
        above += chance * sum(weight * worth(term.wanted, case) for weight, term in weighted)
    # Charnes and Cooper's change of variables makes the ratio linear.
    matrix = np.vstack([np.array(rows) - np.array(targets)[:, None], below])
    sides = np.append(np.zeros(len(rows)), 1)
    return [sign * linprog(sign * above, A_eq=matrix, b_eq=sides).fun for sign in (1, -1)]


def increasing_model(graph, states):
    model = ExactModel(Graph(graph), 3, states)
    model._tables["y"].sort(axis=list(model.graph.parents("y")).index("x"))
    return model


@pytest.mark.parametrize(
    ("graph", "states"),
    [
        ("x -> y", {"x": 3, "y": 3}),
        ("w -> x; w -> y; x -> y", 2),
        (BOW, {"x": 3, "y": 3}),
        (f"{BOW}; w -> y", 2),
        (INSTRUMENT, {"z": 3, "x": 2, "y": 3}),
        (INSTRUMENT, {"z": 2, "x": 3, "y": 2}),
        (f"{INSTRUMENT}; w -> x; w -> y; w -> z", 2),
        (f"{INSTRUMENT}; v -> x", 2),
    ],
)
@pytest.mark.parametrize("monotone", [None, "increasing"])
def test_sharp_bounds_match_the_response_functions(graph, states, monotone):
    model = increasing_model(graph, states) if monotone else ExactModel(Graph(graph), 3, states)
    evaluator = Enumerated(model.graph.nodes, model.joint())
    for text in (EFFECT, PN, PNS, "P(y[x=1]=1 | y[x=0]=0)", "E(y[x=0] | y>0)"):
        span = evaluator.ask(graph, text, monotone)
        low, high = by_response_functions(graph, evaluator, text, monotone)
        assert span.low.value - 1e-6 <= low <= high + 1e-6 <= span.high.value + 2e-6
        assert span.is_sharp or ("<->" not in graph and "y>0" in text)
        assert not span.is_sharp or ends(span) == (low, high), text


def test_bounds_that_ignore_a_mediator_are_not_called_sharp():
    assert not exact("x -> m; m -> y")[1].ask("x -> m; m -> y", PN).is_sharp


def test_monotone_response_gives_the_excess_risk_ratio():
    span = Enumerated("xy", XY).ask("x -> y", PN, "monotone")
    assert span.is_point
    assert span.low.value == pytest.approx(1 - 0.3 / 0.8)
    assert "never lowers y" in span.notes[0]
    falling = Enumerated("xy", XY[::-1], rows=2000)
    assert "never raises y" in falling.ask("x -> y", PN, "monotone").notes[0]
    with pytest.raises(QueryError, match="contradict"):
        falling.ask("x -> y", PN, "increasing")


def test_noise_alone_does_not_refute_monotone_response():
    for seed in range(10):
        span = Enumerated("xy", np.full((2, 2), 0.25), 500, seed).ask("x -> y", PN, "increasing")
        assert span.is_point
        assert 0.03 < span.low.standard_error < 0.2


def test_labels_without_order_cannot_respond_monotonely():
    evaluator = Enumerated("xy", np.full((2, 3), 1 / 6))
    evaluator.columns["y"] = Column("y", "categorical", np.empty(0), ("a", "b", "c"))
    with pytest.raises(QueryError, match="no order"):
        evaluator.ask(BOW, "P(y=a | do(x=1))", "increasing")


def test_a_binary_treatment_gives_the_effect_on_the_treated():
    graph = "w -> z; z -> x; x -> y; w <-> x; w <-> y"
    model, evaluator = exact(graph)
    span = evaluator.ask(graph, "E(y[x=0] | x=1)")
    assert span.is_point
    assert span.low.value == pytest.approx(model.truth(parse("E(y[x=0] | x=1)", Columns(evaluator.columns))))


def test_a_broken_instrument_is_dropped():
    joint = np.array([[[0.4, 0.02], [0.04, 0.04]], [[0.02, 0.4], [0.04, 0.04]]])
    evaluator = Enumerated("zxy", joint, rows=2000)
    span = evaluator.ask(INSTRUMENT, EFFECT)
    assert span.high.value - span.low.value == pytest.approx(1)
    assert not span.is_sharp
    assert "instrumental inequalities" in span.notes[-1]


def test_a_point_condition_on_a_continuous_outcome():
    numbers = np.linspace(0, 1, 33)
    evaluator = Enumerated("xy", np.full((2, 33), 1 / 66), numbers={"y": numbers})
    assert ends(evaluator.ask(BOW, "E(y[x=1] | x=0, y=0.125)", "increasing")) == (0.125, 1)


def test_many_worlds_are_bounded_apart():
    evaluator = Enumerated("xy", np.full((16, 2), 1 / 32))
    span = evaluator.ask("x -> y", "P(" + ", ".join(f"y[x={x}]=1" for x in range(16)) + ")")
    assert ends(span) == (0, 0.5)
    assert not span.is_sharp


def test_rounding_keeps_the_mean_and_the_comparisons():
    rng = np.random.default_rng(0)
    values, test = rng.lognormal(size=200_000), Comparison(">", Value(2.0, "2"))
    cells = cells_for(Column("y", "numeric", values), [test], is_averaged=True, detail=8)
    assigned = cells.assign(values, rng.random(len(values)))
    assert cells.numbers[assigned].mean() == pytest.approx(values.mean(), abs=0.03)
    assert (test.holds(cells.examples[assigned]) == test.holds(values)).all()


def test_intervals_cover_the_bounds():
    joint = instrumented_joint(np.random.default_rng(1), outcomes=4)
    numbers = {"y": np.array([0, 1, 2.5, 7])}
    true = Enumerated("zxy", joint, numbers=numbers).ask(INSTRUMENT, EFFECT)
    spans = [Enumerated("zxy", joint, 2000, seed, numbers).ask(INSTRUMENT, EFFECT) for seed in range(20)]
    lows, highs = np.array([span.interval() for span in spans]).T
    assert np.mean((lows <= true.low.value) & (true.high.value <= highs)) >= 0.85
    assert np.mean(highs - lows) < true.high.value - true.low.value + 1
