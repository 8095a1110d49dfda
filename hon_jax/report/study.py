"""A study's tables, figures and page."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hon_jax.analysis.comparison import LEVEL, Contest
from hon_jax.analysis.performance import BUDGET_SHARES
from hon_jax.files import file_name
from hon_jax.records import GRADIENT_COST, Surface
from hon_jax.report.table import Table, brief

Rows = Sequence[Mapping[str, Any]]


def _roles(summary: Rows) -> list[str]:
    """The label columns that tell these rows apart."""
    return [role for role in ("problem", "network") if len({row[role] for row in summary}) > 1] + ["trainer"]


def overview(summary: Rows, full: bool = False) -> Table:
    """Medians for the terminal; `full` adds what a paper wants."""
    classes = any(not np.isnan(row["median_train_accuracy"]) for row in summary)

    roles = _roles(summary)

    def line(row: Mapping[str, Any]) -> dict[str, Any]:
        cells: dict[str, Any] = {role: row[role] for role in roles} | {"solved": f"{row['solved']}/{row['runs']}"}
        if full:
            cells |= {
                "95% interval": f"{row['success_low']:.0%}–{row['success_high']:.0%}",
                "ERT": row["expected_running_time"],
            }
        cells |= {"train mse": row["median_train_mse"], "test mse": row["median_test_mse"]}
        if classes:
            accuracy = np.nan_to_num(row["median_test_accuracy"], nan=row["median_train_accuracy"])
            cells["accuracy"] = None if np.isnan(accuracy) else f"{accuracy:.0%}"
        cells |= {"evaluations": round(row["median_evaluations"]), "seconds": f"{row['seconds']:.2f}"}
        return cells | ({"compiling": f"{row['compile_seconds']:.2f}", "diverged": row["diverged"]} if full else {})

    return Table.of(map(line, summary))


def overviews(summary: Rows, full: bool = False) -> dict[str, Table]:
    """One for each problem."""
    problems = dict.fromkeys(row["problem"] for row in summary)
    return {name: overview([row for row in summary if row["problem"] == name], full) for name in problems}


def _fixed_budgets(summary: Rows) -> Table:
    def interval(row: Mapping[str, Any], share: float) -> str:
        middle, low, high = (brief(row[f"mse_at_{100 * share:.0f}_percent{end}"]) for end in ("", "_low", "_high"))
        return f"{middle} ({low} to {high})"

    roles = _roles(summary)
    return Table.of(
        {role: row[role] for role in roles}
        | {f"at {share:.0%} of the budget": interval(row, share) for share in BUDGET_SHARES}
        for row in summary
    )


def write_study(
    folder: Path,
    manifest: Mapping[str, Any],
    rows: Mapping[str, Rows],
    contests: Sequence[Contest],
    surfaces: Sequence[Surface],
    missing: int,
    figures: bool,
) -> None:
    """Without `figures`, there is no page either."""
    for name, records in {**rows, "formulas": manifest["formulas"]}.items():
        if records:
            Table.of(records).save(folder / f"{name}.csv")
    tables = {
        "summary": overview(rows["summary"], full=True),
        "fixed_budgets": _fixed_budgets(rows["summary"]),
    }
    for name in ("comparisons", "ranks"):
        plain = (
            {key.replace("_", " ").replace("holm", "(Holm)"): value for key, value in row.items()} for row in rows[name]
        )
        tables[name] = Table.of(
            {k: ("no", "yes")[v] if k == "significant" else v for k, v in row.items()} for row in plain
        )
    for name, table in tables.items():
        for suffix in ("md", "tex") if table.rows else ():
            table.save(folder / "tables" / f"{name}.{suffix}")
    if not figures:
        return
    from hon_jax.report.curves import contest_figures, sweep_figures
    from hon_jax.report.page import write_page
    from hon_jax.report.surfaces import draw_surface

    pictures = [
        *contest_figures(folder / "figures", contests),
        *sweep_figures(folder / "figures", manifest["cells"], rows["summary"]),
        *(draw_surface(surface, folder / "figures" / file_name(surface.label)) for surface in surfaces),
    ]
    hidden = ("digest", "sweeps")
    resolved = [{k: v for k, v in each.items() if k not in hidden} for each in manifest["cells"] + manifest["surfaces"]]
    write_page(
        folder / "report.html",
        "study.html",
        title=manifest["name"],
        manifest=manifest,
        missing=missing,
        contests=contests,
        tables=tables,
        by_problem=overviews(rows["summary"], full=True),
        pictures=pictures,
        level=f"{LEVEL:.0%}",
        gradient_cost=GRADIENT_COST,
        config="\n\n".join(json.dumps(each, ensure_ascii=False, default=str) for each in resolved),
    )
