"""Layered laws as a user meets them: found with default settings, honest about their numbers, and easy to take away."""

import numpy as np
import pytest
import sympy as sp

import hon_jax as hon
from hon_jax import formula
from hon_jax.fitting import FitOptions, fit_columns
from hon_jax.fitting.deadline import OUT_OF_TIME
from hon_jax.formula.parsing import parse


def table(text, ranges, n_rows, seed=0):
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(*ends, n_rows) for name, ends in ranges.items()}
    return columns, formula.evaluate(parse(text, columns), columns)


def fit(text, ranges, n_rows=200, noise=0.0, seed=0, **options):
    columns, y = table(text, ranges, n_rows, seed)
    y = y + noise * y.std() * np.random.default_rng([seed, 1]).normal(size=n_rows)
    return fit_columns(columns, {"y": y}, options=FitOptions(**options))


def assert_holds_beyond_the_rows(law, text, ranges, tolerance):
    """An imitation fits the rows too, so the law is tested on ranges that are twice as wide."""
    wider = {name: (low, 2 * high - low) for name, (low, high) in ranges.items()}
    columns, y = table(text, wider, 200, seed=9)
    assert np.abs(law.evaluate(columns, 200) - y).max() < tolerance * np.abs(y).max(), law.display()


TEXTBOOK = {
    "Arrhenius": ("4.1e7*exp(-5300/T)", {"T": (280, 400)}, "a*exp(-b/T)", [4.1e7, 5300]),
    "Michaelis-Menten": ("12.3*S/(4.7 + S)", {"S": (0.2, 30)}, "a*S/(S + b)", [12.3, 4.7]),
    "decay": ("7.3*exp(-0.41*t) + 1.6", {"t": (0, 10)}, None, [7.3, 0.41, 1.6]),
    "charging": ("5.4*(1 - exp(-0.37*t))", {"t": (0, 10)}, "a*(1 - exp(-b*t))", [5.4, 0.37]),
    "resonance": ("3.3/(1 + 2.7*(w - 6.2)^2)", {"w": (2, 10)}, "a/(1 + b*(w - c)^2)", [3.3, 2.7, 6.2]),
    "peak": ("9.1*exp(-0.7*(x - 3.4)^2)", {"x": (-1, 8)}, "a*exp(-b*(x - c)^2)", [9.1, 0.7, 3.4]),
    "logistic": ("310/(1 + 22*exp(-0.52*t))", {"t": (0, 20)}, None, [310, 22, 0.52]),
    "two decays": ("6.3*exp(-1.9*t) + 2.4*exp(-0.21*t)", {"t": (0, 8)}, None, [6.3, 1.9, 2.4, 0.21]),
    "wave": ("2.6*sin(1.7*t + 0.4)", {"t": (0, 12)}, "a*sin(b*t + c)", [2.6, 1.7, 0.4]),
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_textbook_law_is_found_in_noisy_rows_with_its_own_parameters(name):
    text, ranges, form, values = TEXTBOOK[name]
    law = fit(text, ranges, n_rows=80, noise=0.003).laws[0]
    assert law.form is not None and law.form.text == (form or law.form.text)
    assert sorted(each.value for each in law.parameters.values()) == pytest.approx(sorted(values), rel=0.08)
    assert law.warnings == []


@pytest.mark.parametrize("seed", range(6))
def test_a_random_law_is_exact_in_any_units_beside_a_needless_input(seed):
    random = np.random.default_rng(seed)
    a, b = (10.0 ** random.integers(-6, 7, 2)).tolist()
    inner = f"{random.uniform(0.2, 0.5) / a * b!r}*u/v"
    unit = ["1/(1 + {})", "sqrt(1 + {})", "exp(-{})", "log(1 + {})", "sin(3*{})", "tanh(2*{})"][seed].format(inner)
    text, ranges = f"{random.uniform(-9, 9)!r}*v^2*{unit}", {"u": (a, 5 * a), "v": (b, 3 * b), "needless": (-1, 1)}
    law = fit(text, ranges, seed=seed).laws[0]
    assert_holds_beyond_the_rows(law, text, ranges, 1e-9)
    assert set(formula.variables(law.tree())) == {"u", "v"}


@pytest.mark.parametrize(
    ("text", "ranges"),
    [("x*exp(-1.3*z)", {"x": (-2, 3), "z": (-1, 2)}), ("2.3*x/(1 - 0.6*x)", {"x": (-9, -4.6)})],
)
def test_signed_and_negative_inputs(text, ranges):
    assert_holds_beyond_the_rows(fit(text, ranges).laws[0], text, ranges, 1e-9)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("text", "ranges", "n_numbers"),
    [
        ("2.3 + 5.2*exp(-0.21*(t - 100))", {"t": (100, 120)}, 3),
        ("41/(1 + exp(-0.77*(T - 310)))", {"T": (300, 320)}, 3),
        ("4.3*exp(-0.021*(x - 589)^2)", {"x": (570, 610)}, 3),
    ],
)
def test_an_exponential_far_from_zero_is_no_steep_power(text, ranges, n_numbers, seed):
    law = fit(text, ranges, n_rows=60, noise=0.002, seed=seed).laws[0]
    assert law.form is not None and len(law.parameters) <= n_numbers, law.display()
    assert_holds_beyond_the_rows(law, text, ranges, 0.003)


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("(2.9*a - 0.7*b)/(1 + 0.6*a + 0.45*b)", {"a": (0.1, 8), "b": (0.1, 8)}),
        ("k*(1 + a*sin(t))/(b + 3*sin(t) + 3)", {"k": (1, 4), "a": (0.1, 0.9), "b": (1, 3), "t": (0, 6)}),
        ("0.013*exp(490/(T - 141))", {"T": (250, 400)}),
    ],
)
def test_a_ratio_of_two_sums_is_exact(text, ranges):
    assert_holds_beyond_the_rows(fit(text, ranges).laws[0], text, ranges, 1e-7)


