"""Making a fitted expression as simple as the data allow: rounding its numbers, and dropping its needless parts.

As in `search.rounding`, the covariance predicts a run of roundings, and one refit checks the run. But here a rounding
can change the structure, as when the exponent of a unit becomes 0 or 1, and coefficients are rounded too.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.algebra import tidied, with_natural_signs, with_square_completed
from hon_jax.fitting.layered.complexity import choice_penalty, criterion, exponent_penalty
from hon_jax.fitting.layered.descent import Fitted, descend
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free
from hon_jax.fitting.layered.expression import BARE, Expression, Term, all_terms, with_terms_at
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.numbers import constants_between, is_simple_exponent
from hon_jax.fitting.likelihoods import RESOLUTION
from hon_jax.fitting.search.constants import DENOMINATORS, TERM_PENALTY, TINY
from hon_jax.fitting.search.rounding import conditioned


class _Target(NamedTuple):
    """A value to which a parameter may be rounded, and the complexity that this saves."""

    value: float
    saving: float


class _Rounding(NamedTuple):
    """The rounding of one parameter, and where all parameters stand after it."""

    position: int
    parameters: np.ndarray


Targets = Callable[[ExpressionEvaluator, int, float, float], list[_Target]]
"""It lists the targets of a parameter, given its position, its value and its standard error."""


def simplified(fitted: Fitted, sample: LeastSquares) -> Fitted:
    """Return the simplest expression near a converged one that is as good by the criterion."""
    if not np.isfinite(fitted.loss):
        return fitted
    fitted = _tidy(fitted, sample)
    rounded = _with_near_misses_rounded(fitted, sample)
    fitted = (
        _with_near_misses_rounded(rounded, sample) if rounded is not fitted and rounded.loss <= RESOLUTION else rounded
    )
    for _ in range(constants.MAX_ROUNDING_PASSES):
        before = fitted
        fitted = _rounded(fitted, sample, Free.COEFFICIENTS, _exponent_targets)
        if (natural := with_natural_signs(fitted.expression, sample.signed)) != fitted.expression:
            fitted = _best(sample, fitted, _refitted(natural, sample, Free.COEFFICIENTS))
        while (squared := with_square_completed(fitted.expression)) is not None:
            trial = _refitted(squared, sample, Free.COEFFICIENTS)
            if _best(sample, fitted, trial) is fitted:
                break
            fitted = trial
        if fitted is before:
            break
    fitted = _tidy(_without_narrow_powers(fitted, sample), sample)
    rounded = _rounded(fitted, sample, Free.UNROUNDED, _coefficient_targets)
    return fitted if rounded is fitted else _rounded(rounded, sample, Free.UNROUNDED, _exponent_targets)


def with_constants(fitted: Fitted, sample: LeastSquares) -> Fitted:
    """Round the coefficients of an expression as it is written. If none can be, return the same object."""
    return _rounded(fitted, sample, Free.UNROUNDED, _coefficient_targets, tidies=False)


def snapped(expression: Expression, sample: LeastSquares) -> Expression:
    """Round every exponent to a whole number or a near half, whatever that costs. No unit vanishes."""
    evaluator = ExpressionEvaluator(expression, sample, Free.ALL)
    parameters = evaluator.start.copy()
    evaluator.jacobian(
        parameters, evaluator.forward(parameters)
    )  # This centres the units, so that terms keep their sizes.
    exponents = parameters[evaluator.first_power :]
    halves = np.round(2 * exponents) / 2
    exponents[:] = np.where(np.abs(exponents - halves) < constants.NEAR_HALF, halves, exponents.round()) + 0.0
    powers = parameters[evaluator.first_power : evaluator.first_exponent]
    powers[:] = np.where(powers, powers, np.sign(evaluator.start[evaluator.first_power : evaluator.first_exponent]) / 2)
    return tidied(with_natural_signs(evaluator.expression(parameters), sample.signed))


def _tidy(fitted: Fitted, sample: LeastSquares) -> Fitted:
    if tidied(fitted.expression) == fitted.expression:
        return fitted
    tidy = _refitted(fitted.expression, sample, Free.COEFFICIENTS, max_steps=0)
    return tidy if np.isfinite(tidy.loss) else fitted


def _best(sample: LeastSquares, *fits: Fitted) -> Fitted:
    return min(fits, key=lambda each: criterion(each, sample))


def _refitted(
    expression: Expression, sample: LeastSquares, free: Free, max_steps: int = constants.CHECK_STEPS
) -> Fitted:
    plain = tidied(expression)
    return descend(plain, sample, free, max_steps) if plain else Fitted(expression, np.inf)


def _with_near_misses_rounded(fitted: Fitted, sample: LeastSquares) -> Fitted:
    """Round all that is nearly round, and drop all that is nearly nothing.

    A descent only creeps towards an exact law if the formula has needless parts, so the covariance cannot see it.
    """
    evaluator = ExpressionEvaluator(fitted.expression, sample)
    parameters = evaluator.start.copy()
    effects = evaluator.backward(parameters, evaluator.forward(parameters)).by_log_term
    is_negligible = np.mean(effects**2, axis=1) < max(constants.NEGLIGIBLE_EFFECT * fitted.loss, RESOLUTION)
    parameters[: evaluator.first_power][is_negligible] = 0
    exponents = parameters[evaluator.first_power :]
    halves = np.round(2 * exponents) / 2 + 0.0
    exponents[:] = np.where(np.abs(exponents - halves) < constants.NEAR_MISS, halves, exponents)
    of_inputs = parameters[evaluator.first_exponent :].reshape(len(evaluator.terms), -1)
    for layer in evaluator.layers:  # Two terms that are nearly alike become one.
        for first, second in combinations(of_inputs[layer.terms], 2):
            if np.abs(first - second).max() < constants.NEAR_MISS:
                second[:] = first
    for position, layer in enumerate(evaluator.layers[1:], 1):  # (x + y)ᵖ/xᵖ has one fitted exponent, and not two.
        power, around = exponents[position], of_inputs[layer.parent]
        if layer.unit.function == BARE and not is_simple_exponent(power):
            inside = np.round(around / power)
            around[:] = np.where(np.abs(around / power - inside) < constants.NEAR_MISS, inside * power, around) + 0.0
    if (parameters == evaluator.start).all():
        return fitted
    return _best(sample, _refitted(evaluator.expression(parameters), sample, Free.COEFFICIENTS), fitted)


def _without_narrow_powers(fitted: Fitted, sample: LeastSquares) -> Fitted:
    """Drop the powers of inputs far from zero, if the units beside them can make up for that.

    Such a power is hardly determined, so a descent leaves it anywhere, and it is then rounded to whatever is near.
    """
    for path, term in all_terms(fitted.expression):
        narrow = np.where(sample.is_narrow, term.exponents, 0)
        if term.units and narrow.any():
            at_centre = Term(float(np.exp(narrow @ sample.centres)), tuple((-narrow).tolist()))
            trial = _refitted(with_terms_at(fitted.expression, path, term.times(at_centre)), sample, Free.COEFFICIENTS)
            if _best(sample, fitted, trial) is trial:
                return _without_narrow_powers(trial, sample)
    return fitted


def _rounded(fitted: Fitted, sample: LeastSquares, free: Free, targets: Targets, *, tidies: bool = True) -> Fitted:
    """Take the longest run of predicted roundings that a refit confirms. If there is none, return the same object."""
    evaluator = ExpressionEvaluator(fitted.expression, sample, free)
    if not len(evaluator.free):
        return fitted
    covariance = covariance_of(evaluator)
    to_beat, refused = criterion(fitted, sample), set[int]()
    while len(refused) < constants.MAX_REFUSALS:
        run = list(_predicted_run(evaluator, covariance, fitted.loss, targets, refused))
        length = len(run)
        if not length:
            break
        while length:
            start = evaluator.expression(run[length - 1].parameters)
            trial = (_refitted if tidies else descend)(start, sample, free, constants.CHECK_STEPS)
            if criterion(trial, sample) < to_beat:
                return trial
            length //= 2
        refused.add(run[0].position)
    return fitted


def covariance_of(evaluator: ExpressionEvaluator) -> np.ndarray:
    """Return the inverse of the loss's curvature. Fixing a parameter adds its change² over its entry to the loss."""
    jacobian = np.nan_to_num(
        evaluator.jacobian(evaluator.start, evaluator.forward(evaluator.start)), posinf=0, neginf=0
    )
    curvature = jacobian @ jacobian.T / len(evaluator.sample)
    scale = (curvature.diagonal() + TINY) ** -0.5
    scales = scale * scale[:, None]
    return scales * np.linalg.inv(np.nan_to_num(scales * curvature) + constants.MIN_DAMPING * np.eye(len(scale)))


