"""The one compiled loop. It owns the budget, the best so far, the curve, stopping and the keys."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hon_jax.networks.arithmetic import Array
from hon_jax.objective.counting import Objective, Space, Tally
from hon_jax.objective.loss import Loss
from hon_jax.trainers.base import Trainer

KEYS = "philox2x32"  # several times quicker than the default on a CPU, to run and to compile
GAIN = 0.01  # an attempt that improves by less than this share is stalling
NEVER = np.iinfo("int32").max


class Orders(NamedTuple):
    """Whole numbers that steer one call. Costs count from the run's beginning."""

    key: Any
    steps: Any
    """Taken so far in this attempt; with 0 the state is made anew."""
    begin: Any
    limit: Any
    pause: Any
    """The call returns here, for progress and Ctrl-C; the next goes on as if nothing had happened."""
    patience: Any
    validation_patience: Any
    may_converge: Any


class Task(NamedTuple):
    """The arrays of one attempt."""

    data: Any
    validation: Any
    space: Space
    starts: Array
    numbers: dict[str, Array]
    checkpoints: Array
    goal: Array


class Mark(NamedTuple):
    """An error worth beating, and when it was reached."""

    mse: Array
    spent: Array


class Log(NamedTuple):
    """What is carried through the whole of a run."""

    tally: Tally
    curve: Array
    path: Array | None
    validated: tuple[Mark, Array] | None


class Attempt(NamedTuple):
    """What is carried through one attempt of one trainer."""

    state: Any
    mse: Array
    weights: Array
    gain: Mark


class Loop:
    def __init__(self, loss: Loss, trainer: Trainer) -> None:
        self.loss, self.trainer = loss, trainer
        self.costs: dict[str, int] = {}
        """The most that `init` and `step` cost, found while they are traced."""
        self.begin = jax.jit(self._begin)

    def _call(self, method: str, orders: Orders, task: Task, tally: Tally, given: Any) -> tuple[Any, Tally]:
        """Trace the trainer's `init` or `step`. The tally comes back with this call's best alone."""
        progress = (tally.spent - orders.begin).astype(tally.mse.dtype) / (orders.limit - orders.begin)
        empty = tally._replace(mse=jnp.full_like(tally.mse, jnp.inf))
        objective = Objective(self.loss, task.data, task.space, empty, progress)
        key = jax.random.key(orders.key, impl=KEYS)
        key = jax.random.fold_in(key, orders.steps + (method == "step"))
        state = getattr(self._trainer(task), method)(key, objective, given)
        self.costs[method] = objective.most_cost
        return state, objective.tally

    def _trainer(self, task: Task) -> Trainer:
        return self.trainer.model_copy(update=task.numbers)

    def _begin(self, orders: Orders, task: Task, log: Log) -> tuple[Log, Attempt]:
        state, found = self._call("init", orders, task, log.tally, task.starts)
        state = jax.tree.map(lambda a: jnp.asarray(a, jnp.result_type(a)), state)
        attempt = Attempt(state, found.mse, task.starts[0], Mark(found.mse, found.spent))
        return self._note(task, log, attempt, found) if self.costs["init"] else (log, attempt)

    def _note(self, task: Task, log: Log, attempt: Attempt, found: Tally) -> tuple[Log, Attempt]:
        def keep(better: Array, new: Any, old: Any) -> Any:
            return jax.tree.map(lambda a, b: jnp.where(better, a, b), new, old)

        tally = Tally(found.counts, *keep(found.mse < log.tally.mse, found[1:], log.tally[1:]))
        mse, weights = keep(found.mse <= attempt.mse, (found.mse, found.weights), attempt[1:3])
        gain = keep(mse + GAIN * abs(mse) < attempt.gain.mse, Mark(mse, tally.spent), attempt.gain)
        attempt, ahead = Attempt(attempt.state, mse, weights, gain), task.checkpoints >= tally.spent
        path, validated = log.path, log.validated
        if path is not None:
            path = jnp.where(ahead[:, None], self._members(task, attempt)[0], path)
        if validated is not None:
            error = self.loss.scores(tally.weights[None], task.space.fixed, task.validation).mse[0]
            validated = keep(error < validated[0].mse, (Mark(error, tally.spent), tally.weights), validated)
        return Log(tally, jnp.where(ahead, tally.mse, log.curve), path, validated), attempt

    def _members(self, task: Task, attempt: Attempt) -> Array:
        members = self._trainer(task).candidates(attempt.state)
        return attempt.weights[None] if members is None else members

    def advance(self, orders: Orders, task: Task, log: Log, attempt: Attempt) -> Any:
        """Step until something stops it. Returns the steps, log, attempt, members and whether it stalled."""

        def stalled(log: Log, attempt: Attempt) -> Array:
            converged = (orders.may_converge > 0) & self._trainer(task).converged(attempt.state)
            return converged | (log.tally.spent - attempt.gain.spent >= orders.patience)

        def goes_on(log: Log, attempt: Attempt, cost: int) -> Array:
            tally = log.tally
            fits = (tally.spent <= orders.limit - min(cost, NEVER)) & (tally.spent < orders.pause)
            if log.validated is not None:
                fits &= tally.spent - log.validated[0].spent < orders.validation_patience
            return fits & (tally.mse > task.goal) & (tally.wrong > 0) & ~stalled(log, attempt)

        def step(carry: Any) -> Any:
            _, steps, log, attempt = carry
            state, found = self._call("step", orders._replace(steps=steps), task, log.tally, attempt.state)
            state = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), state, attempt.state)
            log, attempt = self._note(task, log, attempt._replace(state=state), found)
            return goes_on(log, attempt, self.costs["step"]), steps + 1, log, attempt

        resume: Callable[..., Any] = lambda *_: (log, attempt)  # noqa: E731
        log, attempt = jax.lax.cond(orders.steps == 0, self.begin, resume, orders, task, log)
        # The caller has made sure that one step fits.
        _, steps, log, attempt = jax.lax.while_loop(
            lambda carry: carry[0], step, (True, orders.steps, log, attempt)
        )
        return steps, log, attempt, self._members(task, attempt), stalled(log, attempt)
