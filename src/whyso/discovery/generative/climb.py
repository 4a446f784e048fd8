"""CGNN's hill climb: reverse, add or remove an arrow, or put shared noise in its place."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from whyso.discovery.method import Finding
from whyso.discovery.rules import Rules
from whyso.graphs.equivalence import Pair
from whyso.graphs.walks import reach
from whyso.neural.windows import Duel, Window

MOST_ADDITIONS = 3
PAIR_WEIGHT = 0.4
"""The standard errors of MMD that one unit of a pair's log odds is worth."""
DECISIVE = 2.0
"""The standard errors by which an arrow must beat its reverse for its direction to count as shown."""
TRUST = 3.0
"""The standard errors that it takes to overturn a mark which the default search drew."""
KEEPING_COST = 1.0
ADDING_COST = 3.0
SHARING_COST = 2.0
"""The parsimony term: the standard errors of MMD that an old arrow, a new one or shared noise must earn."""


@dataclass(frozen=True)
class Terrain:
    """What all the climbs on one table share."""

    rules: Rules
    links: list[Pair]
    """The links to begin with."""
    odds: Mapping[Pair, float]
    """The log odds of low -> high."""
    default: Finding
    """What the default search found, if it was asked."""
    penalty: float
    hidden: bool
    suggest: Callable[[int, frozenset[int]], list[int]] | None
    """Further causes to try for a node with these parents. Without it, no link is added or removed."""

    def prior(self, cause: int, effect: int) -> float:
        odds = self.odds.get((min(cause, effect), max(cause, effect)), 0.0)
        return PAIR_WEIGHT * (odds if cause < effect else -odds)

    def adding_cost(self, cause: int, effect: int) -> float:
        found = self.default
        is_found = {(cause, effect), (effect, cause)} & (found.arrows | found.links | found.half_arrows)
        return self.penalty * ADDING_COST - TRUST * bool(is_found)

    def sharing_cost(self, cause: int, effect: int) -> float:
        """The lead that shared noise needs over this arrow."""
        if (min(cause, effect), max(cause, effect)) in self.default.confounded:
            return -TRUST
        return self.penalty * SHARING_COST + TRUST * ((cause, effect) in self.default.arrows)


class Move(NamedTuple):
    duel: Duel
    cost: float
    """The lead that the challenger needs."""


