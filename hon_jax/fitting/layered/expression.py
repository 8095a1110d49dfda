"""A layered formula: a sum of terms, each a product of powers of inputs and of inner units, which are sums again.

`3·x/(1 + 2·x)` is one term with the coefficient 3, the exponent 1 for x, and a unit with the exponent -1. That unit is
a bare sum of two terms. All numbers are in the user's own units.

As in a sum of power products, a power raises the size of its base, and whether it keeps the sign is stored apart. So
every exponent can move continuously, also that of a base with both signs.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

BARE = "sum"
"""The name of the function of a unit that is just its sum."""


class Function(NamedTuple):
    value: Callable[[np.ndarray], np.ndarray]
    derivative: Callable[[np.ndarray, np.ndarray], np.ndarray | float]
    """It takes the argument and the value there."""


FUNCTIONS = {
    BARE: Function(lambda s: s, lambda s, value: 1.0),
    "exp": Function(np.exp, lambda s, value: value),
    "log": Function(np.log, lambda s, value: 1 / s),
    "sin": Function(np.sin, lambda s, value: np.cos(s)),
    "cos": Function(np.cos, lambda s, value: -np.sin(s)),
    "tanh": Function(np.tanh, lambda s, value: 1 - value**2),
    "cosh": Function(np.cosh, lambda s, value: np.sinh(s)),
    "asin": Function(np.arcsin, lambda s, value: (1 - s**2) ** -0.5),
    "acos": Function(np.arccos, lambda s, value: -((1 - s**2) ** -0.5)),
}
WAVES = ("sin", "cos")


class Term(NamedTuple):
    coefficient: float
    exponents: tuple[float, ...]
    """There is one for each input."""
    signs: frozenset[int] = frozenset()
    """The positions of the inputs whose signs multiply the term."""
    units: tuple["Unit", ...] = ()

    @classmethod
    def constant(cls, value: float, n_inputs: int) -> "Term":
        return cls(value, (0.0,) * n_inputs)

    @property
    def is_constant(self) -> bool:
        return not (any(self.exponents) or self.signs or self.units)

    def scaled(self, factor: float) -> "Term":
        return Term(self.coefficient * factor, self.exponents, self.signs, self.units)

    def times(self, other: "Term") -> "Term":
        exponents = tuple(a + b for a, b in zip(self.exponents, other.exponents, strict=True))
        return Term(self.coefficient * other.coefficient, exponents, self.signs ^ other.signs, self.units + other.units)

    def with_units(self, *units: "Unit") -> "Term":
        return Term(self.coefficient, self.exponents, self.signs, units)


class Unit(NamedTuple):
    """A power of a function of a sum."""

    function: str
    terms: tuple[Term, ...]
    exponent: float = 1.0
    keeps_sign: bool = True
    has_both_signs: bool = False
    """Whether the function took both signs in the rows to which it was last fitted."""
    is_negative: bool = False
    """Whether it was never positive there. The power is then that of its negative."""

    @property
    def may_have_any_power(self) -> bool:
        """Laws have roots of sums, but hardly a power such as sin(x)^0.37, with which a search can imitate anything."""
        return self.function == BARE and not self.has_both_signs

    def alone(self) -> Term:
        """Return the term that is only this unit."""
        return Term(1.0, (0.0,) * len(self.terms[0].exponents), units=(self,))


Expression = tuple[Term, ...]

Path = tuple[int, ...]
"""The way to a part: the position of a term, of a unit in it, of a term in that unit, and so on."""


def all_terms(expression: Expression, above: Path = ()) -> Iterator[tuple[Path, Term]]:
    """Walk through the terms of every layer."""
    for position, term in enumerate(expression):
        yield (*above, position), term
        for unit_position, unit in enumerate(term.units):
            yield from all_terms(unit.terms, (*above, position, unit_position))


def all_units(expression: Expression) -> Iterator[tuple[Path, Unit]]:
    for path, term in all_terms(expression):
        for position, unit in enumerate(term.units):
            yield (*path, position), unit


def all_sums(expression: Expression) -> Iterator[tuple[Path, Expression]]:
    """Walk through the outermost sum, whose path is empty, and then through that of each unit."""
    yield (), expression
    yield from ((path, unit.terms) for path, unit in all_units(expression))


def all_exponents(expression: Expression) -> Iterator[float]:
    """Walk through the exponents of the inputs and units of every layer."""
    for _, term in all_terms(expression):
        yield from term.exponents
        yield from (unit.exponent for unit in term.units)


def with_terms_at(expression: Expression, path: Path, *terms: Term) -> Expression:
    """Put any number of terms in the place of one."""
    position, *below = path
    if below:
        unit = expression[position].units[below[0]]
        inner = with_terms_at(unit.terms, tuple(below[1:]), *terms)
        return with_units_at(expression, (position, below[0]), unit._replace(terms=inner))
    return (*expression[:position], *terms, *expression[position + 1 :])


def with_units_at(expression: Expression, path: Path, *units: Unit) -> Expression:
    """Put any number of units in the place of one."""
    term, position = term_at(expression, path[:-1]), path[-1]
    changed = term.with_units(*term.units[:position], *units, *term.units[position + 1 :])
    return with_terms_at(expression, path[:-1], changed)


def with_sum_at(expression: Expression, path: Path, terms: Expression) -> Expression:
    """Replace the sum of a unit or, for the empty path, the whole expression."""
    if not path:
        return terms
    return with_units_at(expression, path, term_at(expression, path[:-1]).units[path[-1]]._replace(terms=terms))


def term_at(expression: Expression, path: Path) -> Term:
    term = expression[path[0]]
    return term if len(path) == 1 else term_at(term.units[path[1]].terms, path[2:])


def as_term(expression: Expression) -> Term:
    """Return a sum as one term, in brackets if it needs them."""
    return expression[0] if len(expression) == 1 else Unit(BARE, expression).alone()


def makes_a_power(outer: Unit, inner: Unit) -> bool:
    """Tell whether the two make a power, as exp(y·log x) is xʸ."""
    is_plain_log = (inner.function, inner.exponent) == ("log", 1) and (inner.keeps_sign or inner.is_negative)
    is_plain_exp = (outer.function, outer.exponent) == ("exp", 1)
    return is_plain_exp and is_plain_log and any(term.units == (inner,) for term in outer.terms)


def n_terms(expression: Expression) -> int:
    return sum(1 + sum(n_terms(unit.terms) for unit in term.units) for term in expression)


def n_functions(expression: Expression) -> int:
    return sum(unit.function != BARE for _, unit in all_units(expression))


def depth(expression: Expression) -> int:
    """Count the layers of units."""
    return max((1 + depth(unit.terms) for term in expression for unit in term.units), default=0)


def skeleton(expression: Expression) -> tuple:
    """Return what two expressions share if they differ only in their coefficients and a little in their exponents."""

    def of_term(term: Term) -> tuple:
        units = sorted((unit.function, round(2 * unit.exponent), skeleton(unit.terms)) for unit in term.units)
        return tuple(round(2 * exponent) for exponent in term.exponents), tuple(sorted(term.signs)), tuple(units)

    return tuple(sorted(map(of_term, expression)))
