"""The rules of the batching producer. Waiting, and the thread or task that sends, are its subclasses'."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, Union

from .. import errors
from ..models_gen import RecordPlace
from ..transport import log
from .record_limit import RecordLimit
from .runtime import C, Runtime

if TYPE_CHECKING:
    from .runtime import AnyClient

OnDone = Callable[[Union[RecordPlace, Exception]], object]


class Queued:
    """A record that awaits its result."""

    __slots__ = ("line", "on_done")

    def __init__(self, line: bytes, on_done: OnDone | None) -> None:
        self.line = line
        self.on_done = on_done

    def report(self, result: RecordPlace | Exception) -> None:
        try:
            if self.on_done:
                self.on_done(result)
        except Exception:
            log.exception("a producer's on_done raised")


@dataclass
class Outbox:
    """The records of one process. A forked child gets its own, since its parent sends those that were waiting."""

    filling: list[Queued] = field(default_factory=list)
    filling_bytes: int = 0
    sending: list[Queued] = field(default_factory=list)
    """What has no result yet of the batch under way."""
    sent: int = 0
    settled: int = 0
    draining: bool = False
    """A thread or task is sending batches."""
    failure: Exception | None = None
    """What flush raises. Unless the producer keeps going, it has stopped."""

    def add(self, line: bytes, on_done: OnDone | None) -> None:
        self.filling.append(Queued(line, on_done))
        self.filling_bytes += len(line)
        self.sent += 1

    def advance(self) -> list[Queued]:
        """Takes the next batch. If it is empty, draining is over."""
        self.sending += self.filling
        self.filling, self.filling_bytes = [], 0
        self.draining = bool(self.sending)
        return self.sending

    def abandon(self) -> list[Queued]:
        """Ends draining, and returns every record that has no result."""
        left = self.advance()
        self.draining = False
        return left

    def settle(self, results: Sequence[RecordPlace | Exception]) -> None:
        """Gives the oldest records under way their results."""
        for queued, result in zip(self.sending, results):
            queued.report(result)
        self.sending = self.sending[len(results) :]
        self.settled += len(results)


class BaseProducer(Generic[C]):
    _runtime: ClassVar[Runtime]

    def __init__(self, client: C, topic: str, *, batch_bytes: int = 1 << 20, keep_going: bool = False) -> None:
        """Makes no request.

        Args:
            batch_bytes: The request size at which send waits, at most 4 MiB. If a proxy or the server refuses
                a batch as too large, it goes in halves, and later ones are smaller.
            keep_going: For a producer that unrelated callers share. A failure is then only that of the records
                concerned, and later records are sent, also those of the same key. Learn each record's result
                from send_and_wait or on_done; flush and close raise only if a record with neither has ever failed.
        """
        self._runtime.check(client)
        self._client: AnyClient = client
        self._topic = topic
        self._batch_bytes = max(1, min(batch_bytes, 4 << 20))
        self._keep_going = keep_going
        self._limit = RecordLimit(client, topic)
        self._closed = False
        self._prepare()

    def _prepare(self) -> None:
        """Sets up a subclass's own state."""

    def _has_room(self, outbox: Outbox) -> bool:
        return outbox.filling_bytes < self._batch_bytes

    def _check_open(self, outbox: Outbox) -> None:
        if outbox.failure and not self._keep_going:
            raise errors.producer_stopped(outbox.failure) from outbox.failure
        if self._closed:
            raise RuntimeError("the producer is closed")

    async def _store(self, outbox: Outbox, batch: list[Queued]) -> bool:
        """Gives each record its result, and tells whether all are stored."""
        if outbox.failure and not self._keep_going:
            outbox.settle([outbox.failure] * len(batch))
            return False
        lines = [r.line for r in batch]
        try:
            places = await self._client._produce_encoded(self._topic, lines)
        except Exception as error:
            if len(batch) == 1 or not self._worth_halving(error):
                self._fail(outbox, batch, error)
                return False
        else:
            outbox.settle(places)
            return True

        # A refused request stored nothing, so its halves can go under keys of their own.
        middle = len(batch) // 2
        first_stored = await self._store(outbox, batch[:middle])
        second_stored = await self._store(outbox, batch[middle:])
        if not (first_stored and second_stored):
            return False
        # No record was at fault, so the request's size was. Later batches stay below it.
        self._batch_bytes = min(self._batch_bytes, sum(map(len, lines)) // 2)
        return True

    def _worth_halving(self, error: Exception) -> bool:
        """Tells whether error refuses a request for its size or, with keep_going, for one of its records."""
        if isinstance(error, errors.TooLarge):
            return True
        invalid = isinstance(error, errors.InvalidRequest) and error.status == 400
        return self._keep_going and (invalid or isinstance(error, (errors.PartitionNotFound, errors.SchemaViolation)))

    def _fail(self, outbox: Outbox, batch: list[Queued], error: Exception) -> None:
        if isinstance(error, errors.TooLarge):
            self._limit.forget()
        if not self._keep_going:
            outbox.failure = error
            log.error("the producer for %r has stopped: %s", self._topic, error)
        elif any(r.on_done is None for r in batch):
            # An unknown outcome replaces a plain refusal, which would say that no failed record is stored.
            if outbox.failure is None or isinstance(error, errors.OutcomeUnknown):
                outbox.failure = error
            log.error("%d records for %r have failed: %s", len(batch), self._topic, error)
        outbox.settle([error] * len(batch))
