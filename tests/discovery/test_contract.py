"""What every method must do, whatever its statistics."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest

import whyso
from tests.worlds import edge_texts, gaussian_table
from whyso import Knowledge
from whyso.discovery.catalogue import METHODS

TRUTH = whyso.Graph("a -> c; b -> c; c -> d; d -> e; f -> g")


def shaped_table(graph, rows=1000, *, noise, effect):
    graph = whyso.Graph(graph) if isinstance(graph, str) else graph
    rng, columns = np.random.default_rng(0), {}
    for node in graph.topological_order():
        columns[node] = noise(rng, rows) + sum(effect(columns[parent]) for parent in graph.parents(node))
    return pd.DataFrame({name: columns[name] for name in sorted(columns)})


WORLDS = {
    "lingam": partial(
        shaped_table, noise=lambda rng, rows: rng.uniform(-2, 2, rows), effect=lambda x: 0.8 * x
    ),
    "cam": partial(
        shaped_table,
        noise=lambda rng, rows: rng.normal(size=rows),
        effect=lambda x: 0.6 * x + 1.5 * np.cos(x),
    ),
}

SMALL = {"cgnn": whyso.methods.CGNN(refine=False, steps=25, rows=256, trainings=1)}


@pytest.fixture(params=[*METHODS, pytest.param(whyso.methods.Auto(hidden=True), id="hidden")])
def discover(request):
    def run(data, **options):
        return whyso.discover(
            data, method=SMALL.get(request.param, request.param), **{"resamples": 4, **options}
        )

    return run


@pytest.fixture
def world(request):
    """Draws a table from a graph. LiNGAM and CAM can order columns only under their own assumptions."""
    return WORLDS.get(request.node.callspec.params["discover"], gaussian_table)


@pytest.fixture
def table(world):
    return world(TRUTH, rows=800)


def links(found):
    return {frozenset((edge.source, edge.target)) for edge in getattr(found, "graph", found).edges}


def same(one, other):
    return one.graph == other.graph and one.confidences == pytest.approx(other.confidences)


def test_finds_the_links_and_what_colliders_imply(discover, table):
    found = discover(table)
    assert links(found) == links(TRUTH)
    if isinstance(found.method, whyso.methods.Pairwise):
        # It sees no colliders, and two linear Gaussian columns alone show no direction.
        assert max(found.confidences.values()) < 0.8
    elif isinstance(found.method, whyso.methods.CGNN):
        # Training this brief shows no direction; test_cgnn.py has the colliders.
        assert max(found.confidence("f", "g"), found.confidence("g", "f")) < 0.8
    elif isinstance(found.method, whyso.methods.LiNGAM | whyso.methods.CAM):
        assert edge_texts(found) == edge_texts(TRUTH)
    else:
        assert {"c -> d", "d -> e"} <= edge_texts(found)
        assert found.confidence("f", "g") == found.confidence("g", "f")


def test_column_order_and_names_make_no_difference(discover):
    table, _ = whyso.simulate(10, 300, "linear", seed=3)
    found = discover(table)
    assert same(found, discover(table[table.columns[::-1]]))
    mirrored = dict(zip(table.columns, table.columns[::-1], strict=True))
    renamed = discover(table.rename(columns=mirrored))
    assert links(renamed) == {frozenset(map(mirrored.get, link)) for link in links(found)}


def test_row_order_makes_no_difference(discover, table):
    assert same(discover(table), discover(table.sort_values("c")))


@pytest.mark.parametrize(
    "change", [lambda x: x * 1e9, lambda x: x + 1e9, lambda x: x * 1e-200, lambda x: x * 1e200]
)
def test_units_make_no_difference(discover, table, change):
    assert same(discover(table), discover(table.assign(c=change(table.c))))


def test_threads_make_no_difference(discover):
    table, _ = whyso.simulate(14, 300, "linear", degree=5, seed=1)
    for resamples in (0, 4):
        one, *others = (discover(table, jobs=jobs, resamples=resamples) for jobs in (1, 2, 5))
        assert all(other.to_dict() == one.to_dict() for other in others)


def test_hash_seed_makes_no_difference(tmp_path):
    program = (
        "import whyso; from whyso.discovery.catalogue import METHODS\n"
        "table = whyso.simulate(8, 300, 'linear', seed=2)[0]\n"
        f"from whyso.methods import CGNN; small = {SMALL!r}\n"
        "for name in METHODS:\n"
        "    print(whyso.discover(table, method=small.get(name, name), resamples=2).to_json())"
    )
    # The second process reuses what JAX compiled for the first.
    shared = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env={**os.environ, **shared, "PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("extra", "word"),
    [
        (lambda t: 7.0, "constant"),
        (lambda t: np.nan, "empty"),
        (lambda t: 3 * t.c - 1, "'c'"),
        (lambda t: t.a + t.e + t.g, " + "),
    ],
)
def test_a_redundant_column_is_a_lone_node_and_changes_nothing(discover, table, extra, word):
    found = discover(table.assign(total=extra(table)))
    assert "total" in found.graph.nodes
    assert edge_texts(found) == edge_texts(discover(table))
    assert any("'total'" in note and word in note for note in found.notes)


def test_identifiers_are_left_out(discover, table):
    found = discover(table.assign(sample=[f"S{row}" for row in range(len(table))]))
    assert same(found, discover(table))
    assert any("'sample'" in note for note in found.notes)


def test_scattered_gaps_do_not_cost_the_rows(discover, table):
    rng = np.random.default_rng(0)
    wide = table.join(pd.DataFrame(rng.normal(size=(len(table), 20))).add_prefix("noise"))
    found = discover(wide.mask(rng.random(wide.shape) < 0.1), resamples=2)
    assert links(TRUTH) <= links(found)
    assert len(links(found)) <= len(TRUTH.edges) + 2
    assert found.rows == len(table)
    assert any("800 of 800 rows" in note for note in found.notes)


def test_a_column_that_is_constant_or_empty_within_a_subsample(discover, table):
    rare = table.assign(rare=np.arange(len(table)) == 5, sparse=np.nan)
    rare.loc[:2, "sparse"] = [0.1, 0.7, 0.3]
    assert links(discover(rare, resamples=6)) == links(TRUTH)


def test_ten_rows_are_refused(discover, table):
    with pytest.raises(whyso.DataError, match="at least 20 rows"):
        discover(table.head(10))


def test_more_columns_than_rows_give_no_confident_nonsense(discover):
    found = discover(np.random.default_rng(0).normal(size=(30, 60)), resamples=8)
    assert max(found.confidences.values(), default=0) < 0.9


def test_required_edges_are_always_there(discover, table):
    knowledge = Knowledge(required=[("g", "a"), ("d", "c"), ("e", "level"), ("level", "b")])
    found = discover(table.assign(level=1.0), knowledge=knowledge)
    assert all(found.confidence(*arrow) == 1 for arrow in knowledge.required)
    assert {"g -> a", "d -> c", "e -> level", "level -> b"} <= edge_texts(found)


def test_forbidden_edges_and_tiers_are_never_violated(discover, table):
    knowledge = Knowledge(forbidden=[("c", "d"), ("a", "c"), ("c", "a")], tiers=[["g", "e"], ["f"], ["d"]])
    found = discover(table, knowledge=knowledge)
    assert not any(knowledge.forbids(cause, effect) for cause, effect, _ in found.confidences)
    # With hidden causes, a tier rules out f -> g but not f <-> g.
    assert found.confidence("g", "f") + found.confounding("g", "f") == 1


def test_forbidding_an_absent_link_invents_no_collider(discover, world):
    chain = world("a -> b -> c")
    assert same(discover(chain, knowledge=Knowledge(forbidden=[("a", "c"), ("c", "a")])), discover(chain))


def test_a_skeleton_fixes_the_links(discover, table):
    skeleton = whyso.Graph("a -- c; b -- c; c -- d; a -- g")
    assert links(discover(table, skeleton=skeleton)) == links(skeleton)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knowledge": Knowledge(required=[("A", "b")])}, "Did you mean 'a'"),
        ({"skeleton": "a -- cc"}, "Did you mean 'c'"),
        ({"skeleton": "a -- c", "knowledge": Knowledge(required=[("a", "b")])}, "skeleton does not link"),
        (
            {"skeleton": "a -- c", "knowledge": Knowledge(forbidden=[("a", "c"), ("c", "a")])},
            "both directions",
        ),
        (
            {
                "skeleton": "a -- b -- c -- a",
                "knowledge": Knowledge(forbidden=[("a", "b"), ("b", "c"), ("c", "a")]),
            },
            "force a cycle",
        ),
        ({"resamples": -1}, "resamples"),
        ({"seed": 0.5}, "seed"),
        ({"jobs": 0}, "jobs"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_options_name_their_cause(discover, table, options, message):
    with pytest.raises(whyso.WhysoError, match=message):
        discover(table, **options)


def test_the_time_limit_returns_a_marked_result(discover, table):
    found = discover(table, resamples=10_000, time_limit=0.2, knowledge=Knowledge(required=[("g", "a")]))
    assert not found.complete
    assert found.resamples < 10_000
    assert "g -> a" in edge_texts(found)
    assert any("time limit" in note for note in found.notes)


def test_ctrl_c_stops_the_threads(discover, table):
    discover(table, resamples=0)
    before = set(threading.enumerate())
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        discover(whyso.simulate(60, 2000, "linear")[0], resamples=10_000)
    deadline = time.monotonic() + 30
    while set(threading.enumerate()) - before and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not set(threading.enumerate()) - before


def test_the_input_is_not_changed(discover, table):
    gappy = table.mask(table > 2)
    copy = gappy.copy()
    discover(gappy)
    pd.testing.assert_frame_equal(gappy, copy)
