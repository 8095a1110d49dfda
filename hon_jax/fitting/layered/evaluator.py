"""An expression laid out in arrays, like a network, to compute its values and, by back-propagation, its derivatives."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered.expression import BARE, FUNCTIONS, WAVES, Expression, Path, Term, Unit
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.numbers import is_simple_coefficient, is_simple_exponent


class Free(Enum):
    """Which numbers of an expression may move."""

    UNROUNDED = auto()
    """Those that are not simple."""
    COEFFICIENTS = auto()
    """Those, and all coefficients."""
    OUTER = auto()
    """Those that are not simple, and all numbers of the outermost terms."""
    USED = auto()
    """All that are not zero."""
    ALL = auto()
    """All, with the exponents of the inputs that a term does not have yet."""


class Layer(NamedTuple):
    """One sum of the expression: the outermost, or that of a unit."""

    path: Path
    terms: slice
    unit: Unit
    parent: int
    """The position of the term that has the unit as a factor."""


class Pass(NamedTuple):
    """The values in each row of a forward pass. The lists have an entry for each layer."""

    terms: np.ndarray
    sums: list[np.ndarray]
    functions: list[np.ndarray]

    @property
    def fitted(self) -> np.ndarray:
        return self.sums[0]


class Adjoints(NamedTuple):
    """The derivatives of the scaled output in each row."""

    by_log_term: np.ndarray
    by_sum: list[np.ndarray]


class ExpressionEvaluator:
    """The parameters are a multiplier for each coefficient, an exponent for each layer, and the inputs' exponents.

    A multiplier begins at 1, and belongs to the term's typical size, which no exponent changes. That makes the descent
    blind to units. The first term of a bare sum is held, since the term around the sum can do all that it could.
    """

    def __init__(self, expression: Expression, sample: LeastSquares, free: Free = Free.UNROUNDED) -> None:
        self.sample = sample
        self.terms: list[Term] = []
        self.layers: list[Layer] = []
        self._add_layer((), Unit(BARE, expression), parent=-1)
        self.first_power = len(self.terms)
        self.first_exponent = self.first_power + len(self.layers)

        self._exponents = np.array([term.exponents for term in self.terms])
        self._powers = np.array([layer.unit.exponent for layer in self.layers])
        self._coefficients = np.array([term.coefficient for term in self.terms])
        self.start = np.concatenate([np.ones(len(self.terms)), self._powers, self._exponents.ravel()])
        self._log_sizes = (np.log(np.abs(self._coefficients)) + self._exponents @ sample.centres)[:, None]
        self._signs = np.sign(self._coefficients)[:, None]
        if sample.signed:
            self._signs = self._signs * np.array([sample.sign_product(term.signs) for term in self.terms])
        self._unit_centres = [0.0] * len(self.layers)
        self._is_centred = False
        self._pivots: np.ndarray | None = None
        self._choose_free(free)

    def _add_layer(self, path: Path, unit: Unit, parent: int) -> None:
        first = len(self.terms)
        self.terms += unit.terms
        self.layers.append(Layer(path, slice(first, len(self.terms)), unit, parent))
        for position, term in enumerate(unit.terms):
            for unit_position, inner in enumerate(term.units):
                self._add_layer((*path, position, unit_position), inner, first + position)

    def _choose_free(self, free: Free) -> None:
        has_zero, n_inputs = self.sample.inputs.encoding.has_zero.tolist(), self.sample.n_inputs
        n_outer = self.layers[0].terms.stop
        held = {layer.terms.start for layer in self.layers[1:] if layer.unit.function == BARE}

        def is_open(term: int) -> bool:
            return free is Free.ALL or (free is Free.OUTER and term < n_outer and not self.terms[term].is_constant)

        def moves(term: int, exponent: float, has_zero: bool) -> bool:
            # The power of an input with zeros jumps as its exponent leaves zero.
            if is_open(term):
                return bool(exponent or not has_zero)
            return bool(exponent) if free is Free.USED else not is_simple_exponent(exponent)

        self._free_layers = [
            position
            for position, (_, _, unit, parent) in enumerate(self.layers[1:], 1)
            if not is_simple_exponent(unit.exponent) or (free in (Free.ALL, Free.USED) and unit.may_have_any_power)
        ]
        places = [
            (k, j)
            for k, term in enumerate(self.terms)
            if k not in held
            for j, exponent in enumerate(term.exponents)
            if moves(k, exponent, has_zero[j])
        ]
        must_follow = {k for k, _ in places} | {self.layers[position].parent for position in self._free_layers}
        self._free_terms = [
            k
            for k, term in enumerate(self.terms)
            if k not in held
            and (
                k in must_follow
                or is_open(k)
                or (free is Free.OUTER and k < n_outer)
                or free in (Free.COEFFICIENTS, Free.USED)
                or not is_simple_coefficient(term.coefficient)
            )
        ]
        self._term_of_exponent = np.array([k for k, _ in places], int)
        self._logs_of_exponent = self.sample.finite_logs[[j for _, j in places]]
        self.free = np.array(
            self._free_terms
            + [self.first_power + position for position in self._free_layers]
            + [self.first_exponent + k * n_inputs + j for k, j in places],
            int,
        )
        """The positions of the parameters that may move, in ascending order."""

    def pivot_exponentials(self, values: Pass) -> None:
        """From now on, a change of k turns c·exp(k·t) about a typical t, and not about t = 0, with c following.

        Far from zero, k and c would otherwise have to creep along a narrow, curved valley. The multiplier of such a
        term is then no longer that of its coefficient.
        """
        exponentials = [each for each in self.layers if each.unit.function == "exp" and each.parent in self._free_terms]
        if exponentials:
            weights = self.backward(self.start, values).by_log_term ** 2
            pivots = np.zeros((len(self.terms), len(self.terms)))
            for _, rows, unit, parent in exponentials:
                pivots[parent, rows] = unit.exponent * values.terms[rows] @ weights[parent] / weights[parent].sum()
            self._pivots = np.nan_to_num(pivots, posinf=0, neginf=0)

    def _turned(self, parameters: np.ndarray) -> np.ndarray:
        """Return what each term's logarithm gains, so that its exponentials keep their values at their pivots."""
        if self._pivots is None:
            return np.zeros(self.first_power)
        return self._pivots @ (1 - parameters[: self.first_power])

    def forward(self, parameters: np.ndarray) -> Pass:
        terms = parameters[self.first_exponent :].reshape(self._exponents.shape) @ self.sample.inputs.logs
        terms += self._log_sizes if self._pivots is None else self._log_sizes + self._turned(parameters)[:, None]
        np.exp(terms, out=terms)
        terms *= self._signs * parameters[: self.first_power, None]
        sums, functions = [terms[0]] * len(self.layers), [terms[0]] * len(self.layers)
        for position in range(len(self.layers) - 1, 0, -1):
            _, rows, unit, parent = self.layers[position]
            sums[position] = total = np.add.reduce(terms[rows])
            functions[position] = value = FUNCTIONS[unit.function].value(total)
            exponent = parameters[self.first_power + position]
            if exponent != 1 or not unit.keeps_sign:
                size = np.abs(value) ** exponent
                if exponent != unit.exponent:
                    size *= np.exp((unit.exponent - exponent) * self._unit_centres[position])
                value = np.copysign(size, value) if unit.keeps_sign else size
            terms[parent] *= value
        sums[0] = np.add.reduce(terms[self.layers[0].terms])
        return Pass(terms, sums, functions)

    def backward(self, parameters: np.ndarray, values: Pass) -> Adjoints:
        by_log_term = np.empty_like(values.terms)
        by_sum = [self.sample.scale]
        for position, (_, rows, unit, parent) in enumerate(self.layers):
            if position:
                by_log_unit = by_log_term[parent] * parameters[self.first_power + position]
                if unit.function != "exp":
                    value = values.functions[position]
                    by_log_unit *= FUNCTIONS[unit.function].derivative(values.sums[position], value) / value
                    by_log_unit[value == 0] = 0
                by_sum.append(by_log_unit)
            np.multiply(values.terms[rows], by_sum[position], out=by_log_term[rows])
        return Adjoints(by_log_term, by_sum)

    def jacobian(self, parameters: np.ndarray, values: Pass) -> np.ndarray:
        """Return the derivatives of the scaled output by the free parameters, as parameters × rows."""
        by_log_term = self.backward(parameters, values).by_log_term
        jacobian = np.empty((len(self.free), len(self.sample)))
        row = len(self._free_terms)
        np.divide(by_log_term[self._free_terms], parameters[self._free_terms, None], out=jacobian[:row])
        if self._pivots is not None:
            jacobian[:row] -= self._pivots.T[self._free_terms] @ by_log_term
        for position in self._free_layers:
            sizes, parent = np.abs(values.functions[position]), self.layers[position].parent
            logs = np.log(sizes + (sizes == 0))
            if not self._is_centred and parent in self._free_terms:
                self._unit_centres[position] = float(np.add.reduce(logs)) / len(logs)
            np.multiply(by_log_term[parent], logs - self._unit_centres[position], out=jacobian[row])
            row += 1
        self._is_centred = True
        np.multiply(by_log_term[self._term_of_exponent], self._logs_of_exponent, out=jacobian[row:])
        return jacobian

    def term_of(self, parameter: int) -> int:
        """Return the position of a parameter's term. A unit's exponent belongs to the term around it."""
        if parameter >= self.first_exponent:
            return (parameter - self.first_exponent) // self.sample.n_inputs
        return parameter if parameter < self.first_power else self.layers[parameter - self.first_power].parent

    def is_inside(self, position: int) -> np.ndarray:
        """Mark the free parameters that belong to the unit of a layer, or to a unit within it."""
        path = self.layers[position].path
        of_layers = [layer.path[: len(path)] == path for layer in self.layers]
        of_terms = np.repeat(of_layers, [len(layer.unit.terms) for layer in self.layers])
        return np.concatenate([of_terms, of_layers, of_terms.repeat(self.sample.n_inputs)])[self.free]

    def nonlinearity(self, values: Pass) -> np.ndarray:
        """Return, for each free parameter, one over the squared change within which its effect is about linear.

        Only the coefficients under a function have such a limit.
        """
        of_all = np.ones(len(self.start))
        functions = [layer.path for layer in self.layers if layer.unit.function != BARE]
        for (path, rows, unit, _), total in zip(self.layers, values.sums, strict=True):
            if not any(path[: len(each)] == each for each in functions):
                of_all[rows] = 0
            else:
                squares = np.einsum("ij,ij->i", values.terms[rows], values.terms[rows])
                of_all[rows] = squares / (max(total @ total, len(total)) if unit.function in WAVES else total @ total)
        return of_all[self.free]

    def coefficients(self, parameters: np.ndarray) -> np.ndarray:
        """Return the terms' coefficients in the user's units."""
        exponents = parameters[self.first_exponent :].reshape(self._exponents.shape)
        log_factors = (self._exponents - exponents) @ self.sample.centres + self._turned(parameters)
        for position in self._free_layers:
            change = self._powers[position] - parameters[self.first_power + position]
            log_factors[self.layers[position].parent] += change * self._unit_centres[position]
        return self._coefficients * parameters[: self.first_power] * np.exp(log_factors)

    def expression(self, parameters: np.ndarray, values: Pass | None = None) -> Expression:
        """Read the expression back. Given its values, a bare sum that is never positive is turned round."""
        coefficients = self.coefficients(parameters).tolist()
        exponents = parameters[self.first_exponent :].reshape(self._exponents.shape).tolist()
        units: list[list[Unit]] = [[] for _ in self.terms]

        def terms_of(rows: slice, sign: float = 1.0) -> Expression:
            positions = range(rows.start, rows.stop)
            return tuple(
                Term(sign * coefficients[k], tuple(exponents[k]), self.terms[k].signs, tuple(units[k]))
                for k in positions
            )

        for position in range(len(self.layers) - 1, 0, -1):
            _, rows, unit, parent = self.layers[position]
            unit = unit._replace(terms=terms_of(rows), exponent=float(parameters[self.first_power + position]))
            if values is not None:
                low, high = values.functions[position].min(), values.functions[position].max()
                unit = unit._replace(has_both_signs=bool(low < 0 < high), is_negative=bool(high <= 0))
                if unit.is_negative:
                    coefficients[parent] *= -1 if unit.keeps_sign else 1
                    unit = unit._replace(keeps_sign=False)
                    if unit.function == BARE:
                        unit = unit._replace(terms=terms_of(rows, -1.0), is_negative=False)
                if not (unit.has_both_signs or unit.is_negative):
                    unit = unit._replace(keeps_sign=True)
            units[parent].insert(0, unit)
        return terms_of(self.layers[0].terms)


def evaluate(expression: Expression, sample: LeastSquares) -> np.ndarray:
    evaluator = ExpressionEvaluator(expression, sample)
    return evaluator.forward(evaluator.start).fitted
