"""Blocks of runs on a Dask cluster. Data and users' classes travel with the work, so no disk is shared."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any

from hon_jax.errors import InputError
from hon_jax.records import Run
from hon_jax.runner.digests import users_modules
from hon_jax.runner.store import print_notice
from hon_jax.trainers.base import Trainer
from hon_jax.training.workers import Block, local_places, run_block
from hon_jax.versions import versions

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    raise InputError("a cluster needs Dask: install hon-jax with the extra `cluster`.") from None

CONNECT_SECONDS = 4


@contextmanager
def cluster_engine(scheduler: Any) -> Iterator[Callable[..., Iterator[tuple[int, list[Run]]]]]:
    """For an address, or for a client, which is left open."""
    try:
        own = isinstance(scheduler, str)
        connection = (
            distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            if own
            else nullcontext(scheduler)
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}). "
            "Check the address, and that `dask scheduler` is running."
        ) from None
    with connection as client:
        yield partial(_run_blocks, client)


def _components(trainer: Trainer) -> list[Any]:
    return [trainer, *(each for stage in trainer.sequence() for each in _components(stage))]


def _packed(cell: Any) -> bytes:
    parts = [cell.problem, cell.network, *_components(cell.trainer)]
    modules = {module for part in parts if not part.built_in() for module in users_modules(part)}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(cell)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _run_blocks(client: Any, blocks: Sequence[Block], progress: Any) -> Iterator[tuple[int, list[Run]]]:
    if blocks and not client.nthreads():
        print_notice("The scheduler has no workers yet; waiting for some.")
    # A cell is a task rather than scattered data, so the scheduler can hand it out again when a worker dies.
    cells = {
        key: dask.delayed(_packed(cell), pure=False) for key, cell in {id(cell): cell for cell, _ in blocks}.items()
    }
    tasks = [dask.delayed(_work, pure=False)(cells[id(cell)], tuple(runs), versions()) for cell, runs in blocks]
    numbers = {future: number for number, future in enumerate(client.compute(tasks, optimize_graph=False))}
    try:
        for future in distributed.as_completed(list(numbers), loop=client.loop):
            yield numbers[future], future.result()
            del numbers[future]
    finally:
        client.cancel(list(numbers))


_unpacked = lru_cache(16)(cloudpickle.loads)


def _work(packed: bytes, runs: Sequence[int], wanted: dict[str, str]) -> list[Run]:
    if differing := [f"{name} {version}" for name, version in versions().items() if version != wanted[name]]:
        raise InputError(
            f"a worker has other versions than this machine ({', '.join(differing)}). Install the same on both."
        )
    return run_block(_unpacked(packed).fresh(), runs, local_places()[0])
