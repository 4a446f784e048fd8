import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import whyso
from benchmarks import effect_coverage as worlds
from tests.inference import systems
from whyso.cli import main

MEDIATED = systems.GRAPHS[systems.mediated]


def near(answer, truth):
    """Within twice the interval, so that a fixed seed is no accident."""
    low, high = answer.interval
    return high - low < 2 and 1.5 * low - 0.5 * high <= truth <= 1.5 * high - 0.5 * low


def same(one, other):
    return (one.status, one.value, one.interval) == (other.status, other.value, other.interval)


@pytest.fixture(scope="module")
def table():
    frame = systems.mediated(1000, 0).set_axis(range(5, 1005))
    frame.loc[frame.index[:20], "y"] = np.nan
    frame.loc[frame.index[20:30], "x"] = np.nan
    return frame.assign(junk=np.inf)


@pytest.fixture(scope="module")
def model(table):
    return whyso.fit(table, MEDIATED)


@pytest.fixture(scope="module")
def found(table):
    return whyso.effect(table, "x", "y", graph=MEDIATED, by="z", mediator="m", placebo=True)


def test_adjustment_leaves_the_mediator_alone_and_splits_the_effect(found):
    assert (found.strategy.name, found.strategy.covariates, found.rows) == ("adjustment", ("z",), 970)
    assert "Dropped 30 of 1,000" in " ".join(found.notes)
    for answer, truth in ((found, 2), (found.direct, 0.5), (found.indirect, 1.5), (found.placebo, 0)):
        assert near(answer, truth)
    assert found.direct.value + found.indirect.value == pytest.approx(found.value)
    assert found.balance.before[0] > 0.6
    assert abs(found.balance.after[0]) < 0.15


def test_ask_gives_the_very_same_answers(table, model, found):
    treated = whyso.effect(table, "x", "y", graph=MEDIATED, population="treated", jobs=1)
    assert same(treated, model.ask("E(y[x=1] - y[x=0] | x=1)"))
    assert same(found, model.ask("E(y | do(x=1)) - E(y | do(x=0))"))
    assert same(found, whyso.effect(table, "x", "y", adjust=["z"]))
    assert same(found.direct, model.ask(found.direct.query))
    group = found.subgroups.iloc[1]
    assert model.ask(f"E(y[x=1] - y[x=0] | {group.group})").value == group.effect


def test_opposite_events_add_up_to_one(model):
    assert model.ask("P(y>3 | do(x=1)) + P(y<=3 | do(x=1))").interval == pytest.approx((1, 1))
    assert near(model.ask("P(y>3 | do(x=1))"), (systems.mediated(10**5, 1, x=1).y > 3).mean())


def test_individual_effects_follow_the_covariates_and_line_up_with_the_input():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, 600))
    t = rng.random(600) < expit(z)
    frame = pd.DataFrame({"z": z, "t": t, "y": z + t * (1 + 2 * z) + noise}, index=rng.permutation(600))
    frame.iloc[:9, 2] = np.nan
    found = whyso.effect(frame, "t", "y", adjust="z")
    frame.loc[:, "z"], truth = 0.0, 1 + 2 * frame.z
    assert found.individual.index.equals(frame.index)
    assert np.std(found.individual - truth) < 0.3
    new = found.predict({"z": [-1, 1]})
    assert new.effect.tolist() == pytest.approx([-1, 3], abs=0.5)
    assert (new.low < new.effect).all()


def test_a_dose_gets_a_slope_and_a_curve():
    table, graph = systems.confounded(1000, 0), systems.GRAPHS[systems.confounded]
    found = whyso.effect(table, "x", "y", graph=graph)
    assert same(found, whyso.fit(table, graph).ask(found.query))
    assert near(found, np.sin(0.8) / 0.8 + 0.5)
    truth = np.sin(found.curve.dose) + 0.5 * found.curve.dose
    assert np.mean((found.curve.band_low < truth) & (truth < found.curve.band_high)) > 0.9
    assert near(whyso.effect(table, "x", "y", adjust=["z"], contrast=(1, -1)), -2 * np.sin(1) - 1)


def test_discrete_tables_give_the_saturated_estimate():
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=2000)
    t = np.where(rng.random(2000) < 0.2 + 0.25 * z, "drug", "placebo")
    table = pd.DataFrame({"z": z, "t": t, "y": rng.random(2000) < 0.1 + 0.2 * z + 0.3 * (t == "drug")})
    means = table.groupby(["t", "z"]).y.mean()
    labelled = table.assign(y=table.y.map({True: "yes", False: "no"}))
    found = whyso.effect(labelled, "t", "y", graph="z -> t -> y; z -> y")
    assert found.value == pytest.approx((means["drug"] - means["placebo"]) @ np.bincount(z) / 2000)
    assert same(found, whyso.fit(labelled, "z -> t -> y; z -> y").ask(found.query))
    assert found.individual.mean() == pytest.approx(found.value, abs=0.03)


