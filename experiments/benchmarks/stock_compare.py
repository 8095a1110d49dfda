"""The training of `hon run compare` as a stock evosax and optax script: no varpro, figures or statistics."""

import numpy as np
import peers
from sklearn.datasets import load_diabetes

import hon_jax as hon

RUNS, BUDGET = 30, 20_000

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    z, table = rng.uniform(-1, 1, (RUNS, 500, 2)), load_diabetes(scaled=False)
    bits = 1.0 - 2 * (np.arange(64)[:, None] >> np.arange(6) & 1)
    rows = np.array([rng.permutation(442)[:332] for _ in range(RUNS)])
    scaled = table.data / table.data.mean(0), table.target / table.target.mean()
    for x, y, units in [
        (z[..., :1], z[..., 0] ** 3, 1),
        (z, (z**2).sum(2), 2),
        (bits, bits.prod(1), 1),
        (scaled[0][rows], scaled[1][rows], 2),
    ]:
        network, generations = hon.PUNN(hidden=units), BUDGET // peers.POPULATION
        descent, descend_less = (peers.optax_sgd(x, y, network, RUNS, int(BUDGET * share) // 3) for share in (1, 0.65))
        searches = [peers.evosax(name, x, y, network, RUNS, generations) for name in ("PSO", "DifferentialEvolution")]
        seeding = peers.evosax("SimpleGA", x, y, network, RUNS, int(0.35 * generations))
        print([float(np.median(trial())) for trial in (descent, *searches, seeding, descend_less)])
