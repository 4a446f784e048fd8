"""Which of two columns causes the other."""

from typing import Any

from whyso.display.pages.origin import recorded
from whyso.pairs.batches import as_pairs, measure_each
from whyso.pairs.classifier import PairClassifier
from whyso.pairs.judge import Classical, Judge, Ruling
from whyso.pairs.pair import Pair, PairMethod, Types, as_pair
from whyso.pairs.result import Direction
from whyso.runtime.errors import choose, whole_number
from whyso.runtime.running import Run

Choice = str | Judge | PairMethod

_UNMEASURED = Ruling("undecided", 0.0, (0.25,) * 4)
_OUT_OF_TIME = ("The time limit came before this pair was measured.",)


@recorded
def direction(
    x: Any, y: Any, *, method: Choice = "classifier", types: Types = None, seed: int = 0
) -> Direction:
    """Tell cause from effect, from the joint distribution of two columns alone.

    Args:
        x: A list, array or series of numbers or categories. It may have gaps.
        y: Another, of the same length.
        method: "classifier", the name of a classical method, or a `PairClassifier` of your own.
        types: Overrides the kinds (numeric, binary or categorical): one for both, one each, or a dict.
        seed: Fixes which rows of a long pair are used.
    """
    judge, pair = as_judge(method), as_pair(x, y, types, whole_number("seed", seed))
    return _judged(judge, {None: pair}, Run(1), progress=False)[0]


def directions(
    pairs: Any,
    *,
    method: Choice = "classifier",
    types: Types = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
    cluster: Any = None,
) -> list[Direction]:
    """`direction` for each of many pairs, in one batch and in their order.

    Args:
        pairs: A list or dict whose entries are (x, y), or frames of two columns.
        jobs: Threads to use; all cores by default.
        progress: Whether to show a bar on standard error; by default, on a terminal.
        time_limit: Seconds after which the pairs not yet begun are left undecided, with a note.
        cluster: A `distributed.Client`, or a scheduler's address, whose workers measure the pairs.
    """
    judge, run = as_judge(method), Run(jobs, time_limit, cluster)
    checked = as_pairs(pairs, types, seed)
    if time_limit is not None:
        run.call(judge.warm_up)
    return _judged(judge, checked, run, progress)


def as_judge(method: Choice) -> Judge:
    if isinstance(method, Judge):
        return method
    if isinstance(method, PairMethod):
        return Classical(method)
    if str(method) == "classifier":  # spares the default the import of every other method
        return PairClassifier()
    from whyso.pairs.classical import CLASSICAL
    from whyso.pairs.generative import Generative

    named: dict[str, Choice] = {"classifier": "classifier", **CLASSICAL, "cgnn": Generative()}
    return as_judge(choose("method", method, named))


def _judged(judge: Judge, pairs: dict[object, Pair], run: Run, progress: bool | None) -> list[Direction]:
    measures = measure_each(judge.measure, pairs, run, progress)
    rulings = dict(zip(measures, judge.rule(list(measures.values())), strict=True))
    results = []
    for key, pair in pairs.items():
        verdict, score, chances = rulings.get(key, _UNMEASURED)
        notes = pair.notes + (judge.notes if key in rulings else _OUT_OF_TIME)
        results.append(Direction(verdict, score, judge.name, notes, chances, pair))
    return results
