"""Ratios of two sums, which growth by single steps seldom reaches, since each sum helps only with the other.

If a view of the target is P/Q, then view(y)·Q - P = 0, which is linear in the coefficients of both sums. To rule out
Q = 0, its errors are divided by the size of Q. That makes it an eigenproblem. Both sums begin as full
polynomials of a low degree, and then lose one term after another.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.algebra import raised
from hon_jax.fitting.layered.bank import Features
from hon_jax.fitting.layered.expression import Expression, Term, as_term
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.separation import Separation
from hon_jax.fitting.layered.shapes import Arguments
from hon_jax.numerics.linear import solve

RIDGE = 1e-14  # Columns of unit length that differ by less are the same.
MIN_LOSS = 1e-11  # Below this, the ridge and rounding would decide between exact ratios, and not their lengths.
INVERSE_ITERATIONS = 3  # Only the smallest eigenvalue is needed, and only if it is far below the next.


def ratios(pool: Pool, separations: Iterable[Separation], loss_to_beat: float) -> Iterator[Expression]:
    """Yield short ratios, from those views and polynomials that fit about as well as the best formula so far."""
    problems = []
    for separation in separations:
        views = [view for view in separation.views(pool) if view.exponent > 0]  # 1/y would give the same ratio.
        problems += [_Ratio(view, pieces) for pieces in _dictionaries(pool, separation) for view in views]
    promising = [each for each in problems if each.full_loss < constants.MAX_LOSS_RATIO_OF_A_RATIO * loss_to_beat]
    promising.sort(key=_Ratio.full_criterion)
    for has_wave in (False, True):  # A slow wave can imitate any power, so those take no place from the polynomials.
        for problem in [each for each in promising if each.has_wave == has_wave][: constants.RATIOS_THINNED]:
            yield from problem.expressions(problem.thinned())


def _dictionaries(pool: Pool, separation: Separation) -> Iterator[Arguments]:
    """Yield the polynomials in some inputs of each degree that is not too long, and the low ones with each wave too."""
    is_inside = separation.axes @ separation.powers == 0  # The powers have been divided out.
    factors = np.vstack([np.zeros(pool.sample.n_inputs), separation.axes[is_inside]])
    max_terms = min(constants.MAX_TERMS_OF_A_POLYNOMIAL, len(pool.sample) // constants.ROWS_PER_TERM_OF_A_POLYNOMIAL)
    for degree in range(1, constants.MAX_DEGREE + 1):
        exponents = np.array([sum(each) for each in combinations_with_replacement(factors, degree)])
        if not 1 < len(exponents) <= max_terms:
            return
        yield (polynomial := pool.products(exponents))
        if len(exponents) + len(factors) <= max_terms and degree < constants.MAX_DEGREE:
            linear = pool.products(factors)
            for wave, values in zip(*pool.waves, strict=True):
                yield polynomial + Arguments([wave], values[None]).times(linear)


class _Ratio:
    """The problem of one view and one dictionary. The coefficients of P come first, and then those of Q."""

    def __init__(self, view: starts.View, pieces: Arguments) -> None:
        self.view, self.pieces, self.size = view, pieces, 2 * len(pieces.terms)
        self.has_wave = any(term.units for term in pieces.terms)
        sample, plain = view.sample, Features(pieces.values)
        columns = np.vstack([plain.values * sample.scale, -plain.values * (sample.scale * sample.y)])
        lengths = np.linalg.norm(columns, axis=1) + RIDGE
        self._units = lengths * np.tile(plain.sizes, 2)
        columns /= lengths[:, None]
        self._errors = np.nan_to_num(columns @ columns.T) + RIDGE * np.eye(self.size)
        """θᵀ·errors·θ is the sum of the squares of view(y)·Q - P,"""
        below = np.vstack([0 * plain.values, plain.values]) / lengths[:, None]
        self._below = np.nan_to_num(below @ below.T)
        """and θᵀ·below·θ is that of Q."""
        sample.work.done += constants.work_of_screening(2 * columns.nbytes, self.size)
        (self.full_loss,), (self._full,) = self._solved(np.ones((1, self.size), bool), np.ones(self.size))

    def full_criterion(self) -> float:
        return self.view.sample.deviance(self.full_loss) + constants.PENALTY_OF_FULL_TERM * self.size

    def _solved(self, is_kept: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss and the coefficients for each of some sets of terms, by inverse iteration."""
        errors = np.where(is_kept[:, None] & is_kept[..., None], self._errors, np.eye(self.size))
        inverses, coefficients = solve(np, errors, np.eye(self.size)), is_kept * start
        for _ in range(INVERSE_ITERATIONS):
            coefficients = np.einsum("sij,sj->si", inverses, is_kept * (coefficients @ self._below))
            coefficients /= np.linalg.norm(coefficients, axis=1, keepdims=True)
        above, below = (np.sum(coefficients @ each * coefficients, axis=1) for each in (self._errors, self._below))
        losses = np.maximum(above / below * self.view.loss_ratio, MIN_LOSS)
        self.view.sample.work.done += constants.work_of_inverting(self.size, len(is_kept))
        return np.nan_to_num(losses, nan=np.inf), coefficients

    def thinned(self) -> np.ndarray:
        """Take away the least useful term again and again, and return the coefficients with the best criterion."""
        is_kept, coefficients = np.ones(self.size, bool), self._full
        best, lowest = coefficients, np.inf
        for n_terms in range(self.size - 1, 2, -1):
            smaller = (is_kept & ~np.eye(self.size, dtype=bool))[is_kept]
            above, below = np.split(smaller, 2, axis=1)
            smaller = smaller[above.any(axis=1) & below.any(axis=1)]
            losses, solutions = self._solved(smaller, coefficients + RIDGE)
            is_kept, coefficients = smaller[losses.argmin()], solutions[losses.argmin()]
            criterion = self.view.sample.deviance(losses.min()) + constants.PENALTY_OF_LONG_SUM_TERM * n_terms
            if criterion < lowest:
                best, lowest = coefficients, criterion
        return best / self._units

    def expressions(self, coefficients: np.ndarray) -> Iterator[Expression]:
        """Yield P/Q and, if P has all the terms of Q, the quotient and the rest of their division."""

        def sum_of(multiples: np.ndarray) -> Term:
            terms = zip(self.pieces.terms, multiples.tolist(), strict=True)
            return as_term(tuple(term.scaled(multiple) for term, multiple in terms if multiple))

        above, below = np.split(coefficients, 2)
        if not (above.any() and below.any() and np.isfinite(coefficients).all()):
            return
        reciprocal, last = raised(sum_of(below), -1), np.flatnonzero(below)[-1]
        yield self.view.wrapped((sum_of(above).times(reciprocal),))
        if above[below != 0].all() and np.count_nonzero(above) > 1:
            quotient = float(above[last] / below[last])
            rest = np.where(np.arange(len(above)) == last, 0, above - quotient * below)
            whole = Term.constant(quotient, self.view.sample.n_inputs)
            yield self.view.wrapped((whole, sum_of(rest).times(reciprocal)) if rest.any() else (whole,))
