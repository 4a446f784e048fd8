"""Opening a saved model of either kind."""

from collections.abc import Mapping
from typing import Any

from whyso.inference import saving
from whyso.inference.discrete.bif import read_bif
from whyso.inference.lagged import saving as lagged
from whyso.inference.lagged.model import LaggedModel
from whyso.inference.model import Model, from_network, is_bif
from whyso.runtime.files import PathLike


def load(path: PathLike) -> Model | LaggedModel:
    """Read what a model's `save` wrote, or a Bayesian network in BIF."""
    return from_network(read_bif(path)) if is_bif(path) else saving.read_file(path, _restored)


def _restored(header: Any, members: Mapping[str, bytes]) -> Model | LaggedModel:
    if "series" in header:
        return lagged.restored(header, members)
    return Model(*saving.restored(header, members))
