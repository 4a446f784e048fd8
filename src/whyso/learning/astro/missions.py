"""Target pixel files and light-curve files of Kepler, K2 and TESS."""

import os
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.display.plotting import Numbers
from whyso.runtime.errors import DataError, WhysoError
from whyso.runtime.files import PathLike

FEWEST_CADENCES = 50
_ENDINGS = (".fits", ".fit", ".fits.gz", ".fit.gz")
_CLOCKS = {2454833: "BKJD", 2457000: "BTJD"}


class Telescope(NamedTuple):
    useless: int
    """The quality flags that spoil a cadence."""
    pixel_degrees: float
    magnitude: str
    detector: tuple[str, ...]


# Attitude tweak, safe mode, coarse point, Earth point and desaturation have the same bits in all missions.
_POINTING = 1 | 2 | 4 | 8 | 32
_TELESCOPES = {
    # Manual exclude, detector anomaly, no data, and K2's thruster firing.
    "KEPLER": Telescope(_POINTING | 256 | 16384 | 65536 | 1048576, 3.98 / 3600, "KEPMAG", ("CHANNEL",)),
    # Manual exclude.
    "TESS": Telescope(_POINTING | 128, 21 / 3600, "TESSMAG", ("CAMERA", "CCD")),
}


@dataclass(frozen=True)
class Star:
    """What a file's headers say, which is enough to choose among thousands of files."""

    path: Path
    name: str
    telescope: Telescope
    detector: tuple[object, ...]
    clock: str
    magnitude: float | None
    sky: tuple[float, float] | None
    corner: tuple[int, int] | None
    """The detector's column and row at the stamp's first pixel."""
    shape: tuple[int, int] | None
    """Columns and rows of the stamp; None for a light-curve file."""
    crowding: float
    """The share of the aperture's light that is the star's own."""


@dataclass(frozen=True)
class Exposures:
    """The usable cadences, in order. A light-curve file counts as one pixel."""

    time: Numbers
    onboard: Numbers
    """Time without the barycentric correction, which differs from star to star."""
    flux: Numbers
    errors: Numbers
    aperture: NDArray[np.bool_]
    places: NDArray[np.intp]
    """Each pixel's column and row in the stamp."""
    notes: tuple[str, ...]


