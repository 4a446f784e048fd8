import numpy as np
import pytest

import whyso
from tests.discovery.var_worlds import arrows_of, edges_of, random_weights, series_of
from whyso.methods import VARLiNGAM


@pytest.mark.parametrize("algorithm", ["direct", "ica"])
def test_it_finds_the_true_graph(algorithm):
    for seed in range(5):
        weights = random_weights(5, 2, seed, same_step=0.5)
        data = series_of(weights, 2000, seed, gaussian=False)
        found = whyso.discover(data, method=VARLiNGAM(algorithm), lags=2, resamples=0)
        assert edges_of(found) == arrows_of(weights), seed


def test_effects_equal_those_of_the_lingam_package():
    peer = pytest.importorskip("lingam")
    data, effects = series_of(random_weights(4, 2, 1, same_step=0.6), 2000, gaussian=False), {}

    class Watched(VARLiNGAM):
        def fit(self, standard, task):
            model, columns = super().fit(standard, task), task.table.columns
            for cause, effect in np.argwhere(model.coefficients).tolist():
                variable, lag = task.lagging.origin(cause)
                place = lag, int(columns[effect].name[1:]), int(columns[variable].name[1:])
                units = columns[effect].values.std() / columns[cause].values.std()
                effects[place] = model.coefficients[cause, effect] * units
            return model

    whyso.discover(data, method=Watched(), lags=2, resamples=0)
    theirs = peer.VARLiNGAM(lags=2, criterion=None).fit(np.array(list(data.values())).T).adjacency_matrices_
    assert any(lag == 0 for lag, _, _ in effects)
    assert effects == pytest.approx(
        {place: size for place, size in np.ndenumerate(theirs) if size}, abs=0.005
    )


def test_gaussian_noise_leaves_a_link_unoriented():
    weights = np.zeros((2, 2, 2))
    weights[0, 0, 1] = 0.8
    found = whyso.discover(series_of(weights), method="varlingam", lags=1, resamples=0)
    assert edges_of(found) == {("x0", "--", "x1", 0)}
    assert any("looks Gaussian" in note for note in found.notes)


def test_many_lagged_columns_for_the_steps():
    weights = random_weights(25, 2, 0, links=1, same_step=0.5)
    found = whyso.discover(series_of(weights, 800, gaussian=False), method="var-lingam", lags=5, resamples=0)
    assert len(edges_of(found) ^ arrows_of(weights)) <= 6
