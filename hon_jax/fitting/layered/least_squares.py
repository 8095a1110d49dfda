"""The rows on which layered formulas are tried, and the weight that the search gives to each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hon_jax.fitting.encoding import EncodedInputs
from hon_jax.fitting.layered import constants
from hon_jax.fitting.likelihoods import RESOLUTION


@dataclass
class Work:
    """A count of the arithmetic done, which ends a search at the same point on every machine.

    Its unit is about a microsecond on one core.
    """

    done: float = 0.0


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """A least-squares problem. Its loss is the mean of `(scale · (y - fitted))²`, which is 1 for a zero fit."""

    inputs: EncodedInputs
    y: np.ndarray
    weights: np.ndarray
    """Those of the table. Their sum is the number of observations."""
    scale: np.ndarray
    work: Work
    evidence: float
    """The number of observations for which the loss counts against the complexity."""
    number_penalty: float
    """The complexity of one fitted number."""
    known_noise: float = 0.0
    """The standard deviation of a row of weight 1, if the user knows it."""
    coarse_evidence: float = 0.0
    """So many more observations count while a fit is coarse."""
    loss_floor: float = 0.0
    """It is added to the loss in the deviance, so that gains which are small beside it count for little."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_inputs(self) -> int:
        return self.inputs.encoding.n_bases

    @cached_property
    def centres(self) -> np.ndarray:
        return np.array([base.centre for base in self.inputs.encoding.bases])

    @cached_property
    def signed(self) -> frozenset[int]:
        """The positions of the inputs that take both signs."""
        return frozenset(self.inputs.encoding.signed.tolist())

    @cached_property
    def is_narrow(self) -> np.ndarray:
        """Whether each input lies far from zero, as the minutes 100 to 120 do."""
        encoding = self.inputs.encoding
        return (encoding.spread < constants.NARROW_SPREAD) & ~encoding.has_zero

    @cached_property
    def finite_logs(self) -> np.ndarray:
        return self.inputs.with_finite_logs().logs

    @cached_property
    def values(self) -> np.ndarray:
        """The inputs themselves, as inputs × rows."""
        return np.array([self.inputs.columns[base.column] + base.shift for base in self.inputs.encoding.bases])

    @cached_property
    def nearest_rows(self) -> np.ndarray:
        """For each of the first rows, the other one among them whose inputs are most like its own in rank."""
        ranks = self.values[:, : constants.MAX_ROWS_WITH_NEIGHBOURS].argsort(axis=1).argsort(axis=1).astype(float)
        distances = (ranks**2).sum(axis=0) - 2 * ranks.T @ ranks
        np.fill_diagonal(distances, np.inf)
        return distances.argmin(axis=1)

    def sign_product(self, positions: frozenset[int]) -> np.ndarray:
        if positions not in self._sign_products:
            self._sign_products[positions] = np.where(self.values[sorted(positions)] < 0, -1.0, 1.0).prod(axis=0)
        return self._sign_products[positions]

    @cached_property
    def _sign_products(self) -> dict[frozenset[int], np.ndarray]:
        return {}

    def first(self, n_rows: int) -> Self:
        """Return the first rows, which are a random sample because the rows were shuffled."""
        return self if n_rows >= len(self) else self.take(np.arange(n_rows))

    def take(self, index: np.ndarray) -> Self:
        weights = self.weights[index]
        part = replace(self, inputs=self.inputs.take_rows(index), weights=weights, evidence=float(weights.sum()))
        return part.aiming_at(self.y[index], self.scale[index])

    def aiming_at(self, y: np.ndarray, scale: np.ndarray) -> Self:
        """Return the problem with other targets, and row factors in proportion to `scale`."""
        scale = scale / np.abs(scale * y).max()
        return replace(self, y=y, scale=scale / np.sqrt(np.mean((scale * y) ** 2)))

    def with_knee(self, knee: float) -> Self:
        """Count errors as absolute for targets below the knee, and as relative for those above it."""
        return self.aiming_at(self.y, np.sqrt(self.weights) / np.hypot(self.y, knee))

    def deviance(self, loss: float) -> float:
        coarse = np.log(loss + constants.COARSE_LOSS)
        return self.evidence * np.log(max(loss, RESOLUTION) + self.loss_floor) + self.coarse_evidence * coarse

    def evidence_at(self, loss: float) -> float:
        """Return the derivative of the deviance by the logarithm of the loss."""
        return self.evidence + self.coarse_evidence * loss / (loss + constants.COARSE_LOSS)


def knee_of_errors(y: np.ndarray, fitted: np.ndarray) -> float:
    """Return the size of target at which errors begin to grow with the target, judging by a fit.

    The errors of a wrong formula are mostly relative, and those of noise often absolute. So the errors where the fit
    is small give a floor, and those where it is large give a share, and the knee is where the two meet.
    """
    order = np.argsort(np.abs(fitted))
    sizes, errors = np.abs(fitted)[order], np.abs(y - fitted)[order]
    n_ends = max(len(y) // constants.ENDS_OF_THE_TARGETS, 2)
    floor = np.median(errors[:n_ends])
    share = np.median(errors[-n_ends:] / sizes[-n_ends:])
    knee = floor / np.fmin(share, constants.MAX_RELATIVE_ERROR)
    smallest = np.quantile(np.abs(y[y != 0]), constants.MIN_KNEE_QUANTILE)
    return float(np.fmin(np.fmax(knee, smallest), constants.MAX_KNEE * np.abs(y).max()))
