"""Growing a formula a term at a time, under each encoding and error model, until growth stops paying."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hon_jax.fitting import starts
from hon_jax.fitting.descent import descend, refit
from hon_jax.fitting.likelihoods import ABSOLUTE, LOGISTIC, Likelihood
from hon_jax.fitting.sample import Candidate, Sample, Terms
from hon_jax.fitting.simplify import Rules, caution, cost, finish, loosened, outlook, simplify

MOST_UNITS = 8
MOST_ADDED = 32  # inputs of a formula that has a term for each
PATIENCE = 3  # terms added in vain before growth ends
STARTS = 8
QUICK_REFITS = 10  # for rounding while the formula still grows
FINALISTS = 3
SEARCH_ROWS = 400  # at least; the starts are raced on so many, and the winner is refitted on all
PRECISE = 1e-4  # the unexplained share below which errors may be those of rounded digits


class Found(NamedTuple):
    sample: Sample
    candidate: Candidate
    cost: float
    caution: float

    @classmethod
    def of(cls, sample: Sample, candidate: Candidate) -> "Found":
        return cls(sample, candidate, cost(sample, candidate.terms), _caution(sample, candidate))


def choose(found: Sequence[Found]) -> Found:
    """The formula with the best information criterion."""
    factor = min(found, key=lambda each: each.candidate.merit + each.cost).caution
    return min(found, key=lambda each: each.candidate.merit + factor * each.cost)


def search(
    samples: Sequence[Sample],
    likelihoods: Sequence[Likelihood],
    rules: Rules,
    units: int | None,
    random: np.random.Generator,
    effort: int = 1,
) -> list[Found]:
    """Simplified formulas of every size tried. The encodings race, and one that falls behind is given up."""
    most = MOST_UNITS if units is None else units
    quick = replace(rules, refits=QUICK_REFITS * effort)
    paths = [
        _grow([replace(each, likelihood=kind) for kind in likelihoods], quick, most, random, effort) for each in samples
    ]
    found: list[list[Found]] = [[] for _ in paths]
    idle, running = [0] * len(paths), list(range(len(paths)))
    while running:
        for k in running.copy():
            new = next(paths[k], [])
            found[k] += [each for each in new if each.candidate.terms.units <= most]
            best = choose(found[k]) if found[k] else None
            if best and best.sample.is_exact(best.candidate.loss):
                return _finished([each for path in found for each in path], rules, 1)
            idle[k] = 0 if any(best is each for each in new) else idle[k] + 1
            if not new or idle[k] >= (PATIENCE * effort if units is None else max(units, PATIENCE * effort)):
                running.remove(k)
        if len(paths) == 2 and all(found):
            running = [k for k in running if not _is_behind(found[k], found[1 - k])]
    additive = _additive([replace(samples[0], likelihood=kind) for kind in likelihoods], quick)
    allowed = [each for each in additive if each.candidate.terms.units <= (units or MOST_ADDED)]
    return _finished([*(each for path in found for each in path), *allowed], rules, FINALISTS * effort)


def _additive(samples: list[Sample], rules: Rules) -> list[Found]:
    """Many small separate effects are hard to find one at a time, so their sum is tried as a whole."""
    bases = len(samples[0].logs)
    if not 2 <= bases <= min(MOST_ADDED, samples[0].count / 4):
        return []
    terms = starts.additive(samples[0])
    terms = Terms.join(Terms.bias(bases), terms) if rules.bias else terms
    return [_simplest(samples, each, None, rules) for each in (terms, terms._replace(free=terms.free & False))]


def _finished(found: list[Found], rules: Rules, count: int) -> list[Found]:
    """The same formulas at their present costs, with the most promising simplified thoroughly."""
    done: list[Found] = []
    while found and len(done) < count:
        best = choose([*done[:-1], *found])  # one runner-up is finished too
        if any(best is each for each in done):
            break
        found = [each for each in found if each is not best]
        done.append(Found.of(best.sample, finish(best.sample, best.candidate, replace(rules, caution=best.caution))))
    return done + [each._replace(cost=cost(each.sample, each.candidate.terms)) for each in found]


def _is_behind(path: list[Found], rival: list[Found]) -> bool:
    """Whether the gap to the rival is more than two further terms are likely to close."""
    scores = np.minimum.accumulate([each.candidate.merit + each.cost for each in path])
    gap = scores[-1] - min(each.candidate.merit + each.cost for each in rival)
    units = max(each.candidate.terms.units for each in path)
    if path[0].sample.encoding.shifted:
        return units >= 2 and gap > 2 * (scores[-2] - scores[-1])
    # A law shows itself only with its last term, so the plain columns get longer.
    pace = (scores[max(len(scores) - 3, 0)] - scores[-1]) / 2
    return units >= 3 and gap > 2 * pace and (pace < 0.3 * path[0].sample.count or units >= 7)


def _grow(
    samples: list[Sample], rules: Rules, most: int, random: np.random.Generator, effort: int
) -> Iterator[list[Found]]:
    """The formulas that each further term gives. `samples` differ only in their likelihood."""
    bias = Terms.bias(len(samples[0].logs))
    constant = choose([Found.of(each, refit(each, bias)) for each in samples])
    best, found = constant, [constant] if rules.bias or not len(samples[0].logs) else []
    if not most or not len(samples[0].logs) or constant.sample.is_exact(constant.candidate.loss):
        yield [constant]
        return
    if samples[0].likelihood is not LOGISTIC:
        law = starts.power_law(samples[0])
        if law.units:
            found.append(_simplest(samples, law, None, rules))
            best = choose(found)
            if best.sample.is_exact(best.candidate.loss):
                yield found
    parent, sample = constant.candidate.terms, best.sample
    for attempt in range(most + 2 + 2 * effort):
        if parent.units > most or (parent.units and starts.room(sample, parent.units + 1) < 1):
            break
        terms = _add_term(sample, parent, rules, random, effort)
        new = _simplest(samples, terms, sample, rules)
        improved = choose([best, new]) is new
        if improved and _serves_outliers(new, best):
            yield found or [best._replace()]
            found = []
            continue
        best, sample = (new, new.sample) if improved else (best, sample)
        parent = new.candidate.terms if improved and attempt else terms
        yield [*found, new]
        found = []
        if parent.units == most and most == MOST_UNITS:
            break


def _serves_outliers(new: Found, old: Found) -> bool:
    """Whether a larger formula is better only on a few rows, as it is when it bends to a mistyped value."""
    sample, few = new.sample, min(len(new.sample.y) // 15, 3)
    before, after = (sample.likelihood.losses(sample.y, each.candidate.fitted) for each in (old, new))
    gains = (before - after) * np.minimum(sample.weights, 1)
    order = np.argsort(-gains)
    if new.cost <= old.cost or not few or gains[order[:few]].sum() < (before - after) @ sample.weights / 2:
        return False
    rest = sample.rows(order[few:])
    merits = [refit(rest, loosened(rest, each.candidate.terms), tolerance=0.2).merit for each in (old, new)]
    return merits[0] - merits[1] < new.cost - old.cost


def _add_term(sample: Sample, parent: Terms, rules: Rules, random: np.random.Generator, effort: int) -> Terms:
    size = (parent.units + 1) * min(len(sample.logs), starts.MOST_BASES)
    few = _tempered(sample.at_most(effort * max(SEARCH_ROWS, 12 * size), random))
    if not parent.is_bias.any() and rules.bias:
        parent = Terms.join(Terms.bias(len(sample.logs)), parent)
    batch = starts.grown(few, refit(few, parent, steps=2), STARTS * effort, random)
    batch = Terms.join(batch, starts.shuffled(few, batch.take(slice(2 * effort)), random))
    if not parent.units and sample.likelihood is not LOGISTIC:
        batch = Terms.join(batch, Terms.join(parent, starts.power_law(few)).take(None))
    if not rules.bias and not parent.units:
        batch = batch.take((slice(None), slice(1, None)))
    return descend(few, batch, 40, tolerance=0.3, damping=0.01).terms


def _tempered(sample: Sample) -> Sample:
    """Weigh down a few huge targets while searching, or each new term would serve them alone."""
    size = np.abs(sample.y)
    typical = np.median(size[size > 0]) if size.any() else 1.0
    if sample.likelihood is not ABSOLUTE or size.max() < 30 * typical:
        return sample
    weights = sample.weights / (size + 3 * typical) ** 2
    return replace(sample, weights=weights * sample.count / weights.sum())


def _simplest(samples: list[Sample], terms: Terms, searched: Sample | None, rules: Rules) -> Found:
    """Refit on all rows under the likelihood that suits the terms best, and simplify."""
    fits = [refit(each, terms, steps=20 if searched in (None, each) else 5, tolerance=0.1) for each in samples]
    sample, candidate = min(zip(samples, fits, strict=True), key=lambda pair: pair[1].merit)
    if searched not in (None, sample):
        candidate = refit(sample, candidate.terms, candidate.fitted, tolerance=0.1)
    candidate = simplify(sample, candidate, replace(rules, caution=_caution(sample, candidate)))
    rules = replace(rules, caution=_caution(sample, candidate))
    return Found(sample, candidate, outlook(sample, candidate, rules), rules.caution)


def _caution(sample: Sample, candidate: Candidate) -> float:
    whole = sample.likelihood.losses(sample.y, np.full_like(sample.y, sample.y.mean())) @ sample.weights
    precise = sample.likelihood is not LOGISTIC and candidate.loss < PRECISE * whole
    return caution(sample, candidate) if precise else 1.0
