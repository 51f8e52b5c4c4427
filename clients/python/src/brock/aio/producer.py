"""The batching producer."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from datetime import datetime
from uuid import UUID

from ..core.producer import BaseProducer, OnDone, Outbox
from ..errors import OutcomeUnknown, client_error
from ..models_gen import RecordInput, RecordPlace
from ..records import record
from .client import Client
from .connections import EventLoop


class _LoopOutbox(Outbox):
    def __init__(self) -> None:
        super().__init__()
        self.loop = asyncio.get_running_loop()
        # Its waiters go first come, first served, so that no send overtakes one that has to wait.
        self.turn = asyncio.Lock()
        self.task: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    async def wait_for(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()

    def notify_all(self) -> None:
        self._changed.set()
        self._changed.clear()


class Producer(BaseProducer[Client]):
    """brock.Producer for asyncio. The tasks of one event loop may share it. Close it before that loop ends."""

    _runtime = EventLoop()

    def _prepare(self) -> None:
        self._outboxes: dict[int, _LoopOutbox] = {}

    async def send(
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
        """Adds a record to a batch, and waits while that batch is full. If it is cancelled, nothing was added.

        The record is durable once flush or close has returned. on_done, a plain function, gets its place or its
        error. A malformed or oversized record raises here and stops nothing.
        """
        r = record(value, key=key, headers=headers, timestamp=timestamp, partition=partition, tombstone=tombstone)
        await self._add(r, on_done)

    async def send_and_wait(
        self,
        value: object = None,
        *,
        key: str | bytes | UUID | None = None,
        headers: dict[str, str] | None = None,
        timestamp: datetime | None = None,
        partition: int | None = None,
        tombstone: bool = False,
    ) -> RecordPlace:
        """Sends a record, and returns its place once it is durable. If it is cancelled, it may still be stored."""
        r = record(value, key=key, headers=headers, timestamp=timestamp, partition=partition, tombstone=tombstone)
        results: asyncio.Queue[RecordPlace | Exception] = asyncio.Queue()
        await self._add(r, results.put_nowait)
        result = await results.get()
        if isinstance(result, Exception):
            raise result
        return result

    async def flush(self) -> None:
        """Returns once every record sent so far is durable. After OutcomeUnknown, some failed ones may be stored."""
        outbox = self._outbox()
        async with outbox.turn:
            sent = outbox.sent
        await outbox.wait_for(lambda: outbox.settled >= sent)
        if outbox.failure:
            raise outbox.failure

    async def close(self) -> None:
        """Refuses further records, and flushes."""
        async with self._outbox().turn:
            self._closed = True
        await self.flush()

    async def __aenter__(self) -> Producer:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _outbox(self) -> _LoopOutbox:
        pid = os.getpid()
        last = self._outboxes.get(pid)
        if last and last.loop is asyncio.get_running_loop():
            return last
        if last and last.draining:
            raise RuntimeError("the producer is in use on another event loop; make one for each")
        outbox = self._outboxes[pid] = _LoopOutbox()
        outbox.failure = last.failure if last else None
        return outbox

    async def _add(self, r: RecordInput, on_done: OnDone | None) -> None:
        line = self._client._encode(r)
        outbox = self._outbox()
        async with outbox.turn:
            if self._limit.needs_check(r, line):
                self._check_open(outbox)
                await self._limit.check(r, line)
            await outbox.wait_for(lambda: self._has_room(outbox))
            self._check_open(outbox)
            outbox.add(line, on_done)
            if not outbox.draining:
                outbox.draining = True
                outbox.task = asyncio.create_task(self._drain(outbox), name="brock-producer")
                outbox.task.add_done_callback(lambda task: self._note_cancellation(outbox, task))

    async def _drain(self, outbox: _LoopOutbox) -> None:
        while True:
            batch = outbox.advance()
            outbox.notify_all()
            if not batch:
                return
            await self._store(outbox, batch)

    def _note_cancellation(self, outbox: _LoopOutbox, task: asyncio.Task[None]) -> None:
        """Fails what is left if the sending task was cancelled, as asyncio.run does to it at the end."""
        if not task.cancelled():
            return
        detail = "the producer was cancelled with records on their way; close it before its event loop ends"
        error = client_error(OutcomeUnknown, detail)
        self._fail(outbox, outbox.abandon(), error)
        outbox.notify_all()
