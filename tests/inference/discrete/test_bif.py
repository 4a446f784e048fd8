import gzip
import random
import re

import numpy as np
import pytest

from whyso.inference.discrete import bif
from whyso.inference.discrete.bif import parse_bif, read_bif, write_bif
from whyso.inference.discrete.network import Network
from whyso.runtime.errors import DataError, GraphError, LimitError, WhysoError

ROWS = "(x, u) 0.1, 0.9;\n(y, u) 0.3, 0.7;\n(x, v) 0.2, 0.8;\n(y, v) 0.3, 0.7;"
TEXT = f"""network n {{ }}
variable a {{ type discrete [ 2 ] {{ x, y }}; }}
variable b {{ type discrete [ 2 ] {{ u, v }}; }}
variable c {{ type discrete [ 2 ] {{ p, q }}; }}
probability ( a ) {{ table 0.5, 0.5; }}
probability ( b ) {{ table 0.4, 0.6; }}
probability ( c | a, b ) {{
{ROWS}
}}
"""
AWKWARD = ["a,b", " two  words", 'say "no"', "(0, 1]", "é雪", "<7.5", ">=7.5", "Asy/Patch", "", "a//b", "/*"]
AWKWARD += ["back\\", '\\u0041 "', "line\nbreak\r", "table", "property", "Table", "}", ";", "|", "\ud800"]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace(ROWS, "table 0.1 0.2 0.3 0.3 0.9 0.8 0.7 0.7;"),
        TEXT.replace(ROWS, "(x, v) .2, 8e-1; default 0.3, 0.7; (X, U) 0.1, 0.9;"),
        TEXT.replace(",", "").replace("|", ""),
        re.sub(r"\b([abcnxyuvpq])\b", r'"\1"', TEXT),
        TEXT.replace(";", '; property at = (1, 2) "}; " http://x ; // }\n /* ; */'),
        TEXT.replace("variable", "VARIABLE").replace("table", "Table").replace("| a", "| A"),
        "\ufeffA title\nlayout { a { 1 } }\n" + TEXT.replace("\n", "\r\n"),
    ],
)
def test_spellings_of_one_network(text):
    network = parse_bif(text)
    assert network.states == {"a": ("x", "y"), "b": ("u", "v"), "c": ("p", "q")}
    assert network.parents == {"a": (), "b": (), "c": ("a", "b")}
    assert network.tables["c"].tolist() == [[[0.1, 0.9], [0.2, 0.8]], [[0.3, 0.7], [0.3, 0.7]]]


def test_bare_names_with_spaces():
    network = parse_bif(re.sub(r"\b([ax])\b", r"big \1", TEXT))
    assert network.states["big a"] == ("big x", "y")
    assert network.parents["c"] == ("big a", "b")


@pytest.mark.parametrize("name", ["net.bif", "net.bif.gz"])
def test_round_trip_is_exact(tmp_path, name):
    rng = np.random.default_rng(0)
    parents = {variable: tuple(AWKWARD[:n][-1:]) for n, variable in enumerate(AWKWARD)}
    tables = {v: rng.dirichlet([0.05] * len(AWKWARD), [len(AWKWARD)] * len(parents[v])) for v in AWKWARD}
    network = Network(dict.fromkeys(AWKWARD, tuple(AWKWARD)), parents, tables)
    write_bif(network, tmp_path / name)
    assert read_bif(tmp_path / name) == network


