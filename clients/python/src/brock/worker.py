"""Working on a queue."""

from __future__ import annotations

import inspect
from concurrent.futures import ThreadPoolExecutor

from .client import Client
from .core.runtime import Threads, run
from .core.worker import BaseWorker, Handler


class Worker(BaseWorker[Client]):
    """Calls a function for a queue's records, each at least once, on as many threads as its concurrency.

    It extends a job's lease for as long as the job runs. Once a server has answered, it rides out any outage.
    """

    _runtime = Threads()

    def run(self, handle: Handler) -> None:
        """Works until stop is called or a KeyboardInterrupt comes, and then waits for the jobs that run.

        A return from handle acknowledges the job. After an exception it comes again, until its last attempt
        makes it a dead letter.
        """
        if inspect.iscoroutinefunction(handle):
            raise TypeError("a blocking class was given an async function; use brock.aio")
        run(self._begin())
        with ThreadPoolExecutor(self._concurrency, thread_name_prefix="brock-worker") as threads:
            try:
                loops = [threads.submit(run, self._take_jobs(handle)) for _ in range(self._concurrency)]
                for loop in loops:
                    loop.result()
            finally:
                self.stop()
