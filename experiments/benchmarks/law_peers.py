"""Operon and PySR on a sample of the laws of `recovery`, for the same time as the fit and for thirty times as long.

    python experiments/benchmarks/law_peers.py DATA [--sample 20] [--seed 0] [--python PEER=PROGRAM ...]

Each peer runs on one core, in a process of its own under the Python that has it: `pip install pyoperon`, and PySR 0.16
from conda-forge. They get 200 rows without noise, and the functions of the laws. A peer's time is the fit's CPU time on
that law, rounded up to whole seconds, or thirty times that. PySR's compiling is not counted. A peer has recovered a law
if any formula on its final front has the true form, whereas the fit gives one answer.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
import recovery
from law_lists import KnownLaw, all_lists

from hon_jax.core.errors import InputError
from hon_jax.formula.parsing import parse
from hon_jax.report.table import Table

MULTIPLES = (1, 30)
LISTS = ("Feynman", "bonus", "other fields")
SAMPLE = 20
PEER_ROWS = 200  # Without noise, more rows would only slow a peer down.
RUNNER = Path(__file__).with_name("law_peer_runner.py")


def fronts(peer: str, python: str, tasks: list[tuple[KnownLaw, int]], seed: int) -> list[list[str]]:
    """Return the peer's formulas for each law and number of seconds."""
    with tempfile.TemporaryDirectory() as folder:
        described = []
        for known, seconds in tasks:
            columns, y = recovery.noisy_rows(known, 0.0, seed, PEER_ROWS)
            described.append({"X": np.transpose(list(columns.values())).tolist(), "y": y.tolist(), "seconds": seconds})
        given, found = Path(folder, "tasks.json"), Path(folder, "fronts.json")
        given.write_text(json.dumps(described))
        subprocess.run([python, RUNNER, peer, given, found, str(seed)], cwd=folder, check=True)
        return json.loads(found.read_text())


def holds_the_law(front: list[str], known: KnownLaw) -> bool:
    """A peer calls the inputs v0, v1 and so on."""
    names = list(known.inputs)
    for text in front:
        try:
            tree = parse(re.sub(r"\bv(\d+)", lambda found: repr(names[int(found[1])]), text), names)
            if recovery.has_true_form(tree, known):
                return True
        except InputError:  # It is too long to read.
            continue
    return False


def measure(data: Path, pythons: dict[str, str], sample: int = SAMPLE, seed: int = 0) -> list[dict]:
    lists = all_lists(data)
    laws = [known for name in LISTS for known in lists[name]]
    laws = [laws[k] for k in np.random.default_rng(seed).choice(len(laws), sample, replace=False)]
    recovery.attempt(laws[0], 0.0, seed)  # The first fit imports SciPy.
    ours = [recovery.attempt(known, 0.0, seed) for known in laws]

    def row(method: str, seconds: list[float], found: list[bool]) -> dict:
        missed = "; ".join(known.name for known, is_found in zip(laws, found, strict=True) if not is_found)
        return {"method": method, "mean s": np.mean(seconds), "recovered": f"{sum(found)}/{sample}", "missed": missed}

    rows = [row("hon fit", [each.seconds for each in ours], [each.is_recovered for each in ours])]
    for peer, python in pythons.items():
        for multiple in MULTIPLES:
            seconds = [multiple * math.ceil(each.seconds) for each in ours]
            found = fronts(peer, python, list(zip(laws, seconds, strict=True)), seed)
            rows.append(row(f"{peer}, {multiple}× the time", seconds, list(map(holds_the_law, found, laws))))
    return rows


def pythons_of(pairs: list[str] | None) -> dict[str, str]:
    """Read `PEER=PROGRAM`. By default both peers are looked for in this Python."""
    return dict(pair.split("=", 1) for pair in pairs) if pairs else dict.fromkeys(("Operon", "PySR"), sys.executable)


def main(
    data: Path,
    *,
    sample: int = SAMPLE,
    seed: int = 0,
    python: Annotated[list[str] | None, cyclopts.Parameter(negative=())] = None,
) -> None:
    print(Table.of(measure(data, pythons_of(python), sample, seed)).markdown())


if __name__ == "__main__":
    cyclopts.run(main)
