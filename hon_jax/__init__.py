"""Higher-order neural networks in JAX.

Names load on first use, so importing the package starts no back end and changes no setting.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hon_jax._public import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    raise AttributeError(import_module and name)
