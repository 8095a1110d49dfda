"""Rewriting an expression in its plainest form, without changing its values.

The same formula can be written in many ways, since a bare sum can trade any factor with the term around it. The search
keeps one of them, so that it recognizes what it has seen, counts complexity fairly, and prints what a person would.
"""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from hon_jax.fitting.layered.expression import (
    BARE,
    FUNCTIONS,
    WAVES,
    Expression,
    Term,
    Unit,
    all_sums,
    with_sum_at,
)
from hon_jax.fitting.layered.numbers import constant_of, is_simple_exponent

EXPONENT_DECIMALS = 12  # Sums of thirds are exact only to so many decimals.
FITTED_PENALTY = 9.0  # This is about what a coefficient costs that is not simple.
SQUARE_TOLERANCE = 0.1  # Noise may move a coefficient by this share. A refit then checks the square.
ODD_FUNCTIONS, EVEN_FUNCTIONS = ("sin", "tanh", "asin"), ("cos", "cosh")


def tidied(expression: Expression) -> Expression:
    """Drop what is zero, merge what is alike, and open the brackets that are not needed. Zero has no terms."""
    merged: dict[tuple, Term] = {}
    terms = [each for old in expression if old.coefficient for each in _tidied_term(old)]
    for term in _without_scales_in_logs(terms):
        alike = merged.get(term[1:])
        merged[term[1:]] = term if alike is None else term._replace(coefficient=term.coefficient + alike.coefficient)
    return tuple(term for term in merged.values() if term.coefficient)


def _without_scales_in_logs(terms: list[Term]) -> Iterator[Term]:
    """Write a·log(c·t) as a·log(t) + a·log(c) where the sum has a term that can take up the second part."""
    shapes = {term[1:] for term in terms}
    for term in terms:
        match term.units:
            case [Unit("log", [inner], 1, True) as unit] if (
                term.with_units()[1:] in shapes and constant_of(inner.coefficient) is None
            ):
                scale = abs(inner.coefficient)
                plain = inner._replace(coefficient=math.copysign(1, inner.coefficient))
                yield term.with_units(unit._replace(terms=(plain,), has_both_signs=True))
                yield term.with_units().scaled(float(np.log(scale)))
            case _:
                yield term


def _tidied_term(term: Term) -> Expression:
    product = term.with_units()
    for unit in term.units:
        if unit.exponent or (unit.keeps_sign and unit.has_both_signs):
            product = product.times(_tidied_unit(unit, product))
    product = _with_one_exponential(product)._replace(exponents=tuple(map(_cleaned, product.exponents)))
    if len(product.units) == 1 and _is_bracket(product.units[0]):
        return tidied(tuple(product.with_units().times(inner) for inner in product.units[0].terms))
    return (product,)


def _is_bracket(unit: Unit) -> bool:
    return unit.function == BARE and unit.exponent == 1 and unit.keeps_sign


def _cleaned(exponent: float) -> float:
    twelfths = round(12 * exponent, EXPONENT_DECIMALS - 1)
    return twelfths / 12 + 0.0 if twelfths % 1 == 0 else exponent


def _tidied_unit(unit: Unit, around: Term) -> Term:
    """Return a term that equals the unit. `around` is what multiplies it."""
    one = Term.constant(1.0, len(around.exponents))
    terms = tidied(unit.terms) or (one.scaled(0.0),)
    unit = unit._replace(terms=terms)
    if unit.function == BARE:
        return raised(terms[0], unit.exponent, unit.keeps_sign) if len(terms) == 1 else _with_factor_out(unit, around)
    if all(term.is_constant for term in terms):
        value = float(FUNCTIONS[unit.function].value(np.array(terms[0].coefficient)))
        return raised(one.scaled(value), unit.exponent, unit.keeps_sign)
    if unit.function == "exp":
        constant = sum(term.coefficient for term in terms if term.is_constant)
        varying = tuple(term.scaled(unit.exponent) for term in terms if not term.is_constant)
        return Unit("exp", varying).alone().scaled(float(np.exp(constant * unit.exponent)))
    sign = 1.0
    if unit.function in ODD_FUNCTIONS + EVEN_FUNCTIONS:
        terms = tuple(sorted(terms, key=lambda term: term.is_constant))
        if terms[0].coefficient < 0:
            terms, sign = negated(terms), -1.0 if unit.function in ODD_FUNCTIONS else 1.0
        unit = unit._replace(terms=terms)
    if unit.function in WAVES and terms[-1].is_constant:
        unit, turn = _with_small_phase(unit)
        sign *= turn
    return unit.alone().scaled(sign if unit.keeps_sign else 1.0)


