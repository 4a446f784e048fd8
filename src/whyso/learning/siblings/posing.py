"""From the user's arguments to a problem."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whyso.learning.siblings.carriers import derived
from whyso.learning.siblings.columns import Columns, as_columns, loaded, named
from whyso.learning.siblings.problem import Floats, Places, Problem
from whyso.learning.siblings.timing import Timing, timing
from whyso.runtime.errors import DataError, LimitError, OptionError, positive_number
from whyso.tables.names import listing

LEAST_ROWS = 10
MOST_CELLS = 200_000_000


class Posed(NamedTuple):
    problem: Problem
    targets: Columns
    siblings: list[str]
    varying: Places
    """The siblings that the problem holds."""
    timing: Timing
    order: Places
    """The user's rows, by time."""
    usable: Places
    """The targets that the problem holds."""
    scales: Floats
    notes: list[str]


def pose(
    targets: Any,
    siblings: Any,
    *,
    time: Any = None,
    exclude_within: Any = None,
    errors: Any = None,
    protect: Any = None,
    positions: Any = None,
    min_distance: float | None = None,
    lags: int = 0,
    seed: int = 0,
) -> Posed:
    own, other, time, protect, errors = _separated(targets, siblings, time, protect, errors)
    rows = len(own.values)
    if rows * (len(own.names) + len(other.names)) > MOST_CELLS:
        raise LimitError(f"Targets and siblings may hold {MOST_CELLS:,} cells together. Split them by time.")
    when = timing(time, exclude_within, own)
    order = np.argsort(when.times, kind="stable")
    weights = _weights(errors, own)[order]
    values, scales = _standardised(np.where(weights > 0, own.values[order], np.nan))
    predictors, sizes = _standardised(other.values[order])
    notes: list[str] = []
    if not sizes.all():
        constant = [other.names[at] for at in np.flatnonzero(sizes == 0)]
        notes += [f"Left out siblings that do not vary: {listing(constant, 5)}."] * (other is not own)
    bars = derived(own, other, notes) | _neighbours(positions, min_distance, own, other, notes)
    varying = np.flatnonzero((sizes > 0) & ~bars.all(axis=0))
    if len(varying) < len(sizes):
        predictors, bars = predictors[:, varying], bars[:, varying]
    usable = _usable(own.names, (weights > 0).sum(axis=0), scales, ~bars.all(axis=1), notes)
    weights = weights[:, usable]
    problem = Problem(
        np.nan_to_num(values[:, usable]),
        weights * (weights > 0).sum(axis=0) / weights.sum(axis=0),
        predictors,
        tuple(np.flatnonzero(bars[at]) for at in usable),
        _protected(protect, own)[order],
        when.times[order],
        when.reach,
        lags,
        seed,
    )
    _check_room(problem)
    return Posed(
        problem, own, [other.names[at] for at in varying], varying, when, order, usable, scales[usable], notes
    )


def _separated(
    targets: Any, siblings: Any, time: Any, protect: Any, errors: Any
) -> tuple[Columns, Columns, Any, Any, Any]:
    """Columns of the targets' table that are named for another part are no targets."""
    table = loaded(targets, "targets")
    siblings = None if siblings is targets else siblings
    parts = {"siblings": siblings, "time": time, "protect": protect, "errors": errors}
    taken = []
    for role, given in parts.items():
        if (names := named(table, given, role)) is not None:
            parts[role] = table[names] if names else None
            taken += names
    own = as_columns(table.drop(columns=taken) if taken else table, "targets")
    other = own if parts["siblings"] is None else as_columns(parts["siblings"], "siblings", own)
    if parts["time"] is None and isinstance(getattr(table, "index", None), pd.DatetimeIndex):
        parts["time"] = table.index
    return own, other, parts["time"], parts["protect"], parts["errors"]


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    """In place. The scale of a column that does not vary is zero."""
    gaps = np.isnan(values)
    counts = np.maximum(len(values) - gaps.sum(axis=0), 1)
    values -= values[gaps.argmin(axis=0), np.arange(values.shape[1])]  # so that a constant is exactly zero
    values[gaps] = 0
    values -= values.sum(axis=0) / counts
    values[gaps] = 0
    scales = np.sqrt(np.einsum("ij,ij->j", values, values) / counts)
    values /= np.where(scales > 0, scales, 1)
    values[gaps] = np.nan
    return values, scales


