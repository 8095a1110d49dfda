"""The notes on variations of back-propagation and on radial basis functions."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hon_jax.analysis.performance import share_solved
from hon_jax.records import COST_NOTE, Runs
from hon_jax.report.drawing import draw_receptive_fields
from hon_jax.report.figure import Picture, figure, line_style, log_axis, panels, shared_legend
from hon_jax.runner.study import Study
from hon_jax.studies.claims import BETTER, Claim, duels, median, with_numbers

SECOND_ORDER = ("newton", "cg", "lbfgs", "lm")


def _solved_picture(stem: Path, cells: dict[str, Runs]) -> Picture:
    with figure(stem, 6.0, 3.4) as canvas:
        axes = canvas.add_subplot(xlabel=COST_NOTE, ylabel="share of runs solved")
        for k, (name, cell) in enumerate(cells.items()):
            axes.plot(cell.checkpoints, share_solved(cell), label=name, **line_style(k))
        axes.set_xlim(left=10)
        log_axis(axes, "x")
        shared_legend(canvas)
    rows = (
        {"variant": name, "evaluations": cost, "share_solved": share}
        for name, cell in cells.items()
        for cost, share in zip(cell.checkpoints, share_solved(cell), strict=True)
    )
    return with_numbers(stem, "Variations on back-propagation, on 3-bit parity.", rows)


def bp_claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    cells = {cell.trainer if cell.network == "mlp" else "0.05 added": cell for cell in study.cells}

    def beats_bp(claim: str, *names: str) -> Claim:
        text, wins = duels({name: (cells[name], cells["bp"]) for name in names})
        return Claim("variations on BP", claim, f"Against plain BP, {text}", BETTER, wins, origin="notes")

    picture = _solved_picture(folder / "bp-variants", cells)
    yield replace(
        beats_bp("A constant added to the logistic derivative speeds training up.", "0.05 added"),
        pictures=[picture],
    )
    yield beats_bp("Relative entropy as the cost speeds training up.", "relative entropy")
    text, wins = duels({"plain BP": (cells["bp"], cells["per_weight"])})
    claim = "Checking each weight's change, with a rate of its own, is expensive."
    yield Claim("variations on BP", claim, f"Against that rule, {text}", BETTER, wins, origin="notes")
    yield beats_bp(
        "Second-order methods are attractive as numerical methods, despite their dearer steps.", *SECOND_ORDER
    )


def _radius_picture(stem: Path, study: Study, radii: dict[float, Runs]) -> Picture:
    with figure(stem) as canvas:
        errors, fields = panels(canvas, 2, 3.4)
        for field, label in (("train_mse", "training rows"), ("test_mse", "new rows")):
            errors.plot(list(radii), [median(cell, field) for cell in radii.values()], marker="o", ms=3, label=label)
        errors.set(xlabel="radius", ylabel="median mse")
        errors.legend()
        log_axis(errors, "x")
        log_axis(errors, "y")
        draw_receptive_fields(fields, study.best(network="tuned"))
    rows = (
        {"radius": radius, "train_mse": median(cell), "test_mse": median(cell, "test_mse")}
        for radius, cell in radii.items()
    )
    return with_numbers(
        stem,
        "Left: 30 units under the delta rule, by their radius. Right: the receptive fields of the best tuned network.",
        rows,
    )


def rbf_claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    ways = {cell.network: median(cell, "test_mse") for cell in study.cells if cell.problem == "three ways"}
    measured = "Median test mse: " + "; ".join(f"{name} {error:.2g}" for name, error in ways.items()) + "."
    yield Claim(
        "RBF",
        "Supervised tuning improves on clustered centres, and is comparable to BP.",
        measured,
        "The tuned network's test error is below the clustered one's; and at most twice the summation network's.",
        [ways["tuned"] < ways["clustered"], ways["tuned"] <= 2 * ways["mlp"]],
        origin="notes",
    )
    planned = zip(study.manifest["cells"], study.cells, strict=True)
    radii = {plan["settings"]["network"]["radius"]: cell for plan, cell in planned if cell.problem == "radius"}
    errors = {radius: median(cell, "test_mse") for radius, cell in radii.items()}
    best = min(errors, key=errors.__getitem__)
    yield Claim(
        "RBF",
        "Radii that are too small do not generalize, and radii that are too large overgeneralize.",
        "Median test mse: "
        + ", ".join(f"{errors[r]:.2g} at a radius of {r:g}" for r in (min(errors), best, max(errors)))
        + ".",
        "The smallest and the largest radius each have over twice the best test error.",
        [errors[radius] > 2 * errors[best] for radius in (min(errors), max(errors))],
        [_radius_picture(folder / "rbf-radii", study, radii)],
        origin="notes",
    )
    accuracy = median(study.cell(problem="spirals"), "test_accuracy")
    measured = f"With 40 normalized units, {accuracy:.0%} of new points on two spirals are right."
    yield Claim("RBF", "RBF networks also classify.", measured, "At least 90%.", [accuracy >= 0.9], origin="notes")
