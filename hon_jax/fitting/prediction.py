"""A stored model, fitted or trained, applied to a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hon_jax.errors import at
from hon_jax.fitting.model import Fit, Input, probabilities, read_model
from hon_jax.problems.table import coded_inputs
from hon_jax.report.table import csv_cell
from hon_jax.tables import match_columns
from hon_jax.tables.columns import fold
from hon_jax.tables.layout import line_list

if TYPE_CHECKING:
    from hon_jax.model import Model


def load_model(path: Path) -> "Fit | Model":
    content = read_model(path)
    if content["kind"] != "network":
        return Fit.load(path)
    from hon_jax.model import Model

    with at(path):
        return Model.build(content)


def predict_table(model: "Fit | Model", frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with the predictions as its last columns, and what the user should know about them."""
    remarks: list[str] = []
    if isinstance(model, Fit):
        inputs = _inputs(model, frame, remarks)
        values = model.evaluate({name: each.to_numpy() for name, each in inputs.items()}, len(frame))
    else:
        inputs = pd.DataFrame(coded_inputs(frame, model.input_names), frame.index)
        values = model.outputs(inputs.to_numpy())
    missing = inputs.isna().any(axis=1).to_numpy()
    undefined = ~np.isfinite(values).all(1) & ~missing
    _remark(remarks, frame.index[missing], "an input is missing, so there is no prediction")
    _remark(remarks, frame.index[undefined], "the formula has no finite value, so there is no prediction")

    added: dict[str, Any]
    if not isinstance(model, Fit):
        added = _named(model.target_names, model.predict(inputs.to_numpy()))
    elif model.classes:
        added = {"prediction": np.array(model.classes, object)[values.argmax(1)]}
        added |= {f"probability_{label}": p for label, p in zip(model.classes, probabilities(values).T, strict=True)}
    else:
        added = _named([law.target for law in model.laws], values)
    table = frame.copy(deep=False)
    for name, column in added.items():
        if name in table:
            free = next(new for k in range(1, table.shape[1] + 2) if (new := f"{name}_input{k}") not in table)
            table = table.rename(columns={name: free})
            remarks.append(f"The table's own column {name!r} is kept as {free!r}.")
        table[name] = pd.Series(column, frame.index).mask(missing | undefined)
    return table, remarks


def _named(targets: Any, values: np.ndarray) -> dict[str, np.ndarray]:
    names = ["prediction"] if len(targets) == 1 else [f"prediction_{name}" for name in targets]
    return dict(zip(names, values.reshape(len(values), len(names)).T, strict=True))


def _inputs(model: Fit, frame: pd.DataFrame, remarks: list[str]) -> pd.DataFrame:
    """The columns that the formulas use. Without a header, a table with all inputs has them in their order."""
    positional = not frame.attrs.get("has_header", True) and frame.shape[1] >= len(model.inputs)
    wanted, used = model.inputs if positional else model.used, model.used
    inputs = match_columns(frame, [each.name for each in wanted], [each.name for each in wanted if each.levels])
    inputs = inputs[[each.name for each in used]]
    for each in used:
        if each.levels:
            spelling = {fold(level): level for level in each.levels}
            known = {cell: spelling.get(fold(cell), cell) for cell in inputs[each.name].dropna().unique()}
            inputs[each.name] = inputs[each.name].map(known).astype(object)
        present = inputs[each.name].dropna()
        _remark(remarks, present.index[each.is_new(present.to_numpy())], _novelty(each))
    return inputs


def _novelty(seen: Input) -> str:
    if seen.range is None:
        return f"{seen.name!r} has a level that the fit never saw, and is taken as the commonest"
    return "{!r} is outside the training range, {:g} to {:g}".format(seen.name, *seen.range)


def _remark(remarks: list[str], lines: pd.Index, what: str) -> None:
    if len(lines):
        remarks.append(f"On {len(lines):,} row{'s' * (len(lines) > 1)} {what}: {line_list(lines.tolist())}.")


def to_csv(table: pd.DataFrame) -> str:
    """Numbers in full precision; text that a spreadsheet would run is disarmed."""

    def cells(column: pd.Series) -> pd.Series:
        if not is_numeric_dtype(column):
            return column.map(lambda cell: cell if _is_plain_number(cell) else csv_cell(cell), na_action="ignore")
        whole = column.dtype.kind == "f" and bool(((column % 1 == 0) & (column.abs() < 1e15) | column.isna()).all())
        return column.astype("Int64") if whole else column

    safe = pd.DataFrame({csv_cell(str(name)): cells(column) for name, column in table.items()})
    return safe.to_csv(index=False, lineterminator="\n")


def _is_plain_number(cell: object) -> bool:
    return str(cell).removeprefix("-").replace(".", "", 1).isdecimal()
