"""Any of evosax's algorithms."""

import inspect
from dataclasses import fields
from typing import Any, Self

import jax
import jax.numpy as jnp
from pydantic import model_validator

from hon_jax.errors import unknown
from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import Whole, setting
from hon_jax.trainers.base import Trainer, population
from hon_jax.trainers.library import Options, look_up, refusals


class Evosax(Trainer):
    """An evosax algorithm by name, as the library ships it. A failed member gets the worst finite loss, and more."""

    name = "evosax"

    algorithm: str = setting("Sep_CMA_ES", "Such as SNES, xNES, Open_ES, GESMR_GA or PSO.")
    population: Whole = population(32, least=2)
    settings: Options = setting({}, "Numbers for its constructor or its `Params`: `{std_init = 0.5}`.")

    def _class(self) -> Any:
        from evosax.algorithms import algorithms

        return look_up("evosax", self.algorithm, algorithms)

    @model_validator(mode="after")
    def _exists(self) -> Self:
        self._class()
        return self

    def _built(self, objective: Objective) -> tuple[Any, Any]:
        arguments = inspect.signature(self._class()).parameters
        numeric = [
            name for name, each in arguments.items() if isinstance(each.default, int) or each.default is each.empty
        ]
        numeric = [name for name in numeric if name not in ("population_size", "solution")]
        given: dict[str, Any] = {key: value for key, value in self.settings.items() if key in numeric}
        if "sampling_fn" in arguments:
            given["sampling_fn"] = lambda key: objective.draw(key, 1)[0]
        with jax.ensure_compile_time_eval():
            algorithm = self._class()(
                population_size=self.population, solution=jnp.zeros(objective.size, objective.dtype), **given
            )
            params = algorithm.default_params
        names = [field.name for field in fields(params)]
        for key in self.settings:
            if key not in numeric + names:
                raise unknown(f"setting of {self.algorithm}", key, numeric + names)
        return algorithm, params.replace(**{key: value for key, value in self.settings.items() if key not in given})

    def _losses(self, objective: Objective, members: Array) -> Array:
        losses = objective.loss(members)
        worst = jnp.nan_to_num(jnp.where(jnp.isfinite(losses), losses, -jnp.inf).max(), neginf=0)
        # Distinct, because ties break some algorithms' weights.
        return jnp.where(jnp.isfinite(losses), losses, worst + (abs(worst) + 1) * jnp.linspace(1, 2, len(losses)))

    def init(self, key: Array, objective: Objective, starts: Array) -> Any:
        with refusals(self.algorithm):
            algorithm, params = self._built(objective)
            arguments = inspect.signature(algorithm.init).parameters
            if "population" in arguments:
                return algorithm.init(key, starts, self._losses(objective, starts), params)
            objective.loss(starts[:1])
            return algorithm.init(
                key, starts[: algorithm.num_populations] if "means" in arguments else starts[0], params
            )

    def step(self, key: Array, objective: Objective, state: Any) -> Any:
        with refusals(self.algorithm):
            (algorithm, params), (ask_key, tell_key) = self._built(objective), jax.random.split(key)
            members, state = algorithm.ask(ask_key, state, params)
            return algorithm.tell(tell_key, members, self._losses(objective, members), state, params)[0]
