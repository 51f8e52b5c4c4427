"""`make test-clients` runs this with a server of its own in BROCK_URL."""

import io
import os
import socket
import threading
import time
import unittest
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from unittest import mock

import brock
from brock import errors

URL, TOKEN = os.environ["BROCK_URL"], os.environ["BROCK_TOKEN"]
client = brock.Client(URL, token=TOKEN)


def numbers(topic, n):
    client.create_topic(topic, max_record_bytes=2000)
    if n:
        client.produce(topic, [brock.record(i) for i in range(n)])


class ClientTest(unittest.TestCase):
    def test_records_come_back_as_they_went_in(self):
        client.create_topic("shapes")
        at = datetime(2026, 3, 4, 11, tzinfo=timezone(timedelta(hours=1)))
        value = {"total": Decimal("19.90"), "text": "<日本>"}
        client.produce("shapes", [brock.record(value, key="", timestamp=at), brock.record(b""), brock.record(False)])
        self.assertEqual(client.get_record_value("shapes", 0, 0).decode(), '{"total":19.90,"text":"<日本>"}')
        with brock.Client(URL, token=TOKEN, decimals=True) as exact:
            first, second, third = exact.fetch_partition("shapes", 0)["records"]
        self.assertEqual((first["key"], first["value"], first["timestamp"]), ("", value, "2026-03-04T10:00:00.000Z"))
        self.assertEqual((brock.key_bytes(second), brock.value_bytes(second), third["value"]), (None, b"", False))
        self.assertEqual(client.ingest("shapes", b"[1,2]", split=False)["count"], 1)
        archive = io.BytesIO()
        client.backup(archive)
        self.assertTrue(archive.getvalue())

    def test_a_key_is_guarded_found_and_erased(self):
        client.create_topic("accounts", index_keys=True, schema={"required": ["n"]})
        self.assertRaises(errors.SchemaViolation, client.produce, "accounts", [brock.record({}, key="a")])
        for n in range(2):
            client.produce("accounts", [brock.record({"n": n}, key=b"\xff")], expected_key_offset=n - 1)
        with self.assertRaises(errors.KeyConflict) as conflict:
            client.produce("accounts", [brock.record({"n": 2}, key=b"\xff")], expected_key_offset=0)
        self.assertEqual(conflict.exception.problem["key_offset"], 1)
        client.produce("accounts", [brock.record({"n": 1}, key="other")])

        def offsets(**options):
            return [r["offset"] for r in brock.Follower(client, "accounts", until="latest", limit=1, **options)]

        self.assertEqual(offsets(key=b"\xff"), [0, 1])
        self.assertEqual(offsets(match={"n": Decimal("1.0")}), [1, 2])
        self.assertEqual(offsets(offsets="0:2", contains=b":1", clock="stored"), [2])
        client.erase_key("accounts", key="other")
        self.assertEqual(offsets(), [0, 1])

    def test_an_erasure_is_not_repeated(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            hasty = brock.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
            with mock.patch("brock.transport.log") as log:
                self.assertRaises(errors.OutcomeUnknown, hasty.erase_key, "t", key="k")
        log.info.assert_not_called()

    def test_bad_arguments(self):
        self.assertRaises(ValueError, brock.record, None)
        self.assertRaises(ValueError, brock.record, 1, timestamp=datetime(2026, 3, 4))
        self.assertRaises(ValueError, client.produce, "t", [brock.record(float("nan"))])
        self.assertRaises(TypeError, client.produce, "t", [brock.record({"nested": b"bytes"})])
        self.assertRaises(ValueError, brock.Client, "localhost:7092")
        self.assertRaises(ValueError, brock.Client, "http://me:secret@127.0.0.1")
        self.assertRaises(errors.InvalidRequest, client.leave_group, "billing", "..")

    def test_a_body_that_the_server_stops_reading_gets_its_problem(self):
        numbers("huge", 0)
        self.assertRaises(errors.TooLarge, client.ingest, "huge", bytes(40 << 20), "application/octet-stream")

    def test_a_write_with_no_answer_is_outcome_unknown(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            url = f"http://127.0.0.1:{silent.getsockname()[1]}"
            hasty = brock.Client(url, timeout=0.05, retry_for=0)
            self.assertRaises(errors.OutcomeUnknown, hasty.produce, "t", [brock.record(1)])
            self.assertRaises(errors.Unavailable, hasty.get_topic, "t")

    def test_a_producer_stores_nothing_behind_a_failed_batch(self):
        numbers("stops", 0)
        producer, results, queued = brock.Producer(client, "stops", batch_bytes=1), [], threading.Event()
        producer.send(1, on_done=results.append)
        with self.assertLogs("brock"), self.assertRaises(errors.TooLarge):
            producer.send("x" * 5000, on_done=lambda _: queued.wait())
            try:
                producer.send(2)
            finally:
                queued.set()
            producer.close()
        self.assertRaises(errors.TooLarge, producer.flush)
        self.assertEqual(results, [{"partition": 0, "offset": 0}])
        self.assertEqual(client.get_topic("stops")["message_count"], 1)

    def test_a_record_whose_handling_raises_is_not_committed(self):
        numbers("raises", 5)
        with self.assertRaises(ZeroDivisionError), brock.Consumer(client, "raises", "raises") as consumer:
            for record in consumer:
                _ = 1 / (record["value"] - 3)
        with self.assertRaises(errors.TopicNotFound), brock.Consumer(client, "raises", "raises") as consumer:
            consumer.transform(lambda records: [{"topic": "missing", "records": records}])
        self.assertEqual(client.list_commits("raises")["offsets"][0]["offset"], 3)

    def test_a_replaced_consumer_stops(self):
        numbers("twins", 5)
        old, successor = (brock.Consumer(client, "twins", "twins", member="w1", limit=1) for _ in range(2))
        with successor:
            with old:
                old_records, new_records = iter(old), iter(successor)
                for records in (old_records, new_records, new_records):
                    next(records)
                self.assertRaises(errors.MemberReplaced, next, old_records)
            self.assertEqual(next(new_records)["offset"], 2)

    def test_a_follower_that_retention_overtook(self):
        numbers("expires", 10)
        cursor = client.fetch_topic("expires", limit=2)["cursor"]
        client.trim_partition("expires", 0, 8)
        self.assertRaises(errors.OffsetExpired, list, brock.Follower(client, "expires", cursor=cursor))
        losses = []
        follower = brock.Follower(client, "expires", cursor=cursor, until_caught_up=True, on_expired=losses.append)
        self.assertEqual([r["offset"] for r in follower], [8, 9])
        self.assertEqual([e.problem["log_start_offset"] for e in losses], [8])

    def test_a_follower_from_a_relative_time_soon_has_a_cursor(self):
        numbers("recent", 3)
        follower = brock.Follower(client, "recent", from_="-15m", until_caught_up=True)
        self.assertEqual([bool(follower.cursor) for _ in follower], [False, True, True])

    def test_an_enormous_integer_does_not_stop_a_reader(self):
        client.create_topic("enormous")
        client.ingest("enormous", b"9" * 5000)
        self.assertEqual(client.get_record("enormous", 0, 0)["value"], 10**5000 - 1)

    def test_a_commit_after_close_is_refused_not_ignored(self):
        numbers("late", 1)
        with brock.Consumer(client, "late", "late") as consumer:
            next(iter(consumer))
        self.assertRaises(RuntimeError, consumer.commit)

    def test_a_suspended_client_does_not_repeat_a_write(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            hasty = brock.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
            with mock.patch("brock.transport.time", wraps=time) as clock, self.assertLogs("brock") as logs:
                clock.time.side_effect = [0, 3600]
                self.assertRaises(errors.OutcomeUnknown, hasty.produce, "t", [brock.record(1)])
        self.assertEqual(len(logs.records), 1)

    def test_a_replaced_transform_that_lost_an_answer_does_not_take_its_name_back(self):
        numbers("zombie", 3)
        lost = []

        class Lossy(brock.Client):
            def transact(self, **arguments):
                if lost:
                    return super().transact(**arguments)
                lost.append(True)
                raise errors.client_error(errors.OutcomeUnknown, "lost")

        def convert(_):
            self.assertFalse(lost, "the replaced member got records again")
            self.assertEqual([r["offset"] for _, r in zip(range(2), successor)], [0, 1])
            return []

        with Lossy(URL, token=TOKEN) as lossy:
            old, successor = (brock.Consumer(c, "zombie", "zombie", member="w1", limit=1) for c in (lossy, client))
            with successor, old, self.assertLogs("brock"):
                self.assertRaises(errors.MemberReplaced, old.transform, convert)
