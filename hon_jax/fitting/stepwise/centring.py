"""Measuring each input from a round number near its mean, and going back to its zero where that is shorter."""

import math
from itertools import count

import numpy as np

from hon_jax.fitting.encoding import is_far_from_zero
from hon_jax.fitting.layered.algebra import tidied, with_natural_signs
from hon_jax.fitting.layered.expression import Expression, Term, all_terms
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.table import prepared
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.stepwise import constants


def can_be_centred(values: np.ndarray) -> bool:
    limit = constants.MAX_SIZE_OF_AN_INPUT
    return bool(np.abs(values).max() < limit and np.ptp(values) > 1 / limit)


def centre_of(values: np.ndarray) -> float:
    """Return the roundest number near the mean that has some values above it."""
    if values.min() == 0 and len(np.unique(values)) == 2:  # A switch is plainest as it is.
        return 0.0
    mean, tolerance = float(values.mean()), constants.CENTRE_TOLERANCE * float(values.std())
    coarsest = -math.ceil(math.log10(abs(mean) + tolerance)) - 1  # This rounds the mean to zero.
    candidates = (round(mean, digits) for digits in count(coarsest))
    return next(each for each in candidates if abs(each - mean) <= tolerance and (each < values.max() or each == mean))


def centred(rows: TrainingRows, names: list[str]) -> LeastSquares:
    return prepared(rows, {name: centre_of(rows.columns[name]) for name in names}).sample


def as_shown(expression: Expression, sample: LeastSquares, rows: TrainingRows) -> tuple[Expression, LeastSquares]:
    """Return a formula of the centred `sample` as the user will see it, and a table of the `rows` with its inputs.

    An input that only stands in linear terms goes back to its own zero, since a constant takes up the difference.
    """
    terms = [term for _, term in all_terms(expression)]
    positions, origins, offsets = [], {}, []
    for position, base in enumerate(sample.inputs.encoding.bases):
        uses, values = [term for term in terms if term.exponents[position]], rows.columns[base.column]
        if uses:
            is_linear = all(sum(term.exponents) == 1 and not term.units for term in uses)
            is_near_zero = values.max() > 0 and not is_far_from_zero(values, constants.RANGES_TO_KEEP_A_CENTRE)
            positions.append(position)
            origins[base.column] = 0.0 if is_linear and is_near_zero else -base.shift
            offsets.append(origins[base.column] + base.shift)

    def moved(terms: Expression) -> Expression:
        new_terms = []
        for term in terms:
            exponents = tuple(term.exponents[position] for position in positions)
            units = tuple(unit._replace(terms=moved(unit.terms)) for unit in term.units)
            new_terms.append(Term(term.coefficient, exponents, units=units))
            new_terms.append(Term.constant(term.coefficient * float(np.dot(exponents, offsets)), len(positions)))
        return tuple(term for term in new_terms if term.coefficient)

    table = prepared(rows, origins).sample
    return tidied(with_natural_signs(moved(expression), table.signed)), table
