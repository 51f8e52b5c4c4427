"""The batching producer."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from .client import Client
from .models_gen import RecordPlace
from .records import encode, record
from .transport import log


@dataclass
class _Batch:
    lines: list[bytes] = field(default_factory=list)
    size_bytes: int = 0
    callbacks: list[tuple[int, Callable[[RecordPlace | Exception], None]]] = field(default_factory=list)


class Producer:
    """Stores a stream of records in one topic, in the order of their sends. It is safe for threads.

    One request is under way at a time, and records sent meanwhile form the next batch. Each batch is
    retried under one Idempotency-Key. A batch that fails for good stops the producer, so that no record
    is stored ahead of a lost one. Make a new producer to go on.
    """

    def __init__(self, client: Client, topic: str, *, batch_bytes: int = 1 << 20) -> None:
        """batch_bytes, at most 4 MiB, is the request size at which send waits."""
        self._client = client
        self._topic = topic
        self._batch_bytes = max(1, min(batch_bytes, 4 << 20))
        self._changed = threading.Condition()
        self._filling = _Batch()
        self._draining = False
        self._sent = self._settled = 0
        self._failure: Exception | None = None
        self._closed = False

    def send(
        self,
        value: object = None,
        *,
        key: str | bytes | None = None,
        headers: dict[str, str] | None = None,
        timestamp: datetime | None = None,
        partition: int | None = None,
        tombstone: bool = False,
        on_done: Callable[[RecordPlace | Exception], None] | None = None,
    ) -> None:
        """Adds a record to a batch, and waits only while that batch is full.

        The record is durable once flush or close has returned. on_done gets its place or its error, on the
        sending thread, and must not call the producer. A malformed record raises here and stops nothing.
        """
        line = encode(
            record(value, key=key, headers=headers, timestamp=timestamp, partition=partition, tombstone=tombstone)
        )
        with self._changed:
            self._changed.wait_for(lambda: self._filling.size_bytes < self._batch_bytes)
            if self._failure:
                raise self._failure
            if self._closed:
                raise RuntimeError("the producer is closed")
            if not self._draining:
                # No daemon, so that a program that forgets to close still delivers before it exits.
                threading.Thread(target=self._drain, name="brock-producer", daemon=False).start()
                self._draining = True
            batch = self._filling
            if on_done:
                batch.callbacks.append((len(batch.lines), on_done))
            batch.lines.append(line)
            batch.size_bytes += len(line)
            self._sent += 1

    def flush(self) -> None:
        """Returns once every record sent so far is durable. After OutcomeUnknown, some failed ones may be stored."""
        with self._changed:
            sent = self._sent
            self._changed.wait_for(lambda: self._settled >= sent)
            if self._failure:
                raise self._failure

    def close(self) -> None:
        """Refuses further records, and flushes."""
        with self._changed:
            self._closed = True
        self.flush()

    def __enter__(self) -> Producer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _drain(self) -> None:
        batch = _Batch()
        while True:
            with self._changed:
                self._settled += len(batch.lines)
                batch, self._filling = self._filling, _Batch()
                self._draining = bool(batch.lines)
                self._changed.notify_all()
            if not batch.lines:
                return
            places = [] if self._failure else self._store(batch)
            for index, on_done in batch.callbacks:
                try:
                    on_done(self._failure or places[index])
                except Exception:
                    log.exception("a producer's on_done raised")

    def _store(self, batch: _Batch) -> list[RecordPlace]:
        try:
            return self._client._produce_encoded(self._topic, batch.lines)
        except Exception as error:
            self._failure = error
            log.error("the producer for %r has stopped: %s", self._topic, error)
            return []
