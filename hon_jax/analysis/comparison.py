"""Which of several cells does better on a problem, and whether that could be chance."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from hon_jax.records import Runs

LEVEL = 0.05


def merit_ranks(cells: Sequence[Runs]) -> np.ndarray:
    """Cells × runs, ranked together from 1: solved runs by their cost, then the others by their training error.

    Only the run numbers that all cells have are used, since those share their samples.
    """
    common = set.intersection(*(set(cell.run.tolist()) for cell in cells))
    keys = [
        (not r.solved, r.evaluations if r.solved else r.train_mse) for c in cells for r in c.runs if r.run in common
    ]
    order = {key: k for k, key in enumerate(sorted(set(keys)))}
    return stats.rankdata([order[key] for key in keys]).reshape(len(cells), len(common))


def paired_test(differences: np.ndarray) -> tuple[float, float]:
    """Wilcoxon's two-sided signed-rank p, and the rank-biserial correlation: 1 if all differences are positive."""
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0, 0.0
    ranks = stats.rankdata(abs(differences))
    p = stats.wilcoxon(differences, correction=True, method="exact" if len(ranks) <= 50 else "asymptotic").pvalue
    return float(p), float(np.sign(differences) @ ranks / ranks.sum())


def holm(p: Sequence[float]) -> np.ndarray:
    """Adjusted so that the chance of any false finding among them is at most the level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


@dataclass(frozen=True)
class Contest:
    """Cells on one problem, by the name that tells them apart."""

    title: str
    cells: dict[str, Runs]

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Each one's mean place over the paired runs, the best first."""
        merit = merit_ranks(list(self.cells.values()))
        places = stats.rankdata(merit, axis=0).mean(1) if merit.size else np.ones(len(merit))
        return dict(sorted(zip(self.cells, places.tolist(), strict=True), key=lambda item: item[1]))

    @cached_property
    def tests(self) -> list[dict[str, Any]]:
        """A row for each pair, the better placed first. Holm's correction covers the contest."""
        rows = []
        for first, second in combinations(self.ranks, 2):
            merit = merit_ranks([self.cells[first], self.cells[second]])
            p, effect = paired_test(merit[1] - merit[0])
            rows.append(
                {
                    "contest": self.title,
                    "first": first,
                    "second": second,
                    "pairs": merit.shape[1],
                    "effect": effect,
                    "p": p,
                }
            )
        adjusted = holm([row["p"] for row in rows]).tolist()
        return [row | {"p_holm": p, "significant": int(p < LEVEL)} for row, p in zip(rows, adjusted, strict=True)]

    def answer(self) -> str:
        leader = next(iter(self.ranks))
        cell = self.cells[leader]
        record = f"solved {cell.solved.sum()}/{len(cell.runs)}, median training mse {np.median(cell.train_mse):.3g}"
        if len(self.cells) == 1:
            return f"{leader}: {record}."
        level = [
            row["second"]
            for row in self.tests
            if row["first"] == leader and not (row["significant"] and row["effect"] > 0)
        ]
        if level:
            return f"{leader} leads ({record}), but not significantly over {'; '.join(level)}."
        return f"{leader} wins ({record}), significantly over every other."


def contests(cells: Sequence[Runs]) -> list[Contest]:
    """Trainers compete on each problem and network; networks that have one trainer compete with each other."""
    by_problem: dict[str, dict[str, list[Runs]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        by_problem[cell.problem][cell.network].append(cell)
    found = []
    for problem, networks in by_problem.items():
        for network, rivals in networks.items():
            if len(rivals) > 1 or len(networks) == 1:
                title = problem if len(networks) == 1 else f"{problem}, {network}"
                found.append(Contest(title, {cell.trainer: cell for cell in rivals}))
        alone = [rivals[0] for rivals in networks.values() if len(rivals) == 1]
        if alone and len(networks) > 1:
            same = len({cell.trainer for cell in alone}) == 1
            found.append(Contest(problem, {c.network if same else f"{c.network}, {c.trainer}": c for c in alone}))
    return found


def mean_ranks(all_contests: Sequence[Contest]) -> list[dict[str, Any]]:
    """Over the contests with the same entrants, as only their ranks can be averaged."""
    alike: dict[frozenset[str], list[Contest]] = defaultdict(list)
    for contest in all_contests:
        alike[frozenset(contest.cells)].append(contest)
    group = max((each for names, each in alike.items() if len(names) > 1), key=len, default=[])
    means = {
        name: float(np.mean([contest.ranks[name] for contest in group])) for each in group[:1] for name in each.cells
    }
    return [
        {"entrant": name, "mean_rank": means[name], "contests": len(group)}
        for name in sorted(means, key=means.__getitem__)
    ]
