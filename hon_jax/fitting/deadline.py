"""The user's time limit, and how far a search has come.

Without a limit, no search looks at the clock, so every fit repeats.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

OUT_OF_TIME = "The time limit ended the search early. This is the best formula so far, and more time may find a better."

Progress = Callable[[float], None]


class Deadline:
    """The end of the time that the searches for one law may take."""

    def __init__(self, seconds: float | None, progress: Progress) -> None:
        self._progress, self._share_done = progress, 0.0
        self._start, self._seconds = time.monotonic(), seconds or math.inf
        self.has_ended_a_search = False

    def ends_the_search(self, _best_so_far: object = None) -> bool:
        """Tell a search that would go on whether its time is up."""
        is_up = time.monotonic() > self._start + self._seconds
        self.has_ended_a_search |= is_up
        return is_up

    @contextmanager
    def shortened(self, share: float) -> Iterator[None]:
        """Let the searches within use only this share of the time, so that some is left for a later one."""
        seconds, self._seconds = self._seconds, share * self._seconds
        try:
            yield
        finally:
            self._seconds = seconds

    def show_progress(self, share: float) -> None:
        """A law may be searched again without its outliers, but the progress that is shown never falls."""
        self._share_done = max(self._share_done, min(share, 1.0))
        self._progress(self._share_done)

    def warnings(self) -> list[str]:
        return [OUT_OF_TIME] if self.has_ended_a_search else []
