"""Finding a column, and taking it as numbers or as the levels of a factor."""

import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hon_jax.errors import InputError, unknown
from hon_jax.tables.cells import decimal_marks, is_missing, is_number, is_word, quoted, to_numbers


def fold(text: object) -> str:
    """What is left of a name or level when case and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def _named(frame: pd.DataFrame, name: str) -> str | None:
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if fold(column) == fold(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be column {' or '.join(map(repr, alike))}. Give the exact name.")
    return alike[0] if alike else None


def find_column(frame: pd.DataFrame, col: str | int) -> str:
    """The column with this name (exactly, else ignoring case and spacing), or at this position from 1."""
    if isinstance(col, str):
        if (name := _named(frame, col)) is not None:
            return name
        if not col.strip().removeprefix("-").isdecimal() or len(col) > 20:
            raise unknown("column", col, map(str, frame.columns))
    if not 1 <= int(col) <= frame.shape[1]:
        raise InputError(f"there is no column {col}: positions run from 1 to {frame.shape[1]}.")
    return frame.columns[int(col) - 1]


def match_columns(frame: pd.DataFrame, names: Sequence[str], factors: Collection[str] = ()) -> pd.DataFrame:
    """A model's inputs in a table to predict for, under the model's names. Every row is kept."""
    found = [_named(frame, name) for name in names]
    if not frame.attrs.get("has_header", True):
        # A model fitted without a header knows its inputs by position, as x1, x3, ...
        if frame.shape[1] == len(names):
            found = list(frame.columns)
        elif None in found or any(name != column for name, column in zip(names, found, strict=True)):
            raise InputError(
                f"the table has no header and {frame.shape[1]} columns, but the model has {len(names)} "
                f"inputs: {', '.join(names)}. Add a header, or give just these columns in this order."
            )
    columns = {}
    for name, column in zip(names, found, strict=True):
        # A model's `t` and `T` are two inputs: one column cannot stand for both.
        if column is None or (column != name and found.count(column) > 1):
            raise InputError(f"the model needs a column that the table lacks: {unknown('column', name, frame)}")
        columns[name] = as_levels(frame[column]) if name in factors else as_numbers(frame[column])
    return pd.DataFrame(columns, index=frame.index)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is meant as numbers, even if a word has strayed into it."""
    if is_numeric_dtype(column):
        return True
    cells = [cell for cell in map(str, column.dropna().iloc[:1000]) if not is_missing(cell)]
    return 2 * sum(map(is_number, cells)) >= len(cells)


def as_numbers(column: pd.Series) -> pd.Series:
    """Finite floats or NaN; anything else is an error that names its line."""
    if not is_numeric_dtype(column):
        text = column.map(str, na_action="ignore")
        numbers = to_numbers(text, None)
        if numbers is None:
            raise _not_numbers(text.dropna())
        column = numbers.rename(column.name)
    column = column.astype(np.float64)
    if (infinite := np.isinf(column)).any():
        raise InputError(
            f"line {infinite.idxmax()}, column {column.name!r}: the value is infinite. Correct it, or empty the cell."
        )
    return column


def _not_numbers(text: pd.Series) -> InputError:
    def error(line: object, cell: str, complaint: str) -> InputError:
        return InputError(f"line {line}, column {text.name!r}: {quoted(cell)} {complaint}")

    cells = list(text.drop_duplicates().items())
    for line, cell in cells:
        if is_word(cell):
            mend = "Write a plain number without a unit, or empty the cell."
            if line in text.index[:5]:
                mend += " If the table starts further down, give --skip-rows."
            return error(line, cell, f"is not a number. {mend}")
    first = {decimal_marks(cell): (line, cell) for line, cell in reversed(cells)}
    if "." in first and "," in first:
        line, cell = first["."]
        return error(*first[","], f"has a decimal comma, but {quoted(cell)} on line {line} a point. Use one mark.")
    line, cell = next((line, cell) for line, cell in cells if "," in cell)
    return error(
        line,
        cell,
        "may hold a decimal comma or a thousands separator. Save the table with decimal points "
        "and without thousands separators.",
    )


def as_levels(column: pd.Series) -> pd.Series:
    """Text labels. Spellings that differ only in case or spacing become the commonest of them."""
    counts = column.value_counts()
    if is_numeric_dtype(column) and column.dtype.kind != "b":
        labels = {value: repr(float(value) + 0.0).removesuffix(".0") for value in counts.index}
    else:
        spelling: dict[str, str] = {}
        labels = {value: spelling.setdefault(fold(value), str(value).strip()) for value in counts.index}
    return column.map(labels).astype(object)
