"""The pool of pieces that a formula may gain, with their values in each row.

A piece is a *shape*, such as 1 + t or sin t, of an *argument* t: a product of small whole powers, or a difference,
times a scale. The pool need not hold the very piece of a law, since the descent moves its exponents and its scale.
"""

import math
from collections.abc import Collection
from functools import cached_property, lru_cache
from itertools import combinations, permutations, product

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.bank import Bank, Features
from hon_jax.fitting.layered.expression import BARE, FUNCTIONS, WAVES, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.shapes import (
    ANGLES,
    FINE_SHAPES,
    NATURAL_WAVES,
    OVER_LOG,
    SINC,
    SMOOTH_SHAPES,
    SQUARED_WAVE,
    VARIABLE_POWERS,
    Arguments,
    periodogram,
    plus,
    products_of_powers,
)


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
            sums += [(plus(1, term).terms, 1 + x)] if np.abs(x).max() < 1 else []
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
            (self.inputs, (*SMOOTH_SHAPES, *waves, *ANGLES, *periodogram(max_angle))),
            (self.products(np.vstack([-eye, 2 * eye])), (*SMOOTH_SHAPES, *periodogram(constants.MAX_ANGLE_OF_PAIRS))),
            (self._shifted(2.0) + self.differences(2.0), (peak, resonance)),
            (self._shifted(1.0), (step,)),
            (self._narrow_inputs(), (steep,)),
            (self.differences(1.0), (*waves, *ANGLES, SINC)),
        ]
        if len(sample) <= constants.MAX_ROWS_FOR_PAIRS:
            pairs = [a + b for a, b in combinations(eye, 2)] + [a - b for a, b in permutations(eye, 2)]
            slow_waves = periodogram(constants.MAX_ANGLE_OF_PAIRS)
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
