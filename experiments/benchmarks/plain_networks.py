"""Each network with its default settings, as one would first write it in JAX: rows × inputs, and autodiff."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import jax.numpy as jnp
import numpy as np

import hon_jax as hon


def _products(x: Any, exponents: Any, distortion: Any) -> Any:
    return jnp.exp(jnp.log(jnp.abs(x)) @ exponents.T) * jnp.cos(jnp.pi * ((x < 0) @ exponents.T + distortion))


def _pairs(x: Any) -> Any:
    first, second = np.array(list(combinations(range(x.shape[1]), 2)), int).reshape(-1, 2).T
    return x[:, first] * x[:, second]


def _head(p: Any, features: Any, suffix: str = "") -> Any:
    return features @ p["weights" + suffix].T + p["bias" + suffix]


def _sums(p: Any, x: Any) -> Any:
    return jnp.einsum("pi,kji->pkj", x, p["factors"]) + p["thresholds"]


def _dedicated(p: Any, x: Any) -> Any:
    groups = _products(x, p["exponents"], p["distortion"]).reshape(len(x), *p["dedicated"].shape)
    return x @ p["direct"].T + (groups * p["dedicated"]).sum(2) + p["summing_bias"]


def _layered(p: Any, x: Any) -> Any:
    middle = _head(p, _products(x, p["exponents_1"], p["distortion_1"]), "_1")
    return _head(p, _products(middle, p["exponents"], p["distortion"]))


OUTPUTS = {
    "punn": lambda p, x: _head(p, _products(x, p["exponents"], p["distortion"])),
    "punn_dedicated": _dedicated,
    "punn_layered": _layered,
    "sigma_pi": lambda p, x: _head(p, jnp.c_[x, _pairs(x)]),
    "functional_link": lambda p, x: _head(p, jnp.c_[x, _pairs(x)]),
    "pi_sigma": lambda p, x: _sums(p, x).prod(2),
    "ridge_polynomial": lambda p, x: sum(part.prod(2) for part in jnp.split(_sums(p, x), [1, 3], 2)),
    "second_order": lambda p, x: _head(p, jnp.tanh(jnp.c_[x, x**2, _pairs(x)] @ p["full"].T + p["hidden_bias"])),
    "mlp": lambda p, x: _head(p, jnp.tanh(x @ p["hidden_weights"].T + p["hidden_bias"])),
    "rbf": lambda p, x: _head(p, jnp.exp(-(((x[:, None] - p["centres"]) / p["radii"]) ** 2).sum(2) / 2)),
}


def plain(network: hon.Network, inputs: int, outputs: int = 1) -> tuple[Callable[..., Any], int]:
    """The mse of a flat vector of weights on (x, y), and that vector's length."""
    layout = network.layout(inputs, outputs)

    def mse(weights: Any, x: Any, y: Any) -> Any:
        errors = OUTPUTS[network.name](layout.unflatten(weights), x) - y.reshape(len(y), -1)
        return jnp.nan_to_num(jnp.mean(errors**2), nan=jnp.inf, posinf=jnp.inf)

    return mse, layout.size
