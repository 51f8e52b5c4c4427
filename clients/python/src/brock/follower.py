"""Reading a whole topic without a group."""

from __future__ import annotations

from collections.abc import Iterator

from .client import Client
from .core.follower import BaseFollower
from .core.runtime import Threads, run
from .models_gen import Record


class Follower(BaseFollower[Client]):
    """Iterates over a topic, keeping each partition's order.

    Once a server has answered, it rides out outages of any length. A later loop goes on with the record
    at which the last was left.
    """

    _runtime = Threads()

    def __iter__(self) -> Iterator[Record]:
        while record := run(self._next()):
            yield record
            self._handled += 1
