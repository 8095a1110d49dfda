"""The pieces that an empirical formula may gain, with their values in each row: monomials, and curves.

A curve runs along a *direction*, which is an input or a weighted sum of inputs. It need only be roughly right, since a
descent moves it.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered.algebra import tidied
from hon_jax.fitting.layered.bank import Features
from hon_jax.fitting.layered.constants import FIRST_PHASE
from hon_jax.fitting.layered.expression import FUNCTIONS, WAVES, Expression, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.shapes import Arguments, products_of_powers
from hon_jax.fitting.stepwise import constants


class Curve(NamedTuple):
    """A function of a polynomial in a direction."""

    function: str
    coefficients: tuple[float, ...]
    """They begin with the constant. `FIRST_PHASE` keeps each from being zero, which would drop its term."""

    def values(self, direction: np.ndarray) -> np.ndarray:
        return FUNCTIONS[self.function].value(np.polyval(self.coefficients[::-1], direction).astype(np.float32))

    def term(self, direction: Expression) -> Term:
        power: Expression = (Term.constant(1.0, len(direction[0].exponents)),)
        argument: list[Term] = []
        for coefficient in self.coefficients:
            argument += [term.scaled(coefficient) for term in power]
            power = tuple(first.times(second) for first, second in product(power, direction))
        return tidied((Unit(self.function, tuple(argument), has_both_signs=self.function != "exp").alone(),))[0]


def curves_along(direction: np.ndarray, functions: Collection[str], *, has_peaks: bool) -> Iterator[Curve]:
    """Yield waves, steps, exponentials and peaks for a direction with a spread of 1, given its values."""
    if len(np.unique(direction)) <= 2:  # Through two points, every curve is a straight line.
        return
    places = np.unique(np.quantile(direction, constants.QUANTILES)).tolist()
    if waves := [name for name in WAVES if name in functions]:
        for frequency, phase in product(constants.FREQUENCIES, (0, np.pi / 2)):
            yield Curve(waves[0], (FIRST_PHASE + phase, frequency))
    if "tanh" in functions:
        for place, slope in product(places, constants.SLOPES_OF_STEPS):
            yield Curve("tanh", (FIRST_PHASE - slope * place, slope))
    if "exp" in functions:
        yield from (Curve("exp", (FIRST_PHASE, rate)) for rate in constants.RATES)
        for place, curvature in product(places if has_peaks else (), constants.CURVATURES_OF_PEAKS):
            yield Curve("exp", (-curvature * place**2, FIRST_PHASE + 2 * curvature * place, -curvature))


class Direction(NamedTuple):
    """A weighted sum of inputs, and its values."""

    terms: Expression
    values: np.ndarray

    def scaled(self, factor: float) -> "Direction":
        return Direction(tuple(term.scaled(factor) for term in self.terms), factor * self.values)

    def standardized(self) -> "Direction":
        return self.scaled(1 / float(self.values.std()))


class CurveBank:
    """All the curves along some directions."""

    def __init__(self, directions: Sequence[Direction], sample: LeastSquares, functions: Collection[str]) -> None:
        self._pieces = [
            (curve, direction)
            for direction in (each.standardized() for each in directions if np.ptp(each.values))
            for curve in curves_along(
                direction.values, functions, has_peaks=len(direction.terms) <= constants.MAX_INPUTS_OF_A_PEAK
            )
        ]
        values = np.reshape([curve.values(direction.values) for curve, direction in self._pieces], (-1, len(sample)))
        self.features = Features(values, np.float32)
        shapes = np.array([f"{curve.function} {len(curve.coefficients)}" for curve, _ in self._pieces])
        self.families = [np.flatnonzero(shapes == shape) for shape in np.unique(shapes)]
        """The positions of the waves, of the steps, and so on."""
        sample.work.done += constants.WORK_OF_A_DIRECTION * len(directions) + constants.WORK_OF_AN_ENTRY * values.size

    def term(self, index: int) -> Term:
        curve, direction = self._pieces[index]
        return curve.term(direction.terms)


class Monomials(NamedTuple):
    """The inputs, and then some products of two."""

    terms: list[Term]
    features: Features


class Pieces:
    """The pieces for one sample. On a wide table, some are only made for the inputs that a formula uses."""

    def __init__(self, sample: LeastSquares, functions: Collection[str]) -> None:
        self.sample, self.functions = sample, functions
        self._inputs: Arguments = products_of_powers(np.eye(sample.n_inputs), sample)
        self._axes = [Direction((term,), values) for term, values in zip(*self._inputs, strict=True)]
        self._monomials: dict[tuple[int, ...], Monomials] = {}
        self._diagonals: dict[tuple[int, ...], CurveBank] = {}
        self._gates: dict[tuple[int, ...], CurveBank] = {}

    def bank(self, directions: Sequence[Direction]) -> CurveBank:
        return CurveBank(directions, self.sample, self.functions)

    @cached_property
    def along_inputs(self) -> CurveBank:
        return self.bank(self._axes)

    def along_diagonals(self, used: tuple[int, ...]) -> CurveBank:
        """Return the curves along the sum and the difference of each two inputs, or of the first few in use."""
        limit, n_inputs = constants.MAX_INPUTS_FOR_DIAGONALS, self.sample.n_inputs
        chosen = tuple(range(n_inputs)) if n_inputs <= limit else tuple(sorted(used[:limit]))
        if chosen not in self._diagonals:
            axes = [self._axes[k].standardized() for k in chosen]
            pairs = [(first, second.scaled(sign)) for first, second in combinations(axes, 2) for sign in (1, -1)]
            self._diagonals = {chosen: self.bank([Direction(a.terms + b.terms, a.values + b.values) for a, b in pairs])}
        return self._diagonals[chosen]

    def _partners(self, used: tuple[int, ...]) -> tuple[int, ...]:
        n_inputs = self.sample.n_inputs
        return tuple(range(n_inputs) if n_inputs <= constants.MAX_INPUTS_FOR_ALL_PRODUCTS else sorted(used))

    def monomials(self, used: tuple[int, ...]) -> Monomials:
        """Return all the inputs, their squares, and the products that a formula with these inputs may gain."""
        partners = self._partners(used)
        if partners not in self._monomials:
            inputs, x = self._inputs
            pairs = [*((k, k) for k in range(len(inputs))), *combinations(partners, 2)]
            first, second = np.transpose(pairs)
            features = Features(np.vstack([x, x[first] * x[second]]), np.float32)
            self._monomials = {partners: Monomials(inputs + [inputs[i].times(inputs[j]) for i, j in pairs], features)}
        return self._monomials[partners]

    def gates(self, used: tuple[int, ...]) -> CurveBank:
        """Return the curves that may multiply a term of a formula with these inputs."""
        partners = self._partners(used)
        if len(partners) == self.sample.n_inputs:
            return self.along_inputs
        if partners not in self._gates:
            self._gates = {partners: self.bank([self._axes[k] for k in partners])}
        return self._gates[partners]
