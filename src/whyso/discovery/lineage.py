"""A causal graph among single objects, such as documents or gene sequences."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from whyso.dependence.compression import LEVEL, Compression
from whyso.discovery.pc import pc_search
from whyso.discovery.rules import Rules
from whyso.graphs.edges import as_name
from whyso.graphs.graph import Graph
from whyso.graphs.knowledge import as_knowledge
from whyso.runtime.errors import DataError, OptionError, positive_number, whole_number
from whyso.runtime.files import read_bytes
from whyso.runtime.progress import progress_bar
from whyso.runtime.running import Run

FEWEST_BYTES = 200


def lineage(
    objects: Mapping[str, str | bytes | os.PathLike[str]],
    *,
    threshold: float = 0.1,
    depth: int = 1,
    knowledge: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Graph:
    """Which objects were made from which, as far as the information that they share can tell.

    Args:
        objects: Each name's text, bytes, or file as a `pathlib.Path`.
        threshold: Two objects are linked if, whichever others are known, one shortens the other's description
            by more than this share of the shorter description.
        depth: The most objects to take as known at once. Raise it if some are related along two paths.
            Several copies can together stand in for their source, so a higher depth also loses true links.
        knowledge: A `Knowledge` or its file. Tiers by date orient the links that independence cannot.
        seed: Fixes everything random.
        progress: Whether to show a bar on standard error; by default, on a terminal.
    """
    if not isinstance(objects, Mapping) or len(objects) < 2:
        raise DataError(f"lineage needs a dict of two or more named objects; got {objects!r:.60}.")
    if positive_number("threshold", threshold) >= 1:
        raise OptionError(f"threshold must lie between 0 and 1; got {threshold!r}.")
    lone = Graph(nodes=map(as_name, objects))
    contents = {name: _content(name, item) for name, item in zip(lone.nodes, objects.values(), strict=True)}
    names, rng = sorted(contents), np.random.default_rng(whole_number("seed", seed))
    tester = Compression([contents[name] for name in names], threshold, rng)
    known = as_knowledge(knowledge, lambda: names)

    def search(skeleton: Graph | None, depth: int | None) -> Graph:
        rules = Rules.among(names, known, skeleton)
        finding = pc_search(tester, rules, LEVEL, depth, run, lambda share: advance(share / 2), names)
        return Graph(finding.edges(names, "cpdag"), nodes=lone.nodes, kind="cpdag")

    with Run(1) as run, progress_bar("Compressing", progress) as advance:
        # The depth protects links. Telling a merge from a copy that stands in for its source needs more.
        return search(search(None, whole_number("depth", depth)), None)


def _content(name: str, item: object) -> bytes:
    if isinstance(item, os.PathLike):
        item = read_bytes(item)
    elif isinstance(item, str):
        item = item.encode(errors="backslashreplace")
    if not isinstance(item, bytes | bytearray):
        raise DataError(f"Object {name!r} must be text, bytes or a Path; got {type(item).__name__}.")
    if len(item) < FEWEST_BYTES:
        raise DataError(
            f"Object {name!r} has {len(item)} bytes, and compression needs {FEWEST_BYTES} to show anything. "
            "To read a file, pass a pathlib.Path."
        )
    return bytes(item)
