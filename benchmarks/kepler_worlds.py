"""Simulated light curves, and fields of stars written as the missions' FITS files."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr

CADENCE = 0.0204336


def transit(time, period, epoch, duration, depth):
    """Relative flux under a box, averaged over each exposure."""
    away = np.abs((time - epoch + period / 2) % period - period / 2)
    return 1 - depth * np.clip((duration / 2 - away) / CADENCE + 0.5, 0, 1)


def wander(rng, count, days):
    """A smooth random curve of unit size."""
    curve = gaussian_filter1d(rng.normal(size=count), days / CADENCE)
    return (curve - curve.mean()) / curve.std()


def spotted(rng, time, period, amplitude):
    """A turning star whose spots come and go."""
    waves = (
        (1 + 0.3 * wander(rng, len(time), 3 * period))
        / k**2
        * np.sin(2 * np.pi * (k * time / period + rng.random()))
        for k in (1, 2)
    )
    return 1 + amplitude * sum(waves)


def write_star(path, time, flux, *, name, corner=(0, 0), magnitude=13.0, telescope="Kepler", **more):
    """A pixel file if `flux` is a cube, with `aperture` as its mask, and otherwise a light-curve file."""
    from astropy.io import fits
    from astropy.table import Table

    is_cube, is_tess = flux.ndim == 3, telescope == "TESS"
    column = "FLUX" if is_cube else "SAP_FLUX"
    table = {
        "TIME": time,
        "TIMECORR": more.get("correction", 0) + 0 * time,
        "CADENCENO": np.arange(len(time)),
    }
    table |= {
        "RAW_CNTS": 0 * time,
        column: flux.astype("f4"),
        f"{column}_ERR": np.sqrt(abs(flux) + 1).astype("f4"),
    }
    table["QUALITY" if is_cube or is_tess else "SAP_QUALITY"] = more.get("quality", np.zeros(len(time), "i4"))
    rows = fits.table_to_hdu(Table(table | more.get("columns", {})))
    rows.header.update({"BJDREFI": 2457000 if is_tess else 2454833, "1CRV5P": corner[0], "2CRV5P": corner[1]})
    first = fits.PrimaryHDU()
    first.header.update(TELESCOP=telescope, OBJECT=name, RA_OBJ=corner[0] / 900, DEC_OBJ=corner[1] / 900)
    first.header.update(
        {"TESSMAG": magnitude, "CAMERA": 1, "CCD": 1} if is_tess else {"KEPMAG": magnitude, "CHANNEL": 4}
    )
    mask = [fits.ImageHDU(more["aperture"].astype("i4"), name="APERTURE")] if "aperture" in more else []
    fits.HDUList([first, rows, *mask]).writeto(path, overwrite=True)
    return path


def write_field(folder, seed, *, stars=10, count=500, signals=None):
    """Stars under one drift, jitter, focus and gain. Returns the files, times and fluxes free of those.

    `signals` maps a star's number to a function of time. Of the other stars, every third is spotted.
    """
    rng = np.random.default_rng(seed)
    time = 100 + CADENCE * np.arange(count)
    ramp = np.linspace(-1, 1, count)
    x, y = (
        0.03 * rng.normal() * ramp + 0.004 * wander(rng, count, 0.7) + 0.001 * rng.normal(size=count)
        for _ in "xy"
    )
    focus = 1 + 0.01 * np.exp(-(time - 100) / 2) + 0.001 * wander(rng, count, 0.5)
    gain = 1 + 3e-4 * wander(rng, count, 0.4)
    files, ideals, edges = [], [], np.arange(7) - 3.0
    for star in range(stars):
        magnitude, (left, up), width = rng.uniform(12, 15), rng.uniform(-0.5, 0.5, 2), rng.uniform(0.6, 0.8)
        across, down = (
            np.diff(ndtr((edges - centre[:, None]) / (width * focus[:, None])))
            for centre in (left + x, up + y)
        )
        image = down[:, :, None] * across[:, None, :] * (1 + 0.01 * rng.normal(size=(6, 6)))
        own = spotted(rng, time, rng.uniform(3, 20), 1e-3) if star % 3 == 2 else np.ones(count)
        own = signals[star](time) if star in (signals or {}) else own
        light = 3e8 * 10 ** (-0.4 * (magnitude - 12)) * (own * gain)[:, None, None] * image
        noise = np.sqrt(light + 5e5) * rng.normal(size=light.shape)
        aperture = image.mean(axis=0) > 0.04
        ideal = own + noise[:, aperture].sum(axis=1) / light[:, aperture].sum(axis=1).mean()
        about = {
            "name": f"Star {star}",
            "corner": (30 * (star % 10), 30 * (star // 10)),
            "magnitude": magnitude,
        }
        files.append(
            write_star(folder / f"{star}.fits", time, light + noise, aperture=1 + 2 * aperture, **about)
        )
        ideals.append(ideal)
    return files, time, ideals
