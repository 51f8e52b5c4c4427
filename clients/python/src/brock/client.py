"""The client: the generated operations, and the few calls that need more than a template."""

from __future__ import annotations

from typing import BinaryIO

from .operations_gen import Operations


class Client(Operations):
    """Talks to one Brock server or cluster. It is safe for threads.

    It has a method for each route, and is what a Producer, Consumer or Follower is made from.
    Writes are retried under a random Idempotency-Key unless they are given one.
    """

    def backup(self, file: BinaryIO) -> None:
        """Streams a backup archive into file. After an exception, what it received is of no use."""
        self._call_blocking("GET", "/v1/backup", sink=file)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
