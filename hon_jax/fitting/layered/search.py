"""The search for a layered formula: extending one formula after another, on as few rows as will do.

It begins on a few rows. When only noise is left in those, it goes on with more, in which finer structure shows.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.algebra import tidied
from hon_jax.fitting.layered.archive import Archive, Entry, Kind
from hon_jax.fitting.layered.complexity import expected_complexity
from hon_jax.fitting.layered.descent import Fitted, descend
from hon_jax.fitting.layered.evaluator import Free, evaluate
from hon_jax.fitting.layered.expression import Expression, Term, all_units, n_terms
from hon_jax.fitting.layered.least_squares import LeastSquares, knee_of_errors
from hon_jax.fitting.layered.long_sums import long_sums
from hon_jax.fitting.layered.moves import Neighbourhood
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.ratios import ratios
from hon_jax.fitting.layered.rewrites import logarithms, reductions, straightenings, wrappings
from hon_jax.fitting.layered.rounding import simplified, snapped
from hon_jax.fitting.layered.separation import Separation
from hon_jax.fitting.layered.short_sums import short_sums
from hon_jax.fitting.search.constants import TINY


def _tidy(expressions: Iterable[Expression]) -> list[Expression]:
    """Tidy some starts, and leave out those of which nothing remains."""
    return [start for each in expressions if (start := tidied(each))]


class Search:
    """A search that can be paused and continued."""

    def __init__(self, table: LeastSquares, functions: frozenset[str], deadline: Deadline) -> None:
        self.table, self.functions, self.deadline = table, functions, deadline
        self.is_finished = False
        few = table.first(constants.FIRST_ROWS)
        upper_quartile = float(np.quantile(np.abs(few.y[few.y != 0]), 0.75))
        self._use_rows(constants.FIRST_ROWS, guide=starts.product_of((), few.with_knee(upper_quartile)))
        self._begin()

    def _use_rows(self, n_rows: int, guide: Expression | None) -> None:
        """Take so many rows, weighted to suit the errors of a formula."""
        sample = self.table.first(n_rows)
        fitted = np.zeros(len(sample)) if guide is None else np.nan_to_num(evaluate(guide, sample))
        self._knee = knee_of_errors(sample.y, fitted)
        sample = sample.with_knee(self._knee)
        if n_rows == constants.FIRST_ROWS < len(self.table):
            evidence = min(sample.evidence, constants.FIRST_EVIDENCE)
            sample = replace(sample, evidence=evidence, coarse_evidence=sample.evidence - evidence)
        self.sample, self.pool, self.archive = sample, Pool(sample, self.functions), Archive(sample)
        self._n_extended = self._n_extended_in_noise = 0
        self._screened: Neighbourhood | None = None
        self._separations: list[Separation] = []
        """Those of the best formulas, under which the linear searches have been repeated."""
        self._waiting: list[Callable[[], None]] = []
        typical = np.average(np.abs(sample.y), weights=(sample.scale / sample.scale.max()) ** 2)
        constant = (Term.constant(float(typical), sample.n_inputs),)
        self.archive.enter(Fitted(constant, loss=4.0))  # That is its largest loss. The archive must not be empty.
        self._enter(descend(constant, sample, Free.COEFFICIENTS, constants.CHECK_STEPS))

    def _begin(self) -> None:
        power_law = starts.product_of((), self.sample)
        if power_law is not None:
            self.offer([power_law])
            if self.is_exact:
                return
            if self.archive.best.fitted.loss > constants.POOR_LOSS:
                # Least squares shrinks this law if a factor of both signs is missing, but its logarithm is right.
                self.archive.enter(descend(power_law, self.sample, Free.UNROUNDED, max_steps=0), key=("sizes",))
        views = starts.function_views(self.sample, self.functions)
        self.offer(view.wrapped(inner) for view in views if (inner := starts.product_of((), view.sample)))

    @property
    def is_exact(self) -> bool:
        return self.archive.best.fitted.is_exact

    def offer(self, expressions: Iterable[Expression]) -> None:
        """Fit formulas from elsewhere, and enter them."""
        for expression in expressions:
            self._enter(descend(expression, self.sample, Free.ALL, constants.FULL_STEPS))

    def _enter(self, fitted: Fitted) -> None:
        fitted = simplified(fitted, self.sample)
        if all(unit.function in self.functions for _, unit in all_units(fitted.expression)):
            self.archive.enter(fitted)
            if fitted.is_exact and n_terms(fitted.expression) > constants.SMALL_SIZE:
                self._enter_exact_part(fitted)

    def _enter_exact_part(self, fitted: Fitted) -> None:
        """An exact formula ends the search, but it may have parts that only cancel each other."""
        for start in _tidy(reductions(fitted.expression, self.sample)):
            part = descend(start, self.sample, Free.COEFFICIENTS, constants.FULL_STEPS)
            if part.is_exact and n_terms(start) < n_terms(fitted.expression):
                self._enter(part)
                return

    def run(self, max_work: float, *, shows_progress: bool = False) -> None:
        """Go on until nothing is left to explain, or until the work done in all has reached this amount."""
        while not (self.is_finished or self.is_exact) and self.table.work.done < max_work:
            if self.deadline.ends_the_search():
                return
            if shows_progress:
                self.deadline.show_progress(self.table.work.done / max_work)
            if self._waiting:
                self._waiting.pop(0)()
            elif self._are_small_targets_drowned():
                self._start_again(len(self.sample))
            elif (entry := self._next_entry()) is not None:
                self._extend(entry)
            elif len(self.sample) < min(len(self.table), constants.MAX_ROWS):
                self._start_again(min(len(self.sample) * constants.ROW_GROWTH, constants.MAX_ROWS))
            else:
                self.is_finished = True

    def _next_entry(self) -> Entry | None:
        best = self.archive.best
        if not best.is_screened:
            best.is_screened = True
            best.has_structure &= self._neighbourhood(best).has_structure
        if best.has_structure:
            self._n_extended_in_noise = 0
            return self.archive.take_next(min(best.size + constants.SIZES_BEYOND_THE_BEST, constants.MAX_SIZE))
        # Only noise is left, so only a formula that is no larger can still win.
        self._n_extended_in_noise += 1
        if self._n_extended_in_noise > self._patience_in_noise(best):
            return None
        is_own_turn = not best.is_extended and self._n_extended_in_noise % 2
        return best if is_own_turn else self.archive.take_next(best.size - 1)

    def _patience_in_noise(self, best: Entry) -> int:
        is_first_sample = len(self.sample) <= constants.FIRST_ROWS
        if best.size == 1:
            return 0
        if not best.looks_like_a_law:
            return constants.MAX_EXTENDED_FOR_IMITATION if is_first_sample else constants.MAX_EXTENDED_IN_NOISE
        if not is_first_sample and best.fitted.loss < constants.MAX_LOSS_OF_CLEAR_LAW:
            return 0
        return min(best.size - 1, constants.MAX_EXTENDED_IN_NOISE)

    def _neighbourhood(self, entry: Entry) -> Neighbourhood:
        """The last one is kept, since the best formula is often extended right after it was screened."""
        if self._screened is None or self._screened.expression is not entry.fitted.expression:
            self._screened = Neighbourhood(entry.fitted.expression, self.pool)
        return self._screened

    def _are_small_targets_drowned(self) -> bool:
        """Tell whether the best formula shows the errors to be far more absolute than the rows' weights assume."""
        fitted = evaluate(self.archive.best.fitted.expression, self.sample)
        return (
            self.archive.best.looks_like_a_law
            and knee_of_errors(self.sample.y, fitted) > constants.KNEE_JUMP * self._knee
        )

    def _start_again(self, n_rows: int) -> None:
        """Keep the best formulas, and go on with other rows or weights."""
        kept = self.archive.finalists(constants.KEPT_FOR_MORE_ROWS)
        self._use_rows(n_rows, guide=kept[0])
        for expression in kept:
            self._enter(descend(expression, self.sample, Free.OUTER, constants.CHECK_STEPS))

    def _extend(self, entry: Entry) -> None:
        """Race the neighbours of a formula. The better ones go on, and the best get all their exponents set free."""
        sample, parent = self.sample, entry.fitted.expression
        entry.is_extended = True
        n_moves = max(constants.MOVES_BY_SIZE // (1 + entry.size), constants.MIN_MOVES)
        trials = self._neighbourhood(entry).starts(n_moves)
        # If it is still the best after this, then what promised to explain its residuals did not.
        entry.has_structure &= self._neighbourhood(entry).has_clear_structure
        trials += wrappings(parent, sample, self.functions)
        trials += _tidy([*reductions(parent, sample), *straightenings(parent, sample), *logarithms(parent, sample)])
        if not any(term.is_constant for term in parent):  # An offset is the commonest thing to be missing.
            trials.append(
                (*parent, Term.constant(constants.FIRST_SHARE_OF_TERM * np.abs(sample.y).mean(), sample.n_inputs))
            )

        raced = self._leaders(self._descended(trials, Free.OUTER, constants.RACE_STEPS), constants.RACED_ON)
        raced = self._descended([each.expression for each in raced], Free.OUTER, 2 * constants.RACE_STEPS)
        ranked = [each.expression for each in self._ranked(raced)]
        algebraic = [each for each in ranked[constants.SET_FREE :] if Kind.of(each).is_algebraic]
        freed = self._descended(ranked[: constants.SET_FREE] + algebraic[:1], Free.ALL, constants.FULL_STEPS)
        irregular = [each.expression for each in self._ranked(freed + raced) if not Kind.of(each.expression).is_regular]
        regular = [start for each in irregular[: constants.SNAPPED] if (start := snapped(each, sample))]
        raced += self._descended(regular, Free.COEFFICIENTS, constants.CHECK_STEPS)
        for fitted in self._leaders(freed, 1) + self._leaders(raced, constants.ENTERED):
            if not self.is_exact:
                self._enter(fitted)
        self._n_extended += 1
        self._plan_linear_searches()

    def _plan_linear_searches(self) -> None:
        """They follow the first extensions, and are repeated on more rows only if those could change their result."""
        best = self.archive.best
        is_plain = best.looks_like_a_law and best.kind.is_regular and best.kind.has_units
        is_in_doubt = best.has_structure or (best.fitted.loss > constants.MAX_LOSS_OF_CLEAR_LAW and not is_plain)
        if len(self.sample) > (constants.MAX_ROWS_FOR_LONG_SUMS if is_in_doubt else constants.FIRST_ROWS):
            return
        usual = sorted({Separation.none(self.sample.n_inputs), Separation.in_rows(self.sample)})
        if self._n_extended == 1:
            self._waiting += [self._add_waves, partial(self._add_short_sums, usual), partial(self._add_ratios, usual)]
            return
        if self._n_extended == constants.EXTENDED_BEFORE_LONG_SUMS:
            self._waiting.append(partial(self._add_long_sums, usual))
        new = Separation.in_formula(best.fitted.expression)
        if (best.has_structure or not best.kind.is_regular) and new not in (*usual, *self._separations):
            has_new_powers = new.powers not in [each.powers for each in usual]
            self._plan_under(new, with_long_sums=best.has_structure and has_new_powers)

    def _plan_under(self, separation: Separation, *, with_long_sums: bool) -> None:
        """Repeat the linear searches that gain from knowing which inputs are factors, and which are needless."""
        self._separations.append(separation)
        self._waiting.append(partial(self._add_ratios, [separation]))
        if len(separation.others) <= constants.MAX_INPUTS_FOR_ALL_PAIRS:
            self._waiting.append(partial(self._add_short_sums, [separation]))
        if with_long_sums:
            self._waiting.append(partial(self._add_long_sums, [separation]))

    def _descended(self, expressions: list[Expression], free: Free, max_steps: int) -> list[Fitted]:
        """Descend from each expression in turn, until one is exact."""
        fits = []
        for expression in expressions:
            if self.is_exact:
                break
            fits.append(descend(expression, self.sample, free, max_steps))
            if fits[-1].loss == np.inf and free is Free.OUTER:  # Over a narrow range, a free exponent can run away.
                fits[-1] = descend(expression, self.sample, Free.COEFFICIENTS, max_steps)
            if fits[-1].loss < constants.NEARLY_EXACT_LOSS:
                self._enter(descend(fits[-1].expression, self.sample, free, constants.RACE_STEPS))
        return fits

    def _ranked(self, fits: list[Fitted]) -> list[Fitted]:
        """Sort unrounded fits from the most promising on, and keep one of those that have reached the same loss."""

        def promise(each: Fitted) -> float:
            return self.sample.deviance(each.loss) + expected_complexity(each.expression)

        by_loss: dict[float, Fitted] = {}
        for each in sorted((each for each in fits if np.isfinite(each.loss)), key=promise):
            by_loss.setdefault(round(np.log(each.loss + TINY), constants.DECIMALS_OF_SAME_LOSS), each)
        return list(by_loss.values())

    def _leaders(self, fits: list[Fitted], count: int) -> list[Fitted]:
        """Return so many of the best fits, and the best of each other kind."""
        ranked = self._ranked(fits)
        best_of_kind = {Kind.of(each.expression): each for each in reversed(ranked)}
        return [each for k, each in enumerate(ranked) if k < count or each is best_of_kind[Kind.of(each.expression)]]

    def _add_short_sums(self, separations: list[Separation]) -> None:
        trials = _tidy(short_sums(self.pool, separations))
        fits = self._descended(trials, Free.COEFFICIENTS, constants.CHECK_STEPS)
        for fitted in self._leaders(fits, constants.SHORT_SUMS_ENTERED):
            self._enter(fitted)

    def _add_ratios(self, separations: list[Separation]) -> None:
        trials = _tidy(ratios(self.pool, separations, self.archive.best.fitted.loss))
        fits = self._descended(trials, Free.COEFFICIENTS, constants.CHECK_STEPS)
        for fitted in self._ranked(fits)[: constants.RATIOS_ENTERED]:
            self._enter(fitted)

    def _add_long_sums(self, separations: list[Separation]) -> None:
        fits = self._descended(list(long_sums(self.pool, separations)), Free.COEFFICIENTS, max_steps=1)
        for fitted in self._ranked(fits)[: constants.LONG_SUMS_ENTERED]:
            self._enter(fitted)

    def _add_waves(self) -> None:
        waves = tuple(term.units[0] for term in self.pool.waves.terms)
        if (product := starts.product_of_some(waves, self.sample)) is not None:
            self._enter(descend(product, self.sample, Free.OUTER, constants.CHECK_STEPS))
