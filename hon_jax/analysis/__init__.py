"""Statistics of runs. Diverged runs stay in every denominator."""
