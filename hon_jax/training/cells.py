"""A cell is what is trained, by which trainer, on which budget. It turns run numbers into records."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from hon_jax.errors import InputError
from hon_jax.networks.base import Network
from hon_jax.problems.base import Problem
from hon_jax.records import Run, stream
from hon_jax.settings import Settings, Whole, setting
from hon_jax.trainers.base import Trainer
from hon_jax.training.course import Course
from hon_jax.training.program import Place, Program
from hon_jax.training.setups import NetworkSetup, Setup, loss_setup


class Terms(Settings):
    """What all trainers of a comparison are given."""

    seed: Whole = setting(0, "Decides all samples, splits, first weights and draws.", ge=0)
    runs: Whole = setting(30, "Runs for each problem, network and trainer.", ge=1, le=10**6)
    budget: Whole = setting(20_000, "Loss evaluations over the whole training set, for each run.", ge=1, le=2 * 10**9)
    tolerance: float | None = setting(
        None,
        "A run is solved at this training mse; by default 1e-9 of the targets' variance. 0 never stops early.",
        ge=0,
    )
    dtype: Literal["float32", "float64"] = setting("float32", "The precision of training.")


@dataclass(frozen=True, kw_only=True)
class Cell:
    trainer: Trainer
    terms: Terms
    starts: Sequence[Mapping[str, Any]] = ()
    record_path: bool = False

    def fresh(self) -> Self:
        """A copy without prepared inputs: a study cannot hold those of all its cells."""
        return replace(self)

    def course(self, run: int, place: Place) -> Course:
        raise NotImplementedError

    def outcome(self, course: Course) -> tuple[bool, dict[str, Any]]:
        """Whether the run is solved, and the fields of its record that depend on what was trained."""
        raise NotImplementedError

    def _course(self, setup: Setup, run: int, place: Place, names: tuple[str, ...], **options: Any) -> Course:
        # The first weights' stream leaves the trainer out, so that trainers are compared in pairs.
        seed, stops_early = self.terms.seed, self.terms.tolerance != 0
        streams = stream(seed, "weights", *names, run), stream(seed, "steps", *names, self.trainer.name, run)
        return Course(
            setup,
            self.terms.budget,
            place,
            streams,
            stops_early=stops_early,
            record_path=self.record_path,
            **options,
        )

    def programs(self, place: Place) -> list[Program]:
        """Trace, without compiling or training: this raises `InputError` for all that cannot work."""
        course = self.course(0, place)
        programs = list(course.programs(self.trainer))
        if course.growth and course.growth.extend(self.terms.budget - programs[0].first_cost + 1) is None:
            raise InputError("choosing a term costs 1 for each that there is, which leaves no budget to train it.")
        return programs

    def record(self, run: int, course: Course, seconds: float, compile_seconds: float) -> Run:
        solved, fields = self.outcome(course)
        log, setup = course.log, course.setup
        status = "solved" if solved else "converged" if course.stalled else "budget"
        if not np.isfinite(log.tally.mse):
            status, fields = "diverged", fields | {"train_mse": np.inf}
        if log.path is not None and course.members is not None:
            fields |= {"path": setup.everything(log.path), "last": setup.everything(course.members)}
        unused = 0 if course.growth is None else int(((course.best == 0) & (course.growth.parts > 0)).sum())
        return Run(
            run=run,
            status=status,
            evaluations=course.spent,
            counts=log.tally.counts[1:],
            stage=course.stage,
            size=int(setup.drawn[setup.definition.free].sum() + (~setup.drawn).sum()) - unused,
            seconds=seconds,
            compile_seconds=compile_seconds,
            curve=log.curve.astype(float) * setup.unit,
            **fields,
        )


@dataclass(frozen=True, kw_only=True)
class NetworkCell(Cell):
    problem: Problem
    network: Network
    _setups: dict[int | None, NetworkSetup] = field(default_factory=dict, init=False, repr=False, compare=False)
    """That of run 0, which is checked before it is trained; under None, one that serves every run."""

    def setup(self, run: int, place: Place) -> NetworkSetup:
        if setup := self._setups.get(None) or self._setups.get(run):
            return setup
        problem, terms = self.problem, self.terms
        rng = stream(terms.seed, "placing", problem.identity, self.network.name, run)
        untouched, sample = rng.bit_generator.state, problem.draw(terms.seed, run)
        setup = NetworkSetup(self.network, sample, terms.dtype, terms.tolerance, place.block, rng)
        if not problem.varies and not problem.validation_share and rng.bit_generator.state == untouched:
            self._setups[None] = setup
        elif run == 0:
            self._setups[0] = setup
        return setup

    def work(self, place: Place) -> int:
        """A rough measure of a run's time: evaluations × rows × weights."""
        setup = self.setup(0, place)
        return self.terms.budget * len(setup.data.share) * setup.definition.layout.size

    def course(self, run: int, place: Place) -> Course:
        names = self.problem.identity, self.network.name
        return self._course(self.setup(run, place), run, place, names, validation_patience=self.problem.patience)

    def outcome(self, course: Course) -> tuple[bool, dict[str, Any]]:
        setup = course.setup
        assert isinstance(setup, NetworkSetup)
        (model, train), sample = setup.judged(course.best), setup.sample
        test = train if sample.test is sample.train else model.score(sample.test)
        fields = {
            "train_mse": train[0],
            "test_mse": test[0],
            "train_accuracy": train[1],
            "test_accuracy": test[1],
        }
        return setup.meets(*train), fields | {"variance": setup.variance, "model": model.describe()}


@dataclass(frozen=True, kw_only=True)
class LossCell(Cell):
    function: Callable[[Any], Any]
    params: Any

    @cached_property
    def setup(self) -> Setup:
        scatter = "init_scale" in self.trainer.model_fields_set
        return loss_setup(self.function, self.params, self.terms.dtype, self.terms.tolerance, scatter)

    def course(self, run: int, place: Place) -> Course:
        return self._course(self.setup, run, place, ("loss",))

    def outcome(self, course: Course) -> tuple[bool, dict[str, Any]]:
        loss, params = float(course.log.tally.mse), self.setup.definition.layout.unflatten(course.best)
        absent = dict.fromkeys(("test_mse", "train_accuracy", "test_accuracy", "variance"), np.nan)
        return course.finished, absent | {"train_mse": loss, "model": {"params": params}}
