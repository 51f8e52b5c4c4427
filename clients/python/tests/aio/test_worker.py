"""`make test-clients` runs this with a server of its own in BROCK_URL."""

import asyncio
import os
import unittest

import brock
from brock import aio


class WorkerTest(unittest.IsolatedAsyncioTestCase):
    async def queue_of(self, name, *values):
        client = aio.Client(os.environ["BROCK_URL"], token=os.environ["BROCK_TOKEN"])
        self.addAsyncCleanup(client.close)
        await client.create_topic(name)
        await client.produce(name, [brock.record(value) for value in values])
        await client.create_queue(name, topic=name, lease="3s", backoff="10ms")
        return client

    async def test_each_job_is_settled_by_its_result_and_a_slow_one_holds_up_no_other(self):
        client = await self.queue_of("jobs", "slow", "hopeless", "flaky")
        attempts = []
        worker = aio.Worker(client, "jobs", concurrency=2, wait=0.2, on_error=lambda *_: None)

        async def handle(job):
            attempts.append(f"{job['value']}.{job['attempt']}")
            if job["value"] == "hopeless":
                raise brock.GiveUp
            if attempts[-1] == "flaky.1":
                raise ValueError
            if job["value"] == "slow":
                while len(attempts) < 4:
                    await asyncio.sleep(0.02)
                await asyncio.sleep(4)
                worker.stop()

        await asyncio.wait_for(worker.run(handle), 60)
        self.assertEqual(sorted(attempts), ["flaky.1", "flaky.2", "hopeless.1", "slow.1"])
        queue = await client.get_queue("jobs")
        self.assertEqual([queue["waiting"], queue["leased"], queue["delayed"], queue["dead"]], [0, 0, 0, 1])

    async def test_a_cancelled_job_comes_again(self):
        client = await self.queue_of("interrupted", 1)

        async def handle(_):
            running.cancel()
            await asyncio.sleep(60)

        running = asyncio.create_task(aio.Worker(client, "interrupted").run(handle))
        with self.assertRaises(asyncio.CancelledError):
            await running
        again = await client.receive("interrupted", wait="60s")
        self.assertEqual([job["attempt"] for job in again["records"]], [2])
