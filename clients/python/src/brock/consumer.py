"""Reading as a member of a group."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .client import Client
from .core.consumer import BaseConsumer
from .core.runtime import Threads, run
from .models_gen import Record, TopicRecords


class Consumer(BaseConsumer[Client]):
    """Iterates over a group's records as one member, and delivers each at least once. It is for one thread.

    A record counts as handled when the loop asks for the next. Handled records are committed every two seconds,
    with the next poll, and by close. The consumer heartbeats while the program makes progress, gives no record
    of a partition that it knows to be lost, rejoins if the group has dropped it, and once joined rides out
    outages of any length. It raises MemberReplaced if another process takes its name.
    """

    _runtime = Threads()

    def __iter__(self) -> Iterator[Record]:
        """The record at which the loop is left, by break or an exception, is not committed unless commit is called."""
        while current := run(self._fill()):
            yield current.give()
            current.mark_handled()

    def transform(self, convert: Callable[[list[Record]], list[TopicRecords]]) -> None:
        """Turns the group's records into other records exactly once, until stop is called or something raises.

        It stores the output for each poll in one transaction with that poll's commit, and polls fewer records if
        that is too large or too slow. convert may see records again, but only one of its outputs for them is stored.
        """
        run(self._transform(convert))

    def commit(self) -> None:
        """Commits every record given so far, the current one included.

        After Fenced or MemberExpired nothing was committed, and reading goes on from the group's commits.
        """
        run(self._commit())

    def close(self) -> None:
        """Commits the handled records and leaves the group."""
        run(self._close())

    def __enter__(self) -> Consumer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
