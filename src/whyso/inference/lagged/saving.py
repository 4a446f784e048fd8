"""A lagged model in the model file: the series, and beside it the steps, units and backgrounds."""

from collections.abc import Mapping
from typing import Any

from whyso.inference.evaluation.fits import Fits
from whyso.inference.lagged.background import Background
from whyso.inference.lagged.dynamics import Dynamics
from whyso.inference.lagged.model import LaggedModel
from whyso.inference.model import is_bif
from whyso.inference.saving import Saved, check_mechanisms, read_parts, unpacked, write_model
from whyso.runtime.errors import OptionError
from whyso.runtime.files import PathLike
from whyso.tables.timeline import Series


def write_lagged(dynamics: Dynamics, notes: tuple[str, ...], path: PathLike) -> None:
    if is_bif(path):
        raise OptionError("BIF cannot hold lags. Save the model as .whyso.")
    series, fits = dynamics.series, dynamics.fits
    saved = Saved(dynamics.graph, Fits(series.table, fits.seed, fits.choices, fits.fitted), notes)
    write_model(saved, path, (series.steps, series.units, series.step, list(dynamics.backgrounds.items())))


def restored(header: Any, members: Mapping[str, bytes]) -> LaggedModel:
    graph, stored, notes = read_parts(header, members)
    steps, units, step, named = unpacked(header["series"], members)
    if not steps.shape == units.shape == (stored.table.rows,):
        raise ValueError("its steps do not match its columns")
    series, backgrounds = Series(stored.table, steps, units, step), {n: Background(*own) for n, own in named}
    dynamics = Dynamics(graph, series, backgrounds, stored.seed, stored.choices, stored.fitted)
    check_mechanisms(dynamics.fits)
    return LaggedModel(graph, dynamics, notes)
