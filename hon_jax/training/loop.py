"""The one compiled loop. It owns the budget, the best so far, the curve, stopping and the keys."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hon_jax.networks.arithmetic import Array
from hon_jax.objective.counting import Objective, Space, Tally
from hon_jax.objective.loss import Loss
from hon_jax.trainers.base import Trainer, choose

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
    tally: Tally
    """The run's counts, with the best of this attempt alone."""
    gain: Mark


class Loop:
    def __init__(self, loss: Loss, trainer: Trainer) -> None:
        self.loss, self.trainer = loss, trainer
        self.costs: dict[str, int] = {}
        """The most that `init` and `step` cost, found while they are traced."""
        self.begin = jax.jit(self._begin)

    def _trainer(self, task: Task) -> Trainer:
        return self.trainer.model_copy(update=task.numbers)

    def _call(self, method: str, orders: Orders, task: Task, tally: Tally, given: Any) -> tuple[Any, Tally]:
        """Trace the trainer's `init` or `step`."""
        progress = (tally.spent - orders.begin).astype(tally.mse.dtype) / (orders.limit - orders.begin)
        objective = Objective(self.loss, task.data, task.space, tally, progress)
        key = jax.random.fold_in(jax.random.key(orders.key, impl=KEYS), orders.steps + (method == "step"))
        state = getattr(self._trainer(task), method)(key, objective, given)
        self.costs[method] = objective.most_cost
        return state, objective.tally

    def _begin(self, orders: Orders, task: Task, counts: Array) -> Attempt:
        far = jnp.full_like(task.goal, jnp.inf)
        state, tally = self._call("init", orders, task, Tally(counts, far, task.starts[0], far), task.starts)
        state = jax.tree.map(lambda a: jnp.asarray(a, jnp.result_type(a)), state)
        return Attempt(state, tally, Mark(tally.mse, tally.spent))

    def _members(self, task: Task, attempt: Attempt) -> Array:
        members = self._trainer(task).candidates(attempt.state)
        return attempt.tally.weights[None] if members is None else members

    def _noted(self, task: Task, log: Log, attempt: Attempt) -> Log:
        """The log with this step in its curve, path and validation. Its tally waits for the end of the call."""
        tally, path, validated = attempt.tally, log.path, log.validated
        ahead = task.checkpoints >= tally.spent
        if path is not None:
            path = jnp.where(ahead[:, None], self._members(task, attempt)[0], path)
        if validated is not None:
            error = self.loss.scores(tally.weights[None], task.space.fixed, task.validation).mse[0]
            validated = choose(error < validated[0].mse, (Mark(error, tally.spent), tally.weights), validated)
        return Log(log.tally, jnp.where(ahead, jnp.minimum(tally.mse, log.tally.mse), log.curve), path, validated)

    def advance(self, orders: Orders, task: Task, log: Log, attempt: Attempt) -> Any:
        """Step until something stops it. Returns the steps, log, attempt, members and whether it stalled."""

        def stalled(attempt: Attempt) -> Array:
            converged = (orders.may_converge > 0) & self._trainer(task).converged(attempt.state)
            return converged | (attempt.tally.spent - attempt.gain.spent >= orders.patience)

        def goes_on(log: Log, attempt: Attempt) -> Array:
            tally = attempt.tally
            fits = (tally.spent <= orders.limit - min(self.costs["step"], NEVER)) & (tally.spent < orders.pause)
            if log.validated is not None:
                fits &= tally.spent - log.validated[0].spent < orders.validation_patience
            solved = (tally.mse <= task.goal) | ((tally.wrong == 0) & (tally.mse < log.tally.mse))
            return fits & ~solved & ~stalled(attempt)

        def step(carry: Any) -> Any:
            _, steps, log, attempt = carry
            state, tally = self._call("step", orders._replace(steps=steps), task, attempt.tally, attempt.state)
            state = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), state, attempt.state)
            gained = tally.mse + GAIN * abs(tally.mse) < attempt.gain.mse
            attempt = Attempt(state, tally, choose(gained, Mark(tally.mse, tally.spent), attempt.gain))
            log = self._noted(task, log, attempt)
            return goes_on(log, attempt), steps + 1, log, attempt

        attempt = jax.lax.cond(orders.steps == 0, self.begin, lambda *_: attempt, orders, task, log.tally.counts)
        # The caller has made sure that one step fits.
        _, steps, log, attempt = jax.lax.while_loop(lambda carry: carry[0], step, (True, orders.steps, log, attempt))
        best = choose(attempt.tally.mse < log.tally.mse, attempt.tally, log.tally)
        log = log._replace(tally=best._replace(counts=attempt.tally.counts))
        return steps, log, attempt, self._members(task, attempt), stalled(attempt)
