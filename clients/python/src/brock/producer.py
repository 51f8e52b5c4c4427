"""The batching producer."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from datetime import datetime
from uuid import UUID

from .client import Client
from .core.producer import BaseProducer, OnDone, Outbox
from .core.runtime import Threads, run
from .models_gen import RecordInput, RecordPlace
from .records import record


class _ThreadOutbox(Outbox):
    def __init__(self) -> None:
        super().__init__()
        self.changed = threading.Condition()


class Producer(BaseProducer[Client]):
    """Stores a stream of records in one topic, in the order of their sends. It is safe for threads.

    One request is under way at a time, and records sent meanwhile form the next batch. Each batch is
    retried under one Idempotency-Key. A batch that fails for good stops the producer, so that no record
    is stored ahead of a lost one, and send then raises ProducerStopped. To go on, make a new producer,
    or set keep_going.

    After a fork, each process sends and flushes the records that it was given itself.
    """

    _runtime = Threads()

    def _prepare(self) -> None:
        self._outboxes: dict[int, _ThreadOutbox] = {}

    def send(
        self,
        value: object = None,
        *,
        key: str | bytes | UUID | None = None,
        headers: dict[str, str] | None = None,
        timestamp: datetime | None = None,
        partition: int | None = None,
        tombstone: bool = False,
        on_done: Callable[[RecordPlace | Exception], object] | None = None,
    ) -> None:
        """Adds a record to a batch, and waits while that batch is full.

        The record is durable once flush or close has returned. on_done gets its place or its error, on the
        sending thread, and must not call the producer. A malformed or oversized record raises here and stops
        nothing. The first record over 8 KiB waits for the topic's max_record_bytes to be looked up.
        """
        r = record(value, key=key, headers=headers, timestamp=timestamp, partition=partition, tombstone=tombstone)
        self._add(r, on_done)

    def send_and_wait(
        self,
        value: object = None,
        *,
        key: str | bytes | UUID | None = None,
        headers: dict[str, str] | None = None,
        timestamp: datetime | None = None,
        partition: int | None = None,
        tombstone: bool = False,
    ) -> RecordPlace:
        """Sends a record, and returns its place once it is durable. Concurrent callers share batches."""
        r = record(value, key=key, headers=headers, timestamp=timestamp, partition=partition, tombstone=tombstone)
        results: queue.SimpleQueue[RecordPlace | Exception] = queue.SimpleQueue()
        self._add(r, results.put)
        result = results.get()
        if isinstance(result, Exception):
            raise result
        return result

    def flush(self) -> None:
        """Returns once every record sent so far is durable. After OutcomeUnknown, some failed ones may be stored."""
        outbox = self._outbox()
        with outbox.changed:
            sent = outbox.sent
            outbox.changed.wait_for(lambda: outbox.settled >= sent)
        if outbox.failure:
            raise outbox.failure

    def close(self) -> None:
        """Refuses further records, and flushes."""
        with self._outbox().changed:
            self._closed = True
        self.flush()

    def __enter__(self) -> Producer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _outbox(self) -> _ThreadOutbox:
        pid = os.getpid()
        return self._outboxes.get(pid) or self._outboxes.setdefault(pid, _ThreadOutbox())

    def _add(self, r: RecordInput, on_done: OnDone | None) -> None:
        line = self._client._encode(r)
        outbox = self._outbox()
        if self._limit.needs_check(r, line):
            self._check_open(outbox)
            run(self._limit.check(r, line))
        with outbox.changed:
            outbox.changed.wait_for(lambda: self._has_room(outbox))
            self._check_open(outbox)
            if not outbox.draining:
                # No daemon, so that a program that forgets to close still delivers before it exits.
                threading.Thread(target=self._drain, args=(outbox,), name="brock-producer", daemon=False).start()
                outbox.draining = True
            outbox.add(line, on_done)

    def _drain(self, outbox: _ThreadOutbox) -> None:
        while True:
            with outbox.changed:
                batch = outbox.advance()
                outbox.changed.notify_all()
            if not batch:
                return
            run(self._store(outbox, batch))
