"""The values of many pieces in each row, laid out so that one matrix product screens them all."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from hon_jax.fitting.layered import constants
from hon_jax.fitting.layered.expression import BARE, Term, Unit
from hon_jax.fitting.layered.shapes import NATURAL_FREQUENCIES, Arguments, Shape, Sizes

POWERS_OF_SUMS = np.array([1, -1, 2, -2, 0.5, -0.5])
POWERS_OF_FUNCTIONS = np.array([1, -1, 2, -2, 1, -1])


class Features:
    """Vectors over the rows, each scaled to a largest size of 1, which are screened against a residual."""

    def __init__(self, values: np.ndarray, dtype: type = np.float64) -> None:
        sizes = np.maximum(values.max(axis=1, initial=0), -values.min(axis=1, initial=0))
        is_usable = np.isfinite(sizes) & (sizes > 0)
        self.sizes = np.where(is_usable, sizes, 1)
        self.values = (values / self.sizes[:, None]).astype(dtype, copy=False)
        self.values[~is_usable] = 0
        if dtype is np.float32:  # Products of smaller numbers would be subnormal, which is very slow.
            self.values[np.abs(self.values) < constants.MIN_SINGLE_PRECISION] = 0
        self.squares = self.values**2

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The product of each vector with the next one."""
        return self.values[:-1] * self.values[1:]


class Bank:
    """Some shapes of some arguments, at all their scales."""

    def __init__(
        self, groups: Iterable[tuple[Arguments, Sequence[Shape]]], functions: Collection[str], dtype: type
    ) -> None:
        self._arguments: list[Term] = []
        self._shapes: list[Shape] = []
        self._values: list[tuple[Shape, np.ndarray]] = []
        scales, names = [], []
        for arguments, shapes in groups:
            sizes = Sizes.of(arguments.values)
            for shape in shapes:
                if shape.function != BARE and shape.function not in functions:
                    continue
                all_scales = shape.scales(sizes)
                rows, columns = np.nonzero(np.isfinite(all_scales))
                values = shape.value((all_scales[rows, columns, None] * arguments.values[rows]).astype(dtype))
                self._values.append((shape, values))
                scales.append(all_scales[rows, columns])
                self._arguments += [arguments.terms[row] for row in rows.tolist()]
                self._shapes += [shape] * len(rows)
                names += [shape.name] * len(rows)
        self.scales, family_of = np.concatenate(scales), np.unique(names, return_inverse=True)[1]
        self.families = [np.flatnonzero(family_of == family) for family in np.unique(family_of)]
        """The positions of the pieces of each shape."""
        ratios = self.scales[1:] / self.scales[:-1]
        self.is_near_next = (family_of[1:] == family_of[:-1]) & (
            np.abs(np.log(ratios)) < 3 * np.log(constants.SCALE_STEP)
        )
        self.usual_powers = np.where(
            np.array([shape.function == BARE for shape in self._shapes])[:, None], POWERS_OF_SUMS, POWERS_OF_FUNCTIONS
        )
        self.is_exponential = np.array([shape.value is np.exp for shape in self._shapes])
        self.has_simple_scale = np.isin(np.abs(self.scales), NATURAL_FREQUENCIES)
        self._dtype = dtype

    def __len__(self) -> int:
        return len(self.scales)

    @cached_property
    def as_terms(self) -> Features:
        raised = [values if shape.added_power == 1 else values**shape.added_power for shape, values in self._values]
        return Features(np.vstack(raised), self._dtype)

    @cached_property
    def as_factors(self) -> Features:
        """The logarithms of the pieces' sizes, of which a power takes a multiple."""
        logs = np.vstack([values for _, values in self._values])
        logs[logs == 0] = 1  # A root in a row, as that of sin x at zero, says nothing about the power.
        np.log(np.abs(logs, out=logs), out=logs)
        logs -= logs.mean(axis=1, keepdims=True)
        return Features(logs, self._dtype)

    def shape(self, index: int) -> Shape:
        return self._shapes[index]

    def unit(self, index: int, towards_next: float = 0.0) -> Unit:
        """Return a piece, or one whose scale lies this share of the way to that of the next piece."""
        scale = self.scales[index]
        if towards_next:
            scale += towards_next * (self.scales[index + 1] - scale)
        return self._shapes[index].unit(self._arguments[index].scaled(float(scale)))

    def term(self, index: int) -> Term:
        power = self._shapes[index].added_power
        return self.unit(index)._replace(exponent=float(power), keeps_sign=power % 2 == 1).alone()

    def term_values(self, indices: list[int]) -> np.ndarray:
        return self.as_terms.values[indices] * self.as_terms.sizes[indices, None].astype(float)
