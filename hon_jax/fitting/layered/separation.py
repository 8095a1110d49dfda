"""Finding the inputs that are mere factors of a law, or no part of it.

What is left has fewer inputs, so it can be searched more closely, and it is often linear in some view.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.algebra import common_factor
from hon_jax.fitting.layered.expression import Expression, all_terms
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.screening import Screen


class Separation(NamedTuple):
    """A guess that the target is a product of whole powers times a function of some other inputs."""

    powers: tuple[float, ...]
    """There is one for each input."""
    others: tuple[int, ...]

    @classmethod
    def in_rows(cls, sample: LeastSquares) -> "Separation":
        """Take the whole powers along which log|y| is straight. That is a rough test, so no input is left out."""
        law, powers = starts.product_of((), sample), np.zeros(sample.n_inputs)
        if law is not None:
            exponents, weights = np.array(law[0].exponents), starts.log_weights(sample)
            is_factor = np.abs(exponents - exponents.round()) < constants.NEARLY_WHOLE
            lines = np.vstack([np.ones(len(sample)), sample.finite_logs]) * weights
            hessian = Screen(sample, lines, weights * np.log(np.abs(sample.y))).hessian(weights)
            if hessian is not None:
                bends = np.linalg.norm(hessian, axis=1)
                is_factor &= bends < constants.NEARLY_STRAIGHT * bends.max()
            powers = np.where(is_factor, exponents.round(), 0)
        return cls.none(sample.n_inputs)._replace(powers=tuple((powers + 0.0).tolist()))

    @classmethod
    def in_formula(cls, expression: Expression) -> "Separation":
        """Take the whole powers that all terms share and no unit holds. Even an imitation usually gets those right."""
        shared = np.array((common_factor(expression) if len(expression) > 1 else expression[0]).exponents)
        inner = [term.exponents for path, term in all_terms(expression) if len(path) > 1]
        is_factor = (shared % 1 == 0) & ~np.any(np.reshape(inner, (-1, len(shared))), axis=0)
        powers = np.where(is_factor, shared, 0.0) + 0.0
        is_used = np.any([term.exponents for _, term in all_terms(expression)], axis=0)
        return cls(tuple(powers.tolist()), tuple(np.flatnonzero(is_used & (powers == 0)).tolist()))

    @classmethod
    def none(cls, n_inputs: int) -> "Separation":
        return cls((0.0,) * n_inputs, tuple(range(n_inputs)))

    @property
    def axes(self) -> np.ndarray:
        """The exponents of each of the other inputs alone, as a row."""
        return np.eye(len(self.powers))[list(self.others)]

    def views(self, pool: Pool) -> Iterator[starts.View]:
        """Yield each view of the target divided by the powers, if they have a value in every row."""
        sample = pool.sample
        for factor, values in zip(*pool.products(np.array(self.powers)), strict=True):
            rest = sample.aiming_at(np.where(values != 0, sample.y / values, 0), sample.scale * np.abs(values))
            views = [starts.View(rest, lambda terms: terms), *starts.power_views(rest)]
            views += starts.function_views(rest, frozenset(pool.functions) - {"log"})
            yield from (view.times(factor) for view in views)
