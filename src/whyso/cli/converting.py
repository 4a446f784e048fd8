"""The command that rewrites a graph or knowledge in another format."""

from pathlib import Path

import whyso
from whyso.cli.options import check_outputs, show


def convert(
    source: Path,
    target: Path,
    /,
    *,
    format: str | None = None,
    convention: str | None = None,
    skeleton: bool = False,
) -> None:
    """Rewrite a graph or knowledge for another tool.

    Args:
        source: A graph, a saved discovery or knowledge, in any format.
        target: Ends in .json, .csv, .tsv, .txt, .dagitty, .dot, .gml, .graphml, .tetrad, .svg or .png.
        format: Overrides the target's ending: json, text, edges, dagitty, dot, gml, graphml, tetrad, or a
            convention for a matrix.
        convention: How the source codes its edges if it is a matrix, and otherwise how the target is to:
            row-to-column, column-to-row, pcalg-cpdag, pcalg-pag, tetrad-endpoints, causal-learn,
            gadjid-row-to-column or gadjid-column-to-row.
        skeleton: Keep only the links, without their directions. The source may then hold cycles.
    """
    from whyso.display.pictures import save_picture
    from whyso.graphs.exchange.catalogue import ENDINGS
    from whyso.graphs.exchange.matrices import CONVENTIONS
    from whyso.graphs.graph import Unchecked, as_skeleton
    from whyso.graphs.knowledge import holds_knowledge
    from whyso.runtime.errors import choose

    check_outputs([target], [source])
    if holds_knowledge(source):
        if convention or skeleton:
            raise whyso.OptionError(f"{source} holds knowledge, which has no convention and no skeleton.")
        whyso.Knowledge.read(source).save(target, format)
        return show(f"Wrote the knowledge to {target}.")
    if convention is not None:
        choose("--convention", convention, CONVENTIONS)
    build = Unchecked if skeleton else whyso.Graph
    if convention is not None and _is_matrix(source, convention):
        graph = build.read(source, convention=convention)
    elif convention is not None and format not in (None, "matrix", convention):
        raise whyso.OptionError(f"--convention is for matrices, and neither {source} nor {format} is one.")
    else:
        graph, format = build.read(source), convention or format
    graph, ending = as_skeleton(graph) if skeleton else graph, target.suffix.casefold()
    if format is None and ending in (".svg", ".png"):
        save_picture(graph, target)
        return show(f"Drew the graph in {target}.")
    if format is None and ending not in ENDINGS:
        raise whyso.OptionError(f"Give --format, or end {target} in {', '.join(ENDINGS)}, .svg or .png.")
    graph.save(target, format)
    written = format or ENDINGS[ending]
    size = f"{len(graph.nodes):,} nodes, {len(graph.edges):,} edges"
    show(f"Wrote the {graph.kind} to {target} as {written}: {size}.")
    if written == "edges" and graph != whyso.Graph(graph.edges):
        show("Note: An edge list keeps neither the kind nor nodes without edges.")
    return None


def _is_matrix(source: Path, convention: str) -> bool:
    """Whether the convention is about the source: it reads as nothing else, or names that one itself."""
    from whyso.graphs.exchange.matrix_files import looks_like_matrix, stated_convention
    from whyso.graphs.graph import Unchecked
    from whyso.graphs.limits import bounded_text

    text = bounded_text(source)
    try:
        Unchecked.read(source)
    except whyso.GraphError:
        return looks_like_matrix(text)
    return stated_convention(text) == convention