@pytest.mark.parametrize(
    "labels", [("placebo", "drug"), ("untreated", "treated"), ("No", "Yes"), (False, True), ("old", "new")]
)
def test_the_control_is_the_baseline(labels):
    t = np.arange(100) % 2
    found = whyso.effect({"t": np.take(labels, t), "y": 3 * t + np.sin(range(100))}, "t", "y", adjust=[])
    assert found.value == pytest.approx(3, abs=0.1)
    assert f"t={labels[1]} against t={labels[0]}" in str(found)


def test_every_level_is_set_against_the_first():
    t = np.arange(300) % 3
    table = {"t": np.take(["control", "a", "b"], t), "y": t + np.sin(range(300))}
    assert whyso.effect(table, "t", "y", adjust=[]).contrasts.effect.tolist() == pytest.approx(
        [1, 2], abs=0.1
    )
    assert whyso.effect(table, "t", "y", adjust=[], contrast=("b", "a")).value == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize(
    ("world", "design", "name"),
    [
        (worlds.adjustment, "weights", "adjustment"),
        (worlds.front_door, "clusters", "front door"),
        (worlds.binary_instrument, "plain", "instrument"),
        (worlds.numeric_instrument, "weights", "instrument"),
    ],
)
def test_each_strategy_finds_the_truth(world, design, name):
    table, options = worlds.sampled(world, design, 0)
    found = whyso.effect(table, "t", "y", graph=worlds.GRAPHS[world], **options)
    assert found.strategy.name == name
    assert near(found, 1)
    assert 0 < found.sensitivity.interval_robustness < found.sensitivity.robustness < 1
    if name == "instrument":
        assert found.status == "assumed"
        assert found.bounds[0] < 1 < found.bounds[1]
        assert ("compliers" in found.assumption) == (world is worlds.binary_instrument)
        assert found.interval == pytest.approx(worlds.estimated(world, table, options)[1])


def test_a_useless_instrument_gives_an_interval_without_ends():
    z, hidden, noise = np.random.default_rng(1).normal(size=(3, 300))
    found = whyso.effect({"z": z, "t": hidden, "y": hidden + noise}, "t", "y", graph="z -> t -> y; t <-> y")
    assert found.interval == (-np.inf, np.inf)
    assert "weak" in found.notes[0]


def test_the_napkin_goes_through_its_formula():
    found = whyso.effect(
        systems.napkin(1000, 0), "x", "y", graph=systems.GRAPHS[systems.napkin], contrast=(0, 1)
    )
    assert found.strategy.name == "formula"
    assert near(found, 1.1)


def test_open_graphs_give_ranges_and_no_path_gives_zero(table):
    def effect(graph, **options):
        return whyso.effect(table, "x", "y", graph=graph, **options)

    assert effect("x -- y").bounds == pytest.approx((0, effect("x -> y").value))
    assert effect("z -> x; z -> y; y -> m").interval == (0, 0)
    for open_ in (effect("x o-o y"), effect("u -> x -> y; u -> y", hidden="u")):
        assert (open_.status, open_.strategy.name) == ("bounded", "bounds")
        assert open_.bounds[0] < 0 < 2 < open_.bounds[1]


def test_weights_and_clusters_count():
    rng = np.random.default_rng(0)
    t, group = rng.random((2, 200)) < 0.5
    table = pd.DataFrame({"t": t, "y": 4.0 * t * group + rng.normal(size=200), "id": range(200)})
    assert near(whyso.effect(table, "t", "y", adjust=[], weights=group * 1), 4)
    once = whyso.effect(table, "t", "y", adjust=[])
    copied = whyso.effect(pd.concat([table] * 4), "t", "y", adjust=[], clusters="id")
    assert copied.standard_error == pytest.approx(once.standard_error, rel=0.15)


def test_no_confident_number_is_given_for_people_unlike_any_control():
    rng, widths = np.random.default_rng(0), []
    z, coin, noise = rng.normal(size=(3, 1500))
    for edge in (1.0, 0.2, -0.3, -1.0):
        t, gain = (z > edge) | (coin > 0), np.where(z > edge, 2.5, 1)
        found = whyso.effect({"z": z, "t": t, "y": z - (1 - t) * gain + noise / 3}, "t", "y", adjust=["z"])
        assert found.status == ("bounded" if edge == -1 else "identified")
        assert found.interval[0] < gain.mean() < found.interval[1]
        assert found.overlap.unmatched == pytest.approx(np.mean(z > edge), abs=0.06)
        assert "with overlap, the effect is" in found.notes[-1]
        matched, unmatched = found.predict({"z": [-1.5, 1.5]}).itertuples()
        assert matched.high - matched.low < 0.5
        assert unmatched.low < 2.5 < unmatched.high
        widths.append(np.ptp(found.interval))
    assert widths == sorted(widths)
    assert whyso.effect({"z": z, "t": z > 0, "y": z + noise}, "t", "y", adjust=["z"]).status == "bounded"


