"""The algebra of variable projection (Golub and Pereyra, with Kaufman's Jacobian).

A model `weights @ basis(parameters)` is linear in its weights, so they are solved exactly and
Levenberg-Marquardt searches the parameters alone. Every function takes the array library, `numpy` or
`jax.numpy`, as `xp`. Leading axes are batches, and patterns lie on the last axis.
"""

from typing import Any

import numpy as np

Array = Any


def solve(xp: Any, matrix: Array, right: Array) -> Array:
    """Solve a positive semidefinite system, whatever the scale of its rows and however alike they are."""
    limits = xp.finfo(matrix.dtype)
    diagonal = xp.abs(xp.diagonal(matrix, axis1=-2, axis2=-1))
    scale = xp.where(diagonal > limits.tiny, diagonal, 1)[..., None] ** -0.5
    jitter = 16 * limits.eps * xp.eye(matrix.shape[-1], dtype=matrix.dtype)
    matrix, right = scale * matrix * scale.mT + jitter, scale * right
    if xp is np:
        return scale * np.linalg.solve(matrix, right)
    from jax.scipy.linalg import cho_factor, cho_solve  # JAX's pivoting is a slow loop, and NumPy users load no JAX

    return scale * cho_solve(cho_factor(matrix, lower=True), right)


def eliminate(xp: Any, gram: Array, overlap: Array, square: Array) -> tuple[Array, Array]:
    """The curvature in the parameters once the weights follow them, and how the weights follow.

    With `slopes` the model's derivatives by its parameters, the arguments are `basis @ basis.T`,
    `basis @ slopes.T` and `slopes @ slopes.T`.
    """
    following = solve(xp, gram, overlap)
    return square - overlap.mT @ following, following


def damped_step(xp: Any, curvature: Array, descent: Array, damping: Array, free: Array) -> Array:
    """Levenberg's step in the `free` parameters. The damping is relative to their mean curvature."""
    curvature = xp.where(free[..., None] & free[..., None, :], curvature, 0)
    mean = xp.abs(xp.trace(curvature, axis1=-2, axis2=-1)) / xp.maximum(free.sum(-1), 1).astype(descent.dtype)
    added = (damping * mean)[..., None, None] * xp.eye(descent.shape[-1], dtype=descent.dtype)
    return solve(xp, curvature + added, xp.where(free, descent, 0)[..., None])[..., 0]


def next_damping(xp: Any, damping: Array, better: Array) -> Array:
    """Bolder after a step that helped, and more careful after one that did not."""
    return xp.where(better, damping / 5, xp.maximum(damping * 6, 1e-7))


def walsh(xp: Any, sums: Array) -> Array:
    """The Walsh-Hadamard transform of the last axis, whose length is a power of two.

    If entry p sums a quantity over the rows whose negative inputs are the bits of p, entry q of the
    result is that quantity's correlation with the product of the signs of the inputs in q.
    """
    for _ in range(sums.shape[-1].bit_length() - 1):
        even, odd = sums[..., ::2], sums[..., 1::2]
        sums = xp.concatenate([even + odd, even - odd], axis=-1)
    return sums
