"""The objective that a trainer is handed. It counts every evaluation and remembers the best."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import get_opaque_trace_state

from hon_jax.errors import InputError
from hon_jax.networks.arithmetic import Array
from hon_jax.networks.base import HEAD, Separable
from hon_jax.objective.loss import Loss, Score
from hon_jax.objective.network_loss import Data, NetworkLoss
from hon_jax.records import COUNTS, GRADIENT_COST


class Space(NamedTuple):
    """The numbers that say where to search. All but `fixed` are over the searched weights."""

    fixed: Array
    low: Array
    high: Array
    """First weights are drawn between `low` and `high`."""
    bounds: tuple[Array, Array] | None
    active: Array | None
    """In a growing network: 1 for the weights that exist so far. The others count as 0."""


class Tally(NamedTuple):
    counts: Array
    """The evaluations spent, then the raw `COUNTS`."""
    mse: Array
    weights: Array
    wrong: Array

    @property
    def spent(self) -> Array:
        return self.counts[0]


class Objective:
    """Lives for one traced `init` or `step`; call it directly there, not inside a `lax` loop or `vmap`.

    A member is a flat vector of `size` weights. A loss that is not finite comes back as +inf.
    """

    def __init__(self, loss: Loss, data: Any, space: Space, tally: Tally, progress: Array) -> None:
        self.definition, self.data, self.space, self.tally = loss, data, space, tally
        self.size, self.dtype = len(loss.free), space.low.dtype
        self.progress = progress
        """The share of this trainer's budget that is spent, for schedules."""
        self._trace = get_opaque_trace_state()
        self.most_cost = 0
        """What the calls so far can cost at most. The loop takes no step that could pass the budget."""

    def draw(self, key: Array, count: int) -> Array:
        """Members drawn as the first weights are."""
        low, high = self.space.low, self.space.high
        return low + (high - low) * jax.random.uniform(key, (count, self.size), self.dtype)

    def clip(self, members: Array) -> Array:
        """The nearest members within the bounds. Every evaluation does this too."""
        if self.space.bounds is not None:
            members = jax.lax.clamp(
                *(jnp.broadcast_to(a, members.shape) for a in (self.space.bounds[0], members, self.space.bounds[1]))
            )
        return self._of_active(members)

    def _of_active(self, vectors: Array) -> Array:
        return vectors if self.space.active is None else jnp.where(self.space.active > 0, vectors, 0)

    def loss(self, members: Array, count: Array | None = None) -> Array:
        """The loss of each member. With `count`, only so many are taken and charged; the others get +inf."""
        members = self.clip(members)
        score = self.definition.scores(members, self.space.fixed, self.data)
        if count is not None:
            score = jax.tree.map(lambda a: jnp.where(jnp.arange(len(members)) < count, a, jnp.inf), score)
        self.charge("losses", len(members), 1, count)
        return self.record(members, score)

    def gradient(self, members: Array) -> tuple[Array, Array]:
        """The loss and its gradient, for each member."""
        members = self.clip(members)
        score, slopes = self.definition.gradients(members, self.space.fixed, self.data)
        self.charge("gradients", len(members), GRADIENT_COST)
        return self.record(members, score), self._of_active(slopes)

    def hessian(self, weights: Array) -> tuple[Array, Array, Array]:
        """The loss, gradient and Hessian at one point."""
        weights = self.clip(weights)
        self._charge_by_weight("hessians", 0, GRADIENT_COST, np.arange(self.size))
        found = self.definition.hessian(weights, self.space.fixed, self.data)
        return self._second_order(weights, np.arange(self.size), *found)

    def gauss_newton(self, weights: Array, among: np.ndarray | None = None) -> tuple[Array, Array, Array]:
        """The loss, gradient and JᵀJ at one point, for all weights or those at the places `among`."""
        loss = self.network_loss("residuals")
        if loss.cost != "mse":
            raise InputError("it minimizes squared errors, so `cost` must be mse.")
        weights, among = self.clip(weights), np.arange(self.size) if among is None else among
        self._charge_by_weight("gauss_newton_steps", 1, 1, among)
        return self._second_order(weights, among, *loss.gauss_newton(weights, self.space.fixed, self.data, among))

    def _second_order(self, weights: Array, among: np.ndarray, score: Score, slope: Array, curvature: Array) -> Any:
        if self.space.active is not None:
            active = self.space.active[among]
            slope, curvature = slope * active, curvature * jnp.outer(active, active)
        return self.record(weights[None], jax.tree.map(lambda a: a[None], score))[0], slope, curvature

    def epoch(self, key: Array, batch_size: int, members: int, update: Callable[..., Any], carry: Any) -> Any:
        """One pass over the shuffled rows: `carry = update(key, carry, gradient)` for each mini-batch.

        `gradient(members)` gives that batch's losses and gradients, and may be called once.
        """
        loss, data = self.network_loss("mini-batches"), self.data
        real, size = data.share > 0, min(batch_size, len(data.share))
        order = jnp.argsort(jnp.where(real, jax.random.uniform(key, real.shape), 2))
        order = jnp.pad(order, (0, -len(order) % size))
        rows = real.sum(dtype="int32")

        def on_batch(index: Array, carry: Any) -> Any:
            chosen = jax.lax.dynamic_slice_in_dim(order, index * size, size)
            present = (index * size + jnp.arange(size) < rows).astype(self.dtype)
            prepared, targets = jax.tree.map(lambda a: a[..., chosen], (data.prepared, data.targets))
            batch = Data(prepared, targets, present / (present.sum() * len(targets)))

            def gradient(points: Array) -> tuple[Array, Array]:
                score, slopes = loss.gradients(self.clip(points), self.space.fixed, batch)
                return score.loss, self._of_active(slopes)

            return update(jax.random.fold_in(key, index), carry, gradient)

        self.charge("gradients", members, GRADIENT_COST)
        return jax.lax.fori_loop(np.int32(0), -(-rows // size), on_batch, carry)

    def network_loss(self, need: str) -> NetworkLoss:
        if not isinstance(self.definition, NetworkLoss):
            raise InputError(f"it needs {need}, which a network with data has and a plain loss has not.")
        return self.definition

    def head_places(self) -> np.ndarray:
        """Where the linear output weights and biases of a separable network stand among the searched ones."""
        loss = self.network_loss("a linear head")
        if not isinstance(loss.network, Separable):
            raise InputError("it needs a network whose outputs are weighted sums of features.")
        places = np.concatenate([loss.places(group).ravel() for group in HEAD])
        if places.max() < 0:
            raise InputError("it trains the output weights, and they are all fixed.")
        return places[places >= 0]

    def charge(self, kind: str, most: int, cost: int, count: Array | None = None) -> None:
        """Spend `cost` on each of `count` things of one of the `COUNTS`; `most` bounds a traced count."""
        if get_opaque_trace_state() != self._trace:
            raise InputError("call the objective directly in `step`, not inside a `lax` loop, `cond` or `vmap`.")
        self.most_cost += most * cost
        each = np.array([cost, *(name == kind for name in COUNTS)], "int32")
        self.tally = self.tally._replace(
            counts=self.tally.counts + each * (most if count is None else count.astype("int32"))
        )

    def _charge_by_weight(self, kind: str, base: int, each: int, among: np.ndarray) -> None:
        self.charge(kind, 1, base + each * len(among))
        if self.space.active is not None:  # weights that have not grown yet are not searched
            unborn = (self.space.active[among] == 0).sum(dtype="int32")
            self.tally = self.tally._replace(counts=self.tally.counts.at[0].add(-each * unborn))

    def record(self, members: Array, score: Score) -> Array:
        """Offer evaluated members as the best so far, and return their losses."""
        finite = jnp.isfinite(score.loss)
        mse = jnp.where(finite & jnp.isfinite(score.mse), score.mse, jnp.inf)
        top = jnp.argmin(mse) if len(members) > 1 else 0
        better, tally = mse[top] < self.tally.mse, self.tally
        self.tally = Tally(
            tally.counts,
            jnp.minimum(mse[top], tally.mse),
            jnp.where(better, members[top], tally.weights),
            tally.wrong if score.wrong is None else jnp.where(better, score.wrong[top], tally.wrong),
        )
        return jnp.where(finite, score.loss, jnp.inf)
