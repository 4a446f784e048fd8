import numpy as np
import pytest

from whyso.regression import features
from whyso.regression.losses import Choices, Squares, softmax
from whyso.regression.terms import TermSearch, Wish


def test_the_one_interaction_is_found_among_many_columns_in_any_order_and_in_pieces(monkeypatch):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 20, 2000))
    loss = Squares(x[3] * x[11] + np.sin(x[0]) + rng.normal(size=2000) / 2)
    predicted = TermSearch(x, [0] * 20).fit(loss)(new)[0]
    assert np.abs(predicted - new[3] * new[11] - np.sin(new[0])).mean() < 0.08
    monkeypatch.setattr(features, "MOST_CELLS", 2**16)
    assert np.abs(TermSearch(x[::-1], [0] * 20).fit(loss)(new[::-1])[0] - predicted).mean() < 0.02


def test_curves_go_straight_beyond_the_data():
    x = np.linspace(0, 1, 500)[None]
    far = TermSearch(x, [0]).fit(Squares(x[0] ** 2))(np.array([[2.0, 3.0, 4.0]]))[0]
    assert far == pytest.approx([3, 5, 7], abs=0.05)


def test_softmax_on_one_label_gives_the_shares():
    group, values = np.random.default_rng(1).integers(3, size=(2, 3000))
    surface = TermSearch(group[None] * 1.0, [3]).fit(Choices(values, 3), Wish("lines"))
    shares = [np.bincount(values[group == at]) / np.sum(group == at) for at in range(3)]
    assert pytest.approx(np.array(shares), abs=1e-3) == softmax(surface(np.array([[0.0, 1, 2]]))).T
