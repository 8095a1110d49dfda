"""Conjugate gradients and L-BFGS. Each step is one trial of a line search, so each trial is charged."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp

from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import Whole, setting
from hon_jax.trainers.base import Trainer, choose, init_scale, usable

SUFFICIENT_DECREASE = 1e-4
PATIENT_TRIALS, MOST_TRIALS = 6, 40


class End(NamedTuple):
    """A point on the line."""

    length: Array
    loss: Array
    descent: Array


class State(NamedTuple):
    weights: Array
    slope: Array
    direction: Array
    memory: Any
    origin: End
    near: End
    far: End
    length: Array
    trials: Array


class LineSearch(Trainer):
    """Looks along a direction for a point that meets the strong Wolfe conditions."""

    flatness: ClassVar[float]
    """The share of the first slope that may be left at an accepted point."""

    init_scale: float = init_scale(0.1)

    def first_memory(self, weights: Array) -> Any:
        return ()

    def turn(self, state: State, weights: Array, slope: Array) -> tuple[Array, Any]:
        """The next direction, scaled so that 1 is a good length to try, and the next memory."""
        raise NotImplementedError

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        nowhere, zero = End(0.0, jnp.inf, 0.0), 0 * starts[0]
        return State(starts[0], zero, zero, self.first_memory(zero), nowhere, nowhere, nowhere, 0.0, 0)

    def step(self, key: Array, objective: Objective, state: State) -> State:
        weights = objective.clip(state.weights + state.length * state.direction)
        (loss,), (slope,) = objective.gradient(weights[None])
        here, origin, started = (
            End(state.length, loss, slope @ state.direction),
            state.origin,
            jnp.isfinite(state.origin.loss),
        )
        lower = usable(loss, slope) & (loss < origin.loss + SUFFICIENT_DECREASE * state.length * origin.descent)
        flat = abs(here.descent) <= -self.flatness * origin.descent
        accepted = lower & (flat | ~started | (state.trials >= PATIENT_TRIALS))

        direction, memory = self.turn(state, weights, slope)
        downhill = -slope / (1 + jnp.linalg.norm(slope))
        direction = jnp.where(started & (slope @ direction < 0) & usable(0, direction), direction, downhill)
        start = End(0.0, loss, slope @ direction)
        moved = State(weights, slope, direction, memory, start, start, End(jnp.inf, jnp.inf, 0.0), 1.0, 0)

        short = lower & (here.descent < 0)
        near, far = choose(short, (here, state.far), (state.near, here))
        searching = state._replace(near=near, far=far, length=_next_length(near, far), trials=state.trials + 1)
        # A start that overflows is halved until it does not.
        return choose(accepted, moved, choose(started, searching, state._replace(weights=state.weights / 2)))

    def converged(self, state: State) -> Array:
        return state.trials >= MOST_TRIALS

    def candidates(self, state: State) -> Array:
        return state.weights[None]


def _next_length(near: End, far: End) -> Array:
    """The minimum of the parabola through both ends, kept inside them; without a far end, further out."""
    gap = far.length - near.length
    share = -near.descent * gap / (2 * (far.loss - near.loss - near.descent * gap))
    inside = near.length + gap * jnp.clip(jnp.nan_to_num(share), 0.1, 0.9)
    return jnp.where(jnp.isfinite(far.length), inside, 3 * near.length)


class ConjugateGradients(LineSearch):
    """Nonlinear conjugate gradients, by Polak and Ribière's rule."""

    name = "cg"
    flatness = 0.2

    def turn(self, state: State, weights: Array, slope: Array) -> tuple[Array, Any]:
        beta = jnp.maximum(slope @ (slope - state.slope) / (state.slope @ state.slope), 0)
        direction = beta * state.memory - slope
        # Expect the same first-order gain as on the last line.
        length = state.length * state.origin.descent / (slope @ direction)
        return length * direction, jnp.where(usable(0, direction) & (slope @ direction < 0), direction, -slope)

    def first_memory(self, weights: Array) -> Array:
        return weights


class LBFGS(LineSearch):
    """Limited-memory BFGS, with optax's two-loop recursion."""

    name = "lbfgs"
    flatness = 0.9

    memory: Whole = setting(10, "The number of past steps that shape the direction.", ge=1, le=1000)

    def _recursion(self) -> Any:
        import optax

        return optax.scale_by_lbfgs(self.memory)

    def first_memory(self, weights: Array) -> Any:
        return self._recursion().init(weights)

    def turn(self, state: State, weights: Array, slope: Array) -> tuple[Array, Any]:
        uphill, memory = self._recursion().update(slope, state.memory, weights)
        return -uphill, memory