def test_rounded_rows_are_normalised():
    text = "variable a { type discrete [3] {x y z}; } probability (a) { table 0.33 0.33 0.33; }"
    np.testing.assert_allclose(parse_bif(text).tables["a"], 1 / 3)
    assert parse_bif(text.replace("0.33", "0.3333333")).tables["a"][0] == 0.3333333


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(x, v) 0.2, 0.8;", "", r"line 7, variable 'c': the row \(x, v\) is missing"),
        ("(x, v)", "(x, u)", r"line 10, variable 'c': the row \(x, u\) is given twice"),
        ("(x, v)", "(x, w)", "line 10, variable 'c'.*no state 'w'"),
        ("(x, v)", "(x)", "line 10, variable 'c'.*1 states for 2 parents"),
        ("| a, b", "| a, d", "line 7, variable 'c': no variable 'd'"),
        ("| a, b", "| a, a", "line 7, variable 'c': a parent is listed twice"),
        ("0.2, 0.8", "-0.2, 1.2", "line 10, variable 'c': '-0.2' is not"),
        ("0.2, 0.8", "nan, 1", "line 10, variable 'c': 'nan' is not"),
        ("0.2, 0.8", "1e999, 1", "line 10, variable 'c': '1e999' is not"),
        ("0.2, 0.8", "0.2, 0.79", "line 10, variable 'c': a row sums to 0.99"),
        ("0.2, 0.8", "1", "line 10, variable 'c': 2 probabilities are needed"),
        ("p, q", "p, p", "line 4, variable 'c'.*listed twice"),
        ("p, q", "p, q, r", "line 4, variable 'c'.*3 are listed"),
        ("variable b", "variable a", "line 3, variable 'a'.*declared twice"),
        ("probability ( b )", "probabilty ( b )", "line 3, variable 'b'.*no probability block"),
        ("(x, v)", "/* (x, v)", "line 10, variable 'c'.*never closed"),
    ],
)
def test_faults_name_the_variable_and_line(old, new, message):
    with pytest.raises(DataError, match=message):
        parse_bif(TEXT.replace(old, new))


@pytest.mark.parametrize("parent", ["a", "c"])
def test_cycle(parent):
    with pytest.raises(GraphError, match=r"line \d, variable.*cycle"):
        parse_bif(TEXT.replace("( a ) { table", f"( a | {parent} ) {{ default"))


def test_limits(tmp_path, monkeypatch):
    names = [f"v{n}" for n in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{x y}}; }}" for name in names)
    text += "".join(f"probability ({f}) {{ default 0.5 0.5; }}" for f in [" ".join(names), *names[1:]])
    with pytest.raises(LimitError, match="'v0'"):
        parse_bif(text)
    monkeypatch.setattr(bif, "MAX_BYTES", 100)
    path = tmp_path / "net.bif.gz"
    path.write_bytes(gzip.compress(b" " * 10**6))
    with pytest.raises(LimitError, match="100 bytes"):
        read_bif(path)
    with pytest.raises(LimitError, match="100 bytes"):
        write_bif(parse_bif(TEXT), path)


@pytest.mark.parametrize(
    "content", [b"plain", gzip.compress(b"abc" * 99, mtime=0)[:-9], gzip.compress(b"", mtime=0)[:10] + b"\7"]
)
def test_damaged_gzip(tmp_path, content):
    (tmp_path / "net.bif.gz").write_bytes(content)
    with pytest.raises(DataError, match="Cannot read"):
        read_bif(tmp_path / "net.bif.gz")


def test_mangled_text_gives_a_network_or_a_clear_error():
    rng, tokens = random.Random(0), re.findall(r"[\w.]+|\W", TEXT)
    for _ in range(1500):
        mangled = list(tokens)
        for _ in range(rng.randint(1, 3)):
            mangled[rng.randrange(len(tokens))] = rng.choice(rng.choice([tokens, [*AWKWARD, '"', "default"]]))
        try:
            network = parse_bif("".join(mangled))
        except WhysoError:
            continue
        for table in network.tables.values():
            np.testing.assert_allclose(table.sum(axis=-1), 1, atol=1e-6)


@pytest.mark.parametrize("name", ["alarm", "andes", "asia", "child", "hepar2", "insurance"])
def test_public_networks_round_trip(public_data, tmp_path, name):
    network = read_bif(public_data / "networks" / f"{name}.bif.gz")
    write_bif(network, tmp_path / "net.bif")
    assert read_bif(tmp_path / "net.bif") == network


def test_pyagrum_reads_what_is_written(tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    network = parse_bif(TEXT.replace("0.1, 0.9", "1e-5, 0.99999").replace("0.2, 0.8", "0, 1"))
    write_bif(network, tmp_path / "net.bif")
    loaded = pyagrum.loadBN(str(tmp_path / "net.bif"))
    table = loaded.cpt("c").reorganize(["c", "b", "a"]).toarray()
    np.testing.assert_allclose(table, network.tables["c"], rtol=1e-6)
