"""Short sums with one kind of unit under an outer function, which are searched exhaustively.

Many laws are straight lines on the right paper: 1/y is linear in exp(-k·t) for logistic growth, and log y in 1/(T + c)
for a vapour pressure. Growth by single steps seldom reaches them, since on the way fitted powers imitate them too well.
But for a given piece g and a given view of the target, the problem

    view(y) ≈ Σ cᵢ·mᵢ + g·Σ dᵢ·mᵢ,        where each mᵢ is 1, an input or its reciprocal,

is linear, and two matrix products give its normal equations for every piece of the pool.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.bank import Bank, Features
from hon_jax.fitting.layered.expression import BARE, Expression, Term, as_term
from hon_jax.fitting.layered.long_sums import Choice, coefficients_of, thinned
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.separation import Separation
from hon_jax.fitting.layered.shapes import Arguments

RIDGE = 1e-11  # Columns of unit length that differ by less are the same.


class _Found(NamedTuple):
    """Some columns that fit one view well."""

    loss: float
    view: starts.View
    terms: list[Term]
    columns: np.ndarray


def short_sums(pool: Pool, separations: Iterable[Separation]) -> Iterator[Expression]:
    """Yield the best single terms, and sums of two terms, of two pieces of one shape, and of terms with one piece."""
    singles, pairs, twins, whole = list[_Found](), list[_Found](), list[_Found](), list[_Found]()
    for separation in separations:
        n_inputs = len(separation.others)
        if not 0 < n_inputs <= constants.MAX_INPUTS_FOR_SHORT_SUMS:
            continue
        powers = _simplest_powers(pool, separation.axes)
        views = [view for view in separation.views(pool) if view.function in (BARE, "exp")]
        for view, bank in product(views, _banks(pool, separation.axes)):
            problems = _Problems(view, powers, bank)
            if n_inputs <= constants.MAX_INPUTS_FOR_ALL_PAIRS:
                singles += problems.best_singles()
                pairs += problems.best_pairs()
                if (view.function, view.exponent) == (BARE, 1) and bank is not pool.standing:
                    twins += _best_twins(view, powers, bank)
            if n_inputs > 1 and 2 * len(powers.terms) < len(pool.sample):
                whole += problems.best_with_all_terms()
    raced = _best(singles, constants.SINGLES_RACED) + _best(pairs, constants.PAIRS_RACED)
    for found in raced + _best(twins, constants.TWINS_RACED):
        yield _expression(found, list(range(len(found.terms))))
    for found in _best(whole, constants.SHORT_SUMS_THINNED):
        if kept := thinned(Choice(found.view, found.terms, found.columns, found.loss)):
            yield _expression(found, kept)


def _best(found: list[_Found], count: int) -> list[_Found]:
    finite = [each for each in found if np.isfinite(each.loss)]
    return sorted(finite, key=lambda each: each.loss * each.view.loss_ratio)[:count]


def _simplest_powers(pool: Pool, axes: np.ndarray) -> Arguments:
    squares = [2 * axes, -2 * axes] if len(axes) <= constants.MAX_INPUTS_FOR_ALL_PAIRS else []
    return pool.products(np.vstack([0 * axes[0], axes, -axes, *squares]))


def _banks(pool: Pool, axes: np.ndarray) -> list[Bank]:
    """The fewer the inputs, the more of a law's scales are fitted numbers, and the finer their grid can be."""
    arguments = list(axes)
    if len(axes) <= constants.MAX_INPUTS_FOR_ALL_PAIRS:
        arguments += [*-axes, *(a + b for a, b in combinations(axes, 2)), *(a - b for a, b in permutations(axes, 2))]
    fine = [pool.along(tuple((each + 0.0).tolist())) for each in arguments]
    return [pool.standing, *(bank for bank in fine if bank is not None)]


