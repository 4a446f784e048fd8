import json
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import whyso
from whyso import methods
from whyso.cli import main
from whyso.discovery import streaming
from whyso.tables import large_files

ROWS, SAMPLE = 40_000, 400
LINEAR = methods.BOSS(score="linear")


@pytest.fixture(autouse=True)
def lowered_limits(monkeypatch):
    monkeypatch.setattr(large_files, "MOST_CELLS_WHOLE", 10_000)
    monkeypatch.setattr(large_files, "BATCH_CELLS", 20_000)
    monkeypatch.setattr(streaming, "SAMPLE_ROWS", SAMPLE)


@pytest.fixture
def frame():
    """A collider, and a link far too weak for the sample to show."""
    a, b, c, d = np.random.default_rng(0).normal(size=(4, ROWS))
    return pd.DataFrame({"a": a, "b": b, "c": a + b + c, "weak": 0.07 * a + d})


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_parquet(tmp_path / "large.parquet", row_group_size=7_000)
        return tmp_path / "large.parquet"

    return save


def sampled(path, method=LINEAR, seed=0, types=None):
    table, _, gram = streaming.within_memory(path, method, types, None, False, seed, False)
    return table, gram


@pytest.mark.parametrize("method", [LINEAR, methods.GES(), methods.PC(test="gauss")], ids=repr)
def test_linear_methods_find_what_they_find_on_the_whole_table(frame, saved, method):
    found = whyso.discover(saved(frame), method=method, resamples=4)
    assert found.graph == whyso.discover(frame, method=method, resamples=4).graph
    assert found.confidence("a", "weak") + found.confidence("weak", "a") > 0.7
    assert found.rows == ROWS
    assert "The search read the correlations of all 40,000 rows that have no gap." in found.notes


def test_the_gaussian_test_counts_every_row(frame, saved):
    streamed, whole = (
        whyso.discover(data, method=methods.PC(test="gauss"), resamples=0).separation("a", "b")
        for data in (saved(frame), frame)
    )
    assert streamed.p_value == pytest.approx(whole.p_value, rel=1e-9)


def test_the_gram_matrix_gives_the_correlations_of_the_complete_rows(frame, saved):
    frame["a"] = frame["a"] + 1e9
    frame["b"] *= 1e200
    frame.loc[30_000:30_099, "c"] = np.nan
    numbers = frame.assign(b=frame["b"] / 1e200, label=frame["c"] > 0, truth=frame["weak"] > 0)
    numbers["spelt"] = frame["weak"].round(1)
    written = numbers.assign(b=frame["b"], label=np.where(numbers["label"], "up", "down"))
    gram = sampled(saved(written.astype({"spelt": str})))[1]
    assert gram.rows == ROWS - 100
    expected = np.corrcoef(numbers.dropna().to_numpy(float).T)
    np.testing.assert_allclose(abs(gram.correlation(list(numbers))), abs(expected), atol=1e-7)
    one, other = (gram.half(which, np.random.default_rng(1)) for which in (0, 1))
    np.testing.assert_allclose(sum(one.parts) + sum(other.parts), sum(gram.parts))
    assert one.rows == pytest.approx(ROWS / 2, rel=0.03)


