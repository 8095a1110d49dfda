"""L-SHADE (Tanabe and Fukunaga, 2014)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import Whole, setting
from hon_jax.trainers.base import MOST_MEMBERS, Trainer, init_scale
from hon_jax.trainers.evolution import binomial_crossover, distinct_others, index_below

FEWEST = 4


class State(NamedTuple):
    members: Array
    """Sorted by loss. Only the first `alive` count; shapes cannot shrink in a compiled loop."""
    losses: Array
    alive: Array
    archive: Array
    archived: Array
    history: Array
    """Slots × (F, crossover rate)."""
    generation: Array


class LSHADE(Trainer):
    """Adaptive DE: current-to-pbest/1 with an archive, F and CR learnt from successes, and a shrinking population."""

    name = "l_shade"

    init_scale: float = init_scale(2.0)
    population: Whole = setting(30, "The first population. It falls to 4.", ge=FEWEST, le=MOST_MEMBERS)
    history: Whole = setting(6, "Generations whose successful settings are remembered.", ge=1, le=1000)
    best_share: float = setting(0.2, "p: a mutant is drawn towards one of this share of the best.", gt=0, le=1)

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        losses, history = jnp.full_like(starts[:, 0], jnp.inf), jnp.full((self.history, 2), 0.5, starts.dtype)
        return State(starts, losses, len(starts), starts, 0, history, 0)

    def step(self, key: Array, objective: Objective, state: State) -> State:
        members, most = state.members, len(state.members)
        draws = jax.random.uniform(key, (most, objective.size + 8), objective.dtype)
        slot, for_weight, for_rate, for_best, for_archive, *for_others = draws[:, -7:].T
        mean_weight, mean_rate = state.history[index_below(slot, self.history)].T
        # A Cauchy draw, given that it is positive.
        angle = -jnp.arctan(mean_weight / 0.1)
        weight = jnp.clip(mean_weight + 0.1 * jnp.tan(angle + for_weight * (jnp.pi / 2 - angle)), 1e-6, 1)
        rate = jnp.clip(mean_rate + 0.1 * jax.scipy.special.ndtri(for_rate), 0, 1)

        leader = index_below(for_best, jnp.maximum(self.best_share * state.alive, 2).astype("int32"))
        a, b = distinct_others(jnp.stack(for_others), state.alive)
        stored = jnp.minimum(state.archived, state.alive)
        pick = index_below(for_archive, state.alive + stored)
        other = jnp.where((pick < stored)[:, None], state.archive[(state.archived - 1 - pick) % most], members[b])
        mutants = members + weight[:, None] * (members[leader] - members + members[a] - other)
        trials = binomial_crossover(draws, rate[:, None], mutants, members)
        trials = objective.clip(jnp.where(state.generation == 0, members, trials))
        losses = objective.loss(trials, state.alive)

        won = (losses < state.losses) & jnp.isfinite(state.losses)
        gain = jnp.where(won, state.losses - losses, 0)
        tried, gain = jnp.stack([weight, rate]), gain / gain.max()
        lehmer = tried**2 @ gain / (tried @ gain)
        slot = state.generation % self.history
        history = state.history.at[slot].set(jnp.where(jnp.isfinite(lehmer), lehmer, state.history[slot]))
        archive = state.archive.at[jnp.where(won, (state.archived + jnp.cumsum(won) - 1) % most, most)].set(
            members, mode="drop"
        )

        rank = jnp.arange(most)
        members = jnp.where(((losses <= state.losses) & (rank < state.alive))[:, None], trials, members)
        losses = jnp.minimum(losses, state.losses)
        order, alive = (
            jnp.argsort(losses),
            jnp.rint(most + (FEWEST - most) * objective.progress).astype("int32"),
        )
        losses = jnp.where(rank < alive, losses[order], jnp.inf)
        return State(members[order], losses, alive, archive, state.archived + won.sum(), history, state.generation + 1)

    def candidates(self, state: State) -> Array:
        return state.members
