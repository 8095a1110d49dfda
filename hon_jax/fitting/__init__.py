"""From a table to a formula. Shapes change at every step of a fit, so it runs on NumPy and compiles nothing.

The formula
-----------
A formula is a weighted sum of terms, y ≈ Σₖ cₖ·termₖ(θ). A `Form` says what the terms are (see `forms`). Those that
the search builds are products of powers and signs, termₖ = ∏ⱼ |xⱼ|^θₖⱼ · ∏ sign(xⱼ), and one of them may be a constant.

The objective
-------------
Of all the formulas that it tries, the fit returns the one with the lowest information criterion:

    criterion = deviance + prior + dispersion · complexity

    deviance   = n·log(loss/n) + n + offset,   where loss = Σᵢ wᵢ·(g(yᵢ) - g(ŷᵢ))² and n = Σᵢ wᵢ
    prior      = Σₖ (sₖ + wall·sₖ² + cₖ²/5²),   where sₖ = Σⱼ θₖⱼ²·(spreadⱼ² + 1/20²)
    complexity = log(n) for each fitted number, less for a simple fraction, and more for each choice that was made

The scale g is y, log y or 2√y, and the offset makes the three comparable (`likelihoods`); for classes the deviance
is that of logistic regression. The prior keeps terms from being steep or cancelling each other, and loses its say as
the noise vanishes (`search.objective`). The complexity penalty extends BIC (`search.complexity`). The dispersion is
1, except where errors are those of rounded digits (`search.selection`).

The search
----------
1. Inputs become centred logarithms and signs. Columns with zeros or both signs are also tried shifted (`encoding`).
2. A regression of log|y| on those logarithms gives a first term (`search.starts`).
3. To add a term, a few hundred are screened against the residual, and the best become starts (`search.new_terms`).
4. The starts race to minimize deviance + prior. Levenberg-Marquardt moves the exponents, and the coefficients are
   solved for at every step (`search.descent`).
5. The winner loses the terms that do not pay for their complexity (`search.pruning`). Its exponents are fixed at zero
   or a simple fraction wherever their covariance allows (`search.rounding`).
6. Steps 3 to 5 repeat until the formula is exact or several terms were in vain (`search.growth`). A sum with a term
   for each input is tried too, and the most promising formulas are simplified once more (`search.strategy`).
7. The formula with the lowest criterion wins, unless the linear model is about as good (`search.linear`) or the
   winner is unsound (`search.soundness`). Roundings that may be coincidences earn no credit, and are undone
   (`search.coincidence`). Terms that cancel are kept from running wild beside the rows (`wildness`).
8. It is refitted on all rows, without the prior if the data determine it (`single_law`), written in the user's
   columns and units (`translation`), and given intervals that allow for its rivals (`intervals`, `rivals`).
9. A second search, for formulas with inner units (`layered`), takes turns with step 6 once the sum looks like an
   imitation. The sum is kept unless the data clearly prefer the other.
10. If the winner still misfits, a third search adds up general curves (`stepwise`). `best_law` runs all three.

Around the search
-----------------
`rows` merges copies and counts the observations. `target` chooses between these searches and a law that is written as
text (`written_law`): an identity, or the user's own form, whose parameters `given` finds. It then leaves out gross
outliers (`outliers`) and adds the warnings (`diagnosis`). `deadline` holds the user's time limit. `fit` does all this
for each target or class, and `missing_values` for a table with gaps. `network_law` leaves out the growth and starts
step 4 from a trained network. It is not imported here, since it needs JAX.
"""

from hon_jax.fitting.fit import fit_columns
from hon_jax.fitting.options import FitOptions
from hon_jax.models.fit import Fit
from hon_jax.models.law import Law, Term

__all__ = ["Fit", "FitOptions", "Law", "Term", "fit_columns"]
