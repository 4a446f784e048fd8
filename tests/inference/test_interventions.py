import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import whyso
from tests.inference import systems


def field(rows, seed, water=None):
    rng = np.random.default_rng(seed)
    soil = rng.choice(["clay", "loam", "sand"], rows)
    own, noise = rng.normal(size=(2, rows))
    water = own + (soil == "clay") if water is None else np.full(rows, water)
    crop = np.exp(0.4 * water + 0.3 * (soil == "loam") + 0.2 * np.exp(0.3 * water) * noise)
    return pd.DataFrame(
        {"soil": soil, "water": water, "crop": crop, "sold": crop + rng.logistic(size=rows) > 1.5}
    )


@pytest.fixture(scope="module")
def model():
    return whyso.fit(field(5000, 0), "soil -> water -> crop -> sold; soil -> crop")


def test_samples_follow_values_shifts_and_functions(model):
    plain, large = model.sample(20_000), field(200_000, 1, water=1.0)
    assert set(plain.soil) == {"clay", "loam", "sand"}
    assert plain.sold.dtype == bool
    done = model.sample(20_000, do={"water": 1})
    assert (done.water == 1).all()
    assert np.quantile(done.crop, [0.1, 0.9]) == pytest.approx(np.quantile(large.crop, [0.1, 0.9]), rel=0.03)
    assert model.sample(20_000, do={"water": whyso.Shift(1)}).water.mean() == pytest.approx(4 / 3, abs=0.05)
    capped = model.sample(20_000, do={"water": lambda water: np.minimum(water, 0), "soil": "loam"})
    assert capped.water.max() == 0
    assert capped.water.mean() == pytest.approx(-0.4, abs=0.04)


def test_a_shift_keeps_the_hidden_causes_of_the_natural_value():
    model = whyso.fit(systems.front_door(4000, 0), systems.GRAPHS[systems.front_door])
    same, seen = model.sample(20_000, do={"x": whyso.Shift(0)}), systems.front_door(20_000, 1)
    assert same.cov().to_numpy() == pytest.approx(seen.cov().to_numpy(), abs=0.25)


def test_a_row_keeps_its_noise(model):
    rows, truth = field(300, 2).assign(plot=range(300)), field(300, 2, water=1.0)
    imagined = model.counterfactual(rows, do={"water": 1})
    assert np.abs(imagined.crop - truth.crop).mean() < 0.05 * truth.crop.std()
    assert imagined[["soil", "plot"]].equals(rows[["soil", "plot"]])
    assert np.mean(imagined.sold == truth.sold) > 0.85
    assert imagined["P(sold=True)"].mean() == pytest.approx(truth.sold.mean(), abs=0.05)
    assert "rank-preserving" in imagined.attrs["notes"][0]


def test_setting_what_was_seen_changes_nothing(model):
    rows = field(50, 3)
    assert model.counterfactual(rows, do={"water": whyso.Shift(0)})[list(rows)].equals(rows)


def test_partial_evidence_gives_the_closed_form_distribution():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    model = whyso.fit({"x": x, "y": x + rng.normal(size=20_000)}, "x -> y")
    # Given y = 2 the noise is N(1, 1/2).
    summary = model.counterfactual({"y": 2.0}, do={"x": 0}).iloc[0]
    assert summary[["y 5%", "y", "y 95%"]].tolist() == pytest.approx([-0.163, 1, 2.163], abs=0.1)
    draws = model.counterfactual(pd.DataFrame({"y": [2.0, 0.0]}), do={"x": 0}, draws=2000)
    assert draws.y.groupby(level=0).mean().tolist() == pytest.approx([1, 0], abs=0.08)
    assert model.ask("E(y[x=0] | y=2)", assume="rank-preserving").value == pytest.approx(1, abs=0.04)


