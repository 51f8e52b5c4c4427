"""`make test-clients` runs this with a server in BROCK_URL."""

import os
import time
import unittest

import brock
from brock import errors

client = brock.Client(os.environ["BROCK_URL"], token=os.environ["BROCK_TOKEN"])


class WorkerTest(unittest.TestCase):
    def test_each_job_is_settled_by_its_result_and_a_slow_one_holds_up_no_other(self):
        client.create_topic("jobs")
        client.produce("jobs", [brock.record(value) for value in ("slow", "hopeless", "broken", "flaky")])
        client.create_queue("jobs", topic="jobs", lease="3s", max_attempts=2, backoff="10ms")
        attempts, failures = [], []
        worker = brock.Worker(client, "jobs", concurrency=2, wait=0.2, on_error=lambda _, error: failures.append(error))

        def handle(job):
            value = job["value"]
            attempts.append(f"{value}.{job['attempt']}")
            if value == "hopeless":
                raise brock.GiveUp("half a pair: \ud800")
            if value == "broken" or (value, job["attempt"]) == ("flaky", 1):
                raise ValueError("try again")
            if value == "slow":
                while len(attempts) < 6:
                    time.sleep(0.02)
                time.sleep(4)
                worker.stop()
                time.sleep(0.3)

        worker.run(handle)
        self.assertEqual(sorted(attempts), ["broken.1", "broken.2", "flaky.1", "flaky.2", "hopeless.1", "slow.1"])
        queue = client.get_queue("jobs")
        self.assertEqual([queue["waiting"], queue["leased"], queue["delayed"], queue["dead"]], [0, 0, 0, 2])
        self.assertEqual(len(failures), 4)

    def test_a_missing_queue_and_an_async_handler_are_refused(self):
        async def handle(_):
            pass

        self.assertRaises(errors.QueueNotFound, brock.Worker(client, "missing").run, print)
        self.assertRaisesRegex(TypeError, "brock.aio", brock.Worker(client, "missing").run, handle)
