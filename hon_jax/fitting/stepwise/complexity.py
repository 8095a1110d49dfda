"""The complexity penalty of an empirical formula.

No exponent was searched for, so as for a linear model only the inputs are a choice. The best of m inputs that explain
nothing gains about 2·log m, and that is the price of choosing one (Foster and George's risk inflation criterion).
"""

import math

from hon_jax.fitting.layered.constants import FUNCTION_PENALTIES
from hon_jax.fitting.layered.descent import Fitted
from hon_jax.fitting.layered.expression import Expression, Term, n_terms
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.search.complexity import small_sample_correction
from hon_jax.fitting.search.constants import TERM_PENALTY


def criterion(fitted: Fitted, sample: LeastSquares) -> float:
    """Return the information criterion. Lower is better."""
    return sample.deviance(fitted.loss) + complexity(fitted.expression, sample)


def complexity(expression: Expression, sample: LeastSquares) -> float:
    of_terms = sum(term_penalty(term, sample) for term in expression)
    return of_terms + small_sample_correction(float(sample.weights.sum()), n_terms(expression))


def term_penalty(term: Term, sample: LeastSquares) -> float:
    """Return the penalty of a term with all that it holds."""
    n_inputs_chosen = sum(map(bool, term.exponents))
    penalty = sample.number_penalty + 2 * math.log(sample.n_inputs) * n_inputs_chosen
    for unit in term.units:
        penalty += TERM_PENALTY + FUNCTION_PENALTIES[unit.function]
        penalty += sum(term_penalty(inner, sample) for inner in unit.terms)
    return penalty
