"""Compiled programs on disk, for the command line.

JAX's own cache spares the compiler but not tracing, lowering and importing evosax, which take longer than
most cells run. The folder holds executable code, as JAX's does, so it is the user's alone. Whatever is
wrong with it costs only time.
"""

import gzip
import hashlib
import json
import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
import platformdirs
from jax.experimental import serialize_executable

from hon_jax.files import write_atomically
from hon_jax.versions import versions

MOST_PROGRAMS = 2000
folder: Path | None = None


def enable() -> None:
    """Use the user's cache folder, or `HON_CACHE`; if that is empty, none."""
    global folder
    chosen = os.environ.get("HON_CACHE", platformdirs.user_cache_dir("hon-jax"))
    folder = Path(chosen) if chosen else None
    with suppress(OSError):
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in sorted(folder.glob("*.program"), key=lambda path: path.stat().st_mtime)[:-MOST_PROGRAMS]:
                path.unlink()


@cache
def _machine() -> str:
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    return repr((versions(), platform.machine(), features, jax.devices()[0].device_kind, os.environ.get("XLA_FLAGS")))


def _name(key: str) -> str:
    return hashlib.sha256((_machine() + key).encode()).hexdigest()


def store(key: str, compiled: Any, facts: Any) -> None:
    if folder:
        with suppress(Exception):
            code, inputs, outputs = serialize_executable.serialize(compiled)
            head = json.dumps([_name(key), inputs.num_leaves, outputs.num_leaves, facts]).encode()
            write_atomically(folder / f"{_name(key)}.program", gzip.compress(head + b"\n" + code, 1))


def load(key: str, device: Any) -> tuple[Any, Any] | None:
    """The program and the facts stored with it. gzip's checksum finds damage before any of it is used."""
    if folder:
        with suppress(Exception):
            head, _, code = gzip.decompress((folder / f"{_name(key)}.program").read_bytes()).partition(b"\n")
            name, inputs, outputs, facts = json.loads(head)
            if name == _name(key):
                if b"lapack" in code:
                    _load_lapack()
                trees = jax.tree.structure(((0,) * inputs, {})), jax.tree.structure([0] * outputs)
                return serialize_executable.deserialize_and_load(code, *trees, execution_devices=[device]), facts
    return None


@cache
def _load_lapack() -> None:
    """JAX binds LAPACK's routines when it first lowers a call to one, and a stored program was never lowered."""
    jax.jit(jax.numpy.linalg.cholesky).lower(np.eye(2, dtype="float32"))
