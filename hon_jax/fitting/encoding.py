"""A table's columns as logarithms, so that a product of powers is the exponential of a linear function.

A *base* is something that an exponent raises. A numeric column gives one base. A factor (a column of text) gives a
base for each level but the commonest; its logarithm is 1 in the rows that have the level and 0 in the others, so its
power is a multiplier for that level. Logarithms are centred, which makes a fit blind to the columns' units.

Logarithms lose the signs, so those are kept apart. They cannot hold zeros either, so a zero gets `LOG_ZERO`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hon_jax.core.types import Columns

LOG_ZERO = -1e30
"""It stands in for log(0). The power is then exactly 0 for a positive exponent, and exactly 1 for the exponent 0."""

MIN_SPREAD = 1e-12
"""Logarithms that vary less than this differ by rounding alone."""

LEVEL_SPREAD = 0.5
"""This is the largest standard deviation that a variable of zeros and ones can have."""

NORMAL_KURTOSIS = 3

FAR_FROM_ZERO = 12
"""A column that is so many times its range from zero gets an origin. The years of a century do, and kelvins seldom."""

ExponentLimits = Mapping[str, tuple[float, float]]
"""The lowest and highest exponent that the user allows, for each column that is constrained."""


@dataclass(frozen=True)
class Base:
    """What an exponent raises: |column + shift|, or a level of a factor."""

    column: str
    level: str | None = None
    shift: float = 0.0
    centre: float = 0.0
    """The mean of the logarithms."""
    spread: float = 1.0
    """How much the logarithms vary. It is their standard deviation if they are normally distributed."""
    has_zero: bool = False
    has_negative: bool = False
    has_positive: bool = True
    limits: tuple[float, float] = (-np.inf, np.inf)
    is_switch: bool = False
    """Whether its size is either 0 or one other value, so that every positive exponent does the same."""

    @property
    def has_both_signs(self) -> bool:
        return self.has_negative and self.has_positive

    def logs(self, columns: Columns) -> np.ndarray:
        """Return the centred logarithm of each row."""
        if self.level is not None:
            return (columns[self.column] == self.level) - self.centre
        size = np.abs(columns[self.column] + self.shift)
        logs = np.log(np.where(size > 0, size, 1))
        return np.where(size > 0, logs - self.centre, LOG_ZERO)


@dataclass(frozen=True, eq=False)
class Encoding:
    """The bases of a table. Each property gathers one of their fields in an array."""

    bases: tuple[Base, ...]

    @property
    def n_bases(self) -> int:
        return len(self.bases)

    @cached_property
    def spread(self) -> np.ndarray:
        return np.array([base.spread for base in self.bases])

    @cached_property
    def has_zero(self) -> np.ndarray:
        return np.array([base.has_zero for base in self.bases], bool)

    @cached_property
    def is_switch(self) -> np.ndarray:
        return np.array([base.is_switch for base in self.bases], bool)

    @cached_property
    def is_level(self) -> np.ndarray:
        return np.array([base.level is not None for base in self.bases], bool)

    @cached_property
    def signed(self) -> np.ndarray:
        """The positions of the bases whose columns take both signs."""
        return np.flatnonzero([base.has_both_signs for base in self.bases])

    @cached_property
    def lower(self) -> np.ndarray:
        """The lowest exponents. Zero has no negative powers."""
        return np.array([max(base.limits[0], 0 if base.has_zero else -np.inf) for base in self.bases])

    @cached_property
    def upper(self) -> np.ndarray:
        return np.array([base.limits[1] for base in self.bases])

    @cached_property
    def adjustable(self) -> np.ndarray:
        """Whether each base's exponent has a range, as opposed to one fixed value."""
        return self.lower < self.upper

    @property
    def is_shifted(self) -> bool:
        return any(base.shift for base in self.bases)


@dataclass(frozen=True, eq=False)
class EncodedInputs:
    """The inputs of some rows, as a form reads them. Rows lie on the last axis."""

    encoding: Encoding
    columns: Columns
    """The columns as the user gave them."""
    logs: np.ndarray
    """Bases × rows."""
    is_negative: np.ndarray
    """Signed bases × rows."""

    @classmethod
    def of(cls, encoding: Encoding, columns: Columns, n_rows: int) -> Self:
        logs = np.empty((encoding.n_bases, n_rows))
        for position, base in enumerate(encoding.bases):
            logs[position] = base.logs(columns)
        is_negative = np.empty((len(encoding.signed), n_rows), bool)
        for position, base in enumerate(encoding.bases[k] for k in encoding.signed):
            is_negative[position] = columns[base.column] < -base.shift
        return cls(encoding, columns, logs, is_negative)

    def take_rows(self, index: np.ndarray) -> Self:
        return replace(
            self,
            columns={name: values[index] for name, values in self.columns.items()},
            logs=self.logs.take(index, axis=1),
            is_negative=self.is_negative.take(index, axis=1),
        )

    def with_finite_logs(self) -> Self:
        """Return these inputs with the mean logarithm in place of each `LOG_ZERO`, which would swamp a regression."""
        if not self.encoding.has_zero.any():
            return self
        return replace(self, logs=np.where(self.logs == LOG_ZERO, 0, self.logs))

    def sign_products(self, takes_sign: np.ndarray) -> np.ndarray:
        """Return, for each set of bases (... × bases), the product of their signs in each row (... × rows)."""
        chosen = takes_sign[..., self.encoding.signed]
        n_negative = chosen.astype(np.float32) @ self.is_negative.astype(np.float32)  # BLAS multiplies only floats.
        is_odd = n_negative.astype(np.int8) & 1
        return 1 - 2 * is_odd


