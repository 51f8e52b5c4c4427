"""One poll's records on their way through the program."""

from __future__ import annotations

import contextlib
import enum
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import BrockError, Fenced, MemberExpired, MemberReplaced
from ..models_gen import CommittedOffset, PollResult, Record
from .runtime import Runtime, resolved

if TYPE_CHECKING:
    from .runtime import AnyClient

# The errors which say that a poll's cursor no longer speaks for its member or its partitions.
VOIDS_CURSOR = (Fenced, MemberExpired, MemberReplaced)

_MAX_CHECK_IN_SECONDS = 2.0


@dataclass(frozen=True)
class Member:
    client: AnyClient
    group: str
    name: str
    session_seconds: float
    processing_seconds: float


class Step(enum.Enum):
    """What a consumer must do before it gives the program more."""

    GIVE = "give the next record"
    POLL = "poll, since all are handled"
    CHECK_IN = "commit and ask the group first"
    REWIND = "drop the unhandled records; all others are committed"
    LOSE = "drop the poll, and report the loss"


class Delivery:
    """While the program works, it checks in with the group: it commits what is handled, and sends a heartbeat.

    given, handled and committed count from the first record, and only grow. Check-ins change neither of the
    first two, so no lock is needed.
    """

    def __init__(self, member: Member, poll: PollResult) -> None:
        self._member = member
        self._interval_seconds = min(member.session_seconds / 3, _MAX_CHECK_IN_SECONDS)
        self.records = poll["records"]
        self.cursor = poll["cursor"]
        # Kept apart, since the program may change its records.
        self._places = [(r["topic"], r["partition"], r["offset"]) for r in self.records]
        self.given = self.handled = self.committed = 0
        self.received_at = time.monotonic()
        # When a record was last handled.
        self._progress_at = self.received_at
        # When the group last took a heartbeat, or -inf if a check-in is due at once.
        self._confirmed_at = self.received_at
        # The index of the last record whose partition is moving to another member.
        self._last_moving = -1
        self._declined = False
        # The refusal that voided the cursor.
        self.lost: BrockError | None = None
        self.stop_check_ins: Callable[[], object] = lambda: None

    def next_step(self) -> Step:
        if self.lost:
            return Step.LOSE
        if self.handled == len(self.records):
            return Step.POLL
        if time.monotonic() - self._confirmed_at > 2 * self._interval_seconds:
            # The group may have dropped this member unnoticed, and given its records to another.
            return Step.CHECK_IN
        if self.handled > self._last_moving and not self._declined:
            return Step.GIVE
        return Step.CHECK_IN if self.committed < self.handled else Step.REWIND

    def give(self) -> Record:
        """Returns the first unhandled record."""
        self.given = self.handled + 1
        return self.records[self.handled]

    def mark_handled(self) -> None:
        """Counts every record given so far as handled."""
        self.handled = self.given
        self._progress_at = time.monotonic()

    def mark_transacted(self) -> None:
        self.committed = self.given = len(self.records)
        self.mark_handled()

    def decline(self) -> None:
        """Has the records polled again.

        A check-in comes first, because a poll without a cursor would take the member's name back from a
        process that has replaced it.
        """
        self._declined = True
        self._confirmed_at = -math.inf

    def start_check_ins(self, runtime: Runtime) -> None:
        """Checks in until stop_check_ins is called, the cursor is void, or the program is stuck."""
        self.stop_check_ins()
        self.stop_check_ins = runtime.repeat(self._interval_seconds, self._keep_alive)

    async def _keep_alive(self) -> bool:
        if self.lost or time.monotonic() - self._progress_at >= self._member.processing_seconds:
            self._confirmed_at = -math.inf
            return False
        # A failure that lasts makes the next check-in overdue, and the consumer then meets it itself.
        with contextlib.suppress(BrockError):
            await self.check_in()
        return True

    async def check_in(self) -> None:
        """A loss raises nothing here: next_step reports it."""
        member = self._member
        try:
            await self._commit_part()
            answer = await resolved(member.client.heartbeat(member.group, member.name, self.cursor))
        except VOIDS_CURSOR as error:
            self.lost = error
            return
        assigned = {(p["topic"], p["partition"]) for p in answer["assignment"]}
        self._last_moving = max((i for i, place in enumerate(self._places) if place[:2] not in assigned), default=-1)
        self._confirmed_at = time.monotonic()

    async def commit(self) -> None:
        """Commits the handled records."""
        if self.handled < len(self.records):
            await self._commit_part()
            return
        await resolved(self._member.client.commit(self._member.group, cursor=self.cursor))
        self.committed = self.handled

    async def _commit_part(self) -> None:
        handled = self.handled
        newest = {(topic, partition): offset for topic, partition, offset in self._places[self.committed : handled]}
        if not newest:
            return
        offsets: list[CommittedOffset] = [
            {"topic": topic, "partition": partition, "offset": n + 1} for (topic, partition), n in newest.items()
        ]
        await resolved(self._member.client.commit(self._member.group, cursor=self.cursor, offsets=offsets))
        self.committed = max(self.committed, handled)
