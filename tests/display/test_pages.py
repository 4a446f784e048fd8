"""Reports, read as text and driven in Chromium."""

import re
import shutil
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest

import whyso
from whyso import methods
from whyso.cli import main
from whyso.display.pages.charts import Scale
from whyso.display.text import visible

SCRIPT = "</script><script>window.hacked=1</script>"
IMAGE = "\"'><img src=x onerror=window.hacked=1>&amp;{0}{{7*7}}"
REVERSED = "שלום\u202e\x1b[2J\n" + "w" * 80
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
QUICK = methods.PC(test="gauss")


@pytest.fixture(scope="module")
def table():
    """Within each level of a, b lowers c, though the two rise together."""
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 600))
    b = a + 0.4 * b
    return pd.DataFrame({"a": a, "b": b, "c": 3 * a - b + 0.2 * c, "d": d})


@pytest.fixture(scope="module")
def found(table):
    search = whyso.discover(table, method=QUICK, resamples=0)
    votes = {("a", "b", 0): 1.0, ("a", "c", 0): 0.9, ("b", "c", 0): 0.6, ("d", "c", 0): 0.3}
    graph = whyso.Graph("a -> b -> c; a -> c", nodes=list(table))
    return replace(search, graph=graph, confidences=votes, resamples=8)


@pytest.fixture(scope="module")
def hostile(table):
    labels = np.where(table.a > 0, SCRIPT, IMAGE)
    data = pd.DataFrame({SCRIPT: labels, IMAGE: table.b, REVERSED: table.c})
    search = whyso.discover(data, method=QUICK, resamples=0)
    edges = [(SCRIPT, IMAGE), (REVERSED, SCRIPT), (REVERSED, IMAGE)]
    return {
        "graph": replace(search, graph=whyso.Graph(edges), notes=(REVERSED, SCRIPT)),
        "pair": whyso.direction(data[SCRIPT], data[IMAGE]),
        "effect": whyso.effect(
            data, SCRIPT, IMAGE, adjust=[REVERSED], contrast=(SCRIPT, IMAGE), learner="linear"
        ),
        "denoising": whyso.denoise(table[["a", "b", "c"]].set_axis(data.columns, axis=1), model="linear"),
    }


@pytest.fixture
def source(tmp_path):
    def written(result):
        result.save(tmp_path / "r.html")
        return (tmp_path / "r.html").read_text(encoding="utf-8")

    return written


