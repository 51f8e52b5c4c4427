"""The rules of reading as a member of a group."""

from __future__ import annotations

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Union

from ..errors import AlreadyCommitted, BrockError, MemberReplaced, TooLarge, client_error
from ..models_gen import Record, SkippedRange, TopicRecords
from ..transport import OUTAGE_PAUSE_SECONDS, duration, log
from .delivery import VOIDS_CURSOR, Delivery, Member, Step
from .poll_limit import PollLimit
from .runtime import C, Runtime, resolved

Convert = Callable[[list[Record]], Union[list[TopicRecords], Awaitable[list[TopicRecords]]]]


@dataclass(frozen=True)
class Loss:
    """The group dropped a member, or moved or reset a partition, before the member had committed."""

    cause: BrockError
    """MemberExpired or Fenced."""
    uncommitted: int
    """How many records the program was given that may come again, here or to another member."""


def _log_skipped(skipped: SkippedRange) -> None:
    log.warning("retention removed records before the group read them: %s", skipped)


class BaseConsumer(Generic[C]):
    _runtime: ClassVar[Runtime]

    def __init__(
        self,
        client: C,
        group: str,
        topics: str | Sequence[str],
        *,
        member: str | None = None,
        from_: str | None = None,
        clock: str | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: float = 5,
        session_timeout: float = 30,
        processing_timeout: float = 300,
        on_skipped: Callable[[SkippedRange], object] = _log_skipped,
        on_lost: Callable[[Loss], object] | None = None,
    ) -> None:
        """Joins at the first read. Times are in seconds.

        Args:
            member: By default a random name. A fixed one lets a restarted process take its partitions back at once.
            from_: Where to start on partitions with no commit: "earliest" (the default), "latest", a time or "-15m".
            clock: Which time from_ means: "record" (the default) for the timestamp, or "stored".
            limit: The most records in one poll.
            max_bytes: The most bytes in one poll.
            wait: How long each poll waits for a record, and so how long stop may take.
            session_timeout: How soon the group notices that this process has died.
            processing_timeout: How long one record may take, or one poll of a transform. Heartbeats then stop,
                so that a stuck process loses its partitions.
            on_skipped: Told of records that retention removed before the group read them.
            on_lost: Told, before the next record, that the consumer has gone back to the group's commits. The
                default logs a warning. A loss that commit or close raises is not told again.
        """
        self._runtime.check(client)
        self.member = member or f"py-{secrets.token_hex(6)}"
        self._member = Member(client, group, self.member, session_timeout, processing_timeout)
        self._topics = [topics] if isinstance(topics, str) else list(topics)
        self._from = from_
        self._clock = clock
        self._limit = PollLimit(limit)
        self._max_bytes = max_bytes
        self._wait = duration(wait)
        self._on_skipped = on_skipped
        self._on_lost = on_lost or self._log_loss
        # The last poll, or None if the next one starts from the committed offsets.
        self._current: Delivery | None = None
        # Outlives _current, to leave with.
        self._last_cursor: str | None = None
        self._replaced: MemberReplaced | None = None
        # A plain flag, since a signal handler must take no lock.
        self._stopped = False
        self._closed = False

    def stop(self) -> None:
        """Ends the loop or the transform after the current record or poll. Any thread or signal handler may call it."""
        self._stopped = True

    async def _fill(self) -> Delivery | None:
        """Returns a poll with a record that the program may work on, or None once stopped."""
        while not self._stopped:
            if self._replaced:
                raise self._replaced
            current = self._current
            step = current.next_step() if current else Step.POLL
            if current is None or step is Step.POLL:
                await self._poll()
            elif step is Step.GIVE:
                return current
            elif step is Step.CHECK_IN:
                await self._check_in(current)
            elif step is Step.LOSE and current.lost:
                await self._lose(current, current.lost)
            else:
                self._rewind()
        return None

    async def _check_in(self, current: Delivery) -> None:
        try:
            await current.check_in()
        except BrockError as error:
            await self._outlast(error)
        else:
            current.start_check_ins(self._runtime)

    async def _poll(self) -> None:
        member, last = self._member, self._current
        if last:
            last.stop_check_ins()
        try:
            poll = await resolved(
                member.client.poll(
                    member.group,
                    member.name,
                    self._topics,
                    from_=self._from,
                    clock=self._clock,
                    limit=self._limit.current,
                    max_bytes=self._max_bytes,
                    session_timeout=duration(member.session_seconds),
                    processing_timeout=duration(member.processing_seconds),
                    cursor=last.cursor if last else None,
                    commit=True if last else None,
                    # A poll with no cursor does not wait, so that there is soon a cursor to leave with.
                    wait=self._wait if last else None,
                )
            )
        except BrockError as error:
            if last and isinstance(error, VOIDS_CURSOR):
                await self._lose(last, error)
            else:
                await self._outlast(error)
            return
        self._current = Delivery(member, poll)
        self._last_cursor = poll["cursor"]
        self._limit.count_poll()
        if poll["records"]:
            self._current.start_check_ins(self._runtime)
        for skipped in poll["skipped"]:
            await resolved(self._on_skipped(skipped))

    async def _outlast(self, error: BrockError) -> None:
        """Pauses if error is part of an outage and a server has answered before. Otherwise it raises error."""
        if not (self._last_cursor and error.retriable):
            raise error
        log.warning("still trying: %s", error)
        await self._runtime.sleep(OUTAGE_PAUSE_SECONDS)

    async def _lose(self, current: Delivery, cause: BrockError) -> None:
        self._abandon(current, cause)
        if not self._replaced:
            await resolved(self._on_lost(Loss(cause, max(current.given - current.committed, 0))))

    def _log_loss(self, loss: Loss) -> None:
        message = "member %s of group %s lost its place, and %d records may come again: %s"
        log.warning(message, self.member, self._member.group, loss.uncommitted, loss.cause)

    def _abandon(self, current: Delivery, cause: BrockError) -> None:
        """Drops a poll whose cursor is void."""
        # A poll that was lost by taking too long would be lost again at the same size.
        took_seconds = time.monotonic() - current.received_at
        self._limit.fit(len(current.records), took_seconds, self._member.processing_seconds)
        if isinstance(cause, MemberReplaced):
            self._replaced = cause
        self._rewind()

    def _rewind(self) -> None:
        """Makes the next poll start from the committed offsets."""
        if self._current:
            self._current.stop_check_ins()
        self._current = None

    async def _transform(self, convert: Convert) -> None:
        self._rewind()
        while current := await self._fill():
            output = await resolved(convert(list(current.records)))
            await self._transact(current, output)

    async def _transact(self, current: Delivery, output: list[TopicRecords]) -> None:
        """Repeats a poll's transaction until it has a definite result, proves too large, or stop is called.

        That is safe for any length of time, since the server commits a poll only once.
        """
        client, group = self._member.client, self._member.group
        while True:
            try:
                await resolved(client.transact(produce=output, commit={"group": group, "cursor": current.cursor}))
                return current.mark_transacted()
            except AlreadyCommitted:
                return self._rewind()
            except VOIDS_CURSOR as error:
                current.given = len(current.records)
                return await self._lose(current, error)
            except BrockError as error:
                # The status is the last attempt's, even if an earlier one left the outcome unknown.
                if error.status == 413:
                    return self._poll_less(current, error)
                await self._outlast(error)
            if self._stopped:
                return None

    def _poll_less(self, current: Delivery, refusal: BrockError) -> None:
        count = len(current.records)
        if count == 1:
            place = "{topic}/{partition}@{offset}".format_map(current.records[0])
            detail = f"the output for the one record {place} is too large: {refusal.problem['detail']}"
            raise client_error(TooLarge, detail, refusal.status) from refusal
        log.info("the output for %d records is too large, so the transform polls fewer: %s", count, refusal)
        self._limit.shrink(count // 2)
        current.decline()

    async def _commit(self) -> None:
        if self._replaced:
            raise self._replaced
        if self._closed:
            raise RuntimeError("the consumer has left its group; call commit before close")
        if self._current:
            self._current.mark_handled()
            await self._commit_handled(self._current)

    async def _commit_handled(self, current: Delivery) -> None:
        try:
            await current.commit()
        except VOIDS_CURSOR as error:
            self._abandon(current, error)
            raise

    async def _close(self) -> None:
        self.stop()
        self._closed = True
        try:
            if self._current:
                await self._commit_handled(self._current)
        finally:
            self._rewind()
            cursor, self._last_cursor = self._last_cursor, None
            if cursor and not self._replaced:
                await resolved(self._member.client.leave_group(self._member.group, self.member, cursor=cursor))