def test_an_input_may_be_an_exponent():
    law = fit("P*(1 + r)^n", {"P": (100, 900), "r": (0.01, 0.3), "n": (1, 20)}).laws[0]
    assert law.display() == "y = P·(r + 1)^n"


def test_a_level_of_a_text_column_may_change_a_number_of_the_law(tmp_path):
    random = np.random.default_rng(0)
    columns = {"S": random.uniform(0.05, 5, 90), "drug": np.array(["none", "none", "it's [on]"] * 30, object)}
    y = 160 * columns["S"] / (0.6 + 1.1 * (columns["drug"] != "none") + columns["S"])
    fit_columns(columns, {"y": y + random.normal(0, 0.2, 90)}).save(tmp_path / "model.json")
    model = hon.load_model(tmp_path / "model.json")
    assert len(model.laws[0].parameters) == 3
    beyond = {"S": np.array([50.0, 50.0]), "drug": np.array(["none", "it's [on]"], object)}
    assert model.predict(beyond) == pytest.approx([8000 / 50.6, 8000 / 51.7], rel=0.003)
    with pytest.raises(hon.InputError, match="other"):
        model.predict({"S": np.array([1.0]), "drug": np.array(["other"], object)})


def test_in_much_noise_a_closed_form_beats_its_series():
    law = fit("m/sqrt(1 + u/w)", {"m": (1, 5), "u": (1, 5), "w": (2, 6)}, n_rows=1000, noise=0.1).laws[0]
    assert_holds_beyond_the_rows(law, "m/sqrt(1 + u/w)", {"m": (1, 5), "u": (1, 5), "w": (2, 6)}, 0.01)
    assert len(law.parameters) <= 1 and not law.terms


def test_an_input_may_be_zero():
    t = np.arange(0.0, 20.0)
    law = fit_columns({"t": t}, {"y": 80 * np.exp(-0.23 * t)}).laws[0]
    assert law.display() == "y = 80·exp(-0.23·t)"


