# Code generated from openapi.yaml by `make generate`. DO NOT EDIT.
"""A method for each route of the API."""

from __future__ import annotations

from typing import Any, cast

from .. import models_gen as m
from .connections import AsyncTransport


class Operations(AsyncTransport):
    """The API's routes. An argument that is None is left out of the request."""

    async def abort_transaction(
        self,
        id: str,
    ) -> None:
        """Abort the open transaction of a Kafka client.

        Its records and offsets are discarded, and its producer is fenced. One that is already committing is not undone.

        Args:
            id: The transactional id, percent-encoded.
        """
        await self._call(
            "DELETE",
            "/v1/transactions/{id}",
            path={"id": id},
        )

    async def ack(
        self,
        queue: str,
        receipts: list[str],
    ) -> m.ReceiptResult:
        """Acknowledge records.

        Once answered, the records never come again. Safe to repeat.

        Args:
            queue: The queue's name.
            receipts: Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400.
        """
        answer = await self._call(
            "POST",
            "/v1/queues/{queue}/ack",
            path={"queue": queue},
            body={"receipts": receipts},
        )
        return cast(m.ReceiptResult, self._decode(answer))

    async def alter_queue(
        self,
        queue: str,
        *,
        backoff: str | None = None,
        dead_letter_topic: str | None = None,
        from_: str | None = None,
        lease: str | None = None,
        match: Any | None = None,
        max_attempts: int | None = None,
        max_backoff: str | None = None,
        ordered: bool | None = None,
        paused: bool | None = None,
        push: m.PushSettings | None = None,
        topic: str | None = None,
    ) -> m.Queue:
        """Change a queue's settings.

        Changes only the settings given. `topic`, `from` and `ordered` are fixed at creation.

        Args:
            queue: The queue's name.
            backoff: The wait after a first nack or failed push, which then doubles, with jitter. The default is `1s`.
            dead_letter_topic: Where a record goes after its last attempt. It is created if it is missing. The default is the queue's name and `.dead`.
            from_: The Position at which the queue starts. The default is `earliest`.
            lease: How long a worker has a record, from `1s` to `12h`. The default is `30s`.
            match: Only JSON values that contain this JSON, as PostgreSQL's `@>`; other records are passed over. `{}` means none.
            max_attempts: From 1 to 10,000. A nack or a lapsed lease is a failed attempt. The default is 10.
            max_backoff: The longest such wait. The default is `10m`.
            ordered: A key has one record out at a time, in its partition's order, through retries and delays too. A dead letter frees the key.
            paused: A paused queue hands out nothing.
            push: Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.
            topic: The topic whose records the queue hands out.
        """
        answer = await self._call(
            "PATCH",
            "/v1/queues/{queue}",
            path={"queue": queue},
            body={"backoff": backoff, "dead_letter_topic": dead_letter_topic, "from": from_, "lease": lease, "match": match, "max_attempts": max_attempts, "max_backoff": max_backoff, "ordered": ordered, "paused": paused, "push": push, "topic": topic},
        )
        return cast(m.Queue, self._decode(answer))

    async def alter_topic(
        self,
        topic: str,
        *,
        compact: bool | None = None,
        dedupe_window: str | None = None,
        index_keys: bool | None = None,
        max_record_bytes: int | None = None,
        partitioner: str | None = None,
        partitions: int | None = None,
        replication_factor: int | None = None,
        retention_bytes: int | None = None,
        retention_time: str | None = None,
        schema: Any | None = None,
        tombstone_retention: str | None = None,
    ) -> m.Topic:
        """Change a topic's settings.

        Changes only the settings given. `partitions` can only grow, which moves keys to other partitions; `warnings`
        then says so. A topic with `compact` or `index_keys` cannot grow, because it keeps each key in one partition. Those
        two and `partitioner` are fixed at creation.

        Args:
            topic: The topic's name.
            compact: Keep at least the newest record of each key. Records then need a key, and go only to its partition.
            dedupe_window: How long an `Idempotency-Key` is remembered, up to `30d`. The default is `10m`.
            index_keys: Make a read by key cost what the key has, and not what the topic has. Records then need a key, and go only to its partition.
            max_record_bytes: The largest key, value and headers together, up to 8 MiB. The default is 1 MiB.
            partitioner: `murmur2` (the default) places keys as Kafka's Java client does, and `crc32` as librdkafka does.
            partitions: From 1 (the default) to 1,024.
            replication_factor: At most the number of nodes. The default is 3, or the number of nodes if that is lower.
            retention_bytes: The `size_bytes` to keep in each partition, oldest records going first. The default, -1, sets no limit.
            retention_time: A duration or `forever`, counted from when the server stored a record. The default is `7d`, or `forever` with `compact` or `index_keys`.
            schema: A JSON Schema (2020-12, or the draft that it names) that every new value must meet. Tombstones pass, and other
                bytes fail. A `$ref` never fetches anything. `{}` means none.
            tombstone_retention: How long a compacted topic keeps a tombstone; a slower reader can miss a deletion. The default is `1d`.
        """
        answer = await self._call(
            "PATCH",
            "/v1/topics/{topic}",
            path={"topic": topic},
            body={"compact": compact, "dedupe_window": dedupe_window, "index_keys": index_keys, "max_record_bytes": max_record_bytes, "partitioner": partitioner, "partitions": partitions, "replication_factor": replication_factor, "retention_bytes": retention_bytes, "retention_time": retention_time, "schema": schema, "tombstone_retention": tombstone_retention},
        )
        return cast(m.Topic, self._decode(answer))

    async def commit(
        self,
        group: str,
        *,
        cursor: str | None = None,
        offsets: list[m.CommittedOffset] | None = None,
    ) -> m.OffsetList:
        """Commit offsets.

        A commit is all or nothing, never moves back, and creates its group if need be.

        - `cursor` alone commits that poll. It is 409 `fenced` if it would advance a partition that has since been
          moved, reset or deleted.
        - `cursor` with `offsets` commits only those. An offset below the commit changes nothing, and one beyond what
          the cursor has read is `fenced`.
        - `offsets` alone is for consumers that never join. It is 409 `group_active` while a member reads the topic, 409
          `commit_behind` below the commit (use reset), and 416 past the end.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            cursor: See above.
            offsets: See above.
        """
        answer = await self._call(
            "POST",
            "/v1/groups/{group}/commits",
            path={"group": group},
            body={"cursor": cursor, "offsets": offsets},
        )
        return cast(m.OffsetList, self._decode(answer))

    async def create_queue(
        self,
        queue: str,
        *,
        backoff: str | None = None,
        dead_letter_topic: str | None = None,
        from_: str | None = None,
        lease: str | None = None,
        match: Any | None = None,
        max_attempts: int | None = None,
        max_backoff: str | None = None,
        ordered: bool | None = None,
        paused: bool | None = None,
        push: m.PushSettings | None = None,
        topic: str | None = None,
    ) -> m.Queue:
        """Create a queue.

        `topic` is required, and must exist. Safe to repeat: if the queue exists and has every setting given, the answer is
        200. If a setting differs, it is 409 `queue_exists`.

        Args:
            queue: The queue's name.
            backoff: The wait after a first nack or failed push, which then doubles, with jitter. The default is `1s`.
            dead_letter_topic: Where a record goes after its last attempt. It is created if it is missing. The default is the queue's name and `.dead`.
            from_: The Position at which the queue starts. The default is `earliest`.
            lease: How long a worker has a record, from `1s` to `12h`. The default is `30s`.
            match: Only JSON values that contain this JSON, as PostgreSQL's `@>`; other records are passed over. `{}` means none.
            max_attempts: From 1 to 10,000. A nack or a lapsed lease is a failed attempt. The default is 10.
            max_backoff: The longest such wait. The default is `10m`.
            ordered: A key has one record out at a time, in its partition's order, through retries and delays too. A dead letter frees the key.
            paused: A paused queue hands out nothing.
            push: Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.
            topic: The topic whose records the queue hands out.
        """
        answer = await self._call(
            "PUT",
            "/v1/queues/{queue}",
            path={"queue": queue},
            body={"backoff": backoff, "dead_letter_topic": dead_letter_topic, "from": from_, "lease": lease, "match": match, "max_attempts": max_attempts, "max_backoff": max_backoff, "ordered": ordered, "paused": paused, "push": push, "topic": topic},
        )
        return cast(m.Queue, self._decode(answer))

    async def create_token(
        self,
        name: str,
        grants: list[m.Grant],
    ) -> m.Token:
        """Create a token.

        The secret appears in this answer only; the server keeps a hash of it.

        Args:
            name: Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
            grants: See above.
        """
        answer = await self._call(
            "POST",
            "/v1/tokens",
            body={"name": name, "grants": grants},
        )
        return cast(m.Token, self._decode(answer))

    async def create_topic(
        self,
        topic: str,
        *,
        compact: bool | None = None,
        dedupe_window: str | None = None,
        index_keys: bool | None = None,
        max_record_bytes: int | None = None,
        partitioner: str | None = None,
        partitions: int | None = None,
        replication_factor: int | None = None,
        retention_bytes: int | None = None,
        retention_time: str | None = None,
        schema: Any | None = None,
        tombstone_retention: str | None = None,
    ) -> m.Topic:
        """Create a topic.

        Safe to repeat: if the topic exists and has every setting given, the answer is 200. If a setting differs, it is
        409 `topic_exists`.

        Args:
            topic: The topic's name.
            compact: Keep at least the newest record of each key. Records then need a key, and go only to its partition.
            dedupe_window: How long an `Idempotency-Key` is remembered, up to `30d`. The default is `10m`.
            index_keys: Make a read by key cost what the key has, and not what the topic has. Records then need a key, and go only to its partition.
            max_record_bytes: The largest key, value and headers together, up to 8 MiB. The default is 1 MiB.
            partitioner: `murmur2` (the default) places keys as Kafka's Java client does, and `crc32` as librdkafka does.
            partitions: From 1 (the default) to 1,024.
            replication_factor: At most the number of nodes. The default is 3, or the number of nodes if that is lower.
            retention_bytes: The `size_bytes` to keep in each partition, oldest records going first. The default, -1, sets no limit.
            retention_time: A duration or `forever`, counted from when the server stored a record. The default is `7d`, or `forever` with `compact` or `index_keys`.
            schema: A JSON Schema (2020-12, or the draft that it names) that every new value must meet. Tombstones pass, and other
                bytes fail. A `$ref` never fetches anything. `{}` means none.
            tombstone_retention: How long a compacted topic keeps a tombstone; a slower reader can miss a deletion. The default is `1d`.
        """
        answer = await self._call(
            "PUT",
            "/v1/topics/{topic}",
            path={"topic": topic},
            body={"compact": compact, "dedupe_window": dedupe_window, "index_keys": index_keys, "max_record_bytes": max_record_bytes, "partitioner": partitioner, "partitions": partitions, "replication_factor": replication_factor, "retention_bytes": retention_bytes, "retention_time": retention_time, "schema": schema, "tombstone_retention": tombstone_retention},
        )
        return cast(m.Topic, self._decode(answer))

    async def delete_group(
        self,
        group: str,
    ) -> None:
        """Delete a group.

        Forgets its commits. While it has members, the answer is 409 `group_active`.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
        """
        await self._call(
            "DELETE",
            "/v1/groups/{group}",
            path={"group": group},
        )

    async def delete_hook(
        self,
        hook: str,
    ) -> None:
        """Delete a hook.

        Its topic and records stay.

        Args:
            hook: The hook's name.
        """
        await self._call(
            "DELETE",
            "/v1/hooks/{hook}",
            path={"hook": hook},
        )

    async def delete_queue(
        self,
        queue: str,
    ) -> None:
        """Delete a queue.

        Its topic and its dead-letter topic stay.

        Args:
            queue: The queue's name.
        """
        await self._call(
            "DELETE",
            "/v1/queues/{queue}",
            path={"queue": queue},
        )

    async def delete_token(
        self,
        name: str,
    ) -> None:
        """Revoke a token.

        Every node refuses the token from this answer on.

        Args:
            name: The token's name.
        """
        await self._call(
            "DELETE",
            "/v1/tokens/{name}",
            path={"name": name},
        )

    async def delete_topic(
        self,
        topic: str,
    ) -> None:
        """Delete a topic.

        A later topic of the same name inherits none of its records, commits or cursors.

        Args:
            topic: The topic's name.
        """
        await self._call(
            "DELETE",
            "/v1/topics/{topic}",
            path={"topic": topic},
        )

    async def erase_key(
        self,
        topic: str,
        *,
        key: str | None = None,
        key_base64: str | None = None,
    ) -> None:
        """Erase a key's records.

        From the answer on, no read and no new backup has the key's earlier records, and their bytes then leave every disk.
        Later records of the key are kept, and other offsets do not change. On a compacted topic a tombstone follows.
        Older backups and sinks keep their copies. A repeat also erases what was written in between.

        Args:
            topic: The topic's name.
            key: The key as text. Give this or `key_base64`.
            key_base64: The key as bytes in base64.
        """
        await self._call(
            "DELETE",
            "/v1/topics/{topic}/records",
            path={"topic": topic},
            query={"key": key, "key_base64": key_base64},
        )

    async def extend(
        self,
        queue: str,
        receipts: list[str],
        *,
        lease: str | None = None,
    ) -> m.ReceiptResult:
        """Extend leases.

        Each lease then ends no sooner than `lease` from now.

        Args:
            queue: The queue's name.
            receipts: Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400.
            lease: From `1s` to `12h`. The default is the queue's `lease`.
        """
        answer = await self._call(
            "POST",
            "/v1/queues/{queue}/extend",
            path={"queue": queue},
            body={"receipts": receipts, "lease": lease},
        )
        return cast(m.ReceiptResult, self._decode(answer))

    async def fetch_partition(
        self,
        topic: str,
        partition: int,
        *,
        offset: int | None = None,
        last: int | None = None,
        from_: str | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: str | None = None,
        encoding: str | None = None,
        until_offset: int | None = None,
        until: str | None = None,
        clock: str | None = None,
        key: str | None = None,
        key_base64: str | None = None,
        contains: str | bytes | None = None,
        match: str | dict[str, Any] | list[Any] | None = None,
    ) -> m.PartitionPage:
        """Read one partition.

        Starts at one of `offset`, `from` and `last`, or else at the earliest record. It takes the filters of the topic's route.

        Args:
            topic: The topic's name.
            partition: The partition's number, from 0.
            offset: The first offset to read. One below the start gets 410, and one past the end gets 416.
            last: Start this many offsets before the end.
            from_: Where to start. The default is `earliest`.
            limit: The most records to return; a read may return fewer. The default is 1,000.
            max_bytes: The most record bytes to return, though one record is returned whatever its size. The default is 4 MiB.
            wait: How long to wait for a first record, up to `5m`. By default the answer comes at once.
            encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`. A JSON value's bytes are its text.
            until_offset: The offset before which the read ends, as an earlier answer gave it. Give this or `until`.
            until: Where the read ends, found as `from` is. A cursor remembers it. At that end `caught_up` is true, and nothing waits.
            clock: Which time `from` and `until` mean.
            key: Only the records of this key. With `index_keys` that costs what the key has, and otherwise a scan.
            key_base64: As `key`, for bytes in base64.
            contains: Only records whose stored value has these bytes.
            match: Only JSON values that contain this JSON, as PostgreSQL's `@>`. Numbers compare by value. `{}` means none.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/partitions/{partition}/records",
            path={"topic": topic, "partition": partition},
            query={"offset": offset, "last": last, "from": from_, "limit": limit, "max_bytes": max_bytes, "wait": wait, "encoding": encoding, "until_offset": until_offset, "until": until, "clock": clock, "key": key, "key_base64": key_base64, "contains": contains, "match": match},
        )
        return cast(m.PartitionPage, self._decode(answer))

    async def fetch_topic(
        self,
        topic: str,
        *,
        cursor: str | None = None,
        from_: str | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: str | None = None,
        encoding: str | None = None,
        offsets: str | None = None,
        until: str | None = None,
        clock: str | None = None,
        key: str | None = None,
        key_base64: str | None = None,
        contains: str | bytes | None = None,
        match: str | dict[str, Any] | list[Any] | None = None,
    ) -> m.TopicPage:
        """Read a whole topic.

        Reads all partitions, keeping the order of each and starving none. Send each answer's `cursor` with the next
        request. Partitions that are added later are read from their start.

        If retention has overtaken the cursor, the answer is 410 with the `partition` and a `cursor` that goes on past
        the loss. A partition that has not yet been read from `earliest` never expires. A cursor of a deleted topic gets
        404 `topic_not_found`. If no partition can be read, the answer is 503.

        The filters `key`, `contains` and `match` combine, and are sent again with each cursor. A filtered request does a
        bounded amount of work, so it may answer with no records and `caught_up` false.

        Args:
            topic: The topic's name.
            cursor: Where an earlier answer ended. Give this or `from`.
            from_: Where to start. The default is `earliest`.
            limit: The most records to return; a read may return fewer. The default is 1,000.
            max_bytes: The most record bytes to return, though one record is returned whatever its size. The default is 4 MiB.
            wait: How long to wait for a first record, up to `5m`. By default the answer comes at once.
            encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`. A JSON value's bytes are its text.
            offsets: Where to start, for a consumer that keeps its own offsets, as `0:17,1:4`. Other partitions start at `from`.
            until: Where the read ends, found as `from` is. A cursor remembers it. At that end `caught_up` is true, and nothing waits.
            clock: Which time `from` and `until` mean.
            key: Only the records of this key. With `index_keys` that costs what the key has, and otherwise a scan.
            key_base64: As `key`, for bytes in base64.
            contains: Only records whose stored value has these bytes.
            match: Only JSON values that contain this JSON, as PostgreSQL's `@>`. Numbers compare by value. `{}` means none.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/records",
            path={"topic": topic},
            query={"cursor": cursor, "from": from_, "limit": limit, "max_bytes": max_bytes, "wait": wait, "encoding": encoding, "offsets": offsets, "until": until, "clock": clock, "key": key, "key_base64": key_base64, "contains": contains, "match": match},
        )
        return cast(m.TopicPage, self._decode(answer))

    async def get_cluster(
        self,
    ) -> m.Cluster:
        """Describe the cluster.

        The nodes as this node sees them. A single node is a cluster of one.
        """
        answer = await self._call(
            "GET",
            "/v1/cluster",
        )
        return cast(m.Cluster, self._decode(answer))

    async def get_group(
        self,
        group: str,
        *,
        partial: bool | None = None,
    ) -> m.Group:
        """Describe a group.

        Its members, and its progress and lag on each partition.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            partial: If true, a partition that has no leader is marked `unavailable`. Otherwise it makes the answer a 503.
        """
        answer = await self._call(
            "GET",
            "/v1/groups/{group}",
            path={"group": group},
            query={"partial": partial},
        )
        return cast(m.Group, self._decode(answer))

    async def get_health(
        self,
    ) -> m.Health:
        """Check that the process is alive.

        For liveness probes.
        """
        answer = await self._call(
            "GET",
            "/healthz",
        )
        return cast(m.Health, self._decode(answer))

    async def get_hook(
        self,
        hook: str,
    ) -> m.Hook:
        """Describe a hook.

        The secret is never shown.

        Args:
            hook: The hook's name.
        """
        answer = await self._call(
            "GET",
            "/v1/hooks/{hook}",
            path={"hook": hook},
        )
        return cast(m.Hook, self._decode(answer))

    async def get_latest_record(
        self,
        topic: str,
        *,
        key: str | None = None,
        key_base64: str | None = None,
        encoding: str | None = None,
    ) -> m.Record:
        """Read a key's newest record.

        For topics with `compact` or `index_keys`. If the key has no record, or its newest is a tombstone, the answer is 404 `record_not_found`.

        Args:
            topic: The topic's name.
            key: The key as text. Give this or `key_base64`.
            key_base64: The key as bytes in base64.
            encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`. A JSON value's bytes are its text.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/latest",
            path={"topic": topic},
            query={"key": key, "key_base64": key_base64, "encoding": encoding},
        )
        return cast(m.Record, self._decode(answer))

    async def get_metrics(
        self,
    ) -> bytes:
        """Read metrics.

        Any valid token may read them.
        """
        answer = await self._call(
            "GET",
            "/metrics",
        )
        return answer

    async def get_partition(
        self,
        topic: str,
        partition: int,
    ) -> m.PartitionState:
        """Describe a partition.

        One entry of the topic's `partition_states`.

        Args:
            topic: The topic's name.
            partition: The partition's number, from 0.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/partitions/{partition}",
            path={"topic": topic, "partition": partition},
        )
        return cast(m.PartitionState, self._decode(answer))

    async def get_queue(
        self,
        queue: str,
    ) -> m.Queue:
        """Describe a queue.

        Its settings and counts.

        Args:
            queue: The queue's name.
        """
        answer = await self._call(
            "GET",
            "/v1/queues/{queue}",
            path={"queue": queue},
        )
        return cast(m.Queue, self._decode(answer))

    async def get_readiness(
        self,
    ) -> m.Health:
        """Check that the node can serve.

        For readiness probes and load balancers.
        """
        answer = await self._call(
            "GET",
            "/readyz",
        )
        return cast(m.Health, self._decode(answer))

    async def get_record(
        self,
        topic: str,
        partition: int,
        offset: int,
        *,
        encoding: str | None = None,
    ) -> m.Record:
        """Read one record.

        An offset that compaction has removed gets 404 `record_not_found`.

        Args:
            topic: The topic's name.
            partition: The partition's number, from 0.
            offset: The record's offset.
            encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`. A JSON value's bytes are its text.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/partitions/{partition}/records/{offset}",
            path={"topic": topic, "partition": partition, "offset": offset},
            query={"encoding": encoding},
        )
        return cast(m.Record, self._decode(answer))

    async def get_record_value(
        self,
        topic: str,
        partition: int,
        offset: int,
    ) -> bytes:
        """Read one record's value.

        The value alone, with no envelope.

        Args:
            topic: The topic's name.
            partition: The partition's number, from 0.
            offset: The record's offset.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/partitions/{partition}/records/{offset}/value",
            path={"topic": topic, "partition": partition, "offset": offset},
        )
        return answer

    async def get_spec(
        self,
    ) -> bytes:
        """Read this specification.

        The version that this server implements.
        """
        answer = await self._call(
            "GET",
            "/openapi.yaml",
        )
        return answer

    async def get_topic(
        self,
        topic: str,
    ) -> m.Topic:
        """Describe a topic.

        Its settings, totals and skew, and the state of each partition.

        Args:
            topic: The topic's name.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}",
            path={"topic": topic},
        )
        return cast(m.Topic, self._decode(answer))

    async def get_topic_skew(
        self,
        topic: str,
        *,
        sample: int | None = None,
    ) -> m.SkewReport:
        """Explain uneven partitions.

        Samples the newest records to find hot keys, names the likely cause, and says what to do.

        Args:
            topic: The topic's name.
            sample: How many of the newest records to sample. The default is 20,000.
        """
        answer = await self._call(
            "GET",
            "/v1/topics/{topic}/skew",
            path={"topic": topic},
            query={"sample": sample},
        )
        return cast(m.SkewReport, self._decode(answer))

    async def heartbeat(
        self,
        group: str,
        member: str,
        cursor: str,
    ) -> m.HeartbeatResult:
        """Keep a member alive.

        For work that takes longer than `session_timeout` between two polls.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            member: The member's name, which the client chooses. No two running consumers of a group may share one.
            cursor: The cursor of the last poll.
        """
        answer = await self._call(
            "POST",
            "/v1/groups/{group}/members/{member}/heartbeat",
            path={"group": group, "member": member},
            body={"cursor": cursor},
        )
        return cast(m.HeartbeatResult, self._decode(answer))

    async def ingest(
        self,
        topic: str,
        data: bytes,
        content_type: str = "application/json",
        *,
        format: str | None = None,
        split: bool | None = None,
        key: str | None = None,
        key_field: str | None = None,
        timestamp_field: str | None = None,
        timestamp_unit: str | None = None,
        date_order: str | None = None,
        timezone: str | None = None,
        partition: int | None = None,
        keep_headers: str | None = None,
        idempotency_header: str | None = None,
        charset: str | None = None,
        delimiter: str | None = None,
        columns: str | None = None,
        skip_rows: int | None = None,
        allow_empty: bool | None = None,
        key_fallback: str | None = None,
        key_optional: bool | None = None,
        idempotency_field: str | None = None,
        invalid_text: str | None = None,
        idempotency_key: str | None = None,
    ) -> m.IngestResult:
        """Produce plain data.

        Turns a webhook's body or a file into records. `format`, or else `Content-Type`, says how.

        | `format` | `Content-Type` | Records |
        |---|---|---|
        | `json` | `application/json`, `*+json` | One for each document, or for each element of a top-level array |
        | `ndjson` | `application/x-ndjson` | One for each line |
        | `csv`, `tsv` | `text/csv`, `text/tab-separated-values` | One object for each row, named by the header row; cells stay strings |
        | `lines` | `text/plain` | One string for each line |
        | `form` | | One object of strings, from a URL-encoded form |
        | `raw` | `application/octet-stream` | One, byte for byte |

        With no `format`, a body of the form type or no type must be JSON; any other gets 415. A fault anywhere in the body
        is a 400 that gives the line, and nothing is stored.

        Args:
            topic: The topic's name.
            format: Overrides `Content-Type`.
            split: Set to false to keep a top-level JSON array as one record.
            key: One key for all records.
            key_field: The column, member or JSON Pointer that holds each record's key. Several, separated by commas, are joined by
                `:`, with `\\` escaping any `:` or `\\` in a part. A row that lacks the field is a 400. An empty or null one
                makes its record keyless, with a warning. With `format=raw` the body must be JSON or a form.
            timestamp_field: The column, member or JSON Pointer that holds each record's timestamp.
            timestamp_unit: The unit of numeric timestamps, which cannot be read without it.
            date_order: How to read a date such as 03/04/2026 or 03.04.26, `dmy`, `mdy` or `ymd`. Without it, such a date is a 400.
            timezone: The zone of times that state none. The default is UTC.
            partition: One partition for all records.
            keep_headers: Request headers to copy into each record, separated by commas. `ce-*` is a prefix. Credentials are never copied.
            idempotency_header: The request header that serves as `Idempotency-Key`.
            charset: The encoding of text that is neither UTF-8 nor marked as UTF-16.
            delimiter: The CSV separator. By default it is detected.
            columns: The column names, separated by commas, of a CSV body that has no header row.
            skip_rows: How many leading rows of text to leave out.
            allow_empty: Accept a body with no records, which is otherwise a 400.
            key_fallback: The fields to use where `key_field` is missing, null or empty: as many as it has, or several such sets, which
                are tried in turn.
            key_optional: Store a record that lacks `key_field` as keyless, with a warning.
            idempotency_field: For a body of one record, the member or JSON Pointer that holds its delivery id. A repeat has the same token, id
                and key, whatever else differs. It replaces `Idempotency-Key`.
            invalid_text: What to do with bytes that are not text, `refuse` (the default) or `replace` with U+FFFD and a warning.
            idempotency_key: Makes a write safe to repeat. Within the topic's `dedupe_window`, the same token, route, query and decompressed
                body store nothing more, and get the first offsets with `duplicate` set. This holds for concurrent repeats, and
                across restarts, failovers and added partitions. After `outcome_unknown`, a repeat stores whatever is missing.

                A different request under the same key is never taken for a repeat. It gets 409 `idempotency_conflict` if it
                shares a partition with the first, and may be stored if it does not.
        """
        answer = await self._call(
            "POST",
            "/v1/topics/{topic}/ingest",
            path={"topic": topic},
            query={"format": format, "split": split, "key": key, "key_field": key_field, "timestamp_field": timestamp_field, "timestamp_unit": timestamp_unit, "date_order": date_order, "timezone": timezone, "partition": partition, "keep_headers": keep_headers, "idempotency_header": idempotency_header, "charset": charset, "delimiter": delimiter, "columns": columns, "skip_rows": skip_rows, "allow_empty": allow_empty, "key_fallback": key_fallback, "key_optional": key_optional, "idempotency_field": idempotency_field, "invalid_text": invalid_text},
            headers={"Idempotency-Key": idempotency_key},
            raw=(content_type, data),
        )
        return cast(m.IngestResult, self._decode(answer))

    async def leave_group(
        self,
        group: str,
        member: str,
        *,
        cursor: str | None = None,
    ) -> None:
        """Leave a group.

        Hands the member's partitions to the others at once. It commits nothing.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            member: The member's name, which the client chooses. No two running consumers of a group may share one.
            cursor: The member's cursor. With it, the leave of a member that has been replaced changes nothing.
        """
        await self._call(
            "DELETE",
            "/v1/groups/{group}/members/{member}",
            path={"group": group, "member": member},
            query={"cursor": cursor},
        )

    async def list_commits(
        self,
        group: str,
        *,
        topic: str | None = None,
    ) -> m.OffsetList:
        """Read a group's commits.

        Commits last until the group or the topic is deleted.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            topic: Only the commits on this topic.
        """
        answer = await self._call(
            "GET",
            "/v1/groups/{group}/commits",
            path={"group": group},
            query={"topic": topic},
        )
        return cast(m.OffsetList, self._decode(answer))

    async def list_groups(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
    ) -> m.GroupList:
        """List groups.

        Sorted by name. Shows the groups that the token may use. A partition that has no leader is marked `unavailable`.

        Args:
            limit: The most entries to return. The default is 1,000.
            after: Return only names that sort after this one.
        """
        answer = await self._call(
            "GET",
            "/v1/groups",
            query={"limit": limit, "after": after},
        )
        return cast(m.GroupList, self._decode(answer))

    async def list_hooks(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
    ) -> m.HookList:
        """List hooks.

        Sorted by name, without secrets.

        Args:
            limit: The most entries to return. The default is 1,000.
            after: Return only names that sort after this one.
        """
        answer = await self._call(
            "GET",
            "/v1/hooks",
            query={"limit": limit, "after": after},
        )
        return cast(m.HookList, self._decode(answer))

    async def list_queues(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
    ) -> m.QueueList:
        """List queues.

        Sorted by name. Shows the queues that the token may use.

        Args:
            limit: The most entries to return. The default is 1,000.
            after: Return only names that sort after this one.
        """
        answer = await self._call(
            "GET",
            "/v1/queues",
            query={"limit": limit, "after": after},
        )
        return cast(m.QueueList, self._decode(answer))

    async def list_tokens(
        self,
    ) -> m.TokenList:
        """List tokens.

        Sorted by name, without secrets.
        """
        answer = await self._call(
            "GET",
            "/v1/tokens",
        )
        return cast(m.TokenList, self._decode(answer))

    async def list_topics(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
    ) -> m.TopicList:
        """List topics.

        Sorted by name, without `partition_states`. Shows the topics that the token may use.

        Args:
            limit: The most entries to return. The default is 1,000.
            after: Return only names that sort after this one.
        """
        answer = await self._call(
            "GET",
            "/v1/topics",
            query={"limit": limit, "after": after},
        )
        return cast(m.TopicList, self._decode(answer))

    async def list_transactions(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
    ) -> m.OpenTransactionList:
        """List the open transactions of Kafka's clients.

        Sorted by transactional id. Shows the ids on which the token has `transaction`. Readers of a partition wait
        at the first record of a transaction until that has ended.

        Args:
            limit: The most entries to return. The default is 1,000.
            after: Return only names that sort after this one.
        """
        answer = await self._call(
            "GET",
            "/v1/transactions",
            query={"limit": limit, "after": after},
        )
        return cast(m.OpenTransactionList, self._decode(answer))

    async def nack(
        self,
        queue: str,
        receipts: list[str],
        *,
        dead: bool | None = None,
        delay: str | None = None,
        error: str | None = None,
    ) -> m.ReceiptResult:
        """Give records back as failed.

        Each comes again after the backoff, or after its last attempt goes to the dead-letter topic. Safe to repeat.

        Args:
            queue: The queue's name.
            receipts: Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400.
            dead: Give up now.
            delay: Replaces the backoff, up to `365d`.
            error: Why. A dead letter has the first 1,024 bytes as `brock-error`.
        """
        answer = await self._call(
            "POST",
            "/v1/queues/{queue}/nack",
            path={"queue": queue},
            body={"receipts": receipts, "dead": dead, "delay": delay, "error": error},
        )
        return cast(m.ReceiptResult, self._decode(answer))

    async def poll(
        self,
        group: str,
        member: str,
        topics: list[str],
        *,
        clock: str | None = None,
        commit: bool | None = None,
        cursor: str | None = None,
        encoding: str | None = None,
        from_: str | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        processing_timeout: str | None = None,
        session_timeout: str | None = None,
        wait: str | None = None,
    ) -> m.PollResult:
        """Join a group and read.

        The first poll joins the group and already returns records. Send each answer's `cursor` with the next poll, so
        that a repeated poll skips nothing. Nothing is committed unless you ask. A poll that fails may have made its commit.

        Without a cursor, the member keeps its partitions and starts again from the committed offsets. As soon as the
        new cursor is used, older cursors of that member name get 409 `member_replaced`: a client that gets it must stop.
        After 409 `member_expired` or `fenced`, poll again without a cursor.

        Each partition has one owner, and spare members get none. A partition that must move is no longer delivered. It
        is handed over once its owner has committed all that it received, leaves or expires, and at the latest after
        `processing_timeout`. The other partitions do not pause.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            member: The member's name, which the client chooses. No two running consumers of a group may share one.
            topics: Up to 100 topics.
            clock: `record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil.
            commit: Commit `cursor` before reading on.
            cursor: The cursor of the last poll.
            encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`.
            from_: A Position for partitions with no commit, fixed when the group first subscribes to the topic. The default is `earliest`. Partitions added later are read from their start.
            limit: The most records to return.
            max_bytes: The most record bytes to return.
            processing_timeout: How long the member may hold a partition that must move. The default is `5m`.
            session_timeout: How long the member may be silent before it is removed, from `1s` to `1h`. The default is `30s`.
            wait: How long to wait for a first record, up to `5m`. An open wait counts as being alive.
        """
        answer = await self._call(
            "POST",
            "/v1/groups/{group}/members/{member}/poll",
            path={"group": group, "member": member},
            body={"topics": topics, "clock": clock, "commit": commit, "cursor": cursor, "encoding": encoding, "from": from_, "limit": limit, "max_bytes": max_bytes, "processing_timeout": processing_timeout, "session_timeout": session_timeout, "wait": wait},
        )
        return cast(m.PollResult, self._decode(answer))

    async def produce(
        self,
        topic: str,
        records: list[m.RecordInput],
        *,
        idempotency_key: str | None = None,
        expected_key_offset: int | None = None,
    ) -> m.ProduceResult:
        """Produce records.

        A record goes to its `partition` if it names one, else to its key's partition. Keyless records spread evenly.
        The request is checked whole before anything is stored. Each partition's share is stored all or nothing, in
        order, at adjacent offsets.

        Args:
            topic: The topic's name.
            idempotency_key: Makes a write safe to repeat. Within the topic's `dedupe_window`, the same token, route, query and decompressed
                body store nothing more, and get the first offsets with `duplicate` set. This holds for concurrent repeats, and
                across restarts, failovers and added partitions. After `outcome_unknown`, a repeat stores whatever is missing.

                A different request under the same key is never taken for a repeat. It gets 409 `idempotency_conflict` if it
                shares a partition with the first, and may be stored if it does not.
            expected_key_offset: On a topic with `index_keys` or `compact`, for records that share one key: store them only if that key's newest
                record is at this offset, or with -1 if it has none or that is a tombstone. Otherwise the answer is 409
                `key_conflict` with `key_offset`. Other keys never conflict. An `Idempotency-Key` is checked first.
            records: See above.
        """
        answer = await self._call(
            "POST",
            "/v1/topics/{topic}/records",
            path={"topic": topic},
            query={"expected_key_offset": expected_key_offset},
            headers={"Idempotency-Key": idempotency_key},
            body={"records": records},
        )
        return cast(m.ProduceResult, self._decode(answer))

    async def produce_partition(
        self,
        topic: str,
        partition: int,
        records: list[m.RecordInput],
        *,
        expected_offset: int | None = None,
        idempotency_key: str | None = None,
    ) -> m.ProduceResult:
        """Produce records to one partition.

        Stores the records all or nothing, in order, at adjacent offsets.

        Args:
            topic: The topic's name.
            partition: The partition's number, from 0.
            expected_offset: Store only if the partition ends at this offset. Otherwise the answer is 409 `offset_conflict` with
                `log_end_offset`. An `Idempotency-Key` is checked first.
            idempotency_key: Makes a write safe to repeat. Within the topic's `dedupe_window`, the same token, route, query and decompressed
                body store nothing more, and get the first offsets with `duplicate` set. This holds for concurrent repeats, and
                across restarts, failovers and added partitions. After `outcome_unknown`, a repeat stores whatever is missing.

                A different request under the same key is never taken for a repeat. It gets 409 `idempotency_conflict` if it
                shares a partition with the first, and may be stored if it does not.
            records: See above.
        """
        answer = await self._call(
            "POST",
            "/v1/topics/{topic}/partitions/{partition}/records",
            path={"topic": topic, "partition": partition},
            query={"expected_offset": expected_offset},
            headers={"Idempotency-Key": idempotency_key},
            body={"records": records},
        )
        return cast(m.ProduceResult, self._decode(answer))

    async def put_hook(
        self,
        hook: str,
        topic: str,
        sender: str,
        secret: str,
        *,
        key_field: str | None = None,
    ) -> m.Hook:
        """Create or replace a hook.

        Needs `admin`, and is safe to repeat. If the secret changes, the old one verifies for another day; to end that at
        once, delete the hook first. The topic must exist, and cannot be compacted.

        Args:
            hook: The hook's name.
            topic: Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
            sender: `github`, `stripe`, `shopify`, `slack`, or `standard` for Standard Webhooks.
            secret: The secret that the sender signs with. It is never shown again.
            key_field: The member or JSON Pointer that holds a record's key. An event that lacks it is stored with no key.
        """
        answer = await self._call(
            "PUT",
            "/v1/hooks/{hook}",
            path={"hook": hook},
            body={"topic": topic, "sender": sender, "secret": secret, "key_field": key_field},
        )
        return cast(m.Hook, self._decode(answer))

    async def receive(
        self,
        queue: str,
        *,
        ack: list[str] | None = None,
        encoding: str | None = None,
        lease: str | None = None,
        limit: int | None = None,
        wait: str | None = None,
    ) -> m.ReceiveResult:
        """Take records to work on.

        Each record is leased to the caller, and is not given again before the lease ends. One that is not acknowledged by then
        has failed an attempt. A paused queue gives none, and a push queue refuses. A receive that fails may have made its `ack`.

        Args:
            queue: The queue's name.
            ack: Up to 1,000 receipts to acknowledge first, which saves a request.
            encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`.
            lease: Replaces the queue's `lease` for these records.
            limit: The most records to return, from 1 (the default) to 1,000.
            wait: How long to wait for a first record, up to `5m`.
        """
        answer = await self._call(
            "POST",
            "/v1/queues/{queue}/receive",
            path={"queue": queue},
            body={"ack": ack, "encoding": encoding, "lease": lease, "limit": limit, "wait": wait},
        )
        return cast(m.ReceiveResult, self._decode(answer))

    async def redrive(
        self,
        queue: str,
    ) -> m.RedriveResult:
        """Try the dead letters again.

        Gives this queue the letters that it wrote, each once, from attempt 1 and behind the waiting records of its key. They
        stay in the dead-letter topic, and no other reader of the queue's topic gets them.

        Args:
            queue: The queue's name.
        """
        answer = await self._call(
            "POST",
            "/v1/queues/{queue}/redrive",
            path={"queue": queue},
        )
        return cast(m.RedriveResult, self._decode(answer))

    async def remove_node(
        self,
        id: int,
    ) -> None:
        """Remove a node.

        Moves the node's replicas to other nodes, and then removes it. Watch `GET /v1/cluster` for the end.

        Args:
            id: The node's id.
        """
        await self._call(
            "DELETE",
            "/v1/cluster/nodes/{id}",
            path={"id": id},
        )

    async def reset_group(
        self,
        group: str,
        *,
        clock: str | None = None,
        dry_run: bool | None = None,
        offsets: list[m.CommittedOffset] | None = None,
        to: str | None = None,
        topic: str | None = None,
    ) -> m.OffsetList:
        """Move a group's offsets.

        Moves commits in either direction, and creates the group if need be. Live members go on from the new offsets,
        and their older cursors cannot undo the reset.

        Args:
            group: The group's name, of letters, digits, `.`, `_` and `-`. A group that a Kafka client made may have any, percent-encoded here.
            clock: `record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil.
            dry_run: Answer with the offsets, and change nothing.
            offsets: See above.
            to: `earliest`, `latest`, a time, or a negative duration such as `-15m`. A time is RFC 3339 (a space may stand for `T`
                or `+`). Its seconds or its whole time of day may be left out, and with no zone it is UTC. It means the lowest offset
                whose timestamp is at or after it, or else the end. A position becomes offsets once, during the request.
            topic: See above.
        """
        answer = await self._call(
            "POST",
            "/v1/groups/{group}/reset",
            path={"group": group},
            body={"clock": clock, "dry_run": dry_run, "offsets": offsets, "to": to, "topic": topic},
        )
        return cast(m.OffsetList, self._decode(answer))

    async def transact(
        self,
        *,
        idempotency_key: str | None = None,
        commit: m.TransactionCommit | None = None,
        produce: list[m.TopicRecords] | None = None,
    ) -> m.TransactionResult:
        """Produce and commit atomically.

        Stores all the records and makes the commit, or does neither, through any crash or failover. Partitions may show
        their shares at slightly different moments, but no reader sees a record of a transaction that fails.

        `commit` covers exactly one poll. Its cursor must still own every partition that the poll gave records of, and
        each must be committed exactly up to where that poll began; otherwise the answer is 409 `fenced`. If that very
        poll is already committed, it is 409 `already_committed`.

        An `Idempotency-Key` is checked first. It is scoped to the group, or without `commit` to the first topic, and
        lasts at least 10 minutes.

        Args:
            idempotency_key: Makes a write safe to repeat. Within the topic's `dedupe_window`, the same token, route, query and decompressed
                body store nothing more, and get the first offsets with `duplicate` set. This holds for concurrent repeats, and
                across restarts, failovers and added partitions. After `outcome_unknown`, a repeat stores whatever is missing.

                A different request under the same key is never taken for a repeat. It gets 409 `idempotency_conflict` if it
                shares a partition with the first, and may be stored if it does not.
            commit: The poll that a transaction commits.
            produce: Up to 100 topics. May be empty.
        """
        answer = await self._call(
            "POST",
            "/v1/transactions",
            headers={"Idempotency-Key": idempotency_key},
            body={"commit": commit, "produce": produce},
        )
        return cast(m.TransactionResult, self._decode(answer))

    async def trim_partition(
        self,
        topic: str,
        partition: int,
        before: int,
    ) -> m.PartitionState:
        """Delete a partition's oldest records.

        Raises `log_start_offset`. The remaining records keep their offsets.

        Args:
            topic: The topic's name.
            partition: The partition's number, from 0.
            before: The new start. One past the end gets 416.
        """
        answer = await self._call(
            "DELETE",
            "/v1/topics/{topic}/partitions/{partition}/records",
            path={"topic": topic, "partition": partition},
            query={"before": before},
        )
        return cast(m.PartitionState, self._decode(answer))
