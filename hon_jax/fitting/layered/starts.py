"""Where a layered search begins, and the outer functions that it reaches by looking at the target in another way."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.algebra import raised
from hon_jax.fitting.layered.evaluator import evaluate
from hon_jax.fitting.layered.expression import BARE, WAVES, Expression, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.numerics.linear import solve
from hon_jax.numerics.signs import correlate_with_sign_products, inputs_in

USUAL_POWERS = {BARE: (0.5, 1.0, 1.5, 2.0, 3.0), **dict.fromkeys(WAVES, (1.0, 2.0, 4.0))}


def log_weights(sample: LeastSquares) -> np.ndarray:
    """Return the row factors under which errors of log|y| count as the sample's own errors do."""
    return sample.scale * np.abs(sample.y)


def product_of(units: tuple[Unit, ...], sample: LeastSquares, first_power: float | None = None) -> Expression | None:
    """Return the product of powers of the inputs and these units that best gives the target's size and sign.

    The logarithm of such a product is linear in all the exponents, so this needs no start and no descent. The units
    get usual powers.
    """
    plain_units = [unit._replace(exponent=1.0, keeps_sign=True, is_negative=False) for unit in units]
    values = np.reshape([evaluate((unit.alone(),), sample) for unit in plain_units], (-1, len(sample)))
    # An input can be a factor only if the target vanishes with it.
    weights, is_zero = log_weights(sample), sample.values == 0
    may_be_factor = (is_zero @ weights**2) <= constants.MAX_SHARE_AT_ZEROS * is_zero.sum(axis=1) * np.mean(weights**2)
    logs = np.vstack([np.log(np.abs(values)), sample.finite_logs[may_be_factor], np.log(np.abs(sample.y))])
    is_usable = np.isfinite(logs).all(axis=0) & ~is_zero[may_be_factor].any(axis=0) & (weights > 0)
    if is_usable.sum() <= len(logs) or not np.isfinite(values).all():
        return None
    logs, weights = logs[:, is_usable], weights[is_usable]
    means = logs @ weights**2 / (weights @ weights)
    centred = (logs - means[:, None]) * weights
    gram = np.nan_to_num(centred @ centred.T)

    signed = sorted(sample.signed)
    sign, takes_sign = _best_signs(np.vstack([values, sample.values[signed]]) < 0, sample)
    powers = np.zeros(len(logs) - 1)
    for k in range(len(units) + 1):  # Each unit's power is fixed in turn, and the later ones follow.
        powers[k:] = solve(np, gram[k:-1, k:-1], gram[k:-1, -1:] - gram[k:-1, :k] @ powers[:k, None])[:, 0]
        if k < len(units) and units[k].function != "exp":
            if k == 0 and first_power is not None:
                powers[k] = first_power
            has_both_signs = values[k].min() < 0 < values[k].max()
            powers[k] = usual_power(powers[k], units[k], takes_sign[k] if has_both_signs else None)
    exponents = np.zeros(sample.n_inputs)
    exponents[may_be_factor] = powers[len(units) :]
    exponents = np.maximum(exponents, sample.inputs.encoding.lower)
    size = np.exp(means[-1] - powers @ means[:-1] - exponents @ sample.centres)
    signs = frozenset(position for position, takes in zip(signed, takes_sign[len(units) :], strict=True) if takes)
    term = Term(float(sign * size), tuple(exponents.tolist()), signs)
    for unit, power, takes in zip(plain_units, powers.tolist(), takes_sign, strict=False):
        term = term.times(raised(unit.alone(), power, takes))
    return (term,)


def product_of_some(units: tuple[Unit, ...], sample: LeastSquares) -> Expression | None:
    """Take the units for further inputs of a power law, and return the product with those that it needs."""
    if not 0 < len(units) <= len(sample) / constants.ROWS_PER_FACTOR:
        return None
    sizes = np.abs([*(evaluate((unit.alone(),), sample) for unit in units), sample.y])
    *logs, target = np.log(sizes + (sizes == 0)) * log_weights(sample)
    others = np.vstack([np.ones(len(sample)), sample.finite_logs]) * log_weights(sample)
    powers = np.linalg.lstsq(np.vstack([logs, others]).T, target)[0][: len(units)]
    needed = tuple(unit for unit, power in zip(units, powers, strict=True) if abs(power) > constants.MIN_NEEDED_POWER)
    return product_of(needed, sample) if 0 < len(needed) <= constants.MAX_WAVE_FACTORS else None


