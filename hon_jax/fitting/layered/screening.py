"""Predicting, for thousands of pieces at once, how much of a residual each would explain.

A small change at some place in a formula changes its output by that change times the derivative there. And whatever
the formula's own numbers could imitate is of no use. So the prediction is the squared correlation of the residual
with derivative · piece, after the Jacobian has been projected out of both. That is the score test.
"""

from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.bank import Bank, Features
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.search.constants import TINY


class Screened(NamedTuple):
    shares: np.ndarray
    """The share of the residual that each piece would explain."""
    multiples: np.ndarray
    """The multiple of each piece that would do so."""


class ScreenedPowers(NamedTuple):
    """Each field is pieces × powers."""

    shares: np.ndarray
    powers: np.ndarray
    steps: np.ndarray
    """How far the best scale lies towards that of the next piece."""


def directions_of(vectors: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis, as rows × directions, for vectors of any sizes. One that is zero adds none."""
    vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
    sizes = np.abs(vectors).max(axis=1, initial=0)
    return np.linalg.qr(vectors[sizes > 0].T / sizes[sizes > 0])[0]


class Screen:
    """A residual, and the directions in which the formula can already move."""

    def __init__(self, sample: LeastSquares, jacobian: np.ndarray, residual: np.ndarray) -> None:
        self.sample = sample
        self.directions = directions_of(jacobian)
        self.residual = self._unexplained(np.nan_to_num(residual, posinf=0, neginf=0))
        self.loss = float(self.residual @ self.residual) + TINY
        self._columns = np.column_stack([self.directions, self.residual / self.loss**0.5])

    def _unexplained(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - (vectors @ self.directions) @ self.directions.T

    @property
    def n_effective_rows(self) -> float:
        """The rows that are left to judge a piece. They count for fewer if a few of them hold most of the residual."""
        kurtosis = len(self.residual) * np.sum(self._columns[:, -1] ** 4)
        n_left = max(len(self.residual) - self.directions.shape[1], 1)
        return float(n_left / max(kurtosis / constants.MAX_PLAIN_KURTOSIS, 1) ** 0.5)

    def follows_neighbours(self) -> bool:
        """Tell whether rows with like inputs have residuals of like sign, as they do under any smooth misfit."""
        signs = np.sign(self.residual[: len(self.sample.nearest_rows)])
        return bool(signs @ signs[self.sample.nearest_rows] > constants.NEIGHBOUR_EVIDENCE * len(signs) ** 0.5)

    def screen(self, features: Features, derivative: np.ndarray) -> Screened:
        dtype, size = features.values.dtype, np.abs(derivative).max() + TINY
        derivative = derivative / size
        derivative = np.where(np.abs(derivative) > constants.MIN_SINGLE_PRECISION, derivative, 0)
        products = features.values @ (derivative[:, None] * self._columns).astype(dtype)
        whole = features.squares @ (derivative**2).astype(dtype)
        new = whole - np.einsum("ij,ij->i", products[:, :-1], products[:, :-1])
        is_new = new > constants.MIN_NOVELTY_OVER_ROUNDING * np.finfo(dtype).eps * whole
        slopes = np.where(is_new, products[:, -1] / new, 0).astype(float)
        self.sample.work.done += constants.work_of_screening(features.values.nbytes, self._columns.shape[1])
        return Screened(np.minimum(slopes * products[:, -1], 1), slopes * self.loss**0.5 / size / features.sizes)

    def screen_powers(self, bank: Bank, derivative: np.ndarray) -> ScreenedPowers:
        """Screen factors with their usual powers, at the best scale between each piece and the next.

        Smooth shapes are so alike that only one with the right scale and power stands out from the others.
        """
        features = bank.as_factors
        products = features.values @ (derivative[:, None] * self._columns) * features.sizes[:, None]
        old, overlap = products[:, :-1], products[:, -1:] / self.loss**0.5
        whole = features.squares @ derivative**2 * features.sizes**2
        own = (whole - np.einsum("ij,ij->i", old, old))[:, None] / self.loss
        with_next = features.neighbours @ derivative**2 * features.sizes[:-1] * features.sizes[1:]
        with_next = (with_next - np.einsum("ij,ij->i", old[:-1], old[1:]))[:, None] / self.loss
        self.sample.work.done += 2 * constants.work_of_screening(features.values.nbytes, self._columns.shape[1])

        powers = np.where(bank.is_exponential[:, None], overlap / own, bank.usual_powers)[:-1]
        shares = 2 * powers * overlap[:-1] - powers**2 * own[:-1]
        slope = powers * (overlap[1:] - overlap[:-1]) - powers**2 * (with_next - own[:-1])
        curvature = powers**2 * (own[1:] + own[:-1] - 2 * with_next)
        steps = np.nan_to_num(slope / curvature).clip(0, 1) * (bank.is_near_next & ~bank.is_exponential[:-1])[:, None]
        shares = np.nan_to_num(shares + 2 * steps * slope - steps**2 * curvature, posinf=0).clip(0, 1)
        return ScreenedPowers(shares, powers, steps)

    def hessian(self, derivative: np.ndarray) -> np.ndarray | None:
        """Return how the residual bends with the inputs' standardized logarithms, if there are rows enough to tell."""
        sample = self.sample
        first, second = np.triu_indices(sample.n_inputs)
        if sample.n_inputs < 2 or constants.ROWS_PER_CURVATURE * (len(first) + self.directions.shape[1]) > len(sample):
            return None
        logs = sample.finite_logs / sample.inputs.encoding.spread[:, None]
        quadratics = self._unexplained(logs[first] * logs[second] * (derivative / np.abs(derivative).max()))
        gram = np.nan_to_num(quadratics @ quadratics.T)
        gram += (constants.HESSIAN_RIDGE * gram.trace() + TINY) * np.eye(len(gram))
        hessian = np.zeros((sample.n_inputs, sample.n_inputs))
        hessian[first, second] = np.linalg.solve(gram, np.nan_to_num(quadratics @ self.residual))
        return np.nan_to_num(hessian + hessian.T)

    def curved_directions(self, derivative: np.ndarray) -> list[np.ndarray]:
        """Return whole exponents for the product of powers along which the residual bends most.

        A factor f(∏xᵇ) adds a multiple of b·bᵀ to the Hessian of log y by log x. So the leading eigenvector of the
        residual's Hessian points to its argument, however many inputs that has.
        """
        hessian = self.hessian(derivative)
        if hessian is None:
            return []
        curvatures, vectors = np.linalg.eigh(hessian)
        leading = vectors[:, np.abs(curvatures).argmax()] / self.sample.inputs.encoding.spread
        return [np.round(largest * leading / np.abs(leading).max()) for largest in (1, 2)]
