"""`make test-clients` runs this with a server of its own in BROCK_URL."""

import asyncio
import inspect
import io
import os
import unittest

import brock
from brock import aio, errors

URL, TOKEN = os.environ["BROCK_URL"], os.environ["BROCK_TOKEN"]


class AioTest(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.client = aio.Client(URL, token=TOKEN)
        self.addAsyncCleanup(self.client.close)

    async def fake_node(self, answer):
        """Returns the URL of a server that gives every request the same bytes, and the requests' first lines."""
        requests = []

        async def serve(reader, writer):
            requests.append((await reader.readuntil(b"\r\n\r\n")).split(b" HTTP")[0])
            writer.write(answer)
            writer.close()

        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        self.addCleanup(server.close)
        return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", requests

    def test_the_classes_have_the_same_methods(self):
        def methods(kind):
            public = [name for name in dir(kind) if not name.startswith("_")]
            return {name: list(inspect.signature(getattr(kind, name)).parameters) for name in ["__init__", *public]}

        for name in aio.__all__:
            self.assertEqual(methods(getattr(aio, name)), methods(getattr(brock, name)))

    def test_a_client_of_the_other_kind_is_refused(self):
        self.assertRaisesRegex(TypeError, "brock.aio.Client", aio.Producer, brock.Client(), "t")
        self.assertRaisesRegex(TypeError, "brock.aio.Client", brock.Consumer, self.client, "g", "t")

    async def test_names_queries_and_bodies_arrive_unchanged(self):
        await self.client.create_topic("shapes", compact=True)
        key = "a b&c/%41+é"
        await self.client.ingest("shapes", b"\xff\x00", "application/octet-stream", key=key)
        self.assertEqual((await self.client.get_latest_record("shapes", key=key))["key"], key)
        self.assertEqual(await self.client.get_record_value("shapes", 0, 0), b"\xff\x00")
        archive = io.BytesIO()
        await self.client.backup(archive)
        self.assertTrue(archive.getvalue())
        with self.assertRaises(errors.TooLarge):
            await self.client.ingest("shapes", bytes(17 << 20), "application/octet-stream")

    async def test_a_delete_whose_answer_is_lost_is_not_repeated(self):
        url, requests = await self.fake_node(b"")
        async with aio.Client(url + "/prefix/") as client:
            with self.assertRaises(errors.OutcomeUnknown):
                await client.delete_topic("t")
        self.assertEqual(requests, [b"DELETE /prefix/v1/topics/t"])

    async def test_a_redirect_is_no_acknowledgement(self):
        url, requests = await self.fake_node(b"HTTP/1.1 301 Moved\r\nLocation: /\r\nContent-Length: 0\r\n\r\n")
        async with aio.Client(url) as client:
            with self.assertRaisesRegex(errors.InvalidRequest, "HTTP 301"):
                await client.get_topic("t")
        self.assertEqual(len(requests), 1)

    async def test_a_cancelled_consumer_commits_what_was_handled_and_leaves(self):
        await self.client.create_topic("cancelled")
        await self.client.produce("cancelled", [brock.record(i) for i in range(5)])
        working = asyncio.Event()

        async def work():
            async with aio.Consumer(self.client, "cancelled", "cancelled") as consumer:
                async for record in consumer:
                    if record["value"] == 3:
                        working.set()
                        await asyncio.Future()

        task = asyncio.create_task(work())
        await working.wait()
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        group = await self.client.get_group("cancelled")
        self.assertEqual((group["lag"], group["members"]), (2, []))

    async def test_no_send_overtakes_one_that_looks_up_the_limit(self):
        await self.client.create_topic("ordered")
        producer = aio.Producer(self.client, "ordered")
        calls = [producer.send("x" * 10_000, key="large"), producer.send(1, key="small"), producer.close()]
        await asyncio.gather(*map(asyncio.create_task, calls))
        records = (await self.client.fetch_topic("ordered"))["records"]
        self.assertEqual([r["key"] for r in records], ["large", "small"])


class EventLoopsTest(unittest.TestCase):
    def test_a_producer_outlives_a_loop_and_reports_what_it_left(self):
        client = aio.Client(URL, token=TOKEN)
        producer, results = aio.Producer(client, "loops"), []

        async def send(flush):
            async with client:
                await client.create_topic("loops")
                await producer.send(1, on_done=results.append)
                if flush:
                    await producer.flush()

        asyncio.run(send(flush=True))
        with self.assertLogs("brock") as logs:
            asyncio.run(send(flush=False))
        self.assertIn("close it before its event loop ends", logs.output[0])
        self.assertEqual([type(result) for result in results], [dict, errors.OutcomeUnknown])
        self.assertRaises(errors.OutcomeUnknown, asyncio.run, producer.flush())
