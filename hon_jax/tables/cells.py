"""What a cell holds: a number in one of two notations, a missing value, or a word."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "-", "--", "–", "—", "."]
)
# "None" or "Na" can be a level of a factor, but not a value among numbers.
_MISSING_NUMBER = {word.casefold() for word in MISSING} | {"none", "missing", "n.a.", "-nan"}


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}([{thousands} '’])\d{{3}}(?:\1\d{{3}})*)"
    digits = rf"(?:{whole}(?:[{decimal}]\d+|\.(?<={re.escape(decimal)}))?|[{decimal}]\d+)"
    return re.compile(rf"[+-]?(?:{digits}(?:e[+-]?\d+|d[+-]\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("dD", "ee", ", '’"),
    ",": str.maketrans(",dD", ".ee", ". '’"),
}


def _plain(cell: str) -> str:
    """Full-width digits, typeset minus signs and fixed spaces become ASCII; 10² must not become 102."""
    if not cell.isascii():
        cell = "".join(c if c.isdigit() and not c.isdecimal() else unicodedata.normalize("NFKC", c) for c in cell)
        cell = cell.replace("−", "-").replace("–", "-")
    return cell.strip()


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING_NUMBER


def decimal_marks(cell: str) -> str:
    """The decimal marks with which a cell is a number: both for 12 or 1,234, and none for a word."""
    cell = _plain(cell)
    return "".join(mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(cell))


def is_number(cell: str) -> bool:
    return bool(decimal_marks(cell))


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some cells allow only this one and no cell only the other."""
    proven = {decimal_marks(cell) for cell in cells} & {".", ","}
    return proven.pop() if len(proven) == 1 else None


def to_numbers(column: pd.Series, table_mark: str | None) -> pd.Series | None:
    """A text column as numbers, or None if it holds a word or its decimal mark is in doubt."""
    codes, distinct = pd.factorize(column)
    cells = distinct.tolist()
    marks = set()
    for cell in cells:
        if not is_missing(cell):
            marks.add(decimal_marks(cell))
            if "" in marks:
                return None
    proven = marks & {".", ","}
    if len(proven) == 2:
        return None
    mark = proven.pop() if proven else table_mark
    if mark is None and any("," in cell for cell in cells):
        return None
    to_python = _TO_PYTHON[mark or "."]
    values = [np.nan if is_missing(cell) else float(_plain(cell).translate(to_python)) for cell in cells]
    return pd.Series(np.array([*values, np.nan])[codes], index=column.index)  # code -1 is a missing cell


def quoted(text: str) -> str:
    """A cell or line, short enough for a message."""
    return repr(text if len(text) <= 50 else text[:47] + "...")
