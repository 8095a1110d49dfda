"""What a trainer sees: losses and slopes of flat weight vectors, counted."""

from hon_jax.objective.counting import Objective

__all__ = ["Objective"]
