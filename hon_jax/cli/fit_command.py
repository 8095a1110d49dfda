"""`hon fit` reads a table, fits it, prints the formula, and writes the model and its report."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import Parameter

from hon_jax.cli.console import notices, print_notices, progress_bar, results
from hon_jax.cli.table_options import STANDARD_INPUT, Sheet, SkipRows, TableFile, name_in_messages
from hon_jax.core.errors import InputError, at
from hon_jax.core.files import claim_folder, set_aside
from hon_jax.fitting.options import FitOptions
from hon_jax.models.fit import Fit
from hon_jax.models.loading import MODEL_FILE

if TYPE_CHECKING:
    from hon_jax.tables import Selection

OUTPUTS = (MODEL_FILE, "report.html", "figures")
SEARCH_GROUP = "The formula and its search"  # This is a heading in the help.
MAX_FOLDER_NAME_LENGTH = 100
MAX_ESTIMATES_PRINTED = 20  # The report lists any number of them.
WIDTH_BESIDE_FORMULA, MIN_FORMULA_WIDTH = 52, 12  # These are characters in the table of the front.

Flag = Annotated[bool, Parameter(show_default=False)]
Value = TypeVar("Value")


@Parameter(name="*", group=SEARCH_GROUP)
@dataclass(frozen=True)
class _TypedOptions(FitOptions):
    """Every field of `FitOptions` is an option of the command. These five are typed in a way of their own."""

    bias: Annotated[bool, Parameter(negative="--no-bias", show_default=False)] = True
    rounding: Annotated[bool, Parameter(name="--round", negative="--no-round", show_default=False)] = True
    functions: str = "all"
    # These two name columns, perhaps by position, so they can be read only together with the table.
    fix: Annotated[Mapping[str, float], Parameter(parse=False)] = field(default_factory=dict)
    bound: Annotated[Mapping[str, tuple[float | None, float | None]], Parameter(parse=False)] = field(
        default_factory=dict
    )


def command(
    file: TableFile,
    /,
    *,
    target: list[str] | None = None,
    inputs: list[str] | None = None,
    exclude: list[str] | None = None,
    weights: str | None = None,
    sigma: str | None = None,
    classify: Flag = False,
    sheet: Sheet = None,
    skip_rows: SkipRows = None,
    out: Path | None = None,
    as_json: Annotated[Flag, Parameter(name="--json")] = False,
    options: _TypedOptions | None = None,
    fixed: Annotated[list[str] | None, Parameter(name="--fix", group=SEARCH_GROUP)] = None,
    bounded: Annotated[list[str] | None, Parameter(name="--bound", group=SEARCH_GROUP)] = None,
) -> None:
    """
    Parameters
    ----------
    target
        Explain this column, given by its name or its position from 1. By default it is the last one. Repeat the
        option for several targets.
    inputs
        Use this column as an input. By default all other columns are used. Repeat the option for several.
    exclude
        Leave this column out. Repeat the option for several.
    weights
        Weigh each row by its value in this column, which is in proportion to one over its variance.
    sigma
        Take the target's known standard deviations from this column, in place of weights, and report χ².
    classify
        Take the target's values as classes, even if they are numbers. A text target always holds classes.
    out
        Write model.json, report.html and the figures to this folder. By default it is results/NAME.
    as_json
        Print the result as JSON.
    fixed
        Write COL=V to give a column the exponent V in every term, as in mass=2/3. Repeat the option for several.
    bounded
        Write COL=LO:HI to keep a column's exponent in a range, as in mass=0:2. Either end may be empty.
    """
    from hon_jax.fitting.missing_values import as_columns, fit_selection
    from hon_jax.fitting.summary import write_fit
    from hon_jax.tables import find_column, read_table, select

    if weights is not None and sigma is not None:
        raise InputError("give either --weights or --sigma. Standard deviations are weights of their own.")
    frame = read_table(file, skip_rows, sheet)
    print_notices(frame.attrs["notices"])

    def select_without(columns: list[str]) -> "Selection":
        return select(frame, target or (), inputs or (), weights or sigma, classify, [*(exclude or ()), *columns])

    table_name = name_in_messages(file)
    with at(table_name):
        selection = select_without([])
        exponents = _by_column(fixed, _number, usage="--fix takes COL=V")
        ranges = _by_column(bounded, _range, usage="--bound takes COL=LO:HI")
        options = replace(
            options or _TypedOptions(),
            fix={find_column(frame, column): exponent for column, exponent in exponents.items()},
            bound={find_column(frame, column): ends for column, ends in ranges.items()},
        )
    folder = out or _default_folder(file)
    claim_folder(folder, "fit", dry=True)  # If the folder is refused, the user should hear so before the wait.
    try:
        with at(table_name), progress_bar("Fitting") as progress:
            model, selection = fit_selection(
                selection, select_without, options, has_sigma=bool(sigma), progress=progress
            )
    finally:  # The fit decides which rows are left out. If it fails, what was left out may be the cause.
        print_notices(selection.notices)

    _save(model, folder)
    try:
        if as_json:
            print(json.dumps(_as_json(model)), flush=True)
        else:
            _print_fit(model)
    finally:  # The report is written even if a reader such as `head` has stopped early.
        title = f"A formula for {Path(table_name).name}"
        all_notices = [*frame.attrs["notices"], *selection.notices]
        fitted = slice(None) if selection.weights is None else selection.weights > 0
        X, y = selection.inputs[fitted], selection.targets[fitted]
        write_fit(folder, title, model, as_columns(X), as_columns(y), X.index.to_numpy(), all_notices)
    notices.print(f"Wrote {folder / MODEL_FILE} and {folder / 'report.html'}.")


def _by_column(typed: list[str] | None, read_value: Callable[[str], Value], usage: str) -> dict[str, Value]:
    """Read each use of an option of the form COL=VALUE."""
    values = {}
    for text in typed or ():
        try:
            column, value = text.rsplit("=", 1)
            values[column] = read_value(value)
        except (ValueError, ZeroDivisionError):
            raise InputError(f"{usage} with numbers, not {text!r}.") from None
    return values


def _number(text: str) -> float:
    """Read a decimal, or a fraction such as 2/3."""
    numerator, slash, denominator = text.partition("/")
    return float(numerator) / float(denominator) if slash else float(text)


def _range(text: str) -> tuple[float | None, float | None]:
    low, high = (_number(end) if end.strip() else None for end in text.split(":"))
    return low, high


def _default_folder(file: str) -> Path:
    if file == STANDARD_INPUT:
        return Path("results", "stdin")
    portable_name = re.sub(r"[^\w.+-]+", "-", Path(file).stem).strip(".-")[:MAX_FOLDER_NAME_LENGTH]
    return Path("results", portable_name or "fit")


def _save(model: Fit, folder: Path) -> None:
    claim_folder(folder, "fit")
    earlier_folder = set_aside(folder, OUTPUTS)
    if earlier_folder:
        notices.print(f"Moved the earlier fit to {earlier_folder}.")
    model.save(folder / MODEL_FILE)


def _as_json(model: Fit) -> dict[str, Any]:
    """Give the fields of the first law. If there are several, `targets` or `classes` lists them all."""
    laws = [law.model_copy(update={"uncertainty": None}).as_json() for law in model.laws]
    if model.classes:
        accuracies = model.model_dump(include={"accuracy", "held_out_accuracy"}, exclude_none=True)
        return laws[0] | accuracies | {"classes": laws}
    if len(laws) > 1:
        return laws[0] | {"targets": laws}
    return laws[0]


def _print_fit(model: Fit) -> None:
    from hon_jax.fitting import summary

    results.print(*summary.overview(model), sep="\n", soft_wrap=True)
    for law in summary.distinct_laws(model):
        results.print(f"\n{law.display()}\n", style="bold", soft_wrap=True)
        results.print(*summary.describe_scores(law), sep="\n", soft_wrap=True)
        for warning in law.warnings:
            results.print(f"Warning: {warning}", style="yellow", soft_wrap=True)
        estimates = summary.estimate_table(law)
        if 0 < len(estimates.rows) <= MAX_ESTIMATES_PRINTED and not model.classes:
            results.print("", estimates)
        if len(law.front) > 1:
            formula_width = max(results.width - WIDTH_BESIDE_FORMULA, MIN_FORMULA_WIDTH)
            results.print("", summary.front_table(law, formula_width))
