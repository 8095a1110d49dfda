"""A network with its weights and scaling: predict, formula, save, load."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from hon_jax import formula as f
from hon_jax.errors import InputError, at
from hon_jax.files import read_json, write_atomically
from hon_jax.networks.arithmetic import Params
from hon_jax.networks.base import Input, Network
from hon_jax.problems.base import Rows, Sample

FORMAT = 1
ELEMENTS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Model:
    """Predictions are `target_scale · network(X / input_scale)`, computed in float64."""

    network: Network
    params: Params = field(repr=False)
    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    classes: tuple[Any, ...]
    input_scale: np.ndarray = field(repr=False)
    target_scale: float
    eps: float
    """What stands in for a zero, after scaling, under a logarithm."""
    domain: dict[str, list[bool]] = field(repr=False)
    """For each input, whether the data were `signed`, held a `zero`, or held `tiny` values below `eps`."""

    @classmethod
    def blank(cls, network: Network, sample: Sample, dtype: str) -> "Model":
        """The scaling for a sample, without weights yet."""
        x, y = sample.train
        input_scale, target_scale = np.ones(x.shape[1]), 1.0
        if sample.scale:
            logs = np.log(np.where(x == 0, 1, abs(x)))
            input_scale = np.exp(logs.sum(0) / np.maximum((x != 0).sum(0), 1))
            top = float(abs(y).max()) or 1.0
            if not sample.classes:  # a bounded output must reach the largest target
                target_scale = top * (float(np.mean((y / top) ** 2) ** 0.5) or 1) if network.output == "linear" else top
        eps = float(np.finfo(dtype).eps)
        seen = np.concatenate([rows[0] for rows in (sample.train, sample.test, sample.validation) if rows])
        domain = {
            "signed": seen < 0,
            "zero": seen == 0,
            "tiny": (seen != 0) & (abs(seen) < eps * input_scale),
        }
        flags = {name: found.any(0).tolist() for name, found in domain.items()}
        names = (sample.input_names, sample.target_names, sample.classes)
        return cls(network.sized(x), {}, *names, input_scale, target_scale, eps, flags)

    @property
    def n_outputs(self) -> int:
        two_in_one = len(self.classes) == 2 and self.network.output != "softmax"
        return 1 if two_in_one else len(self.classes or self.target_names)

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.target_names if self.n_outputs == len(self.target_names) else tuple(map(str, self.classes))

    @property
    def class_codes(self) -> tuple[float, float]:
        """The targets for no and yes."""
        return (0.0, 1.0) if self.network.output in ("logistic", "softmax") else (-1.0, 1.0)

    def targets(self, y: np.ndarray) -> np.ndarray:
        """What `outputs` should give for a sample's targets or class numbers."""
        if not self.classes:
            return y
        no, yes = self.class_codes
        return np.where(y == np.arange(len(self.classes))[-self.n_outputs :], yes, no)

    def prepare(self, x: np.ndarray) -> Any:
        return self.network.prepare(np.ascontiguousarray((x / self.input_scale).T), self.eps)

    def outputs(self, X: Any, prepared: Any = None) -> np.ndarray:
        """Rows × outputs. A data frame's columns are matched by name. `prepared` spares `prepare` of these rows."""
        x = self._matrix(X)
        step = max(1, ELEMENTS_AT_ONCE // sum(weights.size for weights in self.params.values()))
        chunks = (self.prepare(x[k : k + step]) for k in range(0, len(x) or 1, step))
        with np.errstate(all="ignore"), jax.enable_x64(True):
            whole = prepared is not None and len(x) <= step
            nets = [self.network.net_input(self.params, chunk) for chunk in ([prepared] if whole else chunks)]
            return np.concatenate([np.asarray(self.network.activate(net)).T for net in nets]) * self.target_scale

    def _matrix(self, X: Any) -> np.ndarray:
        if hasattr(X, "columns"):
            columns = {str(column): column for column in X.columns}
            if set(self.input_names) <= set(columns):
                X = X[[columns[name] for name in self.input_names]]
            elif self.input_names[0] != "x1":
                raise InputError(f"the model needs the columns {', '.join(self.input_names)}.")
        x = np.asarray(X, float)
        x = x[:, None] if x.ndim == 1 and len(self.input_names) == 1 else x
        if x.ndim != 2 or x.shape[1] != len(self.input_names):
            raise InputError(f"the model takes rows × {len(self.input_names)} inputs, not the shape {x.shape}.")
        return x

    def _class_numbers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(1) if self.n_outputs > 1 else (outputs[:, 0] > np.mean(self.class_codes)) * 1

    def predict(self, X: Any) -> np.ndarray:
        """A value a row, or rows × outputs. Named classes give their labels; ±1 targets give the output."""
        outputs = self.outputs(X)
        if self.classes and self.classes != (-1, 1):
            return np.array(self.classes)[self._class_numbers(outputs)]
        return outputs[:, 0] if self.n_outputs == 1 else outputs

    def score(self, rows: Rows | None, prepared: Any = None) -> tuple[float, float]:
        """The mean squared error (infinite after an overflow), and the accuracy if there are classes."""
        if rows is None:
            return np.nan, np.nan
        outputs = self.outputs(rows[0], prepared)
        with np.errstate(all="ignore"):
            mse = float(np.mean((outputs - self.targets(rows[1])) ** 2))
        mse = np.inf if np.isnan(mse) else mse
        if not self.classes:
            return mse, np.nan
        decided = np.isfinite(outputs).all(1) & (outputs != np.mean(self.class_codes)).any(1)
        return mse, float(np.mean(decided & (self._class_numbers(outputs) == rows[1][:, 0])))

    def trees(self) -> list[f.Formula]:
        """Each output's formula, in the user's names and units."""
        inputs = [
            Input(f.product(1 / scale, f.Variable(name)), signed, self.eps if zero else None, tiny)
            for name, scale, signed, zero, tiny in zip(
                self.input_names,
                self.input_scale,
                *(self.domain[key] for key in ("signed", "zero", "tiny")),
                strict=True,
            )
        ]
        return [f.product(self.target_scale, tree) for tree in self.network.formulas(self.params, inputs)]

    def formula(self, output: int = 0) -> str:
        """At full precision, in SymPy's syntax."""
        return f.text(self.trees()[output])

    def sympy(self, output: int = 0) -> Any:
        return f.sympy(self.trees()[output])

    def latex(self, output: int = 0) -> str:
        return f.latex(self.trees()[output])

    def display(self, digits: int = 4) -> str:
        """For reading: a line an output."""
        lines = zip(self.output_names, self.trees(), strict=True)
        return "\n".join(f"{name} = {f.display(f.rounded(tree, digits))}" for name, tree in lines)

    def faithful_display(self, rows: Rows) -> str:
        """`display` with enough digits that the error on these rows agrees to three figures."""
        columns, wanted = dict(zip(self.input_names, rows[0].T, strict=True)), self.targets(rows[1]).T
        trees, exact = self.trees(), self.score(rows)[0]
        for digits in range(4, 17):
            errors = [f.evaluate(f.rounded(t, digits), columns) - y for t, y in zip(trees, wanted, strict=True)]
            with np.errstate(all="ignore"):
                if abs(np.mean(np.square(errors)) - exact) <= 1e-3 * exact:
                    break
        return self.display(digits)

    def rules(self) -> list[str]:
        """An RBF network's units as fuzzy rules, in the user's names and units."""
        conditions = self.network.rules(self.params, self.input_names, self.input_scale)
        effects = (
            ", ".join(f"{name} += {weight:.3g}" for name, weight in zip(self.output_names, column, strict=True))
            for column in self.params["weights"].T * self.target_scale
        )
        return [f"IF {condition} THEN {effect}" for condition, effect in zip(conditions, effects, strict=True)]

    def describe(self) -> dict[str, Any]:
        """Plain data, as stored."""
        return {
            "kind": "network",
            "format": FORMAT,
            **vars(self),
            "network": self.network.describe(),
            "params": {name: weights.tolist() for name, weights in self.params.items()},
            "input_scale": self.input_scale.tolist(),
        }

    @classmethod
    def build(cls, stored: Any) -> "Model":
        """The reverse of `describe`."""
        if not isinstance(stored, dict) or stored.get("kind") != "network":
            raise InputError("this is not a stored network.")
        if stored.get("format") != FORMAT:
            raise InputError(
                f"its format is {stored.get('format')!r}, and this release reads {FORMAT}. Upgrade hon-jax."
            )
        network = Network.build(stored.get("network"))
        try:
            names = [tuple(map(str, stored[key])) for key in ("input_names", "target_names")]
            count = len(names[0])
            scales = np.array(stored["input_scale"], float).reshape(count), float(stored["target_scale"])
            domain = {
                key: np.array(stored["domain"][key], bool).reshape(count).tolist() for key in ("signed", "zero", "tiny")
            }
            model = cls(
                network,
                {},
                names[0],
                names[1],
                tuple(stored["classes"]),
                *scales,
                float(stored["eps"]),
                domain,
            )
            for name, shape in network.layout(count, model.n_outputs).groups:
                model.params[name] = np.array(stored["params"][name], float).reshape(shape)
            if not count or not model.n_outputs:
                raise ValueError("no inputs or no outputs")
            if len(model.classes) == 1 or not all(isinstance(each, str | int | float) for each in model.classes):
                raise ValueError("the classes are not two or more labels")
        except (KeyError, TypeError, ValueError, IndexError, OverflowError) as error:
            raise InputError(f"the model is damaged ({error!r}).") from None
        return model

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), json.dumps(self.describe(), indent=1))

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        stored = read_json(Path(path))
        with at(path):
            return cls.build(stored)