def encodings(columns: Columns, weights: np.ndarray, limits: ExponentLimits) -> list[Encoding]:
    """Return the encodings to try: the columns as they are and, if that differs, shifted to be positive.

    The first suits a physical law, in which a zero or a sign means something. The second suits a measurement whose
    zero is arbitrary, such as a temperature in °C or a year.
    """
    plain: list[Base] = []
    shifted: list[Base] = []
    for name, values in columns.items():
        if values.dtype.kind != "f":
            levels = level_bases(name, values, weights)
            plain += levels
            shifted += levels
            continue
        if name not in limits and values.min() == values.max():
            continue
        base = numeric_base(name, values, weights, limits=limits.get(name))
        must_shift = base.has_zero and base.limits[1] < 0  # The user asks for a negative power of zero.
        may_shift = (base.has_zero or base.has_both_signs) and name not in limits
        moved = base
        if must_shift or may_shift:
            moved = numeric_base(name, values, weights, _shift(values, weights), limits.get(name))
        elif name not in limits and is_far_from_zero(values):
            moved = numeric_base(name, values, weights, -origin_below(values, room=np.ptp(values)))
        plain.append(moved if must_shift else base)
        shifted.append(moved)
    if plain == shifted:
        return [Encoding(tuple(plain))]
    return [Encoding(tuple(plain)), Encoding(tuple(shifted))]


def is_far_from_zero(values: np.ndarray, ranges: float = FAR_FROM_ZERO) -> bool:
    """Tell whether a column varies so little beside its size that all its powers are nearly the same straight line."""
    return bool(np.abs(values).min() > ranges * np.ptp(values) > 0)


def origin_below(values: np.ndarray, room: float = 0.0) -> float:
    """Return a round number that lies at least `room` below the values, such as 1990 for the years 1993 to 2020."""
    digits = -math.floor(math.log10(np.ptp(values)))
    return round(math.floor((values.min() - room) * 10.0**digits) / 10.0**digits, digits)


def _shift(values: np.ndarray, weights: np.ndarray) -> float:
    """Return what makes a column positive.

    A column with negative values gets its whole range as room below, so that new rows stay in the domain. One that
    only has zeros gets half of its geometric mean.
    """
    if values.min() < 0:
        return float(np.ptp(values) - values.min())
    positive = values > 0
    geometric_mean = np.exp(np.average(np.log(values[positive]), weights=weights[positive]))
    return float(geometric_mean) / 2


def numeric_base(
    name: str, values: np.ndarray, weights: np.ndarray, shift: float = 0.0, limits: tuple[float, float] | None = None
) -> Base:
    """Return the base of a numeric column. `limits` are the user's, if there are any."""
    values = values + shift
    nonzero = values != 0
    logs, weights = np.log(np.abs(values[nonzero])), weights[nonzero]
    centre = float(np.average(logs, weights=weights))
    # The spread comes from the fourth moment, since it is in a long tail that a large exponent does harm.
    squares = (logs - centre) ** 2
    spread = float(np.average(squares * squares, weights=weights) / NORMAL_KURTOSIS) ** 0.25
    has_zero, size_varies = not nonzero.all(), spread > MIN_SPREAD
    is_switch = has_zero and not size_varies and limits is None
    if limits is None:
        limits = _natural_limits(size_varies=size_varies, has_zero=has_zero)
    return Base(
        name,
        shift=shift,
        centre=centre,
        spread=spread if size_varies else 1.0,
        has_zero=has_zero,
        has_negative=bool(values.min() < 0),
        has_positive=bool(values.max() > 0),
        limits=limits,
        is_switch=is_switch,
    )


def _natural_limits(*, size_varies: bool, has_zero: bool) -> tuple[float, float]:
    if size_varies:
        return -np.inf, np.inf
    if has_zero:
        return 0.0, 1.0  # Of a column such as 0 or 1, no power says more than the first.
    return 0.0, 0.0  # Of a column such as ±1, only the sign can matter.


def level_base(name: str, level: str, values: np.ndarray, weights: np.ndarray) -> Base:
    """Return the base of one level of a factor. Its centre is the share of the rows that have the level."""
    return Base(name, level, centre=float(np.average(values == level, weights=weights)), spread=LEVEL_SPREAD)


def level_bases(name: str, values: np.ndarray, weights: np.ndarray) -> list[Base]:
    """Return a base for each level but the commonest, which is the reference."""
    bases = [level_base(name, level, values, weights) for level in sorted(set(values))]
    bases.remove(max(bases, key=lambda base: base.centre))
    return bases
