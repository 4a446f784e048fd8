"""Which other stars' pixels may predict a target's errors, and what they have in common."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whyso.display.plotting import Numbers
from whyso.learning.astro.missions import Exposures, Star, load
from whyso.learning.astro.noise import cadence_of, point_noise, spread

_STAMP_MARGIN = 3
_LEAST_SHARED = 0.9
_MOST_PATTERNS = 40
_FEWEST_TO_AGREE = 3
_ONE_STARS_SHARE = 0.7


class Predictors(NamedTuple):
    patterns: Numbers
    """By cadence, in units of the noise that each holds."""
    stars: tuple[str, ...]
    pixels: int
    notes: tuple[str, ...]


def predictors(
    target: Star, onboard: Numbers, others: Iterable[Star], most: int, min_distance: float, seed: int
) -> Predictors:
    """From up to `most` pixels: those of the target's detector first, and of the stars most like it."""
    others = [star for star in others if star.name != target.name]
    far = [star for star in others if _is_apart(target, star, min_distance)]
    blocks: list[Numbers] = []
    totals, names, unmatched = [], [], 0
    taken: set[tuple[object, ...]] = set()
    for star in sorted(far, key=lambda star: _unlikeness(target, star)):
        if len(taken) >= most:
            break
        own = load(star)
        flux = _at(onboard, own) if star.telescope == target.telescope else None
        if flux is None:
            unmatched += 1
            continue
        home = star.detector if star.corner else star.name
        keys = [(home, *place) for place in (own.places + np.array(star.corner or 0)).tolist()]
        noise = np.array([point_noise(pixel) for pixel in flux.T])
        fresh = np.array([key not in taken for key in keys]) & (noise > 0)
        total = flux[:, own.aperture].sum(axis=1)
        if not fresh.any() or total.min() <= 0:
            continue
        taken.update(key for key, is_fresh in zip(keys, fresh, strict=True) if is_fresh)
        names.append(star.name)
        totals.append(total / np.median(total))
        if star.shape:
            blocks.append(_shape_changes(flux[:, fresh] / noise[fresh], totals[-1]))
    notes = [f"Too near the target to predict it: {len(others) - len(far)} of the other stars."] * (
        len(far) < len(others)
    )
    notes += [f"Not observed at the target's times: {unmatched} of the other files."] * bool(unmatched)
    patterns = _patterns(blocks, np.transpose(totals), seed) if totals else np.empty((len(onboard), 0))
    return Predictors(patterns, tuple(names), len(taken), tuple(notes))


def _is_apart(target: Star, star: Star, min_distance: float) -> bool:
    if target.shape and star.shape and target.corner and star.corner and target.detector == star.detector:
        sides = np.array([target.shape, star.shape])
        offset = np.abs(np.diff([target.corner, star.corner] + sides / 2, axis=0)[0])
        is_clear = (offset - sides.mean(axis=0)).max() >= _STAMP_MARGIN
        return bool(is_clear and np.hypot(*offset) >= min_distance)
    if target.sky and star.sky:
        from astropy.coordinates import angular_separation

        degrees = np.degrees(angular_separation(*np.radians([*target.sky, *star.sky])))
        return bool(degrees / target.telescope.pixel_degrees >= min_distance)
    return target.detector != star.detector


def _unlikeness(target: Star, star: Star) -> tuple[bool, float, str, str]:
    gap = abs(target.magnitude - star.magnitude) if target.magnitude and star.magnitude else math.inf
    return target.detector != star.detector, gap, star.name, star.path.name


def _at(onboard: Numbers, own: Exposures) -> Numbers | None:
    """Each pixel at the target's cadences, with its few gaps bridged. None if it has too few of them."""
    cadence = cadence_of(onboard)
    nearest = np.interp(onboard, own.onboard, np.arange(len(own.onboard))).round().astype(int)
    shared = np.abs(own.onboard[nearest] - onboard) < 0.4 * cadence
    if shared.mean() < _LEAST_SHARED or abs(cadence_of(own.onboard) / cadence - 1) > 0.1:
        return None
    flux = np.where(shared[:, None], own.flux[nearest], np.nan)
    for pixel in flux.T:
        gaps = ~np.isfinite(pixel)
        pixel[gaps] = np.interp(onboard[gaps], onboard[~gaps], pixel[~gaps]) if not gaps.all() else 0
    return flux


