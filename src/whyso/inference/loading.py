"""Opening a saved model of either kind."""

from collections.abc import Mapping
from typing import Any

from whyso.inference import model, saving
from whyso.inference.lagged import saving as lagged
from whyso.inference.lagged.model import LaggedModel
from whyso.runtime.files import PathLike


def load(path: PathLike) -> model.Model | LaggedModel:
    """Read what a model's `save` wrote, or a Bayesian network in BIF."""
    return model.load(path) if model._is_bif(path) else saving.read_file(path, _restored)


def _restored(header: Any, members: Mapping[str, bytes]) -> model.Model | LaggedModel:
    if "series" in header:
        return lagged.restored(header, members)
    return model.Model(*saving.restored(header, members))
