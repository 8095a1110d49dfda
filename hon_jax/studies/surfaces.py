"""Section 3.8: the minima of figures 3.9 and 3.10, and whether global methods escape them."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from hon_jax.report.figure import Picture, figure, panels
from hon_jax.report.surfaces import draw_surface
from hon_jax.runner.study import Study
from hon_jax.runner.surfaces import SurfaceEntry
from hon_jax.studies.claims import BETTER, Claim, duels, with_numbers

CLOSE = 0.1
THESIS_MINIMA = (3.0, 1.25, -0.55)
TITLES = {
    "cube": ("figure-3-9", "Figure 3.9: the error of w·z^v for z³"),
    "cube-slice": ("figure-3-9-slice", "Figure 3.9: the slice at w = 1"),
    "squares-slice": ("figure-3-10", "Figure 3.10: z1² + z2² along v21"),
}
Minima = Sequence[np.ndarray]  # for each sample, the rows of `Surface.minima`


def entries(study: Study) -> dict[str, SurfaceEntry]:
    return {each["label"]: SurfaceEntry(**each["settings"]) for each in study.manifest["surfaces"]}


def over_samples(entry: SurfaceEntry, count: int) -> Minima:
    coarse = entry.replace(paths=(), points=101 if len(entry.weights) == 2 else 501)
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda k: coarse.replace(seed=entry.seed + k).compute().minima, range(count)))


def nearest_minima(samples: Minima, place: float) -> np.ndarray:
    """From each sample that has one within 0.4 of `place`, the nearest minimum."""
    rows = [minima[abs(minima[:, 0] - place).argmin()] for minima in samples if len(minima)]
    return np.array([row for row in rows if abs(row[0] - place) < 0.4])


def minima_claim(where: str, claim: str, samples: Minima) -> Claim:
    texts, checks = [], []
    for place in THESIS_MINIMA:
        rows = nearest_minima(samples, place)
        text = f"Near {place:g}: in {len(rows)} of {len(samples)} samples"
        if len(rows):
            low, middle, high = np.quantile(rows[:, 0], [0.05, 0.5, 0.95])
            weight = f", w = {np.median(rows[:, 1]):.2f}" if rows.shape[1] == 3 else ""
            text += f", at v = {middle:.2f} (90% from {low:.2f} to {high:.2f}){weight}"
        texts.append(text)
        checks.append(2 * len(rows) > len(samples) and abs(np.median(rows[:, 0]) - place) <= CLOSE)
    texts.append(f"A sample has {min(map(len, samples))} to {max(map(len, samples))} minima in all")
    criterion = f"Each minimum is there in most samples, with a median place within {CLOSE} of the text's."
    return Claim(where, claim, ". ".join(texts) + ".", criterion, checks)


def three_minima_claim(samples: Minima) -> Claim:
    three = [minima for minima in samples if len(minima) == 3]
    at_zero = sum(len(minima) > 0 and abs(minima[0, 0]) <= CLOSE for minima in samples)
    places = (
        ", ".join(f"{round(v, 2) + 0:g}" for v in np.median(np.sort([m[:, 0] for m in three]), 0)) if three else "–"
    )
    return Claim(
        "figure 3.10",
        "Along v21, z1² + z2² has three minima, the global one at 0.",
        f"Three minima in {len(three)} of {len(samples)} samples, with medians at {places}. "
        f"The lowest is at 0 in {at_zero}.",
        "Most samples have three minima; in most the lowest is at 0.",
        [2 * len(three) > len(samples), 2 * at_zero > len(samples)],
    )


def _spread(folder: Path, samples: Mapping[str, Minima]) -> Picture:
    stem = folder / "minima-over-samples"
    with figure(stem) as canvas:
        for axes, (label, found) in zip(panels(canvas, len(samples)), samples.items(), strict=True):
            axes.hist(np.concatenate([minima[:, 0] for minima in found]), 101, range=(-1.025, 4.025))
            for place in THESIS_MINIMA if "cube" in label else (0,):
                axes.axvline(place, color="black", linestyle=":", linewidth=1)
            axes.set(title=TITLES[label][1], xlabel="v at a minimum", ylabel="samples")
    rows = (
        {
            "surface": label,
            "sample": k,
            "v": row[0],
            "w": row[1] if len(row) == 3 else None,
            "half_mse": row[-1],
        }
        for label, found in samples.items()
        for k, minima in enumerate(found)
        for row in minima.tolist()
    )
    return with_numbers(stem, "Where the minima lie in many samples of 500 patterns. Dotted: the text's values.", rows)


def claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    surfaces = {surface.label: surface for surface in study.surfaces}
    samples = {label: over_samples(entries(study)[label], max(round(100 * effort), 2)) for label in TITLES}
    pictures = {}
    for label, (name, title) in TITLES.items():
        pictures[label] = draw_surface(replace(surfaces[label], label=title, paths={}), folder / name)
    cube = "The error surface for z³ has its global minimum at v = 3, and local ones at 1.25 and -0.55."
    yield replace(
        minima_claim("figure 3.9", cube, samples["cube"]),
        pictures=[pictures["cube"], _spread(folder, samples)],
    )
    sliced = "These minima lie on the slice at w = 1, which the caption names (its z² is a slip for z³)."
    yield replace(minima_claim("figure 3.9", sliced, samples["cube-slice"]), pictures=[pictures["cube-slice"]])
    yield replace(three_minima_claim(samples["squares-slice"]), pictures=[pictures["squares-slice"]])


def global_methods_claim(study: Study) -> Claim:
    pairs = {
        f"{cell.trainer} on {cell.problem}": (cell, study.cell(problem=cell.problem, trainer="gd"))
        for cell in study.cells
        if cell.trainer != "gd"
    }
    text, wins = duels(pairs)
    return Claim(
        "section 3.9",
        "On these two surfaces, global methods do better than GD.",
        text,
        BETTER,
        wins,
        origin="new",
    )
