"""The puppet that clients/scenario/doc.go describes, on asyncio."""

import asyncio
import sys

import brock.aio


def say(*words):
    print(*words, flush=True)


async def hear():
    return await asyncio.to_thread(input)


def value_of(size):
    return "x" * (int(size) - 2)


def member(session, processing):
    return brock.aio.Consumer(
        brock.aio.Client(URL),
        "g",
        "in",
        member="puppet",
        session_timeout=int(session) / 1000,
        processing_timeout=int(processing) / 1000,
        on_lost=lambda loss: say("lost", loss.uncommitted),
    )


async def consume(*timeouts):
    async for record in member(*timeouts):
        say("record", record["partition"], record["offset"])
        if MODE == "consume-blocking":
            input()
        else:
            await hear()


async def transform(*timeouts):
    async def convert(records):
        say("batch", len(records))
        value = value_of(await hear())
        return [{"topic": "out", "records": [brock.record(value, key=r["key"]) for r in records]}]

    try:
        await member(*timeouts).transform(convert)
    except brock.BrockError as error:
        say("failed", error.code)


async def follow(cursor):
    async def caught_up():
        say("caught up")

    async for record in brock.aio.Follower(brock.aio.Client(URL), "in", cursor=cursor, limit=2, on_caught_up=caught_up):
        say("record", record["partition"], record["offset"])


def reporter(key):
    return lambda result: say("failed", key, result.code) if isinstance(result, Exception) else say("stored", key)


async def produce(retry_for, keep_going):
    client = brock.aio.Client(URL, retry_for=int(retry_for) / 1000)
    producer = brock.aio.Producer(client, "in", keep_going=keep_going == "true")
    while line := await hear():
        verb, key, size = [*line.split(), None, None][:3]
        try:
            if verb == "send":
                await producer.send(value_of(size), key=key, on_done=reporter(key))
            elif verb == "wait":
                reporter(key)(await producer.send_and_wait(value_of(size), key=key))
            elif verb == "flush":
                await producer.flush()
                say("flushed")
            else:
                producer = brock.aio.Producer(client, "in", keep_going=keep_going == "true")
        except brock.BrockError as error:
            if verb == "send":
                say("refused", key, error.code, str(error.retriable).lower())
            elif verb == "wait":
                say("failed", key, error.code)
            else:
                say("flushed", error.code)


MODE, URL, *ARGUMENTS = sys.argv[1:]
asyncio.run(globals()[MODE.removesuffix("-blocking")](*ARGUMENTS))
