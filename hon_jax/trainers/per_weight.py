"""A learning rate for each weight."""

from typing import NamedTuple

import jax.numpy as jnp

from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import setting
from hon_jax.trainers.base import Trainer, choose, usable


class State(NamedTuple):
    weights: Array
    loss: Array
    slope: Array
    rates: Array
    turn: Array


class PerWeightRates(Trainer):
    """Alters one weight at a time by -η·∂E/∂w, keeps that only if the error falls, and adapts that weight's η."""

    name = "per_weight"

    learning_rate: float = setting(0.1, "Every weight's first η.", gt=0)
    increase: float = setting(1.2, "What η is multiplied by after a change that is kept.", ge=1)
    decrease: float = setting(0.8, "What η is multiplied by after one that is not.", gt=0, le=1)

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        return State(starts[0], jnp.inf, 0 * starts[0], jnp.full_like(starts[0], self.learning_rate), 0)

    def step(self, key: Array, objective: Objective, state: State) -> State:
        chosen = jnp.arange(objective.size) == state.turn
        change = jnp.where(chosen, jnp.clip(state.rates * state.slope, -1, 1), 0)
        trial = objective.clip(state.weights - change)
        (loss,), (slope,) = objective.gradient(trial[None])
        fell = (loss < state.loss) & usable(loss, slope)
        # A start that overflows is halved until it does not.
        old = jnp.where(jnp.isfinite(state.loss), state.weights, state.weights / 2), state.loss, state.slope
        adapted = jnp.clip(state.rates * jnp.where(fell, self.increase, self.decrease), 1e-12, 1e12)
        rates = jnp.where(change != 0, adapted, state.rates)
        return State(*choose(fell, (trial, loss, slope), old), rates, (state.turn + 1) % objective.size)  # type: ignore[call-arg]

    def candidates(self, state: State) -> Array:
        return state.weights[None]
