"""Empirical formulas, for measured tables that follow no short law.

The search for a law tries small skeletons, and takes the zero of each input seriously. But on many tables a dozen
effects add up, and the zeros mean nothing. This search builds a layered formula of another style,

    y = P(x) + Σₖ cₖ·fₖ(Qₖ(x))·(1 + Gₖ(x)),

where P and the Qₖ are short polynomials in the *centred* inputs, each fₖ is a wave, tanh or exp, and the gate Gₖ, if
there is one, is such a sum again. That is projection pursuit (Friedman and Stuetzle, 1981) with sparse arguments,
grown as a stepwise regression is. No exponent is fitted, so a step is quick, and the formula can be long.

    what can be added     `curves`, `moves`
    what can be dropped   `pruning`, `complexity`
    the order of steps    `search`
    in and out            `centring`, `challenge` (of the best law so far), `law`

The expressions, their descent, the score test and the judgement are those of `layered`.
"""
