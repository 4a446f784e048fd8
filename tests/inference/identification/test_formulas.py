from collections import Counter

import numpy as np
import pytest

from tests.inference.exact import ExactModel, random_admg
from tests.inference.identification.oracles import KINDS, evaluate, follow, read
from tests.inference.identification.trials import trial
from whyso.graphs.graph import Graph
from whyso.inference.identification import writing
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.formulas import query_formula
from whyso.inference.identification.identify import identify
from whyso.inference.identification.plans import plan_for

FRONT_DOOR = "x -> m -> y; x <-> y"
NAPKIN = "w -> z -> x -> y; w <-> x; w <-> y"
TWO_NAPKINS = "a -> b -> w -> z -> x -> y; w <-> x; w <-> y; a <-> w; a <-> z"


@pytest.mark.parametrize(("seeds", "longest"), [(range(200), 8), (range(200, 260), 0)])
def test_formulas_and_plans_equal_the_enumerated_truth(monkeypatch, seeds, longest):
    monkeypatch.setattr(writing, "_LONGEST_INLINE", longest)
    trials = {seed: trial(seed) for seed in seeds}
    assert [(seed, kind) for seed, own in trials.items() for kind in KINDS if own[kind, "wrong"]] == []
    counts = sum(trials.values(), Counter())
    assert all(0 < counts[kind, "observations"] < counts[kind, "asked"] for kind in KINDS)


@pytest.mark.parametrize(
    ("graph", "query", "formula"),
    [
        ("x -> y", "P(y | do(x))", "P(y | x)"),
        ("y -> x", "P(y | do(x))", "P(y)"),
        ("z -> x; z -> y", "E(y | do(x=1))", "E(y)"),
        ("x -> y; x <-> y", "P(y>3 | x=1)", "P(y>3 | x=1)"),
        ("z -> x -> y; z -> y", "P(y | do(x))", "Σ_z P(y | x, z) P(z)"),
        ("z -> x -> y; z -> y; w -> z", "E(y | do(x=1), w=a)", "Σ_z E(y | x=1, z) P(z | w=a)"),
        ("z -> x -> y; z -> y", "E(y[x=1] | x=0)", "Σ_z E(y | x=1, z) P(z | x=0)"),
        (FRONT_DOOR, "P(y | do(x))", "Σ_m P(m | x) Σ_x' P(y | m, x') P(x')"),
        ("x -> a -> m -> y; x <-> y", "P(y | do(x))", "Σ_a P(a | x) Σ_x' P(y | a, x') P(x')"),
        (FRONT_DOOR, "E(y[x=1] | x=0)", "Σ_m E(y | m, x=0) P(m | x=1)"),
        (NAPKIN, "P(y | do(x))", "[Σ_w P(y, x | z, w) P(w)] / [Σ_w P(x | z, w) P(w)], for any z"),
        ("x -> m -> y; x -> y", "E(y[x=1, m=m[x=0]])", "Σ_m E(y | m, x=1) P(m | x=0)"),
        ("x -> y", "(E(y | do(x=1)) - E(y)) / (2 * E(y))", "[E(y | x=1) - E(y)] / [2 * E(y)]"),
        ("x -> y; x <-> y", "P(y[x=1]=1, x=1)", "P(y=1, x=1)"),
        ("x -> y; x <-> y", "E(y[x=1] | x=1, y=3)", "3"),
        ("x -> y; x <-> y", "P(y=1, x=1 | do(x=0))", "0"),
        ("x -> y; x -> m; m <-> y", "E(y[x=1, m=m[x=0]])", "E(y | x=1)"),
    ],
)
def test_textbook_forms(graph, query, formula):
    graph = Graph(graph)
    assert str(identify(graph, query).formula) == str(query_formula(graph, read(graph, query))) == formula


@pytest.mark.parametrize("longest", [0, 8])
@pytest.mark.parametrize("text", [FRONT_DOOR, NAPKIN, TWO_NAPKINS])
def test_bare_names_stand_for_every_value(monkeypatch, text, longest):
    monkeypatch.setattr(writing, "_LONGEST_INLINE", longest)
    graph = Graph(text)
    model, diagram = ExactModel(graph, 3, states=2), Diagram.of(graph)
    formula = query_formula(graph, read(graph, "P(y | do(x))"))
    for x, y, arbitrary in np.ndindex(2, 2, 2):
        term = read(graph, f"P(y={y} | do(x={x}))")
        assert evaluate(formula, model, {"x": x, "y": y}, arbitrary) == pytest.approx(model.truth(term))
        assert follow(plan_for(diagram, term), model) == pytest.approx(model.truth(term))


def test_hiding_nodes_keeps_the_truth():
    found = 0
    for seed in range(60):
        graph = random_admg(np.random.default_rng(seed), 6, hidden=0.1)
        first, x, middle, *_, y = graph.topological_order()
        text, model = f"P({y}=1 | do({x}=1))", ExactModel(graph, seed, states=2)
        if formula := identify(graph, text, hidden=[first, middle]).formula:
            found += 1
            assert first not in str(formula)
            assert middle not in str(formula)
            assert evaluate(formula, model) == pytest.approx(model.truth(read(graph, text)))
    assert 20 < found < 60


def test_long_stages_are_named():
    chain = [f"w{number}" for number in range(30)]
    graph = f"{' -> '.join(chain)} -> z -> x -> y; {' <-> '.join(chain)} <-> x; w0 <-> y"
    first, definition = str(identify(graph, "P(y | do(x))").formula).split("\n")
    assert first == "Q1(y | x)"
    assert definition.startswith("where Q1(w0, ")


def test_latex_keeps_names_as_text():
    formula = identify(Graph([("a_b $", r"\input{c}")]), r'P("\\input{c}">=2 | do("a_b $"=on))').formula
    assert formula.latex == (r"P(\mathrm{\backslash{}input\{c\}} \ge 2 \mid \mathrm{a\_b\ \$} = \mathrm{on})")
    assert (
        identify(NAPKIN, "P(y | do(x))").formula._repr_latex_().startswith(r"$\displaystyle \frac{\sum_{w}")
    )
