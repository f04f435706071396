"""A token bucket for each user."""

from collections.abc import Callable

# A clerk's typing sends up to three look-ups a second, in bursts of one registration.
BURST_REQUESTS = 120
REQUESTS_PER_SECOND = 2


class RateLimiter:
    """Not thread-safe: it is used on the event loop only."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def try_acquire(self, name: str) -> bool:
        """Takes one token from the bucket of the user `name`, if it holds one."""
        now = self._clock()
        tokens, updated = self._buckets.get(name, (BURST_REQUESTS, now))
        tokens = min(BURST_REQUESTS, tokens + max(0, now - updated) * REQUESTS_PER_SECOND)
        is_allowed = tokens >= 1
        self._buckets[name] = (tokens - is_allowed, now)
        return is_allowed
