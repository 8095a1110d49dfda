import numpy as np
import pytest
from scipy.optimize import curve_fit

import hon_jax as hon

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 4, (96, 3))
SIGNED = X * RANDOM.choice([-1, 1], X.shape)


def law(x):
    return x[:, 0] ** 2 / x[:, 1] - 2 * x[:, 1] * x[:, 2] + 1


@pytest.mark.parametrize(("inputs", "dtype"), [(X, "float32"), (SIGNED, "float32"), (SIGNED, "float64")])
def test_solves_a_law_in_any_units(inputs, dtype):
    for units in ([1, 1, 1], [1e5, 1e-4, 30]):
        result = hon.train(hon.PUNN(hidden=2), (inputs * units, law(inputs)), hon.VarPro(), runs=6, dtype=dtype)
        assert result.solved.all()
        np.testing.assert_allclose(result.best.predict(2 * inputs * units), law(2 * inputs), atol=0.05)


def test_starts_that_overflow_or_coincide_are_left_behind():
    for exponents in (90.0, 1.0):
        start = {"exponents": exponents}
        assert hon.train(hon.PUNN(hidden=2), (X, law(X)), hon.VarPro(), runs=3, start=start).solved.all()


def test_reaches_scipys_minimum_in_noise_and_spends_the_budget():
    y = law(X) + RANDOM.normal(0, 0.1, len(X))

    def model(x, *p):
        return p[0] * np.prod(x ** p[1:4], 1) + p[4] * np.prod(x ** p[5:8], 1) + p[8]

    best = curve_fit(model, X, y, [1, 2, -1, 0, -2, 0, 1, 1, 1])[0]
    result = hon.train(hon.PUNN(hidden=2), (X, y), hon.VarPro(), runs=3, budget=3000)
    np.testing.assert_allclose(result.train_mse, np.mean((model(X, *best) - y) ** 2), rtol=1e-3)
    assert np.all((result.evaluations > 2970) & (result.evaluations <= 3000))


def test_parity():
    assert hon.train(hon.PUNN(hidden=1), hon.Parity(bits=10), hon.VarPro(), runs=20).solved.all()


def test_a_linear_head_alone_is_least_squares():
    y = np.sin(X.sum(1))
    features = np.c_[np.ones(len(X)), X, X * np.roll(X, 1, 1)]
    result = hon.train(hon.SigmaPi(order=2), (X, y), hon.VarPro(), dtype="float64")
    np.testing.assert_allclose(result.best.predict(X), features @ np.linalg.lstsq(features, y)[0], atol=1e-8)
    assert result.status[0] == "converged"


def test_fixed_weights_and_bounds_hold():
    network, trainer = hon.PUNN(hidden=1, fixed={"bias": 1}), hon.VarPro(bounds={"exponents": (-1, 1.5)})
    params = hon.train(network, (X, 1 + X[:, 0] ** 2), trainer, budget=1000).best.params
    assert params["bias"] == 1
    assert params["exponents"][0, 0] == pytest.approx(1.5)


def test_a_network_without_a_linear_head_is_refused():
    with pytest.raises(hon.InputError, match="weighted sums of features"):
        hon.train(hon.PiSigma(), (X, law(X)), hon.VarPro())
