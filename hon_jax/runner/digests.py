"""A digest of all that decides a result, so that nothing stale is ever served."""

import hashlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from hon_jax.problems.base import Problem
from hon_jax.settings import Component
from hon_jax.trainers.base import Trainer
from hon_jax.versions import versions

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def digest(*parts: Any) -> str:
    """Of settings (without labels and paths), data, versions, and the code of users' classes."""
    return hashlib.sha256(json.dumps([versions(), *map(_decisive, parts)], sort_keys=True).encode()).hexdigest()[:20]


def _decisive(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(map(_decisive, value))
    if not isinstance(value, BaseModel):
        return value
    settings = {key: _decisive(getattr(value, key)) for key in type(value).model_fields if key != "label"}
    if isinstance(value, Component):
        if isinstance(value, Trainer) and value.sequence():  # with what the stages inherit
            settings["stages"] = _decisive(value.sequence())
        code = b"".join(_code(type(value), set())) if not value.built_in() else b""
        content = value.content() if isinstance(value, Problem) else b""
        settings |= {"name": value.name, "code": hashlib.sha256(code + content).hexdigest()}
        if value.built_in():
            settings.pop("path", None)
    return settings


def users_modules(value: Any) -> set[ModuleType]:
    """The modules outside the installed libraries that a user's class is made of."""
    seen: set[Any] = set()
    for _ in _code(type(value), seen):
        pass
    return {each for each in seen if isinstance(each, ModuleType)}


def _is_users(module: ModuleType | None) -> bool:
    if module is None:
        return True
    path = getattr(module, "__file__", None)
    if module.__name__.partition(".")[0] == "hon_jax":
        return False
    return module.__name__ == "__main__" or (path is not None and not path.startswith(INSTALLED))


def _code(value: Any, seen: set[Any]) -> Iterator[bytes]:
    """A user's class by its files, and, as a notebook has none, by its functions and the values that they use."""
    if isinstance(value, int | float | str | bytes | None):
        yield repr(value).encode()
    elif isinstance(value, tuple | list | dict):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _code(each, seen)
    elif isinstance(value, CodeType):
        yield from _code((value.co_code, value.co_consts, value.co_names), seen)
    elif isinstance(value, ModuleType | type | FunctionType):
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if value not in seen and (_is_users(module) or not seen):
            seen.add(value)
            yield from _code(_makings(value, module), seen)
    elif hasattr(value, "__array__"):
        yield np.asarray(value).tobytes()
    else:  # a property, a jitted function or a partial holds the function that matters
        yield from _code(
            [getattr(value, name, None) for name in ("fget", "__wrapped__", "func") if hasattr(value, name)],
            seen,
        )


def _makings(value: ModuleType | type | FunctionType, module: ModuleType | None) -> Any:
    if isinstance(value, ModuleType):
        path = Path(getattr(value, "__file__", None) or "")
        return path.read_bytes() if path.is_file() else None
    if isinstance(value, type):
        own = {k: v for k, v in vars(value).items() if not k.startswith(("__", "_abc", "model_"))}
        return module, value.__bases__, own
    used = inspect.getclosurevars(value)
    return (
        module,
        value.__code__,
        value.__defaults__,
        sorted(used.globals.items()),
        sorted(used.nonlocals.items()),
    )
