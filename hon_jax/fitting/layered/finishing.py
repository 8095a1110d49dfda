"""From the winning expression to a law: written as a textbook would, with an interval for every number."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.intervals import Curvature, curvature_rows
from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.descent import descend
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free
from hon_jax.fitting.layered.expression import BARE, Expression, Term, Unit
from hon_jax.fitting.layered.judgement import Finalist, linearized, refitted, sample_for_rounding
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.numbers import is_irregular, is_simple_coefficient
from hon_jax.fitting.layered.rounding import with_constants
from hon_jax.fitting.layered.screening import directions_of
from hon_jax.fitting.layered.table import Table
from hon_jax.fitting.layered.textbook import with_factor_in_front, with_peaks, with_positive_front, with_shifts
from hon_jax.fitting.layered.translation import Writer
from hon_jax.fitting.likelihoods import Likelihood
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.search.complexity import nearest_fractions
from hon_jax.fitting.search.constants import MAX_ERRORS_TO_ROUND, MAX_SELECTION_ROWS, MIN_DEGREES_OF_FREEDOM
from hon_jax.fitting.written_law import scored_form, written
from hon_jax.models.law import Law, WrittenForm
from hon_jax.models.uncertainty import CONFIDENCE, RoundedNumber, critical_value

NUDGE = 1 + 1e-9  # A simple number times this is no longer simple, and so is fitted.
MIN_NEW_SHARE = 1e-14  # If less of a number's effect is its own, the others can do all that it does.
FIRST_OFFSET = 1.23e-4  # A rival's offset begins at this share of the targets' size.


def finished_law(
    finalist: Finalist, table: Table, rows: TrainingRows, target: str, random: np.random.Generator
) -> Law | None:
    """Fit a formula to all rows and write it down. It may turn out to have no value in some of them."""
    likelihood, sample = (
        finalist.verdict.likelihood,
        sample_for_rounding(finalist, table.sample.first(MAX_SELECTION_ROWS)),
    )
    expression = _without_coincidences(_as_in_a_textbook(finalist.expression, sample), sample)
    expression = refitted(expression, table.sample, likelihood, constants.LAST_REWEIGHTINGS).expression
    expression = with_positive_front(expression)

    def writer() -> Writer:
        return Writer(sample.inputs.encoding.bases, table.negated, taken_names={*rows.columns, target})

    own = writer()
    law = written(target, own.sum(expression), own.inputs, own.values, likelihood)
    if not np.isfinite(law.evaluate(rows.columns, len(rows))).all():
        return None
    rivals = []
    if law.parameters and not finalist.verdict.is_exact:
        rivals = list(_with_offset(expression, law, writer(), table.sample, curvature_rows(rows), likelihood))
    rounded = _rounded_numbers(expression, linearized(expression, table.sample, likelihood), own)
    return scored_form(law, rows, random, rivals).model_copy(update={"rounded": rounded})


def _as_in_a_textbook(expression: Expression, sample: LeastSquares) -> Expression:
    """Show where a peak is, prefer x - b to 1 - x/b, and a·(1 - u) to a - b·u if the data make b the same as a."""
    for rewritten, min_saved in ((with_peaks, 0), (with_shifts, 0), (with_factor_in_front, 1)):
        start = rewritten(expression)
        if start == expression:
            continue
        fitted = descend(start, sample, Free.UNROUNDED, constants.CHECK_STEPS)
        rounded = with_constants(fitted, sample)
        saved = _n_fitted(expression, sample) - _n_fitted(rounded.expression, sample)
        if np.isfinite(rounded.loss) and saved >= min_saved:
            expression = rounded.expression
    return expression


def _n_fitted(expression: Expression, sample: LeastSquares) -> int:
    return len(ExpressionEvaluator(expression, sample).free)


class _Freed(NamedTuple):
    """What a rounded parameter of an evaluator would be if it alone were set free."""

    position: int
    value: float
    standard_error: float


def _freed_in_turn(evaluator: ExpressionEvaluator) -> Iterator[_Freed]:
    """Take one Gauss-Newton step for each rounded parameter of an evaluator in which the others are free."""
    sample, every = (
        evaluator.sample,
        ExpressionEvaluator(evaluator.expression(evaluator.start), evaluator.sample, Free.USED),
    )
    values = every.forward(every.start)
    jacobian = np.nan_to_num(every.jacobian(every.start, values), posinf=0, neginf=0)
    is_fitted = np.isin(every.free, evaluator.free)
    residual = sample.scale * (sample.y - values.fitted)
    variance = residual @ residual / _freedom(evaluator)
    fitted_directions = directions_of(jacobian[is_fitted])
    for position, derivative in zip(every.free[~is_fitted].tolist(), jacobian[~is_fitted], strict=True):
        new = derivative - fitted_directions @ (derivative @ fitted_directions)
        if (term := every.term_of(position)) in every.free[~is_fitted] and term != position:
            # A constant has a meaning only beside exact exponents, so it is set free with them.
            of_term = jacobian[every.free.searchsorted(term)]
            of_term = of_term - fitted_directions @ (of_term @ fitted_directions)
            new -= of_term * np.nan_to_num((of_term @ new) / (of_term @ of_term))
        if new @ new > MIN_NEW_SHARE * (derivative @ derivative):
            value = every.start[position] + new @ residual / (new @ new)
            yield _Freed(position, float(value), float(np.sqrt(variance / (new @ new))))


def _freedom(evaluator: ExpressionEvaluator) -> float:
    return max(evaluator.sample.weights.sum() - len(evaluator.free) - 1, MIN_DEGREES_OF_FREEDOM)


def _without_coincidences(expression: Expression, sample: LeastSquares) -> Expression:
    """Set the exponents free again that may lie near a fraction by chance, by the limits of `search.coincidence`.

    Each is judged alone. Within a unit an exponent trades off against the numbers beside it, and laws have whole ones
    there. So those need no evidence, and nor do first powers and the powers of an input with both signs.
    """
    evaluator = ExpressionEvaluator(expression, sample)
    parameters, n_outer = evaluator.start.copy(), len(expression)
    for position, _, error in _freed_in_turn(evaluator):
        shown = parameters[position]
        if position < evaluator.first_power or abs(shown) == 1:
            continue
        term, base = divmod(position - evaluator.first_exponent, sample.n_inputs)
        is_outer_input = 0 <= term < n_outer and base not in sample.signed
        denominator = (nearest_fractions(np.array(shown)) == shown).argmax()
        if (is_outer_input or is_irregular(shown)) and error > MAX_ERRORS_TO_ROUND[denominator]:
            parameters[position] *= NUDGE
    return evaluator.expression(parameters)


def _rounded_numbers(expression: Expression, sample: LeastSquares, writer: Writer) -> dict[str, RoundedNumber]:
    evaluator, numbers, seen = ExpressionEvaluator(expression, sample), {}, Counter[str]()
    reach = critical_value(CONFIDENCE, _freedom(evaluator))
    for position, value, error in _freed_in_turn(evaluator):
        # The parameter of a coefficient is its multiplier.
        unit = abs(evaluator.terms[position].coefficient) if position < evaluator.first_power else 1.0
        shown, value, error = float(unit * evaluator.start[position]), unit * value, unit * error
        low, high = min(value - reach * error, shown), max(value + reach * error, shown)
        estimate = RoundedNumber(shown=shown, value=value, low=low, high=high, standard_error=error)
        name = _name(evaluator, position, writer)
        seen[name] += 1
        numbers[name if seen[name] == 1 else f"{name} ({seen[name]})"] = estimate
    return numbers


def _name(evaluator: ExpressionEvaluator, position: int, writer: Writer) -> str:
    """Name a parameter by the smallest part that tells it apart, as in "power of x in b·x"."""

    def display(text: str) -> str:
        return WrittenForm(text=text, inputs=writer.inputs).display()

    def of_unit(unit: Unit) -> str:
        return f"({display(writer.unit(unit))})" if unit.function == BARE else display(writer.unit(unit))

    if evaluator.first_power <= position < evaluator.first_exponent:
        return f"power of {of_unit(evaluator.layers[position - evaluator.first_power].unit)}"
    name, term = "coefficient", evaluator.term_of(position)
    if position >= evaluator.first_exponent:
        name = f"power of {writer.bases[(position - evaluator.first_exponent) % evaluator.sample.n_inputs].column}"
    layer = next(each for each in evaluator.layers if term < each.terms.stop)
    if len(layer.unit.terms) == 1:
        return f"{name} in {of_unit(layer.unit)}" if layer.path else name
    return f"{name} {'of' if position < evaluator.first_power else 'in'} {display(writer.size(evaluator.terms[term]))}"


def _with_offset(
    expression: Expression, law: Law, writer: Writer, table: LeastSquares, rows: TrainingRows, likelihood: Likelihood
) -> Iterator[Curvature]:
    """Yield the rival with an offset, unless the formula has one or its numbers can make one."""
    if any(term.is_constant for term in expression):
        return
    table = table.first(len(rows))
    offset = Term.constant(FIRST_OFFSET * float(np.abs(table.y).mean()), table.n_inputs)
    *terms, offset = refitted((*expression, offset), table, likelihood).expression
    text = writer.sum(tuple(terms))
    if law.form is None or text != law.form.text or is_simple_coefficient(offset.coefficient):
        return
    name = writer.parameter(offset.coefficient)
    rival = Curvature(written(law.target, f"{text} + {name}", writer.inputs, writer.values, likelihood), rows)
    if rival.standard_error((0, name)) < np.ptp(rows.y):
        yield rival
