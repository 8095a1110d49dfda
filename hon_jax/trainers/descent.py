"""First-order descent on optax, shared by `gd`, `optax` and the sources' variants of the delta rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import Whole, setting
from hon_jax.trainers.base import MOST_MEMBERS, Trainer, choose, usable


class State(NamedTuple):
    weights: Array
    safe: Array
    """The last weights with a finite loss and gradient."""
    optimizer: Any


class Descent(Trainer):
    population: Whole = setting(1, "Starts that descend side by side, on one budget.", ge=1, le=MOST_MEMBERS)
    batch_size: Whole | None = setting(
        None,
        "Rows for each update; 1 is pattern by pattern. By default all. Each epoch ends with a loss.",
        ge=1,
    )

    @property
    def shares_steps(self) -> bool:
        return self.batch_size is None

    def transformation(self) -> Any:
        """An optax gradient transformation."""
        raise NotImplementedError

    def shaped(self, key: Array, objective: Objective, slope: Array) -> Array:
        """The gradient as the optimizer gets it."""
        return slope

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        return State(starts, jnp.zeros_like(starts), jax.vmap(self.transformation().init)(starts))

    def step(self, key: Array, objective: Objective, state: State) -> State:
        optimizer = self.transformation()

        def move(key: Array, member: State, loss: Array, slope: Array) -> State:
            change, memory = optimizer.update(
                self.shaped(key, objective, slope), member.optimizer, member.weights, value=loss
            )
            onward = State(objective.clip(member.weights + change), member.weights, memory)
            # An overflow is a bad candidate: go half the way back, and forget the momentum.
            halfway = jnp.where(jnp.isfinite(member.weights), member.weights / 2, 0) + member.safe / 2
            return choose(usable(loss, slope), onward, State(halfway, member.safe, optimizer.init(halfway)))

        def update(key: Array, state: State, gradient: Callable[[Array], tuple[Array, Array]]) -> State:
            return jax.vmap(move, (None, 0, 0, 0))(key, state, *gradient(state.weights))

        if self.batch_size is None:
            return update(key, state, objective.gradient)
        state = objective.epoch(key, self.batch_size, self.population, update, state)
        objective.loss(state.weights)
        return state

    def candidates(self, state: State) -> Array:
        return state.weights