def test_rows_under_hidden_causes_are_imagined_only_where_the_noise_can_be_recovered():
    model = whyso.fit(systems.front_door(5000, 0), systems.GRAPHS[systems.front_door])
    imagined = model.counterfactual(systems.front_door(200, 1), do={"x": 1})
    assert np.abs(imagined.y - systems.front_door(200, 1, x=1.0).y).mean() < 0.15
    with pytest.raises(whyso.QueryError, match="Hidden causes"):
        whyso.fit(systems.front_door(200, 0), "x -> y; x <-> y").counterfactual({"x": 0, "y": 0}, do={"x": 1})


def test_a_users_estimator_is_used_but_never_pickled(tmp_path):
    table = systems.mediated(500, 0)
    model = whyso.fit(table, "x -> m; z -> m", mechanisms={"m": LinearRegression()})
    slope = LinearRegression().fit(table[["x", "z"]], table.m).coef_[0]
    imagined = model.counterfactual(table[table.x == 0], do={"x": 1})
    assert (imagined.m - table.m[table.x == 0]).mean() == pytest.approx(slope, abs=0.05)
    with pytest.raises(whyso.OptionError, match="pickle"):
        model.save(tmp_path / "model.whyso")


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ({"watr": 1}, "Did you mean 'water'"),
        ({"soil": "rock"}, "never 'rock'"),
        ({"soil": whyso.Shift(1)}, "cannot be shifted"),
        ({"water": "wet"}, "numeric"),
        ({"water": None}, "gap"),
        ({"water": lambda water: water[:1].repeat(3)}, "a value for each"),
        ("water", "maps variables"),
    ],
)
def test_a_bad_intervention_says_why(model, do, message):
    with pytest.raises(whyso.OptionError, match=message):
        model.sample(10, do=do)


def test_counts_stay_whole_and_leave_their_noise_open():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 3000))
    table = {"x": x, "loss": np.maximum(x + noise, 0), "pay": np.rint(1000 * (x + noise))}
    model = whyso.fit(table, "x -> loss; x -> pay")
    assert model.sample(5).pay.dtype == np.int64
    assert model.sample(5, do={"pay": 0.5}).pay.tolist() == [0.5] * 5
    # No loss at x = 0 says only that the noise is negative.
    row = model.counterfactual({"x": 0.0, "loss": 0.0, "pay": 0}, do={"x": 2}).iloc[0]
    assert row[["loss 5%", "loss", "loss 95%"]].tolist() == pytest.approx([0.04, 1.22, 1.94], abs=0.2)
    assert row.pay == pytest.approx(2000, abs=100)
    assert "pay 5%" not in row


def test_a_row_with_many_gaps_gets_their_whole_distribution():
    walk = np.cumsum(np.random.default_rng(0).normal(size=(25, 2000)), axis=0)
    names = [f"v{step}" for step in range(25)]
    model = whyso.fit(dict(zip(names, walk, strict=True)), " -> ".join(names), mechanisms="linear")
    row = {name: (-1.0) ** step for step, name in enumerate(names[::2])}
    drawn = model.counterfactual(row, do={"v24": 0}, draws=2000)[names[1::2]]
    assert drawn.mean().abs().max() < 0.3
    assert drawn.std().to_numpy() == pytest.approx(0.5**0.5, abs=0.2)


@pytest.mark.parametrize("graph", ["x -- y", "x o-o y"])
@pytest.mark.parametrize("do", [{"x": 1}, {"x": 1, "y": whyso.Shift(1)}, dict.fromkeys("xy", whyso.Shift(1))])
def test_an_open_edge_is_never_oriented_to_intervene(graph, do):
    table = systems.confounded(100, 0)
    model = whyso.fit(table, graph)
    with pytest.raises(whyso.GraphError, match="does not settle"):
        model.sample(5, do=do)
    with pytest.raises(whyso.GraphError, match="does not settle"):
        model.counterfactual(table, do=do)


def test_an_open_edge_between_outcomes_is_named_as_part_of_the_assumption():
    table = systems.napkin(100, 0).assign(v=np.arange(100.0) % 7.5)
    model = whyso.fit(table, "v -> z; w -> z; z -> x; z -> y; x -- y")
    assert "leaves open" in model.counterfactual(table, do={"z": 0}).attrs["notes"][1]
