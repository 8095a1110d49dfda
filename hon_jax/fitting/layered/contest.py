"""The contest between a layered formula and the best sum of power products, and the law that results.

The sum is searched first. Imitating a layered law with ever more powers is slow, so as soon as the sum looks like an
imitation, the layered search gets a turn after each of its terms. A true sum so costs little more than it would alone.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hon_jax import formula
from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.encoding import Encoding, numeric_base
from hon_jax.fitting.forms.power_products import PowerTerms
from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.closed_forms import closed_forms
from hon_jax.fitting.layered.complexity import complexity_of_law, n_irregularities
from hon_jax.fitting.layered.expression import BARE, Expression, all_units
from hon_jax.fitting.layered.finishing import finished_law
from hon_jax.fitting.layered.judgement import (
    Finalist,
    Verdict,
    best_of,
    finished,
    is_better,
    linearized,
    only_fits_heavy_rows,
    predicts_better,
    refitted,
    verdict_on,
)
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.levels import LevelName
from hon_jax.fitting.layered.misfit import leaves_structure
from hon_jax.fitting.layered.numbers import is_irregular, is_simple_exponent
from hon_jax.fitting.layered.search import Search
from hon_jax.fitting.layered.table import Table, origins_for_laws, prepared, shuffled
from hon_jax.fitting.layered.translation import expression_of
from hon_jax.fitting.likelihoods import LIKELIHOODS, Likelihood
from hon_jax.fitting.options import FitOptions
from hon_jax.fitting.rows import Target, TrainingRows
from hon_jax.fitting.search.constants import MAX_SELECTION_ROWS, MAX_SIMPLE_VALUE, POOR_R2
from hon_jax.fitting.search.selection import Contender
from hon_jax.fitting.single_law import GivenStarts, fit_law
from hon_jax.models.law import Law


class Champion(NamedTuple):
    """The best law so far."""

    law: Law
    n_irregularities: int
    complexity: float | None = None
    """It is needed for a layered law, whose text does not show what its search had to choose."""

    @classmethod
    def of_sum(cls, law: Law) -> "Champion":
        """The fitted exponents of a single power law are no sign of an imitation."""
        exponents = {each for term in law.terms for each in term.exponents.values()}
        return cls(law, 0 if len(law.terms) <= 1 else sum(map(is_irregular, exponents)))


def has_simple_exponents(law: Law) -> bool:
    return all(is_simple_exponent(exponent) for term in law.terms for exponent in term.exponents.values())


def _is_power_law(law: Law) -> bool:
    """Tell whether a sum has at most one term, whose powers are not so steep as to suggest an exponential."""
    exponents = [each for term in law.terms for each in term.exponents.values()]
    return len(law.terms) <= 1 and all(abs(each) <= MAX_SIMPLE_VALUE for each in exponents)


def _holds_a_series(law: Law) -> bool:
    """Tell whether three terms are powers of one product times a common factor, as in the series of a layered law."""
    names = formula.variables(law.tree())
    exponents = [np.array([term.exponents.get(name, 0.0) for name in names]) for term in law.terms]
    exponents += [np.zeros(len(names))] * bool(law.bias)
    return any(np.linalg.matrix_rank([b - a, c - a]) == 1 for a, b, c in combinations(exponents, 3))


def _is_sum_of_powers(expression: Expression) -> bool:
    """Tell whether multiplying out would leave no unit."""
    return all(unit.function == BARE and unit.exponent in (1, 2) for _, unit in all_units(expression))


@dataclass
class Contest:
    """The layered side of the contest. Its rows are prepared, and its search begun, only when they are needed."""

    rows: TrainingRows
    target: Target
    names: list[str]
    options: FitOptions
    likelihoods: list[Likelihood]
    deadline: Deadline
    work_allowed: float = 0.0
    is_ahead: bool = False
    """Whether the search for a sum was ended, since no longer sum could win."""

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.options.seed)

    @cached_property
    def shuffled(self) -> TrainingRows:
        return shuffled(self.rows, self.random)

    @cached_property
    def all_rows(self) -> Table:
        return prepared(self.shuffled, origins_for_laws(self.rows, self.names))

    @cached_property
    def table(self) -> LeastSquares:
        return self.all_rows.sample.first(MAX_SELECTION_ROWS)

    @cached_property
    def search(self) -> Search:
        return Search(self.table, self.options.allowed_functions, self.deadline)

    @property
    def max_work(self) -> float:
        return self.options.effort * constants.MAX_WORK

    def take_turn(self, best_sum: Contender) -> bool:
        """Search for a while if the best sum so far looks like an imitation. Tell whether to give up on longer sums."""
        candidate = best_sum.candidate
        if not self.is_ahead and candidate.n_units > 1 and candidate.free.any():
            self.work_allowed += constants.WORK_OF_A_TURN * (candidate.n_units - 1) ** 2
            self.search.run(min(self.work_allowed, self.max_work))
            best = self.search.archive.best
            cannot_be_caught = self.search.is_exact or (self.search.is_finished and best.size <= candidate.n_terms + 1)
            self.is_ahead = cannot_be_caught and not _is_sum_of_powers(best.fitted.expression)
        return self.is_ahead or self.deadline.ends_the_search()

    def _is_search_needless(self, plain: Law) -> bool:
        """Tell whether a sum leaves only noise, and is so plain that no layered formula is likely to be simpler."""
        n_terms, exponents = len(plain.terms), [each for term in plain.terms for each in term.exponents.values()]
        is_plain = _is_power_law(plain) or all(abs(each) in constants.PLAIN_EXPONENTS for each in exponents)
        is_poor = (plain.r2 or 0) < constants.MIN_R2_WITHOUT_SEARCH
        may_hide_a_wave = is_poor and len(self.rows) >= constants.MIN_ROWS_FOR_HIDDEN_WAVE
        if self.options.effort > 1 or self.is_ahead or not is_plain or may_hide_a_wave or self._leaves_structure(plain):
            return False
        if not _holds_a_series(plain):
            return True
        self.search.run(constants.WORK_FOR_A_TERM * n_terms)
        best = self.search.archive.best
        return best.size > n_terms + 1 or not best.looks_like_a_law or _is_sum_of_powers(best.fitted.expression)

    def _leaves_structure(self, law: Law) -> bool:
        return leaves_structure(law, self.rows.sample(self.random), self.names)

    def against(self, plain: Law) -> Champion | None:
        """Return the law that beats this sum, if there is one: a closed form of it, or what a whole search finds."""
        searches = not self._is_search_needless(plain)
        if not searches and len(plain.terms) + bool(plain.bias) == 1 and has_simple_exponents(plain):
            return None
        as_expression = expression_of(plain, self.table.inputs.encoding.bases, self.all_rows.negated)
        if as_expression is not None and len(as_expression) > constants.MAX_TERMS_TO_START_FROM:
            as_expression = None
        start = None if self.is_ahead else as_expression
        finalists = self._searched(start) if searches else []
        if start is not None:
            sample = linearized(start, self.table, LIKELIHOODS[plain.errors])
            finalists += closed_forms(start, sample, self.options.allowed_functions)
        if not finalists or (len(plain.terms) <= 1 and not any(term.units for each in finalists for term in each)):
            return None
        finalist = best_of(finalists, self.table, self.likelihoods)
        return finalist and self._winner(finalist, plain, self._verdict_on(plain, as_expression))

    def _winner(self, finalist: Finalist, plain: Law, of_plain: Verdict) -> Champion | None:
        """Write a finalist down, unless it loses to the sum by any of the rules."""
        is_simpler = finalist.verdict.complexity < of_plain.complexity and not _is_power_law(plain)
        if not is_better(finalist.verdict, of_plain, margin=0 if is_simpler else constants.MARGIN):
            return None
        if self.rows.is_weighted and not plain.terms and only_fits_heavy_rows(finalist, self.table):
            return None
        if self._needs_a_form(finalist.expression):
            law = finished_law(finalist, self.all_rows, self.rows, self.target.name, self.random)
        else:
            law = self._sum_of_powers(finalist.expression)
        if law is None or (plain.terms and (law.r2 or 0) < POOR_R2):  # Many small effects predict better.
            return None
        # Being simpler speaks for a law. But an imitation is only there to predict.
        is_poor = (plain.r2 or 0) < POOR_R2
        if not predicts_better(finalist.verdict, of_plain) and (is_poor or self._leaves_structure(law)):
            return None
        return Champion(law, n_irregularities(finalist.expression), finalist.verdict.complexity)

    def _searched(self, start: Expression | None) -> list[Expression]:
        if start is not None:
            self.search.offer([start])
        self.search.run(self.max_work, shows_progress=True)
        return self.search.archive.finalists(constants.FINALISTS)

    def _verdict_on(self, plain: Law, as_expression: Expression | None) -> Verdict:
        """Judge a sum of power products, with the credit for simple coefficients that a layered formula gets."""
        likelihood, table = LIKELIHOODS[plain.errors], self.table
        fitted = plain.evaluate(self.shuffled.take(np.arange(len(table))).columns, len(table))
        verdicts = [verdict_on(fitted, complexity_of_law(plain, table), table, likelihood)]
        if as_expression is not None and has_simple_exponents(plain):
            verdicts.append(finished(refitted(as_expression, table, likelihood), table).verdict)
        return min(verdicts, key=lambda each: each.criterion(1.0))

    def _needs_a_form(self, expression: Expression) -> bool:
        """A sum of power products has no units, and multiplies by a level in another way."""
        is_level = [isinstance(base.column, LevelName) for base in self.table.inputs.encoding.bases]
        return any(term.units or np.dot(np.abs(term.exponents), is_level) for term in expression)

    def _sum_of_powers(self, expression: Expression) -> Law:
        """Finish a formula without units as the search for such sums would have, had it found this one."""
        rows, searched = self.rows, self.table.inputs.encoding.bases
        bases = [numeric_base(base.column, rows.columns[base.column], rows.weights, base.shift) for base in searched]
        encoding, exponents = Encoding(tuple(bases)), np.array([term.exponents for term in expression])
        takes_sign = np.array([[k in term.signs for k in range(len(bases))] for term in expression])
        start = PowerTerms(exponents, (exponents != 0) & encoding.adjustable, takes_sign).candidate(encoding)
        return fit_law(rows, self.target, self.options, GivenStarts(encoding, [start]))
