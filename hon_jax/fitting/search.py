"""Growing a formula a term at a time, under each encoding and error model, until growth stops paying."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hon_jax.fitting import starts
from hon_jax.fitting.descent import descend, refit
from hon_jax.fitting.likelihoods import ABSOLUTE, LOGISTIC, Likelihood
from hon_jax.fitting.sample import Candidate, Sample, Terms
from hon_jax.fitting.simplify import Rules, caution, cost, simplify

MOST_UNITS = 8
PATIENCE = 2  # terms added in vain before growth ends
STARTS = 8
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
    paths = [
        _grow([replace(each, likelihood=kind) for kind in likelihoods], rules, most, random, effort)
        for each in samples
    ]
    found: list[list[Found]] = [[] for _ in paths]
    idle, running = [0] * len(paths), list(range(len(paths)))
    while running:
        for k in running.copy():
            new = next(paths[k], [])
            found[k] += [each for each in new if each.candidate.terms.units <= most]
            best = choose(found[k]) if found[k] else None
            if best and best.sample.is_exact(best.candidate.loss):
                return [each for path in found for each in path]
            idle[k] = 0 if any(best is each for each in new) else idle[k] + 1
            if not new or idle[k] >= (PATIENCE * effort if units is None else max(units, PATIENCE * effort)):
                running.remove(k)
        if len(paths) == 2 and all(found):
            running = [k for k in running if not _is_behind(found[k], found[1 - k])]
    return [each for path in found for each in path]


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
        best, sample = (new, new.sample) if improved else (best, sample)
        parent = new.candidate.terms if improved and attempt else terms
        yield [*found, new]
        found = []
        if parent.units == most and most == MOST_UNITS:
            break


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
    fits = [
        refit(each, terms, steps=20 if searched in (None, each) else 5, tolerance=0.1) for each in samples
    ]
    sample, candidate = min(zip(samples, fits, strict=True), key=lambda pair: pair[1].merit)
    if searched not in (None, sample):
        candidate = refit(sample, candidate.terms, candidate.fitted, tolerance=0.1)
    return Found.of(sample, simplify(sample, candidate, replace(rules, caution=_caution(sample, candidate))))


def _caution(sample: Sample, candidate: Candidate) -> float:
    whole = sample.likelihood.losses(sample.y, np.full_like(sample.y, sample.y.mean())) @ sample.weights
    precise = sample.likelihood is not LOGISTIC and candidate.loss < PRECISE * whole
    return caution(sample, candidate) if precise else 1.0
