"""Levenberg-Marquardt for one layered expression.

The search makes thousands of short descents on a few rows, each with another structure. So they cannot share a batch,
and they do without the priors, bounds and projection that make a step of `search.descent` several times as dear.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free, Pass
from hon_jax.fitting.layered.expression import Expression, n_terms
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.levenberg_marquardt import LevenbergMarquardt
from hon_jax.fitting.likelihoods import RESOLUTION
from hon_jax.fitting.search.constants import TINY


class Fitted(NamedTuple):
    expression: Expression
    loss: float
    """It is infinite if the expression has no value in some row."""

    @property
    def is_exact(self) -> bool:
        """Whether it must be the law. A long imitation can reach `RESOLUTION`, but hardly the last digits."""
        return self.loss <= (
            RESOLUTION if n_terms(self.expression) <= constants.SMALL_SIZE else constants.ROUNDING_LOSS
        )


class _Point(NamedTuple):
    parameters: np.ndarray
    values: Pass
    errors: np.ndarray
    objective: float


class _Model(NamedTuple):
    """The normal equations, in parameters that are divided by `scale` so that the curvature has a unit diagonal."""

    curvature: np.ndarray
    descent: np.ndarray
    scale: np.ndarray
    jacobian: np.ndarray


class _Descent(LevenbergMarquardt[_Point, _Model]):
    def __init__(self, evaluator: ExpressionEvaluator) -> None:
        self.evaluator, self.sample = evaluator, evaluator.sample
        self.identity = np.eye(len(evaluator.free))
        self.min_gain = min(constants.MIN_DEVIANCE_GAIN / self.sample.evidence, constants.MAX_NEGLIGIBLE_GAIN)
        self.n_flat_steps = 0 if len(evaluator.free) else constants.FLAT_STEPS
        self.work = constants.work_of_step(
            len(self.sample), len(evaluator.terms), len(evaluator.layers), len(evaluator.free)
        )
        self.sample.work.done += constants.STEPS_OF_SETTING_UP * self.work
        start = self._at(evaluator.start)
        evaluator.pivot_exponentials(start.values)
        super().__init__(start, constants.FIRST_DAMPING)

    @cached_property
    def stiffness(self) -> np.ndarray:
        """A step costs a share of the loss, or the numbers in a term that hardly matters yet would move far."""
        return np.diag(constants.TRUST * self.evaluator.nonlinearity(self.points.values))

    def _at(self, parameters: np.ndarray) -> _Point:
        values = self.evaluator.forward(parameters)
        errors = self.sample.scale * (self.sample.y - values.fitted)
        return _Point(parameters, values, errors, errors @ errors)

    def linearize(self) -> _Model:
        jacobian = self.evaluator.jacobian(self.points.parameters, self.points.values)
        curvature = jacobian @ jacobian.T + self.points.objective * self.stiffness
        scale = (curvature.diagonal() + TINY) ** -0.5
        curvature *= scale * scale[:, None]
        return _Model(curvature, scale * (jacobian @ self.points.errors), scale, jacobian)

    def trial(self) -> _Point:
        """Step, and if the valley has curved away, step back to its floor. That is geodesic acceleration."""
        self.sample.work.done += self.work
        model, now = self.model, self.points
        damped = model.curvature + max(float(self.damping), constants.MIN_DAMPING) * self.identity
        try:
            step = np.linalg.solve(damped, model.descent)
        except np.linalg.LinAlgError:  # The derivatives overflow.
            self.n_flat_steps = constants.FLAT_STEPS
            return now
        trial, expected_gain = self._moved(now, step), step @ model.descent
        if not expected_gain > self.min_gain * now.objective:
            self.n_flat_steps += 1
            self.damping /= constants.FLAT_DAMPING_FALL  # The damping may hide a gain along a weak direction.
        elif now.objective - trial.objective > constants.GOOD_GAIN_RATIO * expected_gain:
            self.damping /= constants.QUICK_DAMPING_FALL
        elif np.isfinite(trial.objective):
            self.sample.work.done += self.work / 2
            unexpected = trial.errors - now.errors + (model.scale * step) @ model.jacobian
            corrected = self._moved(trial, np.linalg.solve(damped, model.scale * (model.jacobian @ unexpected)))
            trial = corrected if corrected.objective < trial.objective else trial
        if not trial.objective < now.objective and not self.n_flat_steps:
            self.damping *= constants.QUICK_DAMPING_FALL
        return trial

    def _moved(self, point: _Point, step: np.ndarray) -> _Point:
        parameters = point.parameters.copy()
        parameters[self.evaluator.free] += self.model.scale * step
        return self._at(parameters)

    def has_settled(self) -> bool:
        has_stalled = self.n_flat_steps >= constants.FLAT_STEPS or self.damping > constants.MAX_DAMPING
        return bool(has_stalled or not constants.CONVERGED_LOSS * len(self.sample) < self.points.objective < np.inf)


def descend(expression: Expression, sample: LeastSquares, free: Free, max_steps: int) -> Fitted:
    """Move the free numbers until a step gains too little to change a comparison."""
    evaluator = ExpressionEvaluator(expression, sample, free)
    end = _Descent(evaluator).run(max_steps)
    sizes = np.abs(evaluator.coefficients(end.parameters))
    is_tame = np.abs(end.parameters[evaluator.first_power :]).max() <= constants.MAX_EXPONENT
    is_in_range = sizes.min() > 1 / constants.MAX_COEFFICIENT and sizes.max() < constants.MAX_COEFFICIENT
    if not (np.isfinite(end.objective) and is_tame and is_in_range):
        return Fitted(expression, np.inf)
    return Fitted(evaluator.expression(end.parameters, end.values), float(end.objective) / len(sample))
