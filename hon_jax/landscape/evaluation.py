"""A network's error and its derivatives at any weights, outside the training loop."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from hon_jax.engine.devices import Device
from hon_jax.engine.program import ARCTAN, tracing_users_code
from hon_jax.engine.setup import Setup

POINTS_AT_ONCE = 1024  # every call takes so many, so that one compiled program serves any number
MAX_KEPT_LOSSES = 16


@lru_cache(MAX_KEPT_LOSSES)
def _shared_executables(key: Hashable) -> dict[str, Callable[..., Any]]:
    """Where evaluators of the same loss and shapes keep what they have compiled."""
    return {}


class ErrorFunction:
    """Errors are the thesis's, half the mse, in float64 and in the user's units. A point has all the weights."""

    def __init__(self, setup: Setup, device: Device) -> None:
        self._setup, self._device = setup, device
        shapes = repr(jax.tree.map(np.shape, setup.data))
        with device.computing_in("float64"):  # A search for minima makes thousands of calls on the same rows.
            self._constants = jax.device_put((setup.centre, setup.data))
        self._executables = {} if setup.loss.has_users_code else _shared_executables((setup.loss.key, shapes))

    def errors(self, coordinates: np.ndarray, to_weights: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The error at each row of coordinates. Only a block of them at a time is turned into full weights."""
        errors = []
        for first in range(0, len(coordinates), POINTS_AT_ONCE):
            block = np.resize(coordinates[first : first + POINTS_AT_ONCE], (POINTS_AT_ONCE, coordinates.shape[1]))
            errors.append(self._call("scores", to_weights(block)).loss)
        found = np.concatenate(errors)[: len(coordinates)]
        return np.where(np.isnan(found), np.inf, found) * self._setup.mse_unit

    def error_and_gradient(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        score, gradients = self._call("gradients", weights[None])
        return float(score.loss[0]) * self._setup.mse_unit, gradients[0] * self._setup.mse_unit

    def hessian(self, weights: np.ndarray) -> np.ndarray:
        return self._call("hessian", weights)[2] * self._setup.mse_unit

    def _call(self, method: str, points: np.ndarray) -> Any:
        loss, arguments = self._setup.loss, (points, *self._constants)
        with self._device.computing_in("float64"):
            if method not in self._executables:
                with tracing_users_code() if loss.has_users_code else nullcontext():
                    lowered = jax.jit(lambda *arguments: getattr(loss, method)(*arguments)).lower(*arguments)
                has_arctan = loss.has_users_code and ARCTAN in lowered.as_text()
                self._executables[method] = lowered.compile(self._device.compiler_options(loss, has_arctan=has_arctan))
            return jax.tree.map(np.asarray, self._executables[method](*arguments))