def _weights(errors: Any, targets: Columns) -> Floats:
    present = ~np.isnan(targets.values)
    if errors is None:
        return present.astype(float)
    given = as_columns(
        np.full(len(present), errors) if np.isscalar(errors) and not isinstance(errors, str) else errors,
        "errors",
        targets,
    )
    sizes = given.values
    if sorted(given.names) == sorted(targets.names):
        sizes = sizes[:, pd.Index(given.names).get_indexer(pd.Index(targets.names))]
    if sizes.shape[1] not in (1, present.shape[1]):
        raise DataError(f"errors needs one column, or one for each target; got {sizes.shape[1]:,}.")
    if (wrong := np.argwhere(present & (sizes <= 0))).size:
        row, column = wrong[0]
        raise DataError(
            f"errors must be above 0, unlike that of {targets.names[column]!r} in row {row + 1:,}."
        )
    usual = pd.DataFrame(np.where(present, sizes, np.nan)).median().to_numpy()
    return np.where(present, np.nan_to_num(usual / np.where(present, sizes, 1), nan=1.0) ** 2, 0)


def _protected(protect: Any, targets: Columns) -> Floats:
    ones = np.ones((len(targets.values), 1))
    if protect is None:
        return ones
    causes = as_columns(protect, "protect", targets, labels=True)
    if (gaps := np.argwhere(np.isnan(causes.values))).size:
        raise DataError(f"protect has a gap in column {causes.names[gaps[0, 1]]!r}, row {gaps[0, 0] + 1:,}.")
    directions, sizes, _ = np.linalg.svd(_standardised(causes.values.copy())[0], full_matrices=False)
    return np.hstack([ones, directions[:, sizes > 1e-8 * sizes[0]] * np.sqrt(len(ones))])


def _neighbours(
    positions: Any, least: float | None, targets: Columns, siblings: Columns, notes: list[str]
) -> Any:
    from scipy.spatial.distance import cdist

    if positions is None:
        if least is not None:
            raise OptionError("min_distance needs positions.")
        return False
    if isinstance(positions, tuple) and len(positions) == 2 and siblings is not targets:
        own, other = _located(positions[0], targets), _located(positions[1], siblings)
    elif isinstance(positions, dict | pd.DataFrame | pd.Series) or siblings is targets:
        own, other = _located(positions, targets), _located(positions, siblings)
    else:
        raise OptionError(
            "positions must be a pair, (the targets', the siblings'), or be labelled by column."
        )
    if own.shape[1] != other.shape[1]:
        raise DataError("The positions of targets and siblings differ in their number of coordinates.")
    distances = cdist(own, other)
    if least is None:
        least = 1.5 * float(np.median(np.where(distances > 0, distances, distances.max()).min(axis=1)))
        notes.append(f"Left out siblings nearer than {least:.3g} to a target. min_distance changes that.")
    return (distances < positive_number("min_distance", least, or_zero=True)) | (distances == 0)


def _located(positions: Any, columns: Columns) -> Floats:
    if isinstance(positions, dict):
        positions = pd.DataFrame.from_dict(positions, orient="index")
    if isinstance(positions, pd.DataFrame | pd.Series):
        labels = pd.DataFrame(columns.source[:0]).columns
        if positions.index.is_unique and labels.isin(positions.index).all():
            positions = positions.loc[labels]
        elif not isinstance(positions.index, pd.RangeIndex):
            missing = list(map(str, labels.difference(positions.index)))
            raise DataError(
                f"positions needs one row for each column. It lacks {listing(missing, 5) or 'none'}."
            )
    places = as_columns(positions, "positions").values
    places = places.T if len(columns.names) == 1 and places.shape[1] == 1 else places
    if len(places) != len(columns.names) or np.isnan(places).any():
        raise DataError(f"positions needs a row without gaps for each of {len(columns.names):,} columns.")
    return places


def _usable(names: list[str], counts: Places, scales: Floats, helped: Any, notes: list[str]) -> Places:
    usable, reasons = np.ones(len(names), dtype=bool), []
    for reason, passes in (
        (f"fewer than {LEAST_ROWS} values", counts >= LEAST_ROWS),
        ("no variation", scales > 0),
        ("no sibling that varies and is neither tied to it by arithmetic nor a neighbour", helped),
    ):
        if failed := [names[at] for at in np.flatnonzero(usable & ~passes)]:
            reasons.append(f"{listing(failed, 5)}, with {reason}")
        usable &= passes
    if not usable.any():
        raise DataError(f"Nothing can be denoised: {'; '.join(reasons)}.")
    notes += [f"Left as given: {reason}." for reason in reasons]
    return np.flatnonzero(usable)


def _check_room(problem: Problem) -> None:
    starts, stops = problem.windows()
    left, needed = len(starts) - int((stops - starts).max()), problem.protected.shape[1] + 4
    if left < max(needed, len(starts) // 10):
        raise OptionError(
            f"A window leaves only {left:,} of {len(starts):,} rows to fit. "
            "Lower exclude_within, which is in time's units, or protect fewer columns."
        )
