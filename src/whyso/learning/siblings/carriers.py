"""Siblings that carry a target's own signal, and would remove it."""

from typing import NamedTuple

import numpy as np

from whyso.learning.siblings.columns import Columns
from whyso.learning.siblings.problem import Flags, Floats, Problem
from whyso.tables.formulas import computed_member
from whyso.tables.names import listing
from whyso.tables.relations import confirm
from whyso.tables.suspects import possible_totals

_MOST_COLUMNS, _SAMPLE_ROWS = 1_000, 2_000
_MOST_WIDE = 200
"""Columns, where they outnumber the rows and totals are slow to find."""
_CLEARLY_MORE, _FAR_MORE = 1.5, 4.0


class Carrier(NamedTuple):
    sibling: int
    is_outvoted: bool
    """Whether the others measure the errors without it. If not, it may be the one witness of an error."""


def derived(targets: Columns, siblings: Columns, notes: list[str]) -> Flags:
    """By target, the siblings that are copies of it, or are tied to it by arithmetic as a total is."""
    bars = _copies(targets, siblings)
    is_new = np.asarray(~bars.any(axis=0))
    places = np.where(is_new, len(bars) + is_new.cumsum() - 1, bars.argmax(axis=0))
    names = [*targets.names, *(name for name, own in zip(siblings.names, is_new, strict=True) if own)]
    if not 2 < len(names) <= (_MOST_COLUMNS if len(names) < len(targets.values) else _MOST_WIDE):
        return bars
    rows = np.linspace(0, len(targets.values) - 1, min(len(targets.values), _SAMPLE_ROWS)).astype(np.intp)
    sources = _sources(np.vstack([targets.values[rows].T, siblings.values[rows][:, is_new].T]), names)
    # Where most columns follow from a few, they are readings without noise.
    if not sources or 2 * len(sources) > len(names):
        return bars
    holds = np.eye(len(names))
    for column, parts in reversed(sources.items()):
        holds[column] = holds[parts].any(axis=0)
    tied: Flags = (holds[: len(bars)] @ holds[places].T > 0) & ~bars
    if tied.any():
        computed = listing([names[at] for at in sorted(sources)], 5)
        notes.append(f"Computed from other columns, and so no sibling of those: {computed}.")
    return bars | tied


def _copies(targets: Columns, siblings: Columns) -> Flags:
    """Which siblings equal a target wherever both have a value."""
    bars = np.zeros((len(targets.names), len(siblings.names)), dtype=bool)
    sample = np.unique(np.linspace(0, len(targets.values) - 1, 12).astype(int))
    few = siblings.values[sample]
    for at, column in enumerate(targets.values.T):
        for other in np.flatnonzero(~(np.abs(few - column[sample, None]) > 0).any(axis=0)):
            differences = siblings.values[:, other] - column
            bars[at, other] = (differences == 0).any() and not (np.abs(differences) > 0).any()
    return bars


def _sources(block: Floats, names: list[str]) -> dict[int, list[int]]:
    """The columns that each computed one follows from. Those may be computed too, and then come later."""
    found: dict[int, list[int]] = {}
    usable = np.flatnonzero(np.fmax.reduce(block, axis=1) > np.fmin.reduce(block, axis=1))
    while len(usable) > 2:
        for suspect in possible_totals(block[usable], False):
            members = usable[suspect]
            if found.keys() & set(members.tolist()):
                continue
            if relation := confirm(block[members], members, np.zeros(len(members), dtype=bool), len(block)):
                own = relation.members.tolist()
                at = computed_member(relation, [names[one] for one in own], own) if len(own) > 2 else None
                column = max(own) if at is None else own[at]
                found[column] = [one for one in own if one != column]
        if len(left := np.setdiff1d(usable, list(found))) == len(usable):
            break
        usable = left
    return found


def carrier_among_few(problem: Problem, target: int) -> Carrier | None:
    """The sibling that shares something with the target alone.

    A sibling that only measures the errors better can take away no more than the noise which the others
    bring into their prediction. Each one's noise is at most its residual on the rest.
    """
    rows = np.flatnonzero(problem.weights[:, target])
    count, free = problem.siblings.shape[1], problem.protected[rows]
    freedom = len(rows) - count - free.shape[1]
    if count < 2 or freedom < 10:
        return None
    values = np.c_[problem.siblings[rows], problem.targets[rows, target]]
    values -= free @ np.linalg.lstsq(free, values)[0]
    covariance = values.T @ values / len(rows) + 1e-12 * np.eye(count + 1)
    precision = np.linalg.inv(covariance[:-1, :-1])
    slopes, noise = precision @ covariance[:-1, -1], 1 / precision.diagonal()
    gains, explained = slopes**2 * noise, slopes @ covariance[:-1, -1]
    top = int(gains.argmax())
    brought = (slopes - slopes[top] * noise[top] * precision[top]) ** 2 @ noise
    if gains[top] < max(_CLEARLY_MORE * brought, 25 * (covariance[-1, -1] - explained) / freedom):
        return None
    # Siblings that are mostly their own, such as a thermometer and a voltmeter, each witness an error.
    own_shares = noise / covariance.diagonal()[:-1]
    are_alike = own_shares[top] < 0.8 and np.median(np.delete(own_shares, top)) < 0.2
    do_others_agree = explained - gains[top] > _FAR_MORE * brought
    return Carrier(top, bool(count > 2 and are_alike and do_others_agree))
