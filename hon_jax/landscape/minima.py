"""The local minima of a function on a grid."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage, optimize

MOST_REFINED = 200


def local_minima(
    grids: Sequence[np.ndarray],
    values: np.ndarray,
    with_slope: Callable[[np.ndarray], tuple[float, np.ndarray]],
) -> np.ndarray:
    """Rows of coordinates and value, the lowest first.

    A ravine that crosses the grid at an angle shows many false minima, so each is followed downhill;
    those that meet are one, and those that run into the border are none.
    """
    neighbours = np.ones((3,) * values.ndim, bool)
    neighbours[(1,) * values.ndim] = False
    lowest = values <= ndimage.minimum_filter(values, footprint=neighbours, mode="mirror")
    sloped = values < ndimage.maximum_filter(values, 3)
    seeds = np.argwhere(lowest & sloped & np.isfinite(values))
    seeds = seeds[np.argsort(values[tuple(seeds.T)])][:MOST_REFINED]
    first, last = np.array([grid[0] for grid in grids]), np.array(values.shape) - 1
    spacing = np.array([grid[1] - grid[0] for grid in grids])
    found: list[np.ndarray] = []
    for seed in seeds:
        scale = abs(values[tuple(seed)]) or 1.0

        def in_cells(index: np.ndarray, scale: float = scale) -> tuple[float, np.ndarray]:
            value, slope = with_slope(first + spacing * index)
            return value / scale, slope * spacing / scale

        options = {"ftol": 1e-15, "gtol": 1e-10, "maxiter": 300}
        end = optimize.minimize(in_cells, seed, jac=True, bounds=[(0, n) for n in last], options=options)
        point = first + spacing * end.x
        inside = np.all((end.x > 0.01) & (end.x < last - 0.01))
        if inside and not any(np.all(abs(point - other[:-1]) < 1.5 * spacing) for other in found):
            found.append(np.r_[point, end.fun * scale])
    return np.array(sorted(found, key=lambda row: row[-1])).reshape(-1, len(grids) + 1)
