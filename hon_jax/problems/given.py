"""The user's own arrays, used as they are."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from hon_jax.errors import InputError
from hon_jax.problems.base import Problem, Sample


class Given(Problem):
    """What `hon.train` makes of `(X, y)`. Targets that are text or true and false are classes."""

    varies = False
    _sample: Sample = PrivateAttr()

    @classmethod
    def of(cls, rows: Any, test: Any = None) -> "Given":
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in (rows, test or rows)):
            raise InputError("give the data as a pair (X, y), or as a problem such as hon.Parity(bits=6).")
        x, y = rows
        names = tuple(map(str, getattr(x, "columns", ())))
        if test and names and hasattr(test[0], "columns") and set(x.columns) <= set(test[0].columns):
            test = (test[0][list(x.columns)], test[1])
        sample = Sample((x, y), test, input_names=names, target_names=tuple(map(str, getattr(y, "columns", ()))))
        labels = np.asarray(y).ravel()
        if labels.size and isinstance(labels[0], str | bool | np.bool_):
            every = np.concatenate([labels, np.asarray(test[1]).ravel()]) if test else labels
            classes, numbers = np.unique(every, return_inverse=True)
            test = test and (test[0], numbers[len(labels) :])
            sample = replace(sample, train=(x, numbers[: len(labels)]), test=test, classes=tuple(classes.tolist()))
        problem = cls()
        problem._sample = sample.checked()
        return problem

    @property
    def identity(self) -> str:
        return "given"

    def sample(self, rng: np.random.Generator) -> Sample:
        return self._sample
