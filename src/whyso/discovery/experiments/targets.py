"""What each condition acted on, by the vote of all the searches."""

from collections.abc import Sequence

import numpy as np

from whyso.discovery.experiments.conditions import Conditions
from whyso.discovery.experiments.contexts import Contexts
from whyso.discovery.method import Finding
from whyso.discovery.rules import Rules
from whyso.discovery.voting import LINK_VOTES, tally
from whyso.graphs.knowledge import as_knowledge
from whyso.tables.names import listing

Targets = dict[str, dict[str, float | None]]


def voted_targets(
    main: Finding,
    resampled: Sequence[Finding],
    conditions: Conditions,
    contexts: Contexts,
    names: Sequence[str],
) -> tuple[Targets, list[str]]:
    """By label, each target's confidence; and notes."""
    ballots = [Finding(arrows=finding.targets) for finding in (main, *resampled)]
    votes = tally(ballots[0], ballots[1:], Rules.among([], as_knowledge(None), None))
    votes |= dict.fromkeys(((own, node) for own, node in np.argwhere(contexts.held).tolist()), 1.0)
    found: list[dict[str, float | None]] = [{} for _ in contexts.labels]
    for (condition, node), share in sorted(votes.items(), key=lambda vote: (-vote[1], names[vote[0][1]])):
        # Half the rows often miss a change that all of them show.
        if share >= LINK_VOTES or ((condition, node) in main.targets and share >= LINK_VOTES / 2):
            found[condition][names[node]] = round(share, 6) if resampled else None
    notes = []
    for condition, given in sorted(conditions.known.items()):
        if others := [name for name in found[condition] if name not in given]:
            notes.append(
                f"The condition {contexts.labels[condition]!r} also changes {listing(others, 8)}, beyond "
                "the targets given. The search allowed for that."
            )
        found[condition] = dict.fromkeys(sorted(given), 1.0)
    baseline = int(contexts.baseline.argmax())
    if baseline not in conditions.known:
        notes.append(
            f"Targets are changes from {contexts.labels[baseline]!r}, the most typical condition. "
            "To choose another, give it an empty list of targets."
        )
    return dict(zip(contexts.labels, found, strict=True)), notes