def is_fits(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(_ENDINGS)


def describe(path: PathLike) -> Star:
    with _opened(path) as file:
        first, table = file[0].header, file[1].header
        telescope = _TELESCOPES.get(str(first.get("TELESCOP")).upper().replace("K2", "KEPLER"))
        if telescope is None:
            raise DataError(f"{path} is not from Kepler, K2 or TESS: TELESCOP is {first.get('TELESCOP')!r}.")
        names = file[1].columns.names
        if "TIME" not in names or not {"FLUX", "SAP_FLUX", "PDCSAP_FLUX"} & set(names):
            raise DataError(f"{path} needs the columns TIME and FLUX, SAP_FLUX or PDCSAP_FLUX.")
        sides = file[1].columns["FLUX"].dim if "FLUX" in names else None
        columns, rows = map(int, sides.strip("()").split(",")) if sides else (0, 0)
        place = names.index("FLUX") + 1 if sides else 0
        corner = table.get(f"1CRV{place}P"), table.get(f"2CRV{place}P")
        sky = first.get("RA_OBJ"), first.get("DEC_OBJ")
        offset = table.get("BJDREFI", 0) + table.get("BJDREFF", 0)
        return Star(
            path=Path(path),
            name=str(first.get("OBJECT") or Path(path).name),
            telescope=telescope,
            detector=tuple(first.get(key) for key in telescope.detector),
            clock=_CLOCKS.get(offset, f"BJD − {offset}" if offset else "days"),
            magnitude=float(first.get(telescope.magnitude) or 0) or None,
            sky=None if None in sky else (float(sky[0]), float(sky[1])),
            corner=None if None in corner else (int(corner[0]), int(corner[1])),
            shape=(columns, rows) if sides else None,
            crowding=float(table.get("CROWDSAP") or 1),
        )


def load(star: Star, *, corrected: bool = False) -> Exposures:
    """With `corrected`, a light-curve file gives the mission's own corrected flux if it has one."""
    with _opened(star.path) as file:
        table, names = file[1].data, file[1].columns.names
        wanted = ["PDCSAP_FLUX"] * corrected + ["SAP_FLUX", "FLUX", "PDCSAP_FLUX"]
        column = "FLUX" if star.shape else next(name for name in wanted if name in names)
        time = np.array(table["TIME"], dtype=float)
        flux = np.array(table[column], dtype=float).reshape(len(time), -1)
        errors = np.full_like(flux, np.nan)
        if f"{column}_ERR" in names:
            errors[:] = table[f"{column}_ERR"].reshape(flux.shape)
        onboard = time - (np.nan_to_num(table["TIMECORR"]) if "TIMECORR" in names else 0)
        flags = next((table[name] for name in ("QUALITY", "SAP_QUALITY") if name in names), 0)
        usable = np.isfinite(time) & (np.asarray(flags, dtype=np.int64) & star.telescope.useless == 0)
        chosen = np.full(flux.shape[1], star.shape is None)
        if star.shape and "APERTURE" in file:
            chosen = (
                file["APERTURE"].data.astype(int).reshape(flux.shape[1]) & 2
            ) > 0  # the optimal aperture
    usable &= np.isfinite(flux).any(axis=1)
    _check_count(star, usable)
    collected = np.isfinite(flux[usable]).mean(axis=0) > 0.9
    if not collected.any():
        raise DataError(f"{star.path} has no pixel with values through most of its cadences.")
    flux, errors, aperture = flux[:, collected], errors[:, collected], chosen[collected]
    places = np.column_stack(np.divmod(np.flatnonzero(collected), (star.shape or (1,))[0])[::-1])
    notes = [f"The flux is the file's {column}."] * (star.shape is None)
    if not aperture.any():
        flux[usable], aperture = _cutout(flux[usable], places)
        notes.append(
            f"The file marks no aperture, so the {aperture.sum()} bright pixels at its centre are used."
        )
    usable &= np.isfinite(flux[:, aperture]).all(axis=1)
    _check_count(star, usable)
    if not usable.all():
        notes.append(f"{(~usable).sum():,} of {len(time):,} cadences are flagged or empty, and are left out.")
    rows = np.flatnonzero(usable)[np.argsort(time[usable], kind="stable")]
    return Exposures(time[rows], onboard[rows], flux[rows], errors[rows], aperture, places, tuple(notes))


def _cutout(flux: Numbers, places: NDArray[np.intp]) -> tuple[Numbers, NDArray[np.bool_]]:
    """A cutout of full frames still holds the sky. Its star is the bright patch nearest to the centre."""
    from scipy.ndimage import label

    image = np.nanmedian(flux, axis=0)
    dark = image <= np.median(image)
    sky = np.nanmedian(np.where(np.isnan(flux), image, flux)[:, dark], axis=1)
    image -= np.median(image[dark])
    away = np.hypot(*(places - places.max(axis=0) / 2).T)
    peak = np.argmax(np.where(away <= away.min() + 1.5, image, -np.inf))
    bright = np.zeros(places.max(axis=0) + 1, dtype=bool)
    bright[tuple(places.T)] = image >= min(0.05 * image[peak], image[peak])
    patches = label(bright)[0][tuple(places.T)]
    return flux - sky[:, None], patches == patches[peak]


def _check_count(star: Star, usable: NDArray[np.bool_]) -> None:
    if usable.sum() < FEWEST_CADENCES:
        raise DataError(f"{star.path} has {usable.sum()} usable cadences; {FEWEST_CADENCES} are needed.")


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    from astropy.io import fits

    try:
        # Opened here, since astropy would fetch a name that looks like an address.
        with open(os.path.expanduser(path), "rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "File may have been truncated|Error validating header")
            with fits.open(stream, memmap=False) as file:
                if not isinstance(next(iter(file[1:2]), None), fits.BinTableHDU):
                    raise DataError(f"{path} holds no table of cadences: it is an image, or is cut short.")
                yield file
    except WhysoError:
        raise
    except (OSError, EOFError, ValueError, TypeError, Warning, zlib.error, fits.VerifyError) as error:
        reason = getattr(error, "strerror", None) or "it is not a FITS file, or is damaged or cut short"
        raise DataError(f"Cannot read {os.fspath(path)}: {reason}.") from error
