"""Solving the normal equations of least squares.

Their matrix is a Gram matrix: it holds the inner products of some terms, so it is positive semidefinite. Product
units make it hard to solve in two ways. Their sizes span many decades, so the matrix is first scaled to a diagonal of
ones. And two units can be nearly equal, so a tiny number, the *jitter*, is added to that diagonal.

Matrices lie on the last two axes, and any axes before them are a batch.
"""

from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hon_jax.numerics.arrays import ArrayT

if TYPE_CHECKING:
    import jax

FIRST_JITTER = 16  # It is a multiple of the dtype's precision, a little above the rounding error of a small matrix.
JITTER_GROWTH = 4


def solve(xp: ModuleType, matrix: ArrayT, right: ArrayT) -> ArrayT:
    """The solution of `matrix @ solution = right`, for a positive semidefinite matrix and a matrix `right`."""
    scale = unit_diagonal_scale(xp, matrix)
    scaled_matrix, scaled_right = scale * matrix * scale.mT, scale * right
    if xp is np:
        jitter = FIRST_JITTER * np.finfo(matrix.dtype).eps
        identity = np.eye(matrix.shape[-1], dtype=matrix.dtype)
        while True:
            try:
                return scale * xp.linalg.solve(scaled_matrix + jitter * identity, scaled_right)
            except np.linalg.LinAlgError:  # Rounding errors in the matrix have cancelled the jitter exactly.
                if jitter > 1:
                    raise
                jitter *= JITTER_GROWTH

    # JAX's general solver pivots in a slow loop, so there the matrix is factorized by Cholesky's method.
    from jax.scipy.linalg import cho_solve

    return scale * cho_solve((cholesky_with_jitter(xp.asarray(scaled_matrix)), True), scaled_right)


def unit_diagonal_scale(xp: ModuleType, matrix: ArrayT) -> ArrayT:
    """The column `scale` for which `scale * matrix * scale.mT` has a diagonal of ones. An empty row stays empty."""
    diagonal = xp.abs(xp.diagonal(matrix, axis1=-2, axis2=-1))
    return xp.where(diagonal > xp.finfo(matrix.dtype).tiny, diagonal, 1)[..., None] ** -0.5


class _Factorization(NamedTuple):
    jitter: "jax.Array"
    factor: "jax.Array"
    needs_retry: "jax.Array"


def cholesky_with_jitter(matrix: "jax.Array") -> "jax.Array":
    """The lower Cholesky factor of a matrix with a unit diagonal, with as little jitter as makes it positive definite.

    Rounding gives the Gram matrix of nearly collinear terms negative eigenvalues. They grow with the number of terms
    and of rows, so no fixed jitter is both large enough for every problem and harmless to the small ones.
    """
    import jax
    import jax.numpy as jnp

    identity = jnp.eye(matrix.shape[-1], dtype=matrix.dtype)
    can_succeed = jnp.isfinite(matrix).all(axis=(-2, -1), keepdims=True)

    def factorize(last: _Factorization) -> _Factorization:
        factor = jax.lax.linalg.cholesky(matrix + last.jitter * identity, symmetrize_input=False)
        failed = jnp.isnan(factor[..., -1:, -1:])  # JAX fills a factor that failed with NaN.
        retry = failed & can_succeed & (last.jitter < 1)
        return _Factorization(jnp.where(retry, JITTER_GROWTH * last.jitter, last.jitter), factor, retry.any())

    first_jitter = jnp.full(can_succeed.shape, FIRST_JITTER * jnp.finfo(matrix.dtype).eps, matrix.dtype)
    first = _Factorization(first_jitter, factor=matrix, needs_retry=jnp.array(True))
    return jax.lax.while_loop(lambda last: last.needs_retry, factorize, first).factor
