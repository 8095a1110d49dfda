"""Fitting one sum of power products: search on a subset of the rows, choose from the front, and finish on every row."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hon_jax.core.errors import InputError
from hon_jax.fitting.encoding import EncodedInputs, Encoding, ExponentLimits, encodings
from hon_jax.fitting.forms import Candidate
from hon_jax.fitting.likelihoods import ABSOLUTE, LOGISTIC, RELATIVE, ROOT, Likelihood
from hon_jax.fitting.options import FitOptions
from hon_jax.fitting.rivals import law_with_intervals
from hon_jax.fitting.rows import Target, TrainingRows
from hon_jax.fitting.scores import Scores, digits_needed, finite_scores
from hon_jax.fitting.search import constants
from hon_jax.fitting.search.coincidence import best_after_search, without_coincidences
from hon_jax.fitting.search.descent import polished, refit
from hon_jax.fitting.search.growth import best_constant
from hon_jax.fitting.search.linear import is_linear, linear_models, preferring_linear
from hon_jax.fitting.search.objective import Observations
from hon_jax.fitting.search.rounding import Rules, round_parameters
from hon_jax.fitting.search.selection import Contender, Front, pareto_front, select_best
from hon_jax.fitting.search.soundness import needless_poles, only_fits_heavy_rows
from hon_jax.fitting.search.strategy import StopRule, never, refine, search
from hon_jax.fitting.translation import largest_term_first, to_law
from hon_jax.fitting.wildness import tamed
from hon_jax.models.law import Law, Point


class GivenStarts(NamedTuple):
    """Formulas to refine in place of a search, and the encoding in which they are written."""

    encoding: Encoding
    candidates: list[Candidate]


def fit_law(
    rows: TrainingRows,
    target: Target,
    options: FitOptions,
    starts: GivenStarts | None = None,
    should_stop: StopRule = never,
) -> Law:
    """Return the best law for a target, or the one that `options.pick` names. Equal rows must have been merged."""
    random = np.random.default_rng(options.seed)
    likelihoods = allowed_likelihoods(rows, options.errors, target)
    subset, unit = rows.sample(random), target_unit(rows.y, rows.weights)
    rules = Rules(allow_bias=options.bias, allow_fractions=options.rounding)

    def searched(limits: ExponentLimits) -> Front:
        all_encodings = encodings(rows.columns, rows.weights, limits)
        datasets = [_encoded(subset, encoding, unit, likelihoods) for encoding in all_encodings]
        found = search(datasets, rules, options.units, random, options.effort, should_stop)
        best, linear = select_best(found), []
        if target.label is None and options.rounding:
            best = best_after_search(found)
        is_plainest = best.is_exact and best.candidate.n_terms == 1
        if options.rounding and not is_plainest:
            linear = linear_models(datasets[0], options.units, allow_bias=options.bias)
            best = preferring_linear(best, linear)
        if rows.is_weighted and options.bias and target.label is None and only_fits_heavy_rows(best):
            best = best_constant(datasets[0])
        return pareto_front([*found, *([select_best(linear)] if linear else [])], best)

    if starts is None:
        limits = options.limits(rows.columns)
        front = searched(limits)
        while poles := needless_poles(front.contenders[front.best]) - limits.keys():
            limits |= dict.fromkeys(poles, (0, np.inf))
            front = searched(limits)
    else:
        datasets = _encoded(subset, starts.encoding, unit, likelihoods)
        found = [refine(data, starts.candidates, rules) for data in datasets]
        front = pareto_front(found, select_best(found))
    chosen = _chosen_position(front, options.pick, target)

    points = []
    for position, contender in enumerate(front.contenders):
        is_chosen = position == chosen
        if is_chosen and subset is not rows:
            contender = _on_all_rows(contender, rows, unit, rules)
        contender = _finished(contender, keeps_fractions=starts is not None or target.label is not None)
        if is_chosen and starts is None and target.label is None:
            contender = tamed(contender, rows, unit, random)
        law = to_law(contender.data, contender.solution, unit, target.name, target.label)
        law = law.model_copy(update={"digits": digits_needed(law, subset.columns, subset.y, subset.weights)})
        scores = finite_scores(law, rows if is_chosen else subset)
        points.append(_point(law, scores, is_chosen=is_chosen))
        if is_chosen:
            answer = law_with_intervals(scores.added_to(law), contender, rows, unit, likelihoods, options.bias)
    return answer.model_copy(update={"front": points})


def allowed_likelihoods(rows: TrainingRows, errors: str, target: Target) -> list[Likelihood]:
    """List the kinds of errors among which the data may choose."""
    if target.label is not None:
        if errors != "auto":
            raise InputError(f"classes have no {errors} errors. Leave the errors at auto.")
        return [LOGISTIC]
    if rows.known_noise is not None and errors in ("relative", "root"):
        raise InputError(f"known standard deviations are absolute errors, so they cannot be {errors} too.")
    y = rows.y
    has_one_sign = y.min() > 0 or y.max() < 0
    if errors in ("relative", "root") and not has_one_sign:
        raise InputError(
            f"{errors} errors need a target of one sign without zeros, but {target.name!r} runs from "
            f"{y.min():g} to {y.max():g}. Use absolute errors."
        )
    if errors == "auto" and (rows.is_weighted or rows.known_noise is not None):
        return [ABSOLUTE]  # The weights have said how the errors vary.
    possible: list[Likelihood] = [ABSOLUTE, RELATIVE, ROOT] if has_one_sign else [ABSOLUTE]
    return [likelihood for likelihood in possible if errors in ("auto", likelihood.name)]


def target_unit(y: np.ndarray, weights: np.ndarray) -> float:
    """Return what the targets are divided by, so that their mean size is 1 and they are not all negative."""
    size = float(np.average(np.abs(y), weights=weights)) or 1.0
    return -size if y.max() < 0 else size


def _encoded(rows: TrainingRows, encoding: Encoding, unit: float, likelihoods: list[Likelihood]) -> list[Observations]:
    """Return the rows as the search takes them, under each likelihood, with the targets divided by `unit`."""
    inputs, y = EncodedInputs.of(encoding, rows.columns, len(rows)), rows.y / unit
    known_variance = ((rows.known_noise or 0) / unit) ** 2
    return [Observations(inputs, y, rows.weights, each, known_variance=known_variance) for each in likelihoods]


def _chosen_position(front: Front, pick: int | None, target: Target) -> int:
    if pick is None:
        return front.best
    if pick > len(front.contenders):
        raise InputError(f"cannot pick formula {pick}: the front for {target.name!r} has {len(front.contenders)}.")
    return pick - 1


def _on_all_rows(contender: Contender, rows: TrainingRows, unit: float, rules: Rules) -> Contender:
    """Refit on all rows and round anew, since they may tell an exponent from a fraction where the subset could not."""
    (data,) = _encoded(rows, contender.data.encoding, unit, [contender.data.likelihood])
    near = contender.solution.coefficients @ contender.candidate.basis(data.inputs)
    if data.encoding.is_shifted and is_linear(contender.candidate, data.encoding):  # A power needs a true zero.
        return contender._replace(data=data, solution=refit(data, contender.candidate, constants.LONG_TABLE, near))
    solution = refit(data, contender.candidate.freed(), constants.LONG_TABLE, near)
    solution = round_parameters(data, solution, replace(rules, dispersion=contender.dispersion))
    return contender._replace(data=data, solution=solution)


def _finished(contender: Contender, *, keeps_fractions: bool) -> Contender:
    """Undo the roundings that may be coincidences, take the prior away where that is safe, and sort the terms.

    Log-odds and the tidied form of a network claim no law of nature, so they keep their fractions for being short.
    """
    data, solution = contender.data, contender.solution
    if not (keeps_fractions or contender.is_exact):
        solution = without_coincidences(data, solution)
    data, solution = polished(data, solution)
    return contender._replace(data=data, solution=largest_term_first(solution))


def _point(law: Law, scores: Scores, *, is_chosen: bool) -> Point:
    return Point(
        size=law.size,
        units=len(law.terms),
        error=scores.error,
        score=scores.quality,
        display=law.display(),
        chosen=is_chosen,
    )
