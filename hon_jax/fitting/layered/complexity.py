"""The complexity penalty of a layered expression. It extends that of `search.complexity` to inner units.

Here a coefficient may be a textbook constant, and a common factor is paid for once. A sum of power products is priced
by these rules too when the two are compared, so that neither gains from having rules of its own.
"""

import math
from collections import Counter
from itertools import pairwise

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.descent import Fitted
from hon_jax.fitting.layered.expression import (
    BARE,
    Expression,
    Unit,
    all_exponents,
    all_terms,
    all_units,
    makes_a_power,
    n_functions,
    n_terms,
)
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.numbers import (
    EXPONENT_PENALTIES,
    HIGH_POWER_PENALTY,
    constant_of,
    is_irregular,
    is_simple_exponent,
)
from hon_jax.fitting.search.complexity import small_sample_correction
from hon_jax.fitting.search.constants import MAX_SIMPLE_VALUE, TERM_PENALTY
from hon_jax.models.law import COEFFICIENT, Law


def criterion(fitted: Fitted, sample: LeastSquares) -> float:
    """Return the information criterion. Lower is better."""
    if not math.isfinite(fitted.loss):
        return math.inf
    return sample.deviance(fitted.loss) + complexity(fitted.expression, sample)


def complexity(expression: Expression, sample: LeastSquares) -> float:
    n_numbers = sum(
        (constant_of(term.coefficient) is None)
        + sum(not is_simple_exponent(each) for each in (*term.exponents, *(unit.exponent for unit in term.units)))
        + len(term.units)  # The choice of a function bends a formula as a number does.
        for _, term in all_terms(expression)
    )
    saved = _n_repeated(expression) * max(sample.number_penalty - constants.REPEATED_NUMBER_PENALTY, 0)
    return _of_sum(expression, sample) - saved + small_sample_correction(float(sample.weights.sum()), n_numbers)


def _n_repeated(expression: Expression) -> int:
    """Count the fitted coefficients that have the size of another, as the two rates of exp(k·t) - exp(-k·t) do."""
    sizes = sorted(abs(term.coefficient) for _, term in all_terms(expression) if constant_of(term.coefficient) is None)
    return sum(larger < (1 + constants.SAME_SIZE) * smaller for smaller, larger in pairwise(sizes))


def n_irregularities(expression: Expression) -> int:
    """Count the functions and the different irregular exponents, with which a search can imitate anything."""
    irregular = {round(abs(each), 1) for each in all_exponents(expression) if is_irregular(each)}
    return len(irregular) + n_functions(expression)


def expected_complexity(expression: Expression) -> float:
    """Guess what an expression will cost once it has been rounded."""
    n_irregular = sum(abs(each - round(2 * each) / 2) > constants.NEAR_HALF / 2 for each in all_exponents(expression))
    of_functions = sum(constants.FUNCTION_PENALTIES[unit.function] for _, unit in all_units(expression))
    of_terms = constants.PENALTY_OF_UNROUNDED_TERM * n_terms(expression)
    return of_terms + of_functions + constants.PENALTY_OF_IRREGULAR_EXPONENT * n_irregular


def complexity_of_law(law: Law, sample: LeastSquares) -> float:
    """Return the penalty of a sum of power products, which may have levels and inputs that the sample lacks."""
    numbers = [value for term in law.terms for name, value in term.numbers.items() if name != COEFFICIENT]
    of_coefficients = sample.number_penalty * (len(law.terms) + bool(law.bias))
    n_fitted = len(law.terms) + bool(law.bias) + sum(not is_simple_exponent(each) for each in numbers)
    of_size = of_coefficients + small_sample_correction(float(sample.weights.sum()), n_fitted)
    if all(each == 1 for each in numbers) and len(numbers) == len(law.terms):  # No search went into a linear model.
        return of_size + TERM_PENALTY + len(numbers) * choice_penalty(sample)
    of_powers = sum(choice_penalty(sample) + exponent_penalty(each, sample) for each in numbers)
    return of_size + TERM_PENALTY * len(law.terms) + of_powers


def exponent_penalty(exponent: float, sample: LeastSquares, keeps_sign: bool | None = None) -> float:
    """Return the penalty for an exponent's value. `keeps_sign` is None for a base that has one sign."""
    as_fitted = sample.number_penalty + constants.FITTED_EXPONENT_PENALTY
    penalty = min(EXPONENT_PENALTIES.get(exponent, as_fitted), as_fitted)
    # A steeper power is likelier to imitate an exponential.
    penalty += HIGH_POWER_PENALTY * max(0, abs(exponent) - MAX_SIMPLE_VALUE)
    is_plain = keeps_sign is None or exponent % 2 == keeps_sign
    return penalty if is_plain else penalty + constants.ABSOLUTE_VALUE_PENALTY


def coefficient_penalty(coefficient: float, sample: LeastSquares) -> float:
    constant = constant_of(coefficient)
    return sample.number_penalty if constant is None else min(constant.penalty, sample.number_penalty)


def choice_penalty(sample: LeastSquares) -> float:
    """Return the penalty for choosing one of the inputs."""
    return math.log(sample.n_inputs)


def _of_sum(terms: Expression, sample: LeastSquares) -> float:
    penalty = 0.0
    for term in terms:
        penalty += coefficient_penalty(term.coefficient, sample) + (0 if term.is_constant else TERM_PENALTY)
        penalty += sum(_of_unit(unit, sample) for unit in term.units)
    for position in range(sample.n_inputs):
        is_signed = position in sample.signed
        powers = Counter((term.exponents[position], position in term.signs) for term in terms)
        for (exponent, keeps_sign), count in powers.items():
            if exponent or keeps_sign:
                of_power = choice_penalty(sample) + exponent_penalty(
                    exponent, sample, keeps_sign if is_signed else None
                )
                penalty += of_power * (1 if count == len(terms) else count)  # A common factor is written once.
    return penalty


def _of_unit(unit: Unit, sample: LeastSquares) -> float:
    of_exponent = exponent_penalty(unit.exponent, sample, unit.keeps_sign if unit.has_both_signs else None)
    of_function = constants.FUNCTION_PENALTIES[unit.function]
    if unit.function != BARE and unit.exponent != 1:
        of_function += constants.RAISED_FUNCTION_PENALTY
    inside = {inner.function for _, inner in all_units(unit.terms) if not makes_a_power(unit, inner)}
    if unit.function != BARE and inside - {BARE}:
        of_function += constants.NESTED_FUNCTION_PENALTY
    return of_function + of_exponent + _of_sum(unit.terms, sample)
