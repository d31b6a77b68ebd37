"""The gaps of a descent so far, and what they say of its rate."""

import math

# The rate of convergence is measured over this many iterations.
WINDOW = 5
FASTEST_RATE, SLOWEST_RATE = 1e-12, 0.93
# Rounding may keep the gap from falling below this share of the objective.
ROUNDING_GAP = 1e-15
# On nearly dependent columns it may be this share, which shows as a long time without headway.
NOISY_GAP = 1e-10
# A descent is stuck after so many iterations that neither gain this share nor halve the gap.
STUCK_ITERATIONS, STUCK_GAIN = 50, 1e-12


class Gaps:
    """A gap is the gain that the quadratic model predicts for its step."""

    def __init__(self) -> None:
        self.history: list[float] = []
        self.last = math.inf
        #: The ratio of the last gap to the one before.
        self.last_rate = 0.5
        self._value = self._best_value = self._best_gap = math.inf
        self._idle = 0

    def record(self, gap: float, value: float, is_newton: bool) -> None:
        if not self.history and is_newton:  # Newton's method gains more the nearer it starts.
            self.last_rate = min(max(math.sqrt(gap / value), 1e-3), self.last_rate)
        if self.history and self.last > 0:
            self.last_rate = min(max(gap / self.last, FASTEST_RATE), SLOWEST_RATE)
        self.history.append(gap)
        self.last, self._value, self._idle = gap, value, self._idle + 1
        if value < (1 - STUCK_GAIN) * self._best_value or gap < self._best_gap / 2:
            self._best_value, self._best_gap, self._idle = value, gap, 0

    def rate(self, window: int = WINDOW) -> float:
        """The recent ratio of one gap to the one before."""
        window = min(window, len(self.history) // 2)
        earlier = sum(self.history[-2 * window : -window])
        if not window or earlier <= 0:
            return 0.5
        ratio = max(sum(self.history[-window:]) / earlier, FASTEST_RATE)
        return min(ratio ** (1 / window), SLOWEST_RATE)

    @property
    def is_stuck(self) -> bool:
        return self._idle > STUCK_ITERATIONS

    def has_stalled(self, is_exact: bool) -> bool:
        """Whether the gap is down to rounding, and has stopped falling."""
        if self._idle > STUCK_ITERATIONS / 2 and self.last < NOISY_GAP * self._value:
            return True
        patience = 2 if is_exact else 3 * WINDOW
        if self.last > ROUNDING_GAP * self._value or len(self.history) <= patience:
            return self.last == 0
        return min(self.history[-patience:]) >= 0.5 * min(self.history[:-patience])
