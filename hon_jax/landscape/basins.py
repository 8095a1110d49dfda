"""Where plain gradient descent ends, from each start on a surface."""

import numpy as np

from hon_jax.landscape.landscape import Landscape
from hon_jax.records import Surface
from hon_jax.trainers.gd import GD

UNSETTLED, UNSTABLE = -1, -2
NEAR = 0.03  # of an axis's range


def basins(landscape: Landscape, surface: Surface, starts: np.ndarray, rate: float, steps: int) -> np.ndarray:
    """For each start, the row of `surface.minima` that the thesis's rule reaches, so 0 for the global one.

    `UNSTABLE` is for a descent that oscillates or was thrown far out, and `UNSETTLED` for one still creeping.
    """
    rule = GD(learning_rate=rate, momentum=0, max_step=np.inf)
    ends = np.nan_to_num(landscape.descend(surface.names, starts, rule, steps), posinf=1e30, neginf=-1e30)
    next_ends = np.nan_to_num(landscape.descend(surface.names, ends, rule, 1), posinf=1e30, neginf=-1e30)
    low, high = np.array([grid[[0, -1]] for grid in surface.grids]).T
    moving = abs((next_ends - ends) / (high - low)).max(1) > NEAR / 10
    far_out = abs((ends - (low + high) / 2) / (high - low)).max(1) > 1
    outcome = np.full(len(starts), UNSETTLED)
    for k, minimum in enumerate(surface.minima):
        outcome[abs((ends - minimum[:-1]) / (high - low)).max(1) < NEAR] = k
    return np.where(moving | far_out, UNSTABLE, outcome)
