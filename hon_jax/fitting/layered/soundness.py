"""Layered formulas that fit the rows, but that nobody should trust between or just beyond them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from hon_jax.fitting.encoding import EncodedInputs
from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator
from hon_jax.fitting.layered.expression import Expression
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.screening import directions_of
from hon_jax.fitting.wildness import MAX_ROWS, N_DRAWN, plausible_inputs


class Soundness:
    """The checks of formulas for one table."""

    def __init__(self, table: LeastSquares) -> None:
        self._few = table.first(MAX_ROWS)
        self._with_knee = table.with_knee(float(np.median(np.abs(table.y[table.y != 0]))))

    def is_tame(self, expression: Expression) -> bool:
        """Tell whether a formula has no pole, edge or spike near the rows, or fits so well that it must be the law."""
        table = self._few
        evaluator = ExpressionEvaluator(expression, table)
        at_rows = evaluator.forward(evaluator.start)
        if not np.isfinite(at_rows.fitted).all() or self._has_a_number_for_one_row(expression):
            return False
        size = np.abs(table.y).max()
        unexplained = np.var((table.y - at_rows.fitted) / size) / np.var(table.y / size)
        if unexplained < constants.LAWLIKE_SHARE and len(table) >= constants.MIN_ROWS_OF_A_LAW:
            return True

        has_pole = any(term.exponents[j] < 0 for term in evaluator.terms for j in table.signed) or any(
            layer.unit.exponent < 0 and values.min() < 0 < values.max()
            for layer, values in zip(evaluator.layers, at_rows.functions, strict=True)
        )
        nearby = ExpressionEvaluator(expression, self._rows_nearby)
        between = nearby.forward(nearby.start)
        leaves_its_domain = any(
            values.min() < 0 <= at_rows.functions[k].min() and (layer.unit.exponent % 1 or layer.unit.exponent < 0)
            for k, (layer, values) in enumerate(zip(nearby.layers, between.functions, strict=True))
        )
        low, high = at_rows.fitted.min(), at_rows.fitted.max()
        room = constants.MAX_OVERSHOOT * (high - low)
        stays_in_range = ((between.fitted >= low - room) & (between.fitted <= high + room)).all()
        return bool(stays_in_range and not has_pole and not leaves_its_domain)

    def _has_a_number_for_one_row(self, expression: Expression) -> bool:
        """A narrow peak or a steep exponential can swallow an outlier. That row then has a leverage of 1."""
        evaluator = ExpressionEvaluator(expression, self._with_knee)
        jacobian = evaluator.jacobian(evaluator.start, evaluator.forward(evaluator.start))
        leverages = (directions_of(jacobian) ** 2).sum(axis=1)
        return bool(leverages.max() > constants.MAX_LEVERAGE)

    @cached_property
    def _rows_nearby(self) -> LeastSquares:
        """Made-up rows like those that may come next. They have no targets."""
        columns = plausible_inputs(self._few.inputs.columns, np.random.default_rng(0))
        inputs = EncodedInputs.of(self._few.inputs.encoding, columns, N_DRAWN)
        return replace(self._few, inputs=inputs, y=np.zeros(N_DRAWN))
