"""A file a kind of problem."""
