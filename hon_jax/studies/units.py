"""Sections 3.6 and 3.7: the distortion unit, the complex form, and hidden biases."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from hon_jax.model import Model
from hon_jax.networks.punn import PUNN
from hon_jax.records import Runs
from hon_jax.report.figure import Picture, figure, panels
from hon_jax.runner.study import Study
from hon_jax.studies.claims import BETTER, Claim, duels, with_numbers
from hon_jax.studies.diagrams import diagram

Z = np.linspace(-1, 1, 200)


def pairs(study: Study, first: str, second: str) -> dict[str, tuple[Runs, Runs]]:
    """Two networks, on each problem and under each trainer."""
    return {
        f"{cell.problem} by {cell.trainer}": (
            cell,
            study.cell(problem=cell.problem, network=second, trainer=cell.trainer),
        )
        for cell in study.cells
        if cell.network == first
    }


def best_model(study: Study, network: str) -> Model:
    """On the study's first problem."""
    cells = [cell for cell in study.cells if (cell.problem, cell.network) == (study.cells[0].problem, network)]
    return Model.build(min((cell.best_run for cell in cells), key=lambda run: run.train_mse).model)


def cosine_factors(model: Model) -> np.ndarray:
    """cos(πφ) of each unit, along `Z`."""
    return np.cos(np.pi * (model.params["exponents"] * (Z < 0) + model.params["distortion"][:, None]))


def cosine_claim(factors: np.ndarray) -> Claim:
    wave = np.cos(3 * Z)
    shares = (factors @ wave) ** 2 / ((factors**2).sum(1) * (wave @ wave))
    return Claim(
        "section 3.7.3",
        "For z², the distortion unit lays a function like cos(3z) over the data.",
        f"A unit's factor cos(πφ) takes at most {max(len(np.unique(row)) for row in factors)} values, since φ depends "
        f"on z only through its sign. A multiple of cos(3z) explains at most {shares.max():.1%} of one.",
        "A multiple of cos(3z) explains 80% of some unit's factor, in the best run.",
        [shares.max() >= 0.8],
    )


def _figure_3_8(stem: Path, models: dict[str, Model]) -> Picture:
    fits = {"z²": Z**2} | {name: model.predict(Z) for name, model in models.items()}
    factors = {f"unit {k + 1}": row for k, row in enumerate(cosine_factors(models["with distortion"]))} | {
        "cos(3z)": np.cos(3 * Z)
    }
    with figure(stem) as canvas:
        for axes, curves, name in zip(panels(canvas, 2, 3.1), (fits, factors), ("output", "cos(πφ)"), strict=True):
            for k, (label, curve) in enumerate(curves.items()):
                axes.plot(Z, curve, ("-", "--", ":")[k % 3], label=label, linewidth=2)
            axes.set(xlabel="z", ylabel=name)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, fontsize=8, columnspacing=1)
    rows = ({"z": z} | {name: curve[k] for name, curve in (fits | factors).items()} for k, z in enumerate(Z))
    return with_numbers(stem, "Figure 3.8: the best fits to z², and the distorted units' cosine factors.", rows)


def distortion_claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    text, wins = duels(pairs(study, "complex", "with distortion"))
    criterion = "In no case is the complex form significantly better."
    yield Claim(
        "section 3.6",
        "Keeping the complex part gains little.",
        f"The complex form on {text}",
        criterion,
        [not win for win in wins],
    )
    models = {name: best_model(study, name) for name in ("with distortion", "without distortion")}
    text, wins = duels(pairs(study, *models))
    pictures = [diagram(folder, "3.7", {"a PUNN with the distortion unit, trained on z²": models["with distortion"]})]
    yield Claim(
        "section 3.7.3",
        "The distortion unit helps the network to fit.",
        f"With it, on {text}",
        BETTER,
        wins,
        pictures,
    )
    yield replace(
        cosine_claim(cosine_factors(models["with distortion"])),
        pictures=[_figure_3_8(folder / "figure-3-8", models)],
    )


def bias_claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    first = best_model(study, "case 1")
    assert isinstance(first.network, PUNN)
    network, params = first.network.without_hidden_bias(first.params)
    second = replace(first, network=network, params=params)
    gap = abs(first.predict(Z) - second.predict(Z)).max()
    yield Claim(
        "section 3.7.2",
        "Cases 1 and 2 give the same functions.",
        f"The best case 1 network, with its hidden biases moved into the output bias, changes by at most {gap:.1g}.",
        "The outputs differ by less than 1e-9.",
        [gap < 1e-9],
        [
            diagram(folder, "3.5", {"case 1, trained on z² + 1": first}),
            diagram(folder, "3.6", {"the same function as case 2": second}),
        ],
    )
    text, wins = duels(pairs(study, "case 2", "case 1"))
    yield Claim("section 3.7.2", "Case 2, with fewer weights, trains better.", f"Case 2 on {text}", BETTER, wins)