def test_the_sensitivity_bound_is_the_bias_of_a_real_omission():
    z, hidden, *noise = np.random.default_rng(0).normal(size=(4, 3000))
    t = z + hidden / 2 + noise[0] > 0
    found = whyso.effect({"z": z, "t": t, "y": t + z / 2 + hidden / 2 + noise[1]}, "t", "y", adjust=["z"])
    left = t - np.polyval(np.polyfit(z, t, 3), z)
    on_treatment = np.corrcoef(left, hidden)[0, 1] ** 2
    sensitivity, on_outcome = found.sensitivity, (1 - on_treatment) / (5 - on_treatment)
    assert 0.9 < sensitivity.bias(on_outcome, on_treatment) / (found.value - 1) < 1.6
    assert sensitivity.bias(sensitivity.robustness, sensitivity.robustness) == pytest.approx(found.value)
    assert sensitivity.benchmarks[0].treatment == pytest.approx(1 - left.var() / t.var(), abs=0.05)


def test_a_change_of_spread_shows_in_the_quantiles_and_the_test():
    z, noise, coin = np.random.default_rng(0).normal(size=(3, 800))
    found = whyso.effect({"z": z, "t": coin > 0, "y": noise * (1 + (coin > 0))}, "t", "y", adjust=["z"])
    assert near(found, 0)
    assert found.test().p_value < 0.001
    assert found.quantiles([0.1, 0.9]).effect.tolist() == pytest.approx([-1.28, 1.28], abs=0.5)
    assert list(found.distributions()) == [False, True]


def test_own_learners_and_the_time_limit(table):
    from sklearn.dummy import DummyClassifier, DummyRegressor

    blind = {"outcome": DummyRegressor(), "treatment": DummyClassifier()}
    means = table.groupby("x").y.mean()
    found = whyso.effect(table, "x", "y", adjust=["z"], learner=blind)
    assert found.value == pytest.approx(means[1] - means[0], abs=0.02)
    hurried = whyso.effect(table, "x", "y", adjust=["z"], time_limit=1e-6)
    assert same(hurried, whyso.effect(table, "x", "y", adjust=["z"], learner="linear"))
    assert "time limit" in " ".join(hurried.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a graph, or the covariates"),
        ({"graph": MEDIATED, "adjust": ["z", "m"]}, "m is a mediator"),
        ({"graph": MEDIATED, "adjust": []}, "back-door path.*Adjust for z"),
        ({"graph": "x -> y; x <-> z; z <-> y", "adjust": ["z"]}, "collider"),
        ({"graph": "x -> y -> m", "adjust": ["m"]}, "m is caused by y"),
        ({"graph": "x o-o y; z o-o x", "adjust": ["z"]}, "No set"),
        ({"graph": MEDIATED, "by": "m"}, "may change 'm'"),
        ({"graph": MEDIATED, "mediator": "z"}, "no path"),
        ({"graph": "u -> x -> y; u -> y"}, "no column 'u'.*hidden"),
        ({"adjust": ["y"]}, "only one of"),
        ({"adjust": [], "contrast": (0, 2)}, "never '2'"),
        ({"adjust": [], "contrast": 1}, "two values"),
        ({"adjust": [], "weights": "z"}, "0 or more"),
        ({"adjust": [], "clusters": [1, 2]}, "2 values"),
        ({"adjust": [], "population": "tretaed"}, "Did you mean 'treated'"),
        ({"adjust": [], "learner": "forest"}, "scikit-learn"),
    ],
)
def test_a_wrong_request_is_refused_with_the_reason(table, options, message):
    with pytest.raises(whyso.WhysoError, match=message):
        whyso.effect(table, "x", "y", **options)


def test_the_command_prints_json_and_draws_names_as_text(tmp_path, capsys):
    frame = systems.mediated(300, 0).rename(columns={"z": r"$\z$ <b>"})
    frame.assign(site=[f"s{row // 2}" for row in range(300)]).to_csv(tmp_path / "a.csv", index=False)
    command = ["effect", str(tmp_path / "a.csv"), "--treatment", "x", "--outcome", "y", "--clusters", "site"]
    assert main(command) == 2
    assert main([*command, "--adjust", r"$\z$ <b>", "--json", "--out", str(tmp_path / "a.svg")]) == 0
    expected = whyso.effect(frame, "x", "y", adjust=[r"$\z$ <b>"], clusters=np.arange(300) // 2)
    assert json.loads(capsys.readouterr().out)["interval"] == pytest.approx(expected.interval)
    assert r"$\z$ <b>" in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()
    assert "<b>" not in expected._repr_html_()


def test_thin_overlap_in_public_data_gets_a_value_and_a_note(public_data):
    children = pd.read_parquet(public_data / "effects/ihdp.parquet").query("rep == rep.min()")
    jobs = pd.read_parquet(public_data / "effects/lalonde.parquet").query(
        "treat == 1 or sample == 'cps_controls'"
    )
    for found in (
        whyso.effect(children, "t", "y", adjust=children.filter(regex="^x").columns),
        whyso.effect(jobs, "treat", "re78", adjust=jobs.columns[1:9], population="treated"),
    ):
        assert found.status == "identified"
        assert "overlap" in " ".join(found.notes)
