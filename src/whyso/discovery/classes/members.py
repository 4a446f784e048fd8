"""Choosing among the dags of a class: one that obeys the rules, and one that scores best."""

from collections.abc import Callable, Sequence

import numpy as np

from whyso.discovery.classes.essential import NOBODY, Nodes
from whyso.discovery.rules import Rules


def obeying_order(parents: Sequence[Nodes], links: Sequence[Nodes], rules: Rules) -> list[int] | None:
    """The order of a member that obeys the rules, if there is one.

    This is Dor and Tarsi's removal of sinks. A node that may go last stays so as others go, so no choice
    is ever regretted.
    """
    later = rules.precedes.copy()
    for node, own in enumerate(parents):
        for parent in own:
            if not rules.allowed[parent, node]:
                return None
            later[parent, node] = True
    followers, around = later.sum(axis=1), [set(own) for own in links]
    order: list[int] = []
    waiting = set(np.flatnonzero(followers == 0).tolist())
    while waiting:
        node = waiting.pop()
        rest = around[node]
        if followers[node] or not all(rules.allowed[n, node] and len(rest - around[n]) == 1 for n in rest):
            continue
        order.append(node)
        earlier = np.flatnonzero(later[:, node])
        followers[earlier] -= 1
        followers[node] = -1
        for other in rest:
            around[other].remove(node)
        waiting.update(rest, earlier[followers[earlier] == 0].tolist())
    return order[::-1] if len(order) == len(parents) else None


def following(order: Sequence[int], neighbours: Sequence[Nodes]) -> list[Nodes]:
    """Each node's neighbours that come before it."""
    place = np.argsort(order).tolist()
    return [frozenset(n for n in own if place[n] < place[node]) for node, own in enumerate(neighbours)]


def best_member(
    start: Sequence[Nodes], local: Callable[[int, Nodes], float], rules: Rules, tolerance: float
) -> list[Nodes]:
    """Reverse covered arrows while that raises a score which tells equivalent dags apart."""
    member, unlinked, improved = list(start), [NOBODY] * len(start), True
    while improved:
        improved = False
        for effect in range(len(member)):
            for cause in sorted(member[effect]):
                shared = member[cause]
                if member[effect] != shared | {cause}:
                    continue
                rival = member.copy()
                rival[effect], rival[cause] = shared, shared | {effect}
                gain = sum(local(node, rival[node]) - local(node, member[node]) for node in (cause, effect))
                if gain > tolerance and obeying_order(rival, unlinked, rules) is not None:
                    member, improved = rival, True
    return member
