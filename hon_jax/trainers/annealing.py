"""Simulated annealing."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import Whole, setting
from hon_jax.trainers.base import MOST_MEMBERS, Trainer, init_scale

ACCEPTED_SHARE = 0.25  # each walker's reach adapts towards this


class State(NamedTuple):
    weights: Array
    loss: Array
    reach: Array


class Annealing(Trainer):
    """Simulated annealing: a worse point is taken with the chance exp(-ΔE/(T·|E|)), and T falls geometrically."""

    name = "annealing"

    init_scale: float = init_scale(0.1)
    population: Whole = setting(4, "Walkers, side by side on one budget.", ge=1, le=MOST_MEMBERS)
    temperature: float = setting(0.1, "The first T. It is relative to the loss, so it has no unit.", gt=0)
    final_temperature: float = setting(0.01, "T when the budget is spent.", gt=0)
    step_size: float = setting(1.0, "The first and largest spread of a move.", gt=0)

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        column = starts[:, :1]
        return State(starts, jnp.full_like(column, jnp.inf), jnp.full_like(column, self.step_size))

    def step(self, key: Array, objective: Objective, state: State) -> State:
        draws = jax.random.uniform(key, (self.population, objective.size + 1), objective.dtype)
        moves = (2 * draws[:, 1:] - 1) ** 3 * 2 * state.reach  # most weights move little, a few far
        trial = objective.clip(state.weights + jnp.where(objective.progress > 0, moves, 0))
        loss = objective.loss(trial)[:, None]
        temperature = self.temperature * (self.final_temperature / self.temperature) ** objective.progress
        taken = jnp.isinf(state.loss) | (loss - state.loss <= -temperature * abs(state.loss) * jnp.log1p(-draws[:, :1]))
        reach = jnp.minimum(state.reach * (1 + 0.1 * (taken - ACCEPTED_SHARE)), self.step_size)
        return State(jnp.where(taken, trial, state.weights), jnp.where(taken, loss, state.loss), reach)

    def candidates(self, state: State) -> Array:
        return state.weights[jnp.argsort(state.loss[:, 0])]
