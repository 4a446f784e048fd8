import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import whyso
from whyso.cli import main


@pytest.fixture
def data():
    z, u, v = np.random.default_rng(0).normal(size=(3, 200))
    return pd.DataFrame({"x": z + u, "y": z + v, "z": z})


def test_every_kind_of_table_gives_one_answer(data, tmp_path):
    data.to_parquet(tmp_path / "data.parquet")
    expected = whyso.independence(data, "x", "y", "z")
    tables = [data.to_dict("list"), pa.table(data), pl.from_pandas(data), data.to_dict("records")]
    for table in [*tables, tmp_path / "data.parquet", data.assign(label="a")]:
        assert whyso.independence(table, "x", "y", ["z"]) == expected
    assert whyso.independence(data.to_numpy(), "x0", "x1", "x2").p_value == expected.p_value
    assert whyso.independence(pd.DataFrame(data.to_numpy()), 0, 1, 2).p_value == expected.p_value
    assert expected.hypothesis == "x and y are independent given z"


@pytest.mark.parametrize("test", ["kernel", "gauss", "rank", "mi", "hsic", "kci"])
def test_each_test_sees_a_common_cause(data, test):
    assert whyso.independence(data, "x", "y", test=test).p_value < 0.01
    if test != "hsic":
        assert whyso.independence(data, "x", "y", "z", test=test).p_value > 0.05


def test_faults_in_other_columns_do_not_matter(data):
    faulty = data.assign(infinite=np.inf, complex=1j, gaps=np.nan)
    assert whyso.independence(faulty, "x", "y", types={"gaps": "binary"}) == whyso.independence(
        data, "x", "y"
    )


def test_gaps_cost_their_rows_and_are_noted(data):
    data.loc[:19, "z"] = np.nan
    result = whyso.independence(data, "x", "y", "z")
    assert result.p_value == whyso.independence(data.dropna(), "x", "y", "z").p_value
    assert result.rows == 180
    assert "180 of 200 rows that have no gap in 'z'" in result.notes[0]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (("x", "yy"), {}, "no column 'yy'. Did you mean 'y'"),
        (("x", "y", "x"), {}, "'x' is used twice"),
        (("x", []), {}, "at least one column"),
        (("x", np.ones(3)), {}, "y must be a column's name"),
        (("x", "constant"), {}, "'constant' is constant"),
        (("x", "sparse"), {}, "found 3. There are gaps in 'sparse'"),
        (("x", "id"), {}, "Cannot use 'id'"),
        (("x", "colour"), {"test": "gauss"}, "unordered categories in 'colour'"),
        (("x", "colour"), {"test": "rank"}, "unordered categories in 'colour'"),
        (("x", "colour"), {"test": "chi2"}, "numbers in 'x'"),
        (("x", "y", "z"), {"test": "hsic"}, "cannot hold 'z' fixed"),
        ((["x", "z"], "y"), {"test": "gauss"}, "'x' and 'z' jointly"),
        (("x", "y"), {"test": "gaus"}, "Did you mean 'gauss'"),
        (("x", "y"), {"permutations": -1}, "permutations must be"),
    ],
)
def test_bad_input_is_named(data, columns, options, message):
    data = data.assign(constant=1.0, sparse=data.z[:3], id=range(200), colour=["r", "g", "b", "w"] * 50)
    with pytest.raises(whyso.WhysoError, match=message):
        whyso.independence(data, *columns, **options)


def test_the_command_agrees_with_python(data, tmp_path, capsys):
    data.assign(w=data.z**2).to_parquet(path := tmp_path / "data.parquet")
    assert main(["test", str(path), "x", "y", "--given", "z", "w", "--permutations", "19", "--json"]) == 0
    expected = whyso.independence(path, "x", "y", ["z", "w"], permutations=19)
    assert json.loads(capsys.readouterr().out) == expected.to_dict()


def test_stray_words_matter_only_in_the_columns_used(data, tmp_path, capsys):
    stray = data.z.astype(object).where(data.index != 5, "oops")
    data.assign(w=stray, **{"it's": stray}).to_csv(path := tmp_path / "data.csv", index=False)
    expected = pytest.approx(whyso.independence(data, "x", "y", "z").p_value, rel=1e-3)
    assert whyso.independence(path, "x", "y", "z").p_value == expected
    assert main(["test", str(path), "x", "y", "--given", "z", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["p_value"] == expected
    assert main(["check", str(path), "--graph", "x <- z -> y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["tests"][0]["p_value"] == expected
    with pytest.raises(whyso.DataError, match="'w' has 'oops' in row 6"):
        whyso.independence(path, "x", "w")