def negated(terms: Expression) -> Expression:
    return tuple(term.scaled(-1.0) for term in terms)


def _with_small_phase(wave: Unit) -> tuple[Unit, float]:
    """Return the sine or cosine with a phase within ±π/4 that gives this wave, and the sign that it needs."""
    *varying, phase = wave.terms
    if not math.isfinite(phase.coefficient):
        return wave, 1.0
    quarters = round(phase.coefficient / (math.pi / 2))
    rest = phase._replace(coefficient=phase.coefficient - quarters * math.pi / 2)
    from_sine = (quarters + WAVES.index(wave.function)) % 4
    terms = (*varying, rest) if rest.coefficient else tuple(varying)
    return wave._replace(function=WAVES[from_sine % 2], terms=terms), 1.0 if from_sine < 2 else -1.0


def _with_one_exponential(term: Term) -> Term:
    exponentials = [unit for unit in term.units if unit.function == "exp"]
    if len(exponentials) < 2:
        return term
    terms = tidied(tuple(inner for unit in exponentials for inner in unit.terms))
    others = [unit for unit in term.units if unit.function != "exp"]
    return term.with_units(*others, *([Unit("exp", terms)] if terms else []))


def raised(term: Term, exponent: float, keeps_sign: bool = True) -> Term:
    """Return a power of a term."""
    size = float(np.abs(term.coefficient) ** np.float64(exponent))
    units = tuple(
        unit._replace(terms=tuple(inner.scaled(exponent) for inner in unit.terms))
        if unit.function == "exp"
        else unit._replace(exponent=unit.exponent * exponent, keeps_sign=unit.keeps_sign and keeps_sign)
        for unit in term.units
    )
    exponents = tuple(each * exponent + 0.0 for each in term.exponents)
    if keeps_sign:
        return Term(math.copysign(size, term.coefficient), exponents, term.signs, units)
    return Term(size, exponents, frozenset(), units)


def _with_factor_out(unit: Unit, around: Term) -> Term:
    """Take the factor out of a bare sum that leaves the fewest powers in all, and a first coefficient of ±1."""
    columns = zip(*(term.exponents for term in unit.terms), strict=True)
    shifts = [_best_shift(*pair, unit.exponent) for pair in zip(columns, around.exponents, strict=True)]
    signs = set()
    for position in frozenset().union(*(term.signs for term in unit.terms)):
        # The sign goes with the power, so that whole powers inside keep their own signs.
        first = unit.terms[0]
        if (position in first.signs) != (round(first.exponents[position] - shifts[position]) % 2 == 1):
            signs.add(position)
    factor = Term(1.0, tuple(shifts), frozenset(signs))
    terms = [raised(factor, -1).times(term) for term in unit.terms]
    terms = [term._replace(exponents=tuple(map(_cleaned, term.exponents))) for term in terms]
    terms.sort(key=lambda term: (not all(map(is_simple_exponent, term.exponents)), not term.is_constant))
    size = _best_divisor([term.coefficient for term in terms], around.coefficient, unit.exponent)
    inner = tuple(term._replace(coefficient=term.coefficient / size) for term in terms)
    unit = unit._replace(terms=inner, has_both_signs=unit.has_both_signs or bool(signs))
    return raised(factor.scaled(size), unit.exponent, unit.keeps_sign).with_units(unit)


