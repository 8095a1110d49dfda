"""Taking from an empirical formula what later terms have made needless."""

from collections.abc import Iterator

import numpy as np

from hon_jax.fitting.layered.algebra import tidied
from hon_jax.fitting.layered.constants import CHECK_STEPS, FIRST_SHARE_OF_TERM
from hon_jax.fitting.layered.descent import Fitted, descend
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free, evaluate
from hon_jax.fitting.layered.expression import Expression, Term, all_terms, with_terms_at
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.rounding import covariance_of
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.complexity import criterion, term_penalty


def pruned(fitted: Fitted, sample: LeastSquares, *, keeps_constants: bool) -> Fitted:
    """Drop monomials, the weakest first, for as long as that lowers the criterion."""
    for start in _without_a_weak_monomial(fitted, sample, keeps_constants):
        smaller = descend(start, sample, Free.COEFFICIENTS, CHECK_STEPS)
        if criterion(smaller, sample) < criterion(fitted, sample):
            return pruned(smaller, sample, keeps_constants=keeps_constants)
    return fitted


def _without_a_weak_monomial(fitted: Fitted, sample: LeastSquares, keeps_constants: bool) -> Iterator[Expression]:
    """The covariance predicts what the loss of a term costs, and how the other coefficients make up for it."""
    evaluator = ExpressionEvaluator(fitted.expression, sample, Free.COEFFICIENTS)
    covariance, changes = covariance_of(evaluator), {}
    for k, term in enumerate(evaluator.terms[position] for position in evaluator.free):
        if not term.units and not (term.is_constant and keeps_constants):
            # A term's parameter is its multiplier, which would fall from 1 to 0.
            rise = sample.deviance(fitted.loss + 1 / covariance[k, k]) - sample.deviance(fitted.loss)
            changes[k] = rise - term_penalty(term, sample)
    promising = sorted((k for k in changes if changes[k] < 0), key=changes.__getitem__)
    for k in promising[: constants.REMOVALS_TRIED]:
        parameters = evaluator.start.copy()
        parameters[evaluator.free] -= covariance[k] / covariance[k, k]
        if start := tidied(evaluator.expression(parameters)):
            yield start


def without_a_curve(expression: Expression, sample: LeastSquares) -> Iterator[Expression]:
    """Yield the formula with each curve dropped, or replaced by the line or the parabola that it may only imitate."""
    for path, term in all_terms(expression):
        if not term.units:
            continue
        values = evaluate((term,), sample)
        varying = [inner for inner in term.units[0].terms if not (inner.is_constant or inner.units)]
        replacements: list[list[Term]] = [[], varying]
        if len(varying) == 1 and sum(varying[0].exponents) == 1:
            replacements.append([*varying, varying[0].times(varying[0])])
        for monomials in replacements:
            small = [each.scaled(_small_multiple(each, values, sample)) for each in monomials]
            mean = Term.constant(float(values.mean()), sample.n_inputs)
            if start := tidied(with_terms_at(expression, path, mean, *small)):
                yield start


def _small_multiple(monomial: Term, beside: np.ndarray, sample: LeastSquares) -> float:
    return float(FIRST_SHARE_OF_TERM * beside.std() / np.abs(evaluate((monomial,), sample)).max())
