"""Empirical formulas: found where many effects add up, and never in the place of a law, noise or an outlier."""

import re

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import hon_jax as hon
from hon_jax.fitting import FitOptions, fit_columns
from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.layered.evaluator import evaluate
from hon_jax.fitting.layered.expression import n_terms
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.centring import as_shown, centre_of, centred
from hon_jax.fitting.stepwise.law import EMPIRICAL
from hon_jax.fitting.stepwise.search import StepwiseSearch

NOISE = 0.15


@pytest.fixture(autouse=True)
def short_search_for_a_law(monkeypatch):
    """None of these tables has one, so a longer search would only take time."""
    monkeypatch.setattr("hon_jax.fitting.layered.constants.MAX_WORK", 1e5)


def plant(n_rows, seed):
    """A step in two inputs, a peak, a product and a slope, in units whose zeros mean nothing."""
    a, b, c, d, e, f = np.random.default_rng(seed).uniform(-1, 1, (6, n_rows))
    columns = {"year": 2000 + 20 * a, "t": 15 * b + 5, "p": 1e5 + 2e3 * c, "d": -3 + d, "e": 1e-6 * (e + 1), "f": f}
    return columns, 2 * np.tanh(4 * (a + b) - 1) + 3 * np.exp(-8 * (c - 0.3) ** 2) + 1.5 * d * e - d


def noisy(y, seed):
    return y + NOISE * np.random.default_rng([seed, 1]).normal(size=len(y))


def grown(columns, y):
    rows = TrainingRows(columns, y, np.ones(len(y)))
    sample = centred(rows, list(columns))
    with np.errstate(all="ignore"):
        return StepwiseSearch(sample, FitOptions().allowed_functions, effort=1).run(Deadline(None, print)), sample, rows


@pytest.fixture(scope="module")
def planted():
    columns, y = plant(400, seed=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hon_jax.fitting.layered.constants.MAX_WORK", 1e5)
        return fit_columns(columns, {"y": noisy(y, 0)})


@pytest.mark.filterwarnings("ignore::hon_jax.ExtrapolationWarning")
def test_many_effects_are_predicted_to_well_within_the_noise(planted):
    columns, y = plant(2000, seed=7)
    assert np.std(planted.predict(columns) - y) < 0.5 * NOISE
    lower, upper = planted.predict_interval(columns)
    assert 0.9 < np.mean((lower < noisy(y, 7)) & (noisy(y, 7) < upper)) < 0.98
    assert "f" not in [each.name for each in planted.used]
    assert planted.laws[0].warnings[0] == EMPIRICAL


def test_an_empirical_formula_is_stored_and_exported_as_it_predicts(planted, tmp_path):
    columns, _ = plant(400, seed=0)
    planted.save(tmp_path / "model.json")
    loaded = hon.load_model(tmp_path / "model.json")
    by_sympy = sp.lambdify(list(map(sp.Symbol, columns)), loaded.sympy())(*columns.values())
    assert by_sympy == pytest.approx(planted.predict(columns), abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_formula_keeps_its_values_when_inputs_go_back_to_their_zeros(seed):
    columns, y = plant(150, seed)
    front, sample, rows = grown(columns, noisy(y, seed))
    sizes = [n_terms(each) for each in front]
    assert sizes == sorted(set(sizes), reverse=True) and 8 < sizes[0] <= constants.MAX_SIZE
    for expression in front:
        with np.errstate(all="ignore"):
            assert evaluate(*as_shown(expression, sample, rows)) == pytest.approx(
                evaluate(expression, sample), abs=1e-8
            )


@pytest.mark.parametrize("allowed", ["sin", "cos", "tanh"])
def test_only_the_allowed_functions_are_used(allowed):
    columns, y = plant(150, seed=0)
    law = fit_columns(columns, {"y": noisy(y, 0)}, options=FitOptions(functions=allowed)).laws[0]
    assert set(re.findall(r"([a-z]+)\(", law.form.text)) == {allowed} and law.r2 > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_a_wave_along_the_sum_of_two_inputs_is_found_among_many(seed):
    X = np.random.default_rng(seed).uniform(10, 20, (7, 300))
    y = 2 * np.sin(0.6 * (X[0] + X[1])) + 0.3 * X[2]
    front, sample, _ = grown({f"x{k}": x for k, x in enumerate(X)}, noisy(y, seed))
    with np.errstate(all="ignore"):
        assert np.std(evaluate(front[0], sample) - y) < 0.5 * NOISE


def test_a_wide_table_gives_up_its_few_inputs():
    X = np.random.default_rng(3).normal(size=(300, 80))
    y = np.sin(2 * X[:, 70] + X[:, 5]) + 0.5 * X[:, 33] ** 2 + 0.5 * X[:, 9]
    model = hon.PUNNRegressor().fit(X, noisy(y, 3)).model_
    assert {each.name for each in model.used} == {"x71", "x6", "x34", "x10"}
    assert np.std(model.predict(X) - y) < 0.5 * NOISE


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_mistyped", [1, 3])
def test_no_curve_swallows_mistyped_rows(seed, n_mistyped):
    random = np.random.default_rng(seed)
    columns = dict(zip("abc", random.uniform(1, 3, (3, 150)), strict=True))
    y = columns["a"] ** 2 * columns["b"] * random.lognormal(0, 0.01, 150)
    y[:n_mistyped] *= 10
    law = fit_columns(columns, {"y": y}).laws[0]
    assert law.form is None and law.outliers == list(range(1, n_mistyped + 1))


def test_rare_large_targets_that_share_their_inputs_are_no_outliers():
    grid = np.array(np.meshgrid(range(6), range(6), range(10)), float).reshape(3, -1)
    frame = pd.DataFrame(dict(zip(["row", "column", "repeat"], grid, strict=True)))
    y = 100.0 * ((frame["row"] == 2) & (frame["column"] == 3)).to_numpy() + np.random.default_rng(0).normal(size=360)
    model = hon.PUNNRegressor().fit(frame, y)
    assert model.model_.laws[0].outliers == [] and model.score(frame, y) > 0.98


@pytest.mark.parametrize(
    ("values", "centre"),
    [
        ([1993, 2020], 2000),
        ([-1, 1.2], 0),
        ([100, 120], 110),
        ([0, 0, 1], 0),
        ([-9, 0, 0, 0, 0, 0], -2),
        ([3e-7, 5e-7], 4e-7),
    ],
)
def test_a_centre_is_a_round_number_near_the_mean(values, centre):
    assert centre_of(np.array(values, float)) == centre
