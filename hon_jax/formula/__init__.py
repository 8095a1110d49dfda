"""Formulas as small trees: evaluated with NumPy, printed four ways, never executed."""

from hon_jax.formula.printing import display, latex, sympy, text
from hon_jax.formula.tree import (
    Call,
    Formula,
    IsLevel,
    IsNegative,
    Number,
    Power,
    Product,
    Sum,
    Variable,
    evaluate,
    linear,
    power,
    product,
    rounded,
    total,
    variables,
)

__all__ = [
    "Call",
    "Formula",
    "IsLevel",
    "IsNegative",
    "Number",
    "Power",
    "Product",
    "Sum",
    "Variable",
    "display",
    "evaluate",
    "latex",
    "linear",
    "power",
    "product",
    "rounded",
    "sympy",
    "text",
    "total",
    "variables",
]
