"""What a program meets that copies the README. `make test-clients` runs this with a server in BROCK_URL."""

import dataclasses
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import unittest
import uuid
from datetime import date, datetime, timezone
from pathlib import Path

import brock
from brock import errors

URL, TOKEN = os.environ["BROCK_URL"], os.environ["BROCK_TOKEN"]
client = brock.Client(URL, token=TOKEN)


def values(topic):
    return [r.get("value") for r in brock.Follower(client, topic, until_caught_up=True)]


def start_example(test, marker, prelude=""):
    """Runs the README's example that contains marker."""
    blocks = re.findall(r"```python\n(.*?)```", Path("README.md").read_text(), re.DOTALL)
    example = next(block for block in blocks if marker in block)
    program = f"import brock, signal\nclient = brock.Client({URL!r}, token={TOKEN!r})\n{prelude}\n{example}"
    process = subprocess.Popen([sys.executable, "-uc", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    test.addCleanup(process.communicate)
    test.addCleanup(process.kill)
    return process


class DefaultsTest(unittest.TestCase):
    def test_times_and_uuids_become_text(self):
        client.create_topic("typed")
        key = uuid.UUID(int=1)
        with brock.Producer(client, "typed") as producer:
            producer.send([datetime(2026, 3, 4, 10, tzinfo=timezone.utc), date(2026, 3, 4), key], key=key)
        stored = client.get_record("typed", 0, 0)
        self.assertEqual(stored["key"], "00000000-0000-0000-0000-000000000001")
        self.assertEqual(stored["value"], ["2026-03-04T10:00:00+00:00", "2026-03-04", stored["key"]])

    def test_json_default_comes_first_and_may_pass(self):
        @dataclasses.dataclass
        class Order:
            due: date

        client.create_topic("hooked")
        order = Order(date(2026, 3, 4))
        self.assertRaisesRegex(TypeError, "json_default", client.produce, "hooked", [brock.record(order)])
        with brock.Client(URL, token=TOKEN, json_default=dataclasses.asdict) as hooked:
            hooked.produce("hooked", [brock.record(order)])
        with brock.Client(URL, token=TOKEN, json_default=date.toordinal) as hooked:
            hooked.produce("hooked", [brock.record(order.due)])
        self.assertEqual(values("hooked"), [{"due": "2026-03-04"}, 739679])

    def test_send_measures_a_record_as_the_server_does(self):
        client.create_topic("measured", max_record_bytes=10_000)
        with brock.Producer(client, "measured") as producer:
            producer.send(bytes(10_000))
            producer.send("é" * 4998, key="é")
            self.assertRaises(errors.TooLarge, producer.send, "é" * 4999, key=b"k")
            self.assertRaises(errors.TooLarge, producer.send, bytes(9999), headers={"a": "b"})
            self.assertRaises(errors.TooLarge, producer.send, 1, headers={str(i): "" for i in range(129)})
        self.assertEqual(len(values("measured")), 2)

    def test_a_stopped_producers_error_is_its_own_and_the_failures(self):
        producer = brock.Producer(client, "no-such-topic")
        with self.assertLogs("brock"):
            self.assertRaises(errors.TopicNotFound, producer.send_and_wait, 1)
        with self.assertRaises(errors.ProducerStopped) as caught:
            producer.send(2)
        self.assertIsInstance(caught.exception, errors.TopicNotFound)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, "producer_stopped")

    def test_keep_going_hides_no_failure_from_flush(self):
        client.create_topic("going")
        producer = brock.Producer(client, "going", keep_going=True)
        with self.assertLogs("brock"):
            for value, partition in enumerate([0, 0, 7, 0]):
                producer.send(value, partition=partition)
            self.assertRaises(errors.PartitionNotFound, producer.flush)
        self.assertEqual(producer.send_and_wait(4)["offset"], 3)
        self.assertRaises(errors.PartitionNotFound, producer.close)

    def test_with_keep_going_a_value_against_the_schema_fails_alone(self):
        client.create_topic("integers", schema={"type": "integer"})
        producer = brock.Producer(client, "integers", keep_going=True)
        with self.assertLogs("brock"):
            for value in [0, 1, "two", 3]:
                producer.send(value)
            self.assertRaises(errors.SchemaViolation, producer.close)
        self.assertEqual([r["value"] for r in client.fetch_topic("integers")["records"]], [0, 1, 3])

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_a_fork_while_a_batch_is_under_way(self):
        client.create_topic("forked")
        producer, under_way, forked = brock.Producer(client, "forked"), threading.Event(), threading.Event()
        producer.send("under way", on_done=lambda _: (under_way.set(), forked.wait()))
        under_way.wait()
        producer.send("waiting")
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(60)
                producer.send("child")
                producer.close()
                status = 0
            finally:
                os._exit(status)
        _, status = os.waitpid(child, 0)
        forked.set()
        producer.close()
        self.assertEqual((status, values("forked")), (0, ["under way", "child", "waiting"]))

    def test_the_readmes_loop_and_transform(self):
        client.create_topic("orders")
        client.create_topic("invoices")
        client.produce("orders", [brock.record(1), brock.record(b"bytes", key=b"\xff"), brock.record(3, key="k")])
        slow_print = "import builtins\ndef print(value): builtins.print(value); input()"
        loop = start_example(self, '"billing"', slow_print)
        self.assertEqual(loop.stdout.readline(), b"1\n")
        loop.terminate()
        loop.stdin.write(b"\n")
        loop.stdin.flush()
        self.assertEqual(loop.wait(60), 0)
        group = client.get_group("billing")
        self.assertEqual((group["lag"], group["members"]), (2, []))

        start_example(self, '"invoicing"')
        self.assertEqual(len(client.fetch_topic("invoices", wait="60s")["records"]), 3)
