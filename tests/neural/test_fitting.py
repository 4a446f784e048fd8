import jax
import numpy as np
import pytest

import whyso
from whyso.neural import fitting
from whyso.neural.duels import Referee
from whyso.neural.networks import BANDWIDTHS, WIDEST_GAMMA, Weights, new_learner, new_weights
from whyso.neural.windows import Duel, Window
from whyso.runtime.running import Run


def lead(columns, holder, challenger, steps=100):
    values = np.stack(columns, axis=1, dtype=np.float32)
    duel = Duel(holder, challenger, (0,))
    return Referee(values / np.nanstd(values, axis=0), steps, 2000, Run(1)).leads([duel])[duel]


def test_the_discrepancy_matches_the_closed_form_for_gaussians():
    first, second = np.random.default_rng(0).normal(size=(2, 2, 50_000))
    rows = np.tile([1.0, 0.0], (50_000, 1))
    gammas = WIDEST_GAMMA * 4.0 ** np.arange(BANDWIDTHS)
    exact = 1 / (1 + 4 * gammas) - 2 * np.exp(-gammas / (1 + 2 * gammas)) / (1 + 2 * gammas) + 1
    assert float(jax.jit(fitting.discrepancy)(first, second, rows).mean()) == pytest.approx(
        exact.sum(), abs=0.02
    )


def test_a_collider_beats_a_chain_and_every_wiring_shares_one_compilation():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 600))
    columns, collider = [a, a + b + noise / 2, b], Window(0, 1, second_parents=frozenset([2]))
    assert lead(columns, collider.reversed(), collider) > 4
    compiled = fitting._train._cache_size()
    assert lead([a[:90], a[:90] + b[:90] / 4], Window(0, 1, linked=False), Window(0, 1), steps=50) > 3
    assert fitting._train._cache_size() == compiled


def test_rivals_share_their_random_numbers():
    columns = np.random.default_rng(0).normal(size=(2, 300))
    # A held variable's own parents and noise are never used, so these two differ in nothing that counts.
    held = Window(0, 1, held=True)
    assert lead([*columns, columns[0]], held, held._replace(first_parents=frozenset([2]))) == 0


def test_the_batches_for_a_gpu_train_alike(monkeypatch):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    learners = new_learner(Weights(*(part[None] for part in new_weights(2, 4, np.random.default_rng(0)))))
    batches = np.stack([x, x + noise, 0 * x], axis=1)[:32].reshape(1, 1, 32, 3)
    given = (
        learners,
        Window(0, 1).wiring(1)[None],
        batches,
        fitting._training_noise(0)[:1],
        np.array([0.01]),
    )

    def slopes():
        return jax.jit(lambda *given: fitting._train.__wrapped__(*given).mean.inputs)(*given)

    on_cpu = slopes()
    monkeypatch.setattr(fitting, "_on_cpu", lambda: False)
    np.testing.assert_allclose(slopes(), on_cpu, atol=1e-5)


def test_too_few_whole_rows_give_no_lead():
    x = np.random.default_rng(0).normal(size=100)
    assert np.isnan(
        lead([np.where(x > 0, x, np.nan), np.where(x < 0.1, x, np.nan)], Window(0, 1), Window(1, 0))
    )


def test_the_pair_method_finds_a_curve_and_mirrors_exactly():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    y = (x**2 + noise / 3).round(1)
    forward = whyso.direction(x, y, method="cgnn")
    assert forward.verdict == "x->y"
    assert whyso.direction(y * 1e6, x + 5, method="cgnn").score == -forward.score
