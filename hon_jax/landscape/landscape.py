"""The error around some weights: along one weight, over two, along a line, or summed up in measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hon_jax.core.arrays import real_array
from hon_jax.core.blas import one_blas_thread
from hon_jax.core.errors import InputError, at
from hon_jax.core.memory import require_memory
from hon_jax.core.records import GRADIENT_COST, Run, Surface
from hon_jax.engine.cell import Cell
from hon_jax.engine.devices import local_devices
from hon_jax.engine.function_setup import problem_setup
from hon_jax.engine.network_setup import network_setup, trained_model
from hon_jax.engine.setup import RunSettings
from hon_jax.engine.workers import train_cell
from hon_jax.landscape.evaluation import ErrorFunction
from hon_jax.landscape.measures import Sampling, measure
from hon_jax.landscape.minima import local_minima
from hon_jax.models.network import NetworkModel
from hon_jax.networks.base import Network
from hon_jax.objective.penalty import penalized_weights
from hon_jax.problems.base import Problem
from hon_jax.problems.function import NetworkFreeProblem
from hon_jax.problems.given import Given
from hon_jax.trainers.base import Trainer
from hon_jax.trainers.gd import GD
from hon_jax.trainers.random_search import RandomSearch

MIN_POINTS_PER_AXIS, MAX_POINTS = 3, 4_000_000
DEFAULT_POINTS = {1: 1001, 2: 201}  # along each axis, by the number of axes
BYTES_PER_HESSIAN_ENTRY = 64  # with the copies that differentiating and decomposing make
NUDGE = 1e-6  # for the direction of an axis; weights are piecewise linear in the coordinates, so it is exact

Weights = Mapping[str, Any] | NetworkModel
ToWeights = Callable[[np.ndarray], np.ndarray]
"""From rows of coordinates on a surface to rows of all the network's weights."""


