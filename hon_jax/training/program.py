"""The loop, traced and compiled once for each loss, trainer and set of shapes."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from hon_jax.errors import InputError
from hon_jax.objective.blocks import ACCELERATOR_BLOCK, CPU_BLOCK
from hon_jax.objective.loss import Loss
from hon_jax.objective.network_loss import NetworkLoss
from hon_jax.trainers.base import Trainer
from hon_jax.training import disk_cache
from hon_jax.training.loop import Log, Loop, Orders, Task

MOST_PROGRAMS = 512
# A step of so few rows × weights is mostly XLA's overhead, which several runs can share.
SMALL_STEP, SMALL_RUNS_TOGETHER = 3000, 4
# Unless told otherwise, XLA leaves half of an AVX-512 register unused.
CPU_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
if jax.__version_info__ < (0, 12):  # these drop `stored` too early, and cannot merge a small loop that still has it
    CPU_OPTIONS["xla_disable_hlo_passes"] = "cse_barrier_expander,small-while-loop-hoisting"


@dataclass(frozen=True)
class Place:
    """Where runs are computed. An accelerator takes `width` runs in one `vmap`; a CPU core, mostly one."""

    device: Any
    width: int = 1

    @property
    def block(self) -> int:
        return CPU_BLOCK if self.device.platform == "cpu" else ACCELERATOR_BLOCK

    @property
    def compiler_options(self) -> dict[str, Any] | None:
        return CPU_OPTIONS if self.device.platform == "cpu" else None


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
    """`cache_key`, if given, is the same for equal programs in other processes."""

    _compiled: Any
    step_cost: int
    first_cost: int
    state: list[tuple[tuple[int, ...], str]]
    """The shape and type of each array of an attempt."""

    def __init__(self, loss: Loss, trainer: Trainer, place: Place, task: Task, log: Log, cache_key: str | None) -> None:
        started = time.perf_counter()
        self.place, self.dtype, self._cache_key = place, task.starts.dtype, cache_key
        self._loss = loss  # keeps a user's function alive, and with it the id in its key
        small = isinstance(loss, NetworkLoss) and len(task.data.share) * task.starts.size <= SMALL_STEP
        self.width = max(place.width, SMALL_RUNS_TOGETHER if small and trainer.shares_steps else 1)
        self.pace = 0.0
        """Evaluations a second, as last measured."""
        self._lock = threading.Lock()
        with arithmetic(self.dtype, place.device):
            found = cache_key and disk_cache.load(cache_key, place.device)
            self._compiled, facts = found or (None, self._trace(Loop(loss, trainer), task, log))
        self.step_cost, self.first_cost, self.state = facts
        self._outputs = jax.tree.structure((0, log, [0] * len(self.state), 0, 0, 0))
        self._unreported = time.perf_counter() - started

    def _trace(self, loop: Loop, task: Task, log: Log) -> tuple[int, int, Any]:
        orders, width = np.zeros(len(Orders._fields), "int32"), self.width

        # Flat arguments and results, so that a stored program needs none of the trainer's classes.
        def advance(*flat: Any) -> list[Any]:
            orders, task, log, plain = jax.tree.unflatten(inputs, flat)
            attempt = jax.tree.map(_with_keys, plain, first)
            steps, log, new, *rest = loop.advance(Orders(*orders), task, log, attempt)
            return jax.tree.leaves((steps, log, _without_keys(new), new.tally.weights, *rest))

        first = jax.eval_shape(loop.begin, Orders(*orders), task, log.tally.counts)
        attempt = jax.eval_shape(_without_keys, first)
        leaves, inputs = jax.tree.flatten((orders, task, log, attempt))
        shapes = [jax.ShapeDtypeStruct((width,) * (width > 1) + a.shape, a.dtype) for a in leaves]
        self._traced = jax.jit(jax.vmap(advance) if width > 1 else advance).trace(*shapes)
        if not loop.costs["step"]:
            raise InputError("its `step` never calls the objective, so it would never spend its budget.")
        state = [(leaf.shape, leaf.dtype.name) for leaf in jax.tree.leaves(attempt)]
        return loop.costs["step"], sum(loop.costs.values()), state

    @property
    def state_bytes(self) -> int:
        return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in self.state)

    def compile(self) -> None:
        with self._lock:
            if self._compiled is None:
                started = time.perf_counter()
                with arithmetic(self.dtype, self.place.device):
                    self._compiled = self._traced.lower().compile(self.place.compiler_options)
                del self._traced
                if self._cache_key:
                    disk_cache.store(self._cache_key, self._compiled, (self.step_cost, self.first_cost, self.state))
                self._unreported += time.perf_counter() - started

    def compile_seconds(self) -> float:
        """The time spent on this program, told once."""
        with self._lock:
            seconds, self._unreported = self._unreported, 0.0
        return seconds

    def __call__(self, calls: Mapping[int, Any]) -> dict[int, Any]:
        """Advance runs, by their numbers. Each keeps to its own lane, whatever the others. NumPy in and out."""
        flat = {run: jax.tree.leaves(call) for run, call in calls.items()}
        with arithmetic(self.dtype, self.place.device):
            if self.width == 1:
                answers = {run: [np.asarray(a) for a in self._compiled(*leaves)] for run, leaves in flat.items()}
            else:
                lanes = [flat.get(min(flat) // self.width * self.width + k, flat[min(flat)]) for k in range(self.width)]
                stacked = [np.asarray(a) for a in self._compiled(*map(np.array, zip(*lanes, strict=True)))]
                answers = {run: [a[run % self.width, ...] for a in stacked] for run in flat}
        return {run: jax.tree.unflatten(self._outputs, answer) for run, answer in answers.items()}


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _without_keys(state: Any) -> Any:
    """A state may hold random keys, which NumPy cannot."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)


def _with_keys(leaf: Any, like: Any) -> Any:
    return jax.random.wrap_key_data(leaf, dtype=like.dtype) if _is_key(like) else leaf


_programs: OrderedDict[Hashable, Program] = OrderedDict()
_tracing = threading.Lock()


def program_for(loss: Loss, trainer: Trainer, place: Place, task: Task, log: Log) -> Program:
    static = {key: value for key, value in trainer.compiled_settings().items() if key not in task.numbers}
    leaves, structure = jax.tree.flatten((task, log))
    key = loss.key, type(trainer), repr(static), place, structure, tuple((a.shape, a.dtype) for a in leaves)
    if (program := _programs.get(key)) is None:
        with _tracing:
            if (program := _programs.get(key)) is None:
                shipped = trainer.built_in() and isinstance(loss, NetworkLoss) and loss.network.built_in()
                program = _programs[key] = Program(loss, trainer, place, task, log, repr(key) if shipped else None)
            if len(_programs) > MOST_PROGRAMS:
                _programs.popitem(last=False)
    return program
