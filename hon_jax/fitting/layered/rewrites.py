"""The formulas one step from a given one that need no screening: wrapped, or with a part less or plainer."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.algebra import raised
from hon_jax.fitting.layered.descent import descend
from hon_jax.fitting.layered.evaluator import Free, evaluate
from hon_jax.fitting.layered.expression import (
    BARE,
    Expression,
    Term,
    Unit,
    all_sums,
    all_terms,
    all_units,
    term_at,
    with_sum_at,
    with_terms_at,
    with_units_at,
)
from hon_jax.fitting.layered.least_squares import LeastSquares


def wrappings(expression: Expression, sample: LeastSquares, functions: frozenset[str]) -> Iterator[Expression]:
    """Yield the formula as the inside of a power or a function, refitted to what that inside would have to be."""
    views = list(starts.function_views(sample, functions - {"exp", "log"}))
    if len(expression) > 1:
        yield (Unit(BARE, expression, constants.FIRST_POWER_OF_A_SUM).alone(),)
        views += starts.power_views(sample)
    fitted = evaluate(expression, sample)
    for view in views:
        target, weights = view.sample.y, view.sample.scale**2
        factor = float((weights * target) @ fitted / ((weights * fitted) @ fitted))
        start = tuple(term.scaled(factor) for term in expression)
        inner = descend(start, view.sample, Free.ALL, constants.VIEW_STEPS)
        if np.isfinite(inner.loss):
            yield view.wrapped(inner.expression)


def reductions(expression: Expression, sample: LeastSquares) -> Iterator[Expression]:
    """Yield the formula without one of its terms or units. An early guess may be needless beside later ones."""
    for path, unit in all_units(expression):
        typical = float(np.median(evaluate((unit.alone(),), sample)))
        without = with_units_at(expression, path)
        yield with_terms_at(without, path[:-1], term_at(without, path[:-1]).scaled(typical))
    for path, _ in all_terms(expression):
        siblings = term_at(expression, path[:-2]).units[path[-2]].terms if len(path) > 1 else expression
        if len(siblings) > 1:
            yield with_terms_at(expression, path)


def straightenings(expression: Expression, sample: LeastSquares) -> Iterator[Expression]:
    """Yield the formula with a factor exp(t) replaced by its tangent, for each term t under an exponential.

    An exponential that hardly bends over the rows may only imitate a + b·t, which no added piece would mend.
    """
    for path, unit in all_units(expression):
        for position, term in enumerate(unit.terms if unit.function == "exp" else ()):
            t = evaluate((term,), sample)
            if np.ptp(t) < constants.MAX_RANGE_TO_STRAIGHTEN:
                middle, others = float(np.median(t)), with_terms_at(unit.terms, (position,))
                line = (Term.constant(1 - middle, sample.n_inputs), term)
                tangent = Unit(BARE, tuple(each.scaled(float(np.exp(middle))) for each in line))
                yield with_units_at(expression, path, tangent, *([unit._replace(terms=others)] if others else []))


def logarithms(expression: Expression, sample: LeastSquares) -> Iterator[Expression]:
    """Yield the formula with a logarithm for two terms that nearly cancel, since u - u·r ≈ -u·log r for r near 1."""
    for path, terms in all_sums(expression):
        for first, second in combinations(terms, 2):
            ratio = raised(first.with_units(), -1).times(second.with_units()).scaled(-1)
            if first.units != second.units or ratio.coefficient < 0 or ratio.signs or not any(ratio.exponents):
                continue
            logs = np.log(evaluate((ratio,), sample))
            if np.abs(logs).max() < constants.MAX_RANGE_TO_STRAIGHTEN:
                power = float(np.abs(ratio.exponents).max())
                logarithm = Unit("log", (raised(ratio, 1 / power),), has_both_signs=True).alone()
                merged = first.times(raised(ratio, 0.5)).times(logarithm).scaled(-power)
                others = [term for term in terms if term is not first and term is not second]
                yield with_sum_at(expression, path, (*others, merged))
