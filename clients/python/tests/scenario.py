"""Takes the steps of clients/scenario/doc.go."""

import contextlib
import sys
import threading

import brock

TOTAL, PART = 1000, 450
client = brock.Client(sys.argv[1:])
client.create_topic("orders", partitions=4)
client.create_topic("invoices")
try:
    client.get_topic("missing")
except brock.errors.TopicNotFound as error:
    print("missing", error.code)

with brock.Producer(client, "orders", batch_bytes=2000) as producer:
    for seq in range(TOTAL):
        producer.send({"seq": seq, "big": 2**53 + 1}, key=f"k{seq % 10}")
client.produce("invoices", [brock.record(bytes(range(256)), key=bytes(range(256)))])
print("bytes", len(brock.value_bytes(client.get_record("invoices", 0, 0))))

cursor = None
for most in (PART, -1):
    follower = brock.Follower(client, "orders", cursor=cursor, limit=100, until_caught_up=True)
    for n, record in enumerate(follower, 1):
        print("follow", record["value"]["seq"], record["value"]["big"])
        if n == most:
            break
    cursor = follower.cursor

n = 0
for member in (0, 1):
    with brock.Consumer(client, "billing", "orders", limit=100) as billing:
        for record in billing:
            if member == 0 and n == PART:
                break
            print("billing", record["value"]["seq"])
            if (n := n + 1) == TOTAL:
                billing.commit()
                break

seen = set()
audit = brock.Consumer(client, "audit", "orders", limit=100, session_timeout=3)
with contextlib.suppress(brock.errors.MemberExpired), audit:
    for record in audit:
        if not seen:
            sys.stdin.readline()
        print("audit", record["value"]["seq"])
        seen.add(record["value"]["seq"])
        if len(seen) == TOTAL:
            break

with brock.Consumer(client, "invoicing", "orders", limit=100, wait=0.2) as invoicing:
    threading.Thread(target=lambda: (sys.stdin.read(), invoicing.stop()), daemon=True).start()
    invoicing.transform(lambda records: [{"topic": "invoices", "records": records}])
