from itertools import combinations, product
from math import log

import numpy as np
import pytest

from whyso.inference.discrete.contraction import MAX_CELLS, contract, largest_table
from whyso.runtime.errors import LimitError


def enumerated(factors, sizes, keep):
    cells = dict(zip(sizes, np.indices(list(sizes.values())).reshape(len(sizes), -1), strict=True))
    weights = np.ones(np.prod(list(sizes.values())))
    for table, labels in factors:
        weights *= table[tuple(cells[label] for label in labels)]
    if not keep:
        return weights.sum()
    total = np.zeros([sizes[label] for label in keep])
    np.add.at(total, tuple(cells[label] for label in keep), weights)
    return total


def grid(side):
    return [
        tuple(
            r * side + c for r, c in [(row - 1, column), (row, column - 1), (row, column)] if min(r, c) >= 0
        )
        for row, column in product(range(side), repeat=2)
    ]


@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_equals_enumeration(scale):
    rng = np.random.default_rng(0)
    for _ in range(100):
        labels = rng.choice(10**6, rng.integers(1, 10), replace=False).tolist()
        sizes = {label: int(rng.integers(1, 6)) for label in labels}
        scopes = [tuple(rng.choice(labels, rng.integers(5)).tolist()) for _ in range(rng.integers(25))]
        scopes += [(label,) for label in labels]
        factors = [(np.array(rng.uniform(-0.1, 1, [sizes[v] for v in scope])), scope) for scope in scopes]
        keep = labels[: rng.integers(4)]
        result, log_scale = contract([(table * scale, scope) for table, scope in factors], keep)
        truth = enumerated(factors, sizes, keep)
        assert result.shape == truth.shape
        restored = result * np.exp(log_scale - len(factors) * log(scale))
        np.testing.assert_allclose(restored, truth, rtol=1e-8, atol=1e-10 * abs(truth).max())


def test_no_factors_and_impossible_evidence():
    assert contract([]) == (1, 0)
    assert contract([(np.array([0.0, 1]), (3,)), (np.array([1.0, 0]), (3,))]) == (0, 0)


def test_evidence_that_swings_past_the_range_of_floats():
    pull = np.array([0.9, 0.001])
    factors = [(np.array([0.3, 0.7]), (0,))] + [(pull, (0,))] * 500 + [(pull[::-1], (0,))] * 500
    result, log_scale = contract(factors, [0])
    np.testing.assert_allclose(np.log(result) + log_scale, np.log([0.3, 0.7]) + 500 * log(0.0009))


def test_hub_with_a_batch_on_every_factor():
    tables = np.random.default_rng(0).uniform(0.4, 0.6, (1000, 40, 2, 2))
    result, log_scale = contract([(table, (5000, 0, n + 1)) for n, table in enumerate(tables)], [0, 5000])
    np.testing.assert_allclose(
        np.log(result) + log_scale, np.log(tables.sum(axis=-1)).sum(axis=0).T, atol=1e-9
    )


def test_long_chain():
    step = np.array([[0.09, 0.01], [0.03, 0.07]])
    result, log_scale = contract([(step, (n, n + 1)) for n in range(2000)], [2000])
    np.testing.assert_allclose(np.log(result) + log_scale, np.log([1.5, 0.5]) + 2000 * log(0.1))


def test_grid_is_swept_at_its_treewidth():
    rng = np.random.default_rng(0)
    scopes = [grid(15)[n] for n in rng.permutation(225)]
    factors = [(rng.dirichlet([1, 1], [2] * (len(scope) - 1)), scope) for scope in scopes]
    assert largest_table([(table.shape, scope) for table, scope in factors], [224]) <= 2**18
    assert contract(factors, [224])[0].sum() == pytest.approx(1)


@pytest.mark.parametrize("scopes", [list(combinations(range(30), 2)), grid(40)])
def test_refuses_a_table_past_the_limit(scopes):
    with pytest.raises(LimitError, match=f"table of [0-9,]+ cells.*{MAX_CELLS:,}"):
        contract([(np.ones([2] * len(scope)), scope) for scope in scopes])
