"""The contest between empirical formulas and the best law so far."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hon_jax.fitting.layered.complexity import complexity_of_law
from hon_jax.fitting.layered.contest import Champion
from hon_jax.fitting.layered.evaluator import evaluate
from hon_jax.fitting.layered.expression import Expression, n_functions
from hon_jax.fitting.layered.judgement import (
    Finalist,
    only_fits_heavy_rows,
    predicts_better,
    under_likeliest_errors,
    verdict_on,
)
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.soundness import Soundness
from hon_jax.fitting.likelihoods import LIKELIHOODS, Likelihood
from hon_jax.fitting.single_law import target_unit
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.complexity import complexity


@dataclass
class Challenge:
    champion: Champion
    predicted: np.ndarray
    """The champion's values in the rows of the table."""
    table: LeastSquares
    likelihoods: list[Likelihood]
    """Those that a challenger may choose from."""
    is_weighted: bool

    @cached_property
    def _unit(self) -> float:
        return target_unit(self.table.y, self.table.weights)

    @property
    def _likelihood(self) -> Likelihood:
        return LIKELIHOODS[self.champion.law.errors]

    @cached_property
    def _complexity_of_champion(self) -> float:
        law, n_irregularities, of_layered = self.champion
        if of_layered is None:
            return complexity_of_law(law, self.table)
        n_further = max(n_irregularities - constants.MAX_IRREGULARITIES, 0)
        return of_layered + constants.PENALTY_OF_AN_IRREGULARITY * n_further

    def sample_to_search(self) -> LeastSquares:
        """Weight the rows as the champion's kind of errors does, and set the floor that keeps a formula short."""
        table = self.table
        derivative = self._likelihood.linearize(table.y / self._unit, self.predicted / self._unit).derivative
        sample = table.aiming_at(table.y, table.scale * derivative).first(constants.MAX_ROWS)
        loss_of_constant = 1 - (sample.scale**2 @ sample.y) ** 2 / (sample.scale @ sample.scale) / len(sample)
        # At this floor, a gain of the least share lowers the deviance by just the penalty of a number.
        floor = constants.MIN_SHARE_OF_A_NUMBER * loss_of_constant * sample.evidence / sample.number_penalty
        return replace(sample, loss_floor=max(float(floor), 0))

    def winner_among(self, front: list[Expression]) -> Finalist | None:
        """Return the first formula that is sound and wins when it has been refitted to the whole table."""
        soundness = Soundness(self.table)
        for expression in front:
            if expression is not front[0] and not self._is_won_by(expression):  # A refit is dear, and gains little.
                continue
            best = under_likeliest_errors(expression, self.table, self.likelihoods)
            is_spurious = self.is_weighted and only_fits_heavy_rows(best, self.table)
            if not is_spurious and soundness.is_tame(best.expression) and self._is_won_by(best.expression):
                return best
        return None

    def _is_won_by(self, challenger: Expression) -> bool:
        """Compare the two without the rows in which the challenger gains most, since a curve can swallow an outlier."""
        table, fitted = self.table, evaluate(challenger, self.table)
        gains = table.weights * (self._losses(self.predicted) - self._losses(fitted))
        kept = np.argsort(gains)[: -max(n_functions(challenger), constants.MIN_ROWS_LEFT_OUT)]
        if not np.ptp(table.y[kept]):
            return False
        others, penalty = table.take(kept), complexity(challenger, table)
        verdicts = [verdict_on(fitted[kept], penalty, others, likelihood) for likelihood in self.likelihoods]
        return predicts_better(
            min(verdicts, key=lambda each: each.deviance),
            verdict_on(self.predicted[kept], self._complexity_of_champion, others, self._likelihood),
        )

    def _losses(self, fitted: np.ndarray) -> np.ndarray:
        return self._likelihood.losses(self.table.y / self._unit, fitted / self._unit)