def words(source):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", source.partition("<body>")[2])).split())


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS.split())


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report. The test fails on any console message, error or request."""
    complaints, pages, path = [], [], tmp_path / "r.html"

    def opened(result, width=1200, **options):
        if not pages:
            pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", complaints.append)
            page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        result.report(path)
        pages[0].goto(path.as_uri())
        return pages[0]

    yield opened
    pages[0].close()
    assert complaints == []


def test_the_slider_clicks_keys_and_search(visit, found):
    page = visit(found)

    def shown():
        rows = page.locator("#links a:visible").all_inner_texts()
        assert page.locator(".edge:not(.gone, .faded)").count() == len(rows)
        return rows

    def chosen():
        return page.locator(".panel:visible h3").all_inner_texts()

    assert shown() == ["a → b", "a → c", "b → c"]
    page.fill("#confidence", "90")
    assert shown() == ["a → b", "a → c"]
    page.fill("#confidence", "30")
    assert shown() == ["a → b", "a → c", "b → c", "c — d"]

    page.locator(".edge polygon").nth(2).click()
    assert chosen() == ["b → c"]
    assert page.locator(".panel:visible .plot").count() == 2
    page.get_by_role("cell", name="c — d").click()
    assert "it had 30% of the vote" in page.locator(".panel:visible").inner_text()

    page.focus("#fit")
    for key in ("Tab", "Home", "ArrowDown"):
        page.keyboard.press(key)
    assert chosen() == ["a → c"]
    assert page.evaluate("document.activeElement.matches('.edge.chosen')")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert chosen() == ["b → c"]
    assert page.evaluate("document.activeElement.matches('#links .chosen a')")

    page.fill("#search", "D")
    assert shown() == chosen() == ["c — d"]
    width = page.locator("#graph").bounding_box()["width"]
    page.click("#in")
    assert page.locator("#graph").bounding_box()["width"] == pytest.approx(1.4 * width, abs=1)


def test_without_a_script_and_in_print(visit, found):
    page = visit(found, java_script_enabled=False)
    page.get_by_role("table").get_by_text("b → c").click(force=True)
    assert page.locator(".panel:visible h3").all_inner_texts() == ["b → c"]
    assert not page.is_visible("#confidence")
    page.emulate_media(media="print")
    assert page.locator(".panel:visible").count() == 4


def test_names_stay_text_and_fit_a_phone(visit, hostile):
    for kind, result in hostile.items():
        page = visit(result, width=375)
        text = page.text_content("body")
        assert SCRIPT in text, kind
        assert IMAGE in text, kind
        assert (visible(REVERSED) in text) == (kind != "pair")
        assert not {"\u202e", "\x1b"} & set(text)
        state = "[window.hacked, document.images.length, document.scripts.length, document.body.scrollWidth]"
        assert page.evaluate(state) == [None, 0, kind == "graph", 375], kind


def test_plots_hold_few_rounded_points_and_allow_for_other_causes(source, found):
    panel = source(found).split("<article")[3]
    assert "b appears to lower c" in words(f"<body><{panel}")
    alone, allowing = (
        np.array(re.findall(r"M(\d+) (\d+)h0", plot), int) for plot in panel.split("<figure>")[1:]
    )
    assert len(alone) == len(allowing) == 300
    assert (alone.max(axis=0) <= [150, 100]).all()
    # Heights run down the page.
    assert np.corrcoef(alone.T)[0, 1] < -0.7
    assert np.corrcoef(allowing.T)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"method": methods.FCI(test="gauss")}, "in either direction or by a hidden cause"),
        ({"resamples": 0}, "nothing here has a confidence"),
        ({"types": {"a": "ignore", "b": "ignore"}}, "No link was found among the 2 columns"),
        ({"experiments": ["rest", "drug"] * 300, "targets": {"rest": [], "drug": ["d"]}}, "drugd"),
        ({"knowledge": whyso.Knowledge(required=[("d", "a")])}, "What it fixes is not a finding"),
    ],
)
def test_each_kind_of_search(source, table, options, expected):
    assert expected in words(source(whyso.discover(table, **{"method": QUICK, "resamples": 2} | options)))


def test_a_series_plots_the_cause_at_its_lag(source, table):
    data = {"rain": table.a, "river": np.roll(table.a, 2) + table.d}
    text = words(source(whyso.discover(data, method="granger", lags=2, resamples=2)))
    assert "rain appears to raise river 2 steps later" in text
    assert "rain[t-2]" in text


def test_an_effect_claims_no_more_than_its_interval(source, table):
    clear, unclear = (whyso.effect(table, cause, "c", adjust=["a"], learner="linear") for cause in "bd")
    size = re.search(r"is estimated to lower c by ([\d.]+)", words(source(clear)))[1]
    assert float(size) == pytest.approx(1, abs=0.1)
    assert "Dose and response" in words(source(clear))
    assert "No clear effect." in words(source(unclear))
    bounded = whyso.effect(table.assign(b=table.b > 0), "b", "c", graph="b -> c; b <-> c")
    assert "Only bounds can be given" in words(source(bounded))


def test_the_call_reproduces_the_result(source, table, tmp_path, monkeypatch):
    table.to_csv(tmp_path / "t.csv", index=False)
    known = whyso.Knowledge(forbidden=[("c", "a")])
    found = whyso.discover(tmp_path / "t.csv", method=QUICK, knowledge=known, resamples=2, seed=3)
    page = source(found)
    assert str(tmp_path) not in page
    assert f"whyso {whyso.__version__}" in page
    monkeypatch.chdir(tmp_path)
    assert eval(words("<body>" + re.search("<pre>.*</pre>", page)[0])).to_dict() == found.to_dict()


def test_rows_passed_from_memory_stay_out_of_the_call(source, table):
    x, y = table.a[:50].tolist(), table.b[:50].tolist()
    assert "whyso.direction(x, y, seed=1)" in words(source(whyso.direction(x, y, seed=1)))


def test_the_command_is_shown_without_folders(table, tmp_path):
    path, out = tmp_path / "my plots.csv", tmp_path / "r.html"
    table.to_csv(path, index=False)
    out.touch()
    assert main(["discover", "--out", str(out), str(path), "--method=pc", "--test=gauss"]) == 0
    page = out.read_text(encoding="utf-8")
    assert "whyso discover --out r.html 'my plots.csv' --method=pc --test=gauss" in words(page)
    assert "What causes what in my plots.csv" in words(page)
    assert tmp_path.name not in page


def test_a_report_needs_its_ending(found, tmp_path):
    with pytest.raises(whyso.OptionError, match=r"must end in \.html"):
        found.report(tmp_path / "plots.csv")


@pytest.mark.parametrize("ends", [(0, 1), (-3e-9, 2e-9), (1e9, 1e9 + 3), (5, 5), (-np.inf, 2), (0, 4e12)])
def test_ticks_say_where_they_stand(ends):
    scale = Scale.around(ends)
    ticks = scale.ticks()
    assert len(ticks) >= 2
    for place, text in ticks:
        assert 100 * scale.share(float(text.replace("−", "-").replace(",", ""))) == pytest.approx(
            place, abs=0.1
        )
