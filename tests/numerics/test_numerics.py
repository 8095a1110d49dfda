"""Each shared algorithm against a plain account of it, on NumPy and on JAX."""

import itertools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import approx_fprime

from hon_jax.numerics import levenberg_marquardt, linear, projection, selection, signs


@pytest.fixture(params=[np, jnp], ids=["numpy", "jax"])
def xp(request):
    with jax.enable_x64():
        yield request.param


def call(xp, function, *arrays):
    """Compiled as a whole, which is quicker than one operation at a time."""
    if xp is np:
        return function(np, *arrays)
    return jax.tree.map(np.asarray, jax.jit(lambda *given: function(jnp, *given))(*arrays))


def squared_error(terms, target):
    return np.sum((target - np.linalg.lstsq(terms.T, target)[0] @ terms) ** 2)


def test_solve_is_blind_to_the_scale_of_rows(xp):
    random = np.random.default_rng(0)
    scale = np.array([1e-60, 1.0, 1e3, 1e80])[:, None]
    basis, truth = random.normal(size=(4, 50)) * scale, random.normal(size=(4, 1))
    found = call(xp, linear.solve, basis @ basis.T, basis @ basis.T @ (truth / scale))
    np.testing.assert_allclose(found * scale, truth, rtol=1e-10)


def test_solve_stands_equal_and_empty_rows(xp):
    x = np.linspace(1, 2, 20)
    basis = np.array([x, x, 0 * x, x**2])
    weights = call(xp, linear.solve, basis @ basis.T, basis @ (3 * x - x**2)[:, None])[:, 0]
    np.testing.assert_allclose(weights @ basis, 3 * x - x**2, atol=1e-9)


def test_solve_stands_rounding_errors_that_cancel_its_jitter():
    beside = 1 + linear.FIRST_JITTER * np.finfo(float).eps
    matrix = np.array([[1, beside], [beside, 1]])
    assert matrix @ linear.solve(np, matrix, np.ones((2, 1))) == pytest.approx(np.ones((2, 1)))


def test_solve_stands_a_gram_matrix_that_rounding_has_made_indefinite():
    x = np.linspace(1, 2, 200)
    basis = x ** np.linspace(-1, 1, 60)[:, None]
    noise = np.random.default_rng(0).normal(0, 1e-6, (60, 60))
    gram = basis @ basis.T * (1 + noise + noise.T)
    assert np.linalg.eigvalsh(gram)[0] < -16 * np.finfo("float32").eps * gram.max()
    weights = call(jnp, linear.solve, gram.astype("float32"), (basis @ x[:, None] ** 0.5).astype("float32"))
    np.testing.assert_allclose(weights[:, 0] @ basis, x**0.5, rtol=2e-3)


def test_levenbergs_step_is_a_ridge_regression_in_the_free_parameters(xp):
    random = np.random.default_rng(1)
    jacobian, errors, free = random.normal(size=(40, 5)), random.normal(size=40), np.array([1, 0, 1, 1, 0], bool)
    arguments = jacobian.T @ jacobian, jacobian.T @ errors, np.array(0.3), free
    step = call(xp, levenberg_marquardt.levenberg_step, *arguments)
    ridge = np.sqrt(0.3 * (jacobian[:, free] ** 2).sum(0).mean()) * np.eye(3)
    expected = np.linalg.lstsq(np.vstack([jacobian[:, free], ridge]), np.r_[errors, np.zeros(3)])[0]
    np.testing.assert_allclose(step[free], expected, rtol=1e-10)
    assert not step[~free].any()


def test_the_update_solves_rosenbrocks_problem_from_a_batch_of_starts():
    def errors_at(points):
        return np.stack([10 * (points[:, 0] ** 2 - points[:, 1]), 1 - points[:, 0]], 1)

    points, damping = np.random.default_rng(2).uniform(-3, 3, (20, 2)), np.geomspace(1e-12, 1e3, 20)
    for _ in range(80):
        errors = errors_at(points)
        jacobian = np.array([[[-20 * x, 10], [1, 0]] for x in points[:, 0]])
        curvature, descent = jacobian.mT @ jacobian, np.vecdot(jacobian.mT, errors[:, None])
        trials = points + levenberg_marquardt.levenberg_step(np, curvature, descent, damping, np.ones((20, 2), bool))
        improved = (errors_at(trials) ** 2).sum(1) < (errors**2).sum(1)
        points = np.where(improved[:, None], trials, points)
        damping = levenberg_marquardt.next_damping(np, damping, improved)
    np.testing.assert_allclose(points, 1, atol=1e-8)


def reduced(xp, basis, derivatives, errors, multipliers=None):
    pairs = (basis, basis), (basis, derivatives), (derivatives, derivatives), (errors, basis), (errors, derivatives)
    problem = projection.reduce(xp, projection.InnerProducts(*(a @ b.T for a, b in pairs)), multipliers)
    return problem.curvature, problem.descent


