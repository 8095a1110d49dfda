"""Each family does what its source says it can."""

import math

import jax
import numpy as np
import oracles
import pytest

import hon_jax as hon


@pytest.mark.parametrize("limits", [(-1, 1), (1, 3)])
def test_sigma_pi_growth_finds_exactly_the_planted_terms(limits):
    problem = hon.FormulaProblem(expression="2*x1*x4*x6 - x2*x3 + 0.5*x5", range=limits, samples=200)
    network = hon.SigmaPi(order=3, grow=True)
    result = hon.train(network, problem, hon.LM(), runs=3, dtype="float64")
    assert result.solved.all()
    for model in result.models:
        found = {term: w for term, w in zip(network.conjuncts(6), model.params["weights"][0], strict=True) if w}
        assert found == pytest.approx({(0, 3, 5): 2, (1, 2): -1, (4,): 0.5}, abs=1e-3)


@pytest.mark.parametrize("output", ["linear", "logistic", "signum"])
def test_a_pi_sigma_network_learns_4_bit_parity(output):
    trainer = hon.GhoshShin(restarts=True, init_scale=1, learning_rate=0.3)
    model = hon.train(hon.PiSigma(order=4, output=output), hon.Parity(bits=4), trainer, runs=4, budget=50_000).best
    x = hon.Parity(bits=4).draw().train[0]
    np.testing.assert_array_equal(model.predict(x) > np.mean(model.class_codes), x.prod(1) > 0)


def test_ghosh_and_shin_move_one_summing_unit_a_cycle():
    start = {"factors": 0.3, "thresholds": 0.2}
    result = hon.train(
        hon.PiSigma(order=4),
        hon.Parity(bits=3),
        hon.GhoshShin(),
        budget=3,
        runs=12,
        start=start,
        record_path=True,
    )
    moved = abs(result.last[:, 0] - ([0.3] * 12 + [0.2] * 4)) > 1e-6
    by_unit = moved[:, :12].reshape(-1, 4, 3).any(2) | moved[:, 12:]
    assert (by_unit.sum(1) == 1).all()
    assert by_unit.any(0).sum() > 2


def test_a_ridge_polynomial_grows_to_a_cubic_and_no_further():
    problem = hon.FormulaProblem(expression="z**3 - 2*z**2 + 0.3", samples=100)
    result = hon.train(hon.RidgePolynomial(order=5, grow=True), problem, hon.LM(), runs=3)
    assert result.solved.all()
    assert (result.size == 2 * (1 + 2 + 3)).all()


def test_a_punn_grows_only_as_far_as_it_needs():
    problem = hon.FormulaProblem(expression="3*x1**2/x2", range=(0.5, 2), samples=100)
    result = hon.train(hon.PUNN(hidden=4, grow=True), problem, hon.LM(), runs=6)
    assert result.size[result.solved].min() == 5


def test_an_rbf_network_on_all_inputs_interpolates():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (25, 2)), rng.normal(size=25)
    model = hon.train(hon.RBF(centres="all"), (x, y), hon.LeastSquares(), dtype="float64", tolerance=1e-16).best
    np.testing.assert_allclose(model.predict(x), y, atol=1e-6)
    widest = max(math.dist(a, b) for a in x for b in x)
    assert model.params["radii"].item() == pytest.approx(widest / math.sqrt(50))


def test_rbf_centres_are_clusters_and_only_tuning_moves_them():
    rng = np.random.default_rng(0)
    x = np.repeat([[-3.0], [4.0]], 30, 0) + rng.normal(0, 0.2, (60, 1))
    rows, means = (x, np.sin(x)), [x[:30].mean(), x[30:].mean()]
    for network, trainer, moves in [
        (hon.RBF(hidden=2), hon.GD(), False),
        (hon.RBF(hidden=2, tune=True), hon.DeltaRule(), False),
        (hon.RBF(hidden=2, tune=True), hon.GD(), True),
    ]:
        centres = np.sort(hon.train(network, rows, trainer, budget=600).best.params["centres"].ravel())
        assert np.allclose(centres, means, atol=1e-5) != moves


def test_an_rbf_unit_reads_as_a_rule(tmp_path):
    x = np.linspace(0, 4, 30)
    network = hon.RBF(centres=[[1.0]], radius=0.5)
    model = hon.train(network, (x, 3 * np.exp(-2 * (x - 1) ** 2)), hon.LeastSquares()).best
    assert model.rules() == ["IF x1 is about 1 (± 0.5) THEN y += 3"]
    hon.draw_fields(model, tmp_path / "fields", x)
    assert (tmp_path / "fields.png").read_bytes().startswith(b"\x89PNG")


def test_rbf_distances_are_right_for_many_inputs_far_from_the_origin():
    rng, network = np.random.default_rng(0), hon.RBF(hidden=3, radii="direction")
    params = {
        "centres": rng.normal(100, 1, (3, 20)),
        "radii": rng.uniform(3, 5, (3, 20)),
        "weights": np.ones((1, 3)),
        "bias": np.zeros(1),
    }
    x = rng.normal(100, 1, (5, 20))
    np.testing.assert_allclose(network.apply(params, x), oracles.outputs(network, params, x), rtol=1e-4)


def test_the_constant_is_added_to_the_logistic_derivative():
    slope = jax.grad(hon.MLP(output="logistic", flat_spot=0.05).activate)
    assert [slope(0.0), slope(200.0), slope(-200.0)] == pytest.approx([0.3, 0.05, 0.05])


@pytest.mark.parametrize("network", [hon.SigmaPi(order=10), hon.FunctionalLink(order=10)])
def test_an_explosion_of_terms_is_refused_with_its_count(network):
    count = sum(math.comb(100, k) for k in range(1, 11))
    with pytest.raises(hon.InputError, match=f"{count:,} terms"):
        hon.train(network, hon.FormulaProblem(expression="x1", inputs=100), hon.GD())


@pytest.mark.parametrize("output", ["softmax", "logistic", "linear"])
def test_a_table_with_a_class_column_is_classified(output):
    problem = hon.TableProblem(dataset="iris")
    cost = "mse" if output == "linear" else "relative_entropy"
    result = hon.train(hon.MLP(output=output), problem, hon.LBFGS(), budget=600, cost=cost)
    sample = problem.draw()
    right = result.best.predict(sample.test[0]) == np.array(sample.classes)[sample.test[1][:, 0]]
    assert result.test_accuracy[0] == right.mean() > 0.85
