"""All that one run needs before its first step: the loss, its data, and where the weights start."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from hon_jax.errors import InputError
from hon_jax.model import Model
from hon_jax.networks.arithmetic import Array, Params
from hon_jax.networks.base import HEAD, Network, Separable
from hon_jax.networks.layout import Layout
from hon_jax.objective.counting import Space
from hon_jax.objective.loss import Loss, UserLoss
from hon_jax.objective.network_loss import Data, NetworkLoss
from hon_jax.problems.base import Rows, Sample
from hon_jax.settings import require_memory
from hon_jax.trainers.base import Trainer

DEFAULT_TOLERANCE = 1e-9  # of the targets' variance
AROUND_PLACED = 0.1  # members after the first scatter this much less around placed weights
MOST_FEATURES_KEPT = 2**25


@dataclass
class Setup:
    """Flat vectors cover all weights, in float64; `loss.free` says which are searched."""

    definition: Loss
    dtype: str
    centre: np.ndarray
    """The values of fixed and placed weights, and the middle of the draw for the others."""
    drawn: np.ndarray
    goal: float
    """The loop stops at this error, in its own units."""
    unit: float = 1.0
    """The user's units of error for one of the loop's."""
    data: Any = None
    validation: Any = None
    parts: np.ndarray | None = None
    start: Mapping[str, Any] = field(default_factory=dict)

    def loss(self, cost: str) -> Loss:
        if cost != "mse":
            raise InputError("`cost` is for networks; a plain loss is minimized as it is.")
        return self.definition

    def space(self, trainer: Trainer, active: np.ndarray | None) -> Space:
        layout, free = self.definition.layout, self.definition.free
        reach = np.where(self.drawn, 1, AROUND_PLACED) * trainer.init_scale
        box, bounds = np.array([self.centre - reach, self.centre + reach]), None
        if trainer.bounds:
            named = trainer.bounds if isinstance(trainer.bounds, dict) else dict.fromkeys(layout.spans, trainer.bounds)
            low, high = (
                layout.assign(np.full(layout.size, far), {name: pair[end] for name, pair in named.items()})
                for end, far in enumerate((-np.inf, np.inf))
            )
            apart = self.drawn & ((box[1] <= low) | (box[0] >= high))
            box = np.where(apart, [low, high], np.clip(box, low, high))
            bounds = low[free].astype(self.dtype), high[free].astype(self.dtype)
        first = box[:, free].astype(self.dtype)
        return Space(
            self.centre.astype(self.dtype),
            *first,
            bounds,
            None if active is None else active.astype(self.dtype),
        )  # type: ignore[call-arg]

    def everything(self, weights: np.ndarray) -> np.ndarray:
        """All weights, for searched ones on the last axis."""
        full = self.centre + np.zeros((*weights.shape[:-1], 1))
        full[..., self.definition.free] = weights
        return full

    def solves(self, weights: np.ndarray) -> bool:
        """Whether weights that reached the goal in the loop's arithmetic also do so as they are reported."""
        return True


def loss_setup(
    function: Callable[[Any], Array], params: Any, dtype: str, tolerance: float | None, scatter: bool
) -> Setup:
    """For `hon.minimize`. Leaves are named by their paths, as `layer.w`; a bare array is `params`."""
    paths, structure = jax.tree.flatten_with_path(params)
    named = {jax.tree_util.keystr(path, simple=True, separator=".") or "params": leaf for path, leaf in paths}
    layout = Layout.of({name: np.shape(leaf) for name, leaf in named.items()})
    if not layout.size:
        raise InputError("`params` holds no numbers to search.")
    loss = UserLoss(layout, np.arange(layout.size), function, structure)
    centre, goal = layout.flatten(named).astype(float), tolerance or -np.inf
    return Setup(loss, dtype, centre, np.ones(layout.size, bool), goal, start={} if scatter else named)


class Features(Separable):
    """Stands in for a network whose features never change, so that they are computed once."""

    def features(self, params: Params, prepared: Array) -> Array:
        return prepared


