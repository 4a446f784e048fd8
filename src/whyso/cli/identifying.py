"""The command that asks whether a graph settles a query."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import whyso
from whyso.cli.options import Hidden, Json, check_outputs, report, show


def identify(
    query: str,
    after_graph: Annotated[str | None, Parameter(show=False)] = None,
    /,
    *,
    graph: str | None = None,
    available: str = "observations",
    hidden: Hidden = (),
    latex: bool = False,
    json: Json = False,
    out: Path | None = None,
) -> None:
    """Find the formula for a query from a causal diagram, or what stands in its way.

    Args:
        query: Such as "P(y | do(x))". The diagram may come before it, in place of --graph.
        graph: The diagram, as a file or as text.
        available: observations, or experiments if any variables could be randomised.
        hidden: A node that is drawn but not measured. Repeat it for more.
        latex: Print only the formula, as LaTeX.
        out: Write the result as .json.
    """
    from whyso.inference.identification.identify import identify

    if (graph is None) == (after_graph is None):
        raise whyso.OptionError('Give one diagram and one query: whyso identify "P(y | do(x))" --graph FILE.')
    if latex and (json or out):
        raise whyso.OptionError("--latex prints only the formula. The JSON holds it already, under latex.")
    if after_graph is not None:
        graph, query = query, after_graph
    check_outputs([out], [graph])
    result = identify(graph, query, available=available, hidden=hidden)
    if latex and result.formula:
        show(result.formula.latex)
    else:
        report(result, json=json, out=out, inputs=[str(graph)])