class Climb:
    """One graph on its way up. It asks for duels, so that many climbs can be trained in one batch."""

    def __init__(
        self, arrows: set[Pair], confounded: set[Pair], seeds: tuple[int, ...], terrain: Terrain
    ) -> None:
        self.arrows, self.seeds, self.terrain = set(arrows), seeds, terrain
        self.confounded = set(confounded)
        self.support: dict[Pair, float] = {}
        """By how much each arrow last beat its reverse."""
        self.doubtful: set[Pair] = set()
        """The arrows that did not clearly beat shared noise."""
        self._visited = {self._state()}
        self._is_oriented = False

    def moves(self) -> list[Move]:
        """Reversals come first: a wrong direction would pass for a missing link or a hidden cause."""
        moves = [
            self._move(now := self._window(cause, effect), now.reversed(), self.terrain.prior(cause, effect))
            for cause, effect in sorted(self.arrows)
            if self._may_draw(effect, cause)
        ]
        if not self._is_oriented:
            return moves
        moves += [move for arrow in sorted(self.arrows) for move in self._changes(*arrow)]
        moves += [move for link in sorted(self.confounded) for move in self._unsharings(*link)]
        return [*moves, *self._additions()]

    def step(self, moves: list[Move], leads: Mapping[Duel, float]) -> bool:
        """Make the best moves that share no variable, and say whether to go on."""
        gains = {move.duel: leads[move.duel] - move.cost for move in moves}
        self.support = {}
        for (holder, challenger, _), gain in gains.items():
            if challenger == holder.reversed() and not holder.shared and not math.isnan(gain):
                self.support[holder.first, holder.second] = -gain
        self.doubtful = {
            arrow
            for duel in gains
            if duel.challenger.shared and not leads[duel] < -DECISIVE
            if (arrow := (duel.holder.first, duel.holder.second)) not in self.terrain.default.arrows
        }
        touched: set[int] = set()
        for duel in sorted((duel for duel in gains if gains[duel] > 0), key=lambda duel: -gains[duel]):
            ends = {duel.holder.first, duel.holder.second}
            if not ends & touched and self._adopt(duel.challenger):
                touched |= ends
        if touched or self._is_oriented:
            return bool(touched)
        self._is_oriented = True
        return True

    def _adopt(self, window: Window) -> bool:
        arrow, before = (window.first, window.second), (self.arrows, self.confounded)
        if window.linked and not self._may_draw(*arrow):
            return False
        link = (min(arrow), max(arrow))
        self.arrows = self.arrows - {arrow, arrow[::-1]} | ({arrow} if window.linked else set())
        self.confounded = self.confounded - {link} | ({link} if window.shared else set())
        ends = ((window.first, window.first_parents), (window.second, window.second_parents))
        turned = all(self._turn(parent, node) for node, parents in ends for parent in sorted(parents))
        # Each duel sees its own window, so a round of wins could lead back to where it began.
        if not turned or self._state() in self._visited:
            self.arrows, self.confounded = before
            return False
        self._visited.add(self._state())
        return True

    def _turn(self, cause: int, effect: int) -> bool:
        """Make sure of an arrow on a present link, if that is possible."""
        if (cause, effect) not in self.arrows:
            if (effect, cause) not in self.arrows or not self._may_draw(cause, effect):
                return False
            self.arrows = self.arrows - {(effect, cause)} | {(cause, effect)}
        return True

    def _changes(self, cause: int, effect: int) -> Iterator[Move]:
        terrain, rules, now = self.terrain, self.terrain.rules, self._window(cause, effect)
        if terrain.hidden and not rules.required[cause, effect] and not self._has_detour(cause, effect):
            # Shared noise shows only through the arrows into its ends, so undecided ones turn inwards.
            inward = Window(
                cause, effect, self._possible_parents(cause, effect), self._possible_parents(effect, cause)
            )
            for holder in dict.fromkeys((now, inward)):
                yield self._move(holder, _shared(holder), terrain.sharing_cost(cause, effect))
        if terrain.suggest is None or rules.forced[cause, effect]:
            return
        # MMD misses weak links that the residuals show plainly, so those are not put at risk.
        if cause not in terrain.suggest(effect, now.second_parents):
            yield self._move(*self._with_and_without(cause, effect), -terrain.penalty * KEEPING_COST)

    def _unsharings(self, low: int, high: int) -> Iterator[Move]:
        for arrow in ((low, high), (high, low)):
            if self._may_draw(*arrow) and not self._has_detour(*arrow):
                cost = -self.terrain.sharing_cost(*arrow)
                yield self._move(_shared(self._window(low, high)), self._window(*arrow), cost)

    def _additions(self) -> Iterator[Move]:
        if (suggest := self.terrain.suggest) is None:
            return
        linked = self.arrows | self.confounded
        for effect in range(len(self.terrain.rules.allowed)):
            for cause in suggest(effect, self._parents(effect))[:MOST_ADDITIONS]:
                if not {(cause, effect), (effect, cause)} & linked and self._may_draw(cause, effect):
                    with_it, without = self._with_and_without(cause, effect)
                    yield self._move(without, with_it, self.terrain.adding_cost(cause, effect))

    def _move(self, holder: Window, challenger: Window, cost: float) -> Move:
        return Move(Duel(holder, challenger, self.seeds), cost)

    def _window(self, first: int, second: int) -> Window:
        return Window(first, second, self._parents(first) - {second}, self._parents(second) - {first})

    def _possible_parents(self, node: int, partner: int) -> frozenset[int]:
        undecided = {
            child for (cause, child), lead in self.support.items() if cause == node and lead < DECISIVE
        }
        return (self._parents(node) | undecided) - {partner}

    def _with_and_without(self, cause: int, effect: int) -> tuple[Window, Window]:
        with_it = Window(cause, effect, second_parents=self._parents(effect) - {cause}, held=True)
        return with_it, with_it._replace(linked=False)

    def _parents(self, node: int) -> frozenset[int]:
        return frozenset(cause for cause, effect in self.arrows if effect == node)

    def _may_draw(self, cause: int, effect: int) -> bool:
        """Whether the arrow could stand in place of any present link between the two."""
        rules = self.terrain.rules
        if not rules.allowed[cause, effect] or rules.precedes[effect, cause]:
            return False
        return not self._has_detour(effect, cause, through_rules=True)

    def _has_detour(self, start: int, end: int, through_rules: bool = False) -> bool:
        """Whether a path other than the direct arrow leads from start to end."""
        children: dict[int, list[int]] = {}
        for cause, effect in self.arrows - {(start, end)}:
            children.setdefault(cause, []).append(effect)
        later = self.terrain.rules.precedes

        def following(node: int) -> list[int]:
            return children.get(node, []) + (later[node].nonzero()[0].tolist() if through_rules else [])

        return end in reach([start], following)

    def _state(self) -> tuple[frozenset[Pair], frozenset[Pair]]:
        return frozenset(self.arrows), frozenset(self.confounded)


def _shared(window: Window) -> Window:
    """The same in either direction, so that it is trained once."""
    ordered = window if window.first < window.second else window.reversed()
    return ordered._replace(linked=False, shared=True)
