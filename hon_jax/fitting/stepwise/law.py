"""Challenging the best law so far with an empirical formula, and writing that down if it wins."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hon_jax import formula
from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.layered.complexity import complexity_of_law
from hon_jax.fitting.layered.constants import CHECK_STEPS, LAST_REWEIGHTINGS
from hon_jax.fitting.layered.descent import descend
from hon_jax.fitting.layered.evaluator import Free, evaluate
from hon_jax.fitting.layered.expression import BARE, Expression, all_units
from hon_jax.fitting.layered.judgement import (
    Finalist,
    only_fits_heavy_rows,
    predicts_better,
    refitted,
    sample_for_rounding,
    verdict_on,
)
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.misfit import leaves_structure
from hon_jax.fitting.layered.numbers import is_simple_exponent
from hon_jax.fitting.layered.soundness import Soundness
from hon_jax.fitting.layered.table import likeliest_inputs, shuffled, usable_inputs
from hon_jax.fitting.layered.translation import Writer
from hon_jax.fitting.likelihoods import LIKELIHOODS, Likelihood
from hon_jax.fitting.options import FitOptions
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.scores import residuals_on_scale
from hon_jax.fitting.search.constants import MAX_SELECTION_ROWS
from hon_jax.fitting.single_law import target_unit
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.centring import as_shown, can_be_centred, centred
from hon_jax.fitting.stepwise.complexity import complexity
from hon_jax.fitting.stepwise.pruning import pruned
from hon_jax.fitting.stepwise.search import StepwiseSearch
from hon_jax.fitting.written_law import scored_form, written
from hon_jax.models.law import Law

EMPIRICAL = (
    "No short law was found, so the formula was put together from general curves. It is meant for predicting within "
    "the data: read nothing into its form, and do not use it outside them."
)


class Champion(NamedTuple):
    law: Law
    complexity: float | None = None
    """It is needed for a layered law, whose text does not show what its search had to choose."""


def empirical_law(
    champion: Champion, rows: TrainingRows, options: FitOptions, likelihoods: list[Likelihood], deadline: Deadline
) -> Law | None:
    """Return an empirical formula if one predicts clearly better than the champion."""
    random, law = np.random.default_rng(options.seed), champion.law
    few = shuffled(rows.sample(random), random)
    names = [name for name in usable_inputs(few) if can_be_centred(few.columns[name])]
    if not names or len(few) < constants.MIN_ROWS or not np.ptp(few.y) or _is_settled(law, few, names):
        return None
    if len(names) > constants.MAX_INPUTS:
        ranked = likeliest_inputs(few, names, formula.variables(law.tree()), residuals_on_scale(law, few))
        names = ranked[: constants.MAX_INPUTS]
    table, predicted = centred(few, names), law.evaluate(few.columns, len(few))

    sample = _sample_to_search(table, predicted, LIKELIHOODS[law.errors])
    contest, soundness = _Contest(champion, predicted, table, likelihoods), Soundness(table)
    for position, expression in enumerate(
        StepwiseSearch(sample, options.allowed_functions, options.effort).run(deadline)
    ):
        # A refit to the whole table is dear, so a shorter formula gets one only if it wins as it is.
        if position == 0 or contest.is_won_by(expression):
            fits = [refitted(expression, table, likelihood) for likelihood in likelihoods]
            best = min(fits, key=lambda each: each.verdict.deviance)
            is_sound = soundness.is_tame(best.expression) and not (
                rows.is_weighted and only_fits_heavy_rows(best, table)
            )
            if is_sound and contest.is_won_by(best.expression):
                return _finished(best, table, shuffled(rows, random), law.target, random)
    return None


def _sample_to_search(table: LeastSquares, predicted: np.ndarray, likelihood: Likelihood) -> LeastSquares:
    """Weight the rows as the champion's kind of errors does, and set the floor that keeps a formula short."""
    unit = target_unit(table.y, table.weights)
    derivative = likelihood.linearize(table.y / unit, predicted / unit).derivative
    sample = table.aiming_at(table.y, table.scale * derivative).first(constants.MAX_ROWS)
    loss_of_constant = 1 - (sample.scale**2 @ sample.y) ** 2 / (sample.scale @ sample.scale) / len(sample)
    # At this floor, a gain of the least share lowers the deviance by just the penalty of a number.
    floor = constants.MIN_SHARE_OF_A_NUMBER * loss_of_constant * sample.evidence / sample.number_penalty
    return replace(sample, loss_floor=max(float(floor), 0))


def _is_settled(law: Law, rows: TrainingRows, names: list[str]) -> bool:
    """Tell whether a law is so plainly right that a search would be a waste of time."""
    is_short = _n_fitted_numbers(law) <= constants.MAX_NUMBERS_OF_A_LAW
    would_show_misfit = len(rows) >= constants.ROWS_PER_INPUT_TO_SEE_MISFIT * len(names)
    is_plausible = (law.r2 or 0) > constants.PRECISE_R2 or (is_short and would_show_misfit)
    return is_plausible and not leaves_structure(law, rows, names)


def _n_fitted_numbers(law: Law) -> int:
    return law.size - sum(is_simple_exponent(each) for term in law.terms for each in term.exponents.values())


class _Contest(NamedTuple):
    champion: Champion
    predicted: np.ndarray
    """The champion's values in the rows of the table."""
    table: LeastSquares
    likelihoods: list[Likelihood]

    def is_won_by(self, challenger: Expression) -> bool:
        """Compare the two without the rows in which the challenger gains most, since its curves can swallow outliers."""
        (law, penalty), predicted, table, _ = self
        fitted, of_law = evaluate(challenger, table), LIKELIHOODS[law.errors]
        unit = target_unit(table.y, table.weights)
        gains = of_law.losses(table.y / unit, predicted / unit) - of_law.losses(table.y / unit, fitted / unit)
        kept = np.argsort(gains * table.weights)[: -max(_n_curves(challenger), constants.MIN_ROWS_LEFT_OUT)]
        if not np.ptp(table.y[kept]):
            return False
        others = table.take(kept)
        verdicts = [verdict_on(fitted[kept], complexity(challenger, table), others, each) for each in self.likelihoods]
        champion = verdict_on(predicted[kept], penalty or complexity_of_law(law, table), others, of_law)
        return predicts_better(min(verdicts, key=lambda each: each.deviance), champion)


def _n_curves(expression: Expression) -> int:
    return sum(unit.function != BARE for _, unit in all_units(expression))


def _finished(
    finalist: Finalist, searched: LeastSquares, rows: TrainingRows, target: str, random: np.random.Generator
) -> Law | None:
    """Fit a formula to all rows and write it down. It may turn out to overflow in some of them."""
    likelihood = finalist.verdict.likelihood
    expression, table = as_shown(finalist.expression, searched, rows)
    sample = sample_for_rounding(Finalist(expression, finalist.verdict), table.first(MAX_SELECTION_ROWS))
    fitted = descend(expression, sample, Free.COEFFICIENTS, CHECK_STEPS)
    if not np.isfinite(fitted.loss):
        return None
    expression = pruned(fitted, sample, keeps_constants=False).expression
    expression = refitted(expression, table, likelihood, LAST_REWEIGHTINGS).expression

    writer = Writer(table.inputs.encoding.bases, negated=(), taken_names={*rows.columns, target})
    law = written(target, writer.sum(expression), writer.inputs, writer.values, likelihood)
    if not np.isfinite(law.evaluate(rows.columns, len(rows))).all():
        return None
    warnings = [EMPIRICAL] if _n_curves(expression) > 1 else []
    return scored_form(law, rows, random).model_copy(update={"warnings": warnings})