def test_with_many_gaps_or_a_third_label_only_the_sample_is_used(frame, saved):
    table, gram = sampled(saved(frame.assign(a=frame["a"].where(frame["b"] > -1))))
    assert gram is None
    assert table.has_gaps
    assert "so the correlations come from the sample too" in table.notes[-1]
    frame["label"] = ["up", "down"] * (ROWS // 2 - 1) + ["up", "level"]
    assert whyso.discover(saved(frame), method="ges", resamples=0).rows == SAMPLE + 1


def test_the_sample_is_uniform_and_seeded(frame, saved):
    path = saved(frame.assign(place=np.arange(ROWS) + 0.5))
    first, again, other = (sampled(path, seed=seed)[0].columns[-1].values for seed in (0, 0, 1))
    assert len(set(first)) == SAMPLE
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert abs(first / ROWS - np.linspace(0, 1, SAMPLE)).max() < 1.63 / SAMPLE**0.5  # Kolmogorov's 1% bound


def test_the_default_search_says_what_it_read(frame, saved):
    found = whyso.discover(saved(frame), resamples=0)
    assert {("a", "c"), ("b", "c")} <= {(edge.source, edge.target) for edge in found.graph.edges}
    assert found.rows == SAMPLE
    assert any("40,000 rows" in note and "400 drawn at random" in note for note in found.notes)
    assert whyso.discover(saved(frame), method=methods.Auto(rows=900), resamples=0).rows == 900


def test_kinds_are_those_of_the_whole_file(frame, saved):
    rows = np.arange(ROWS)
    frame = frame.assign(
        counter=rows,
        rare=rows == 31_234,
        third=np.where(rows == 20_001, 2, rows % 2),
        many=np.where(rows % 3_000 == 7, rows, rows % 3),
        label=pd.Categorical(np.where(rows == 39_999, "z", np.where(frame["a"] > 0, "x", "y"))),
        day=pd.Timestamp("2020-01-01"),
        unused=np.inf,
    )
    path, types = saved(frame), {"unused": "ignore"}
    table, whole = sampled(path, types=types)[0], whyso.tables.checking.as_table(frame, types=types)
    assert [(c.name, c.kind, c.categories) for c in table.columns] == [
        (c.name, c.kind, c.categories) for c in whole.columns
    ]
    assert "more for their rare values" in table.notes[-1]


@pytest.mark.parametrize(("value", "shown"), [(-np.inf, "-inf"), ("1.5x", "'1.5x'")])
def test_a_fault_is_named_by_its_row_in_the_file(frame, saved, value, shown):
    frame = frame.astype({"b": type(value)})
    frame.loc[33_332, "b"] = value
    with pytest.raises(whyso.DataError, match=f"large.parquet: Column 'b' has {shown} in row 33,333"):
        whyso.discover(saved(frame))


def test_any_stored_type_is_read_as_in_a_whole_file(frame, tmp_path):
    counts = (100 * frame["a"].abs()).to_numpy().astype(int)
    stored = pa.table(
        {
            "single": frame["b"].to_numpy("f4"),
            "unsigned": counts.astype("u8"),
            "span": pa.array(counts).cast(pa.duration("s")),
            "exact": pa.array(frame["c"]).cast(pa.decimal128(12, 3), safe=False),
            "view": pa.array(np.where(frame["c"] > 0, "up", "down")).cast(pa.string_view()),
            "nested": [[1]] * ROWS,
            "empty": pa.nulls(ROWS),
        }
    )
    pq.write_table(stored, path := tmp_path / "types.parquet", row_group_size=7_000)
    table, whole = sampled(path)[0], whyso.tables.checking.as_table(path)
    assert [(c.name, c.kind) for c in table.columns] == [(c.name, c.kind) for c in whole.columns]


def test_a_damaged_file_is_refused(frame, saved):
    path = saved(frame)
    content = bytearray(path.read_bytes())
    start = pq.read_metadata(path).row_group(3).column(0).dictionary_page_offset
    content[start : start + 100] = b"\xff" * 100
    path.write_bytes(content)
    with pytest.raises(whyso.DataError, match="damaged"):
        whyso.discover(path)


def test_rows_that_follow_each_other_in_time_stay_together(saved):
    from scipy.signal import lfilter

    walks = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(3, ROWS)))
    path = saved(pd.DataFrame(dict(zip("abc", walks, strict=True))))
    found = whyso.discover(path, method=LINEAR, resamples=0)
    assert not found.graph.edges
    assert any("its first 400" in note for note in found.notes)
    assert whyso.discover(path, method=LINEAR, lags=1, resamples=0).rows > ROWS - 10


def test_conditions_come_with_the_sample(frame, saved):
    frame["arm"] = np.arange(ROWS) >= ROWS // 2
    frame["weak"] += 2 * frame["arm"]
    found = whyso.discover(saved(frame), experiments="arm", resamples=0)
    assert found.rows == SAMPLE
    assert {name for names in found.targets.values() for name in names} == {"weak"}


def test_a_file_at_the_limit_is_read_whole(frame, saved):
    frame = frame[:2_500]
    streamed, whole = (whyso.discover(data, method=LINEAR, resamples=2) for data in (saved(frame), frame))
    assert streamed.to_json() == whole.to_json()


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(4, 1_000_000))
    pq.write_table(pa.table(dict(zip("abcd", values, strict=True))), tmp_path / "one_group.parquet")
    batches, before, held = large_files.LargeFile.batches, pa.total_allocated_bytes(), []

    def watched(*arguments):
        for batch in batches(*arguments):
            held.append(pa.total_allocated_bytes() - before)
            yield batch

    monkeypatch.setattr(large_files.LargeFile, "batches", watched)
    tracemalloc.start()
    gram = sampled(tmp_path / "one_group.parquet")[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert gram.rows == 1_000_000
    assert peak + max(held) < 0.6 * values.nbytes  # nearly all of it a page and a dictionary for each column


def test_the_command_streams_too(frame, saved, capsys):
    path = saved(frame.assign(unused=np.inf))
    assert main(["discover", str(path), "--method", "ges", "--types", "unused=ignore", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == ROWS
