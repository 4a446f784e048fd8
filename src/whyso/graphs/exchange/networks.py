"""GML and GraphML, through networkx."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

from whyso.graphs.edges import Edge, as_edge
from whyso.graphs.exchange.sketch import Sketch, is_latent, node_names, refuse_names, stated_kind
from whyso.runtime.errors import GraphError, LimitError

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_network(graph: Sketch) -> Any:
    import networkx

    reverses = (Edge(edge.target, edge.mark, edge.source) for edge in graph.edges if edge.symmetric)
    arcs = [*graph.edges, *reverses]
    parallel = len({(arc.source, arc.target) for arc in arcs}) < len(arcs)
    result = (networkx.MultiDiGraph if parallel else networkx.DiGraph)(kind=graph.kind)
    result.add_nodes_from(graph.nodes)
    result.add_edges_from((arc.source, arc.target, {"mark": arc.mark, "lag": arc.lag}) for arc in arcs)
    return result


def from_network(network: Any, names: dict[Any, str]) -> Sketch:
    """Edges without a `mark` are arrows in a directed graph and `--` links in an undirected one."""
    default = "->" if network.is_directed() else "--"
    edges = [
        as_edge((names[source], fields.get("mark", default), names[target], fields.get("lag", 0)))
        for source, target, fields in network.edges(data=True)
    ]
    latent = frozenset(names[node] for node, fields in network.nodes(data=True) if is_latent(fields))
    return Sketch(list(names.values()), edges, stated_kind(network.graph.get("kind")), latent)


def read_gml(text: str) -> Sketch:
    import networkx

    network = _parsed("GML", lambda: networkx.parse_gml(text, label=None))
    return from_network(network, _gml_names(network))


def write_gml(graph: Sketch) -> str:
    import networkx

    return "\n".join([*networkx.generate_gml(as_network(graph)), ""])


def read_graphml(text: str) -> Sketch:
    import networkx

    # Entities can be declared nowhere else, so none can expand or be fetched.
    if "<!DOCTYPE" in text:
        raise GraphError("GraphML with a DOCTYPE is refused, since it can declare entities. Remove it.")
    if len(re.findall(r"<graph[\s>]", text)) > 1 + text.count('yfiles.foldertype="group"'):
        raise GraphError("The GraphML holds more than one graph.")
    network = _parsed("GraphML", lambda: networkx.parse_graphml(text.lstrip()))
    for fields, defaults in (
        *((fields, "node_default") for _, fields in network.nodes(data=True)),
        *((fields, "edge_default") for *_, fields in network.edges(data=True)),
    ):
        for key in ("latent", "unobserved", "observed", "mark", "lag"):
            if isinstance(stated := network.graph.get(defaults), dict) and key in stated:
                fields.setdefault(key, stated[key])
    return from_network(network, node_names(network.nodes))


def write_graphml(graph: Sketch) -> str:
    import networkx

    refuse_names(graph.nodes, _NOT_IN_XML.search, "GraphML", "XML has no way to write its control characters")
    content = io.BytesIO()
    networkx.write_graphml_xml(as_network(graph), content)
    return content.getvalue().decode()


def _gml_names(network: Any) -> dict[Any, str]:
    return {node: str(own.get("label", own.get("name", node))) for node, own in network.nodes(data=True)}


def _parsed(format: str, parse: Callable[[], Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse()
    except RecursionError:
        raise LimitError(f"The {format} is nested too deeply.") from None
    except Exception as error:  # networkx lets errors of many types out of a damaged file.
        raise GraphError(f"This is not valid {format}: {str(error)[:200]}.") from None
