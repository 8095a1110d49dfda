"""Lists of laws to recover: the published ones, read from a data folder, and random layered laws."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from other_fields import MORE_FIELDS, OTHER_FIELDS, Laws

from hon_jax import formula
from hon_jax.formula.parsing import parse

Draw = Callable[[np.random.Generator, int], np.ndarray]


class KnownLaw(NamedTuple):
    name: str
    text: str
    inputs: dict[str, Draw]

    @property
    def tree(self) -> formula.Formula:
        return parse(self.text, self.inputs)

    def rows(self, random: np.random.Generator, count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Draw clean rows, and leave out those where the law has no value."""
        columns = {name: draw(random, count) for name, draw in self.inputs.items()}
        y = formula.evaluate(self.tree, columns)
        return {name: values[np.isfinite(y)] for name, values in columns.items()}, y[np.isfinite(y)]


def uniform(low: float, high: float) -> Draw:
    return lambda random, count: random.uniform(low, high, count)


def log_uniform(low: float, high: float) -> Draw:
    return lambda random, count: np.exp(random.uniform(np.log(low), np.log(high), count))


def feynman(path: Path) -> Iterator[KnownLaw]:
    for _, row in pd.read_csv(path, encoding="utf-8-sig").dropna(subset="Filename").iterrows():
        used = [k for k in range(1, 11) if isinstance(row[f"v{k}_name"], str)]
        inputs = {row[f"v{k}_name"]: uniform(row[f"v{k}_low"], row[f"v{k}_high"]) for k in used}
        yield KnownLaw(row.Filename, row.Formula, inputs)


def strogatz(path: Path) -> Iterator[KnownLaw]:
    for row in pd.read_csv(path).itertuples():
        inputs = {"x": uniform(row.x_low, row.x_high), "y": uniform(row.y_low, row.y_high)}
        yield KnownLaw(row.name, row.formula.replace("cot(y)", "cos(y)/sin(y)"), inputs)


def srsd(path: Path, level: str) -> Iterator[KnownLaw]:
    def drawn(kind: str, low: float, high: float, positive: bool, negative: bool) -> Draw:
        def draw(random: np.random.Generator, count: int) -> np.ndarray:
            sizes = (log_uniform if kind == "log-uniform" else uniform)(low, high)(random, count)
            signs = random.choice([1] * positive + [-1] * negative, count)
            return signs * (np.floor(sizes) if kind == "integer" else sizes)

        return draw

    for law in json.loads(path.read_text()):
        if law["set"] == level:
            inputs = {f"x{k}": drawn(**each) for k, each in enumerate(law["inputs"])}
            yield KnownLaw(law["name"].removeprefix("feynman-"), law["formula"], inputs)


def textbook_laws(laws: Laws) -> Iterator[KnownLaw]:
    for name, (text, ranges) in laws.items():
        yield KnownLaw(name, text, {column: uniform(*ends) for column, ends in ranges.items()})


def random_laws(count: int, first_seed: int = 0) -> Iterator[KnownLaw]:
    """Draw laws with one or two inner units, in arbitrary units, beside an irrelevant input."""
    for seed in range(first_seed, first_seed + count):
        yield _random_law(seed)


def _random_law(seed: int) -> KnownLaw:
    random = np.random.default_rng(seed)
    n_inputs = int(random.integers(1, 5))
    units = 10.0 ** random.integers(-3, 4, n_inputs + 1)
    inputs = {f"x{k}": uniform(unit, random.choice([3, 5, 10]) * unit) for k, unit in enumerate(units)}
    columns = {name: draw(random, 200) for name, draw in inputs.items()}

    def product(typical: float) -> str:
        chosen = random.choice(n_inputs, random.integers(1, min(n_inputs, 3) + 1), replace=False)
        text = "*".join(f"x{k}**({random.choice([1, 1, 1, -1, -1, 2])})" for k in sorted(chosen))
        scale = typical * random.uniform(0.7, 1.4) / np.median(formula.evaluate(parse(text), columns))
        return f"{scale:.4g}*{text}"

    def unit() -> str:
        templates = [
            "(1 + {0})**-1", "(1 + {0})**0.5", "(1 + {0})**-2", "(1 + {0} + {1})**-1", "exp(-{0})", "(1 - exp(-{0}))",
            "log(1 + {0})", "sin({0})", "cos({0} + 0.7)", "tanh({0})", "(1 + exp({0}))**-1", "log(3*{0})",
        ]  # fmt: skip
        return random.choice(templates).format(product(1.0), product(1.0))

    shape = random.choice(["{p}*{u}", "{p}*{u}", "{p}*{u} + 1.7", "{p}*{u} + {q}", "{p}*{u}*{v}", "{p}*{u} + 0.8*{v}"])
    return KnownLaw(f"random {seed}", shape.format(p=product(2.0), q=product(1.0), u=unit(), v=unit()), inputs)


def all_lists(data: Path) -> dict[str, list[KnownLaw]]:
    lists = {
        "Feynman": feynman(data / "FeynmanEquations.csv"),
        "bonus": feynman(data / "laws" / "BonusEquations.csv"),
        "Strogatz": strogatz(data / "laws" / "strogatz.csv"),
        **{f"SRSD {level}": srsd(data / "laws" / "srsd_feynman.json", level) for level in ("easy", "medium", "hard")},
        "other fields": textbook_laws(OTHER_FIELDS),
        "more fields": textbook_laws(MORE_FIELDS),
        "random": random_laws(40, first_seed=1000),
    }
    return {name: list(laws) for name, laws in lists.items()}
