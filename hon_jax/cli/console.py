"""Results go to standard output; progress and notices go to standard error."""

from rich.console import Console

results = Console(markup=False, highlight=False, emoji=False)
notices = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
