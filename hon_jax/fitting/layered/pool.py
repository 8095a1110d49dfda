"""The pool of pieces that a formula may gain, with their values in each row.

A piece is a *shape*, such as 1 + t or sin t, of an *argument* t: a product of small whole powers, or a difference,
times a scale. The pool need not hold the very piece of a law, since the descent moves its exponents and its scale.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.algebra import raised
from hon_jax.fitting.layered.expression import BARE, FUNCTIONS, WAVES, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares

POWERS_OF_SUMS = np.array([1, -1, 2, -2, 0.5, -0.5])
POWERS_OF_FUNCTIONS = np.array([1, -1, 2, -2, 1, -1])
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


def _plus(constant: float, term: Term) -> Unit:
    return Unit(BARE, (Term.constant(constant, len(term.exponents)), term))


def _with_phase(function: str) -> Callable[[Term], Unit]:
    return lambda t: Unit(function, (t, Term.constant(constants.FIRST_PHASE, len(t.exponents))))


def _scales_with_a_root(sizes: Sizes) -> np.ndarray:
    """Give 1 - t a root just beyond either end of the rows, or among them."""
    return np.hstack([sizes.up_to(-0.5, -0.9), -1.2 / sizes.smallest, -sizes.around(1.01)])


SMOOTH_SHAPES = (
    Shape("binomial", BARE, lambda t: 1 + t, lambda t: _plus(1, t), lambda s: s.around(0.2, 1.1, 5), added_power=-1),
    Shape("root", BARE, lambda t: 1 + t, lambda t: _plus(1, t), _scales_with_a_root, added_power=-1),
    Shape("exp", "exp", np.exp, _of("exp"), lambda s: np.hstack([s.around(-0.4, -1.5, -5), s.up_to(2, 6)])),
    Shape("rise", "exp", np.expm1, lambda t: _plus(-1, _of("exp")(t).alone()), lambda s: s.around(-2, -0.5)),
    Shape("growth", "exp", np.expm1, lambda t: _plus(-1, _of("exp")(t).alone()), lambda s: s.around(0.5, 2)),
    Shape(
        "logistic",
        "exp",
        lambda t: 1 + np.exp(t),
        lambda t: _plus(1, _of("exp")(t).alone()),
        lambda s: s.around(-3, -1.1, 1.1, 3),
        added_power=-1,
    ),
    Shape("log", "log", np.log, _of("log"), lambda s: np.hstack([s.around(1.0001), 2 / s.smallest, s.up_to(0.5)])),
    Shape("log1p", "log", np.log1p, lambda t: Unit("log", _plus(1, t).terms), lambda s: s.around(3)),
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


def _periodogram(max_angle: float) -> tuple[Shape, ...]:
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


class Features:
    """Vectors over the rows, each scaled to a largest size of 1, which are screened against a residual."""

    def __init__(self, values: np.ndarray, dtype: type = np.float64) -> None:
        sizes = np.abs(values).max(axis=1, initial=0)
        is_usable = np.isfinite(sizes) & (sizes > 0)
        self.sizes = np.where(is_usable, sizes, 1)
        self.values = (values / self.sizes[:, None]).astype(dtype, copy=False)
        self.values[~is_usable] = 0
        if dtype is np.float32:  # Products of smaller numbers would be subnormal, which is very slow.
            self.values[np.abs(self.values) < constants.MIN_SINGLE_PRECISION] = 0
        self.squares = self.values**2

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The product of each vector with the next one."""
        return self.values[:-1] * self.values[1:]


