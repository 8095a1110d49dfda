"""What a formula's numbers cost, and rounding exponents wherever the data cannot tell the difference."""

from dataclasses import dataclass

import numpy as np

from hon_jax.fitting.descent import covariance, degrees_left, refit
from hon_jax.fitting.sample import Candidate, Sample, Terms

DENOMINATORS = np.array([1, 2, 3, 4])
FRACTION_COSTS = np.array([2.0, 4.0, 7.0, 7.0])  # in units of deviance, like every cost here

TIE_BREAK = np.arange(1 + len(DENOMINATORS)) / 2  # small tables cap the costs; the simpler should still win


@dataclass(frozen=True)
class Rules:
    bias: bool = True
    rounding: bool = True
    caution: float = 1.0  # multiplies every cost
    refits: float = np.inf  # the most that one pass of rounding may take


def cost(sample: Sample, terms: Terms) -> float:
    """The price of a formula's numbers: BIC, extended for the choice of inputs and for small tables."""
    exponents = terms.exponents[:, sample.encoding.lower < sample.encoding.upper]
    used = exponents[exponents != 0]
    choices = (terms.odd & (terms.exponents == 0)).sum() * np.log(max(len(sample.logs), 1))
    unusual_signs = (terms.odd != (terms.exponents % 2 == 1))[:, sample.encoding.signed].sum()
    numbers = len(terms.free) + len(used)
    numbers += numbers > 2  # the noise's variance counts too, but a plain power law stays open to four rows
    small_table = 2 * numbers * (numbers + 1) / max(sample.count - numbers - 1, 0.5)
    return float(
        term_costs(sample, terms) + _exponent_costs(sample, used).sum() + choices + unusual_signs + small_table
    )


def term_costs(sample: Sample, terms: Terms) -> float:
    return max(np.log(sample.count), 3.0) * len(terms.free) + 5 * terms.units


def _exponent_costs(sample: Sample, exponents: np.ndarray) -> np.ndarray:
    """For naming the input and the value. A small fraction is cheaper than a fitted number."""
    fitted, values = max(np.log(sample.count), 3.0), exponents[..., None]
    simple = (np.round(values * DENOMINATORS) / DENOMINATORS == values) & (np.abs(values) <= 6)
    costs = np.where(simple, np.minimum(FRACTION_COSTS, fitted), fitted).min(-1)
    return (costs + np.log(max(len(sample.logs), 1))) * (exponents != 0)


def loosened(sample: Sample, terms: Terms) -> Terms:
    """The terms with every exponent that they use set free again."""
    space = sample.encoding
    return terms._replace(free=(terms.exponents != 0) & (space.lower < space.upper) & ~space.is_switch)


def round_exponents(sample: Sample, candidate: Candidate, rules: Rules) -> Candidate:
    """Fix exponents at zero or a simple fraction, the best determined first.

    The covariance foretells a run of such steps, a refit checks it, and a run that fails is cut short.
    """
    limit = _limit(sample, candidate.terms, rules)
    refused = np.zeros(candidate.terms.free.shape, int)  # 1: it cannot be zero; 2: nor a fraction
    refits, reach = 0, refused.size
    while refits < rules.refits and (plan := _plan(sample, candidate, rules, limit, refused, reach)):
        length = len(plan)
        while length:
            refits += 1
            terms, foretold = plan[length - 1]
            trial = refit(sample, terms, candidate.fitted, steps=8, tolerance=0.2)
            rise = (trial.merit - candidate.merit) * degrees_left(sample, candidate.terms)
            if rise <= max(limit, foretold + (limit / 2 if length > 1 else 1)):
                candidate, reach = trial, 2 * max(length, 2)
                break
            length //= 3 if length > 2 else 2
        else:
            reach = 2
            refused += (candidate.terms.free & ~terms.free) * np.where(terms.exponents == 0, 1, 2)
    distinct = np.unique(np.c_[candidate.terms.exponents, candidate.terms.odd], axis=0, return_index=True)[1]
    return refit(sample, candidate.terms.take(np.sort(distinct)), candidate.fitted)


