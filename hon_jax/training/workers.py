"""Blocks of runs, spread over the cores or the accelerators of this machine by a thread each."""

import os
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import Any

import jax

from hon_jax.records import Run
from hon_jax.training.blas import one_blas_thread
from hon_jax.training.cells import Cell
from hon_jax.training.program import Place, Program

RUNS_ON_ACCELERATOR = 32
Block = tuple[Cell, Sequence[int]]


def local_places() -> list[Place]:
    devices = jax.local_devices()
    if devices[0].platform != "cpu":
        return [Place(device, RUNS_ON_ACCELERATOR) for device in devices]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return [Place(devices[k % len(devices)]) for k in range(max(cores, len(devices)))]


def run_block(
    cell: Cell, runs: Sequence[int], place: Place, check: Callable[[int], None] = lambda _: None
) -> list[Run]:
    """Train these runs, `place.width` at a time. `check` is told the evaluations of each call, and may raise."""
    groups = (runs[k : k + place.width] for k in range(0, len(runs), place.width))
    with one_blas_thread():
        return [record for group in groups for record in _side_by_side(cell, group, place, check)]


def _side_by_side(cell: Cell, runs: Sequence[int], place: Place, check: Callable[[int], None]) -> list[Run]:
    started, waited, compiling = time.perf_counter(), 0.0, 0.0
    courses = [cell.course(run, place) for run in runs]
    steps = [course.run(cell.trainer, cell.starts) for course in courses]
    answers: dict[int, Any] = dict.fromkeys(range(len(runs)))
    while answers:
        calls: dict[Program, dict[int, Any]] = defaultdict(dict)
        for lane, answer in answers.items():
            try:
                program, call = steps[lane].send(answer)
                calls[program][lane] = call
            except StopIteration:
                pass
        answers = {}
        for program, lanes in calls.items():
            asked = time.perf_counter()
            program.compile()
            compiling += program.compile_seconds()
            ready = time.perf_counter()
            answers |= zip(lanes, program(list(lanes.values())), strict=True)
            spent = [int(answers[lane][1].tally.spent) - courses[lane].spent for lane in lanes]
            program.pace = max(spent) / max(time.perf_counter() - ready, 1e-6)
            waited += ready - asked
            check(sum(spent))
    seconds = (time.perf_counter() - started - waited) / len(runs)
    return [cell.record(run, c, seconds, compiling / len(runs)) for run, c in zip(runs, courses, strict=True)]


def run_blocks(
    blocks: Sequence[Block],
    places: Sequence[Place],
    progress: Callable[[int, int], None] = lambda *_: None,
    keep_inputs: bool = True,
) -> Iterator[tuple[int, list[Run]]]:
    """Each block's number and records, as they finish. `progress` is told a block's number and evaluations."""
    idle: queue.SimpleQueue[Place] = queue.SimpleQueue()
    for place in places:
        idle.put(place)
    stop = threading.Event()

    def work(number: int) -> tuple[int, list[Run]]:
        def check(spent: int) -> None:
            if stop.is_set():
                raise CancelledError
            progress(number, spent)

        place = idle.get()
        try:
            cell, runs = blocks[number]
            return number, run_block(cell if keep_inputs else cell.fresh(), runs, place, check)
        finally:
            idle.put(place)

    if len(blocks) == 1:
        yield work(0)
        return
    pool = ThreadPoolExecutor(len(places), "hon")
    try:
        for future in as_completed([pool.submit(work, number) for number in range(len(blocks))]):
            yield future.result()
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