class Bank:
    """Some shapes of some arguments, at all their scales."""

    def __init__(
        self, groups: Iterable[tuple[Arguments, Sequence[Shape]]], functions: Collection[str], dtype: type
    ) -> None:
        self._arguments: list[Term] = []
        self._shapes: list[Shape] = []
        added, logs, scales, names = [], [], [], []
        for arguments, shapes in groups:
            sizes = Sizes.of(arguments.values)
            for shape in shapes:
                if shape.function != BARE and shape.function not in functions:
                    continue
                all_scales = shape.scales(sizes)
                rows, columns = np.nonzero(np.isfinite(all_scales))
                values = shape.value((all_scales[rows, columns, None] * arguments.values[rows]).astype(dtype))
                added.append(values if shape.added_power == 1 else values**shape.added_power)
                # A root in a row, as that of sin x at zero, says nothing about the power.
                logs.append(np.log(np.abs(values) + (values == 0)))
                scales.append(all_scales[rows, columns])
                self._arguments += [arguments.terms[row] for row in rows.tolist()]
                self._shapes += [shape] * len(rows)
                names += [shape.name] * len(rows)
        self.scales, family_of = np.concatenate(scales), np.unique(names, return_inverse=True)[1]
        self.families = [np.flatnonzero(family_of == family) for family in np.unique(family_of)]
        """The positions of the pieces of each shape."""
        ratios = self.scales[1:] / self.scales[:-1]
        self.is_near_next = (family_of[1:] == family_of[:-1]) & (
            np.abs(np.log(ratios)) < 3 * np.log(constants.SCALE_STEP)
        )
        self.usual_powers = np.where(
            np.array([shape.function == BARE for shape in self._shapes])[:, None], POWERS_OF_SUMS, POWERS_OF_FUNCTIONS
        )
        self.is_exponential = np.array([shape.value is np.exp for shape in self._shapes])
        self.has_simple_scale = np.isin(np.abs(self.scales), NATURAL_FREQUENCIES)
        self._dtype, self._added, self._logs = dtype, added, logs

    def __len__(self) -> int:
        return len(self.scales)

    @cached_property
    def as_terms(self) -> Features:
        return Features(np.vstack(self._added), self._dtype)

    @cached_property
    def as_factors(self) -> Features:
        """The logarithms of the pieces' sizes, of which a power takes a multiple."""
        logs = np.vstack(self._logs)
        return Features(logs - logs.mean(axis=1, keepdims=True), self._dtype)

    def shape(self, index: int) -> Shape:
        return self._shapes[index]

    def unit(self, index: int, towards_next: float = 0.0) -> Unit:
        """Return a piece, or one whose scale lies this share of the way to that of the next piece."""
        scale = self.scales[index]
        if towards_next:
            scale += towards_next * (self.scales[index + 1] - scale)
        return self._shapes[index].unit(self._arguments[index].scaled(float(scale)))

    def term(self, index: int) -> Term:
        power = self._shapes[index].added_power
        return self.unit(index)._replace(exponent=float(power), keeps_sign=power % 2 == 1).alone()

    def term_values(self, indices: list[int]) -> np.ndarray:
        return self.as_terms.values[indices] * self.as_terms.sizes[indices, None].astype(float)


