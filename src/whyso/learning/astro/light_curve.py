"""The causal pixel model: what other stars' pixels predict of a star's light is the telescope's doing."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from whyso.learning.astro import require_astropy
from whyso.learning.astro.curve import LightCurve
from whyso.learning.astro.missions import describe, is_fits, load
from whyso.learning.astro.noise import point_noise
from whyso.learning.astro.predictors import predictors, quietened
from whyso.learning.siblings.denoise import denoise
from whyso.runtime.errors import DataError, OptionError, positive_number, whole_number
from whyso.runtime.files import PathLike
from whyso.runtime.running import one_blas_thread


def light_curve(
    target: PathLike,
    siblings: PathLike | Iterable[PathLike] = (),
    *,
    pixels: int = 4000,
    min_distance: float = 20,
    exclude_within: float = 0.375,
    seed: int = 0,
) -> LightCurve:
    """A star's flux from its FITS file, without what the files or folders in `siblings` predict of it.

    About `pixels` predictors come from stars of like brightness at least `min_distance` pixels away. Each
    cadence is predicted by a fit that leaves out all within `exclude_within` days of it.
    """
    require_astropy()
    pixels, seed = whole_number("pixels", pixels, 1), whole_number("seed", seed)
    min_distance = positive_number("min_distance", min_distance, or_zero=True)
    exclude_within = positive_number("exclude_within", exclude_within, or_zero=True)
    star, others = describe(_path(target)), [describe(path) for path in _files(siblings)]
    own = load(star)
    with one_blas_thread():
        found = predictors(star, own.onboard, others, pixels, min_distance, seed)
    is_cleaned = found.patterns.shape[1] > 0
    if not is_cleaned and star.shape is None:
        own = load(star, corrected=True)
    raw = own.flux[:, own.aperture].sum(axis=1)
    if (level := np.median(raw)) <= 0:
        raise DataError(f"The flux in {star.path} is not above 0.")
    raw, errors = raw / level, np.sqrt((own.errors[:, own.aperture] ** 2).sum(axis=1)) / level
    known = np.isfinite(errors) & (errors > 0)
    errors[~known] = np.median(errors[known]) if known.any() else point_noise(raw) or 1.0
    flux, notes = raw, [*own.notes, *found.notes]
    if is_cleaned:
        # The fit is linear, so that of the aperture's sum is the sum of a fit to each of its pixels.
        clean = denoise(
            raw,
            quietened(found.patterns),
            time=own.time,
            exclude_within=exclude_within,
            errors=errors,
            seed=seed,
            progress=False,
        )
        flux = np.asarray(clean.signal, dtype=float)
        flux = flux + 1 - np.median(flux)
    elif others:
        notes.append("The other files give nothing to predict from, so the instrument's errors remain.")
    elif star.shape:
        notes.append("The instrument's errors remain. To remove them, add other stars' files as siblings.")
    if star.crowding < 0.95 and not any("PDCSAP" in note for note in notes):
        notes.append(
            f"Other stars give {1 - star.crowding:.0%} of the light, so dips are shallower by as much."
        )
    return LightCurve(
        name=star.name,
        clock=star.clock,
        time=own.time,
        raw=raw,
        flux=flux,
        errors=errors,
        patterns=found.patterns if is_cleaned else np.empty((len(raw), 0)),
        stars=found.stars if is_cleaned else (),
        pixels=found.pixels * is_cleaned,
        notes=tuple(notes),
    )


def _files(siblings: PathLike | Iterable[PathLike]) -> list[Path]:
    is_several = isinstance(siblings, Iterable) and not isinstance(siblings, str)
    files = []
    for path in map(_path, siblings if is_several else [siblings]):  # type: ignore[arg-type]
        inside = sorted(filter(is_fits, path.iterdir())) if path.is_dir() else [path]
        if not inside:
            raise DataError(f"The folder {path} holds no FITS files.")
        files += inside
    return list(dict.fromkeys(files))


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"A light curve is made from the paths of FITS files; got {type(path).__name__}.")
    return Path(os.path.expanduser(path))
