"""The commands that test independences and diagrams."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import whyso
from whyso.cli.options import AS_FOUND, Jobs, Json, Progress, Reading, Seed, check_outputs, report


def independence(
    file: Path,
    x: str,
    y: str,
    /,
    *,
    given: Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    test: str = "kernel",
    permutations: int = 0,
    json: Json = False,
    out: Path | None = None,
    seed: Seed = 0,
    reading: Reading = AS_FOUND,
) -> None:
    """Test whether two columns are independent, given others.

    Args:
        file: A CSV, TSV, Excel or Parquet file.
        x: A column.
        y: Another column.
        given: The columns to hold fixed.
        test: kernel, gauss, rank, chi2, g, mi, hsic or kci.
        permutations: Take the p-value from this many shuffles.
        out: Write the result as .json.
    """
    check_outputs([out], [file])
    result = whyso.independence(
        reading.read(file, [x, y, *given]), x, y, given, test=test, permutations=permutations, seed=seed
    )
    report(result, json=json, out=out, inputs=[file])


def check(
    file: Path,
    /,
    *,
    graph: str,
    test: str = "kernel",
    alpha: float = 0.05,
    relabellings: int = 39,
    json: Json = False,
    out: Path | None = None,
    time_limit: float | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    progress: Progress = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Test a causal diagram against a table, and name the links that are probably wrong.

    Args:
        file: A CSV, TSV, Excel or Parquet file.
        graph: The diagram, as a file or as text.
        test: kernel, gauss, rank, chi2, g, mi or kci.
        alpha: The false discovery rate.
        relabellings: Copies with the names shuffled, to compare the diagram with. 0 for none.
        out: Write the result as .json.
        time_limit: Seconds after which to return what was found so far.
    """
    from whyso.graphs.graph import as_graph

    check_outputs([out], [file, graph])
    diagram = as_graph(graph)
    result = whyso.check(
        reading.read(file, diagram.nodes),
        diagram,
        test=test,
        alpha=alpha,
        relabellings=relabellings,
        seed=seed,
        jobs=jobs,
        progress=progress,
        time_limit=time_limit,
    )
    report(result, json=json, out=out, inputs=[file, graph])
