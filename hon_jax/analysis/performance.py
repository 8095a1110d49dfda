"""How one cell did."""

from typing import Any

import numpy as np
from scipy import stats

from hon_jax.records import Runs, stream

CONFIDENCE = 0.95
RESAMPLES = 1000
BUDGET_SHARES = (0.1, 0.5, 1.0)
TARGETS = 10.0 ** -np.arange(0, 8.1, 0.5)  # of the targets' variance


def wilson(successes: int, runs: int) -> tuple[float, float]:
    """The 95% Wilson interval of a success rate."""
    z, share = stats.norm.ppf(0.5 + CONFIDENCE / 2), successes / runs
    middle, reach = share + z**2 / (2 * runs), z * np.sqrt(share * (1 - share) / runs + z**2 / (4 * runs**2))
    low, high = (np.array([middle - reach, middle + reach]) / (1 + z**2 / runs)).tolist()
    return (low if successes else 0.0), (high if successes < runs else 1.0)


def expected_running_time(evaluations: np.ndarray, solved: np.ndarray) -> float:
    """All evaluations of all runs, for each success: the cost of restarting until one succeeds."""
    return float(evaluations.sum() / solved.sum()) if solved.any() else np.inf


def quantiles(values: np.ndarray, shares: Any) -> np.ndarray:
    """Over the first axis, and without interpolation, which infinite errors would turn into NaN."""
    return np.quantile(values, shares, axis=0, method="inverted_cdf")


def median_interval(values: np.ndarray) -> tuple[float, float]:
    """A seeded 95% percentile bootstrap interval of the median."""
    rng = stream(0, "bootstrap")
    medians = np.concatenate([np.median(rng.choice(values, (RESAMPLES // 10, len(values))), axis=1) for _ in range(10)])
    low, high = quantiles(medians, [0.5 - CONFIDENCE / 2, 0.5 + CONFIDENCE / 2])
    return float(low), float(high)


def error_at(cell: Runs, share: float) -> np.ndarray:
    """Each run's lowest training error within this share of the budget."""
    return cell.curve[:, max(int((cell.checkpoints <= round(share * cell.budget)).sum()) - 1, 0)]


def share_solved(cell: Runs) -> np.ndarray:
    """At each checkpoint."""
    return (cell.solved[:, None] & (cell.evaluations[:, None] <= cell.checkpoints)).mean(0)


def share_of_targets(cell: Runs) -> np.ndarray:
    """At each checkpoint, over all runs and `TARGETS`. A solved run has reached them all."""
    reached = sum(cell.curve <= target * cell.variance[:, None] for target in TARGETS) / len(TARGETS)
    return np.where(cell.solved[:, None] & (cell.evaluations[:, None] <= cell.checkpoints), 1, reached).mean(0)


def summarize(cell: Runs) -> dict[str, Any]:
    """A row of summary.csv."""
    solved, runs = int(cell.solved.sum()), len(cell.runs)
    low, high = wilson(solved, runs)
    row = {
        "problem": cell.problem,
        "network": cell.network,
        "trainer": cell.trainer,
        "runs": runs,
        "solved": solved,
    }
    row |= {
        "diverged": int((cell.status == "diverged").sum()),
        "success": solved / runs,
        "success_low": low,
        "success_high": high,
    }
    row["expected_running_time"] = expected_running_time(cell.evaluations, cell.solved)
    for name in ("train_mse", "test_mse", "train_accuracy", "test_accuracy", "evaluations", "size"):
        row[f"median_{'weights' if name == 'size' else name}"] = float(np.median(getattr(cell, name)))
    for share in BUDGET_SHARES:
        errors, name = error_at(cell, share), f"mse_at_{100 * share:.0f}_percent"
        row |= zip(
            (name, f"{name}_low", f"{name}_high"),
            (float(np.median(errors)), *median_interval(errors)),
            strict=True,
        )
    return row | {
        "budget": cell.budget,
        "seconds": float(cell.seconds.sum()),
        "compile_seconds": float(cell.compile_seconds.sum()),
    }
