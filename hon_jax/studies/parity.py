"""Section 3.8: parity."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hon_jax.networks.punn import PUNN
from hon_jax.problems.parity import Parity
from hon_jax.report.curves import fit_setting_axis, plot_success
from hon_jax.report.figure import Picture, figure, shared_legend
from hon_jax.runner.study import Study
from hon_jax.studies.claims import Claim, with_numbers

Row = dict[str, Any]
KEPT = ("runs", "solved", "success", "success_low", "success_high", "expected_running_time")
SMALL, LARGER = "gd, small weights", "gd, larger weights"


def patterns_wrong(bits: int) -> int:
    """With all exponents and the output weight 1, the unit is the product of its inputs."""
    (x, labels), network = Parity(bits=bits).draw().train, PUNN(hidden=1, distortion=False)
    params = {"exponents": np.ones((1, bits)), "weights": np.ones((1, 1)), "bias": np.zeros(1)}
    return int(((network.net_input(params, network.prepare(x.T, 0)).T > 0) != labels).sum())


def results(study: Study) -> list[Row]:
    """A row a cell, with the settings that the figures are drawn against."""
    return [
        {
            "part": "bits"
            if row["problem"].startswith("parity")
            else "scale"
            if row["problem"] == "first weights"
            else "summation",
            "bits": plan["settings"]["problem"]["bits"],
            "hidden": plan["settings"]["network"]["hidden"],
            "trainer": row["trainer"],
            "init_scale": plan["settings"]["trainer"]["init_scale"],
            **{key: row[key] for key in KEPT},
            "solved_by_ga": int((cell.solved & (cell.stage == "ga")).sum()),
        }
        for row, plan, cell in zip(study.rows["summary"], study.manifest["cells"], study.cells, strict=True)
    ]


def _where(rows: Sequence[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def _picture(stem: Path, rows: Sequence[Row], x: str, axis: str, series: str, label: str, caption: str) -> Picture:
    with figure(stem, 6.0, 3.4) as canvas:
        axes = canvas.add_subplot(xlabel=axis)
        for k, name in enumerate(dict.fromkeys(row[series] for row in rows)):
            line = _where(rows, **{series: name})
            plot_success(axes, [row[x] for row in line], line, label.format(name), k)
        fit_setting_axis(axes, [row[x] for row in rows])
        shared_legend(canvas)
    return with_numbers(stem, f"{caption} Bars are 95% Wilson intervals.", rows)


def _share(row: Mapping[str, Any]) -> str:
    return f"{row['solved']}/{row['runs']}"


def verdicts(rows: Sequence[Row], pictures: Mapping[str, Picture]) -> Iterator[Claim]:
    def shown(part: str) -> list[Picture]:
        return [pictures[part]] if part in pictures else []

    def at(bits: int, trainer: str) -> Row:
        return _where(rows, part="bits", bits=bits, trainer=trainer)[0]

    small, larger, scales = at(6, SMALL), at(6, LARGER), _where(rows, part="scale")
    yield Claim(
        "section 3.8",
        "From small first weights, back-propagation cannot train a product unit on 6-bit parity.",
        f"From ±0.1, {_share(small)} runs solve it.",
        "At most 5% of the runs solve it.",
        [small["success"] <= 0.05],
    )
    yield Claim(
        "section 3.8",
        "Larger first weights do better than small ones.",
        "Solved on 6 bits: " + ", ".join(f"{_share(row)} from ±{row['init_scale']:g}" for row in scales) + ".",
        "The Wilson interval from ±2 lies above that from ±0.1.",
        [larger["success_low"] > small["success_high"]],
        shown("scale"),
    )
    seeded = {bits: at(bits, "ga_gd") for bits in (6, 10)}
    yield Claim(
        "section 3.8",
        "GD succeeds when a global method finds its first weights.",
        " ".join(
            f"{bits} bits: GA-seeded GD solves {_share(row)}; "
            f"the GA alone had solved {row['solved_by_ga']} of them before GD began."
            for bits, row in seeded.items()
        ),
        "At 6 and at 10 bits, its Wilson interval lies above that of GD from small weights.",
        [row["success_low"] > at(bits, SMALL)["success_high"] for bits, row in seeded.items()],
        origin="new",
    )
    rivals = [at(10, trainer) for trainer in ("pso", "de", "ga")]
    yield Claim(
        "section 3.9",
        "Global methods train product units where GD fails.",
        "Solved on 10 bits: "
        + "; ".join(f"{row['trainer']} {_share(row)}" for row in _where(rows, part="bits", bits=10))
        + ".",
        "At 10 bits, the Wilson intervals of PSO, DE and the GA lie above those of both kinds of GD.",
        [row["success_low"] > max(at(10, name)["success_high"] for name in (SMALL, LARGER)) for row in rivals],
        shown("bits"),
        origin="new",
    )
    summation = _where(rows, part="summation")
    fewest = {
        bits: min((row["hidden"] for row in _where(summation, bits=bits) if row["solved"]), default=None)
        for bits in dict.fromkeys(row["bits"] for row in summation)
    }
    yield Claim(
        "section 3.8",
        "A summation network needs as many hidden units as parity has bits.",
        "The fewest tanh units with which a run solved it: "
        + ", ".join(f"{units or 'none'} for {bits} bits" for bits, units in fewest.items())
        + ".",
        "For each number of bits, some run solves it with that many units, and none with fewer.",
        [units == bits for bits, units in fewest.items()],
        shown("summation"),
    )


def claims(study: Study, folder: Path, effort: float) -> Iterator[Claim]:
    wrong = [patterns_wrong(bits) for bits in range(2, 11)]
    yield Claim(
        "section 3.8",
        "One product unit solves parity, with weights from first principles.",
        f"With every exponent 1, {sum(wrong)} patterns are wrong over 2 to 10 bits.",
        "No pattern is wrong.",
        [count == 0 for count in wrong],
    )
    rows = results(study)
    figures = {
        "bits": ("bits", "bits", "trainer", "{}", "One product unit on parity, at equal budgets."),
        "scale": (
            "init_scale",
            "scale of the first weights",
            "bits",
            "GD on {} bits",
            "GD's success by the scale of its first weights.",
        ),
        "summation": (
            "hidden",
            "hidden summing units",
            "bits",
            "{} bits",
            "Summation networks under Levenberg-Marquardt.",
        ),
    }
    yield from verdicts(
        rows,
        {part: _picture(folder / f"parity-{part}", _where(rows, part=part), *how) for part, how in figures.items()},
    )
