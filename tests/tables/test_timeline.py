import numpy as np
import pandas as pd
import pytest

from whyso.runtime.errors import DataError, OptionError
from whyso.tables.checking import as_table
from whyso.tables.timeline import as_series

SIZE = 60
STEPS = np.delete(np.arange(SIZE), [20, 41, 42])
VALUES = np.random.default_rng(0).normal(size=SIZE)


def dates(frequency, start="2020-01-01", zone=None):
    return pd.date_range(start, periods=SIZE, freq=frequency, tz=zone)


def serials(days):
    return (days - pd.Timestamp("1899-12-30")).days


SPELLINGS = {
    "integers": np.arange(SIZE) * 5 + 7,
    "tenths": np.cumsum(np.full(SIZE, 0.1)),
    "years": np.arange(SIZE) + 1950,
    "decimal years": np.round(1990 + np.arange(SIZE) / 12, 2),
    "nanoseconds": 1_700_000_000_000_000_000 + np.arange(SIZE) * 10,
    "iso": dates("D").strftime("%Y-%m-%d"),
    "minutes": dates("15min").strftime("%Y-%m-%dT%H:%M:%SZ"),
    "jitter": dates("min") + pd.to_timedelta(VALUES, unit="s"),
    "hours as the clocks go back": dates("h", "2020-10-24", "Europe/Berlin"),
    "offsets": dates("h", "2020-10-24", "Europe/Berlin").astype(str),
    "days as the clocks go on": dates("D", "2020-03-01", "Europe/Berlin"),
    "day first": dates("D").strftime("%d/%m/%Y"),
    "month first": dates("D").strftime("%m/%d/%Y"),
    "short years": dates("D").strftime("%d/%m/%y"),
    "afternoons": dates("h", "2020-01-12").strftime("%m/%d/%Y %I:%M %p"),
    "dots": dates("D").strftime("%d.%m.%Y"),
    "words": dates("D").strftime("%B %d, %Y"),
    "firsts, day first": dates("MS").strftime("%d/%m/%Y"),
    "firsts, month first": dates("MS").strftime("%m/%d/%Y"),
    "month names": dates("MS").strftime("%b %Y"),
    "short months": dates("MS", "1998-01-01").strftime("%b-%y"),
    "month numbers": dates("MS").strftime("%Y%m").astype(int),
    "months with a letter": dates("MS").strftime("%YM%m"),
    "quarters": dates("QS").to_period("Q").strftime("%Y-Q%q"),
    "quarter first": dates("QS").to_period("Q").strftime("Q%q %Y"),
    "weeks": dates("W").strftime("%G-W%V"),
    "eight digits": dates("D").strftime("%Y%m%d").astype(int),
    "month ends": dates("ME"),
    "last working days": dates("BME"),
    "working days": dates("B"),
    "working days east of Greenwich": dates("B", zone="Asia/Tokyo").astype(str),
    "spreadsheet days": serials(dates("B")),
    "date objects": dates("D").date,
    "monthly periods": dates("MS").to_period("M"),
    "weekly periods": dates("W").to_period("W"),
    "yearly periods": dates("YS").to_period("Y"),
    "durations": pd.to_timedelta(np.arange(SIZE), unit="min"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_steps(spelling):
    frame = (
        pd.DataFrame({"date": SPELLINGS[spelling], "x": VALUES}).iloc[STEPS].sample(frac=1, random_state=0)
    )
    for series in (as_series(frame, time="date"), as_series(frame), as_series(frame.set_index("date"))):
        assert series.steps.tolist() == STEPS.tolist()
        assert series.table.names == ("x",)
        assert series.table.columns[0].values.tolist() == VALUES[STEPS].tolist()


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_unnamed_index_of_dates_is_found_in_a_file(tmp_path, ending):
    frame = pd.DataFrame({"x": VALUES}, dates("D")).iloc[STEPS]
    getattr(frame, f"to_{ending}")(path := tmp_path / f"series.{ending}")
    series = as_series(path)
    assert series.steps.tolist() == STEPS.tolist()
    assert series.step == "1 day"
    assert series.table.names == ("x",)


def test_time_may_be_spread_over_columns():
    months, hours = dates("MS"), dates("h")
    for parts in (
        {"Year": months.year, "Month": months.month},
        {"date": hours.strftime("%Y-%m-%d"), "time": hours.strftime("%H:%M")},
    ):
        frame = pd.DataFrame(parts | {"x": VALUES}).iloc[STEPS[::-1]]
        for series in (as_series(frame), as_series(frame, time=list(parts))):
            assert series.steps.tolist() == STEPS.tolist()
            assert series.table.names == ("x",)


def test_a_clock_runs_past_midnight():
    series = as_series({"at": dates("min", "2020-01-01 23:30").strftime("%H:%M"), "x": VALUES})
    assert series.table.columns[0].values.tolist() == VALUES.tolist()


def test_a_lag_crosses_neither_a_gap_nor_a_unit():
    data = {
        "run": list("bbbaaaaa"),
        "t": [8, 7, 6, 0, 1, 2, 4, 5],
        "x": [8.5, 7.5, 6.5, 0.5, 1.5, 2.5, 4.5, 5.5],
    }
    series = as_series(data, time="t", unit="run")
    assert series.units.tolist() == [0, 0, 0, 0, 0, 1, 1, 1]
    assert series.earlier(1).tolist() == [-1, 0, 1, -1, 3, -1, 5, 6]
    assert series.earlier(2).tolist() == [-1, -1, 0, -1, -1, -1, -1, 5]
    lagged = series.lagged([("x", 0), ("x", 2)]).complete_rows()
    assert lagged.names == ("x[t]", "x[t-2]")
    assert [column.values.tolist() for column in lagged.columns] == [[2.5, 8.5], [0.5, 6.5]]


def test_units_without_a_time_keep_their_order():
    series = as_series(as_table({"run": ["a", "b"] * 30, "x": VALUES}), unit="run")
    assert series.steps.tolist() == [*range(30), *range(30)]
    assert series.table.columns[0].values.tolist() == [*VALUES[::2], *VALUES[1::2]]


@pytest.mark.parametrize(
    ("name", "values"), [("year", 1990 + np.arange(SIZE) // 12), ("n", np.arange(SIZE) * 0.5 + 3)]
)
def test_a_counter_is_no_variable(name, values):
    table = as_series({name: values, "x": VALUES}).table
    assert table.names == ("x",)
    assert any(repr(name) in note for note in table.notes)


def test_a_measurement_named_time_stays():
    assert as_series({"time": np.exp(VALUES), "x": VALUES}).table.names == ("time", "x")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"year": [*range(1990, 2020)] * 2, "land": ["a"] * 30 + ["b"] * 30}, "repeats.*--unit land"),
        ({"date": dates("h", "2020-10-24", "Europe/Berlin").tz_localize(None)}, "repeats.*clocks went back"),
        ({"t": np.cumsum(np.exp(VALUES))}, "not evenly spaced.*Resample"),
        ({"date": [*dates("D")[:-1], pd.Timestamp("2020-01-05 12:00")]}, "row 60.*0.5 steps apart"),
        ({"date": [f"{d}/{m}/2020" for d in range(1, 11) for m in range(1, 7)]}, "day or the month"),
        ({"date": ["13/01/2020", "01/14/2020"] * 30}, "day first in row 1.*month first in row 2"),
        ({"date": [*dates("D").astype(str)[:-1], "soon"]}, "'soon' in row 60"),
        ({"start": dates("D"), "end": dates("D")[::-1]}, "Choose one with --time"),
    ],
)
def test_times_that_make_no_steps_are_refused(data, message):
    with pytest.raises(DataError, match=message):
        as_series(data | {"x": VALUES})


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(OptionError, match="Did you mean 'date'"):
        as_series({"date": dates("D"), "x": VALUES}, time="Date")
