"""Reading as a member of a group."""

from __future__ import annotations

import contextlib
import functools
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from .client import Client
from .errors import AlreadyCommitted, BrockError, Fenced, MemberExpired, MemberReplaced
from .models_gen import CommittedOffset, PollResult, Record, SkippedRange, TopicRecords
from .transport import OUTAGE_PAUSE_SECONDS, duration, log


def _log_skipped(skipped: SkippedRange) -> None:
    log.warning("retention removed records before the group read them: %s", skipped)


class Consumer:
    """Iterates over a group's records as one member, and delivers each at least once. It is for one thread.

    A record counts as handled when the loop asks for the next. Handled records are committed with the next
    poll, and by close. The consumer heartbeats while the program works, rejoins if the group has dropped it,
    and once joined rides out outages of any length. It raises MemberReplaced if another process takes its name.
    """

    def __init__(
        self,
        client: Client,
        group: str,
        topics: str | Sequence[str],
        *,
        member: str | None = None,
        from_: str | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: float = 5,
        session_timeout: float = 30,
        processing_timeout: float = 300,
        on_skipped: Callable[[SkippedRange], None] = _log_skipped,
    ) -> None:
        """Joins at the first read. Times are in seconds.

        Args:
            member: By default a random name. A fixed one lets a restarted process take its partitions back at once.
            from_: Where to start on partitions with no commit: "earliest" (the default), "latest", a time or "-15m".
            limit: The most records in one poll.
            max_bytes: The most bytes in one poll.
            wait: How long each poll waits for a record, and so how long stop may take.
            session_timeout: How soon the group notices that this process has died.
            processing_timeout: How long one poll's records may take. Heartbeats then stop, so that a stuck
                process loses its partitions.
            on_skipped: Told of records that retention removed before the group read them.
        """
        self.member = member or f"py-{secrets.token_hex(6)}"
        self._client = client
        self._group = group
        self._request = functools.partial(
            client.poll,
            group,
            self.member,
            [topics] if isinstance(topics, str) else list(topics),
            from_=from_,
            limit=limit,
            max_bytes=max_bytes,
            session_timeout=duration(session_timeout),
            processing_timeout=duration(processing_timeout),
        )
        self._wait = duration(wait)
        self._heartbeat_seconds = session_timeout / 3
        self._processing_seconds = processing_timeout
        self._on_skipped = on_skipped
        # The last answer, or None if the next poll starts from the committed offsets.
        # Of its records, the first _given have reached the program and the first _handled are done.
        self._poll: PollResult | None = None
        self._given = self._handled = 0
        # Outlives _poll, to leave with.
        self._last_cursor: str | None = None
        self._replaced: MemberReplaced | None = None
        self._end_heartbeats = threading.Event()
        self._stopped = threading.Event()
        self._closed = False

    def __iter__(self) -> Iterator[Record]:
        """The record at which the loop is left, by break or an exception, is not committed unless commit is called."""
        while poll := self._fill():
            self._given = self._handled + 1
            yield poll["records"][self._handled]
            self._handled = self._given

    def transform(self, convert: Callable[[list[Record]], list[TopicRecords]]) -> None:
        """Turns the group's records into other records exactly once, until stop is called or something raises.

        It stores the output for each poll in one transaction with that poll's commit. convert may see
        records again, but only one of its outputs for them is ever stored.
        """
        self._rewind()
        while poll := self._fill():
            if self._transact(convert(list(poll["records"])), poll["cursor"]):
                self._handled = len(poll["records"])

    def commit(self) -> None:
        """Commits every record given so far, the current one included.

        After Fenced or MemberExpired nothing was committed, and reading goes on from the group's commits.
        """
        if self._replaced:
            raise self._replaced
        if self._closed:
            raise RuntimeError("the consumer has left its group; call commit before close")
        self._handled = self._given
        self._commit_handled()

    def stop(self) -> None:
        """Ends the loop or the transform after the current record or poll. It may be called from any thread."""
        self._stopped.set()

    def close(self) -> None:
        """Commits the handled records and leaves the group."""
        self.stop()
        self._closed = True
        try:
            self._commit_handled()
        finally:
            self._rewind()
            cursor, self._last_cursor = self._last_cursor, None
            if cursor and not self._replaced:
                self._client.leave_group(self._group, self.member, cursor=cursor)

    def __enter__(self) -> Consumer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fill(self) -> PollResult | None:
        """Returns a poll with an unhandled record, or None once stopped."""
        while not self._stopped.is_set():
            if self._replaced:
                raise self._replaced
            if self._poll and self._handled < len(self._poll["records"]):
                return self._poll
            self._poll_once()
        return None

    def _poll_once(self) -> None:
        self._end_heartbeats.set()
        try:
            # A poll with no cursor does not wait, so that there is soon a cursor to leave with.
            poll = (
                self._request(cursor=self._poll["cursor"], commit=True, wait=self._wait)
                if self._poll
                else self._request()
            )
        except BrockError as error:
            if self._poll and self._lost_place(error):
                return
            if not (self._last_cursor and error.retriable):
                raise
            log.warning("still trying: %s", error)
            self._stopped.wait(OUTAGE_PAUSE_SECONDS)
            return
        # The counts go first: an interrupt in between must not leave the new records marked as handled.
        self._given = self._handled = 0
        self._poll, self._last_cursor = poll, poll["cursor"]
        if poll["records"]:
            self._end_heartbeats = threading.Event()
            args = (poll["cursor"], self._end_heartbeats)
            threading.Thread(target=self._beat, args=args, name="brock-heartbeat", daemon=True).start()
        for skipped in poll["skipped"]:
            self._on_skipped(skipped)

    def _transact(self, output: list[TopicRecords], cursor: str) -> bool:
        """Repeats a poll's transaction until it has a definite result or stop is called. Tells whether it was stored.

        That is safe for any length of time, since the server commits a poll only once.
        """
        while True:
            try:
                self._client.transact(produce=output, commit={"group": self._group, "cursor": cursor})
                return True
            except BrockError as error:
                if self._lost_place(error):
                    return False
                if not error.retriable:
                    raise
                log.warning("still trying: %s", error)
            if self._stopped.wait(OUTAGE_PAUSE_SECONDS):
                return False

    def _beat(self, cursor: str, end: threading.Event) -> None:
        deadline = time.monotonic() + self._processing_seconds
        while not end.wait(self._heartbeat_seconds) and time.monotonic() < deadline:
            # Whatever a heartbeat could report, the next poll or commit reports too.
            with contextlib.suppress(BrockError):
                self._client.heartbeat(self._group, self.member, cursor)

    def _lost_place(self, error: BrockError) -> bool:
        """Reacts to an error that voids the cursor, and tells whether starting afresh is the cure."""
        if not isinstance(error, (Fenced, MemberExpired, AlreadyCommitted, MemberReplaced)):
            return False
        self._rewind()
        if isinstance(error, MemberReplaced):
            self._replaced = error
        return not self._replaced

    def _rewind(self) -> None:
        self._end_heartbeats.set()
        self._poll, self._given, self._handled = None, 0, 0

    def _commit_handled(self) -> None:
        if not self._poll:
            return
        records = self._poll["records"]
        offsets = _offsets_after(records[: self._handled]) if self._handled < len(records) else None
        if offsets == []:
            return
        try:
            self._client.commit(self._group, cursor=self._poll["cursor"], offsets=offsets)
        except BrockError as error:
            self._lost_place(error)
            raise


def _offsets_after(records: list[Record]) -> list[CommittedOffset]:
    newest = {(r["topic"], r["partition"]): r["offset"] for r in records}
    return [{"topic": topic, "partition": partition, "offset": n + 1} for (topic, partition), n in newest.items()]