def product_with(units: tuple[Unit, ...], sample: LeastSquares, new: Unit, power: float) -> Expression | None:
    return product_of((new, *units), sample, power)


def usual_power(fitted: float, unit: Unit, keeps_sign: bool | None = None) -> float:
    """Return the usual power of a unit that is nearest to a fitted one. `keeps_sign` is None if it has one sign."""
    if unit.function == "exp":
        return fitted
    sizes = USUAL_POWERS.get(unit.function, (1.0, 2.0))
    if keeps_sign is not None:
        sizes = (1.0, 3.0) if keeps_sign else (2.0, 4.0)
    return math.copysign(min(sizes, key=lambda size: abs(np.log(size / abs(np.float64(fitted))))), fitted)


def _best_signs(is_negative: np.ndarray, sample: LeastSquares) -> tuple[float, list[bool]]:
    """Return the overall sign, and the factors whose signs multiply to that of the target most often."""
    takes_sign = np.array(~is_negative.any(axis=1))
    varying = np.flatnonzero(~takes_sign & ~is_negative.all(axis=1))[-constants.MAX_SIGNED_FACTORS :]
    clue = np.sign(sample.y) * log_weights(sample) ** 2
    (agreements,) = correlate_with_sign_products(np, is_negative[varying], clue[None])
    best = np.abs(agreements).argmax()
    takes_sign[varying] = inputs_in(np, np.asarray(best), len(varying))
    return (-1.0 if agreements[best] < 0 else 1.0), takes_sign.tolist()


class View(NamedTuple):
    """The problem of the sum inside an outer function, and the way back to a formula for the target."""

    sample: LeastSquares
    wrapped: Callable[[Expression], Expression]
    function: str = BARE
    exponent: float = 1.0
    loss_ratio: float = 1.0
    """A loss in this view times this is about the loss of the target, and so comparable with those of other views."""

    @property
    def is_logarithm(self) -> bool:
        return self.function == "exp"

    def times(self, factor: Term) -> "View":
        """Return the view of a target that has this factor too."""
        return self._replace(wrapped=lambda terms: tuple(map(factor.times, self.wrapped(terms))))


def _view(
    sample: LeastSquares, inner: np.ndarray, slope: np.ndarray, function: str, exponent: float = 1.0
) -> Iterator[View]:
    """`slope` is the derivative of the target by the inner sum, so that errors keep their weights."""
    scale = sample.scale * np.abs(slope)
    is_usable = np.isfinite(inner) & np.isfinite(scale)
    if is_usable.mean() > constants.MIN_SHARE_IN_VIEW and (inner * scale)[is_usable].any():
        seen = sample.aiming_at(np.where(is_usable, inner, 0), np.where(is_usable, scale, 0))
        loss_ratio = float(np.mean(np.where(is_usable, inner * scale, 0) ** 2))
        yield View(seen, lambda terms: (Unit(function, terms, exponent).alone(),), function, exponent, loss_ratio)


def power_views(sample: LeastSquares) -> Iterator[View]:
    """Yield the target as the root or the reciprocal of a sum, as lengths and things in parallel are."""
    y = sample.y
    for exponent in (0.5, -1.0, -0.5):
        inner = np.sign(y) * np.abs(y) ** (1 / exponent)
        yield from _view(sample, inner, exponent * y / inner, BARE, exponent)


def function_views(sample: LeastSquares, functions: Collection[str]) -> Iterator[View]:
    """Yield the target as an exponential, a logarithm or an angle, where its range allows that."""
    y, slack = sample.y, constants.ANGLE_SLACK
    if "exp" in functions:
        yield from _view(sample, np.log(y), y, "exp")
    if "log" in functions and 1 < np.abs(y).max() < constants.MAX_LOGARITHM:
        yield from _view(sample, np.exp(y), np.exp(-y), "log")
    if "asin" in functions and constants.MIN_ANGLE < np.abs(y).max() < np.pi / 2 + slack:
        yield from _view(sample, np.sin(y), 1 / np.hypot(np.cos(y), slack), "asin")
    if "acos" in functions and y.min() > -slack and 1 < y.max() < np.pi + slack:
        yield from _view(sample, np.cos(y), 1 / np.hypot(np.sin(y), slack), "acos")
