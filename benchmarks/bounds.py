"""Whether bounds hold the truth, and whether their intervals hold the true bounds.

python -m benchmarks bounds_validity bounds_coverage
"""

import time
from itertools import islice

import numpy as np

from benchmarks.measuring import header, row
from tests.inference.bounds.enumerated import Enumerated, instrumented_joint, random_questions
from whyso.inference.bounds.bounding import bound

QUESTIONS = {None: 2000, "increasing": 500}
REPEATS = 200
ROWS = 2000
EFFECT, NECESSITY = "E(y | do(x=1)) - E(y | do(x=0))", "P(y[x=0]=0 | x=1, y=1)"
SUFFICIENT_TOO = "P(y[x=1]=1, y[x=0]=0)"
INSTRUMENT = "z -> x; x -> y; x <-> y"


def bounds_validity(_):
    header("Assumption", "Questions", "Truth outside", "Median time", "99th percentile")
    for monotone, count in QUESTIONS.items():
        results = []
        for _, evaluator, diagram, weighted, truth in islice(random_questions(1, bool(monotone)), count):
            start = time.process_time()
            span = bound(evaluator, diagram, weighted, monotone)
            is_inside = span.low.value - 1e-7 <= truth <= span.high.value + 1e-7
            results.append((is_inside, time.process_time() - start))
        inside, seconds = np.array(results).T
        times = (f"{1000 * value:.0f} ms" for value in np.quantile(seconds, [0.5, 0.99]))
        row(monotone or "none", str(len(inside)), str(int(np.sum(inside == 0))), *times)


def coverage_cases():
    rng, numbers = np.random.default_rng(7), {"y": np.array([0, 0.4, 1, 2.5, 7])}
    binary, numeric = instrumented_joint(rng), instrumented_joint(rng, 5)
    useless = np.stack([binary.sum(0) / 2] * 2)
    # With no effect, every stratum lies where two formulas tie.
    tied = np.full((8, 2, 2), 1 / 32)
    return [
        ("Manski, numeric", "x -> y; x <-> y", "xy", numeric.sum(0), numbers, EFFECT, None),
        ("Instrument", INSTRUMENT, "zxy", binary, None, EFFECT, None),
        ("Instrument, necessity", INSTRUMENT, "zxy", binary, None, NECESSITY, None),
        ("Instrument, numeric", INSTRUMENT, "zxy", numeric, numbers, EFFECT, None),
        ("Useless instrument", INSTRUMENT, "zxy", useless, None, EFFECT, None),
        ("Eight tied strata", "w -> x; w -> y; x -> y", "wxy", tied, None, SUFFICIENT_TOO, None),
        (
            "Monotone necessity",
            "x -> y",
            "xy",
            np.array([[0.35, 0.15], [0.1, 0.4]]),
            None,
            NECESSITY,
            "monotone",
        ),
    ]


def bounds_coverage(_):
    header("Case", "True bounds", "Mean bounds", "Mean interval", "Covered", "Time")
    for case, graph, names, joint, numbers, text, monotone in coverage_cases():
        true = Enumerated(names, joint, numbers=numbers).ask(graph, text, monotone)
        start = time.process_time()
        spans = [
            Enumerated(names, joint, ROWS, s, numbers).ask(graph, text, monotone) for s in range(REPEATS)
        ]
        seconds = (time.process_time() - start) / REPEATS
        intervals = np.array([span.interval() for span in spans])
        covered = (intervals[:, 0] <= true.low.value + 1e-9) & (true.high.value - 1e-9 <= intervals[:, 1])
        means = np.mean([(span.low.value, span.high.value) for span in spans], axis=0)
        ranges = ((true.low.value, true.high.value), means, intervals.mean(0))
        shown = (f"{low:.3f} to {high:.3f}" for low, high in ranges)
        row(case, *shown, f"{covered.mean():.1%}", f"{1000 * seconds:.0f} ms")


TABLES = {"bounds_validity": bounds_validity, "bounds_coverage": bounds_coverage}
