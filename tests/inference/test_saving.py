import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whyso
from whyso.inference.mechanisms.catalogue import SAVED

FIRST_FORMAT = Path(__file__).parent / "saved" / "version1.whyso"


def every_kind(rows=600):
    """A table that needs every class that a file can hold."""
    rng = np.random.default_rng(0)
    soil, x = rng.choice(["a, b", 'c"', "é"], rows), rng.normal(size=rows)
    table = {
        "soil": soil,
        "x": x,
        "wet": rng.random(rows) < 0.3 + 0.4 * (soil == "é"),
        "grade": np.digitize(x + rng.logistic(size=rows), [-1, 1]),
        "skewed": np.exp(x + (0.4 + 0.2 * np.tanh(x)) * rng.normal(size=rows)),
        "pay": np.maximum(x + np.exp(x / 2) * rng.normal(size=rows), 0),
        "split": np.where(rng.logistic(size=rows) < 3 * x, 3, -3) + rng.normal(size=rows) / 2,
    }
    graph = "soil -> wet; x -> grade; x -> skewed; x -> pay; x -> split; soil -> pay"
    return whyso.fit(table, graph, mechanisms={"split": "flexible"})


@pytest.fixture(scope="module")
def model():
    return every_kind()


def test_a_loaded_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model.whyso")
    loaded = whyso.load(tmp_path / "model.whyso")
    assert repr(loaded) == repr(model)
    assert loaded.sample(50, do={"x": 1}).equals(model.sample(50, do={"x": 1}))
    for query in ("E(pay | split>0)", "P(wet=true | soil='a, b')"):
        assert loaded.ask(query) == model.ask(query)


def test_the_first_format_still_opens_whole():
    header = zipfile.ZipFile(FIRST_FORMAT).read("model.json").decode()
    assert all(f'"class": "{name}"' in header for name in SAVED)
    loaded = whyso.load(FIRST_FORMAT)
    expected = pd.read_json(FIRST_FORMAT.with_suffix(".json"), precise_float=True)
    imagined = loaded.counterfactual(
        expected.filter(like="seen ").rename(columns=lambda name: name[5:]), {"x": 0.5}
    )
    assert imagined[["skewed", "split"]].to_numpy() == pytest.approx(expected[["skewed", "split"]].to_numpy())
    assert loaded.rows == 600
    assert loaded.ask("P(wet=true | soil=é)").value == pytest.approx(0.7, abs=0.08)


def rewritten(path, change):
    with zipfile.ZipFile(FIRST_FORMAT) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, change(content.decode()) if name == "model.json" else content)
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "Upgrade whyso"),
        (lambda text: text.replace('"<f8"', '"O"'), "damaged"),
        (lambda text: text.replace('"class": "column"', '"class": "os.system"'), "damaged"),
        (lambda text: text.replace('"name": "x"', '"name": "y"'), "do not match"),
    ],
)
def test_a_newer_or_altered_file_is_refused(tmp_path, change, message):
    with pytest.raises(whyso.DataError, match=message):
        whyso.load(rewritten(tmp_path / "model.whyso", change))


def test_damage_is_noticed(tmp_path):
    content = FIRST_FORMAT.read_bytes()
    flipped = content[:5000] + bytes([content[5000] ^ 1]) + content[5001:]
    for damaged in (b"", content[: len(content) // 2], flipped):
        (tmp_path / "model.whyso").write_bytes(damaged)
        with pytest.raises(whyso.DataError, match="damaged"):
            whyso.load(tmp_path / "model.whyso")


def test_a_discrete_model_goes_through_bif(model, tmp_path):
    discrete = whyso.fit(model.sample(500), "soil -> wet <- grade")
    discrete.save(tmp_path / "model.bif")
    query = "E(grade | wet=true, soil='a, b')"
    answer = whyso.load(tmp_path / "model.bif").ask(query)
    assert answer.interval == pytest.approx([discrete.ask(query).value] * 2)
    with pytest.raises(whyso.OptionError, match="numeric"):
        model.save(tmp_path / "model.bif")


def test_a_published_network_gives_its_textbook_answers(public_data):
    asia = whyso.load(public_data / "networks" / "asia.bif.gz")
    assert asia.ask("P(dysp=yes)").value == pytest.approx(0.4359706)
    assert asia.ask("P(smoke=yes | lung=yes)").value == pytest.approx(10 / 11)
    assert asia.ask("P(smoke=yes | do(lung=yes))").value == pytest.approx(0.5)
    with pytest.raises(whyso.QueryError, match="probability zero"):
        asia.ask("P(smoke=yes | lung=yes, either=no)")
