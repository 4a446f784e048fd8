"""Rival accounts of one link: either column causes the other, or their noises share a hidden cause.

A cause passes on its whole value. A hidden cause ties a column only to the other's noise, and leaves it
independent of the other's parents. Each account is a factorisation of the same likelihood, so their scores
compare directly, and what the models misfit in all of them cancels.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng

from whyso.discovery.hidden.noise import noise_of, powers
from whyso.regression.vectors import Singles
from whyso.runtime.running import Run
from whyso.scores.evidence import Score
from whyso.scores.preparing import flexible_score
from whyso.tables.table import Column, Table

Nodes = frozenset[int]
FEWEST_ROWS = 60
KEPT_ROWS = 4_000
EVIDENCE = 4.0
MISFIT_SHARE = 0.02


class Link(NamedTuple):
    """An arrow of the dag, with the other parents of its ends."""

    cause: int
    effect: int
    of_cause: Nodes
    of_effect: Nodes
    doubtful: Nodes
    """Those of the effect's that may only serve to clear the cause of its own parents."""

    @classmethod
    def of(cls, cause: int, effect: int, parents: Sequence[Nodes]) -> "Link":
        own, others = parents[cause], parents[effect] - {cause}
        near = own.union(*(parents[parent] for parent in own))
        doubtful = (p for p in others if p in near or cause in parents[p] or own & parents[p])
        return cls(cause, effect, own, others, frozenset(doubtful))


class Accounts(NamedTuple):
    """Penalised log likelihoods, in nats above that of no link."""

    forward: float = 0.0
    backward: float = 0.0
    noise_forward: float = 0.0
    """The effect follows the cause's noise."""
    noise_backward: float = 0.0
    both: float = 0.0
    """The effect follows the cause's value and its noise as well."""
    curved: float = 0.0
    """What the effect's model gains over a linear Gaussian one."""
    spare: Nodes = frozenset()
    """The doubtful parents that the effect has no need of without the cause."""
    noises: tuple[Singles, Singles] | None = None
    """Some rows of the two ends' noises, if both ends are numbers."""
    rows: int = 0

    @property
    def hidden(self) -> float:
        return max(self.noise_forward, self.noise_backward)

    @property
    def margin(self) -> float:
        """The lead that counts. It grows with the link, since then so do the flaws in any model of it."""
        return EVIDENCE + MISFIT_SHARE * max(self.forward, 0)


class Weigher:
    """Weighs links by `score`, or where filled values are involved, on the observed rows alone."""

    def __init__(self, score: Score, table: Table, score_of: Callable[[Table], Score], run: Run) -> None:
        self._score, self._table, self._score_of, self._run = score, table, score_of, run
        self._noise = lru_cache(256)(lambda node, parents: noise_of(score.evidence, node, parents))
        self._known: dict[Link, Accounts] = {}

    def __call__(self, link: Link) -> Accounts:
        if link not in self._known:
            self._run.check()
            self._known[link] = self._weigh(link)
        return self._known[link]

    def _weigh(self, link: Link) -> Accounts:
        members = [link.cause, link.effect, *sorted(link.of_cause | link.of_effect)]
        family = self._table.select(members)
        observed = family.complete_rows()
        if observed.rows < FEWEST_ROWS:
            return Accounts()
        if not family.has_gaps:
            return _accounts(self._score, link, self._noise, self._run)
        own = self._score_of(observed).with_settings(departure_cost=self._score.evidence.departure_cost)
        local = Link(0, 1, *(frozenset(map(members.index, nodes)) for nodes in link[2:]))
        accounts = _accounts(own, local, lambda *family: noise_of(own.evidence, *family), self._run)
        return accounts._replace(spare=frozenset(members[place] for place in accounts.spare))


def spare_parents(score: Score, link: Link) -> Nodes:
    """The doubtful parents that the effect has no need of once the cause is taken away."""
    local, kept = cache(score), link.of_effect
    for parent in sorted(link.doubtful):
        if local(link.effect, kept - {parent}) >= local(link.effect, kept):
            kept -= {parent}
    return link.of_effect - kept


def _accounts(score: Score, link: Link, noise: Callable[[int, Nodes], Singles], run: Run) -> Accounts:
    cause, effect, of_cause, of_effect, _ = link
    kept = of_effect - spare_parents(score, link)
    noises = noise(cause, of_cause), noise(effect, kept)
    if not all(len(own) and np.ptp(own) for own in noises):
        return Accounts()
    members = [cause, effect, *sorted(of_cause | of_effect)]
    shared = _most_alike(*noises)
    joined = _with_noises(score, members, shared, run)
    first, second, third = (frozenset(map(members.index, nodes)) for nodes in (of_cause, kept, of_effect))
    # A column with no parents is its own noise.
    own_noise, other_noise = len(members) if first else 0, len(members) + 1 if second else 1
    local = cache(joined)
    cause_alone, effect_alone = local(0, first), local(1, second)
    forward = max(local(1, second | {0}), local(1, third | {0}))
    straight = joined.with_settings(departure_cost=math.inf)
    are_numbers = not score.evidence.levels[[cause, effect]].any()
    return Accounts(
        forward - effect_alone,
        local(0, first | {1}) - cause_alone,
        local(1, second | {own_noise}) - effect_alone,
        local(0, first | {other_noise}) - cause_alone,
        max(local(1, own | {0, own_noise}) for own in (second, third)) - effect_alone if first else -math.inf,
        forward - max(straight(1, second | {0}), straight(1, third | {0})),
        of_effect - kept,
        (shared[0][:KEPT_ROWS].copy(), shared[1][:KEPT_ROWS].copy()) if are_numbers else None,
        score.evidence.rows,
    )


def _most_alike(one: Singles, other: Singles) -> tuple[Singles, Singles]:
    """Of a category's noises, the weighted sum that best matches the other side."""

    def matched(own: Singles, rival: Singles) -> Singles:
        if len(own) == 1:
            return np.asarray(own[0])
        basis = np.linalg.qr(own.T)[0].T
        against = np.linalg.qr((powers(rival[0], 3) if len(rival) == 1 else rival).T)[0]
        return np.asarray(np.linalg.svd(basis @ against)[0][:, 0] @ basis)

    return matched(one, other), matched(other, one)


def _with_noises(score: Score, members: list[int], noises: tuple[Singles, Singles], run: Run) -> Score:
    """The score of these columns, with the noises as two more. Every link costs the same in it."""
    own = score.evidence
    table = Table(tuple(Column("noise", "numeric", noise.astype(float)) for noise in noises))
    added = flexible_score(table, 0.0, default_rng(0), run).evidence
    spans = [np.arange(own.first_term[member], own.first_term[member + 1]) for member in members]
    chosen, size = np.concatenate(spans), len(members) + 2
    terms = np.concatenate([own.terms[chosen], added.terms])
    by_column = {
        field: np.concatenate([getattr(own, field)[members], getattr(added, field)])
        for field in ("levels", "codes", "jitter", "marginal_shape", "limits")
    }
    return score.with_settings(
        terms=terms,
        gram=terms @ terms.T / np.float32(own.rows),
        term_costs=np.concatenate([own.term_costs[chosen], added.term_costs]),
        first_term=np.cumsum([0, *map(len, spans), *np.diff(added.first_term)], dtype=np.int32),
        link_costs=np.full((size, size), own.link_cost, dtype=np.float32),
        **by_column,
    )
