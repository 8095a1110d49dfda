"""Section 3.8: where gradient descent ends, by where it starts."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from hon_jax.analysis.performance import wilson
from hon_jax.landscape import Landscape
from hon_jax.landscape.basins import UNSETTLED, UNSTABLE, basins
from hon_jax.networks.punn import PUNN
from hon_jax.problems.parity import Parity
from hon_jax.records import Surface, stream
from hon_jax.report.curves import plot_success
from hon_jax.report.figure import COLOURS, Picture, figure, log_axis, shared_legend
from hon_jax.report.surfaces import draw_contours
from hon_jax.runner.study import Study
from hon_jax.studies.claims import Claim, with_numbers
from hon_jax.studies.surfaces import entries, global_methods_claim
from hon_jax.trainers.gd import GD

RATES, STEPS = (0.1, 0.5, 2.0), 1500
DISTANCES = (0.1, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0)
NAMES = {"cube": "z³", "squares": "z1² + z2²"}


def _outcome_names(surface: Surface) -> dict[int, str]:
    minima = {
        k: f"{'local' if k else 'global'} minimum at v = {round(row[0], 2) + 0:g}"
        for k, row in enumerate(surface.minima)
    }
    return minima | {UNSETTLED: "still creeping", UNSTABLE: "oscillates or diverges"}


def _outcomes(landscape: Landscape, surface: Surface, starts: np.ndarray) -> dict[float, np.ndarray]:
    with ThreadPoolExecutor(len(RATES)) as pool:
        return dict(
            zip(
                RATES,
                pool.map(lambda rate: basins(landscape, surface, starts, rate, STEPS), RATES),
                strict=True,
            )
        )


def _basin_map(stem: Path, landscape: Landscape, surface: Surface, side: int) -> Picture:
    grids = [np.linspace(grid[0], grid[-1], side) for grid in surface.grids]
    starts = np.stack(np.meshgrid(*grids), -1).reshape(-1, 2)
    outcomes, names = _outcomes(landscape, surface, starts), _outcome_names(surface)
    colours = {k: COLOURS[k % 6] for k in names} | {UNSETTLED: "#dddddd", UNSTABLE: "#333333"}
    with figure(stem, 8.6, 7.0) as canvas:
        *maps, paths = canvas.subplots(2, 2).flat
        for axes, (rate, ends) in zip(maps, outcomes.items(), strict=True):
            palette = ListedColormap([colours[k] for k in sorted(colours)])
            axes.pcolormesh(
                *grids,
                ends.reshape(side, side),
                cmap=palette,
                vmin=UNSTABLE - 0.5,
                vmax=max(names) + 0.5,
                rasterized=True,
            )
            axes.plot(*surface.minima[:, :2].T, "*", ms=11, mfc="white", mec="black")
            axes.set(
                title=f"where GD ends, η = {rate:g}",
                xlabel=f"first {surface.names[0]}",
                ylabel=f"first {surface.names[1]}",
            )
        draw_contours(paths, surface)
        paths.set_title("the best so far; for GD, its position", pad=12)
        paths.legend(
            fontsize=7.5,
            ncols=5,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.17),
            columnspacing=0.8,
            handlelength=1.2,
        )
        seen = [k for k in names if any(k in ends for ends in outcomes.values())]
        canvas.legend(
            handles=[Patch(color=colours[k], label=names[k]) for k in seen],
            loc="outside lower center",
            ncols=3,
        )
        canvas.suptitle(NAMES[surface.label])
    rows = (
        {"learning_rate": rate, **dict(zip(surface.names, start, strict=True)), "end": names[end]}
        for rate, ends in outcomes.items()
        for start, end in zip(starts.tolist(), ends, strict=True)
    )
    caption = (
        f"{NAMES[surface.label]}: the end of {STEPS:,} steps of the plain rule from each start, "
        "and each trainer's path from circle to square."
    )
    return with_numbers(stem, caption, rows)


def starts_claim(claim: str, outcomes: Mapping[float, np.ndarray], should_succeed: bool) -> Claim:
    texts = [
        f"η = {rate:g}: {np.mean(ends == 0):.0%} reach the global minimum, {np.mean(ends > 0):.0%} a local one, "
        f"{np.mean(ends == UNSTABLE):.0%} oscillate or diverge, {np.mean(ends == UNSETTLED):.0%} still creep"
        for rate, ends in outcomes.items()
    ]
    checks = [bool(np.mean(ends == 0) > 0.5) == should_succeed for ends in outcomes.values()]
    criterion = f"At each learning rate, most starts {'reach' if should_succeed else 'miss'} the global minimum."
    return Claim("section 3.8", claim, ". ".join(texts) + ".", criterion, checks)


def success_by_distance(landscape: Landscape, tries: int) -> list[int]:
    """All weights are free. Success is an error below 1% of the targets' variance after 2,000 steps."""
    directions = stream(landscape.seed, "directions").normal(size=(len(DISTANCES), tries, len(landscape.centre)))
    offsets = np.reshape(DISTANCES, (-1, 1, 1)) * directions / np.linalg.norm(directions, axis=2, keepdims=True)
    rule = GD(learning_rate=0.05, momentum=0.9, max_step=np.inf)
    ends = landscape.descend(None, landscape.centre + offsets.reshape(-1, offsets.shape[2]), rule, 2000)
    return (2 * landscape.errors(ends) < 0.01 * landscape.variance).reshape(-1, tries).sum(1).tolist()


