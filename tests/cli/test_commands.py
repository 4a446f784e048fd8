import json
import subprocess
import sys

import pytest

import whyso
from whyso.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    command("simulate --nodes 6 --rows 600 --seed 1 --out data.csv --truth truth.json")
    return command


def test_help_loads_no_numeric_library():
    program = (
        "import sys; from whyso.cli import main; main(['--help']); main(['discover', '--help'])\n"
        "assert not {'numpy', 'pandas', 'numba', 'scipy', 'pyarrow'} & set(sys.modules)"
    )
    assert b"discover" in subprocess.check_output([sys.executable, "-c", program])


def test_simulate_discover_and_compare_agree_with_python(run, tmp_path):
    printed = run("discover data.csv --out found.json --out found.svg")
    table, truth = whyso.simulate(6, 600, seed=1)
    found = whyso.discover(table)
    assert printed == f"{found.summary()}\n"
    assert (tmp_path / "found.svg").read_text().count('class="edge"') == len(found.graph.edges)
    assert json.loads(run("compare found.json truth.json --json")) == whyso.compare(found, truth).to_dict()


def test_options_reach_the_search(run, tmp_path):
    (tmp_path / "known.txt").write_text("require: x1 -> x2\n")
    line = "discover data.csv --json --method boss --restarts 1 --resamples 2"
    result = json.loads(run(f"{line} --knowledge known.txt --types x6=ignore"))
    assert (result["resamples"], result["method"]) == (2, repr(whyso.methods.BOSS(restarts=1)))
    assert "x6" not in result["graph"]["nodes"]
    assert {"source": "x1", "mark": "->", "target": "x2", "lag": 0} in result["graph"]["edges"]


def test_progress_goes_to_standard_error_and_only_on_request(run, capsys):
    main(["discover", "data.csv", "--json"])
    assert not capsys.readouterr().err
    main(["discover", "data.csv", "--json", "--progress"])
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert json.loads(printed.out)["complete"]


def test_the_demo_finds_its_ecosystem(run):
    output = run("demo")
    assert "11 right" in output
    assert all(rung in output for rung in ("Seeing", "Doing", "Imagining", "Assumed: rank-preserving"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("discover absent.csv", "absent.csv"),
        ("discover data.csv --out data.csv", "overwrite"),
        ("discover data.csv --out graph.pdf", ".svg"),
        ("discover data.csv --out nowhere/graph.svg", "no folder"),
        ("discover data.csv --method bos", "Did you mean 'boss'"),
        ("discover data.csv --score linear", "no --score"),
        ("discover data.csv --types x1", "NAME=KIND"),
        ("discover data.csv --seed one", "--seed"),
        ("discover data.csv --colour", "--colour"),
        ("compare absent.json truth.json", "absent.json"),
        ("simulate --out both.csv --truth both.csv", "overwrite"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run, tmp_path, line, message):
    before = (tmp_path / "data.csv").read_bytes()
    printed = run(line, status=2)
    assert message in printed
    assert printed.count("\n") == 1
    assert (tmp_path / "data.csv").read_bytes() == before


def test_finding_a_graph_loads_no_library_that_it_does_not_use():
    program = (
        "import sys, whyso; whyso.discover\n"
        "assert not {'scipy.stats', 'scipy.optimize', 'sklearn', 'matplotlib', 'jax'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
