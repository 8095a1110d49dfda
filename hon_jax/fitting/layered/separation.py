"""Finding the inputs that are mere factors of a law. Without them, what is left is often linear in some view."""

from collections.abc import Iterator

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.algebra import common_factor
from hon_jax.fitting.layered.expression import Expression, all_terms
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.screening import Screen

Powers = tuple[float, ...]
"""The whole exponents of a factor of the target, one for each input."""


def powers_in_rows(sample: LeastSquares) -> Powers:
    """Return the whole powers along which log|y| is straight."""
    law = starts.product_of((), sample)
    if law is None:
        return (0.0,) * sample.n_inputs
    exponents, weights = np.array(law[0].exponents), starts.log_weights(sample)
    is_shared = np.abs(exponents - exponents.round()) < constants.NEARLY_WHOLE
    lines = np.vstack([np.ones(len(sample)), sample.finite_logs]) * weights
    hessian = Screen(sample, lines, weights * np.log(np.abs(sample.y))).hessian(weights)
    if hessian is not None:
        bends = np.linalg.norm(hessian, axis=1)
        is_shared &= bends < constants.NEARLY_STRAIGHT * bends.max()
    return tuple(np.where(is_shared, exponents.round() + 0.0, 0).tolist())


def powers_in_formula(expression: Expression) -> Powers:
    """Return the whole powers that all terms share, and no unit holds. Even an imitation usually gets those right."""
    shared = np.array((common_factor(expression) if len(expression) > 1 else expression[0]).exponents)
    inner = [term.exponents for path, term in all_terms(expression) if len(path) > 1]
    is_factor = (shared % 1 == 0) & ~np.any(np.reshape(inner, (-1, len(shared))), axis=0)
    return tuple(np.where(is_factor, shared, 0.0).tolist())


def views_without(powers: Powers, pool: Pool) -> Iterator[starts.View]:
    """Yield each view of the target divided by a factor, if that has a value in every row."""
    sample = pool.sample
    for factor, values in zip(*pool.products(np.array(powers)), strict=True):
        rest = sample.aiming_at(np.where(values != 0, sample.y / values, 0), sample.scale * np.abs(values))
        views = [starts.View(rest, lambda terms: terms), *starts.power_views(rest)]
        views += starts.function_views(rest, frozenset(pool.functions) - {"log"})
        yield from (view.times(factor) for view in views)
