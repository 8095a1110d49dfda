"""Which columns and rows of a table a fit uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hon_jax.errors import InputError
from hon_jax.tables.columns import as_levels, as_numbers, find_column, fold, holds_numbers
from hon_jax.tables.records import line_list

FEWEST_ROWS = 3
MOST_LEVELS = 20
MOST_CLASSES = 100
_ID_NAME = re.compile(
    r"(.*[ _.-])?id|idx|index|row ?names?|unnamed: 0"
    r"|(row|obs|observation|case|record|serial)([ _.]?(no|nr|num|number))?\.?"
)
# These name row numbers only above 1, 2, 3, ...
_COUNTER_NAME = re.compile(r"#|(no|nr|num|number|sample|run|trial|subject|item)([ _.]?(no|nr|number|#))?\.?")
_QUANTITY = re.compile(r"[$€£¥<>~(]?\s*[+-]?\d[\d.,]*(\s*[%$€£¥)-]|\s+[^\d\s]\S*)?|[+-]?\d+[.,]\d+[^\d.,]\S*")


@dataclass(frozen=True)
class Selection:
    """The complete rows of the columns in use, indexed by line number."""

    inputs: pd.DataFrame  # floats, and text for factors
    targets: pd.DataFrame  # floats, or text labels if `classify`
    weights: np.ndarray | None
    classify: bool
    notices: list[str]


def select(
    frame: pd.DataFrame,
    targets: Sequence[str | int] = (),
    inputs: Sequence[str | int] = (),
    weights: str | int | None = None,
    classify: bool = False,
) -> Selection:
    """Split a table into inputs and targets. The target defaults to the last column, the inputs to the rest.

    The notices tell of this choice only; those of reading the file stay in `frame.attrs`.
    """
    if frame.shape[1] < 2:
        raise InputError(
            "the table has only one column, and a fit needs an input and a target. "
            "Separate the columns with commas, semicolons, tabs or spaces."
        )
    target_names, input_names, weight_names = _roles(frame, targets, inputs, weights)
    notices: list[str] = []
    classify = classify or _names_classes(frame[target_names[0]], notices)
    if classify and len(target_names) > 1:
        raise InputError(f"classification takes one target, not {len(target_names)}.")
    used = {name: (as_levels if classify else as_numbers)(frame[name]) for name in target_names}
    used |= {name: _as_weights(frame[name]) for name in weight_names}
    for name in input_names:
        column = _as_input(frame, name, chosen=bool(inputs), alone=len(input_names) == 1)
        if isinstance(column, str):
            notices.append(f"Left out column {name!r}: {column}.")
        else:
            used[name] = column
    table = _complete_rows(pd.DataFrame(used, copy=False), notices)
    for name in weight_names:
        if (table[name] > 0).sum() < FEWEST_ROWS:
            raise InputError(f"fewer than {FEWEST_ROWS} rows have a weight above 0 in column {name!r}.")
    for name in target_names:
        _check_target(table[name], classify)
    kept = []
    for name in (name for name in input_names if name in used):
        if _is_constant(table[name]):
            notices.append(f"Left out column {name!r}: it is the same in every complete row.")
        else:
            kept.append(name)
    if not kept:
        raise InputError(" ".join(["no column is left as an input.", *notices]))
    row_weights = table[weight_names[0]].to_numpy() if weight_names else None
    return Selection(table[kept], table[target_names], row_weights, classify, notices)


def _roles(
    frame: pd.DataFrame, targets: Sequence[str | int], inputs: Sequence[str | int], weights: str | int | None
) -> tuple[list[str], list[str], list[str]]:
    target_names, input_names, weight_names = (
        list(dict.fromkeys(find_column(frame, col) for col in cols))
        for cols in (targets, inputs, [] if weights is None else [weights])
    )
    given = [*target_names, *input_names, *weight_names]
    for name in given:
        if given.count(name) > 1:
            raise InputError(f"column {name!r} can be only one of target, input and weights.")
    free = [name for name in frame.columns if name not in given]
    if not target_names:
        if not free:
            raise InputError("no column is left as the target. Name one with --target.")
        target_names = [free.pop()]
    return target_names, input_names or free, weight_names


def _few_values(levels: pd.Series) -> bool:
    """Names and dates are nearly all different; the levels of a factor repeat."""
    return levels.nunique() <= min(MOST_LEVELS, 0.67 * levels.count())


def _holds_quantities(column: pd.Series) -> bool:
    """Numbers, or what is meant as numbers: 12 kg, 5%, $3."""
    if holds_numbers(column):
        return True
    written = column.dropna().iloc[:1000].map(lambda cell: bool(_QUANTITY.fullmatch(str(cell))))
    return written.mean() > 0.5 and not _few_values(column)


def _names_classes(target: pd.Series, notices: list[str]) -> bool:
    if _holds_quantities(target):
        return False
    levels = as_levels(target)
    if not _few_values(levels) and levels.nunique() > 1:
        raise InputError(
            f"the target {target.name!r} holds text with {levels.nunique():,} different values. "
            "Choose a column of numbers with --target, or give --classify if these are classes."
        )
    notices.append(f"The target {target.name!r} holds text, so its values are classes.")
    return True


def _as_input(frame: pd.DataFrame, name: str, chosen: bool, alone: bool) -> pd.Series | str:
    """The column as numbers or levels, or the reason to leave it out."""
    column = frame[name]
    if column.isna().all():
        return "it is empty"
    if not chosen and not alone and _is_row_label(frame, name):
        return "it numbers or names the rows"
    if _holds_quantities(column):
        return as_numbers(column)
    levels = as_levels(column)
    if _few_values(levels) or (chosen and levels.nunique() <= MOST_CLASSES):
        return levels
    reason = f"it holds text with {levels.nunique():,} different values, too many for a factor"
    if chosen:
        raise InputError(f"column {name!r} cannot be an input: {reason}.")
    return reason


def _is_row_label(frame: pd.DataFrame, name: str) -> bool:
    column = frame[name].dropna()
    unnamed = name in frame.attrs.get("unnamed", ()) and name == frame.columns[0]
    if not is_numeric_dtype(column):
        return bool(unnamed or _ID_NAME.fullmatch(fold(name))) and not _few_values(column)
    if unnamed or _ID_NAME.fullmatch(fold(name)) or re.search(r"[a-z]I[dD]$", str(name)):
        return bool(column.is_unique and np.array_equal(column, column.round()))
    counts_rows = column.iloc[0] in (0, 1) and np.array_equal(column, column.iloc[0] + np.arange(len(column)))
    return bool(counts_rows and _COUNTER_NAME.fullmatch(fold(name)))


def _as_weights(column: pd.Series) -> pd.Series:
    column = as_numbers(column)
    if (negative := column < 0).any():
        raise InputError(f"line {negative.idxmax()}, column {column.name!r}: a weight cannot be negative.")
    return column


def _complete_rows(table: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    missing = table.isna()
    incomplete = missing.any(axis=1).to_numpy()
    counts = missing.sum().sort_values(ascending=False, kind="stable")
    where = ", ".join(f"{count:,} in {name!r}" for name, count in counts.iloc[:5].items() if count)
    if (complete := int((~incomplete).sum())) < FEWEST_ROWS:
        cause = f" Values are missing: {where}. Fill them in, or choose columns with --target and --inputs."
        raise InputError(
            f"too few rows: a fit needs at least {FEWEST_ROWS} complete rows, and the table has {complete}."
            + (cause if where else "")
        )
    if not where:
        return table
    lines = table.index[incomplete].tolist()
    notices.append(f"Left out {len(lines):,} of {len(table):,} rows for missing values ({where}): {line_list(lines)}.")
    return table[~incomplete]


def _is_constant(column: pd.Series) -> bool:
    return bool((column == column.iloc[0]).all())


def _check_target(target: pd.Series, classify: bool) -> None:
    if _is_constant(target):
        raise InputError(
            f"the target {target.name!r} is constant ({target.iloc[0]} in every row), so there is nothing "
            "to fit. Choose another with --target."
        )
    if classify and (classes := target.nunique()) > min(MOST_CLASSES, len(target) - 1):
        raise InputError(
            f"the target {target.name!r} has {classes:,} different values in {len(target):,} rows, too many "
            "for classes. Leave out --classify, or choose another with --target."
        )
