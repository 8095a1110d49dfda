"""When an empirical formula is searched for, and how one that wins is written down."""

import numpy as np

from hon_jax import formula
from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.layered.constants import CHECK_STEPS, LAST_REWEIGHTINGS
from hon_jax.fitting.layered.contest import Champion
from hon_jax.fitting.layered.descent import descend
from hon_jax.fitting.layered.evaluator import Free
from hon_jax.fitting.layered.expression import n_functions
from hon_jax.fitting.layered.judgement import (
    Finalist,
    refitted,
    sample_for_rounding,
)
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.misfit import leaves_structure
from hon_jax.fitting.layered.numbers import is_simple_exponent
from hon_jax.fitting.layered.table import likeliest_inputs, shuffled, usable_inputs
from hon_jax.fitting.layered.textbook import with_allowed_waves, with_peaks
from hon_jax.fitting.layered.translation import Writer
from hon_jax.fitting.likelihoods import Likelihood
from hon_jax.fitting.options import FitOptions
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.scores import residuals_on_scale
from hon_jax.fitting.search.constants import MAX_SELECTION_ROWS
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.centring import as_shown, can_be_centred, centred
from hon_jax.fitting.stepwise.challenge import Challenge
from hon_jax.fitting.stepwise.pruning import pruned
from hon_jax.fitting.stepwise.search import StepwiseSearch
from hon_jax.fitting.written_law import scored_form, written
from hon_jax.models.law import Law

EMPIRICAL = (
    "No short law was found, so the formula was put together from general curves. It is meant for predicting within "
    "the data: read nothing into its form, and do not use it outside them."
)


def empirical_law(
    champion: Champion, rows: TrainingRows, options: FitOptions, likelihoods: list[Likelihood], deadline: Deadline
) -> Law | None:
    """Return an empirical formula if one predicts clearly better than the champion."""
    random, law = np.random.default_rng(options.seed), champion.law
    few = shuffled(rows.sample(random), random)
    names = [name for name in usable_inputs(few) if can_be_centred(few.columns[name])]
    if not names or len(few) < constants.MIN_ROWS or not np.ptp(few.y) or _is_settled(champion, few, names):
        return None
    if len(names) > constants.MAX_INPUTS:
        ranked = likeliest_inputs(few, names, formula.variables(law.tree()), residuals_on_scale(law, few))
        names = ranked[: constants.MAX_INPUTS]
    table = centred(few, names)
    challenge = Challenge(champion, law.evaluate(few.columns, len(few)), table, likelihoods, rows.is_weighted)
    search = StepwiseSearch(challenge.sample_to_search(), options.allowed_functions, options.effort)
    winner = challenge.winner_among(search.run(deadline))
    return winner and _finished(winner, table, shuffled(rows, random), law.target, options, random)


def _is_settled(champion: Champion, rows: TrainingRows, names: list[str]) -> bool:
    """Tell whether a law is so plainly right that a search would be a waste of time."""
    law = champion.law
    if champion.n_irregularities > constants.MAX_IRREGULARITIES:
        return False
    is_short = _n_fitted_numbers(law) <= constants.MAX_NUMBERS_OF_A_LAW
    would_show_misfit = len(rows) >= constants.ROWS_PER_INPUT_TO_SEE_MISFIT * len(names)
    is_plausible = (law.r2 or 0) > constants.PRECISE_R2 or (is_short and would_show_misfit)
    return is_plausible and not leaves_structure(law, rows, names)


def _n_fitted_numbers(law: Law) -> int:
    return law.size - sum(is_simple_exponent(each) for term in law.terms for each in term.exponents.values())


def _finished(
    finalist: Finalist,
    searched: LeastSquares,
    rows: TrainingRows,
    target: str,
    options: FitOptions,
    random: np.random.Generator,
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
    while (rewritten := with_peaks(expression)) != expression:
        expression = rewritten
    expression = with_allowed_waves(expression, options.allowed_functions)

    writer = Writer(table.inputs.encoding.bases, negated=(), taken_names={*rows.columns, target})
    law = written(target, writer.sum(expression), writer.inputs, writer.values, likelihood)
    if not np.isfinite(law.evaluate(rows.columns, len(rows))).all():
        return None
    warnings = [EMPIRICAL] if n_functions(expression) > 1 else []
    return scored_form(law, rows, random).model_copy(update={"warnings": warnings})
