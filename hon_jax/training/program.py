"""The loop, traced and compiled once for each loss, trainer and set of shapes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from hon_jax.errors import InputError
from hon_jax.objective.blocks import ACCELERATOR_BLOCK, CPU_BLOCK
from hon_jax.objective.loss import Loss
from hon_jax.trainers.base import Trainer
from hon_jax.training.loop import Log, Loop, Orders, Task

MOST_PROGRAMS = 512
# XLA leaves half of an AVX-512 register unused unless it is told otherwise.
CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


@dataclass(frozen=True)
class Place:
    """Where runs are computed. A CPU core takes one at a time; an accelerator takes many in one `vmap`."""

    device: Any
    width: int = 1

    @property
    def block(self) -> int:
        return CPU_BLOCK if self.device.platform == "cpu" else ACCELERATOR_BLOCK


@contextmanager
def arithmetic(dtype: Any, device: Any) -> Iterator[None]:
    """The settings under which programs are traced and called. They hold for this thread only."""
    with (
        jax.enable_x64(np.dtype(dtype) == np.float64),
        jax.default_device(device),
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        yield


class Program:
    def __init__(self, loss: Loss, trainer: Trainer, place: Place, task: Task, log: Log) -> None:
        self.place, self.dtype, self._loop = place, task.starts.dtype, Loop(loss, trainer)
        self.pace = 0.0
        """Evaluations a second, as last measured."""
        self._compiled: Any = None
        self._lock = threading.Lock()
        self._unreported = 0.0
        self._trace(task, log)

    def _trace(self, task: Task, log: Log) -> None:
        started, loop = time.perf_counter(), self._loop
        orders = np.zeros(len(Orders._fields), "int32")

        def advance(orders: Any, task: Task, log: Log, attempt: list[Any]) -> Any:
            steps, log, new, *rest = loop.advance(
                Orders(*orders), task, log, jax.tree.unflatten(structure, attempt)
            )
            return steps, log, jax.tree.leaves(new), new.weights, *rest

        with arithmetic(self.dtype, self.place.device):
            try:
                leaves, structure = jax.tree.flatten(
                    jax.eval_shape(loop.begin, Orders(*orders), task, log)[1]
                )
                self.state = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
                width = self.place.width
                arguments = jax.tree.map(
                    lambda a: jax.ShapeDtypeStruct((width,) * (width > 1) + a.shape, a.dtype),
                    (orders, task, log, self.state),
                )
                self._traced = jax.jit(jax.vmap(advance) if width > 1 else advance).trace(*arguments)
            except jax.errors.UnexpectedTracerError:
                raise InputError(
                    "call the objective directly in `step`, not inside a `lax` loop or `vmap`."
                ) from None
        self.step_cost = loop.costs["step"]
        self.first_cost = loop.costs["init"] + self.step_cost
        if not self.step_cost:
            raise InputError("its `step` never calls the objective, so it would never spend its budget.")
        self._unreported += time.perf_counter() - started

    @property
    def state_bytes(self) -> int:
        return sum(leaf.size * leaf.dtype.itemsize for leaf in self.state)

    def compile(self) -> float:
        """Compile if that is still to do, and return the seconds spent on this program that nobody has reported."""
        with self._lock, arithmetic(self.dtype, self.place.device):
            if self._compiled is None:
                started = time.perf_counter()
                options = CPU_OPTIONS if self.place.device.platform == "cpu" else None
                self._compiled, self._traced = self._traced.lower().compile(options), None
                self._unreported += time.perf_counter() - started
            seconds, self._unreported = self._unreported, 0.0
        return seconds

    def __call__(self, calls: Sequence[Any]) -> list[Any]:
        """Advance up to `place.width` runs. NumPy goes in and comes out."""
        with arithmetic(self.dtype, self.place.device):
            if self.place.width == 1:
                return [jax.tree.map(np.asarray, self._compiled(*call)) for call in calls]
            lanes = [*calls, *[calls[-1]] * (self.place.width - len(calls))]
            stacked = jax.tree.map(np.asarray, self._compiled(*jax.tree.map(lambda *a: np.stack(a), *lanes)))
        return [jax.tree.map(lambda a, k=k: a[k], stacked) for k in range(len(calls))]


_programs: OrderedDict[Hashable, Program] = OrderedDict()
_tracing = threading.Lock()


def program_for(loss: Loss, trainer: Trainer, place: Place, task: Task, log: Log) -> Program:
    static = {key: value for key, value in trainer.compiled_settings().items() if key not in task.numbers}
    leaves, structure = jax.tree.flatten((task, log))
    key = loss.key, type(trainer), repr(static), place, structure, tuple((a.shape, a.dtype) for a in leaves)
    if (program := _programs.get(key)) is None:
        with _tracing:
            if (program := _programs.get(key)) is None:
                program = _programs[key] = Program(loss, trainer, place, task, log)
            if len(_programs) > MOST_PROGRAMS:
                _programs.popitem(last=False)
    return program