def test_the_reduced_step_is_that_of_the_joint_least_squares_problem(xp):
    random = np.random.default_rng(3)
    basis, derivatives, errors = (random.normal(size=(count, 40)) for count in (3, 5, 2))
    multipliers = random.normal(size=(2, 5))
    step = np.linalg.solve(*call(xp, reduced, basis, derivatives, errors, multipliers))
    jacobian = np.c_[np.vstack([derivatives.T * each for each in multipliers]), np.kron(np.eye(2), basis.T)]
    np.testing.assert_allclose(step, np.linalg.lstsq(jacobian, errors.ravel())[0][:5], rtol=1e-9)


def test_the_reduced_descent_is_minus_the_gradient_of_the_projected_loss():
    x, exponents = np.linspace(1, 3, 30), np.array([0.5, -1.5])
    target, basis = np.sin(x), x ** exponents[:, None]
    coefficients = np.linalg.lstsq(basis.T, target)[0]
    _, descent = reduced(np, basis, coefficients[:, None] * basis * np.log(x), (target - coefficients @ basis)[None])
    gradient = approx_fprime(exponents, lambda powers: squared_error(x ** powers[:, None], target) / 2)
    np.testing.assert_allclose(descent, -gradient, rtol=1e-4)


def test_the_correlations_with_products_of_signs_are_those_of_brute_force(xp):
    random = np.random.default_rng(4)
    x, clues = random.normal(size=(5, 60)), random.normal(size=(3, 60))
    found = call(xp, signs.correlate_with_sign_products, x < 0, clues)
    sets = signs.inputs_in(np, np.arange(32), 5)
    assert set(map(tuple, sets)) == set(itertools.product([False, True], repeat=5))
    np.testing.assert_allclose(found.T, [clues @ np.sign(x[each]).prod(0) for each in sets], atol=1e-12)


def test_a_screened_gain_is_the_fall_of_the_least_squared_error():
    random = np.random.default_rng(5)
    known, candidates, target = random.normal(size=(3, 40)), random.normal(size=(6, 40)), random.normal(size=40)
    candidates[3], candidates[4], candidates[5] = known[0] - known[1], 0, 5 * known[2] - candidates[0]
    screening = selection.Screening(candidates, known)
    falls = [squared_error(known, target) - squared_error(np.vstack([known, each]), target) for each in candidates]
    np.testing.assert_allclose(screening.gains(target), falls, atol=1e-7)
    assert np.flatnonzero(screening.resembles(0, 0.8)).tolist() == [0, 5]


@pytest.mark.parametrize("seed", range(5))
def test_forward_selection_is_the_greedy_choice_by_least_squares(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(9, 30)) + random.normal(size=30)
    allowed, expected = np.arange(8) != seed, []
    for _ in range(4):
        others = set(np.flatnonzero(allowed)) - set(expected)
        expected.append(min(others, key=lambda each: squared_error(rows[[*expected, each]], rows[-1])))
    *_, last = itertools.islice(selection.forward_selection(rows[:-1] * allowed[:, None], rows[-1]), 4)
    assert last.chosen == expected
    assert last.unexplained == pytest.approx(np.linalg.lstsq(rows[expected].T, rows[-1])[1][0])


def test_forward_selection_passes_over_what_adds_nothing():
    a, b, target = np.random.default_rng(6).normal(size=(3, 30))
    rows = np.array([a, b, a + b, 0 * a, target])
    assert len(list(selection.forward_selection(rows[:-1], target))) == 2
    assert len(list(selection.forward_selection(rows[:-1], target, known=a[None]))) == 1


def test_a_removal_cost_is_the_rise_of_the_least_squared_error(xp):
    rng = np.random.default_rng(0)
    terms, y = rng.normal(size=(4, 30)), rng.normal(size=30)
    coefficients, (least,) = np.linalg.lstsq(terms.T, y)[:2]
    rises = [np.linalg.lstsq(np.delete(terms, k, 0).T, y)[1][0] - least for k in range(4)]
    costs = selection.removal_costs(xp, xp.asarray(coefficients), xp.asarray(np.linalg.inv(terms @ terms.T)))
    np.testing.assert_allclose(costs, rises, rtol=1e-5)


def test_numpy_users_load_no_jax():
    code = (
        "import sys, numpy as np\n"
        "from hon_jax.numerics import levenberg_marquardt, linear, projection, selection, signs\n"
        "projection.reduce(np, projection.InnerProducts(*[np.eye(2)] * 5))\n"
        "signs.correlate_with_sign_products(np, np.eye(2) > 0, np.eye(2))\n"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