def _shape_changes(pixels: Numbers, total: Numbers) -> Numbers:
    """Pointing and focus change a star's image; its spots and planets only scale it, so they divide out."""
    shares = pixels / total[:, None]
    image = np.median(shares, axis=0)
    return np.asarray(shares - np.outer(shares @ image / (image @ image), image))


def _patterns(shapes: Sequence[Numbers], totals: Numbers, seed: int) -> Numbers:
    """The stars' common changes of shape, then the common changes of brightness that those do not explain."""
    rest = totals - totals.mean(axis=0)
    patterns = np.empty((len(rest), 0))
    if shapes:
        patterns = _components(np.hstack(shapes), seed)[0]
        rest -= patterns @ np.linalg.lstsq(patterns, rest)[0]
    noise = np.array([max(point_noise(own), 1e-9) for own in rest.T])
    if len(noise) >= _FEWEST_TO_AGREE:
        return np.hstack([patterns, _common_brightness(rest, noise, seed)])
    return patterns if patterns.size else rest / noise


def _common_brightness(totals: Numbers, noise: Numbers, seed: int) -> Numbers:
    """A robust factor analysis: a star counts less the more it varies by itself, and its dips are cut off."""
    common = np.zeros_like(totals)
    for _ in range(6):
        own = totals - common
        centres = np.median(own, axis=0)
        scale = np.maximum([spread(star) for star in own.T], noise)
        trimmed = common + np.clip(own, centres - 3 * scale, centres + 3 * scale)
        scale = np.maximum(scale, np.sort(scale)[_FEWEST_TO_AGREE - 1])
        factors, loadings = _components(trimmed / scale, seed)
        shared = (loadings**2).max(axis=1) < _ONE_STARS_SHARE
        # Each star's common part is judged by the other stars, or a factor would close in on one of them.
        pull = np.minimum((loadings[shared] ** 2).sum(axis=0), 0.95)
        fitted = factors[:, shared] @ loadings[shared] * scale
        common = (fitted - pull * (trimmed - trimmed.mean(axis=0))) / (1 - pull)
    return factors[:, shared]


def _components(columns: Numbers, seed: int) -> tuple[Numbers, Numbers]:
    """The principal components that are larger than unit noise would give, and their loadings."""
    from sklearn.utils.extmath import randomized_svd

    rows, count = columns.shape
    most = min(_MOST_PATTERNS, count, rows // 20)
    left, sizes, right = randomized_svd(columns - columns.mean(axis=0), most, n_iter=3, random_state=seed)
    clear = sizes > 1.15 * (rows**0.5 + count**0.5)
    return (left * sizes)[:, clear], right[clear]


def quietened(patterns: Numbers) -> Numbers:
    """Each pattern under its Wiener filter, so that its own noise is not added to a brighter target.

    Only the predictors are filtered, never the target. Sudden events that stand out of the noise stay sharp.
    """
    from scipy.fft import dct, idct

    steps = np.arange(len(patterns))
    lows, highs = (0.7 * steps).astype(int), np.minimum(1.4 * steps + 3, len(steps)).astype(int)
    sudden = np.zeros_like(patterns)
    for _ in range(3):
        spectrum = dct(patterns - sudden, axis=0, norm="ortho")
        sums = np.vstack([0 * spectrum[0], np.cumsum(spectrum**2, axis=0)])
        power = (sums[highs] - sums[lows]) / (highs - lows)[:, None]
        smooth = idct(spectrum * (1 - 1 / np.maximum(power, 1)), axis=0, norm="ortho")
        sudden = np.where(np.abs(patterns - smooth) > 4, patterns - smooth, 0)
    return np.asarray(smooth + sudden)
