"""Text that stays text when a CSV file is opened in a spreadsheet."""

import re

_FORMULA = re.compile(r"'*([\t\r]|\s*[=+@-])")
_HARMLESS = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|[+-]")


def spreadsheet_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def original_text(cell: str) -> str:
    """Undoes `spreadsheet_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
