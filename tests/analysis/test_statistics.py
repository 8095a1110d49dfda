import numpy as np
import pytest
from fakes import cell
from scipy import stats

from hon_jax.analysis import comparison, performance


@pytest.mark.parametrize(("k", "n"), [(0, 30), (1, 1), (7, 30), (100, 100)])
def test_wilson_agrees_with_scipy(k, n):
    assert performance.wilson(k, n) == pytest.approx(tuple(stats.binomtest(k, n).proportion_ci(method="wilson")))


def test_a_worked_example_keeps_diverged_runs_in_every_denominator():
    runs = cell([0, 0, 0.02, np.inf], [100, 400, None, None])
    row = performance.summarize(runs)
    assert (row["success"], row["diverged"], row["expected_running_time"]) == (0.5, 1, 2500 / 2)
    assert (row["median_train_mse"], row["mse_at_10_percent"], row["mse_at_50_percent"]) == (0.01, 1, 0.5)
    assert performance.share_solved(runs)[-1] == 0.5
    assert performance.share_of_targets(runs)[-1] == pytest.approx((2 + 4 / 17) / 4)
    assert not any(np.isnan(value) for key, value in row.items() if "mse" in key)


def test_the_bootstrap_is_seeded_and_agrees_with_scipy():
    values = np.random.default_rng(0).normal(size=200)
    expected = stats.bootstrap((values,), np.median, method="percentile", rng=0).confidence_interval
    assert performance.median_interval(values) == performance.median_interval(values)
    assert performance.median_interval(values) == pytest.approx(tuple(expected), abs=0.04)


def test_the_paired_test_on_worked_examples():
    assert comparison.paired_test(np.arange(9.0)) == pytest.approx((2 / 2**8, 1))
    assert comparison.paired_test(np.array([-1.0, 2, 3, 4, 5])) == pytest.approx((4 / 32, 13 / 15))
    assert comparison.paired_test(np.zeros(5)) == (1, 0)


def test_holm_on_a_worked_example():
    assert comparison.holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_solving_beats_a_low_error_and_cheap_beats_dear():
    cells = [
        cell([0.1] * 9, trainer="low"),
        cell([0.5] * 9, [900] * 9, "dear"),
        cell([0.7] * 9, [20] * 9, "cheap"),
    ]
    (contest,) = comparison.contests(cells)
    assert contest.ranks == {"cheap": 1, "dear": 2, "low": 3}
    assert contest.answer().startswith("cheap wins")
    assert comparison.mean_ranks([contest, contest])[0] == {"entrant": "cheap", "mean_rank": 1, "contests": 2}


def test_copies_of_one_trainer_are_called_different_at_most_at_the_stated_rate():
    import hon_jax as hon

    result = hon.train(hon.PUNN(hidden=1), hon.Parity(bits=3), hon.RandomSearch(), runs=6000, budget=150)
    assert 0.02 < result.solved.mean() < 0.98
    errors, costs = (
        result.train_mse.reshape(-1, 3, 10),
        (result.evaluations * result.solved).reshape(-1, 3, 10),
    )
    trials = [[cell(e[k], c[k], trainer=str(k)) for k in range(3)] for e, c in zip(errors, costs, strict=True)]
    alarms = sum(any(row["significant"] for row in comparison.contests(cells)[0].tests) for cells in trials)
    assert stats.binomtest(alarms, len(trials), comparison.LEVEL, alternative="greater").pvalue > 0.05