class NetworkSetup(Setup):
    definition: NetworkLoss
    _last_judged: Any = None
    _prepared: Any = None
    """The training rows in float64, if they are few."""

    def __init__(
        self,
        network: Network,
        sample: Sample,
        dtype: str,
        tolerance: float | None,
        block: int,
        rng: np.random.Generator,
        hold: bool = True,
    ) -> None:
        self.sample, self.blank = sample, Model.blank(network, sample, dtype)
        network, (x, y) = self.blank.network, sample.train
        shape = x.shape[1], self.blank.n_outputs
        layout = network.layout(*shape)
        if network.output == "softmax" and not sample.classes:
            raise InputError("softmax outputs are for classification, and this problem has no classes.")
        start = network.placed(x / self.blank.input_scale, self.blank.input_scale, rng)
        placed = layout.flatten(start, np.nan)
        fixed = layout.assign(np.full(layout.size, np.nan), network.fixed)
        held = ~np.isnan(fixed) | (layout.flatten(dict.fromkeys(network.held() if hold else (), 1)) > 0)
        if held.all():
            raise InputError("all weights are fixed, so there is nothing to train.")
        centre, free = np.nan_to_num(np.where(np.isnan(fixed), placed, fixed)), np.flatnonzero(~held)
        with np.errstate(over="ignore"):
            self.variance = float(self.blank.targets(y).var(0).mean())
        # Constant targets have no variance to go by.
        usual = DEFAULT_TOLERANCE * (self.variance or float(np.mean(y**2)) or 1.0)
        self.tolerance, unit = usual if tolerance is None else tolerance, self.blank.target_scale**2
        goal = self.tolerance / unit if self.tolerance and not sample.classes else -np.inf
        threshold = float(np.mean(self.blank.class_codes)) if sample.classes and self.tolerance else None
        self._constant_features = (
            isinstance(network, Separable)
            and all(held[span].all() for name, span in layout.spans.items() if name not in HEAD)
            and len(layout.spans) > len(HEAD)
            and len(x) * dict(layout.groups)["weights"][1] <= MOST_FEATURES_KEPT
        )
        trained = Features(output=network.output) if self._constant_features else network
        loss = NetworkLoss(layout, free, trained, "mse", threshold, block)
        super().__init__(loss, dtype, centre, np.isnan(placed), goal, unit, start=start)
        self.data = self._data(sample.train)
        self.validation = sample.validation and self._data(sample.validation)
        if parts := network.parts(*shape):
            self.parts = layout.flatten(parts).astype(int)[free]

    def rescale(self, model: Model) -> None:
        """Prepare the training rows as a trained model does."""
        self.blank, self.unit = model, model.target_scale**2
        self.data = self._data(self.sample.train)

    def _data(self, rows: Rows) -> Data:
        blank, (x, y) = self.blank, rows
        with np.errstate(all="ignore"), jax.enable_x64(True):
            each = sum(leaf.size for leaf in jax.tree.leaves(blank.prepare(x[:1])))
            require_memory(len(x) * each * 24, f"{len(x):,} rows of {each:,} prepared inputs")
            prepared = blank.prepare(x)
            if rows is self.sample.train and len(x) * each <= MOST_FEATURES_KEPT // 32:
                self._prepared = prepared
            if self._constant_features:
                prepared = blank.network.features(self.definition.layout.unflatten(self.centre), prepared)  # type: ignore[attr-defined]
            return Data.of(jax.tree.map(np.asarray, prepared), blank.targets(y).T / blank.target_scale, self.dtype)

    @cached_property
    def _entropy_loss(self) -> Loss:
        targets = self.data.targets
        if self.blank.network.output not in ("logistic", "softmax") or targets.min() < 0 or targets.max() > 1:
            raise InputError('relative entropy needs `output = "logistic"` or "softmax", and targets from 0 to 1.')
        return replace(self.definition, cost="relative_entropy")

    def loss(self, cost: str) -> Loss:
        return self.definition if cost == "mse" else self._entropy_loss

    def model(self, weights: np.ndarray) -> Model:
        return replace(self.blank, params=self.definition.layout.unflatten(self.everything(weights)))

    def judged(self, weights: np.ndarray) -> tuple[Model, tuple[float, float]]:
        """The model, and its training error and accuracy. The last answer is kept: a solved run asks twice."""
        last = self._last_judged
        if last is None or last[0] is not weights:
            model = self.model(weights)
            last = self._last_judged = weights, model, model.score(self.sample.train, self._prepared)
        return last[1], last[2]

    def meets(self, mse: float, accuracy: float) -> bool:
        return accuracy == 1 if self.sample.classes else mse <= self.tolerance

    def solves(self, weights: np.ndarray) -> bool:
        return self.meets(*self.judged(weights)[1])
