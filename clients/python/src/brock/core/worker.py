"""The rules of working on a queue."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import ClassVar, Generic

from ..errors import BrockError
from ..models_gen import QueueRecord
from ..transport import OUTAGE_PAUSE_SECONDS, duration, log
from .runtime import C, Runtime, resolved

Handler = Callable[[QueueRecord], object]

_MAX_ERROR_LENGTH = 1024
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class GiveUp(Exception):
    """Raised by a handler for what no retry can mend. It makes the record a dead letter at once."""


class LeaseLost(Exception):
    """A job went to another worker, or to the dead letters, while this one had it."""


def _log_failure(job: QueueRecord, error: Exception) -> None:
    place = "{topic}/{partition}@{offset}".format_map(job)
    log.warning("attempt %d at %s failed", job["attempt"], place, exc_info=error)


class BaseWorker(Generic[C]):
    _runtime: ClassVar[Runtime]

    def __init__(
        self,
        client: C,
        queue: str,
        *,
        concurrency: int = 1,
        lease: float | None = None,
        wait: float = 5,
        on_error: Callable[[QueueRecord, Exception], object] = _log_failure,
    ) -> None:
        """Makes no request until it runs. Times are in seconds.

        Args:
            concurrency: How many jobs may run at once.
            lease: How soon a job goes to another worker if this process dies. The default is the queue's.
            wait: How long each request waits for a record, and so how long stop may take.
            on_error: Told of each job that failed, and of each whose result the queue did not take.
        """
        self._runtime.check(client)
        self._client = client
        self._queue = queue
        self._concurrency = max(concurrency, 1)
        self._lease_seconds = lease or 0
        self._wait = duration(wait)
        self._on_error = on_error
        # A plain flag, since a signal handler must take no lock.
        self._stopped = False

    def stop(self) -> None:
        """Ends run once the jobs that run have ended. Any thread or signal handler may call it."""
        self._stopped = True

    async def _begin(self) -> None:
        described = await resolved(self._client.get_queue(self._queue))
        self._lease_seconds = self._lease_seconds or _seconds(described["lease"])

    async def _take_jobs(self, handle: Handler) -> None:
        """Does one job at a time. When one of these loops ends, in whatever way, the others do too."""
        try:
            while not self._stopped:
                for job in await self._receive():
                    await self._settle(job, await self._attempt(job, handle))
        finally:
            self.stop()

    async def _receive(self) -> list[QueueRecord]:
        lease = duration(self._lease_seconds)
        try:
            received = await resolved(self._client.receive(self._queue, wait=self._wait, lease=lease))
        except BrockError as error:
            if not error.retriable:
                raise
            log.warning("still trying: %s", error)
            await self._runtime.sleep(OUTAGE_PAUSE_SECONDS)
            return []
        return received["records"]

    async def _attempt(self, job: QueueRecord, handle: Handler) -> Exception | None:
        stop_extending = self._runtime.repeat(self._lease_seconds / 3, lambda: self._extend(job))
        try:
            await resolved(handle(job))
        except Exception as failure:
            return failure
        finally:
            stop_extending()
        return None

    async def _extend(self, job: QueueRecord) -> bool:
        """Returns whether the job may still be this worker's. Its lease may outlast an extension that fails."""
        lease = duration(self._lease_seconds)
        try:
            result = await resolved(self._client.extend(self._queue, [job["receipt"]], lease=lease))
        except BrockError:
            return True
        return not result["stale"]

    async def _settle(self, job: QueueRecord, failure: Exception | None) -> None:
        receipts = [job["receipt"]]
        try:
            if failure is None:
                result = await resolved(self._client.ack(self._queue, receipts))
            else:
                dead = isinstance(failure, GiveUp)
                result = await resolved(self._client.nack(self._queue, receipts, error=_reason(failure), dead=dead))
            if result["stale"]:
                raise LeaseLost("the lease ended, and the record has gone to another worker or to the dead letters")
        except (BrockError, LeaseLost) as error:
            await resolved(self._on_error(job, error))
        if failure is not None:
            await resolved(self._on_error(job, failure))


def _reason(failure: Exception) -> str:
    text = f"{type(failure).__name__}: {failure}"[:_MAX_ERROR_LENGTH]
    return text.encode(errors="replace").decode()  # A lone surrogate is not text to the server.


def _seconds(lease: str) -> float:
    """Reads a lease as the server writes it."""
    _, count, unit = re.split(r"(\d+)", lease)
    return int(count) * _UNIT_SECONDS[unit]
