"""The formulas that are one term longer than a given one, ranked by the score test of `layered.screening`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered.algebra import tidied
from hon_jax.fitting.layered.constants import FIRST_PHASE, FIRST_SHARE_OF_TERM
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free, evaluate
from hon_jax.fitting.layered.expression import BARE, Expression, Path, Term, Unit, with_sum_at, with_terms_at
from hon_jax.fitting.layered.screening import Screen
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.complexity import term_penalty
from hon_jax.fitting.stepwise.curves import Curve, CurveBank, Direction, Pieces

Place = Callable[[Term], Expression]
"""It returns the formula with a new term at some place."""


class Move(NamedTuple):
    promise: float
    """How much it is predicted to lower the criterion."""
    start: Expression


class Extensions:
    """Screens the pieces at every place of one expression."""

    def __init__(self, expression: Expression, pieces: Pieces) -> None:
        self.expression, self.pieces, self.sample = expression, pieces, pieces.sample
        self.evaluator = evaluator = ExpressionEvaluator(expression, self.sample, Free.COEFFICIENTS)
        values = evaluator.forward(evaluator.start)
        self.adjoints = evaluator.backward(evaluator.start, values)
        residual = self.sample.scale * (self.sample.y - values.fitted)
        self.screen = Screen(self.sample, evaluator.jacobian(evaluator.start, values), residual)
        self.used = tuple(dict.fromkeys(k for term in evaluator.terms for k in np.flatnonzero(term.exponents).tolist()))
        """The positions of the formula's inputs, from the outermost terms on."""
        linear = tuple(term for term in expression if sum(term.exponents) == 1 and not term.units)
        self.linear_part = Direction(linear, evaluate(linear, self.sample)) if len(linear) > 1 else None

    def starts(self) -> list[Expression]:
        """Return the most promising extensions, and the formula with its linear part bent."""
        moves = [*self._longer_sums(), *self._new_curves(), *self._gates()]
        moves.sort(key=lambda move: -move.promise)
        return [*(move.start for move in moves[: constants.RACED]), *self._bends()]

    def _longer_sums(self) -> Iterator[Move]:
        """A monomial may join the outermost sum, the argument of a function, or a gate."""
        for layer, derivative in zip(self.evaluator.layers, self.adjoints.by_sum, strict=True):
            yield from self._monomials(derivative, partial(self._added, layer.path, layer.unit.terms))

    def _new_curves(self) -> Iterator[Move]:
        banks = [self.pieces.along_inputs, self.pieces.along_diagonals(self.used)]
        if self.linear_part is not None:
            banks.append(self.pieces.bank([self.linear_part]))
        for bank in banks:
            yield from self._curves(bank, self.sample.scale, partial(self._added, (), self.expression))

    def _gates(self) -> Iterator[Move]:
        """The size of a curve may depend on another input."""
        for position, term in enumerate(self.expression):
            if len(term.units) == 1:
                derivative, place = self.adjoints.by_log_term[position], partial(self._gated, position)
                yield from self._curves(self.pieces.gates(self.used), derivative, place)
                if term.units[0].function != "exp":  # There a monomial in the argument does the same.
                    yield from self._monomials(derivative, place)

    def _bends(self) -> Iterator[Expression]:
        """Put the linear part under a function, as when all effects together saturate. No screen foresees that."""
        if self.linear_part is None or not np.ptp(self.linear_part.values):
            return
        rest = [term for term in self.expression if term not in self.linear_part.terms]
        size = float(self.linear_part.values.std()) / constants.SLOPE_OF_A_BEND
        for function, sign in (("tanh", 1), ("sin", 1), ("exp", 1), ("exp", -1)):
            if function in self.pieces.functions:
                bent = Curve(function, (FIRST_PHASE, sign / size)).term(self.linear_part.terms).scaled(sign * size)
                at_zero = Term.constant(-sign * size * (function == "exp"), self.sample.n_inputs)
                yield tidied((*rest, bent, at_zero))

    def _monomials(self, derivative: np.ndarray, place: Place) -> Iterator[Move]:
        terms, features = self.pieces.monomials(self.used)
        shares, multiples = self.screen.screen(features, derivative)
        for group in np.split(np.arange(len(terms)), [self.sample.n_inputs]):  # The inputs, and their products.
            for index in group[np.argsort(-shares[group])[: constants.MONOMIALS_PER_PLACE]].tolist():
                if shares[index] > 0:
                    yield self._move(terms[index], shares[index], multiples[index], place, price=1.0)

    def _curves(self, bank: CurveBank, derivative: np.ndarray, place: Place) -> Iterator[Move]:
        shares, multiples = self.screen.screen(bank.features, derivative)
        for index in (int(members[shares[members].argmax()]) for members in bank.families):
            if shares[index] > 0:
                yield self._move(bank.term(index), shares[index], multiples[index], place, constants.PRICE_OF_A_CURVE)

    def _move(self, term: Term, share: float, multiple: float, place: Place, price: float) -> Move:
        promise = -self.sample.evidence * np.log1p(-share) - price * term_penalty(term, self.sample)
        return Move(promise, place(term.scaled(FIRST_SHARE_OF_TERM * float(multiple))))

    def _added(self, path: Path, terms: Expression, new: Term) -> Expression:
        return with_sum_at(self.expression, path, (*terms, new))

    def _gated(self, position: int, new: Term) -> Expression:
        gate = Unit(BARE, (Term.constant(1.0, self.sample.n_inputs), new), has_both_signs=True)
        return with_terms_at(self.expression, (position,), self.expression[position].times(gate.alone()))
