"""The HTML in which results show themselves in a notebook."""

import html
from collections.abc import Iterable

from whyso.display.text import NO_MATHS, visible


def block(*parts: str) -> str:
    """Pieces of HTML as one element."""
    return f'<div class="{NO_MATHS}">\n{"".join(parts)}</div>'


def paragraphs(lines: Iterable[str]) -> str:
    """An escaped paragraph for each line of text."""
    return "".join(f"<p>{html.escape(visible(line))}</p>\n" for line in lines)


def preformatted(text: str) -> str:
    """Escaped text, laid out as in a terminal."""
    return f'<pre class="{NO_MATHS}" style="white-space: pre-wrap">{html.escape(text)}</pre>'
