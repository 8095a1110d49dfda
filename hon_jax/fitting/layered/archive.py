"""The formulas that a search has found, and which of them to extend next.

Larger formulas fit better, so following the best one would only pile up corrections to an early mistake. Instead the
formulas are kept apart by size and kind, and the groups take turns. Small and plain ones get theirs first.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.complexity import criterion, n_irregularities
from hon_jax.fitting.layered.descent import Fitted
from hon_jax.fitting.layered.expression import (
    BARE,
    Expression,
    all_exponents,
    all_terms,
    all_units,
    depth,
    n_terms,
    skeleton,
)
from hon_jax.fitting.layered.least_squares import LeastSquares
from hon_jax.fitting.layered.numbers import is_irregular


class Kind(NamedTuple):
    is_sum: bool
    """Whether it has several terms beside a constant."""
    has_offset: bool
    has_units: bool
    has_functions: bool
    is_regular: bool
    """Whether all its exponents are whole or halves."""

    @classmethod
    def of(cls, expression: Expression) -> "Kind":
        functions = {unit.function for _, unit in all_units(expression)}
        n_varying = sum(not term.is_constant for term in expression)
        is_regular = not any(is_irregular(each) for each in all_exponents(expression))
        return cls(
            n_varying > 1, n_varying == 1 < len(expression), bool(functions), bool(functions - {BARE}), is_regular
        )

    @property
    def is_algebraic(self) -> bool:
        return self.has_units and not self.has_functions


@dataclass
class Entry:
    fitted: Fitted
    criterion: float
    size: int
    """The number of its terms in all layers."""
    kind: Kind
    n_irregular_exponents: int
    is_extended: bool = False
    has_structure: bool = True
    """Whether its residuals are more than noise. That is known once it has been screened."""
    is_screened: bool = False

    @property
    def looks_like_a_law(self) -> bool:
        return n_irregularities(self.fitted.expression) <= constants.MAX_IRREGULARITIES_OF_A_LAW


class Archive:
    """The best formula of each skeleton, for one sample."""

    def __init__(self, sample: LeastSquares) -> None:
        self.sample = sample
        self.entries: dict[tuple, Entry] = {}
        self._turns: Counter[tuple[int, Kind]] = Counter()

    @property
    def best(self) -> Entry:
        return min(self.entries.values(), key=lambda entry: entry.criterion)

    def ranked(self) -> list[Entry]:
        return sorted(self.entries.values(), key=lambda entry: entry.criterion)

    def enter(self, fitted: Fitted, key: tuple | None = None) -> None:
        expression = fitted.expression
        if not np.isfinite(fitted.loss) or depth(expression) > constants.MAX_DEPTH:
            return
        size, kind = n_terms(expression), Kind.of(expression)
        entry = Entry(fitted, criterion(fitted, self.sample), size, kind, _n_irregular_exponents(expression))
        key = key or skeleton(expression)
        known = self.entries.get(key)
        if known is None or entry.criterion < known.criterion:
            if known is not None and entry.criterion > known.criterion - constants.GAIN_WORTH_A_SECOND_TRY:
                entry.is_extended, entry.has_structure = known.is_extended, known.has_structure
            self.entries[key] = entry

    def take_next(self, max_size: int) -> Entry | None:
        """Return the entry whose turn it is, of those up to this size that have not been extended."""
        delays: dict[tuple[int, Kind], tuple[float, Entry]] = {}
        smallest_so_far = np.inf
        for entry in self.ranked():
            is_on_front = entry.size < smallest_so_far
            smallest_so_far = min(smallest_so_far, entry.size)
            if not entry.is_extended and entry.size <= max_size:
                delay = (
                    constants.DELAY_PER_TERM * entry.size
                    + self._turns[entry.size, entry.kind]
                    + (0 if is_on_front else constants.DELAY_OFF_THE_FRONT)
                    + constants.DELAY_PER_IRREGULAR_EXPONENT * entry.n_irregular_exponents
                )
                if delay < delays.get((entry.size, entry.kind), (np.inf,))[0]:
                    delays[entry.size, entry.kind] = delay, entry
        if not delays:
            return None
        _, entry = min(delays.values(), key=lambda pair: pair[0])
        self._turns[entry.size, entry.kind] += 1
        return entry

    def finalists(self, count: int) -> list[Expression]:
        """Return the best formulas, and the best of each smaller size."""
        ranked = self.ranked()
        smaller = {entry.size: entry for entry in reversed(ranked[count:]) if entry.size <= ranked[0].size}
        return [entry.fitted.expression for entry in (*ranked[:count], *smaller.values())]


def _n_irregular_exponents(expression: Expression) -> int:
    """Count the different exponents inside units that are neither whole nor halves, which mark an imitation of a law.

    Those of the outermost terms do not count, since they stand in for factors that are still missing.
    """
    inner = [each for path, term in all_terms(expression) if len(path) > 1 for each in term.exponents]
    inner += [unit.exponent for _, unit in all_units(expression)]
    return len({round(abs(each), 1) for each in inner if is_irregular(each)})
