"""A beam search that adds one term after another to an empirical formula, and prunes it after each."""

from collections.abc import Collection, Iterable

import numpy as np

from hon_jax.fitting.deadline import Deadline
from hon_jax.fitting.layered.constants import FULL_STEPS, RACE_STEPS
from hon_jax.fitting.layered.descent import Fitted, descend
from hon_jax.fitting.layered.evaluator import Free
from hon_jax.fitting.layered.expression import Expression, Term, all_units, n_terms, skeleton
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.soundness import Soundness
from hon_jax.fitting.stepwise import constants
from hon_jax.fitting.stepwise.complexity import criterion
from hon_jax.fitting.stepwise.curves import Pieces
from hon_jax.fitting.stepwise.moves import Extensions
from hon_jax.fitting.stepwise.pruning import pruned, without_a_curve


class StepwiseSearch:
    """Grows formulas from the constant on, until several steps have gained nothing or the work is done."""

    def __init__(self, sample: LeastSquares, functions: Collection[str], effort: int) -> None:
        self.sample, self.pieces = sample, Pieces(sample, functions)
        self.soundness = Soundness(sample)
        self.max_work = effort * constants.MAX_WORK
        self.width = effort * min(max(constants.ROWS_OF_A_BEAM // len(sample), 1), constants.MAX_BEAM)
        self.found: dict[tuple, Fitted] = {}
        """The best formula of each skeleton."""

    def run(self, deadline: Deadline) -> list[Expression]:
        """Return the best formula, and then the best of those that are shorter than the last. None is a constant."""
        constant = (Term.constant(float(np.abs(self.sample.y).mean()), self.sample.n_inputs),)
        best = self.found[skeleton(constant)] = descend(constant, self.sample, Free.COEFFICIENTS, RACE_STEPS)
        if not np.isfinite(best.loss):
            return []
        beam, n_in_vain = [best], 0
        while n_in_vain <= constants.PATIENCE and not best.is_exact and self.sample.work.done < self.max_work:
            if deadline.ends_the_search():
                break
            children = [child for parent in beam for child in self._raced(self._extended(parent.expression))]
            if n_in_vain:  # Trying the formula without each of its curves is too dear for every step.
                children += self._raced(without_a_curve(best.expression, self.sample))
            beam = self._entered(children)
            leader = self._ranked(self.found.values())[0]
            best, n_in_vain = leader, (n_in_vain + 1 if leader is best else 0)
        return self._front()

    def _front(self) -> list[Expression]:
        front: list[Expression] = []
        for each in self._ranked(self.found.values()):
            if not front or n_terms(each.expression) < n_terms(front[-1]):
                front.append(each.expression)
        return [each for each in front if n_terms(each) > 1]

    def _extended(self, expression: Expression) -> list[Expression]:
        starts = Extensions(expression, self.pieces).starts() if n_terms(expression) < constants.MAX_SIZE else []
        return [start for start in starts if n_terms(start) <= constants.MAX_SIZE]

    def _raced(self, starts: Iterable[Expression]) -> list[Fitted]:
        """Take a few steps from each start, and let the best converge."""
        raced = self._ranked(descend(start, self.sample, Free.COEFFICIENTS, RACE_STEPS) for start in starts)
        leaders = raced[: constants.RACED_ON]
        return [descend(each.expression, self.sample, Free.COEFFICIENTS, FULL_STEPS) for each in leaders]

    def _ranked(self, fits: Iterable[Fitted]) -> list[Fitted]:
        return sorted((each for each in fits if np.isfinite(each.loss)), key=lambda each: criterion(each, self.sample))

    def _entered(self, children: list[Fitted]) -> list[Fitted]:
        """Record the best children that are new, and return them as the next beam."""
        beam: list[Fitted] = []
        for child in self._ranked(children):
            if len(beam) == self.width:
                break
            if self._is_sound(child.expression):
                # If pruning only leads back to a known formula, the child goes on as it is, to find a partner term.
                smaller = pruned(child, self.sample, keeps_constants=True)
                if new := next(filter(self._is_new, (smaller, child)), None):
                    self.found[skeleton(new.expression)] = new
                    beam.append(new)
        return beam

    def _is_sound(self, expression: Expression) -> bool:
        """A curve that was never positive is held as its size, which has a kink if the curve then crosses zero."""
        has_kink = any(unit.has_both_signs and not unit.keeps_sign for _, unit in all_units(expression))
        return not has_kink and self.soundness.is_tame(expression)

    def _is_new(self, fitted: Fitted) -> bool:
        known = self.found.get(skeleton(fitted.expression))
        gain = np.inf if known is None else criterion(known, self.sample) - criterion(fitted, self.sample)
        return gain > constants.MIN_GAIN_TO_REVISIT
