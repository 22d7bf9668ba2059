"""Text in a CSV cell, which a spreadsheet must not take for a formula."""

import re

# Python and Polars read these alike. A sign alone is no formula, nor is a signed number.
FORMULA = r"\s*[=+\-@][\s\S]"
NUMBER = r"\s*[+\-][0-9]*[.,]?[0-9]+(?:[eE][+\-]?[0-9]+)?%?\s*"


def _is_formula(text: str) -> bool:
    return bool(re.match(FORMULA, text)) and not re.fullmatch(NUMBER, text)


def disarmed(cell: str) -> str:
    """A cell that is being passed on, and so may have its apostrophe already."""
    return "'" + cell if _is_formula(cell) else cell


def as_cell(text: str) -> str:
    """Text that starts with apostrophes of its own gets one too, so that `from_cell` is exact."""
    return "'" + text if _is_formula(text.lstrip("'")) else text


def from_cell(cell: str) -> str:
    return cell.removeprefix("'") if _is_formula(cell.lstrip("'")) else cell
