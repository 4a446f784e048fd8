import re
from pathlib import Path

import pytest

import whyso
from whyso import learning, methods
from whyso.cli import app

ROOT = Path(__file__).parents[1]
READS_A_FILE = re.compile(
    r"""\b(?:read|load)\(\s*["']([^"']+)["']|\(\s*["']([^"']+\.(?:csv|xlsx|parquet))["']"""
)


def blocks(page):
    """Each block of Python, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(1)) + block[1]
        for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    ]


def needs_a_users_file(block):
    """Whether it names a table, or reads a file, that is not there and that it does not write itself."""
    names = (match[1] or match[2] for match in READS_A_FILE.finditer(block))
    return any(
        not Path(name).exists() and not re.search(rf"(save|write|to_\w+)\([^)]*{re.escape(name)}", block)
        for name in names
    )


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in MANUAL if blocks(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page):
        if not needs_a_users_file(block):
            exec(compile(block, str(page), "exec"), names)


def test_only_blocks_that_need_a_users_file_are_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert needs_a_users_file('whyso.read("plots.csv", types={})')
    assert needs_a_users_file('whyso.discover("plots.csv")')
    assert not needs_a_users_file('found.save("graph.svg")')
    assert not needs_a_users_file('model.save("model.whyso"); whyso.load("model.whyso")')


def test_the_reference_lists_every_public_name_and_command():
    commands = [f"whyso {name}" for name in app if not name.startswith("-")]
    listed = set(re.findall(r"`([^`]+)`", prose(ROOT / "docs/reference.md")))
    assert "whyso discover" in commands
    assert {*whyso.__all__, *methods.__all__, *learning.__all__, *commands} - listed == set()


def test_every_relative_link_resolves():
    broken = []
    for page in MANUAL:
        for path, anchor in re.findall(
            r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
