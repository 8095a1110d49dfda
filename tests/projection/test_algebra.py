import numpy as np
from scipy.linalg import hadamard

from hon_jax import projection


def test_solve_is_blind_to_the_scale_of_rows():
    random = np.random.default_rng(0)
    basis, truth = random.normal(size=(4, 50)), random.normal(size=(4, 1))
    scale = np.array([1e-60, 1.0, 1e3, 1e80])[:, None]
    basis = basis * scale
    found = projection.solve(np, basis @ basis.T, basis @ basis.T @ (truth / scale))
    np.testing.assert_allclose(found * scale, truth, rtol=1e-10)


def test_solve_stands_equal_and_empty_rows():
    x = np.linspace(1, 2, 20)
    basis = np.array([x, x, 0 * x, x**2])
    weights = projection.solve(np, basis @ basis.T, basis @ (3 * x - x**2)[:, None])[:, 0]
    np.testing.assert_allclose(weights @ basis, 3 * x - x**2, atol=1e-9)


def test_undamped_step_is_that_of_the_joint_least_squares_problem():
    random = np.random.default_rng(1)
    basis, slopes, errors = random.normal(size=(3, 40)), random.normal(size=(5, 40)), random.normal(size=40)
    free = np.array([True, False, True, True, False])
    curvature, following = projection.eliminate(np, basis @ basis.T, basis @ slopes.T, slopes @ slopes.T)
    step = projection.damped_step(np, curvature, slopes @ errors - basis @ errors @ following, np.zeros(()), free)
    joint = np.linalg.lstsq(np.vstack([slopes[free], basis]).T, errors)[0]
    np.testing.assert_allclose(step[free], joint[:3], rtol=1e-10)
    assert not step[~free].any()


def test_walsh_is_the_hadamard_matrix():
    sums = np.random.default_rng(2).normal(size=(3, 32))
    np.testing.assert_allclose(projection.walsh(np, sums), sums @ hadamard(32))