class Landscape:
    """The error of a network on a problem, as a function of its weights.

    The error is the thesis's, which is half the mse. It is computed in float64 on the training rows of one run.

    Parameters
    ----------
    network : Network or None
        The network whose weights vary. A function such as BBOB's has none: its weights are named `x[1]`, `x[2]` and
        so on, and its error is the distance from its least value.
    problem : Problem or (X, y)
        The data.
    centre : dict or NetworkModel, optional
        The weights that stay put, by name or as a trained model. Those that it leaves out are 0. A name is a group
        such as `exponents`, one weight such as `exponents[2,1]`, or the thesis's `v21` and `w11`.
    seed : int
        Decides the sample, and the draws of the trainers whose paths are shown.
    run : int
        The run whose sample is taken.

    Attributes
    ----------
    centre : array
        All weights, in one flat vector.
    variance : float
        The variance of the targets, which is twice the error of the best constant.

    Examples
    --------
    >>> import hon_jax as hon
    >>> landscape = hon.Landscape(hon.PUNN(hidden=1), hon.FormulaProblem(expression="z**3"), {"w11": 1})
    >>> surface = landscape.surface({"v11": (-1, 4)})
    >>> print(f"{surface.minima[0, 0]:.2f}")  # the exponent at the global minimum
    3.00
    """

    def __init__(
        self,
        network: Network | None,
        problem: Problem | tuple[ArrayLike, ArrayLike],
        centre: Weights | None = None,
        *,
        seed: int = 0,
        run: int = 0,
    ) -> None:
        if not isinstance(network, Network | None):
            raise InputError("the first argument is a network, such as hon.PUNN(). A trained model goes in `centre`.")
        if callable(problem) and not isinstance(problem, Problem):
            raise InputError("make the function a problem first, with hon.FunctionProblem.of(function).")
        if not isinstance(run, int | np.integer) or run < 0:
            raise InputError(f"`run` is a run's number, counted from 0, not {run!r}.")
        self.network, self.seed, self.run = network, seed, run
        self.problem = problem if isinstance(problem, Problem) else Given.of(problem)
        device, settings = local_devices()[0], RunSettings(seed=seed, tolerance=0, dtype="float64")
        if network is not None:
            like = centre if isinstance(centre, NetworkModel) else None
            all_free = network.replace(fixed={})
            self._setup = network_setup(
                all_free, self.problem, settings, run, device, like=like, keep_units=True, hold_placed=False
            )
        elif isinstance(self.problem, NetworkFreeProblem):
            self._setup = problem_setup(self.problem, settings, run)
        else:
            raise InputError("a landscape needs a network, unless its problem is a function such as BBOB's.")
        self._layout, self._evaluator = self._setup.loss.layout, ErrorFunction(self._setup, device)
        self.variance = self._setup.variance
        fixed, held = (network.fixed, dict.fromkeys(network.held(), 1)) if network is not None else ({}, {})
        self.centre = self._point(centre or {}, others=self._layout.assign(self._setup.centre, fixed))
        is_fixed = ~np.isnan(self._layout.assign(np.full(self._layout.size, np.nan), fixed))
        self._trained = np.flatnonzero(~is_fixed & (self._layout.flatten(held) == 0))  # the weights that training moves

    def __repr__(self) -> str:
        return f"Landscape of {self.network!r} on {self.problem.name}, with {self._layout.size} weights"

    @property
    def usual_scale(self) -> float:
        """Half the width of the box that `measures` takes by default: 1, or that of a function's own range."""
        return float(np.ptp(self.problem.range)) / 2 if isinstance(self.problem, NetworkFreeProblem) else 1.0

    def measures(self, scale: float | None = None, *, weight_decay: float = 0.0, **sampling: Any) -> dict[str, float]:
        """Sum the landscape up in the box in which a trainer with `init_scale = scale` draws its initial weights.

        Parameters
        ----------
        scale : float, optional
            Each weight that training moves ranges from -scale to scale. By default it is 1, or a function's own range.
        weight_decay : float
            This λ adds λ·Σw² to the error, as it does in a trainer.
        **sampling
            `walks` (10) walks of each kind and uniform samples are taken, each of `steps` (1,000) points. Errors are
            neutral if they differ by no more than the share `flat` (10⁻⁸) of their size.

        Returns
        -------
        dict
            `gradient_mean`, `gradient_std` and `gradient_median` are of the slope along single weights.
            `ruggedness_micro` and `ruggedness_macro` are entropies from 0 to 1, at steps of 1% and 10% of the range.
            `neutrality` is the share of a walk that is flat, and `longest_neutral_share` that of the longest stretch.
            `fitness_distance_correlation` and `rank_fitness_distance_correlation` are 1 if the error leads straight to
            the best point. `dispersion` is negative if the best points lie together. `overflow_share` is the share of
            the box where the error is not finite.

        Examples
        --------
        >>> import hon_jax as hon
        >>> measures = hon.Landscape(None, hon.FunctionProblem.of(lambda x: 9 + 3 * x.sum())).measures()
        >>> round(measures["gradient_mean"], 6), measures["neutrality"], measures["dispersion"] < 0
        (3.0, 0.0, True)
        """
        scale = self.usual_scale if scale is None else scale
        if not isinstance(scale, int | float | np.number) or not 0 < scale < np.inf:
            raise InputError(f"`scale` must be one number above 0, not {scale!r}.")
        if not len(self._trained):
            raise InputError("all weights are fixed, so there is nothing to measure.")
        space, factors = self._setup.search_space(RandomSearch(init_scale=scale), None), self._decay(weight_decay)

        def to_weights(trained: np.ndarray) -> np.ndarray:
            weights = np.tile(self.centre, (len(trained), 1))
            weights[:, self._trained] = trained
            return weights

        def errors(trained: np.ndarray) -> np.ndarray:
            return self._evaluator.errors(trained, to_weights) + trained**2 @ factors

        return measure(errors, space.low[self._trained], space.high[self._trained], Sampling(**sampling), self.seed)

    def spectrum(self, *, weight_decay: float = 0.0) -> np.ndarray:
        """The eigenvalues of the error's Hessian at the centre, over the weights that training moves.

        At a minimum none is negative. Those near 0 are flat directions, and gradient descent without momentum needs
        a learning rate below 2 / the largest.

        Parameters
        ----------
        weight_decay : float
            This λ adds λ·Σw² to the error, as it does in a trainer.

        Returns
        -------
        array
            The eigenvalues, the largest first. They are NaN if the Hessian overflows.
        """
        self.require_room_for_hessian()
        hessian = self._evaluator.hessian(self.centre)[np.ix_(self._trained, self._trained)]
        if not np.isfinite(hessian).all():
            return np.full(len(hessian), np.nan)
        return np.linalg.eigvalsh(hessian + np.diag(2 * self._decay(weight_decay)))[::-1]

    def require_room_for_hessian(self) -> None:
        """Raise `InputError` if `spectrum` would need more memory than this machine has."""
        size = self._layout.size
        require_memory(BYTES_PER_HESSIAN_ENTRY * size**2, f"the Hessian of {size:,} weights")

    def surface(
        self,
        ranges: Mapping[str, Sequence[float]],
        points: int | None = None,
        paths: Sequence[Trainer] = (),
        budget: int = 3000,
    ) -> Surface:
        """The error along one weight or over two, with all others at the centre.

        Parameters
        ----------
        ranges : dict
            One or two weights with their ranges: `{"v11": (-1, 4), "w11": (-1, 1.5)}`.
        points : int, optional
            The points along each axis. By default there are 1,001 for one weight and 201 for two.
        paths : list of Trainer
            Trainers whose paths are recorded. Each searches these weights alone, so that its path lies on the surface.
        budget : int
            The evaluations for each of these trainers.

        Returns
        -------
        Surface
            The errors on the grid, the local minima and the paths. `hon.draw_surface` draws it.
        """
        names = list(ranges)
        axes = self.axes(names)

        def to_weights(coordinates: np.ndarray) -> np.ndarray:
            weights = np.tile(self.centre, (len(coordinates), 1))
            weights[:, axes] = coordinates
            return weights

        surface = self._survey(ranges, points, to_weights)
        paths_by_label: dict[str, np.ndarray] = {}
        for trainer in paths:
            path = self._train(self.restricted(names), trainer, budget=budget).path
            assert path is not None
            coordinates = path[np.isfinite(path).all(axis=1)][:, axes]
            label = trainer.label or trainer.name
            if label in paths_by_label:
                label = f"{label} #{len(paths_by_label) + 1}"
            paths_by_label[label] = np.column_stack([coordinates, self._evaluator.errors(coordinates, to_weights)])
        return replace(surface, paths=paths_by_label)

    def line(self, through: Sequence[Weights], points: int | None = None, margin: float = 0.25) -> Surface:
        """The error on the straight lines from each of some points to the next.

        Parameters
        ----------
        through : list of dict or NetworkModel
            Two or more points. The weights that a point leaves out are the centre's.
        points : int, optional
            The number of places at which the error is computed; by default 1,001.
        margin : float
            How far the line goes on beyond its ends, as a share of the way between two points.

        Returns
        -------
        Surface
            Its one axis is the position on the line, where the first point stands at 0, the second at 1, and so on.
        """
        if len(through) < 2:
            raise InputError("a line needs at least two points.")
        corners = np.array([self._point(weights, others=self.centre) for weights in through])

        def to_weights(positions: np.ndarray) -> np.ndarray:
            leg = np.clip(np.floor(positions[:, 0]), 0, len(corners) - 2).astype(int)
            return corners[leg] + (positions - leg[:, None]) * (corners[leg + 1] - corners[leg])

        return self._survey({"position on the line": (-margin, len(corners) - 1 + margin)}, points, to_weights)

    def errors(self, points: np.ndarray) -> np.ndarray:
        """The error at any weights.

        Parameters
        ----------
        points : array
            Points × weights, with each row laid out as `centre` is.

        Returns
        -------
        array
            The error at each point. It is infinite where the network overflows.
        """
        points = real_array(points, "`points`")
        if points.ndim != 2 or points.shape[1] != len(self.centre) or not len(points):
            raise InputError(f"`points` must be rows of {len(self.centre)} weights, not of the shape {points.shape}.")
        return self._evaluator.errors(points, to_weights=lambda weights: weights)

    def descend(self, names: Sequence[str] | None, starts: np.ndarray, rule: GD, steps: int) -> np.ndarray:
        """Where gradient descent is after some steps, from many starts at once.

        Parameters
        ----------
        names : list of str or None
            The one or two weights that move. With None, all do.
        starts : array
            A row of these weights for each start.
        rule : GD
            The learning rate and momentum.
        steps : int
            The number of steps.

        Returns
        -------
        array
            The last point of each descent, in the form of `starts`.
        """
        if names:
            network, named_starts = self.restricted(names), [dict(zip(names, row, strict=True)) for row in starts]
        else:
            network, named_starts = self._network, [self._layout.unflatten(row) for row in starts]
        side_by_side, budget = rule.replace(population=len(starts)), GRADIENT_COST * len(starts) * steps
        ends = self._train(network, side_by_side, named_starts, budget=budget, tolerance=0).last
        assert ends is not None
        return ends[:, self.axes(names)] if names else ends

    def axes(self, names: Sequence[str]) -> list[int]:
        """Where single weights stand in the flat vector.

        Parameters
        ----------
        names : list of str
            The names of one weight, or of two different ones.

        Returns
        -------
        list of int
            Their indices in `centre`.
        """
        axes = []
        for name in names:
            indices = self._layout.indices(name)
            if indices.size != 1:
                raise InputError(f"{name!r} names {indices.size} weights; an axis is one, such as exponents[1,1].")
            axes.append(indices.item())
        if len(axes) not in (1, 2) or len(set(axes)) < len(axes):
            raise InputError("a surface varies one weight, or two different ones.")
        return axes

    def restricted(self, names: Sequence[str]) -> Network:
        """The network that can only move on a surface.

        Parameters
        ----------
        names : list of str
            The one or two weights that stay free.

        Returns
        -------
        Network
            With all other weights fixed at the centre.
        """
        free, fixed = self.axes(names), {}
        for group, indices in self._layout.unflatten(np.arange(self._layout.size)).items():
            for position, index in np.ndenumerate(indices):
                if index not in free:
                    fixed[f"{group}[{','.join(str(k + 1) for k in position)}]"] = self.centre[index]
        return self._network.replace(fixed=fixed)

    @property
    def _network(self) -> Network:
        if self.network is None:
            raise InputError("paths and descents are for a network. For a function, use hon.minimize.")
        return self.network

    def _decay(self, weight_decay: float) -> np.ndarray:
        """The factor of the square of each weight that training moves, in the units of the error."""
        if not 0 <= weight_decay < np.inf:
            raise InputError(f"`weight_decay` must be 0 or more, not {weight_decay}.")
        return weight_decay * self._setup.mse_unit * penalized_weights(self._setup.loss)[self._trained]

    def _point(self, weights: Weights, others: np.ndarray) -> np.ndarray:
        """A flat vector with these weights, and with those of `others` where they leave some out."""
        return self._layout.assign(others, weights.params if isinstance(weights, NetworkModel) else weights)

    def _survey(self, ranges: Mapping[str, Sequence[float]], points: int | None, to_weights: ToWeights) -> Surface:
        """The errors on a grid, and their local minima."""
        n_axes = len(ranges)
        points = points or DEFAULT_POINTS[n_axes]
        if points < MIN_POINTS_PER_AXIS or points**n_axes > MAX_POINTS:
            raise InputError(
                f"a surface takes at least {MIN_POINTS_PER_AXIS} points an axis, and at most {MAX_POINTS:,} in all."
            )
        grids = [_grid(name, ends, points) for name, ends in ranges.items()]
        mesh = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1)
        errors = self._evaluator.errors(mesh.reshape(-1, n_axes), to_weights).reshape(mesh.shape[:-1])
        nudges = np.vstack([np.zeros(n_axes), NUDGE * np.eye(n_axes)])

        def error_and_gradient(coordinates: np.ndarray) -> tuple[float, np.ndarray]:
            here_and_nudged = to_weights(coordinates + nudges)
            weights, nudged = here_and_nudged[0], here_and_nudged[1:]
            error, gradient = self._evaluator.error_and_gradient(weights)
            return error, (nudged - weights) / NUDGE @ gradient

        with np.errstate(all="ignore"), one_blas_thread():
            minima = local_minima(grids, errors, error_and_gradient)
        return Surface(list(ranges), grids, errors, minima, of_function=self.network is None)

    def _train(
        self, network: Network, trainer: Trainer, starts: Sequence[Mapping[str, Any]] = (), **settings: Any
    ) -> Run:
        """One run on this landscape's rows and in its scaling, with its path."""
        cell = Cell.of_network(
            network,
            self.problem,
            trainer,
            RunSettings(seed=self.seed, runs=1, **settings),
            starts=starts,
            like=trained_model(self._setup, self.centre),
            record_path=True,
        )
        on_own_rows = replace(cell, make_setup=lambda _, device: cell.make_setup(self.run, device))
        with at(f"{network.name} under {trainer.name}"):
            (run,) = train_cell(on_own_rows)
        return run


def _grid(name: str, ends: Sequence[float], points: int) -> np.ndarray:
    given = real_array(ends, f"the range of {name}")
    if given.shape != (2,) or not np.isfinite(given).all() or given[0] >= given[1]:
        raise InputError(f"the range of {name} must be two finite numbers, the lower first, not {ends!r}.")
    return np.linspace(given[0], given[1], points)
