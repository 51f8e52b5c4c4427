"""How many records a poll asks for."""

from __future__ import annotations

_SERVER_LIMIT = 1000
# Makes a limit that is too high again cost one poll in a hundred.
_POLLS_BEFORE_GROWING = 100


class PollLimit:
    """Shrinks when a poll proves too much, and grows back slowly."""

    def __init__(self, configured: int | None) -> None:
        self._configured = configured
        # 0 while the configured limit holds.
        self._reduced = 0
        self._polls = 0

    @property
    def current(self) -> int | None:
        return self._reduced or self._configured

    def shrink(self, to: int) -> None:
        self._reduced = max(to, 1)
        self._polls = 0

    def fit(self, count: int, took_seconds: float, allowed_seconds: float) -> None:
        """Shrinks to what takes half of the time allowed, if a poll of count records took more than all of it."""
        if count and took_seconds > allowed_seconds:
            self.shrink(int(count * allowed_seconds / took_seconds / 2))

    def count_poll(self) -> None:
        self._polls += 1
        if self._polls < _POLLS_BEFORE_GROWING:
            return
        self._polls = 0
        self._reduced *= 2
        if self._reduced >= (self._configured or _SERVER_LIMIT):
            self._reduced = 0
