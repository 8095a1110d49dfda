"""What every problem is: a frozen description from which each run draws its sample."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from hon_jax.errors import InputError
from hon_jax.records import stream
from hon_jax.settings import Component, Whole, setting

Rows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Sample:
    """Inputs (rows × inputs) with targets (rows × outputs), or with class numbers if there are `classes`."""

    train: Rows
    test: Rows | None = None
    validation: Rows | None = None
    input_names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()
    classes: tuple[Any, ...] = ()
    scale: bool = False
    """Divide inputs and targets by factors learnt on the training rows."""

    def checked(self) -> "Sample":
        """With float64 matrices of matching shapes, and with names for all columns."""
        parts = {
            name: _checked(name, rows, bool(self.classes))
            for name in ("train", "test", "validation")
            if (rows := getattr(self, name)) is not None
        }
        x, y = parts["train"]
        if self.test is self.train:
            parts["test"] = parts["train"]
        for name, (other_x, other_y) in parts.items():
            if (other_x.shape[1], other_y.shape[1]) != (x.shape[1], y.shape[1]):
                raise InputError(f"the {name} rows have other columns than the training rows.")
        inputs = self.input_names or tuple(f"x{k + 1}" for k in range(x.shape[1]))
        targets = self.target_names or (("y",) if y.shape[1] == 1 else tuple(f"y{k + 1}" for k in range(y.shape[1])))
        return replace(self, input_names=inputs, target_names=targets, **parts)  # type: ignore[arg-type]


def _checked(name: str, rows: Any, classify: bool) -> Rows:
    try:
        x, y = (np.asarray(part, float) for part in rows)
    except (ValueError, TypeError) as error:
        raise InputError(f"the {name} rows must be a pair (X, y) of arrays of numbers: {error}.") from None
    x, y = (part[:, None] if part.ndim == 1 else part for part in (x, y))
    if x.ndim != 2 or y.ndim != 2 or len(x) != len(y) or not x.size or not y.size:
        raise InputError(f"the {name} rows need as many inputs as targets, not shapes {x.shape} and {y.shape}.")
    for part, what in ((x, "inputs"), (y, "targets")):
        if not np.isfinite(part).all():
            row = np.argmin(np.isfinite(part).all(1)) + 1
            raise InputError(f"the {name} {what} hold NaN or infinity, first in row {row}.")
    return x, y.astype(int) if classify else y


def split(rows: Rows, held_out: np.ndarray) -> tuple[Rows, Rows]:
    """The other rows, and the rows with these numbers."""
    chosen = np.zeros(len(rows[0]), bool)
    chosen[held_out] = True
    if chosen.all():
        raise InputError(f"{len(chosen)} row(s) are too few to hold any out.")
    return (rows[0][~chosen], rows[1][~chosen]), (rows[0][chosen], rows[1][chosen])


class Problem(Component):
    """A problem needs `sample`."""

    kind: ClassVar[str] = "problem"
    varies: ClassVar[bool] = True
    """False if `sample` draws nothing, so that all runs can share one."""

    validation_share: float = setting(
        0.0, "Hold this share of the training rows out, and keep the weights that do best there.", ge=0, lt=1
    )
    patience: Whole = setting(2000, "With validation rows: stop after so many evaluations without gain.", ge=1)

    def sample(self, rng: np.random.Generator) -> Sample:
        raise NotImplementedError

    @property
    def identity(self) -> str:
        """What the random streams take from the problem. Settings stay out, so that a sweep is paired."""
        return self.name

    def located(self, folder: Path) -> Self:
        """With its files looked up from this folder."""
        return self

    def content(self) -> bytes:
        """Data that decide the results but are not among the settings."""
        return b""

    def notices(self) -> list[str]:
        return []

    def sample_of_run(self, seed: int, run: int) -> Sample:
        return self.sample(stream(seed, "data", self.identity, run))

    def draw(self, seed: int = 0, run: int = 0) -> Sample:
        """The rows that this run trains, validates and is tested on."""
        sample = self.sample_of_run(seed, run).checked()
        if not self.validation_share:
            return sample
        order = stream(seed, "validation", self.identity, run).permutation(len(sample.train[0]))
        train, validation = split(sample.train, order[: max(1, round(self.validation_share * len(order)))])
        return replace(sample, train=train, validation=validation)
