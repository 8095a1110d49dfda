"""The mathematics of layered formulas, on random expressions."""

from functools import partial

import numpy as np
import pytest

from hon_jax.fitting.layered import algebra, textbook
from hon_jax.fitting.layered.descent import descend
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free, evaluate
from hon_jax.fitting.layered.expression import BARE, Term, Unit
from hon_jax.fitting.layered.table import prepared
from hon_jax.fitting.layered.translation import Writer
from hon_jax.fitting.likelihoods import ABSOLUTE
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.written_law import written

N_ROWS = 30


def random_sum(random, depth):
    def term():
        exponents = tuple(random.choice([0, 0, 1, 1, -1, 2, 0.37], 3).tolist())
        signs = frozenset([2] * (exponents[2] % 2 == 1))
        units = tuple(unit() for _ in range(random.integers(0, 3) if depth else 0))
        return Term(float(random.choice([1, 0.5, -0.31, 0.77])), exponents, signs, units)

    def unit():
        function = str(random.choice([BARE, BARE, "exp", "sin", "cos", "tanh"]))
        exponent = float(random.choice([1, -1, 2]))
        terms = (*random_sum(random, depth - 1), Term.constant(random.uniform(-4, 4), 3))
        return Unit(function, terms, exponent, keeps_sign=exponent != 2, has_both_signs=function != "exp")

    return tuple(term() for _ in range(random.integers(1, 3)))


@pytest.fixture(params=range(25))
def case(request):
    """An expression that has been read back from its rows, which have a positive, a negative and a signed input."""
    random = np.random.default_rng(request.param)
    sizes = random.uniform(0.8, 1.3, (3, N_ROWS))
    columns = {"p": sizes[0], "n": -sizes[1], "s": sizes[2] * random.choice([-1, 1], N_ROWS)}
    table = prepared(TrainingRows(columns, random.normal(size=N_ROWS), np.ones(N_ROWS)), dict.fromkeys(columns, 0.0))
    with np.errstate(all="ignore"):
        yield descend(random_sum(random, 2), table.sample, Free.ALL, max_steps=0).expression, table, columns


@pytest.mark.parametrize("pivots", [False, True])
def test_the_jacobian_is_that_of_finite_differences(case, pivots):
    expression, (sample, _), _ = case
    evaluator = ExpressionEvaluator(expression, sample, Free.ALL)
    if pivots:
        evaluator.pivot_exponentials(evaluator.forward(evaluator.start))
    jacobian = evaluator.jacobian(evaluator.start, evaluator.forward(evaluator.start))
    for position, derivative in zip(evaluator.free, jacobian, strict=True):
        step = 1e-7 * np.eye(len(evaluator.start))[position]
        above, below = (evaluator.forward(evaluator.start + side * step).fitted for side in (1, -1))
        difference = sample.scale * (above - below) / 2e-7
        assert np.median(np.abs(difference - derivative)) <= 1e-5 * np.median(np.abs(jacobian).max(axis=0))


@pytest.mark.parametrize(
    "rewritten",
    [
        algebra.tidied,
        textbook.with_peaks,
        textbook.with_shifts,
        textbook.with_factor_in_front,
        textbook.with_positive_front,
        partial(textbook.with_allowed_waves, functions=["sin"]),
        partial(textbook.with_allowed_waves, functions=["cos"]),
    ],
)
def test_rewriting_keeps_the_values(case, rewritten):
    expression, (sample, _), _ = case
    assert evaluate(rewritten(expression), sample) == pytest.approx(evaluate(expression, sample), rel=1e-6)


def test_the_text_has_the_values_of_the_network(case):
    expression, (sample, negated), columns = case
    writer = Writer(sample.inputs.encoding.bases, negated, taken_names=columns)
    law = written("y", writer.sum(expression), writer.inputs, writer.values, ABSOLUTE)
    assert law.evaluate(columns, N_ROWS) == pytest.approx(evaluate(expression, sample), rel=1e-6)


def test_a_descent_reports_the_loss_of_the_expression_that_it_returns(case):
    expression, (sample, _), _ = case
    fitted = descend(expression, sample, Free.COEFFICIENTS, max_steps=3)
    errors = sample.scale * (sample.y - evaluate(fitted.expression, sample))
    assert fitted.loss in (np.inf, pytest.approx(np.mean(errors**2), rel=1e-6))


def test_a_logarithm_beside_a_constant_needs_no_scale():
    logarithm = Unit("log", (Term(7.3, (1.0, 0.0, 0.0)),)).alone().scaled(0.4)
    expression = (Term.constant(1.7, 3), logarithm)
    constant, term = algebra.tidied(expression)
    assert (constant.coefficient, term.units[0].terms[0].coefficient) == (pytest.approx(1.7 + 0.4 * np.log(7.3)), 1)
