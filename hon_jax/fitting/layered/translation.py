"""From a layered expression to the text of a law, as a textbook would write it, and from a sum of powers to one."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count

from hon_jax.fitting.encoding import Base
from hon_jax.fitting.layered.algebra import common_factor, raised
from hon_jax.fitting.layered.expression import BARE, Expression, Term, Unit, makes_a_power
from hon_jax.fitting.layered.levels import LevelName
from hon_jax.fitting.layered.numbers import Constant, constant_of, is_simple_exponent
from hon_jax.formula.parsing import CONSTANTS, SPELLINGS, quoted
from hon_jax.models import law as laws

PARAMETER_LETTERS = "abcdfghkmnpqrsuvw"  # It lacks e, and the letters that look like digits or stand for inputs.


@dataclass
class _Fraction:
    """The factors of a term, as text, above and below the line."""

    above: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)

    def text(self) -> str:
        above, below = "*".join(self.above) or "1", "*".join(self.below)
        return above + (f"/({below})" if len(self.below) > 1 else f"/{below}" if below else "")


class Writer:
    """Writes an expression, with a named parameter for each number that is not simple."""

    def __init__(self, bases: tuple[Base, ...], negated: Collection[str], taken_names: Collection[str]) -> None:
        """The search has seen the `negated` columns with the opposite sign."""
        self.bases, self.negated = bases, negated
        self.values: dict[str, float] = {}
        self.inputs: list[str] = []
        self._names = (name for name in _parameter_names() if name not in taken_names)

    def sum(self, terms: Expression) -> str:
        factor = common_factor(terms)
        if not factor.is_constant:
            inner = tuple(raised(factor, -1).times(term) for term in terms)
            terms = (factor.with_units(Unit(BARE, inner)),)
        return self._plain_sum(terms)

    def unit(self, unit: Unit) -> str:
        """Write a unit without its power."""
        if unit.function == BARE:
            return f"({self._plain_sum(unit.terms)})"
        return f"{unit.function}({self.sum(unit.terms)})"

    def _plain_sum(self, terms: Expression) -> str:
        first = next((term for term in terms if self._sign(term) > 0), terms[0])
        text = "-" if self._sign(first) < 0 else ""
        text += self.size(first)
        for term in terms:
            if term is not first:
                text += f" {'-' if self._sign(term) < 0 else '+'} {self.size(term)}"
        return text

    def _sign(self, term: Term) -> float:
        n_turns = sum(
            e % 2 == 1 for base, e in zip(self.bases, term.exponents, strict=True) if base.column in self.negated
        )
        n_turns += sum(unit.is_negative and unit.exponent % 2 == 1 for unit in term.units)
        return math.copysign(1, term.coefficient) * (-1) ** n_turns

    def size(self, term: Term) -> str:
        """Write a term without its sign."""
        fraction, constant = _Fraction(), constant_of(term.coefficient)
        if constant is None:
            fraction.above.append(self.parameter(abs(term.coefficient)))
        else:
            _add_constant(fraction, constant)
        for position, (base, exponent) in enumerate(zip(self.bases, term.exponents, strict=True)):
            if exponent or position in term.signs:
                text = self._input(base)
                if isinstance(base.column, LevelName) and not base.shift:  # Every power of 0 or 1 is the same.
                    exponent = 1
                if base.column in self.negated and exponent % 1:
                    text = f"(-{text})"
                self._add_power(fraction, text, exponent, position in term.signs if base.has_both_signs else None)
        for unit in term.units:
            if unit.function == "exp":
                self._add_exponential(fraction, unit)
                continue
            text = self.unit(unit)
            keeps_sign = unit.keeps_sign if unit.has_both_signs else None
            if unit.is_negative and unit.exponent % 1:
                text = f"(-{text})"
            self._add_power(fraction, text, unit.exponent, keeps_sign)
        return fraction.text()

    def _add_exponential(self, fraction: _Fraction, unit: Unit) -> None:
        """Write each factor exp(y·log x) as xʸ."""
        others = []
        for term in unit.terms:
            if len(term.units) == 1 and makes_a_power(unit, term.units[0]):
                base, exponent = self.sum(term.units[0].terms), self.size(term.with_units())
                (fraction.above if self._sign(term) > 0 else fraction.below).append(f"({base})^({exponent})")
            else:
                others.append(term)
        if others:
            self._add_power(fraction, self.unit(unit._replace(terms=tuple(others))), unit.exponent, None)

    def _add_power(self, fraction: _Fraction, base: str, exponent: float, keeps_sign: bool | None) -> None:
        """`keeps_sign` is None for a base that is never negative."""
        if keeps_sign is not None and exponent % 2 != keeps_sign:
            fraction.above += [f"sign({base})"] * keeps_sign
            base = f"abs({base})"
        side, size = fraction.above if exponent > 0 else fraction.below, abs(exponent)
        if not is_simple_exponent(exponent):
            side.append(f"{base}^{self.parameter(size)}")
        elif size == 0.5:
            side.append(f"sqrt{base}" if base.startswith("(") else f"sqrt({base})")
        elif size:
            ratio = Fraction(size).limit_denominator()
            side.append(base if ratio == 1 else f"{base}^{ratio}" if ratio.denominator == 1 else f"{base}^({ratio})")

    def _input(self, base: Base) -> str:
        name = base.column
        column = name.factor if isinstance(name, LevelName) else name
        if column not in self.inputs:
            self.inputs.append(column)
        if isinstance(name, LevelName):
            name = str(name)
        elif not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or name.lower() in SPELLINGS or name in CONSTANTS:
            name = quoted(name)
        return f"({name} {'-' if base.shift < 0 else '+'} {abs(base.shift)!r})" if base.shift else name

    def parameter(self, value: float) -> str:
        """A number that is written twice keeps its name."""
        name = next((name for name, known in self.values.items() if known == value), None) or next(self._names)
        self.values[name] = value
        return name


def _parameter_names() -> Iterator[str]:
    yield from PARAMETER_LETTERS
    yield from (f"c{number}" for number in count(1))


def _add_constant(fraction: _Fraction, constant: Constant) -> None:
    ratio, power = constant.ratio, constant.power_of_pi
    for side, whole, exponent in (
        (fraction.above, ratio.numerator, power),
        (fraction.below, ratio.denominator, -power),
    ):
        factors = [str(whole)] * (whole > 1) + ["pi" if exponent == 1 else f"pi^{exponent}"] * (exponent > 0)
        side += [f"sqrt({'*'.join(factors)})"] if constant.is_root and factors else factors


def expression_of(law: laws.Law, bases: tuple[Base, ...], negated: Collection[str]) -> Expression | None:
    """Return a sum of power products as an expression, if it needs no other bases than these."""
    position_of = {base.column: k for k, base in enumerate(bases) if base.column not in negated}
    terms = []
    for term in law.terms:
        if term.factors or term.scales or not {*term.exponents, *term.signs} <= position_of.keys():
            return None
        signs = frozenset(position_of[column] for column in term.signs)
        converted = Term.constant(term.coefficient, len(bases))._replace(signs=signs)
        for column, exponent in term.exponents.items():
            position = position_of[column]
            signs = frozenset([position] * bases[position].has_both_signs)
            base = Term(1.0, tuple(float(k == position) for k in range(len(bases))), signs)
            if shift := term.shifts.get(column, 0.0) - bases[position].shift:
                base = Unit(BARE, (base, Term.constant(shift, len(bases)))).alone()
            converted = converted.times(raised(base, exponent, exponent % 2 == 1 and column not in term.absolute))
        terms.append(converted)
    return (*terms, *([Term.constant(law.bias, len(bases))] if law.bias else [])) or None