def _predicted_run(
    evaluator: ExpressionEvaluator, covariance: np.ndarray, loss: float, targets: Targets, refused: set[int]
) -> Iterator[_Rounding]:
    """Round the best determined parameter that has a target worth its rise in deviance, and repeat."""
    sample, positions = evaluator.sample, evaluator.free.tolist()
    parameters, loss = evaluator.start, max(loss, RESOLUTION)
    evidence = sample.evidence_at(loss)
    waiting = [k for k, position in enumerate(positions) if position not in refused]
    is_free = np.ones(len(positions), bool)
    has_rounded = True
    while has_rounded:
        has_rounded = False
        for k in sorted(waiting, key=covariance.diagonal().__getitem__):
            value, variance = float(parameters[positions[k]]), float(covariance[k, k])
            if not (variance > 0 and np.isfinite(value)):
                continue
            sample.work.done += constants.WORK_OF_ROUNDING
            options = targets(evaluator, positions[k], value, (variance * loss / evidence) ** 0.5)
            rises = [(each.value - value) ** 2 / variance for each in options]
            gains = [each.saving - evidence * np.log1p(r / loss) for each, r in zip(options, rises, strict=True)]
            if not gains or max(gains) <= 0:
                continue
            best = gains.index(max(gains))
            regression, covariance = conditioned(covariance, k, is_free)
            parameters = parameters.copy()
            parameters[evaluator.free] += regression * (options[best].value - value)
            parameters[positions[k]] = options[best].value
            loss += rises[best]
            is_free[k], has_rounded = False, True
            waiting.remove(k)
            yield _Rounding(positions[k], parameters)


