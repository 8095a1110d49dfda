"""The closed forms of which a short sum may be the series, as m + 0.85·m·t^2.5 is nearly that of m/√(1 - t²).

In much noise, dozens of formulas fit alike, and the search's screens cannot tell them apart. A law then stands out only
by having no fitted number inside. So the few such formulas in the ratio of two terms are all tried, on all rows.
"""

from collections.abc import Collection, Iterator
from itertools import combinations, product

import numpy as np

from hon_jax.fitting.layered.bank import POWERS_OF_SUMS
from hon_jax.fitting.layered.evaluator import evaluate
from hon_jax.fitting.layered.expression import BARE, FUNCTIONS, Expression, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.shapes import products_of_powers

MAX_TERMS = 3  # A longer sum shows enough of its law for the search.
MAX_LOSS_RISE = 25.0  # A closed form saves at most so much complexity, so it may fit so much worse.
MIN_SHARE_OF_EXPONENT = 0.3  # An input with a smaller share of the largest exponent is no part of the ratio.
MAX_OFFERED = 3


def closed_forms(series: Expression, sample: LeastSquares, functions: Collection[str]) -> list[Expression]:
    """Return the best products of whole powers and one unit without fitted numbers that fit nearly as well as a sum."""
    if len(series) > MAX_TERMS or any(term.units for term in series):
        return []
    exponents = np.array([term.exponents for term in series])
    fronts = products_of_powers(np.unique(exponents.round() + 0.0, axis=0), sample)
    ends = [exponents[0], exponents[0].round()] if len(series) == 1 else exponents
    directions = [_whole(first - second) for first, second in combinations(ends, 2) if (first != second).any()]
    if not directions:
        return []
    multiples = np.unique([multiple * each for each in directions for multiple in (1, -1, 2, -2)], axis=0)
    target = sample.y * sample.scale
    max_loss = np.sum((target - sample.scale * evaluate(series, sample)) ** 2) * np.exp(MAX_LOSS_RISE / sample.evidence)

    found = []
    for argument, values in zip(*products_of_powers(multiples, sample), strict=True):
        for unit, of_unit in _units(argument, values, functions):
            for front, of_front in zip(*fronts, strict=True):
                column = of_unit * of_front * sample.scale
                coefficient = float(column @ target / (column @ column))
                loss = target @ target - coefficient * (column @ target)
                if loss < max_loss and coefficient:
                    found.append((loss, (front.scaled(coefficient).with_units(unit),)))
    return [expression for _, expression in sorted(found, key=lambda each: each[0])[:MAX_OFFERED]]


def _whole(exponents: np.ndarray) -> np.ndarray:
    """Return the smallest whole exponents that are about in proportion to these."""
    sizes = np.abs(exponents)
    is_used = sizes > MIN_SHARE_OF_EXPONENT * sizes.max()
    return np.round(np.where(is_used, exponents, 0) / sizes[is_used].min()) + 0.0


def _units(argument: Term, t: np.ndarray, functions: Collection[str]) -> Iterator[tuple[Unit, np.ndarray]]:
    """Yield the usual powers of 1 ± t, exp(±t) and the common functions of t, each with its values."""
    one = Term.constant(1.0, len(argument.exponents))
    for sign, power in product((1.0, -1.0), POWERS_OF_SUMS.tolist()):
        if power != 1:
            yield Unit(BARE, (one, argument.scaled(sign)), power, keeps_sign=power % 2 != 0), (1 + sign * t) ** power
    for sign in (1.0, -1.0) if "exp" in functions else ():
        yield Unit("exp", (argument.scaled(sign),)), np.exp(sign * t)
    for function in sorted({"tanh", "asin", "sin"} & {*functions}):
        yield Unit(function, (argument,)), FUNCTIONS[function].value(t)
