"""What counts as an error: a difference, a ratio, something between, or a wrong class."""

from typing import Protocol

import numpy as np

RESOLUTION = 1e-20  # a squared error this small, against the target's square, is rounding
SMALLEST_RATIO = 1e-3  # below it the logarithm goes on as a line, so that a wrong sign has a finite loss


class Likelihood(Protocol):
    name: str
    coefficient_scale: float  # how large a term is expected to be, at most, against the target

    def guess(self, y: np.ndarray) -> np.ndarray:
        """Fitted values to linearise about before there is a model."""

    def linearise(self, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray | float, np.ndarray]:
        """The slope and residual with which `(residual - slope * change)**2` follows the loss."""

    def losses(self, y: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """The loss of each row."""

    def floor_and_offset(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """The least variance, and the Jacobian term that makes deviances comparable."""


class Absolute:
    name = "absolute"
    coefficient_scale = 5.0

    def guess(self, y: np.ndarray) -> np.ndarray:
        return y

    def linearise(self, y: np.ndarray, fitted: np.ndarray) -> tuple[float, np.ndarray]:
        return 1.0, y - fitted

    def losses(self, y: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        return self.linearise(y, fitted)[1] ** 2

    def floor_and_offset(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return RESOLUTION * (float(np.average(y**2, weights=weights)) or 1.0), 0.0


class Relative:
    """Residuals of log y. The targets have been made positive."""

    name = "relative"
    coefficient_scale = 5.0
    handicap = 4.0  # it must win by 2 in log-likelihood

    def guess(self, y: np.ndarray) -> np.ndarray:
        return y

    def linearise(self, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope = 1 / np.maximum(fitted, SMALLEST_RATIO * y)
        return slope, np.log(y * slope) + (1 - fitted * slope)

    def losses(self, y: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        return self.linearise(y, fitted)[1] ** 2

    def floor_and_offset(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return RESOLUTION, 2 * float(weights @ np.log(y)) + self.handicap


class Root(Relative):
    """Residuals of √y: halfway between the two, as with counts."""

    name = "root"
    handicap = 20.0  # the two plainer accounts are preferred unless both are clearly wrong

    def linearise(self, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope = 1 / np.sqrt(np.maximum(fitted, SMALLEST_RATIO * y))
        return slope, 2 * np.sqrt(y) - 1 / slope - fitted * slope

    def floor_and_offset(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return RESOLUTION, float(weights @ np.log(y)) + self.handicap


class Logistic:
    """The formula is the log-odds of a target of 1 against one of -1."""

    name = "logistic"
    coefficient_scale = 20.0

    def guess(self, y: np.ndarray) -> np.ndarray:
        return y

    def linearise(self, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        doubt = 1 / (1 + np.exp(np.clip(y * fitted, -5, 60)))
        slope = np.sqrt(doubt * (1 - doubt))
        return slope, y * doubt / slope

    def losses(self, y: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        return 2 * np.logaddexp(0, -y * fitted)

    def floor_and_offset(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return 1.0, 0.0


ABSOLUTE, RELATIVE, ROOT, LOGISTIC = Absolute(), Relative(), Root(), Logistic()
