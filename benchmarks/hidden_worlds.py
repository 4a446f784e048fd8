"""Tables with hidden common causes, in forms that `whyso.simulate` does not make."""

import numpy as np
import pandas as pd

import whyso

CURVES = (
    lambda x: x + 0.5 * np.tanh(2 * x),
    lambda x: np.tanh(1.5 * x),
    lambda x: np.sin(1.3 * x),
    lambda x: np.abs(x) ** 1.5,
    lambda x: np.maximum(x, 0),
    lambda x: np.sign(x) * np.abs(x) ** 1.6,
    lambda x: np.exp(-x * x),
)
FORMS = {
    "acts linearly": {"acts": "linearly"},
    "weak": {"acts": "linearly", "strength": 0.4},
    "strong, through curves": {"acts": "curves", "strength": 1.5},
    "inside the mechanism": {"acts": "inside"},
    "three children": {"acts": "curves", "children": 3},
}


def confounded_world(seed, acts, strength=0.9, children=2, hidden=3, nodes=15, rows=2000):
    """Sums of curves. A hidden cause adds to its children, straight or through a curve, or joins a parent."""
    rng = np.random.default_rng(seed)

    def standard(values):
        return (values - values.mean()) / values.std()

    def curve(values):
        return rng.choice([-1, 1]) * standard(CURVES[rng.integers(len(CURVES))](values + rng.normal(0, 0.4)))

    def noise():
        return standard((rng.normal, rng.uniform, rng.laplace, rng.normal)[rng.integers(4)](size=rows))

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
        columns.append(standard(value + sum(rng.uniform(0.5, 1.2) * curve(each) for each in inputs)))
    table = pd.DataFrame({f"v{node}": columns[node] for node in rng.permutation(nodes)})
    return table, whyso.Graph(sorted(edges), nodes=table.columns, kind="admg")
