"""Long sums of simple terms under an outer function, which growth by single steps would be slow to reach.

Seen through the inverse of the outer function, such a law is linear in the pool's products of powers. Those are so
alike that a greedy choice begins with wrong ones. So it goes on well past the length of a law, and then takes terms
away again, which leaves the right ones if they have all come in.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement, islice
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.bank import Features
from hon_jax.fitting.layered.expression import Expression, Term
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.separation import Separation
from hon_jax.fitting.layered.shapes import Arguments
from hon_jax.fitting.likelihoods import RESOLUTION
from hon_jax.fitting.search.constants import TINY
from hon_jax.numerics.selection import forward_selection, removal_costs


class Choice(NamedTuple):
    """The terms that a forward selection has chosen for one view."""

    view: starts.View
    terms: list[Term]
    columns: np.ndarray
    """The scaled values of those terms, and then of any that are always there."""
    loss: float


def long_sums(pool: Pool, separations: Iterable[Separation]) -> Iterator[Expression]:
    """Yield the best sums over all views of the target, under each separation."""
    views = [
        view
        for separation in separations
        for view in separation.views(pool)
        if not (view.is_logarithm and any(separation.powers))  # There every power is fitted anyway.
    ]
    choices = [_choice(view, pieces) for pieces in _dictionaries(pool) for view in views]
    choices.sort(key=lambda each: np.log(each.loss + RESOLUTION) + len(each.terms) * constants.GAIN_OF_ANY_TERM)
    for choice in choices[: constants.LONG_SUMS_THINNED]:
        if kept := thinned(choice):
            yield _expression(choice, kept)


def _dictionaries(pool: Pool) -> Iterator[Arguments]:
    """Yield quadratics, waves, their products, simple powers times squared differences, and many products."""
    n_inputs = pool.sample.n_inputs
    ones = np.vstack([np.zeros(n_inputs), np.eye(n_inputs)])
    quadratics = pool.products(np.array([a + b for a, b in combinations_with_replacement(ones, 2)]))
    yield quadratics
    if (waves := pool.waves).terms:
        yield pool.products(ones) + waves
        yield quadratics + waves.times(quadratics.first(constants.MAX_DICTIONARY_TERMS // len(waves.terms)))
    squares = pool.differences(2.0)
    simplest = pool.products(np.vstack([ones, -ones[1:], 2 * ones[1:], -2 * ones[1:]]))
    if 0 < len(squares.terms) * len(simplest.terms) <= constants.MAX_DICTIONARY_TERMS:
        yield simplest + squares.times(simplest)
    yield pool.monomials.first(constants.MAX_DICTIONARY_TERMS)


def _choice(view: starts.View, pieces: Arguments) -> Choice:
    sample = view.sample
    # Outside an exponential, the inputs' powers are further linear terms, and so is the coefficient.
    given = np.vstack([np.ones(len(sample)), sample.finite_logs])[: None if view.is_logarithm else 0] * sample.scale
    values = pieces.values * sample.scale
    max_terms = len(sample) // constants.ROWS_PER_LONG_SUM_TERM - len(given)
    if len(values) > max_terms:  # A dictionary that is small enough is taken whole, and then the law is sure to be in.
        max_terms = min(
            max_terms, constants.LONG_SUM_TERMS_PER_INPUT * (sample.n_inputs + 1), constants.MAX_LONG_SUM_TERMS
        )
    steps = forward_selection(
        Features(values).values, sample.y * sample.scale, given, constants.MIN_NEW_SHARE_OF_LONG_SUM_TERM
    )
    chosen, loss = list[int](), 1.0
    for step in islice(steps, max(max_terms, 0)):
        chosen, loss = step.chosen, step.unexplained / len(sample)
        if loss <= RESOLUTION:
            break
    sample.work.done += constants.work_of_selection(values.size, len(chosen))
    return Choice(view, [pieces.terms[k] for k in chosen], np.vstack([values[chosen], given]), loss * view.loss_ratio)


def coefficients_of(columns: np.ndarray, sample: LeastSquares) -> np.ndarray:
    """Solve for the coefficients of scaled columns, whose sizes may differ by many decades."""
    features = Features(columns)
    return np.linalg.lstsq(features.values.T, sample.y * sample.scale)[0] / features.sizes


def _expression(choice: Choice, kept: list[int]) -> Expression:
    view, sample = choice.view, choice.view.sample
    multiples = coefficients_of(choice.columns[[*kept, *range(len(choice.terms), len(choice.columns))]], sample)
    wrapped = view.wrapped(tuple(choice.terms[k].scaled(c) for k, c in zip(kept, multiples.tolist(), strict=False)))
    if not view.is_logarithm:
        return wrapped
    log_size, exponents = multiples[len(kept)], multiples[len(kept) + 1 :]
    exponents = np.where(sample.inputs.encoding.has_zero, 0, exponents)
    return (Term(float(np.exp(log_size - exponents @ sample.centres)), tuple(exponents.tolist())).times(wrapped[0]),)


def thinned(choice: Choice) -> list[int]:
    """Take away the least useful term again and again, and return the set with the best criterion."""
    sample, columns = choice.view.sample, Features(choice.columns).values
    target, given = sample.y * sample.scale, list(range(len(choice.terms), len(columns)))
    kept, best, lowest = list(range(len(choice.terms))), [], np.inf
    while kept:
        directions, triangle = np.linalg.qr(columns[kept + given].T)
        inverse, explained = np.linalg.inv(triangle + TINY * np.eye(len(triangle))), target @ directions
        loss = np.mean((target - directions @ explained) ** 2)
        criterion = sample.deviance(loss) + constants.PENALTY_OF_LONG_SUM_TERM * len(kept)
        # In one or two inputs, a long sum can imitate any smooth law.
        if criterion < lowest and len(kept) <= sample.n_inputs + constants.SPARE_LONG_SUM_TERMS:
            best, lowest = kept, criterion
        rises = removal_costs(np, inverse @ explained, inverse @ inverse.T)
        weakest = int(rises[: len(kept)].argmin())
        kept = kept[:weakest] + kept[weakest + 1 :]
    return best