@pytest.mark.parametrize("seed", range(4))
def test_noise_stays_a_constant_and_a_power_law_a_power_law(seed):
    random = np.random.default_rng(seed)
    n_rows = (12, 25, 60, 300)[seed]
    x, noise = random.uniform(1, 9, n_rows), random.normal(size=n_rows)
    constant = fit_columns({"x": x}, {"y": 10 + noise}).laws[0]
    assert constant.form is None and not constant.terms
    power = fit_columns({"x": x}, {"y": 3 * x**0.7 * np.exp(0.03 * noise)}).laws[0]
    assert power.form is None and power.terms[0].exponents["x"] == pytest.approx(0.7, abs=0.05)


def test_a_gross_outlier_is_named_and_gets_no_peak_of_its_own():
    columns, y = table("6.2*exp(-0.3*t)", {"t": (0, 10)}, 30)
    y += 0.02 * np.random.default_rng(1).normal(size=30)
    y[7] = 60
    law = fit_columns(columns, {"y": y}).laws[0]
    assert law.outliers == [8] and law.form.text == "a*exp(-b*t)"


def test_exact_numbers_are_rationals_and_multiples_of_pi():
    law = fit("exp(-x^2/(2*s^2))/(sqrt(2*pi)*s)", {"x": (0.5, 3), "s": (1, 3)}).laws[0]
    x, s = sp.symbols("x s")
    assert law.sympy() == sp.exp(-(x**2) / (2 * s**2)) / (sp.sqrt(2 * sp.pi) * s)
    assert law.display() == "y = exp(-x²/(2·s²))/(√(2·π)·s)"
    assert not law.parameters


@pytest.fixture(scope="module")
def saturation():
    return fit("12.3*S/(4.7 + S)", {"S": (0.2, 30)}, n_rows=60, noise=0.02)


def test_the_parameters_and_their_errors_are_those_of_scipy(saturation):
    from scipy.optimize import curve_fit

    columns, y = table("12.3*S/(4.7 + S)", {"S": (0.2, 30)}, 60)
    y = y + 0.02 * y.std() * np.random.default_rng([0, 1]).normal(size=60)
    values, covariance = curve_fit(lambda s, a, b: a * s / (s + b), columns["S"], y, [10, 5])
    law = saturation.laws[0]
    assert [each.value for each in law.parameters.values()] == pytest.approx(values, rel=1e-3)
    assert list(law.standard_errors.values()) == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.01)
    for name, each in law.parameters.items():  # The rival with an offset widens the intervals.
        assert each.high - each.low > 2 * 2.001 * law.standard_errors[name]

    free, covariance = curve_fit(lambda s, a, b, n: a * s**n / (s + b), columns["S"], y, [10, 5, 1])
    power = law.rounded["power of S"]
    assert power.rounded and power.shown == 1
    assert (power.value, power.standard_error) == pytest.approx((free[2], covariance[2, 2] ** 0.5), rel=0.1)


def test_new_rows_lie_within_their_intervals(saturation):
    columns, y = table("12.3*S/(4.7 + S)", {"S": (0.2, 30)}, 2000, seed=5)
    y = y + 0.02 * y.std() * np.random.default_rng(6).normal(size=2000)
    lower, upper = saturation.predict_interval(columns["S"][:, None])
    assert 0.88 < np.mean((lower < y) & (y < upper)) < 0.995


def test_a_layered_law_is_stored_exported_and_shown_as_it_predicts(saturation, tmp_path):
    S = np.linspace(0.5, 25, 7)
    predicted = saturation.predict(S[:, None])
    saturation.save(tmp_path / "model.json")
    loaded = hon.load_model(tmp_path / "model.json")
    assert loaded.laws == saturation.laws

    exported = {}
    exec(loaded.export("python"), exported)
    assert exported["predict"](S) == pytest.approx(predicted, rel=1e-12)
    assert sp.lambdify(sp.Symbol("S"), loaded.sympy())(S) == pytest.approx(predicted, rel=1e-12)
    shown = parse(loaded.display().removeprefix("y = ").replace("·", "*"), ["S"])
    assert formula.evaluate(shown, {"S": S}) == pytest.approx(predicted, rel=1e-3)


