"""Tables as people save them, and the choice of their inputs and targets."""

from hon_jax.tables.columns import find_column, fold, match_columns
from hon_jax.tables.reader import read_table
from hon_jax.tables.selection import Selection, select

__all__ = ["Selection", "find_column", "fold", "match_columns", "read_table", "select"]
