"""Damped second-order methods: Levenberg-Marquardt, least squares for the output weights, and Newton."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import setting
from hon_jax.trainers.base import Trainer, choose, init_scale, usable

GIVE_UP = 1e10  # at this damping no step changes the weights any more


class Point(NamedTuple):
    weights: Array
    loss: Array
    slope: Array
    curvature: Array


class State(NamedTuple):
    point: Point
    trial: Array
    damping: Array
    rise: Array
    """What the damping is multiplied by if the trial fails; it doubles with each failure in a row."""


class Damped(Trainer):
    """Each step evaluates a trial, keeps it if the loss fell, and proposes the next."""

    damping: float = setting(10.0, "The first damping, relative to the curvature.", gt=0)

    def places(self, objective: Objective) -> np.ndarray:
        """The weights that move."""
        return np.arange(objective.size)

    def evaluate(self, objective: Objective, weights: Array) -> tuple[Array, Array, Array]:
        return objective.gauss_newton(weights, self.places(objective))

    def solve(self, point: Point, damping: Array) -> Array:
        """Marquardt's step, with a floor under the diagonal so that a dead weight takes no huge one."""
        diagonal = jnp.diag(point.curvature)
        scale = jax.lax.rsqrt(diagonal + 1e-4 * diagonal.mean() + jnp.finfo(diagonal.dtype).tiny)
        matrix = scale[:, None] * point.curvature * scale + damping * jnp.eye(len(scale), dtype=scale.dtype)
        return -scale * jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(matrix), True), scale * point.slope)

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        slope = jnp.zeros(len(self.places(objective)), starts.dtype)
        nowhere = Point(0 * starts[0], jnp.inf, slope, jnp.outer(slope, slope))
        return State(nowhere, starts[0], self.damping, 2.0)

    def step(self, key: Array, objective: Objective, state: State) -> State:
        trial = Point(state.trial, *self.evaluate(objective, state.trial))
        better = (trial.loss < state.point.loss) & usable(*trial[1:])
        point = choose(better, trial, state.point)
        started = jnp.isfinite(state.point.loss)
        damping = state.damping * jnp.where(started, jnp.where(better, 1 / 5, state.rise), 1)
        damping = jnp.clip(damping, jnp.finfo(damping.dtype).eps, GIVE_UP)
        change = self.solve(point, damping)
        gain = abs(point.slope @ change)  # below rounding, it is none
        flat = jnp.isfinite(point.loss) & (gain <= jnp.finfo(change.dtype).eps * abs(point.loss))
        damping = jnp.where(flat, GIVE_UP, damping)
        onward = point.weights.at[self.places(objective)].add(jnp.where(jnp.isfinite(change), change, 0))
        # A start that overflows is halved until it does not.
        proposed = objective.clip(jnp.where(jnp.isfinite(point.loss), onward, state.trial / 2))
        return State(point, proposed, damping, jnp.where(better | ~started, 2, jnp.minimum(2 * state.rise, 1e3)))

    def converged(self, state: State) -> Array:
        return state.damping >= GIVE_UP

    def candidates(self, state: State) -> Array:
        return state.point.weights[None]


class LM(Damped):
    """Levenberg-Marquardt: (JᵀJ + λ·diag JᵀJ)·Δw = -Jᵀe."""

    name = "lm"


class LeastSquares(Damped):
    """Solves for the output weights alone, and refines the solution while that lowers the error."""

    name = "least_squares"

    damping: float = setting(1e-12, "The first ridge, relative to the features' sizes.", gt=0)

    def places(self, objective: Objective) -> np.ndarray:
        return objective.head_places()


class Newton(Damped):
    """Damped Newton with the true Hessian: (|H| + λ)·Δw = -∇E, where |H| has H's eigenvalues made positive."""

    name = "newton"

    init_scale: float = init_scale(0.1)

    def evaluate(self, objective: Objective, weights: Array) -> tuple[Array, Array, Array]:
        return objective.hessian(weights)

    def solve(self, point: Point, damping: Array) -> Array:
        values, vectors = jnp.linalg.eigh(point.curvature)
        return -vectors @ (point.slope @ vectors / (abs(values) + damping * abs(values).mean()))
