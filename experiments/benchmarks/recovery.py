"""How often a fit with default settings, and without names, units or hints, finds the true form of a law.

    python experiments/benchmarks/recovery.py DATA [--lists Feynman bonus] [--seed S]

DATA holds FeynmanEquations.csv and laws/. The noise is normal, and its size is given as a share of the target's RMS.
A law is recovered if the formula is exact on clean rows once its decimals are refitted to them, and has at most twice
the true formula's operations, plus 6. SRBench's criterion asks that, with decimals rounded to three places, the
difference or the ratio to the truth be a constant. That is tested here on clean rows, and not by simplifying.
"""

import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated, NamedTuple

import cyclopts
import numpy as np
from law_lists import KnownLaw, all_lists

from hon_jax import formula
from hon_jax.fitting import FitOptions, fit_columns
from hon_jax.formula.tree import PI, children, nodes, simple_fraction, with_children
from hon_jax.report.table import Table

ROWS, CLEAN_ROWS = 10_000, 500
MAX_RELATIVE_ERROR = 1e-9
NOISES = {
    "Feynman": (0, 0.01, 0.1),
    "bonus": (0,),
    "Strogatz": (0, 0.01),
    "SRSD easy": (0,),
    "SRSD medium": (0,),
    "SRSD hard": (0,),
    "other fields": (0.001,),
    "more fields": (0.001,),
    "random": (0.001,),
}
ROWS_OF_LISTS = {"random": 2000, "other fields": 2000, "more fields": 2000}


class Outcome(NamedTuple):
    name: str
    found: str
    is_recovered: bool
    meets_srbench: bool
    seconds: float


def operations(tree: formula.Formula) -> int:
    """Count the operations as a formula is written: a division or a subtraction is one."""
    total = 0
    for node in nodes(tree):
        if isinstance(node, formula.Sum | formula.Product):
            total += len(node.parts) - 1 - node.parts.count(formula.Number(-1.0))
        elif isinstance(node, formula.Power):
            total += node.exponent != formula.Number(-1.0)
        elif isinstance(node, formula.Call):
            total += 1
    return total


def with_decimals_named(tree: formula.Formula) -> tuple[formula.Formula, dict[str, float]]:
    values, numbers = {}, count()

    def named(node: formula.Formula) -> formula.Formula:
        if isinstance(node, formula.Number) and node != PI and not simple_fraction(node.value):
            values[name := f"#{next(numbers)}"] = node.value
            return formula.Variable(name)
        return with_children(node, [named(child) for child in children(node)])

    return named(tree), values


def has_true_form(found: formula.Formula, known: KnownLaw) -> bool:
    from scipy.optimize import least_squares

    if operations(found) > 2 * operations(known.tree) + 6:
        return False
    columns, y = known.rows(np.random.default_rng(1), CLEAN_ROWS)
    tree, values = with_decimals_named(found)
    sizes = np.abs(y) + np.quantile(np.abs(y), 0.1) + 1e-300  # Near a root, an error is not relative to the value.

    def errors(factors: np.ndarray) -> np.ndarray:
        numbers = {name: factor * value for (name, value), factor in zip(values.items(), factors, strict=True)}
        return np.nan_to_num((formula.evaluate(tree, columns | numbers) - y) / sizes, nan=1e3).clip(-1e3, 1e3)

    factors = np.ones(len(values))
    if values:
        factors = least_squares(errors, factors, method="lm", xtol=1e-15, ftol=1e-15, gtol=1e-15, max_nfev=400).x
    return bool(np.sqrt(np.mean(errors(factors) ** 2)) < MAX_RELATIVE_ERROR)


def meets_srbench(found: formula.Formula, known: KnownLaw) -> bool:
    def with_three_decimals(node: formula.Formula) -> formula.Formula:
        if isinstance(node, formula.Number) and node != PI and not simple_fraction(node.value):
            return formula.Number(round(node.value, 3))
        return with_children(node, [with_three_decimals(child) for child in children(node)])

    columns, y = known.rows(np.random.default_rng(1), CLEAN_ROWS)
    ours, truth = (formula.evaluate(with_three_decimals(tree), columns) + 0 * y for tree in (found, known.tree))
    with np.errstate(all="ignore"):
        ratio = (ours / truth)[truth != 0]
        has_one_ratio = len(ratio) and np.ptp(ratio) < MAX_RELATIVE_ERROR * np.abs(ratio).max()
        return bool(np.ptp(ours) and (has_one_ratio or np.ptp(ours - truth) < MAX_RELATIVE_ERROR * truth.std()))


def noisy_rows(known: KnownLaw, noise: float, seed: int, n_rows: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    random = np.random.default_rng([seed, *known.name.encode()])
    columns, y = known.rows(random, n_rows)
    size = np.abs(y).max()
    return columns, y + random.normal(0, noise * size * np.sqrt(np.mean((y / size) ** 2)), len(y))


def attempt(known: KnownLaw, noise: float, seed: int = 0, n_rows: int = ROWS) -> Outcome:
    columns, y = noisy_rows(known, noise, seed, n_rows)
    begin = time.process_time()
    law = fit_columns(columns, {"target": y}, options=FitOptions(seed=seed)).laws[0]
    seconds = time.process_time() - begin
    return Outcome(
        known.name, law.display(), has_true_form(law.tree(), known), meets_srbench(law.tree(), known), seconds
    )


def summary(name: str, noise: float, outcomes: list[Outcome]) -> dict:
    return {
        "laws": name,
        "noise": f"{noise:g}",
        "recovered": f"{sum(each.is_recovered for each in outcomes)}/{len(outcomes)}",
        "by SRBench's criterion": sum(each.meets_srbench for each in outcomes),
        "median CPU s": float(np.median([each.seconds for each in outcomes])),
        "longest": max(each.seconds for each in outcomes),
        "missed": "; ".join(each.name for each in outcomes if not each.is_recovered),
    }


def measure(data: Path, lists: Sequence[str] = (), seed: int = 0) -> list[dict]:
    laws, rows = all_lists(data), []
    for name in lists or [each for each in NOISES if each != "random"]:  # Random laws are for developing the search.
        for noise in NOISES[name]:
            outcomes = [attempt(known, noise, seed, ROWS_OF_LISTS.get(name, ROWS)) for known in laws[name]]
            rows.append(summary(name, noise, outcomes))
    return rows


def main(
    data: Path, *, lists: Annotated[Sequence[str], cyclopts.Parameter(consume_multiple=True)] = (), seed: int = 0
) -> None:
    print(Table.of(measure(data, lists, seed)).markdown())


if __name__ == "__main__":
    cyclopts.run(main)
