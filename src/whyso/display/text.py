"""Tables for terminals and notebooks, in which users' names stay text."""

import html
import re
from collections.abc import Iterable, Sequence

NO_MATHS = "tex2jax_ignore mathjax_ignore"
"""Classes that keep notebooks from reading two dollar signs in a name as mathematics."""

_NUMBER = re.compile(r"[-+−]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?%?")


def visible(text: object) -> str:
    """The text on one line, with control characters written out so that a terminal cannot obey them."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in str(text)
    )


def aligned_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Columns under a ruled header: numbers to the right, text to the left."""
    from rich.cells import cell_len

    lines, sides = _cells(header, rows)
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def pad(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if side == "right" else cell + gap

    return "\n".join("  ".join(map(pad, line, widths, sides)).rstrip() for line in lines)


def html_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """The same table as `aligned_table`, as escaped HTML."""
    (head, *body), sides = _cells(header, rows)

    def row(tag: str, cells: list[str]) -> str:
        inner = (
            f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>\n"

    return (
        f'<table class="{NO_MATHS}">\n'
        f"<thead>\n{row('th', head)}</thead>\n"
        f"<tbody>\n{''.join(row('td', cells) for cells in body)}</tbody>\n"
        "</table>"
    )


def _cells(header: Sequence[object], rows: Iterable[Sequence[object]]) -> tuple[list[list[str]], list[str]]:
    """The header and rows as visible text, with None blank, and the side to which each column aligns."""
    lines = [["" if cell is None else visible(cell) for cell in line] for line in (header, *rows)]
    sides = [
        "right" if any(cells) and all(map(_NUMBER.fullmatch, filter(None, cells))) else "left"
        for _, *cells in zip(*lines, strict=True)
    ]
    return lines, sides
