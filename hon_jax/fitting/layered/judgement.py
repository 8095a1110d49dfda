"""Choosing among the search's finalists on all the rows, under a true likelihood."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.complexity import complexity, criterion
from hon_jax.fitting.layered.descent import descend
from hon_jax.fitting.layered.evaluator import Free, evaluate
from hon_jax.fitting.layered.expression import Expression
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.rounding import simplified
from hon_jax.fitting.layered.soundness import Soundness
from hon_jax.fitting.likelihoods import ABSOLUTE, Likelihood
from hon_jax.fitting.search.constants import PRECISE_FIT
from hon_jax.fitting.search.objective import Observations
from hon_jax.fitting.single_law import target_unit


class Verdict(NamedTuple):
    """How a formula does under one likelihood. Verdicts on the same rows are comparable."""

    likelihood: Likelihood
    deviance: float
    complexity: float
    dispersion: float
    is_exact: bool

    def criterion(self, dispersion: float) -> float:
        return self.deviance + dispersion * self.complexity


class Finalist(NamedTuple):
    expression: Expression
    verdict: Verdict


def verdict_on(fitted: np.ndarray, penalty: float, table: LeastSquares, likelihood: Likelihood) -> Verdict:
    unit = target_unit(table.y, table.weights)
    known_variance = (table.known_noise / unit) ** 2
    data = Observations(table.inputs, table.y / unit, table.weights, likelihood, known_variance=known_variance)
    losses = likelihood.losses(data.y, fitted / unit)
    loss, dispersion = float(losses @ table.weights), 1.0
    if not data.is_exact(loss):
        # If a few rows hold most of the loss, as with rounded digits or outliers, further numbers could fit just those.
        kurtosis = np.average(losses**2, weights=table.weights) / np.average(losses, weights=table.weights) ** 2
        dispersion = float(np.fmax(kurtosis / constants.MAX_PLAIN_KURTOSIS, 1))
        dispersion *= constants.DISPERSION_OF_DIGITS if loss < PRECISE_FIT * data.constant_loss else 1
    return Verdict(likelihood, float(np.fmin(data.deviance(loss), np.inf)), penalty, dispersion, data.is_exact(loss))


def is_better(challenger: Verdict, champion: Verdict, margin: float) -> bool:
    """Compare two verdicts under the dispersion of the better one, whose residuals are nearer to the noise."""
    dispersion = min(challenger, champion, key=lambda each: each.criterion(1.0)).dispersion
    return challenger.criterion(dispersion) + dispersion * margin < champion.criterion(dispersion)


def predicts_better(challenger: Verdict, champion: Verdict) -> bool:
    """Compare formulas that are only there to predict. Being longer costs in full, and being shorter earns little."""
    saved = max(champion.complexity - challenger.complexity, 0)
    return is_better(challenger, champion, constants.MARGIN + (1 - constants.CREDIT_FOR_SIMPLICITY) * saved)


def only_fits_heavy_rows(finalist: Finalist, table: LeastSquares) -> bool:
    """If weights do not follow the errors, a formula through the few heavy rows looks significant."""
    equal = replace(table, weights=np.full(len(table), table.weights.mean()), known_noise=0.0)
    constant = verdict_on(np.full(len(equal), equal.y.mean()), equal.number_penalty, equal, ABSOLUTE)
    layered = verdict_on(evaluate(finalist.expression, equal), finalist.verdict.complexity, equal, ABSOLUTE)
    return not is_better(layered, constant, constants.MARGIN)


def linearized(expression: Expression, table: LeastSquares, likelihood: Likelihood) -> LeastSquares:
    """Return the least-squares problem that matches the likelihood near this formula."""
    if likelihood is ABSOLUTE:
        return table
    unit, fitted = target_unit(table.y, table.weights), evaluate(expression, table)
    derivative, residual = likelihood.linearize(table.y / unit, fitted / unit)
    return table.aiming_at(fitted + unit * residual / derivative, np.sqrt(table.weights) * derivative)


def refitted(
    expression: Expression, table: LeastSquares, likelihood: Likelihood, n_rounds: int = constants.REWEIGHTINGS
) -> Finalist:
    """Fit the numbers that are not simple by iteratively reweighted least squares."""
    for _ in range(1 if likelihood is ABSOLUTE else n_rounds):
        sample = linearized(expression, table, likelihood)
        expression = descend(expression, sample, Free.UNROUNDED, constants.FULL_STEPS).expression
    return Finalist(
        expression, verdict_on(evaluate(expression, table), complexity(expression, table), table, likelihood)
    )


def under_likeliest_errors(expression: Expression, table: LeastSquares, likelihoods: list[Likelihood]) -> Finalist:
    """Refit a formula under each likelihood, and return the fit with the lowest deviance."""
    fits = [refitted(expression, table, likelihood) for likelihood in likelihoods]
    return min(fits, key=lambda each: each.verdict.deviance)


def sample_for_rounding(finalist: Finalist, table: LeastSquares) -> LeastSquares:
    sample = linearized(finalist.expression, table, finalist.verdict.likelihood)
    return replace(sample, evidence=sample.evidence / finalist.verdict.dispersion)


def finished(finalist: Finalist, table: LeastSquares) -> Finalist:
    """Round anew, since these rows may tell a number from a simple one where the search's few could not."""
    expression, verdict = finalist
    sample = sample_for_rounding(finalist, table)
    fits = [descend(expression, sample, free, constants.CHECK_STEPS) for free in (Free.UNROUNDED, Free.USED)]
    best = min((simplified(each, sample) for each in fits), key=lambda each: criterion(each, sample))
    return refitted(best.expression, table, verdict.likelihood)


def best_of(expressions: list[Expression], table: LeastSquares, likelihoods: list[Likelihood]) -> Finalist | None:
    """Return the best of the formulas that are sound, if any is. The likeliest must come first."""
    finalists, soundness = list[Finalist](), Soundness(table)
    for expression in expressions:
        finalist = under_likeliest_errors(expression, table, likelihoods)
        if np.isfinite(finalist.verdict.deviance) and soundness.is_tame(finalist.expression):
            finalists.append(finalist)
            likelihoods = [finalist.verdict.likelihood]
            if finalist.verdict.is_exact:
                break
    if not finalists:
        return None
    dispersion = min(finalists, key=lambda each: each.verdict.criterion(1.0)).verdict.dispersion

    def rank(each: Finalist) -> float:
        return each.verdict.criterion(dispersion)

    finalists.sort(key=rank)
    refined = [finished(each, table) for each in finalists[: constants.FINALISTS_ROUNDED_ANEW]]
    return min([each for each in refined if soundness.is_tame(each.expression)] + finalists[:1], key=rank)
