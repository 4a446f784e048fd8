"""The command that says what the causal direction means for a model."""

from dataclasses import replace
from pathlib import Path

import whyso
from whyso.cli.options import AS_FOUND, Jobs, Json, Progress, Reading, Seed, check_outputs, report


def advise(
    file: Path,
    /,
    *,
    target: str,
    new: Path | None = None,
    graph: str | None = None,
    method: str = "auto",
    knowledge: Path | None = None,
    hidden: bool = False,
    resamples: int = 16,
    alpha: float = 0.05,
    json: Json = False,
    out: Path | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    progress: Progress = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Say which features are causes and which effects of a target, what has shifted, and what follows.

    Args:
        file: A CSV, TSV, Excel or Parquet file.
        target: The column to be predicted.
        new: A later file with the same features, with or without the target.
        graph: A diagram to use in place of a search, as a file or as text.
        method: The search, as for discover.
        knowledge: A file of required and forbidden arrows, and tiers.
        hidden: Allow for common causes that were not measured.
        resamples: Searches on half the rows, which give the confidences.
        alpha: The false discovery rate among the mechanisms said to have changed.
        out: Write the result as .json.
        time_limit: Seconds of searching after which to go on with the best graph so far.
    """
    inputs = [path for path in (file, new, graph, knowledge) if path is not None]
    check_outputs([out], inputs)
    # The new file may lack the target, and its columns take their kinds from the old one.
    types = tuple(entry for entry in reading.types if entry.rpartition("=")[0] != target)
    result = whyso.advise(
        reading.read(file),
        target,
        None if new is None else replace(reading, types=types).read(new),
        graph,
        method=method,
        knowledge=knowledge,
        hidden=hidden,
        resamples=resamples,
        alpha=alpha,
        seed=seed,
        jobs=jobs,
        progress=progress,
        time_limit=time_limit,
    )
    report(result, json=json, out=out, inputs=inputs)
