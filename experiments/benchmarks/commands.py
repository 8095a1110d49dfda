"""Whole commands as a user waits for them, the same work from Python, and how time and memory grow."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from timing import cold_and_warm

import hon_jax as hon
from hon_jax.report.table import Table
from hon_jax.tables import read_table

STOCK = Path(__file__).with_name("stock_compare.py").resolve()
FOLDERS = (f"out-{k}" for k in count())
FORMULA = '{name = "formula", expression = "x1*x2**2 - x3", samples = %d}'


def process(*arguments: Any, cache: str = "cache") -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    command = [sys.executable, *(() if arguments[0] == STOCK else ("-m", "hon_jax")), *map(str, arguments)]
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HON_CACHE": cache}, **quiet) as child:
        peak = _peak_memory(child)
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, peak


def _peak_memory(child: subprocess.Popen[bytes]) -> float:
    """From Linux's high-water mark, since `getrusage` would count this process's own memory too."""
    peak = 0.0
    while child.poll() is None:
        lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))])
        time.sleep(0.01)
    return peak


def _row(what: str, arguments: Callable[[], list[Any]], in_python: Callable[[], Any] | None = None) -> dict[str, Any]:
    cache = next(FOLDERS)
    (cold, memory), (warm, _) = (process(*arguments(), cache=cache) for _ in range(2))
    row = {"what": what, "cold, s": cold, "with its cache, s": warm, "MB": memory}
    return row | (
        dict(zip(("Python first, s", "again, s"), cold_and_warm(in_python, 0), strict=False)) if in_python else {}
    )


def _study(what: str, config: str) -> dict[str, Any]:
    return _row(what, lambda: ["run", config, "--out", next(FOLDERS)], lambda: hon.run(config, next(FOLDERS)))


def _table_rows(rows: int) -> list[dict[str, Any]]:
    x = np.random.default_rng(rows).uniform(1, 4, (rows, 9))
    y = (3 * x[:, 0] * x[:, 4] ** 2 + 5 * x[:, 2] / x[:, 7]) * np.random.default_rng(1).normal(1, 0.01, rows)
    pd.DataFrame(np.c_[x, y], columns=list("abcdefghiy")).to_csv(
        name := f"{rows}.csv", index=False, float_format="%.7g"
    )
    model = hon.PUNNRegressor(random_state=0)
    return [
        {"what": f"reading {rows:,} × 10"}
        | dict(zip(("Python first, s", "again, s"), cold_and_warm(lambda: read_table(name), 0), strict=False)),
        _row(f"fit, {rows:,} × 10", lambda: ["fit", name, "--out", f"fit-{rows}"], lambda: model.fit(x, y)),
        _row(f"predict, {rows:,} × 10", lambda: ["predict", f"fit-{rows}/model.json", name], lambda: model.predict(x)),
    ]


def waiting() -> list[dict[str, Any]]:
    with TemporaryDirectory() as scratch, chdir(scratch):
        rows = [_row("hon --help", lambda: ["--help"]), _study("run compare", "compare")]
        seconds, memory = process(STOCK)
        rows.append({"what": "a stock script for compare's four trainers", "cold, s": seconds, "MB": memory})
        for runs in (3, 30, 300):
            process("run", "bias", "--runs", runs, "--set", "budget=1000", "--out", f"bias-{runs}")
            rows.append(
                _row(
                    f"report, {8 * runs:,} runs",
                    lambda runs=runs: ["report", f"bias-{runs}"],
                    lambda runs=runs: hon.load(f"bias-{runs}").summary,
                )
            )
        rows.append(
            _row(
                "run, already finished",
                lambda: ["run", "bias", "--runs", 30, "--set", "budget=1000", "--out", "bias-30"],
            )
        )
        for samples in (77, 770, 7700):
            Path("surface.toml").write_text(
                f"[[surfaces]]\nproblem = {FORMULA % samples}\n"
                "centre = {v = 1, w = 1}\nweights = {v11 = [-1, 3], v22 = [-1, 3]}"
            )
            rows.append(_study(f"a 201² surface, {samples:,} rows", "surface.toml"))
        return rows + [row for count in (30, 10_000, 100_000, 1_000_000) for row in _table_rows(count)]


def growth() -> list[dict[str, Any]]:
    """One study under PSO and GD, with ten times the rows, runs or budget. Seconds are those of training."""
    rows, usual = [], {"rows": 3000, "runs": 6, "budget": 20_000}
    with TemporaryDirectory() as scratch, chdir(scratch):
        for grown in (None, *usual):
            sizes = {name: size * (10 if name == grown else 1) for name, size in usual.items()}
            terms = f"runs = {sizes['runs']}\nbudget = {sizes['budget']}\ntolerance = 0\n"
            Path("c.toml").write_text(f'{terms}trainers = ["pso", "gd"]\nproblems = [{FORMULA % sizes["rows"]}]')
            _, memory = process("run", "c.toml", "--out", folder := next(FOLDERS), cache="")
            rows.append(sizes | {"seconds": hon.load(folder).summary.seconds.sum(), "MB": memory})
    return rows


if __name__ == "__main__":
    for part in (waiting, growth):
        print(Table.of(part()).markdown(), flush=True)
