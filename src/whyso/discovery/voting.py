"""From several searches to one acyclic graph, with a confidence for every arrow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whyso.discovery.ancestry import ancestral_pag, known_heads
from whyso.discovery.method import Finding
from whyso.discovery.rules import Rules, pairs_in
from whyso.graphs.edges import spell
from whyso.graphs.equivalence import Pair
from whyso.graphs.walks import reach

MAIN_WEIGHT = 0.2
"""The least share of the vote that the search on all the rows has."""
LINK_VOTES = 0.5
DIRECTION_VOTES = 2 / 3
"""The share of a link's votes that one direction needs."""
HIDDEN_VOTES = 0.4
"""The share of a link's votes that must put both arrowheads on it at once."""


class Verdict(NamedTuple):
    agreed: Finding
    arrows: dict[Pair, float]
    """The confidence in each (cause, effect)."""
    hidden: dict[Pair, float]
    """The confidence that (low, high) are linked by a hidden cause alone."""


def _weighted(main: Finding, resampled: Sequence[Finding]) -> Iterator[tuple[Finding, float]]:
    main_weight = max(MAIN_WEIGHT, 1 / (len(resampled) + 1))
    yield main, main_weight
    for finding in resampled:
        yield finding, (1 - main_weight) / len(resampled)


def tally(main: Finding, resampled: Sequence[Finding], rules: Rules) -> dict[Pair, float]:
    """The share of the vote for each arrow. A link without a direction counts half each way."""
    votes: dict[Pair, float] = defaultdict(float)
    for finding, weight in _weighted(main, resampled):
        for arrow in finding.arrows:
            votes[arrow] += weight
        for low, high in finding.links:
            votes[low, high] += weight / 2
            votes[high, low] += weight / 2
    # Links that the user fixed are certain, even on a column that no search saw.
    possible = rules.allowed & ~rules.precedes.T
    for one, other in pairs_in(np.triu(rules.forced)):
        ways = [arrow for arrow in ((one, other), (other, one)) if possible[arrow]]
        unclaimed = 1 - sum(votes[arrow] for arrow in ways)
        for arrow in ways:
            votes[arrow] += unclaimed / len(ways)
    return _rounded(votes)


def consensus(votes: dict[Pair, float], main: Finding, rules: Rules, names: Sequence[str]) -> Finding:
    """The links that most of the vote supports, each with the direction that clearly leads, if one does."""
    settled = rules.settled
    children: list[set[int]] = [set() for _ in names]
    arrows: set[Pair] = set()
    links: set[Pair] = set()
    notes = []
    by_strength = sorted(
        votes, key=lambda arrow: (not (rules.forced[arrow] and settled[arrow]), -votes[arrow], arrow)
    )
    for cause, effect in by_strength:
        forward, backward = votes[cause, effect], votes.get((effect, cause), 0.0)
        if forward + backward < LINK_VOTES - 1e-6 or (forward, effect) < (backward, cause):
            continue
        leads = _leads(forward, backward, forward + backward, (cause, effect) in main.arrows)
        if leads and cause not in reach([effect], children.__getitem__):
            arrows.add((cause, effect))
            children[cause].add(effect)
            continue
        if not settled[cause, effect]:
            links.add((min(cause, effect), max(cause, effect)))
        if leads:
            outcome = "is left out" if settled[cause, effect] else "stays unoriented"
            notes.append(
                f"{spell(names[cause])} -> {spell(names[effect])} would close a cycle of surer arrows, "
                f"so it {outcome}."
            )
    return Finding(arrows, links, tuple(notes))


def vote(
    main: Finding, resampled: Sequence[Finding], rules: Rules, names: Sequence[str], kind: str
) -> Verdict:
    if kind == "pag":
        return _vote_on_ends(main, resampled, rules, names)
    votes = tally(main, resampled, rules)
    return Verdict(consensus(votes, main, rules, names), votes, {})


def _vote_on_ends(main: Finding, resampled: Sequence[Finding], rules: Rules, names: Sequence[str]) -> Verdict:
    """Each end of a link is voted on by itself. A head (a, b) is at b; an arrow (a, b) has a tail at a."""
    links, heads, arrows, both = (defaultdict[Pair, float](float) for _ in range(4))
    for finding, weight in _weighted(main, resampled):
        own_heads = _heads(finding)
        own_links = finding.links | {(min(head), max(head)) for head in own_heads}
        for shares, pairs in (
            (links, own_links),
            (heads, own_heads),
            (arrows, finding.arrows),
            (both, finding.confounded),
        ):
            for pair in pairs:
                shares[pair] += weight
    # Links that the user fixed are certain, even on a column that no search saw.
    known = known_heads(rules)
    for end in pairs_in(rules.forced):
        links[min(end), max(end)] = 1.0
        heads[end], arrows[end] = (
            max(heads[end], float(known[end])),
            max(arrows[end], float(rules.required[end])),
        )
    kept = {link for link, share in links.items() if share >= LINK_VOTES - 1e-6}

    def winners(shares: dict[Pair, float], against: dict[Pair, float], by_main: set[Pair]) -> list[Pair]:
        return [
            pair
            for pair in sorted(shares, key=lambda pair: (-shares[pair], pair))
            if (link := (min(pair), max(pair))) in kept
            and _leads(shares[pair], against.get(pair[::-1], 0.0), links[link], pair in by_main)
        ]

    # Searches that disagree on a direction have not found a hidden cause, so only the surer head stands.
    pointed: set[Pair] = set()
    for a, b in winners(heads, arrows, _heads(main)):
        link = (min(a, b), max(a, b))
        if (b, a) not in pointed or both[link] >= HIDDEN_VOTES * links[link] - 1e-6:
            pointed.add((a, b))
        elif abs(heads[a, b] - heads[b, a]) < 1e-6:
            pointed.remove((b, a))
    agreed, refused = ancestral_pag(kept, pointed, winners(arrows, heads, main.arrows), rules)
    notes = tuple(
        f"{spell(names[cause])} -> {spell(names[effect])} would close a cycle with surer marks, "
        "so its tail stays a circle."
        for cause, effect in refused
    )
    # A circle counts half as a tail and half as an arrowhead, but o-o splits between the two directions.
    causal, hidden = defaultdict[Pair, float](float), defaultdict[Pair, float](float)
    for (low, high), share in links.items():
        for a, b in ((low, high), (high, low)):
            causal[a, b] = arrows[a, b] + (share - arrows[a, b] - heads[b, a]) / 2
        hidden[low, high] = share - causal[low, high] - causal[high, low]
    return Verdict(replace(agreed, notes=notes), _rounded(causal), _rounded(hidden))


def _leads(share: float, opposite: float, link: float, is_main: bool) -> bool:
    # Half the rows often cannot orient what all of them can, and that is no vote against.
    return share >= DIRECTION_VOTES * link - 1e-6 or (is_main and share > opposite)


def _heads(pag: Finding) -> set[Pair]:
    return pag.arrows | pag.half_arrows | pag.confounded | {(high, low) for low, high in pag.confounded}


def _rounded(votes: dict[Pair, float]) -> dict[Pair, float]:
    return {pair: share for pair, exact in votes.items() if (share := round(exact, 9)) > 0}
