"""Error surfaces of any network on any problem."""

from hon_jax.landscape.landscape import Landscape

__all__ = ["Landscape"]
