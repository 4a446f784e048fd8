"""Causal generative neural networks (Goudet et al. 2018)."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.discovery.auto import MOST_PARENTS, Auto
from whyso.discovery.cgnn_climb import DECISIVE, Climb, Terrain
from whyso.discovery.gaps import filled
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.pairwise import Pairwise, orient_surest_first
from whyso.discovery.rules import Rules, pairs_in
from whyso.discovery.voting import vote
from whyso.graphs.equivalence import Pair
from whyso.graphs.graph import Graph, as_skeleton
from whyso.graphs.knowledge import Knowledge
from whyso.neural import require_jax
from whyso.runtime.errors import OptionError, positive_number, whole_number
from whyso.runtime.running import Stopped
from whyso.scores.named import Flexible
from whyso.tables.table import Table

if TYPE_CHECKING:
    from whyso.discovery.cgnn_generator import Generator
    from whyso.neural.duels import Referee

TOGETHER = 16
"""Restarts that share their batches."""
MOST_ROUNDS = 20
_FIXED = (
    "skeleton= fixes the links, so they were only oriented. To refine links, give them as CGNN(start=...)."
)


@dataclass(frozen=True)
class CGNN(Method):
    """Seek the graph whose generative networks, one a variable, best reproduce the table by MMD.

    Args:
        refine: Whether to add and remove links as well. By default it does, unless a skeleton fixes them.
        hidden: Whether shared noise may take the place of an arrow. The graph is then a pag.
        start: A graph, in any form, whose links to begin with. By default the default search finds them.
        penalty: Scales the parsimony term. Higher values give sparser graphs.
        steps: Training steps for each candidate.
        rows: The most rows that one training reads. Each restart draws its own.
        trainings: How many trainings the main climb averages for each candidate. A restart uses one.
    """

    refine: bool | None = None
    hidden: bool = False
    start: Any = None
    penalty: float = 1.0
    steps: int = 100
    rows: int = 2_000
    trainings: int = 4

    votes_by_restarts = True

    def __post_init__(self) -> None:
        require_jax()
        for option, value in (
            ("refine", False if self.refine is None else self.refine),
            ("hidden", self.hidden),
        ):
            if not isinstance(value, bool):
                raise OptionError(f"{option} is True or False; got {value!r:.80}.")
        positive_number("penalty", self.penalty)
        whole_number("steps", self.steps, 1)
        whole_number("trainings", self.trainings, 1)
        whole_number("rows", self.rows, 20)
        if self.start is not None:
            object.__setattr__(self, "start", as_skeleton(self.start))
        object.__setattr__(self, "kind", "pag" if self.hidden else "cpdag")

    def allowing_hidden(self) -> "CGNN":
        return replace(self, hidden=True)

    def prepare(self, table: Table) -> Plan:
        from whyso.neural.duels import warm_up

        warm_up()
        return replace(Pairwise().prepare(table), notes=Auto().prepare(table).notes)

    def search(self, task: Task) -> Finding:
        from whyso.neural.duels import Referee
        from whyso.neural.scales import scored

        def part(size: float) -> Task:
            return replace(task, advance=_scaled(task.advance, size))

        rules, rng, total = task.rules, task.rng, task.restarts + self.trainings
        is_fixed = not (rules.linkable & ~rules.forced).any()
        links, notes = self._links(part(0.03), is_fixed)
        scores = Pairwise()._scores(links, part(0.02))
        table = filled(task)
        suggest = None if is_fixed or self.refine is False else _suggester(table, task)
        terrain = Terrain(rules, scores, self.penalty, self.hidden, suggest)
        values, seed = scored(task.table, rng), int(rng.integers(2**62))

        def climb(climbs: list[Climb], trainings: int) -> None:
            referee = Referee(values, self.steps, self.rows, task.run)
            _ascend(climbs, referee, part(0.95 * trainings / total).advance)

        def shaken() -> set[Pair]:
            """Each link points as its pair score says, with the probability that the score gives."""
            return _oriented({link: score + rng.logistic() for link, score in scores.items()}, rules)

        group: list[Climb] = []
        finished: list[Climb] = []
        with suppress(Stopped):
            for first in range(0, task.restarts, TOGETHER):
                numbers = range(first, min(first + TOGETHER, task.restarts))
                group = [Climb(shaken(), (seed + self.trainings + at,), terrain) for at in numbers]
                climb(group, len(group))
                finished += group
        # The main climb sets out from what most restarts reached, which is seldom a poor local optimum.
        main = Climb(
            _majority(finished or group, terrain), tuple(range(seed, seed + self.trainings)), terrain
        )
        with suppress(Stopped):
            climb([main], self.trainings)
        finding = Finding(main.arrows, set(), notes, confounded=main.confounded)
        restarts = tuple(_ballot(restart, rules) for restart in finished)
        return replace(
            finding, restarts=restarts, generator=self._generator(finding, restarts, table, rules, seed)
        )

    def _links(self, task: Task, is_fixed: bool) -> tuple[list[Pair], tuple[str, ...]]:
        rules = task.rules
        notes: tuple[str, ...] = (_FIXED,) if is_fixed and self.refine else ()
        links = pairs_in(rules.forced)
        if is_fixed:
            task.advance(1)
        elif self.start is not None:
            links += pairs_in(Rules.among(task.table.names, Knowledge(), self.start).forced)
            task.advance(1)
        else:
            found = Auto(hidden=self.hidden).search(task)
            links += [*found.arrows, *found.links, *found.half_arrows, *found.confounded]
            notes = found.notes
        return sorted(
            {(min(link), max(link)) for link in links if rules.allowed[link] or rules.allowed.T[link]}
        ), notes

    def _generator(
        self, main: Finding, restarts: Sequence[Finding], table: Table, rules: Rules, seed: int
    ) -> "Generator":
        """It follows the vote, which `discover` repeats, and the main climb where the vote is open."""
        from whyso.discovery.cgnn_generator import Generator

        agreed = vote(main, restarts, rules, table.names, self.kind).agreed
        scores = {link: 1.0 if link in main.arrows else -1.0 for link in agreed.links}
        scores |= _signed(dict.fromkeys(agreed.arrows | agreed.half_arrows, 2.0))
        followed = Finding(_oriented(scores, rules), confounded=agreed.confounded)
        kind = "admg" if self.hidden else "dag"
        return Generator(
            Graph(followed.edges(table.names, kind), nodes=sorted(table.names), kind=kind), table, seed
        )


def _ascend(climbs: list[Climb], referee: "Referee", advance: Callable[[float], None]) -> None:
    left = 1.0
    for _ in range(MOST_ROUNDS):
        moves = [climb.moves() for climb in climbs]
        # Each round retrains less than the one before: about half of the work that is left.
        leads = referee.leads(
            (move.duel for own in moves for move in own), _scaled(advance, left := left / 2)
        )
        climbs = [climb for climb, own in zip(climbs, moves, strict=True) if climb.step(own, leads)]
        if not climbs:
            break
    advance(left)


def _scaled(advance: Callable[[float], None], size: float) -> Callable[[float], None]:
    return lambda share: advance(size * share)


def _oriented(scores: dict[Pair, float], rules: Rules) -> set[Pair]:
    return orient_surest_first(scores, rules, least=-1).arrows


def _signed(strengths: dict[Pair, float]) -> dict[Pair, float]:
    """From a strength for each arrow to a score for low -> high."""
    scores: dict[Pair, float] = {}
    for (cause, effect), strength in strengths.items():
        link = (min(cause, effect), max(cause, effect))
        scores[link] = scores.get(link, 0.0) + (strength if cause < effect else -strength)
    return scores


def _majority(climbs: Sequence[Climb], terrain: Terrain) -> set[Pair]:
    if not climbs:
        return _oriented(dict(terrain.pair_scores), terrain.rules)
    linked = Counter((min(pair), max(pair)) for climb in climbs for pair in climb.arrows | climb.confounded)
    lead = _signed(dict(Counter(arrow for climb in climbs for arrow in climb.arrows)))
    kept = [link for link, count in linked.items() if 2 * count >= len(climbs)]
    return _oriented(
        {link: lead.get(link, 0.0) + 1e-3 * terrain.prior(*link) for link in kept}, terrain.rules
    )


def _ballot(restart: Climb, rules: Rules) -> Finding:
    """Restarts share their rows, and would turn a chance lead into confidence. So they abstain on those."""
    strengths = {arrow: max(restart.support.get(arrow, 0.0), 1e-9) for arrow in restart.arrows}
    return replace(orient_surest_first(_signed(strengths), rules, DECISIVE), confounded=restart.confounded)


def _suggester(table: Table, task: Task) -> Callable[[int, frozenset[int]], list[int]]:
    """The causes that match a node's residuals, best first. They spare a training for every pair."""
    cost = math.log(table.rows) / 2 + math.log(len(table.columns))
    score = Flexible(additive=False).build(table, cost, task.rng, task.run)

    @cache
    def suggest(node: int, parents: frozenset[int]) -> list[int]:
        causes = np.setdiff1d(np.flatnonzero(task.rules.allowed[:, node]), list(parents))
        if not len(causes) or len(parents) >= MOST_PARENTS:
            return []
        promise = score.promise(node, sorted(parents), causes)
        return [int(causes[at]) for at in np.argsort(-promise, kind="stable") if promise[at] > cost]

    return suggest
