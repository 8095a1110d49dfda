"""Rewriting the winning expression as a textbook would have it, without changing its values."""

from collections.abc import Collection

import numpy as np

from hon_jax.fitting.layered.algebra import common_factor, negated, raised
from hon_jax.fitting.layered.expression import (
    BARE,
    WAVES,
    Expression,
    Term,
    Unit,
    all_units,
    term_at,
    with_sum_at,
    with_terms_at,
    with_units_at,
)
from hon_jax.fitting.layered.numbers import constant_of, is_simple_exponent


def with_shifts(expression: Expression) -> Expression:
    """Write each sum a + b·xⁿ as xⁿ + a/b, unless it is simple as it is. Its constant is then in the input's unit."""

    def rewritten(term: Term) -> Term:
        product = term.with_units()
        for unit in term.units:
            if (reciprocal := _reciprocal_beside_constant(unit)) is not None:
                unit = unit._replace(terms=tuple(map(raised(reciprocal, -1).times, unit.terms)))
                product = product.times(raised(reciprocal, unit.exponent, unit.keeps_sign))
            terms = sorted(with_shifts(unit.terms), key=lambda each: each.is_constant)
            first = terms[0]
            is_shift = unit.function == BARE and len(terms) == 2 and terms[1].is_constant
            is_one_input = not first.units and np.count_nonzero(first.exponents) == 1 and max(first.exponents) > 0
            if is_shift and is_one_input and constant_of(first.coefficient) is None:
                is_turned = first.coefficient < 0 and unit.has_both_signs
                size = -abs(first.coefficient) if is_turned else abs(first.coefficient)
                inner = tuple(each._replace(coefficient=each.coefficient / size) for each in terms)
                outside = raised(Term.constant(size, len(term.exponents)), unit.exponent, unit.keeps_sign)
                product = product.times(outside.with_units(unit._replace(terms=inner)))
            else:
                product = product.times(unit._replace(terms=with_shifts(unit.terms)).alone())
        return product

    return tuple(map(rewritten, expression))


def with_factor_in_front(expression: Expression) -> Expression:
    """Write a sum as its first coefficient and its common powers, times a bracket."""
    if len(expression) == 1:
        return expression
    first = min(expression, key=lambda term: (len(term.units), term.coefficient < 0))
    factor = common_factor(expression).scaled(first.coefficient)
    terms = [raised(factor, -1).times(term) for term in (first, *(each for each in expression if each is not first))]
    return (factor.with_units(Unit(BARE, (terms[0]._replace(coefficient=1.0), *terms[1:]), has_both_signs=True)),)


def with_positive_front(expression: Expression) -> Expression:
    """Write -a·(x - 1) as a·(1 - x)."""
    match expression:
        case [term] if term.coefficient < 0:
            for path, unit in all_units(expression):
                is_odd = len(path) == 2 and unit.function == BARE and unit.exponent % 2 == 1 and unit.keeps_sign
                if is_odd and any(inner.coefficient < 0 for inner in unit.terms):
                    turned = unit._replace(terms=negated(unit.terms), has_both_signs=True)
                    return with_units_at(negated(expression), path, turned)
    return expression


def _reciprocal_beside_constant(unit: Unit) -> Term | None:
    """Return the x⁻ⁿ of a unit 1/(a + b·x⁻ⁿ), which a textbook would write as xⁿ/(a·xⁿ + b)."""
    varying = [term for term in unit.terms if not term.is_constant]
    if (unit.function, unit.exponent, len(unit.terms), len(varying)) != (BARE, -1, 2, 1):
        return None
    (term,) = varying
    powers = sorted(each for each in term.exponents if each)
    is_saturation = powers == [-1, 1] and all(each.coefficient > 0 for each in unit.terms)
    is_reciprocal = is_saturation or (len(powers) == 1 and powers[0] < 0)
    is_plain = not (term.units or term.signs) and all(map(is_simple_exponent, term.exponents))
    return Term(1.0, tuple(min(each, 0.0) for each in term.exponents)) if is_reciprocal and is_plain else None


def with_peaks(expression: Expression) -> Expression:
    """Write a quadratic under exp, or one without a root in a bare sum, by its vertex: as 1 + a·(x - b)²."""
    for path, unit in all_units(expression):
        varying = sorted((term for term in unit.terms if not term.is_constant), key=lambda term: sum(term.exponents))
        if unit.function not in (BARE, "exp") or len(varying) != 2 or any(term.units for term in varying):
            continue
        linear, square = varying
        is_quadratic = max(linear.exponents) == 1 == np.abs(linear.exponents).sum()
        if not is_quadratic or linear.times(linear)[1:] != square[1:] or constant_of(linear.coefficient):
            continue
        one = Term.constant(1.0, len(linear.exponents))
        shift = linear.coefficient / square.coefficient / 2
        at_vertex = sum(term.coefficient for term in unit.terms if term.is_constant) - square.coefficient * shift**2
        distance = Unit(BARE, (linear._replace(coefficient=1.0), one.scaled(shift)), 2.0, False, has_both_signs=True)
        bend = distance.alone().scaled(square.coefficient)
        terms: Expression
        if unit.function == "exp":
            factor, terms = float(np.exp(at_vertex * unit.exponent)), (bend,)
        elif at_vertex > 0 < square.coefficient:
            factor, terms = at_vertex**unit.exponent, (one, bend.scaled(1 / at_vertex))
        else:
            continue
        rewritten = with_sum_at(expression, path, terms)
        return with_terms_at(rewritten, path[:-1], term_at(rewritten, path[:-1]).scaled(factor))
    return expression


def with_allowed_waves(expression: Expression, functions: Collection[str]) -> Expression:
    """Write a cosine as a sine with a phase, or the reverse, if the user allows only the other."""

    def allowed(unit: Unit) -> Unit:
        terms = with_allowed_waves(unit.terms, functions)
        if unit.function not in WAVES or unit.function in functions:
            return unit._replace(terms=terms)
        other, turn = ("sin", np.pi / 2) if unit.function == "cos" else ("cos", -np.pi / 2)
        phase = turn + sum(term.coefficient for term in terms if term.is_constant)
        varying = [term for term in terms if not term.is_constant]
        return unit._replace(function=other, terms=(*varying, Term.constant(phase, len(terms[0].exponents))))

    return tuple(term.with_units(*map(allowed, term.units)) for term in expression)
