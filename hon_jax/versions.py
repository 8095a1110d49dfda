"""Which code computed a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from hon_jax import __version__

COMPUTING = (
    "networks",
    "problems",
    "objective",
    "projection",
    "trainers",
    "training",
    "landscape",
    "model.py",
    "records.py",
)


@cache
def versions() -> dict[str, str]:
    """`source` covers the package's own training code, so that an edit to a checkout counts as a version."""
    digest = hashlib.sha256()
    for part in (Path(__file__).parent / name for name in COMPUTING):
        for path in sorted(part.glob("*.py")) if part.is_dir() else [part]:
            digest.update(path.read_bytes())
    libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy", "scipy", "optax", "evosax")}
    python = ".".join(platform.python_version_tuple()[:2])
    return {"hon-jax": __version__, "source": digest.hexdigest()[:12], "python": python, **libraries}
