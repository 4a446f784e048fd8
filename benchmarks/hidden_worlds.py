"""Tables with hidden common causes, in forms that `whyso.simulate` does not make.

Run as a module, it fits the weights of `whyso.discovery.hidden.clues` again, in about two minutes.
"""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import whyso
from whyso.discovery.hidden import clues, marking

CURVES = (
    lambda x: x + 0.5 * np.tanh(2 * x),
    lambda x: np.tanh(1.5 * x),
    lambda x: np.sin(1.3 * x),
    lambda x: np.abs(x) ** 1.5,
    lambda x: np.maximum(x, 0),
    lambda x: np.sign(x) * np.abs(x) ** 1.6,
    lambda x: np.exp(-x * x),
)
PRACTICE_WORLDS = 560
NONLINEAR = ("additive", "interacting", "varying-spread", "warped", "mixed")
FORMS = {
    "acts linearly": {"acts": "linearly"},
    "weak": {"acts": "linearly", "strength": 0.4},
    "strong, through curves": {"acts": "curves", "strength": 1.5},
    "inside the mechanism": {"acts": "inside"},
    "three children": {"acts": "curves", "children": 3},
}


def confounded_world(seed, acts, strength=0.9, children=2, hidden=3, nodes=15, rows=2000, faint=0.0):
    """Sums of curves. A hidden cause adds to its children, straight or through a curve, or joins a parent.

    `faint` is the share of the arrows that are made weak, as a hidden cause's link tends to be.
    """
    rng = np.random.default_rng(seed)

    def standard(values):
        return (values - values.mean()) / values.std()

    def curve(values):
        return rng.choice([-1, 1]) * standard(CURVES[rng.integers(len(CURVES))](values + rng.normal(0, 0.4)))

    def noise():
        return standard((rng.normal, rng.uniform, rng.laplace, rng.normal)[rng.integers(4)](size=rows))

    def weight():
        return rng.uniform(0.15, 0.5) if faint and rng.random() < faint else rng.uniform(0.5, 1.2)

    groups = [(noise(), sorted(rng.choice(nodes, children, replace=False))) for _ in range(hidden)]
    columns, edges = [], {(f"v{a}", "<->", f"v{b}") for _, own in groups for a in own for b in own if a < b}
    for node in range(nodes):
        parents = np.flatnonzero(rng.random(node) < 2.5 / (nodes - 1))
        edges |= {(f"v{parent}", "->", f"v{node}") for parent in parents}
        inputs, value = [columns[parent] for parent in parents], rng.uniform(0.4, 0.8) * noise()
        for cause in (cause for cause, own in groups if node in own):
            if acts == "inside" and inputs:
                inputs[0] = standard(inputs[0] + strength * cause)
            else:
                value += strength * (rng.choice([-1, 1]) * cause if acts == "linearly" else curve(cause))
        columns.append(standard(value + sum(weight() * curve(each) for each in inputs)))
    table = pd.DataFrame({f"v{node}": columns[node] for node in rng.permutation(nodes)})
    return table, whyso.Graph(sorted(edges), nodes=table.columns, kind="admg")


def practice_world(seed):
    """The name, table and truth of a world of random size and form, for fitting the weights of the clues."""
    rng = np.random.default_rng([seed, 1])
    rows, hidden = (
        int(rng.choice([500, 1000, 1000, 2000, 2000])),
        int(rng.choice([1, 3, 3, 4])),
    )
    names = [*NONLINEAR, *FORMS, "faint", "non-gaussian", "recorded", "faint"]
    name = names[seed % len(names)]
    if name in FORMS or name == "faint":
        form = FORMS[rng.choice(list(FORMS)) if name == "faint" else name]
        faint = 0.6 if name == "faint" else 0.1
        return name, *confounded_world(seed, **form, hidden=min(hidden, 3), nodes=12, rows=rows, faint=faint)
    scales = {"skewed": 0.3, "bounded": 0.2, "rounded": 0.3} if name == "recorded" else {}
    mechanism = str(rng.choice(NONLINEAR[:3])) if scales else name
    degree = rng.uniform(1.5, 3)
    return name, *whyso.simulate(12, rows, mechanism, degree=degree, hidden=hidden, seed=seed, **scales)


def labelled_clues(table, truth):
    """The clues and the class of each link of the best dag that the network would be asked about."""
    found = []

    def label(a, b):
        marks = {edge.mark for edge in truth.edges if {edge.source, edge.target} == {a, b}}
        if a in truth.ancestors(b):
            return "cause" if marks == {"->"} else "other"
        return "hidden" if "<->" in marks and b not in truth.ancestors(a) else "other"

    class Recording(marking._Mixed):
        def _chance_hidden(self, link):
            return float(self._is_witnessed(link))

        def move_to_hidden(self):
            for link in filter(self._may_be_hidden, self._links()):
                if (shape := self._shape(link)) and not shape.is_gaussian:
                    own = clues.clues_to(link, self._weigh(link), shape, self._is_witnessed(link))
                    found.append(
                        (own, clues.CLASSES.index(label(*(self._table.names[end] for end in link[:2]))))
                    )
            return False

    with patch.object(marking, "_Mixed", Recording):
        whyso.discover(table, hidden=True, resamples=0, jobs=1)
    return found


def fitted_weights(inputs, labels, networks=6, units=16, decay=1.2):
    """The mean of several small networks' log odds, as one wider network."""
    from sklearn.neural_network import MLPClassifier

    centre, scale = inputs.mean(axis=0), inputs.std(axis=0)
    fits = [
        MLPClassifier(units, alpha=decay, learning_rate_init=0.005, random_state=seed)
        for seed in range(networks)
    ]
    for fit in fits:
        fit.fit((inputs - centre) / scale, labels)
    return {
        "low": inputs.min(axis=0),
        "high": inputs.max(axis=0),
        "centre": centre,
        "scale": scale,
        "first": np.hstack([fit.coefs_[0] for fit in fits]),
        "first_bias": np.hstack([fit.intercepts_[0] for fit in fits]),
        "last": np.vstack([fit.coefs_[1] for fit in fits]) / networks,
        "last_bias": np.mean([fit.intercepts_[1] for fit in fits], axis=0),
    }


if __name__ == "__main__":
    cases = [case for seed in range(PRACTICE_WORLDS) for case in labelled_clues(*practice_world(seed)[1:])]
    weights = fitted_weights(*map(np.array, zip(*cases, strict=True)))
    np.savez_compressed(Path(clues.__file__).with_name("weights.npz"), **weights)