def _exponent_targets(evaluator: ExpressionEvaluator, position: int, value: float, error: float) -> list[_Target]:
    """List the simple values near an exponent. A coefficient can only become zero, which drops its term."""
    sample = evaluator.sample
    if position < evaluator.first_power:
        term = evaluator.terms[position]
        if not all(map(is_simple_exponent, term.exponents)) and error < abs(value):
            return []
        return [_Target(0.0, sample.number_penalty + (0 if term.is_constant else TERM_PENALTY))]

    if position < evaluator.first_exponent:
        unit = evaluator.layers[position - evaluator.first_power].unit
        keeps_sign = unit.keeps_sign if unit.has_both_signs else None
        may_vanish, of_presence = abs(value) < constants.MAX_VANISHING_POWER, 2 * TERM_PENALTY
    else:
        term_position, input_position = divmod(position - evaluator.first_exponent, sample.n_inputs)
        keeps_sign = input_position in evaluator.terms[term_position].signs if input_position in sample.signed else None
        may_vanish, of_presence = True, choice_penalty(sample)
    values = {round(value * denominator) / denominator for denominator in DENOMINATORS} | {value // 1, value // 1 + 1}
    as_fitted = exponent_penalty(np.nan, sample, keeps_sign)
    found = [_Target(each, as_fitted - exponent_penalty(each, sample, keeps_sign)) for each in sorted(values) if each]
    if keeps_sign is not None:
        found = [target for target in found if target.value % 1 == 0]
    if may_vanish:
        found.append(_Target(0.0, as_fitted - exponent_penalty(0.0, sample, keeps_sign) + of_presence))
    return [target for target in found if is_simple_exponent(target.value)]


def _coefficient_targets(
    evaluator: ExpressionEvaluator, position: int, multiplier: float, error: float
) -> list[_Target]:
    """List the textbook constants that a coefficient is too near to for chance."""
    if position >= evaluator.first_power or multiplier <= 0:
        return []
    term, sample = evaluator.terms[position], evaluator.sample
    if not all(map(is_simple_exponent, (*term.exponents, *(unit.exponent for unit in term.units)))):
        return []  # Its unit is a fitted power of the inputs' units, so its value means nothing.
    size, reach = abs(term.coefficient), constants.MAX_ERRORS_TO_A_CONSTANT * error
    return [
        _Target(constant.value / size, max(sample.number_penalty - constant.penalty, constants.MIN_CONSTANT_SAVING))
        for constant in constants_between(size * (multiplier - reach), size * (multiplier + reach))
        if error < constant.max_error * multiplier
    ]
