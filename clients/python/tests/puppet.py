"""The puppet that clients/scenario/doc.go describes."""

import sys

import brock


def say(*words):
    # One write, since the producer's thread speaks too.
    sys.stdout.write(" ".join(map(str, words)) + "\n")
    sys.stdout.flush()


def value_of(size):
    return "x" * (int(size) - 2)


def member(session, processing):
    return brock.Consumer(
        brock.Client(URL),
        "g",
        "in",
        member="puppet",
        session_timeout=int(session) / 1000,
        processing_timeout=int(processing) / 1000,
        on_lost=lambda loss: say("lost", loss.uncommitted),
    )


def consume(*timeouts):
    for record in member(*timeouts):
        say("record", record["partition"], record["offset"])
        input()


def transform(*timeouts):
    def convert(records):
        say("batch", len(records))
        value = value_of(input())
        return [{"topic": "out", "records": [brock.record(value, key=r["key"]) for r in records]}]

    try:
        member(*timeouts).transform(convert)
    except brock.BrockError as error:
        say("failed", error.code)


def follow(cursor):
    follower = brock.Follower(brock.Client(URL), "in", cursor=cursor, limit=2, on_caught_up=lambda: say("caught up"))
    for record in follower:
        say("record", record["partition"], record["offset"])


def reporter(key):
    return lambda result: say("failed", key, result.code) if isinstance(result, Exception) else say("stored", key)


def produce(retry_for, keep_going):
    client = brock.Client(URL, retry_for=int(retry_for) / 1000)
    producer = brock.Producer(client, "in", keep_going=keep_going == "true")
    for line in sys.stdin:
        verb, key, size = [*line.split(), None, None][:3]
        try:
            if verb == "send":
                producer.send(value_of(size), key=key, on_done=reporter(key))
            elif verb == "wait":
                reporter(key)(producer.send_and_wait(value_of(size), key=key))
            elif verb == "flush":
                producer.flush()
                say("flushed")
            else:
                producer = brock.Producer(client, "in", keep_going=keep_going == "true")
        except brock.BrockError as error:
            if verb == "send":
                say("refused", key, error.code, str(error.retriable).lower())
            elif verb == "wait":
                say("failed", key, error.code)
            else:
                say("flushed", error.code)


MODE, URL, *ARGUMENTS = sys.argv[1:]
globals()[MODE.removesuffix("-blocking")](*ARGUMENTS)
