"""Working on a queue."""

from __future__ import annotations

import asyncio

from ..core.worker import BaseWorker, Handler
from .client import Client
from .connections import EventLoop


class Worker(BaseWorker[Client]):
    """brock.Worker for asyncio, with a task in place of each thread. Its handler and on_error may be async."""

    _runtime = EventLoop()

    async def run(self, handle: Handler) -> None:
        """Works until stop is called, and then waits for the jobs that run.

        Cancelling it cancels them instead, and they come again once their leases end.
        """
        await self._begin()
        loops = [self._take_jobs(handle) for _ in range(self._concurrency)]
        for result in await asyncio.gather(*loops, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
