"""Layered formulas: sums of products of powers of the inputs and of inner units, which are sums again.

An inner unit is a sum, alone or under a function such as exp or sin. Every term has continuous exponents for all
inputs, so a descent finds the inputs and their powers, and only the skeleton has to be searched.

    what a formula is     `expression`, `evaluator` (values and derivatives), `algebra` (its plainest form), `numbers`
    fitting one           `least_squares`, `descent`, `rounding`, `complexity`
    what it may gain      `shapes`, `bank`, `pool`
    finding skeletons     `starts`, `screening`, `moves`, `rewrites`, `archive`, `search`
    by linear algebra     `separation`, `short_sums`, `long_sums`, `ratios`, `closed_forms`
    choosing one          `judgement` (on all rows), `soundness`, `misfit`, `contest` (with the sum of power products)
    in and out            `table`, `levels`, `finishing`, `textbook`, `translation`

Begin with `expression`, and then read `search` and `contest`. `constants` has the numbers that steer the search.
"""
