"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def cold_and_warm(call: Callable[[], Any], seconds: float = 2.0) -> tuple[float, float, Any]:
    """The first call's time, the best of up to five more (at least one, and as many as fit), and the result."""
    cold, _ = timed(call)
    times = []
    while not times or (len(times) < 5 and sum(times) < seconds):
        each, result = timed(call)
        times.append(each)
    return cold, min(times), result