class Pool:
    """The pieces for one sample. Those of simple arguments are made once, and others as a residual suggests them."""

    def __init__(self, sample: LeastSquares, functions: Collection[str]) -> None:
        self.sample, self.functions = sample, functions
        self.monomials = self.products(_exponent_table(sample.n_inputs, constants.MAX_POOL_ENTRIES // len(sample)))
        self.plain = self.monomials + self.differences(2.0)
        self.plain_features = Features(self.plain.values)
        self._banks: dict[tuple[float, ...], Bank] = {}

    def products(self, exponents: np.ndarray) -> Arguments:
        return products_of_powers(exponents, self.sample)

    @cached_property
    def inputs(self) -> Arguments:
        return self.products(np.eye(self.sample.n_inputs))

    def _binomials(self, pairs: list[tuple[Term, Term]], values: list[np.ndarray], power: float) -> Arguments:
        terms = [Unit(BARE, pair, power, keeps_sign=power == 1).alone() for pair in pairs]
        return Arguments(terms, np.reshape(values, (-1, len(self.sample))) ** power)

    def differences(self, power: float) -> Arguments:
        """Return a power of the difference of each two inputs of like size, which may well have the same unit."""
        inputs, x = self.inputs
        pairs = [
            (i, j)
            for i, j in combinations(range(len(inputs)), 2)
            if abs(self.sample.centres[i] - self.sample.centres[j]) < constants.MAX_LOG_RATIO_OF_LIKE_INPUTS
        ]
        terms = [(inputs[i], inputs[j].scaled(-1)) for i, j in pairs]
        return self._binomials(terms, [x[i] - x[j] for i, j in pairs], power)

    @cached_property
    def waves(self) -> Arguments:
        """The sines and cosines of the inputs that may be angles in radians, and of their differences."""
        terms, values = self.inputs + self.differences(1.0)
        is_angle = (np.ptp(values, axis=1) > constants.MIN_ANGLE) & (np.abs(values).max(axis=1) < constants.MAX_ANGLE)
        waves = Arguments([], values[:0])
        for name in sorted({*WAVES} & {*self.functions}):
            units = [Unit(name, (terms[k],)).alone() for k in np.flatnonzero(is_angle)]
            waves += Arguments(units, FUNCTIONS[name].value(values[is_angle]))
        return waves

    def _logs(self) -> Arguments:
        """Return the logarithm of each positive input x, and that of 1 + x if x is as small as a rate of growth."""
        sums: list[tuple[tuple[Term, ...], np.ndarray]] = []
        for term, x in zip(*self.inputs, strict=True) if "log" in self.functions else ():
            sums += [((term,), x)] if x.min() > 0 else []
            sums += [(_plus(1, term).terms, 1 + x)] if np.abs(x).max() < 1 else []
        values = np.reshape([x for _, x in sums], (-1, len(self.sample)))
        return Arguments([Unit("log", terms).alone() for terms, _ in sums], np.log(values))

    def _shifted(self, power: float) -> Arguments:
        """Return a power of each input's distance from some places in its range, where a peak or a step may be."""
        n_inputs = self.sample.n_inputs
        quantiles = np.linspace(0, 1, 2 + max(constants.SHIFTS // n_inputs, constants.MIN_SHIFTS))[1:-1]
        places = [
            (term, x, float(at)) for term, x in zip(*self.inputs, strict=True) for at in np.quantile(x, quantiles)
        ]
        terms = [(term, Term.constant(-at, n_inputs)) for term, _, at in places if at]
        return self._binomials(terms, [x - at for _, x, at in places if at], power)

    def _narrow_inputs(self) -> Arguments:
        """Return each input that lies far from zero, as its distance from its mean."""
        narrow = [(term, x) for term, x, is_so in zip(*self.inputs, self.sample.is_narrow, strict=True) if is_so]
        terms = [(term, Term.constant(-float(x.mean()), self.sample.n_inputs)) for term, x in narrow]
        return self._binomials(terms, [x - x.mean() for _, x in narrow], 1.0)

    @cached_property
    def standing(self) -> Bank:
        """The pieces that are screened at every place. A long sample only gets those of single inputs."""
        sample, eye = self.sample, np.eye(self.sample.n_inputs)
        max_angle = min(constants.MAX_ANGLE, len(sample) / constants.ROWS_PER_ANGLE) / sample.n_inputs**0.5
        by_name = {shape.name: shape for shape in SMOOTH_SHAPES}
        peak = by_name["exp"]._replace(name="peak", scales=lambda s: -np.array([1.1, 5, 25]) / s.typical)
        resonance = by_name["binomial"]._replace(name="resonance", scales=lambda s: np.array([2, 20]) / s.typical)
        step = by_name["logistic"]._replace(name="step", scales=lambda s: np.array([-6, -2, 2, 6]) / s.spread)
        rates = np.outer([-1, 1], constants.RATES_OF_NARROW_INPUTS).ravel()
        steep = by_name["exp"]._replace(name="steep", scales=lambda s: rates / s.spread)
        waves = (*NATURAL_WAVES, SQUARED_WAVE)
        groups = [
            (self.inputs, (*SMOOTH_SHAPES, *waves, *ANGLES, *_periodogram(max_angle))),
            (self.products(np.vstack([-eye, 2 * eye])), (*SMOOTH_SHAPES, *_periodogram(constants.MAX_ANGLE_OF_PAIRS))),
            (self._shifted(2.0) + self.differences(2.0), (peak, resonance)),
            (self._shifted(1.0), (step,)),
            (self._narrow_inputs(), (steep,)),
            (self.differences(1.0), (*waves, *ANGLES, SINC)),
        ]
        if len(sample) <= constants.MAX_ROWS_FOR_PAIRS:
            pairs = [a + b for a, b in combinations(eye, 2)] + [a - b for a, b in permutations(eye, 2)]
            slow_waves = _periodogram(constants.MAX_ANGLE_OF_PAIRS)
            groups.append((self.products(np.array(pairs)), (*SMOOTH_SHAPES, OVER_LOG, *waves, *slow_waves)))
            if sample.n_inputs <= constants.MAX_INPUTS_FOR_TRIPLES:
                groups.append((self._logs().times(self.inputs), VARIABLE_POWERS))
                triples = [a + b - c for c in eye for a, b in combinations(eye, 2) if not (a + b) @ c]
                triples += [a + b + c for a, b, c in combinations(eye, 3)]
                groups.append((self.products(np.array(triples)), waves))
                groups.append((self.differences(1.0).times(self.inputs), (*waves, SINC)))
        bank = Bank(groups, self.functions, np.float32)
        sample.work.done += constants.WORK_OF_AN_ENTRY * len(bank) * len(sample)
        return bank

    def along(self, exponents: tuple[float, ...]) -> Bank | None:
        """Return the shapes of one product of powers on a fine grid of scales, if the product has values."""
        if exponents not in self._banks:
            arguments = self.products(np.array(exponents))
            if not arguments.terms:
                return None
            bank = Bank([(arguments, FINE_SHAPES)], self.functions, np.float64)
            self.sample.work.done += constants.WORK_OF_A_BANK + constants.WORK_OF_AN_ENTRY * len(bank) * len(
                self.sample
            )
            if len(self._banks) * len(bank) * len(self.sample) > constants.MAX_CACHED_ENTRIES:
                self._banks.clear()
            self._banks[exponents] = bank
        return self._banks[exponents] if len(self._banks[exponents]) > 1 else None


@lru_cache(maxsize=32)
def _exponent_table(n_inputs: int, max_rows: int) -> np.ndarray:
    """List the exponents of the simplest products of powers, from the constant on."""
    choices = {1: (1, -1, 2, -2, 3, -3, 0.5, -0.5, 4), 2: (1, -1, 2, -2, 3, -3), 3: (1, -1, 2, -2), 4: (1, -1, 2, -2)}
    patterns = [pattern for size, values in choices.items() for pattern in product(values, repeat=size)]
    patterns.sort(key=lambda pattern: sum(1 + abs(math.log2(abs(each))) * 1.1 for each in pattern))
    rows = [np.zeros(n_inputs)]
    for pattern in patterns:
        if len(rows) > min(max_rows, constants.MAX_MONOMIALS):
            break
        for positions in combinations(range(n_inputs), len(pattern)):
            rows.append(np.zeros(n_inputs))
            rows[-1][list(positions)] = pattern
    return np.array(rows)
