import numpy as np
import pytest

import whyso


def test_a_regression_on_the_past_recovers_the_truth():
    table, truth = whyso.simulate_series(5, 10_000, 3, curved=0, seed=1)
    past = [(name, lag) for lag in (1, 2, 3) for name in table]
    design = np.column_stack([table[name].shift(lag) for name, lag in past])[3:]
    weights, squares, *_ = np.linalg.lstsq(design, table.to_numpy()[3:])
    errors = np.sqrt(np.outer(np.linalg.inv(design.T @ design).diagonal(), squares / len(design)))
    found = {
        (past[at][0], "->", table.columns[to], past[at][1])
        for at, to in np.argwhere(abs(weights) > 5 * errors)
    }
    assert found == set(truth.edges)


def test_dense_feedback_stays_bounded():
    table, truth = whyso.simulate_series(8, 500, degree=7, curved=0, same_step=0.5)
    assert table.abs().max().max() < 8
    assert sum(not edge.lag for edge in truth.edges) == 14


def test_bad_share():
    with pytest.raises(whyso.OptionError, match="curved"):
        whyso.simulate_series(curved=2)
