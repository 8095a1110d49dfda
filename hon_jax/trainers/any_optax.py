"""Any of optax's optimizers."""

import inspect
from typing import Any, Self

from pydantic import model_validator

from hon_jax.errors import InputError, unknown
from hon_jax.networks.arithmetic import Array
from hon_jax.objective import Objective
from hon_jax.settings import setting
from hon_jax.trainers.base import init_scale
from hon_jax.trainers.descent import Descent, State
from hon_jax.trainers.library import Options, look_up, refusals

LARGEST_SLOPE = 1e6  # one gradient of 1e21 would freeze Adam for good in float32


class Optax(Descent):
    """An optax optimizer by name, as the library ships it."""

    name = "optax"

    algorithm: str = setting("adam", "Such as adam, adamw, rmsprop, lion or rprop.")
    init_scale: float = init_scale(0.1)
    learning_rate: float = setting(0.1, "Its learning rate.", gt=0)
    settings: Options = setting({}, "Its other arguments: `{b1 = 0.8}`.")

    def _factory(self) -> Any:
        import optax

        module = optax.adam.__module__
        known = {
            name: each for name, each in vars(optax).items() if inspect.isfunction(each) and each.__module__ == module
        }
        return look_up("optax", self.algorithm, known)

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.algorithm.casefold() == "lbfgs":
            raise InputError("optax's lbfgs evaluates outside the budget; use the trainer `lbfgs`.")
        arguments = [name for name in inspect.signature(self._factory()).parameters if name != "learning_rate"]
        for key in self.settings:
            if key not in arguments:
                raise unknown(f"setting of {self.algorithm}", key, arguments)
        return self

    def transformation(self) -> Any:
        import optax

        factory = self._factory()
        rate = "max_learning_rate" if "max_learning_rate" in inspect.signature(factory).parameters else "learning_rate"
        return optax.chain(optax.clip(LARGEST_SLOPE), factory(**{rate: self.learning_rate} | self.settings))

    def init(self, key: Array, objective: Objective, starts: Array) -> State:
        with refusals(self.algorithm):
            return super().init(key, objective, starts)

    def step(self, key: Array, objective: Objective, state: State) -> State:
        with refusals(self.algorithm):
            return super().step(key, objective, state)
