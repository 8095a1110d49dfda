"""The three searches for a target of numbers, and which of them wins.

The search for a sum of power products comes first (`search`). That for a layered law takes turns with it (`layered`).
If the better of the two results still misfits, an empirical formula may replace it (`stepwise`).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from hon_jax import formula
from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.contest import Champion, Contest, has_simple_exponents
from hon_jax.fitting.layered.levels import with_levels_as_inputs
from hon_jax.fitting.layered.table import inputs_for_laws, usable_inputs
from hon_jax.fitting.likelihoods import Likelihood
from hon_jax.fitting.options import FitOptions
from hon_jax.fitting.rows import Target, TrainingRows
from hon_jax.fitting.scores import residuals_on_scale
from hon_jax.fitting.single_law import fit_law
from hon_jax.fitting.stepwise.law import empirical_law
from hon_jax.models.law import Law

SHARE_OF_TIME_FOR_LAWS = 0.75  # An empirical formula is quick to find, and the better answer if no law was.


def best_law(
    rows: TrainingRows, target: Target, options: FitOptions, likelihoods: list[Likelihood], deadline: Deadline
) -> Law:
    """Return the best sum of power products, unless the data clearly prefer a layered law or an empirical formula."""
    sum_of_powers = partial(fit_law, rows, target, options)
    if not usable_inputs(rows) or len(rows) < constants.MIN_ROWS or not np.ptp(rows.y):
        return sum_of_powers(should_stop=deadline.ends_the_search)
    rows = with_levels_as_inputs(rows)
    with deadline.shortened(SHARE_OF_TIME_FOR_LAWS):
        champion = _sum_or_layered(
            sum_of_powers, Contest(rows, target, usable_inputs(rows), options, likelihoods, deadline)
        )
    if _is_exact(champion.law):
        return champion.law
    return empirical_law(champion, rows, options, likelihoods, deadline) or champion.law


def _sum_or_layered(sum_of_powers: Callable[..., Law], contest: Contest) -> Champion:
    rows, at_the_deadline = contest.rows, contest.deadline.ends_the_search
    # Of many inputs the likeliest are searched, and it takes the sum to tell which those are.
    is_wide = len(contest.names) > constants.MAX_INPUTS
    plain = sum_of_powers(should_stop=at_the_deadline if is_wide else contest.take_turn)
    if _is_exact(plain):
        return Champion.of_sum(plain)
    if is_wide:
        used, residuals = formula.variables(plain.tree()), residuals_on_scale(plain, rows)
        contest.names = inputs_for_laws(rows, contest.names, used, residuals)
    layered = contest.against(plain)
    if layered is None and contest.is_ahead:  # The sum was cut short for a formula that has not held up.
        plain = sum_of_powers(should_stop=at_the_deadline)
    return layered or Champion.of_sum(plain)


def _is_exact(law: Law) -> bool:
    """Tell whether a formula is exact, and has simple exponents if it is a sum. No imitation of a law is both."""
    is_precise = (law.r2 or 0) >= constants.EXACT_R2 and (law.relative_error or 0) < constants.EXACT_RATIO
    return is_precise and has_simple_exponents(law)
