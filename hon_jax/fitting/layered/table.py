"""Choosing the columns that a layered search works on, and preparing them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.encoding import EncodedInputs, Encoding, is_far_from_zero, numeric_base, origin_below
from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.least_squares import LeastSquares, Work
from hon_jax.fitting.layered.levels import LevelName
from hon_jax.fitting.rows import TrainingRows
from hon_jax.fitting.search.complexity import number_penalty
from hon_jax.formula.parsing import can_be_quoted


class Table(NamedTuple):
    sample: LeastSquares
    negated: frozenset[str]
    """The columns that are never positive. The search sees their negatives."""


def usable_inputs(rows: TrainingRows) -> list[str]:
    """List the columns of numbers that vary."""
    return [
        name
        for name, values in rows.columns.items()
        if values.dtype.kind == "f"
        and values.min() < values.max()
        and (isinstance(name, LevelName) or can_be_quoted(name))
    ]


def shuffled(rows: TrainingRows, random: np.random.Generator) -> TrainingRows:
    """Return the rows in a random order. The first has a target other than zero, which every sample needs."""
    order = random.permutation(len(rows))
    return rows.take(np.roll(order, -np.argmax(rows.y[order] != 0)))


def origins_for_laws(rows: TrainingRows, names: Sequence[str]) -> dict[str, float]:
    """A law measures each input from zero, unless it lies as far from there as years and timestamps do."""
    columns = {name: rows.columns[name] for name in names}
    return {
        name: origin_below(values) if is_far_from_zero(values, constants.RANGES_TO_AN_ORIGIN) else 0.0
        for name, values in columns.items()
    }


def prepared(rows: TrainingRows, origins: Mapping[str, float]) -> Table:
    """Prepare rows that have been shuffled, with these inputs, each measured from its origin."""
    weights, columns, bases, negated = rows.weights, {}, [], set()
    for name, origin in origins.items():
        values = rows.columns[name]
        if not origin and values.max() <= 0:
            values = -values
            negated.add(name)
        columns[name] = values
        bases.append(numeric_base(name, values, weights, 0.0 - origin))
    inputs = EncodedInputs.of(Encoding(tuple(bases)), columns, len(rows))
    penalty, noise = number_penalty(rows.count), rows.known_noise or 0.0
    sample = LeastSquares(inputs, rows.y, weights, np.sqrt(weights), Work(), rows.count, penalty, noise)
    return Table(sample.aiming_at(sample.y, sample.scale), frozenset(negated))


def likeliest_inputs(rows: TrainingRows, names: list[str], used: Sequence[str], residuals: np.ndarray) -> list[str]:
    """Rank many inputs: first those of a formula, and then those that its residuals or the target follow most."""

    def dependence(name: str) -> float:
        n_groups = min(max(len(rows) // constants.ROWS_PER_GROUP, 2), constants.MAX_GROUPS)
        groups = np.array_split(np.argsort(rows.columns[name], kind="stable"), n_groups)
        return sum(np.var([each[group].mean() for group in groups]) / each.var() for each in (residuals, rows.y))

    return sorted(names, key=lambda name: (name not in used, -dependence(name)))


def inputs_for_laws(rows: TrainingRows, names: list[str], used: Sequence[str], residuals: np.ndarray) -> list[str]:
    """Choose as many of the likeliest inputs as the search for a law can take."""
    n_used = sum(name in used for name in names)
    count = min(max(n_used + constants.SPARE_INPUTS, constants.MIN_INPUTS), constants.MAX_INPUTS)
    chosen = likeliest_inputs(rows, names, used, residuals)[:count]
    return [name for name in names if name in chosen]
