import csv

import numpy as np
from fakes import cell

import hon_jax as hon
from hon_jax.landscape.basins import UNSTABLE
from hon_jax.studies import basins, claims, parity, surfaces, units


def test_the_verdict_on_minima_follows_the_minima():
    def verdict(*places):
        return surfaces.minima_claim("", "", [np.array([[v, 1, 0] for v in places])] * 3).verdict

    assert [verdict(3, 1.2, -0.5), verdict(3, 1.0), verdict(2.2)] == ["reproduced", "partly", "not"]
    assert surfaces.three_minima_claim([np.array([[0, 0], [2, 1], [4, 2]])]).verdict == "reproduced"
    assert surfaces.three_minima_claim([np.array([[2, 0]])]).verdict == "not"


def test_the_verdict_on_starts_follows_the_outcomes():
    trapped, free = np.array([1, 1, UNSTABLE, 0]), np.array([0, 0, 0, 1])
    verdicts = [
        basins.starts_claim("", {0.1: a, 1: b}, False).verdict
        for a, b in [(trapped, trapped), (trapped, free), (free, free)]
    ]
    assert verdicts == ["reproduced", "partly", "not"]
    assert basins.distance_claim({"a": [9, 9, 5, 3, 1, 0, 0], "b": [9] * 7}, 10).verdict == "partly"


def test_the_cosine_claim_would_pass_on_a_cosine():
    assert units.cosine_claim(np.cos(3 * units.Z)[None] / 2).verdict == "reproduced"
    assert units.cosine_claim(np.where(units.Z < 0, 0.2, 1)[None]).verdict == "not"


def test_a_duel_is_won_only_by_a_significant_lead():
    low, high = cell(np.arange(1, 13) / 100), cell(np.arange(1, 13))
    assert claims.duels({"a": (low, high), "b": (high, low), "c": (low, low)})[1] == [True, False, False]


def test_first_principles_solve_parity():
    assert [parity.patterns_wrong(bits) for bits in (1, 2, 7, 12)] == [0] * 4


def test_reproduce_writes_every_figure_with_its_numbers_and_a_verdict_on_each_claim(tmp_path):
    found = hon.reproduce(tmp_path, effort=0.02, runs=2, budget=1000, figures=False)
    with (tmp_path / "claims.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["verdict"] for row in rows] == [claim.verdict for claim in found]
    assert {"reproduced", "not"} <= {claim.verdict for claim in found}
    figures = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert {f"figure-3-{k}" for k in range(1, 12)} <= figures
    for name in figures:
        assert (tmp_path / "figures" / f"{name}.pdf").exists()
        assert (tmp_path / "figures" / f"{name}.csv").exists() or name in {f"figure-3-{k}" for k in range(1, 5)}
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == len(figures)
