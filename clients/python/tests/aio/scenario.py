"""Takes the steps of clients/scenario/doc.go, on asyncio."""

import asyncio
import contextlib
import sys

import brock
from brock import aio

TOTAL, PART = 1000, 450


async def produce(client):
    await client.create_topic("orders", partitions=4)
    await client.create_topic("invoices")
    try:
        await client.get_topic("missing")
    except brock.errors.TopicNotFound as error:
        print("missing", error.code)

    async with aio.Producer(client, "orders", batch_bytes=2000) as producer:
        # All at once: sends that have to wait keep their order.
        sends = [producer.send({"seq": seq, "big": 2**53 + 1}, key=f"k{seq % 10}") for seq in range(TOTAL)]
        await asyncio.gather(*map(asyncio.create_task, sends))
    await client.produce("invoices", [brock.record(bytes(range(256)), key=bytes(range(256)))])
    print("bytes", len(brock.value_bytes(await client.get_record("invoices", 0, 0))))


async def follow(client):
    cursor = None
    for most in (PART, -1):
        follower, n = aio.Follower(client, "orders", cursor=cursor, limit=100, until_caught_up=True), 0
        async for record in follower:
            print("follow", record["value"]["seq"], record["value"]["big"])
            if (n := n + 1) == most:
                break
        cursor = follower.cursor


async def bill(client):
    n = 0
    for member in (0, 1):
        async with aio.Consumer(client, "billing", "orders", limit=100) as billing:
            async for record in billing:
                if member == 0 and n == PART:
                    break
                print("billing", record["value"]["seq"])
                if (n := n + 1) == TOTAL:
                    await billing.commit()
                    break


async def audit(client):
    seen = set()
    with contextlib.suppress(brock.errors.MemberExpired):
        async with aio.Consumer(client, "audit", "orders", limit=100, session_timeout=3) as consumer:
            async for record in consumer:
                if not seen:
                    await asyncio.to_thread(sys.stdin.readline)
                print("audit", record["value"]["seq"])
                seen.add(record["value"]["seq"])
                if len(seen) == TOTAL:
                    break


async def invoice(client):
    async with aio.Consumer(client, "invoicing", "orders", limit=100) as invoicing:
        work = asyncio.create_task(invoicing.transform(lambda records: [{"topic": "invoices", "records": records}]))
        await asyncio.to_thread(sys.stdin.read)
        work.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await work


async def main():
    async with aio.Client(sys.argv[1:]) as client:
        for step in (produce, follow, bill, audit, invoice):
            await step(client)


asyncio.run(main())
