"""Cells with made-up results."""

import numpy as np

from hon_jax.records import Run, Runs, checkpoints


def cell(errors, costs=None, trainer="t", problem="p", network="n", budget=1000):
    """A run with a cost is solved; one with an infinite error has diverged."""
    runs = []
    for k, error in enumerate(errors):
        cost = costs[k] if costs is not None else None
        status = "solved" if cost else "budget" if np.isfinite(error) else "diverged"
        curve = np.where(checkpoints(budget) >= (cost or budget), error, max(error, 1.0))
        figures = (error, error, np.nan, np.nan, cost or budget, np.zeros(5, int), trainer, 4, 1.0, 0.0, 0.0)
        runs.append(Run(k, status, *figures, curve, {}))
    return Runs(runs, budget, problem, network, trainer)