def test_columns_may_have_any_names():
    t = np.linspace(0.5, 9, 40)
    law = fit_columns({"time (s)": t, "a": np.cos(7 * t), "exp": 1 + t % 1}, {"b": 3.1 * (1 + t % 1) / (t + 2.2)}).laws[
        0
    ]
    assert law.display() == "b = 3.1·exp/(‹time (s)› + 2.2)"


def test_functions_restricts_the_units():
    text, ranges = "7.3*exp(-0.41*t)", {"t": (1, 10)}
    assert fit(text, ranges, 20, 0.01, functions="none").laws[0].form is None
    assert "exp" not in fit(text, ranges, 20, 0.01, functions=["sum"]).display()
    assert fit(text, ranges, 20, 0.01, functions="exp,log").laws[0].form.text == "a*exp(-b*t)"
    with pytest.raises(hon.InputError, match="expo"):
        FitOptions(functions="expo")


def test_a_time_limit_returns_the_best_so_far_and_says_so():
    law = fit("x*sin(3*x*z) + exp(z)/x", {"x": (1, 3), "z": (1, 3)}, time_limit=1e-6).laws[0]
    assert OUT_OF_TIME in law.warnings and law.r2 > 0
    assert fit("3*x^2", {"x": (1, 3)}, time_limit=1e3).laws[0].warnings == []


def test_a_fit_repeats():
    first, second = (fit("x/(1.3 + x*z)", {"x": (1, 3), "z": (1, 3)}, 50, 0.01).laws[0] for _ in range(2))
    assert first.form is not None and first == second


def awkward_table(random):
    n_rows = int(random.choice([6, 7, 12, 40, 200, 700]))
    kinds = [
        lambda: random.uniform(1, 5, n_rows),
        lambda: random.normal(size=n_rows),
        lambda: -random.integers(0, 4, n_rows) + 0.0,
        lambda: (np.arange(n_rows) == 3) + 0.0,
        lambda: random.choice([-1.0, 1.0], n_rows),
        lambda: 1.7e9 + random.uniform(0, 100, n_rows),
        lambda: 10 ** random.uniform(-40, 40, n_rows),
    ]
    columns = {f"x{k}": kinds[random.integers(len(kinds))]() for k in range(random.integers(1, 4))}
    u = (columns["x0"] - columns["x0"].mean()) / (columns["x0"].std() or 1)
    targets = [np.sin(3 * u), np.exp(-u * u), -1 / (2 + np.tanh(u)), 1.0 * (u > 0), 1.0 * (np.arange(n_rows) == 5)]
    y = targets[random.integers(len(targets))] * (1 + random.choice([0, 0.01]) * random.normal(size=n_rows))
    if random.random() < 0.2:
        columns["level"] = random.choice(["a", "b"], n_rows)
    weights = random.uniform(0.1, 1, n_rows) if random.random() < 0.3 else None
    return columns, y * 10.0 ** random.choice([-150, 0, 0, 150]), weights


@pytest.mark.parametrize("seed", range(56, 64))
def test_an_awkward_table_gets_a_law_with_the_score_that_it_claims(seed, monkeypatch):
    monkeypatch.setattr("hon_jax.fitting.layered.constants.MAX_WORK", 2.5e5)
    monkeypatch.setattr("hon_jax.fitting.stepwise.constants.MAX_WORK", 2.5e5)
    columns, y, weights = awkward_table(np.random.default_rng(seed))
    law = fit_columns(columns, {"y": y}, weights).laws[0]
    assert law == type(law).model_validate_json(law.model_dump_json())
    is_kept, unit = ~np.isin(np.arange(1, len(y) + 1), law.outliers), np.abs(y).max() or 1
    errors = (law.evaluate(columns, len(y)) - y)[is_kept] / unit
    rmse = np.average(errors**2, weights=None if weights is None else weights[is_kept]) ** 0.5
    assert law.rmse / unit == pytest.approx(rmse, abs=1e-9)


def test_a_target_may_span_two_hundred_decades():
    x = np.geomspace(0.01, 460, 300)
    law = fit_columns({"x": x}, {"y": 0.3 * np.expm1(x)}).laws[0]
    assert law.evaluate({"x": x}, 300) == pytest.approx(0.3 * np.expm1(x), rel=1e-6)
