"""What the methods that need lags all promise."""

import numpy as np
import pytest

import whyso
from tests.discovery.var_worlds import arrows_of, edges_of, random_weights, series_of
from whyso import Knowledge, methods
from whyso.discovery.catalogue import named_method
from whyso.runtime.errors import DataError

WEIGHTS = np.zeros((3, 4, 4))
WEIGHTS[1] = 0.4 * np.eye(4)
WEIGHTS[1, 0, 1] = WEIGHTS[2, 1, 2] = 0.5
DATA = series_of(WEIGHTS, 500, gaussian=False)


@pytest.fixture(
    params=[methods.Granger(), methods.PCMCI("gauss"), methods.PCMCIPlus("gauss"), methods.VARLiNGAM()],
    ids=lambda method: type(method).__name__,
)
def discover(request):
    def run(data=DATA, **options):
        return whyso.discover(data, method=request.param, **{"lags": 2, "resamples": 0, **options})

    return run


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("granger", methods.Granger),
        ("pcmci", methods.PCMCI),
        *((name, methods.PCMCIPlus) for name in ("pcmci+", "pcmciplus", "PCMCI_plus")),
        *((name, methods.VARLiNGAM) for name in ("var-lingam", "VARLiNGAM")),
    ],
)
def test_names(name, kind):
    assert type(named_method(name)) is kind


def test_without_lags_it_chooses_them_and_says_so(discover):
    assert any("lags=2" in note for note in discover(lags=None).notes)


def test_subsamples_agree_on_clear_links(discover):
    found = discover(resamples=4)
    assert edges_of(found) == arrows_of(WEIGHTS)
    assert found.confidence("x1", "x2", lag=2) == 1
    assert found.to_json() == discover(resamples=4, jobs=1).to_json()


def test_knowledge_is_obeyed(discover):
    found = discover(knowledge=Knowledge(forbidden=[("x0", "x1")], required=[("x3", "x0")]))
    pairs = {(source, target) for source, _, target, _ in edges_of(found)}
    assert ("x0", "x1") not in pairs
    assert {("x3", "x0"), ("x1", "x2")} <= pairs


def test_gaps_are_allowed(discover):
    rng = np.random.default_rng(0)
    holed = {name: np.where(rng.random(500) < 0.05, np.nan, values) for name, values in DATA.items()}
    found = edges_of(discover(holed))
    assert arrows_of(WEIGHTS) <= found
    assert len(found) <= len(arrows_of(WEIGHTS)) + 1


def test_a_delayed_copy_and_a_constant_do_no_harm(discover):
    found = edges_of(discover({**DATA, "copy": np.roll(DATA["x3"], 1), "flat": np.ones(500)}))
    assert {("x0", "->", "x1", 1), ("x1", "->", "x2", 2)} <= found
    assert not any(
        {source, target} & {"copy"} and {source, target} - {"copy", "x3"} for source, _, target, _ in found
    )


def test_unordered_categories_are_named(discover):
    with pytest.raises(DataError, match="colour"):
        discover({**DATA, "colour": np.random.default_rng(0).choice(["red", "green", "blue"], 500)})


def test_the_time_limit_stops_it(discover):
    found = discover(series_of(random_weights(40, 2, 0, links=0.5), 500), lags=4, time_limit=1e-4)
    assert not found.complete