class _Problems:
    """The normal equations of one view for every piece of a bank. The terms without the piece come first."""

    def __init__(self, view: starts.View, powers: Arguments, bank: Bank) -> None:
        self.view, self.powers, self.bank = view, powers, bank
        sample, pieces, size = view.sample, bank.as_terms.values.astype(float), len(powers.terms)
        plain, target = Features(powers.values * sample.scale).values, sample.y * sample.scale
        products = (plain[:, None] * plain).reshape(size**2, -1).T
        gram = np.empty((len(bank), 2 * size, 2 * size))
        gram[:, :size, :size] = plain @ plain.T
        gram[:, :size, size:] = gram[:, size:, :size] = (pieces @ products).reshape(-1, size, size)
        gram[:, size:, size:] = ((pieces * pieces) @ products).reshape(-1, size, size)
        overlaps = np.hstack([np.tile(plain @ target, (len(bank), 1)), pieces @ (plain * target).T])
        lengths = np.sqrt(gram.diagonal(axis1=1, axis2=2)) + RIDGE
        gram /= lengths[:, None] * lengths[..., None]
        self.gram, self.overlaps = gram, overlaps / lengths / np.linalg.norm(target)
        sample.work.done += constants.WORK_OF_A_BANK + constants.WORK_OF_A_GRAM_ENTRY * gram.size

    def best_singles(self) -> list[_Found]:
        """Return the best term with the piece for each shape."""
        size = len(self.powers.terms)
        losses = self._between_scales(1 - self.overlaps[:, size:] ** 2)
        best = self._best_of_shapes(losses.min(axis=1))
        return [self._found(losses[index].min(), index, [size + int(losses[index].argmin())]) for index in best]

    def _between_scales(self, losses: np.ndarray) -> np.ndarray:
        """Lower each minimum along the grid of scales to that of the parabola through it and its neighbours."""
        before, here, after = losses[:-2], losses[1:-1], losses[2:]
        is_inside = (self.bank.is_near_next[:-1] & self.bank.is_near_next[1:])[:, None]
        lowest = np.abs(here - (after - before) ** 2 / (8 * (after + before - 2 * here)))
        is_minimum = is_inside & (here < before) & (here < after)
        return np.vstack([losses[:1], np.where(is_minimum, lowest, here), losses[-1:]])

    def best_pairs(self) -> list[_Found]:
        """Return the best two terms for each shape, of which the second has the piece."""
        size = len(self.powers.terms)
        correlations, first, second = self.gram[:, :, size:], self.overlaps[..., None], self.overlaps[:, None, size:]
        of_pairs = self._between_scales(1 - _explained_by_two(first, second, correlations).reshape(len(self.bank), -1))
        losses = of_pairs.min(axis=1)
        best = [(index, *divmod(int(of_pairs[index].argmin()), size)) for index in self._best_of_shapes(losses)]
        return [self._found(losses[index], index, [first, size + second]) for index, first, second in best]

    def best_with_all_terms(self) -> list[_Found]:
        size = self.gram.shape[1]
        multiples = np.linalg.solve(np.nan_to_num(self.gram) + RIDGE * np.eye(size), self.overlaps[..., None])[..., 0]
        losses = np.abs(1 - (multiples * self.overlaps).sum(axis=1))
        return [self._found(losses[index], index, list(range(size))) for index in self._best_of_shapes(losses)]

    def _best_of_shapes(self, losses: np.ndarray) -> list[int]:
        best = [int(members[losses[members].argmin()]) for members in self.bank.families]
        return sorted(best, key=losses.__getitem__)[: constants.SHAPES_PER_VIEW]

    def _found(self, loss: float, index: int, chosen: list[int]) -> _Found:
        piece = Arguments([self.bank.term(index)], self.bank.term_values([index]))
        terms, values = self.powers + piece.times(self.powers)
        return _Found(loss, self.view, [terms[k] for k in chosen], values[chosen] * self.view.sample.scale)


def _explained_by_two(first: np.ndarray, second: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Return the R² of two columns of length 1, from their overlaps with the target and with each other."""
    new = 1 - correlations**2
    return np.where(new > RIDGE**0.5, first**2 + (second - correlations * first) ** 2 / new, 0)


def _best_twins(view: starts.View, powers: Arguments, bank: Bank) -> Iterator[_Found]:
    """Yield, for each shape, a constant and its best two scales, as for two decays or two kinds of binding site."""
    sample = view.sample
    one = sample.scale / np.linalg.norm(sample.scale)
    target = sample.y * sample.scale / np.linalg.norm(sample.y * sample.scale)
    for members in bank.families:
        if bank.shape(members[0]).name in ("exp", "binomial"):
            columns = bank.term_values(members.tolist()) * sample.scale
            centred = Features(columns).values
            centred = centred - np.outer(centred @ one, one)
            centred /= np.linalg.norm(centred, axis=1, keepdims=True)
            correlations, overlaps = centred @ centred.T, centred @ target
            gains = _explained_by_two(overlaps, overlaps[:, None], correlations)
            pair = list(divmod(int(gains.argmax()), len(members)))
            terms = [powers.terms[0], *(bank.term(members[k]) for k in pair)]
            yield _Found(1 - (target @ one) ** 2 - gains.max(), view, terms, np.vstack([sample.scale, columns[pair]]))


def _expression(found: _Found, kept: list[int]) -> Expression:
    """Solve for the coefficients. Terms with the same piece share it, so that it has one scale."""
    sample = found.view.sample
    multiples = coefficients_of(found.columns[kept], sample)
    by_units: dict[tuple, list[Term]] = {}
    for k, multiple in zip(kept, multiples.tolist(), strict=True):
        by_units.setdefault(found.terms[k].units, []).append(found.terms[k].with_units().scaled(multiple))
    one = Term.constant(1.0, sample.n_inputs)
    plain = by_units.pop((), [])
    with_piece = [as_term(tuple(terms)).times(one.with_units(*units)) for units, terms in by_units.items()]
    return found.view.wrapped((*plain, *with_piece))