def outlook(sample: Sample, candidate: Candidate, rules: Rules) -> float:
    """The cost that rounding would leave if it were carried through, with the merit that it would lose."""
    terms = candidate.terms
    plan = _plan(sample, candidate, rules, _limit(sample, terms, rules), np.zeros_like(terms.free), terms.free.size)
    return min([cost(sample, terms), *(cost(sample, last) + rise / rules.caution for last, rise in plan[-1:])])


def _limit(sample: Sample, terms: Terms, rules: Rules) -> float:
    """The most that one rounding may add to the deviance: 3 or 4 standard errors, squared."""
    return rules.caution * (max(np.log(sample.count), 6.0) + 1.5 * np.log(max(terms.free.size, 1)))


def _plan(
    sample: Sample, candidate: Candidate, rules: Rules, limit: float, refused: np.ndarray, reach: int
) -> list[tuple[Terms, float]]:
    """The terms after each further rounding, with the rise in merit foretold so far."""
    space, terms = sample.encoding, candidate.terms
    at_edge = (terms.exponents == 0) & (space.has_zero | (space.lower == 0) | (space.upper == 0))
    if (decided := terms.free & (refused == 0) & (at_edge | space.is_switch)).any():
        settled = Terms(np.where(decided, np.sign(terms.exponents), terms.exponents), terms.free & ~decided, terms.odd)
        if rules.bias or not settled.is_bias.any():
            return [(settled, 0.0)]
    term, base = np.nonzero(terms.free)
    if not len(term):
        return []
    spread, values = covariance(sample, candidate), terms.exponents[term, base]
    lower, upper, open_ = space.lower[base], space.upper[base], refused[term, base] < 2
    may_round = ~space.is_level[base, None] & rules.rounding
    # On a small table an input is sooner kept than an exponent is left unrounded.
    discount = rules.caution * np.clip(6 - np.log(sample.count), 0, 3)
    freedom = sample.count * degrees_left(sample, terms)
    plan: list[tuple[Terms, float]] = []
    foretold = 0.0
    while open_.any() and len(plan) < reach:
        variances = np.maximum(np.diag(spread), 1e-300)
        targets = np.c_[np.zeros(len(term)), np.round(values[:, None] * DENOMINATORS) / DENOMINATORS + 0.0]
        rises = freedom * np.log1p((targets - values[:, None]) ** 2 / variances[:, None] / freedom)
        # A precise exponent is seldom near a fraction by chance, so it may lie up to 5 standard errors off.
        limits = np.maximum(limit, rules.caution * np.minimum(-np.log(2 * np.pi * variances), 25))[:, None]
        allowed = (rises <= limits) & (targets >= lower[:, None]) & (targets <= upper[:, None]) & open_[:, None]
        allowed &= np.where(targets == 0, (refused[term, base, None] == 0) & (rises <= limits - discount), may_round)
        if not rules.bias:
            last = ((terms.exponents != 0) | terms.free).sum(1) + terms.odd.sum(1) == 1
            allowed &= (targets != 0) | ~last[term, None]
        prices = np.where(allowed, rises + rules.caution * _exponent_costs(sample, targets) + TIE_BREAK, np.inf)
        order = np.where(np.isfinite(prices.min(1)), variances, np.inf)
        if not np.isfinite(order[k := order.argmin()]):
            break
        choice = prices[k].argmin()
        foretold += rises[k, choice]
        pull = np.where(terms.free[term, base], spread[k] / variances[k], 0)
        values = np.clip(values + pull * (targets[k, choice] - values[k]), lower, upper)
        spread = spread - np.outer(pull, spread[k])
        values[k], open_[k] = targets[k, choice], False
        terms = Terms(terms.exponents.copy(), terms.free.copy(), terms.odd)
        terms.exponents[term, base], terms.free[term[k], base[k]] = values, False
        plan.append((terms, foretold))
    return plan
