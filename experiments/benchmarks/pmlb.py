"""Test R² on the regression tables of PMLB, beside a linear fit of the same split and Operon's published R².

    python experiments/benchmarks/pmlb.py DATA [--splits 3] [--max-rows N] [--no-friedman]

DATA holds pmlb/*.tsv.gz, and SRBench's medians for Operon in pmlb/reference.csv. Each split trains on three quarters of
the rows, and on at most 10,000. The size of a formula is the number of nodes in its SymPy expression.
"""

import time
import warnings
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
import sympy
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import hon_jax as hon
from hon_jax.report.table import Table

MAX_TRAINING_ROWS = 10_000
FAR_BELOW = 0.1


def fits(data: Path, splits: int = 3, max_rows: int | None = None, friedman: bool = True) -> pd.DataFrame:
    rows = []
    for path in sorted(data.glob("pmlb/*.tsv.gz")):
        table, name = pd.read_csv(path, sep="\t"), path.name.removesuffix(".tsv.gz")
        if len(table) > (max_rows or np.inf) or ("_fri_" in name and not friedman):
            continue
        X, y = table.drop(columns="target").to_numpy(float), table["target"].to_numpy(float)
        for seed in range(splits):
            X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=seed)
            training = X_train[:MAX_TRAINING_ROWS], y_train[:MAX_TRAINING_ROWS]
            begin = time.process_time()
            model = hon.PUNNRegressor(random_state=seed).fit(*training)
            seconds = time.process_time() - begin
            with warnings.catch_warnings(action="ignore"):
                is_finite = np.isfinite(model.predict(X_test)).all()
                r2 = model.score(X_test, y_test) if is_finite else -np.inf
            linear = LinearRegression().fit(*training).score(X_test, y_test)
            size = sum(1 for _ in sympy.preorder_traversal(model.sympy()))
            rows.append({"table": name, "split": seed, "hon": r2, "linear": linear, "size": size, "seconds": seconds})
    published = pd.read_csv(data / "pmlb" / "reference.csv", index_col="dataset")[["operon_r2", "operon_size"]]
    return pd.DataFrame(rows).join(published, on="table")


def summary(results: pd.DataFrame) -> list[dict]:
    rows = []
    for is_friedman, group in results.groupby(results["table"].str.contains("_fri_")):
        by_table, gaps = group.groupby("table").median(), group["hon"] - group["linear"]
        medians = by_table.median()
        rows.append(
            {
                "tables": "Friedman's synthetic ones" if is_friedman else "the others",
                "fits": len(group),
                "linear R²": medians["linear"],
                "Operon R²": medians["operon_r2"],
                "hon R²": medians["hon"],
                "Operon size": medians["operon_size"],
                "hon size": medians["size"],
                "tables with a larger formula": f"{(by_table['size'] > by_table['operon_size']).sum()}/{len(by_table)}",
                "median CPU s": group["seconds"].median(),
                f"fits over {FAR_BELOW} below linear": int((gaps < -FAR_BELOW).sum()),
                "worst gap": gaps.min(),
            }
        )
    return rows


def main(data: Path, *, splits: int = 3, max_rows: int | None = None, friedman: bool = True) -> None:
    results = fits(data, splits, max_rows, friedman)
    print(Table.of(summary(results)).markdown())
    print(results[results["hon"] < results["linear"] - FAR_BELOW].to_string())


if __name__ == "__main__":
    cyclopts.run(main)
