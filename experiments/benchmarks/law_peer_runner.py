"""Run one peer on the tasks of `law_peers`. It needs only that peer, so it runs in the peer's own environment.

python experiments/benchmarks/law_peer_runner.py Operon|PySR TASKS.json FRONTS.json SEED
"""

import json
import re
import sys
from pathlib import Path

import numpy as np

MAX_SIZE = 30
ENDLESS = 10**9  # Only the time ends a search.


def operon(X: np.ndarray, y: np.ndarray, seconds: int, seed: int) -> list[str]:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,sin,cos,tanh,asin,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_length=MAX_SIZE,
        generations=ENDLESS,
        max_evaluations=ENDLESS,
        max_time=seconds,
        n_threads=1,
        random_state=seed,
    ).fit(np.asfortranarray(X), y)
    texts = [model.get_model_string(each["tree"], precision=15) for each in model.pareto_front_]
    return [re.sub(r"X(\d+)", lambda found: f"v{int(found[1]) - 1}", text) for text in texts]


def pysr(X: np.ndarray, y: np.ndarray, seconds: int, seed: int) -> list[str]:
    import sympy
    from pysr import PySRRegressor

    functions = ["exp", "log", "sin", "cos", "tanh"]
    model = PySRRegressor(
        binary_operators=["+", "-", "*", "/"],
        unary_operators=["square", "sqrt", *functions],
        nested_constraints=dict.fromkeys(
            functions, dict.fromkeys(functions, 0)
        ),  # PySR's guide to tuning advises this.
        extra_sympy_mappings={name: sympy.Function(name) for name in functions},  # SymPy may take minutes over its own.
        turbo=True,
        maxsize=MAX_SIZE,
        niterations=10**5,
        timeout_in_seconds=seconds,
        procs=0,
        multithreading=False,
        deterministic=True,
        random_state=seed,
        update=False,
        progress=False,
        verbosity=0,
    ).fit(X, y, variable_names=[f"v{k}" for k in range(X.shape[1])])
    return [str(each) for each in model.equations_["sympy_format"]]


if __name__ == "__main__":
    name, given, found, seed = sys.argv[1:]
    search = {"Operon": operon, "PySR": pysr}[name]
    tasks = [
        (np.array(task["X"]), np.array(task["y"]), task["seconds"]) for task in json.loads(Path(given).read_text())
    ]
    search(*tasks[0][:2], 1, int(seed))  # The first fit compiles.
    Path(found).write_text(json.dumps([search(*task, int(seed)) for task in tasks]))
