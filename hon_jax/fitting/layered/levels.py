"""Text columns as inputs of a layered formula: each level but the commonest is an input of zeros and ones."""

from dataclasses import replace

import numpy as np

from hon_jax.fitting.encoding import level_bases
from hon_jax.fitting.layered import constants
from hon_jax.fitting.rows import TrainingRows
from hon_jax.formula.parsing import can_be_quoted, level_text


class LevelName(str):
    """The name of such an input, which is also how a form writes it."""

    factor: str

    @classmethod
    def of(cls, factor: str, level: str) -> "LevelName":
        name = cls(level_text(factor, level))
        name.factor = factor
        return name


def with_levels_as_inputs(rows: TrainingRows) -> TrainingRows:
    """Add the inputs of the factors that have few levels. The text columns stay, for the laws to be evaluated on."""
    inputs: dict[str, np.ndarray] = {}
    for factor, values in rows.columns.items():
        levels = set(values) if values.dtype.kind != "f" else set()
        if 1 < len(levels) <= constants.MAX_LEVELS and all(map(can_be_quoted, (factor, *levels))):
            for base in level_bases(factor, values, rows.weights):
                inputs[LevelName.of(factor, str(base.level))] = (values == base.level).astype(float)
    return replace(rows, columns={**rows.columns, **inputs}) if inputs else rows
