"""The rows that a search works on, and the candidate formulas that it moves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hon_jax.fitting.encoding import Columns, Encoding
from hon_jax.fitting.likelihoods import LOGISTIC, Likelihood

LOG_SWING = 1.0  # how far one input is expected to move a term's logarithm, for a standard deviation
LARGE_EXPONENT = 20.0
WALL = 0.3


class Terms(NamedTuple):
    """A sum of power products, or with a leading axis a batch of them. The bias is a term of zeros."""

    exponents: np.ndarray  # terms × bases
    free: np.ndarray  # which exponents are searched
    odd: np.ndarray  # terms × bases: whether the term takes the column's sign

    def take(self, index: Any) -> "Terms":
        return Terms(*(part[index] for part in self))

    @property
    def is_bias(self) -> np.ndarray:
        return ~((self.exponents != 0) | self.free | self.odd).any(-1)

    @property
    def units(self) -> int:
        return int((~self.is_bias).sum())

    @classmethod
    def bias(cls, bases: int) -> Self:
        return cls(np.zeros((1, bases)), np.zeros((1, bases), bool), np.zeros((1, bases), bool))

    @classmethod
    def join(cls, *parts: "Terms") -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Candidate(NamedTuple):
    """Terms with their best coefficients."""

    terms: Terms
    coefficients: np.ndarray
    fitted: np.ndarray
    loss: float
    merit: float  # -2 log posterior


@dataclass(frozen=True, eq=False)
class Sample:
    encoding: Encoding
    logs: np.ndarray  # bases × rows
    negative: np.ndarray  # signed bases × rows
    y: np.ndarray
    weights: np.ndarray  # their sum is the number of observations
    likelihood: Likelihood
    prior: float = 1.0  # the strength of the penalties on exponents and coefficients

    @classmethod
    def of(cls, encoding: Encoding, columns: Columns, y: np.ndarray, weights: np.ndarray, kind: Likelihood) -> Self:
        logs = np.empty((len(encoding.bases), len(y)))
        for row, base in zip(logs, encoding.bases, strict=True):
            row[:] = base.logs(columns)
        negative = np.array([columns[encoding.bases[j].column] < 0 for j in encoding.signed], bool)
        return cls(encoding, logs, negative.reshape(-1, len(y)), y, weights, kind)

    def rows(self, index: np.ndarray) -> Self:
        logs, negative = self.logs.take(index, 1), self.negative.take(index, 1)
        return replace(self, logs=logs, negative=negative, y=self.y[index], weights=self.weights[index])

    def at_most(self, size: int, random: np.random.Generator) -> Self:
        return self if len(self.y) <= size else self.rows(random.choice(len(self.y), size, replace=False))

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def root_weights(self) -> np.ndarray:
        return np.sqrt(self.weights)

    @cached_property
    def floor_and_offset(self) -> tuple[float, float]:
        return self.likelihood.floor_and_offset(self.y, self.weights)

    @cached_property
    def exponent_precision(self) -> np.ndarray:
        return self.prior * ((self.encoding.spread / LOG_SWING) ** 2 + LARGE_EXPONENT**-2)

    @property
    def coefficient_precision(self) -> float:
        return self.prior / self.likelihood.coefficient_scale**2

    def signs(self, odd: np.ndarray) -> np.ndarray | None:
        """Each term's sign on each row, or None if no term takes a sign."""
        if not odd.any():
            return None
        flips = odd[..., self.encoding.signed].astype(np.float32) @ self.negative.astype(np.float32)
        return 1 - 2 * (flips.astype(np.int8) & 1)

    def basis(self, exponents: np.ndarray, signs: np.ndarray | None) -> np.ndarray:
        values = exponents @ self.logs
        np.exp(values, out=values)
        return values if signs is None else np.multiply(values, signs, out=values)

    def variance(self, loss: Any) -> Any:
        if self.likelihood is LOGISTIC:
            return np.ones_like(loss)
        return np.maximum(loss / self.count, self.floor_and_offset[0])

    def is_exact(self, loss: Any) -> Any:
        return (self.likelihood is not LOGISTIC) & (loss <= self.count * self.floor_and_offset[0])

    def penalty(self, loss: Any, exponents: np.ndarray) -> np.ndarray:
        """For each term, a wide Gaussian prior on its exponents, and a wall against steepness in noise."""
        steepness = exponents**2 @ self.exponent_precision
        return steepness + self._wall(loss) * steepness**2

    def stiffness(self, loss: Any, exponents: np.ndarray) -> np.ndarray:
        """For each term, how many times harder than the Gaussian prior the penalty pulls."""
        return 1 + 2 * self._wall(loss) * (exponents**2 @ self.exponent_precision)

    def _wall(self, loss: Any) -> np.ndarray:
        """A term far steeper than the target fits a few noisy rows, and is wild on new ones."""
        unexplained = np.minimum(np.asarray(loss) / self.constant_loss, 1)[..., None]
        return WALL * self.count * unexplained**2 / self.target_steepness**2

    @cached_property
    def constant_loss(self) -> float:
        """About the loss of the best constant."""
        level = np.full_like(self.y, np.average(self.y, weights=self.weights))
        return float(self.likelihood.losses(self.y, level) @ self.weights) + 1e-300

    @cached_property
    def target_steepness(self) -> float:
        size = np.abs(self.y[self.y != 0])
        return 1 + float(np.log(size).var()) if len(size) else 1.0

    def merit(self, loss: Any, exponents: np.ndarray, coefficients: np.ndarray) -> Any:
        """The deviance with the noise at its likeliest, plus penalties that thus fade on precise data."""
        variance = self.variance(loss)
        deviance = self.count * np.log(variance) + loss / variance + self.floor_and_offset[1]
        penalty = self.penalty(loss, exponents).sum(-1) + self.coefficient_precision * (coefficients**2).sum(-1)
        return np.fmin(deviance + penalty, np.inf)  # NaN becomes infinite