def _best_divisor(inside: list[float], outside: float, power: float) -> float:
    """Return what to divide a sum by: its first coefficient, or what leaves simpler ones if all are simple."""

    def penalty(divisor: float) -> float:
        found = [constant_of(each / divisor) for each in inside]
        if None in found:
            return np.inf
        around = constant_of(float(outside * np.float64(divisor) ** power))
        return sum(each.penalty for each in found if each) + (around.penalty if around else FITTED_PENALTY)

    divisors = [abs(each) for each in inside]
    absorbing = float(np.abs(np.float64(outside)) ** (-1 / np.float64(power)))
    return min([*divisors, *([absorbing] if 0 < absorbing < np.inf else [])], key=penalty)


def _best_shift(inside: tuple[float, ...], outside: float, power: float) -> float:
    """Return the exponent of one input to take out of a sum. Its first term is left with a simple one."""
    if not any(inside):
        return 0.0
    if not all(map(is_simple_exponent, inside)):
        return 0.0 if is_simple_exponent(inside[0]) else inside[0]

    def cost(shift: float) -> tuple[float, int]:
        left, out = [each - shift for each in inside], _cleaned(outside + shift * power)
        n_powers = sum(map(bool, left)) + bool(out) + sum(each % 1 != 0 for each in (*left, out)) / 2
        return n_powers, sum(each < 0 for each in left)

    shifts = [0.0, *inside]
    if is_simple_exponent(absorbed := _cleaned(-outside / power) if power else 0.0):
        shifts.append(absorbed)
    return min(shifts, key=cost)


def common_factor(terms: Expression) -> Term:
    """Return the product of the powers that all the terms of a sum have alike. That of a single term is 1."""
    first = terms[0]
    is_common = [
        len(terms) > 1 and len({(term.exponents[k], k in term.signs) for term in terms}) == 1
        for k in range(len(first.exponents))
    ]
    exponents = tuple(exponent if is_common[k] else 0.0 for k, exponent in enumerate(first.exponents))
    return Term(1.0, exponents, frozenset(k for k in first.signs if is_common[k]))


def with_square_completed(expression: Expression) -> Expression | None:
    """Write three terms that are nearly a² ± 2ab + b² as a square, if some sum has such terms."""
    for path, terms in all_sums(expression):
        plain = [term for term in terms if not term.units and all(map(is_simple_exponent, term.exponents))]
        for first, middle, last in permutations(plain, 3):
            ratio = raised(first, -1).times(middle).scaled(0.5)
            expected = first.times(ratio).times(ratio)
            if expected[1:] == last[1:] and abs(expected.coefficient / last.coefficient - 1) < SQUARE_TOLERANCE:
                square = Unit(BARE, (Term.constant(1.0, len(ratio.exponents)), ratio), 2.0, False, has_both_signs=True)
                others = [term for term in terms if term not in (first, middle, last)]
                return with_sum_at(expression, path, (first.with_units(square), *others))
    return None


def with_natural_signs(expression: Expression, signed: frozenset[int]) -> Expression:
    """Give each whole power of a `signed` input or of a unit the sign that it has without |x| or sign(x)."""

    def natural(unit: Unit) -> Unit:
        is_whole = unit.has_both_signs and unit.exponent % 1 == 0
        keeps_sign = unit.exponent % 2 == 1 if is_whole else unit.keeps_sign
        return unit._replace(terms=with_natural_signs(unit.terms, signed), keeps_sign=keeps_sign)

    def signs(term: Term) -> frozenset[int]:
        return frozenset(k for k in signed if (k in term.signs if term.exponents[k] % 1 else term.exponents[k] % 2))

    return tuple(term._replace(signs=signs(term), units=tuple(map(natural, term.units))) for term in expression)
