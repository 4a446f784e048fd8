"""One random graph against its enumerated model, for the tests and the benchmark alike."""

from collections import Counter

import numpy as np

from tests.inference.exact import ExactModel, random_admg
from tests.inference.identification.oracles import (
    KINDS,
    evaluate,
    follow,
    published_verdict,
    random_query,
    read,
)
from whyso.graphs.graph import Graph
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.identify import identify
from whyso.inference.identification.plans import Plan, plan_for
from whyso.runtime.errors import QueryError

NAPKIN = Graph("v0 -> v1 -> v2 -> v3; v0 <-> v2; v0 <-> v3")


def random_graph(rng):
    """A third are a napkin with more edges, since chance seldom gives a formula that is a ratio."""
    size = int(rng.integers(4, 7))
    if rng.random() < 2 / 3:
        return random_admg(rng, size, hidden=0.3, most_hidden=5)
    order = list(NAPKIN.nodes)
    for number in range(4, size):
        order.insert(rng.integers(len(order) + 1), f"v{number}")
    pairs = [(a, b) for place, b in enumerate(order) for a in order[:place] if max(a, b) > "v3"]
    more = [
        (a, mark, b) for a, b in pairs for mark, odds in (("->", 0.4), ("<->", 0.15)) if rng.random() < odds
    ]
    return Graph([*NAPKIN.edges, *more], nodes=order)


def trial(seed):
    """How many queries of each kind were asked, identified and wrong."""
    rng, counts = np.random.default_rng(seed), Counter()
    graph = random_graph(rng)
    model = ExactModel(graph, seed)
    for kind in KINDS:
        text = random_query(rng, graph, kind)
        term = read(graph, text)
        truth = model.truth(term)
        try:
            plan = plan_for(Diagram.of(graph), term)
        except QueryError:
            counts[kind, "wrong"] += not np.isnan(truth)
            continue
        if np.isnan(truth):
            continue
        seen, tried = (identify(graph, text, available=name) for name in ("observations", "experiments"))
        values = [evaluate(seen.formula, model, arbitrary=1), follow(plan, model)] if seen.formula else []
        values += [evaluate(tried.formula, model)] if tried.formula else []
        verdicts = {seen.identifiable, isinstance(plan, Plan)}
        y, z = ({event.variable.name for event in events} for events in (term.wanted, term.given))
        # IDC conditions on single values. A range also needs the weights of the values in it.
        is_exact = all(event.comparison.relation == "=" for event in term.given)
        if len(term.worlds) == 1 and y.isdisjoint(z) and is_exact:
            verdicts.add(published_verdict(graph, y, term.treatments, z))
        counts[kind, "asked"] += 1
        counts[kind, "observations"] += seen.identifiable
        counts[kind, "experiments"] += tried.identifiable
        counts[kind, "wrong"] += len(verdicts) > 1 or not all(abs(value - truth) < 1e-9 for value in values)
    return counts
