"""All that is done for one target: the choice of the kind of law, the outliers, and the warnings."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hon_jax.core.errors import InputError, line_list
from hon_jax.fitting.best_law import best_law
from hon_jax.fitting.deadline import Deadline, Progress
from hon_jax.fitting.diagnosis import diagnose, identity_warning
from hon_jax.fitting.options import FitOptions
from hon_jax.fitting.outliers import without_outliers
from hon_jax.fitting.rows import Target, TrainingRows
from hon_jax.fitting.single_law import GivenStarts, allowed_likelihoods, fit_law
from hon_jax.fitting.written_law import find_identity, fit_form
from hon_jax.models.law import Law


class RowNames(NamedTuple):
    """How the user knows the rows: as the lines of a file, or as the rows of an array."""

    word: str
    numbers: np.ndarray


def fit_target(
    rows: TrainingRows,
    target: Target,
    options: FitOptions,
    names: RowNames,
    starts: GivenStarts | None,
    progress: Progress,
) -> Law:
    """Return the law of a target or a class, for the rows as the user gave them."""
    if target.label is not None and options.form is not None:
        raise InputError(f"{target.name!r} holds classes, and a given form is for a target of numbers.")
    deadline = Deadline(options.time_limit, progress)
    if target.label is not None or starts is not None:
        law = fit_law(rows.merged(), target, options, starts, deadline.ends_the_search)
        return law.model_copy(update={"rows": len(rows), "warnings": deadline.warnings()})

    fit = partial(_fit_numbers, target=target, options=options, deadline=deadline)
    law, is_outlier = without_outliers(fit(rows), rows, fit)
    outliers = names.numbers[is_outlier].tolist()
    warnings = [_outlier_warning(names.word, outliers)] if outliers else []
    warnings += deadline.warnings() + law.warnings
    return law.model_copy(update={"rows": len(rows) - len(outliers), "outliers": outliers, "warnings": warnings})


def _fit_numbers(rows: TrainingRows, target: Target, options: FitOptions, deadline: Deadline) -> Law:
    rows, random = rows.merged(), np.random.default_rng(options.seed)
    likelihoods = allowed_likelihoods(rows, options.errors, target)
    if options.form is not None:
        law = fit_form(options.form, rows, target.name, likelihoods, random, options.effort)
    elif options.wants_a_sum:
        law = fit_law(rows, target, options, should_stop=deadline.ends_the_search)
    else:
        identity = find_identity(rows, target.name, random)
        if identity is not None:
            return identity.model_copy(update={"warnings": [identity_warning(identity)]})
        law = best_law(rows, target, options, likelihoods, deadline)
    return law.model_copy(update={"warnings": law.warnings + diagnose(law, rows)})


def _outlier_warning(word: str, numbers: list[int]) -> str:
    listed = line_list(numbers, word)
    if len(numbers) == 1:
        return f"The target on {listed} is a gross outlier, and was left out of the fit and its scores."
    return f"The targets on {listed} are gross outliers, and were left out of the fit and its scores."
