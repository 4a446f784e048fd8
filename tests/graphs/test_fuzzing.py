"""Damaged and oversized files: only a WhysoError may come out."""

import random
import re

import pytest

from whyso import Graph, Knowledge, LimitError, WhysoError
from whyso.graphs.limits import MAX_BYTES, MAX_CHARACTERS

GRAPH = Graph('a -> "b&c" <-> d; a -> d; e')
KNOWN = Knowledge([("a", "b")], [("c", "a")])
SCRAPS = [*'"{}[]<>\\\n\r\0,;*-=:%#', "-1", "1e999", "9" * 5000, "null", "é", "\ud800", " latent ", "[t-1]"]


def damaged(text, rng):
    pieces = re.findall(r"\w+|.", text, re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at : at + rng.randint(0, 2)] = [rng.choice(rng.choice([SCRAPS, pieces, [""]]))]
    return "".join(pieces)


@pytest.mark.parametrize(
    ("thing", "name", "format"),
    [
        *((GRAPH, f"g.{end}", None) for end in "txt json csv dagitty dot gml graphml tetrad".split()),  # noqa: SIM905
        (GRAPH, "g.csv", "causal-learn"),
        *((KNOWN, f"k.{end}", None) for end in ("txt", "json", "csv", "tetrad")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(tmp_path, thing, name, format, capfd):
    path, rng, refused = tmp_path / name, random.Random(0), 0
    thing.save(path, format)
    text, whole = path.read_text(), type(thing).read(path)
    for _ in range(120):
        path.write_bytes(damaged(text, rng).encode(errors="replace"))
        try:
            type(thing).read(path)
        except WhysoError:
            refused += 1
    path.write_text(text)
    assert refused > 20
    assert type(thing).read(path) == whole
    assert not capfd.readouterr().err


def many(letter, separator=" "):
    return separator.join(f"{letter}{number}" for number in range(2000))


@pytest.mark.parametrize(
    "text",
    [
        "dag " + "{" * 100_000,
        "digraph " + "{" * 100_000,
        "graph [ " + "a [ " * 100_000,
        f"dag {{ {{{many('a')}}} -> {{{many('b')}}} }}",
        f"digraph {{ {{{many('a')}}} -> {{{many('b')}}} }}",
        f"digraph {{ {many('a', ',')} -> {many('b', ':p,')} }}",
        f"digraph {{ subgraph s {{{many('a')}}} subgraph s {{}} -> subgraph s {{}} }}",
        f"digraph {{ a [{many('k', '=1,')}=1] }}",
        f"dag {{ u [latent] u -> {{{many('a')}}} }}",
        f"digraph {{ edge [label={'x' * 300_000}] {{{many('a')}}} -> b }}",
        "a" * (MAX_CHARACTERS + 1),
    ],
    ids=range(11),
)
def test_short_texts_that_ask_for_too_much(text):
    with pytest.raises(LimitError):
        Graph(text)


def test_many_plain_statements_are_no_fan_out():
    statements = " ".join(f"a{number} -> b{number} [color=red]" for number in range(1500))
    assert len(Graph(f"digraph {{ {statements} }}").edges) == 1500


def test_huge_files_and_groups(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    for read in (Graph.read, Knowledge.read):
        with pytest.raises(LimitError):
            read(tmp_path / "huge.json")
    for text in (f"addtemporal\n1* {many('a')}", f"forbiddengroup\n{many('a')}\n{many('b')}"):
        (tmp_path / "k.txt").write_text(text)
        with pytest.raises(LimitError):
            Knowledge.read(tmp_path / "k.txt")
