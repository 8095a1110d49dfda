"""Which parts of a growing network exist. The others are masked, so that growing never compiles again."""

import numpy as np

from hon_jax.networks.base import HEAD
from hon_jax.training.setups import Setup

MOST_ROUNDS_AHEAD = 4  # a round may spend a quarter of the budget that is left, or more near the end
NEEDLESS = 1e-3  # a term is dropped if it is worth less than this share of the term just added
NOTHING = 1e-12


class Growth:
    """Parts come in order, except fixed terms under a linear head: those come by their usefulness."""

    def __init__(self, setup: Setup) -> None:
        assert setup.parts is not None
        self.setup, self.parts = setup, setup.parts
        self.waiting = sorted(set(self.parts.tolist()) - {0})
        self.present: list[int] = []
        self.kept = self.active
        """The weights that were there before the last part came."""

    @property
    def active(self) -> np.ndarray:
        return np.isin(self.parts, [0, *self.present])

    @property
    def complete(self) -> bool:
        return not self.waiting

    @property
    def rounds_left(self) -> int:
        return min(len(self.waiting) + 1, MOST_ROUNDS_AHEAD)

    def extend(self, budget: int) -> int | None:
        """Add a part and return what choosing it cost, or None if there is none or no budget to choose."""
        if self.complete:
            return None
        self.kept = self.active
        if set(self.setup.definition.layout.spans) != set(HEAD):
            self.present.append(self.waiting.pop(0))
            return 0
        cost = len(self.waiting) + len(self.present)
        if cost >= budget:
            return None
        self._add_most_useful()
        return cost

    def _add_most_useful(self) -> None:
        """Forward selection by least squares; then terms that the new one makes needless go for good."""
        data = self.setup.data
        root = np.sqrt(data.share.astype(float))
        terms, targets = np.nan_to_num(data.prepared) * root, (data.targets * root).T

        def gains(candidates: list[int], given: list[int]) -> tuple[np.ndarray, float]:
            """How much each candidate would lower the error, and the error without any."""
            basis = np.linalg.qr(np.vstack([root, terms[np.array(given, int) - 1]]).T)[0]
            errors, columns = targets - basis @ (basis.T @ targets), terms[np.array(candidates) - 1]
            whole = (columns**2).sum(1)
            novel = whole - ((columns @ basis) ** 2).sum(1)
            gain = ((columns @ errors) ** 2).sum(1) / np.where(novel > NOTHING * whole, novel, np.inf)
            return gain, float((errors**2).sum())

        gain, error = gains(self.waiting, self.present)
        if self.present and error <= NOTHING * (targets**2).sum():
            self.waiting = []  # the terms that are there fit exactly: only training is left
            return
        self.present.append(self.waiting.pop(int(gain.argmax())))
        if error - gain.max() <= NEEDLESS * gain.max():
            for part in self.present[:-1]:
                others = [each for each in self.present if each != part]
                if gains([part], others)[0][0] <= NOTHING * (targets**2).sum():
                    self.present = others
