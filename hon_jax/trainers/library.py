"""Reaching a library's algorithm by name. A config can pass it numbers and switches, and nothing else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hon_jax.errors import InputError, unknown

Options = dict[str, bool | int | float]


def look_up(library: str, name: str, known: Mapping[str, Any]) -> Any:
    found = {key.casefold(): value for key, value in known.items()}.get(name.casefold())
    if found is None:
        raise unknown(f"{library} algorithm", name, sorted(known))
    return found


@contextmanager
def refusals(algorithm: str) -> Iterator[None]:
    """These libraries refuse settings by `assert` or by failing while they are traced."""
    try:
        yield
    except InputError:
        raise
    except (AssertionError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{algorithm} does not work with these settings: {str(error).partition(chr(10))[0]}") from None
