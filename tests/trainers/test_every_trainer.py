"""Every class in the catalogue joins these tests with its defaults."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hon_jax as hon

TRAINERS = [kind() for name, kind in hon.Trainer.catalogue().items() if kind.built_in() and name != "chain"] + [
    hon.Chain(stages=[{"name": "pso", "share": 0.5}, "lm"]),
    hon.GD(batch_size=7),
    hon.PSO(topology="ring", restarts=True),
    hon.Evosax(algorithm="SAMR_GA"),
]
pytestmark = pytest.mark.parametrize("trainer", TRAINERS, ids=lambda trainer: trainer.name)
X = np.random.default_rng(0).uniform(-1, 1, (30, 2))
Y = 0.4 * X[:, 0] - 0.3 * X[:, 1] + 0.2


def train(trainer, **terms):
    """A plane, by a network that the trainer takes."""
    try:
        return hon.train(hon.SigmaPi(order=1), (X, Y), trainer, **terms)
    except hon.InputError:
        return hon.train(hon.PiSigma(order=1), (X, Y), trainer, **terms)


def test_the_budget_is_kept_and_the_best_never_worsens(trainer):
    for budget in (431, 1000):
        result = train(trainer, budget=budget, runs=2, tolerance=0)
        assert ((budget - 110 <= result.evaluations) & (result.evaluations <= budget)).all()
        assert (result.curve[:, 1:] <= result.curve[:, :-1]).all()
        np.testing.assert_allclose(result.curve[:, -1], result.train_mse, rtol=1e-3, atol=1e-9)
        errors = [np.mean((model.predict(X) - Y) ** 2) for model in result.models]
        np.testing.assert_allclose(result.train_mse, errors, rtol=1e-12)


def test_it_finds_a_plane(trainer):
    assert train(trainer, budget=20_000).train_mse[0] < 0.1 * Y.var()


def test_a_planted_optimum_is_returned(trainer):
    try:
        result = train(trainer, start={"weights": [0.4, -0.3], "bias": 0.2}, tolerance=0, budget=600)
    except hon.InputError:
        result = train(trainer, start={"factors": [0.4, -0.3], "thresholds": 0.2}, tolerance=0, budget=600)
    assert result.train_mse[0] < (1e-3 if getattr(trainer, "batch_size", None) else 1e-12)


def test_a_partly_nan_loss_gives_a_finite_best_and_true_counts(trainer):
    calls = []

    def loss(params):
        jax.debug.callback(lambda _: calls.append(1), params["w"])
        return jnp.where(params["w"][0] > 1, jnp.nan, jnp.sum((params["w"] - 0.9) ** 2))

    try:
        result = hon.minimize(loss, {"w": jnp.array([1.2, 0.0])}, trainer, budget=500)
    except hon.InputError as refusal:
        assert "needs" in str(refusal)  # a network, which a plain loss has not
        return
    jax.effects_barrier()
    assert result.best.loss == pytest.approx(np.sum((result.best.params["w"] - 0.9) ** 2), abs=1e-6)
    assert result.best.params["w"][0] <= 1
    losses, gradients, _, hessians, _ = result.counts[0]
    assert result.evaluations[0] == losses + 3 * gradients + 6 * hessians <= 500
    # L-SHADE's retired members keep their lanes, but are neither used nor charged.
    assert len(calls) == losses + gradients + hessians or trainer.name == "l_shade"