def distance_claim(successes: Mapping[str, list[int]], tries: int) -> Claim:
    texts = [
        f"{name}: {counts[0]}/{tries} at a distance of {DISTANCES[0]}, "
        f"{counts[3]} at {DISTANCES[3]:g}, {counts[-1]} at {DISTANCES[-1]:g}"
        for name, counts in successes.items()
    ]
    return Claim(
        "section 3.8",
        "GD trains a PUNN only from weights close to the optimum.",
        ". ".join(texts) + ". (A far start may lie near an equivalent optimum.)",
        "On each problem most of the nearest starts succeed, and under a quarter of the farthest.",
        [2 * counts[0] > tries > 4 * counts[-1] for counts in successes.values()],
    )


def _distance_picture(stem: Path, successes: Mapping[str, list[int]], tries: int) -> Picture:
    rows = [
        {"problem": name, "distance": distance, "runs": tries, "success": count / tries}
        | dict(zip(("success_low", "success_high"), wilson(count, tries), strict=True))
        for name, counts in successes.items()
        for distance, count in zip(DISTANCES, counts, strict=True)
    ]
    with figure(stem) as canvas:
        axes = canvas.add_subplot(xlabel="distance of the first weights from an optimum")
        for k, name in enumerate(successes):
            plot_success(axes, DISTANCES, [row for row in rows if row["problem"] == name], name, k)
        log_axis(axes, "x")
        shared_legend(canvas)
    return with_numbers(
        stem,
        "GD's success (η = 0.05, momentum 0.9, 2,000 steps, mse below 1% of the variance), with Wilson intervals.",
        rows,
    )


def claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    surfaces = {surface.label: surface for surface in study.surfaces}
    lands = {label: entry.landscape() for label, entry in entries(study).items()}
    maps = {
        name: _basin_map(folder / f"basins-{name}", lands[name], surfaces[name], max(round(44 * effort), 4))
        for name in NAMES
    }
    tries = max(round(100 * effort), 4)
    u, w = stream(0, "starts").uniform(-1, 1, (2, tries))

    # A start beyond the figure can end in a minimum beyond it.
    known = surfaces | {"cube": lands["cube"].surface({"v11": (-1, 8), "w11": (-1, 1.5)})}

    def judge(claim: str, label: str, starts: np.ndarray, should_succeed: bool) -> Claim:
        return starts_claim(claim, _outcomes(lands[label], known[label], starts), should_succeed)

    yield replace(
        judge(
            "For z³, small first weights (within ±0.1) trap GD in a local minimum.",
            "cube",
            0.1 * np.c_[u, w],
            False,
        ),
        pictures=[maps["cube"]],
    )
    yield judge("For z³, a large first exponent (4 to 5) is bad too.", "cube", np.c_[4 + abs(u), w], False)
    yield judge("For z³, a first exponent from -2 to -1 is bad too.", "cube", np.c_[-1 - abs(u), w], False)
    yield replace(
        judge(
            "For z1² + z2², GD converges from a small first v21 (within ±0.1).",
            "squares-slice",
            0.1 * u[:, None],
            True,
        ),
        pictures=[maps["squares"]],
    )
    beyond = np.where(w > 0, 3 + abs(u), -1 - abs(u))[:, None]
    yield judge("For z1² + z2², GD fails from a first v21 of 3 to 4, or of -2 to -1.", "squares-slice", beyond, False)

    problems = {NAMES[name]: lands[name] for name in NAMES} | {
        "6-bit parity": Landscape(PUNN(hidden=1), Parity(bits=6), {"v": 1, "w": 1})
    }
    with ThreadPoolExecutor(len(problems)) as pool:
        successes = dict(
            zip(
                problems,
                pool.map(lambda land: success_by_distance(land, tries), problems.values()),
                strict=True,
            )
        )
    yield replace(
        distance_claim(successes, tries),
        pictures=[_distance_picture(folder / "success-by-distance", successes, tries)],
    )
    yield global_methods_claim(study)
