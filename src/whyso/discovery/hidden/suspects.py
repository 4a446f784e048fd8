"""The default search's note on links that look like the work of a hidden cause."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from whyso.discovery.constraints.wording import note_on
from whyso.discovery.hidden.accounts import EVIDENCE, Link, Nodes, Weigher, spare_parents
from whyso.discovery.method import Task
from whyso.runtime.running import Stopped
from whyso.scores.evidence import Score

CAUTION = 2.0
"""How many margins the lead must be. No vote checks a note, and most tables hide nothing."""
_WHAT = "The residuals suggest a hidden common cause, which hidden=True allows for, behind"


def note_suspects(
    parents: Sequence[Sequence[int]], score: Score, weigh: Weigher, task: Task
) -> tuple[str, ...]:
    suspects = []
    with suppress(Stopped):
        for link in _worth_weighing([frozenset(own) for own in parents], score, task):
            accounts = weigh(link)
            rival = max(accounts.forward, accounts.backward, 0)
            # A parent that only served to subtract itself is evidence that no misfit explains.
            needed = EVIDENCE if accounts.spare & link.of_cause else accounts.margin
            if accounts.noise_forward - rival > CAUTION * needed:
                suspects.append((link.cause, link.effect))
    return note_on(_WHAT, suspects, "<->", task.table.names)


def _worth_weighing(parents: Sequence[Nodes], score: Score, task: Task) -> Iterator[Link]:
    """An effect that follows only its cause's noise needs that cause's parents too, to subtract them."""
    for effect, own in enumerate(parents):
        task.run.check()
        remote = np.array(sorted(frozenset().union(*(parents[cause] for cause in own)) - own), dtype=np.intp)
        wanted = remote[score.promise(effect, own, remote) > 0].tolist() if len(remote) else []
        for cause in sorted(own):
            link = Link.of(cause, effect, parents)
            shared = link._replace(doubtful=link.of_cause & own)
            if not link.of_cause.isdisjoint(wanted) or spare_parents(score, shared):
                yield link
