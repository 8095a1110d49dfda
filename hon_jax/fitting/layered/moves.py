"""The formulas one step from a given one that screening finds: with a further term or factor, or another unit."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hon_jax.fitting.layered import constants, starts
from hon_jax.fitting.layered.bank import Bank
from hon_jax.fitting.layered.evaluator import ExpressionEvaluator, Free, evaluate
from hon_jax.fitting.layered.expression import (
    BARE,
    Expression,
    Path,
    Term,
    Unit,
    as_term,
    term_at,
    with_sum_at,
    with_terms_at,
    with_units_at,
)
from hon_jax.fitting.layered.pool import Pool
from hon_jax.fitting.layered.screening import Screen, Screened
from hon_jax.fitting.layered.shapes import ANGLES, Shape

FactorBuilder = Callable[[Unit, float], Expression | None]
"""It takes a new factor and its power."""


class Move(NamedTuple):
    share: float
    """The share of the residual that it is predicted to explain."""
    rank: int
    """How many moves of its kind at its place are predicted to be better."""
    build: Callable[[], Expression | None]
    is_plain: bool = False
    """Whether it is so common in laws that it is tried even if others are predicted to do better."""

    @property
    def promise(self) -> float:
        return -float(np.log(1 - self.share + 1e-12)) * constants.RANK_DISCOUNT**self.rank


class Neighbourhood:
    """The moves from one expression, and what they say about its residuals."""

    def __init__(self, expression: Expression, pool: Pool) -> None:
        # The moves refer to their screener. If that held them in turn, their banks would outlive them both.
        self.expression, self._screener = expression, _Screener(expression, pool)

    @cached_property
    def _growths(self) -> list[Move]:
        return self._screener.growths()

    @property
    def _best_share(self) -> float:
        """The outer factors do not count. On their logarithmic scale, the noise about a tail looks like structure."""
        return max((move.share for move in self._growths), default=0.0)

    @property
    def has_structure(self) -> bool:
        """Whether some piece explains more of the residual than the best of so many would by chance."""
        screen = self._screener.screen
        share_by_chance = 1 - np.exp(-constants.CHANCE_GAIN / screen.n_effective_rows)
        return screen.follows_neighbours() or bool(self._best_share > share_by_chance)

    @property
    def has_clear_structure(self) -> bool:
        return self._screener.screen.follows_neighbours() or self._best_share > constants.CLEAR_SHARE

    def starts(self, count: int) -> list[Expression]:
        """Return so many of the most promising growths, some plain ones, and some with one unit exchanged."""
        ranked = sorted([*self._screener.outer_factors(), *self._growths], key=lambda move: -move.promise)
        chosen = ranked[:count] + [move for move in ranked[count:] if move.is_plain][: constants.PLAIN_MOVES]
        for position in range(1, len(self._screener.evaluator.layers)):
            exchanges = sorted(self._screener.exchanges(position), key=lambda move: -move.share)
            chosen += [move for k, move in enumerate(exchanges) if k < constants.EXCHANGES or move.is_plain]
        return [start for move in chosen if (start := move.build())]


class _Screener:
    """Screens the pool at every place of one expression."""

    def __init__(self, expression: Expression, pool: Pool) -> None:
        self.expression, self.pool = expression, pool
        self.sample = sample = pool.sample
        self.evaluator = evaluator = ExpressionEvaluator(expression, sample, Free.ALL)
        if len(evaluator.free) * constants.MIN_ROWS_PER_FREE_NUMBER > len(sample):
            self.evaluator = evaluator = ExpressionEvaluator(expression, sample, Free.COEFFICIENTS)
        self.values = evaluator.forward(evaluator.start)
        self.adjoints = evaluator.backward(evaluator.start, self.values)
        self.jacobian = evaluator.jacobian(evaluator.start, self.values)
        self.residual = sample.scale * (sample.y - self.values.fitted)
        self.screen = Screen(sample, self.jacobian, self.residual)
        self.one = Term.constant(1.0, sample.n_inputs)

    def growths(self) -> list[Move]:
        """List the ways to add a term or a factor, apart from the `outer_factors`."""
        moves: list[Move] = []
        for position, layer in enumerate(self.evaluator.layers):
            terms = layer.unit.terms
            if not any(term.is_constant for term in terms):
                moves += self._terms(self.adjoints.by_sum[position], partial(self._added_to_sum, layer.path, terms))
            if position and layer.unit.function != BARE:
                moves += self._beside_function(position)
            for offset, term in enumerate(terms):
                path, by_log_term = (*layer.path, offset), self.adjoints.by_log_term[layer.terms.start + offset]
                moves += self._terms(by_log_term, partial(self._added_beside, path, term))
                if position or len(terms) > 1:
                    moves += self._factors(
                        self.screen, by_log_term, partial(self._multiplied, self.expression, path, by_log_term, 1.0)
                    )
        return moves

    def exchanges(self, position: int) -> Iterator[Move]:
        """Screen other factors for the place of a unit. Its own effect counts as a part of the residual."""
        evaluator, (path, _, unit, parent) = self.evaluator, self.evaluator.layers[position]
        if unit.has_both_signs and unit.function == BARE:
            return
        by_log_term, old = self.adjoints.by_log_term[parent], np.abs(self.values.functions[position]) ** unit.exponent
        residual = self.residual + np.nan_to_num(by_log_term * np.log(old), posinf=0, neginf=0)
        screen = Screen(self.sample, self.jacobian[~evaluator.is_inside(position)], residual)
        build = partial(self._multiplied, with_units_at(self.expression, path), path[:-1], by_log_term, old)
        yield from self._factors(screen, by_log_term, build)

    def _terms(self, derivative: np.ndarray, build: Callable[[Term], Expression]) -> Iterator[Move]:
        """Screen new terms for a place at which the output has this derivative."""

        def built(term: Callable[[], Term], multiple: float) -> Expression:
            return build(term().scaled(constants.FIRST_SHARE_OF_TERM * float(multiple)))

        def products(carrier: Term, values: np.ndarray, count: int) -> Iterator[Move]:
            plain = self.screen.screen(self.pool.plain_features, derivative * values)
            for rank, index in enumerate(_best_few(plain.shares, count)):
                term = partial(carrier.times, self.pool.plain.terms[index])
                yield Move(plain.shares[index], rank, partial(built, term, plain.multiples[index]))

        yield from products(self.one, np.ones(1), constants.PLAIN_TERMS_PER_PLACE)
        bank = self.pool.standing
        screened = self.screen.screen(bank.as_terms, derivative)
        best = self._best_of_families(bank, screened)
        for rank, index in enumerate(best):
            yield Move(
                screened.shares[index],
                1 + rank,
                partial(built, partial(bank.term, index), screened.multiples[index]),
                bank.shape(index) in ANGLES,
            )
        # The sine or cosine of an angle is like one more input, so it is tried with each product of powers.
        for index in [index for index in best if bank.shape(index) in ANGLES][: constants.WAVES_AS_CARRIERS]:
            yield from products(bank.term(index), bank.term_values([index])[0], 1)

    def _factors(self, screen: Screen, by_log: np.ndarray, build: FactorBuilder) -> Iterator[Move]:
        """Screen new factors for a term, given the derivative of the output by the term's logarithm."""
        found: list[tuple[Move, Shape]] = []
        for bank in self._suggested(screen, by_log):
            shares, powers, steps = screen.screen_powers(bank, by_log)
            best_power = shares.argmax(axis=1)
            best_shares = np.append(shares.max(axis=1), 0)
            for members in bank.families:
                index = int(members[best_shares[members].argmax()])
                if best_shares[index] > 0:
                    place = index, best_power[index]
                    built = partial(build, bank.unit(index, steps[place]), float(powers[place]))
                    found.append((Move(shares[place], 0, built), bank.shape(index)))
        seen = Counter[str]()
        for rank, (move, shape) in enumerate(sorted(found, key=lambda each: -each[0].share)):
            kind = BARE if shape.function == BARE else shape.name
            seen[kind] += 1
            is_plain = seen[kind] <= constants.PLAIN_FACTORS.get(kind, 0)
            if rank < constants.FACTORS_PER_PLACE or is_plain:
                yield move._replace(rank=seen[kind] - 1 if kind == "exp" else rank // 2, is_plain=is_plain)

        bank = self.pool.standing
        screened = screen.screen(bank.as_factors, by_log)
        for rank, index in enumerate(self._best_of_families(bank, screened)[: constants.FACTORS_PER_PLACE]):
            unit, power = bank.unit(index), float(screened.multiples[index])
            yield Move(screened.shares[index], rank, partial(build, unit, starts.usual_power(power, unit)))

    def _suggested(self, screen: Screen, derivative: np.ndarray) -> list[Bank]:
        """Return the fine banks of the arguments that the residual follows most, with their reciprocals and squares."""
        plain = screen.screen(self.pool.plain_features, derivative)
        best = _best_few(plain.shares[: len(self.pool.monomials.terms)], constants.SUGGESTED_ARGUMENTS)
        known = np.array(
            [term.exponents for term in self.evaluator.terms[len(self.expression) :] if any(term.exponents)]
        )
        directions = [
            np.round(each / np.abs(each)[np.abs(each) > 0.3 * np.abs(each).max()].min()) for each in known[:1]
        ]
        directions += [
            *screen.curved_directions(derivative),
            *(np.array(self.pool.plain.terms[k].exponents) for k in best),
        ]
        arguments: dict[tuple[float, ...], None] = {}
        for direction in directions:
            doubled = np.nan_to_num(2 * direction).astype(int)
            if doubled.any():
                simplest = doubled / np.gcd.reduce(doubled)
                multiples = (1, -1, 2, -2) if np.abs(simplest).max() == 1 else (1, -1, 0.5, -0.5)
                arguments |= dict.fromkeys(tuple((multiple * simplest + 0.0).tolist()) for multiple in multiples)
        banks = map(self.pool.along, list(arguments)[: constants.MAX_SUGGESTED])
        return [bank for bank in banks if bank is not None]

    def _best_of_families(self, bank: Bank, screened: Screened) -> list[int]:
        """Return the best piece of each shape, from the best on. A piece with a simple scale saves a number."""
        saving = np.exp(-self.sample.number_penalty / self.sample.evidence)
        left = (1 - screened.shares) * np.where(bank.has_simple_scale, saving, 1)
        best = [int(members[left[members].argmin()]) for members in bank.families]
        return sorted((index for index in best if screened.shares[index] > 0), key=left.__getitem__)

    def outer_factors(self) -> Iterator[Move]:
        """Screen factors of the whole formula on the scale of log|y|, where a factor adds to it however large it is."""
        sample, fitted = self.sample, self.values.fitted
        weights = np.where(fitted * sample.y != 0, starts.log_weights(sample), 0)
        whole = as_term(self.expression)
        logs = np.vstack([np.ones(len(sample)), sample.finite_logs, np.log(np.abs(fitted))])
        # Near a root of the formula, its inner numbers would move its logarithm without limit.
        inner = self.jacobian / (sample.scale * fitted) if whole.units and (fitted * sample.y > 0).all() else logs[:0]
        screen = Screen(
            sample,
            np.vstack([logs[: None if whole.units else -1], inner]) * weights,
            weights * np.log(np.abs(sample.y / fitted)),
        )
        yield from self._factors(screen, weights, partial(starts.product_with, whole.units, sample))

    def _beside_function(self, position: int) -> Iterator[Move]:
        """Screen what may be added to a function's value, as in exp(t) - 1, or a second use of it, as in t + a·t²."""
        path, _, unit, parent = self.evaluator.layers[position]
        value, by_log_term = self.values.functions[position], self.adjoints.by_log_term[parent]
        plain = unit._replace(exponent=1.0, keeps_sign=True).alone()

        def added(term: Term) -> Expression:
            return with_units_at(self.expression, path, unit._replace(function=BARE, terms=(plain, term)))

        def used_again(term: Term) -> Expression:
            return self._added_beside(path[:-1], term_at(self.expression, path[:-1]), term.times(plain))

        for derivative, build in ((by_log_term * unit.exponent / value, added), (by_log_term * value, used_again)):
            screened = self.screen.screen(self.pool.plain_features, np.nan_to_num(derivative, posinf=0, neginf=0))
            index = int(screened.shares.argmax())
            term = self.pool.plain.terms[index].scaled(constants.FIRST_SHARE_OF_TERM * screened.multiples[index])
            yield Move(screened.shares[index], 0, partial(build, term))

    def _added_to_sum(self, path: Path, terms: Expression, new: Term) -> Expression:
        return with_sum_at(self.expression, path, (*terms, new))

    def _added_beside(self, path: Path, term: Term, ratio: Term) -> Expression:
        """Add a term that is an old one times a ratio. The old one's units are shared, and not copied."""
        if not term.units:
            return with_terms_at(self.expression, path, term, term.times(ratio))
        return with_terms_at(self.expression, path, term.times(Unit(BARE, (self.one, ratio)).alone()))

    def _multiplied(
        self,
        expression: Expression,
        path: Path,
        by_log_term: np.ndarray,
        lost: np.ndarray | float,
        unit: Unit,
        power: float,
    ) -> Expression | None:
        """Give a term a factor in place of the `lost` values, and a product of powers that makes up for the change."""
        sample = self.sample
        if unit.function == "exp":
            unit = unit._replace(terms=tuple(term.scaled(power) for term in unit.terms))
        else:
            unit = unit._replace(exponent=power, keeps_sign=power % 2 != 0)
        values = evaluate((unit.alone(),), sample) / lost
        if not (np.isfinite(values).all() and (by_log_term * values).any()):
            return None
        is_usable = values != 0
        values = np.where(is_usable, np.abs(values), 1)
        inverse = starts.product_of((), sample.aiming_at(1 / values, np.abs(by_log_term) * values * is_usable))
        if inverse is None:
            return None
        return with_terms_at(expression, path, term_at(expression, path).times(inverse[0]).times(unit.alone()))


def _best_few(shares: np.ndarray, count: int) -> list[int]:
    return [index for index in np.argsort(-shares)[:count].tolist() if shares[index] > 0]
