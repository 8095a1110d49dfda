"""The shapes that a piece may have, such as 1 + t or sin t, and the scales at which each is tried.

An *argument* t is a product of small whole powers, or a difference. The scale multiplies it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.algebra import raised
from hon_jax.fitting.layered.expression import BARE, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares

NATURAL_FREQUENCIES = np.array([1, 0.5, 2, math.pi, 2 * math.pi, math.pi / 180])


class Arguments(NamedTuple):
    terms: list[Term]
    values: np.ndarray
    """Arguments × rows."""

    def __add__(self, other: "Arguments") -> "Arguments":  # type: ignore[override]
        return Arguments(self.terms + other.terms, np.vstack([self.values, other.values]))

    def first(self, count: int) -> "Arguments":
        return Arguments(self.terms[:count], self.values[:count])

    def times(self, other: "Arguments") -> "Arguments":
        """Return the product of each of these with each of the others."""
        terms = [own.times(each) for own in self.terms for each in other.terms]
        return Arguments(terms, (self.values[:, None] * other.values).reshape(-1, self.values.shape[1]))


def products_of_powers(exponents: np.ndarray, sample: LeastSquares) -> Arguments:
    """Return the products of powers that have a value in every row of the table."""
    encoding = sample.inputs.encoding
    exponents = exponents.reshape(-1, sample.n_inputs)
    is_allowed = (exponents >= encoding.lower).all(axis=1) & (exponents[:, encoding.signed] % 1 == 0).all(axis=1)
    exponents = exponents[is_allowed] + 0.0
    values = np.exp(exponents @ sample.inputs.logs + (exponents @ sample.centres)[:, None])
    values *= sample.inputs.sign_products(exponents % 2 == 1)
    terms = [Term(1.0, tuple(row), frozenset(j for j in sample.signed if row[j] % 2)) for row in exponents.tolist()]
    return Arguments(terms, values)


class Sizes(NamedTuple):
    """What the scales of some arguments depend on. Each field is a column with an entry for each argument."""

    typical: np.ndarray
    smallest: np.ndarray
    largest: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Sizes":
        sizes = np.sort(np.abs(values), axis=1)
        return cls(sizes[:, [sizes.shape[1] // 2]], sizes[:, :1], sizes[:, -1:], values.std(axis=1, keepdims=True))

    def around(self, *typical_values: float) -> np.ndarray:
        """Return the scales that give the arguments these typical values, and the scale 1 where that is like them."""
        is_like = (self.typical > constants.MIN_NATURAL_SIZE) & (self.typical < 1 / constants.MIN_NATURAL_SIZE)
        ones = np.where(is_like, np.unique(np.sign(typical_values)), np.nan)
        return np.hstack([ones, np.array(typical_values) / self.typical])

    def up_to(self, *largest_values: float) -> np.ndarray:
        return np.array(largest_values) / self.largest

    def natural_frequencies(self) -> np.ndarray:
        """Return the frequencies of an angle in radians or in turns, of its half and its double, and in degrees."""
        frequencies = NATURAL_FREQUENCIES
        is_visible = self.largest * frequencies > constants.MIN_ANGLE
        return np.where(is_visible & (self.spread * frequencies < constants.MAX_ANGLE), frequencies, np.nan)


class Shape(NamedTuple):
    name: str
    function: str
    """The function that the user must allow."""
    value: Callable[[np.ndarray], np.ndarray]
    unit: Callable[[Term], Unit]
    scales: Callable[[Sizes], np.ndarray]
    """It gives arguments × scales, with NaN for none."""
    added_power: float = 1.0
    """The exponent with which it is tried as a term. As a factor it may have any."""


def _of(function: str) -> Callable[[Term], Unit]:
    return lambda argument: Unit(function, (argument,))


def plus(constant: float, term: Term) -> Unit:
    return Unit(BARE, (Term.constant(constant, len(term.exponents)), term))


def _with_phase(function: str) -> Callable[[Term], Unit]:
    return lambda t: Unit(function, (t, Term.constant(constants.FIRST_PHASE, len(t.exponents))))


def _scales_with_a_root(sizes: Sizes) -> np.ndarray:
    """Give 1 - t a root just beyond either end of the rows, or among them."""
    return np.hstack([sizes.up_to(-0.5, -0.9), -1.2 / sizes.smallest, -sizes.around(1.01)])


SMOOTH_SHAPES = (
    Shape("binomial", BARE, lambda t: 1 + t, lambda t: plus(1, t), lambda s: s.around(0.2, 1.1, 5), added_power=-1),
    Shape("root", BARE, lambda t: 1 + t, lambda t: plus(1, t), _scales_with_a_root, added_power=-1),
    Shape("exp", "exp", np.exp, _of("exp"), lambda s: np.hstack([s.around(-0.4, -1.5, -5), s.up_to(2, 6)])),
    Shape("rise", "exp", np.expm1, lambda t: plus(-1, _of("exp")(t).alone()), lambda s: s.around(-2, -0.5)),
    Shape("growth", "exp", np.expm1, lambda t: plus(-1, _of("exp")(t).alone()), lambda s: s.around(0.5, 2)),
    Shape(
        "logistic",
        "exp",
        lambda t: 1 + np.exp(t),
        lambda t: plus(1, _of("exp")(t).alone()),
        lambda s: s.around(-3, -1.1, 1.1, 3),
        added_power=-1,
    ),
    Shape("log", "log", np.log, _of("log"), lambda s: np.hstack([s.around(1.0001), 2 / s.smallest, s.up_to(0.5)])),
    Shape("log1p", "log", np.log1p, lambda t: Unit("log", plus(1, t).terms), lambda s: s.around(3)),
    Shape("tanh", "tanh", np.tanh, _of("tanh"), lambda s: s.around(0.5, 1.5)),
    Shape("cosh", "cosh", np.cosh, _of("cosh"), lambda s: s.around(0.7, 2), added_power=-1),
    Shape("asin", "asin", np.arcsin, _of("asin"), lambda s: np.hstack([s.around(0.3), s.up_to(0.9)])),
)
NATURAL_WAVES = (
    Shape("sin", "sin", np.sin, _of("sin"), Sizes.natural_frequencies),
    Shape("cos", "cos", np.cos, _of("cos"), Sizes.natural_frequencies),
)
ANGLES = tuple(
    shape._replace(name=f"{shape.name} of an angle", scales=lambda s: s.natural_frequencies()[:, :1])
    for shape in NATURAL_WAVES
)
SQUARED_WAVE = Shape("sin²", "sin", np.sin, _of("sin"), Sizes.natural_frequencies, added_power=2)
# Whatever flows radially is divided by the logarithm of a ratio.
OVER_LOG = Shape("1/log", "log", np.log, _of("log"), lambda s: s.around(1.0)[:, :1], added_power=-1)
# An input may be the exponent of another, or of 1 + a rate, and xʸ is exp(y·log x). Such an exponent has no unit.
VARIABLE_POWERS = tuple(
    shape._replace(name=f"{shape.name} of a logarithm", scales=lambda s: np.ones_like(s.typical) * [-1, 1])
    for shape in SMOOTH_SHAPES
    if shape.name in ("exp", "growth")
)
# The spectrum of a slit or a pulse. For a product of powers the term around a sine can supply the divisor.
SINC = Shape(
    "sinc",
    "sin",
    lambda t: np.sinc(t / np.pi),
    lambda t: Unit(BARE, (raised(t, -1).times(_of("sin")(t).alone()),)),
    Sizes.natural_frequencies,
    added_power=2,
)


def periodogram(max_angle: float) -> tuple[Shape, ...]:
    """Return waves on a grid of frequencies. An angle here is the standard deviation of the argument."""
    angles = np.arange(constants.ANGLE_STEP, max_angle, constants.ANGLE_STEP)
    return tuple(
        Shape(f"any {name}", name, value, _with_phase(name), lambda sizes: angles / sizes.spread)
        for name, value in (("sin", np.sin), ("cos", np.cos))
    )


def _fine_shapes() -> tuple[Shape, ...]:
    """Return the shapes with scales so close together that a straight line between two neighbours is precise."""
    steps = np.arange(np.log(constants.SMALLEST_SIZE), np.log(constants.LARGEST_SIZE), np.log(constants.SCALE_STEP))
    grid = np.exp(steps)
    below_one = grid / (1 + grid)
    scales: dict[str, Callable[[Sizes], np.ndarray]] = {
        "binomial": lambda s: grid**1.5 / s.typical,
        "root": lambda s: np.hstack([-below_one / s.largest, -1 / below_one[::-1] / s.smallest]),
        "exp": lambda s: np.hstack([-grid[:-4:-1] / s.typical, -grid[-4::-2] / s.typical, grid[::3] / s.largest]),
        "rise": lambda s: -grid / s.typical,
        "growth": lambda s: grid / s.typical,
        "logistic": lambda s: np.hstack([-grid[:4:-1], grid[5:]]) / s.typical,
        "log": lambda s: np.hstack([below_one[::2] ** 2 / s.largest, below_one[::-2] ** -2 / s.smallest]),
        "log1p": lambda s: 3 * grid / s.typical,
        "tanh": lambda s: grid[:-2] / s.typical,
        "cosh": lambda s: grid[4:] / s.typical,
        "asin": lambda s: below_one[6:] / s.largest,
    }
    angles = np.concatenate([grid[grid < 1], np.arange(1, constants.MAX_ANGLE_OF_SUGGESTED, constants.ANGLE_STEP / 2)])
    waves = [shape._replace(name=f"fine {shape.name}", scales=lambda s: angles / s.typical) for shape in NATURAL_WAVES]
    return (*(shape._replace(scales=scales[shape.name]) for shape in SMOOTH_SHAPES), *waves)


FINE_SHAPES = _fine_shapes()
