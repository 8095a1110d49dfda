"""What can be minimized, and the user's own loss as the simplest case."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hon_jax.errors import InputError
from hon_jax.networks.arithmetic import Array, Params
from hon_jax.networks.layout import Layout


class Score(NamedTuple):
    loss: Array
    """What trainers minimize. For a network it is the thesis's error, half the `mse`, or another cost."""
    mse: Array
    """What decides the best so far."""
    wrong: Array | None = None
    """The share of patterns in the wrong class, where that can stop a run."""


@dataclass(frozen=True)
class Loss:
    """The static part of an objective. Trainers search the `free` places of the layout's flat vector."""

    layout: Layout
    free: np.ndarray

    @property
    def key(self) -> Hashable:
        """Equal keys compile to the same code."""
        raise NotImplementedError

    @cached_property
    def _sources(self) -> Params:
        """For each weight, its place in the searched vector, or -1."""
        sources = np.full(self.layout.size, -1)
        sources[self.free] = np.arange(len(self.free))
        return self.layout.unflatten(sources)

    def places(self, group: str) -> np.ndarray:
        """In the group's shape: each weight's place in the searched vector, or -1 where it is held."""
        return self._sources[group]

    def params(self, weights: Array, fixed: Array) -> Params:
        """Named weights, from a searched vector and the flat vector that holds the fixed ones."""
        params = self.layout.unflatten(fixed)
        for name, source in self._sources.items():
            if source.size and source.min() >= 0:
                params[name] = weights[source.min() : source.max() + 1].reshape(source.shape)
            elif source.size and source.max() >= 0:
                params[name] = jnp.where(source >= 0, weights[np.maximum(source, 0)], params[name])
        return params

    def searched(self, params: Params) -> Array:
        """The reverse of `params`."""
        parts = [(params[name].ravel(), source.ravel() >= 0) for name, source in self._sources.items()]
        return jnp.concatenate([flat if free.all() else flat[free] for flat, free in parts if free.any()])

    def scores(self, members: Array, fixed: Array, data: Any) -> Score:
        raise NotImplementedError

    def gradients(self, members: Array, fixed: Array, data: Any) -> tuple[Score, Array]:
        raise NotImplementedError

    def hessian(self, weights: Array, fixed: Array, data: Any) -> tuple[Score, Array, Array]:
        raise NotImplementedError


@dataclass(frozen=True)
class UserLoss(Loss):
    """Any JAX function of any pytree."""

    function: Callable[[Any], Array]
    structure: Any

    @property
    def key(self) -> Hashable:
        return id(self.function), self.structure, self.layout

    def tree(self, params: Params) -> Any:
        return jax.tree.unflatten(self.structure, [params[name] for name, _ in self.layout.groups])

    def _value(self, weights: Array) -> Array:
        value = jnp.asarray(self.function(self.tree(self.layout.unflatten(weights))))
        if value.size != 1:
            raise InputError(f"the loss must return one number, not an array of the shape {value.shape}.")
        return value.reshape(()).astype(weights.dtype)

    def scores(self, members: Array, fixed: Array, data: Any) -> Score:
        values = jax.lax.map(self._value, members, batch_size=64)
        return Score(values, values)

    def gradients(self, members: Array, fixed: Array, data: Any) -> tuple[Score, Array]:
        values, slopes = jax.lax.map(jax.value_and_grad(self._value), members, batch_size=64)
        return Score(values, values), slopes

    def hessian(self, weights: Array, fixed: Array, data: Any) -> tuple[Score, Array, Array]:
        (value, slope), along = jax.linearize(jax.value_and_grad(self._value), weights)
        return Score(value, value), slope, jax.vmap(along)(jnp.eye(len(weights), dtype=weights.dtype))[1]
