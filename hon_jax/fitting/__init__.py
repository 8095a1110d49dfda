"""From a table to a formula. A fit changes shapes at every step, so it runs on NumPy and never compiles."""

from hon_jax.fitting.fit import fit_columns
from hon_jax.fitting.law import Law, Term
from hon_jax.fitting.model import Fit
from hon_jax.fitting.options import Options

__all__ = ["Fit", "Law", "Options", "Term", "fit_columns"]
