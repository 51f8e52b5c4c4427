# Code generated from openapi.yaml by `make generate`. DO NOT EDIT.
"""The API's shapes, as typed dictionaries."""

from __future__ import annotations

from typing import Any, TypedDict


class AckRequest(TypedDict):
    """Records that are done."""

    receipts: list[str]
    """Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400."""


_Cluster = TypedDict(  # noqa: UP013
    "_Cluster",
    {
        "cluster_version": "int",
    },
    total=False,
)


class Cluster(_Cluster):
    """A cluster, as one node sees it.

    Optional keys:
        cluster_version: What the nodes may write and send. It rises by itself once every node runs a release that reads the next one.
    """

    id: str
    version: str
    """The answering node's version of Brock."""
    self: int
    """The answering node's id."""
    nodes: list[Node]


_CommitRequest = TypedDict(  # noqa: UP013
    "_CommitRequest",
    {
        "cursor": "str",
        "offsets": "list[CommittedOffset]",
    },
    total=False,
)


class CommitRequest(_CommitRequest):
    """A cursor, offsets, or both.

    Optional keys:
        cursor
        offsets
    """


_CommittedOffset = TypedDict(  # noqa: UP013
    "_CommittedOffset",
    {
        "metadata": "str",
    },
    total=False,
)


class CommittedOffset(_CommittedOffset):
    """A group's position in one partition.

    Optional keys:
        metadata: Up to 4 KiB of your own text.
    """

    topic: str
    partition: int
    offset: int
    """The next offset to read."""


_EventResult = TypedDict(  # noqa: UP013
    "_EventResult",
    {
        "challenge": "str",
        "duplicate": "bool",
        "offset": "int",
        "partition": "int",
    },
    total=False,
)


class EventResult(_EventResult):
    """Where an event is stored, or the answer to a handshake.

    Optional keys:
        challenge: Slack's challenge. Nothing was stored.
        duplicate: An earlier delivery had stored the event.
        offset
        partition
    """


_ExtendRequest = TypedDict(  # noqa: UP013
    "_ExtendRequest",
    {
        "lease": "str",
    },
    total=False,
)


class ExtendRequest(_ExtendRequest):
    """Records that need more time.

    Optional keys:
        lease: From `1s` to `12h`. The default is the queue's `lease`.
    """

    receipts: list[str]
    """Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400."""


class Grant(TypedDict):
    """One thing that a token may do. A poll needs both `group` and `consume`."""

    action: str
    """`produce`, `consume` or `manage` on topics; `group` on groups; `queue` on queues; `transaction` on Kafka's transactional ids; or `admin` on `*`, which allows everything."""
    resource: str
    """A name, or a prefix that ends in `*`."""


_Group = TypedDict(  # noqa: UP013
    "_Group",
    {
        "kafka": "bool",
        "unavailable_partitions": "int",
    },
    total=False,
)


class Group(_Group):
    """A consumer group.

    Optional keys:
        kafka: True while its members are Kafka clients. It then takes no poll and no reset.
        unavailable_partitions: How many of its partitions are `unavailable`, if any are.
    """

    name: str
    """Any text, if a Kafka client made the group."""
    state: str
    """`empty`, `stable` or `rebalancing`. New states may appear."""
    lag: int
    """The sum over its partitions that are available."""
    members: list[GroupMember]
    partitions: list[GroupPartition]


class GroupList(TypedDict):
    """One page of groups."""

    groups: list[Group]
    has_more: bool
    """If true, ask again with the last name as `after`."""


class GroupMember(TypedDict):
    """A member of a group."""

    name: str
    """Any text, if the member is a Kafka client."""
    last_seen: str
    """RFC 3339, in UTC, to the millisecond."""
    assignment: list[TopicPartition]


_GroupPartition = TypedDict(  # noqa: UP013
    "_GroupPartition",
    {
        "committed_offset": "int",
        "member": "str",
        "unavailable": "bool",
    },
    total=False,
)


class GroupPartition(_GroupPartition):
    """A group's progress on one partition.

    Optional keys:
        committed_offset: The next offset to read, if one is committed.
        member: The owner, if there is one.
        unavailable: True if the partition has no leader, so that its end is not known. `log_end_offset` is then the group's position, and both lags are 0.
    """

    topic: str
    partition: int
    log_end_offset: int
    lag: int
    """Offsets still to read. Those below the partition's start do not count."""
    lag_seconds: float
    """How long ago the oldest unread record was stored."""


class Health(TypedDict):
    """The answer to a probe."""

    status: str


class HeartbeatRequest(TypedDict):
    """Proof of membership."""

    cursor: str
    """The cursor of the last poll."""


class HeartbeatResult(TypedDict):
    """The partitions that a member reads."""

    assignment: list[TopicPartition]


_Hook = TypedDict(  # noqa: UP013
    "_Hook",
    {
        "key_field": "str",
        "old_secret_until": "str",
    },
    total=False,
)


class Hook(_Hook):
    """A hook, without its secret.

    Optional keys:
        key_field
        old_secret_until: While the secret before this one still verifies, the time at which that ends.
    """

    name: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    topic: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    sender: str


class HookList(TypedDict):
    """One page of hooks."""

    hooks: list[Hook]
    has_more: bool
    """If true, ask again with the last name as `after`."""


_HookSettings = TypedDict(  # noqa: UP013
    "_HookSettings",
    {
        "key_field": "str",
    },
    total=False,
)


class HookSettings(_HookSettings):
    """What a hook takes, and where it stores it.

    Optional keys:
        key_field: The member or JSON Pointer that holds a record's key. An event that lacks it is stored with no key.
    """

    topic: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    sender: str
    """`github`, `stripe`, `shopify`, `slack`, or `standard` for Standard Webhooks."""
    secret: str
    """The secret that the sender signs with. It is never shown again."""


_HotKey = TypedDict(  # noqa: UP013
    "_HotKey",
    {
        "key": "str",
        "key_base64": "str",
    },
    total=False,
)


class HotKey(_HotKey):
    """A frequent key, as `key` or, if it is not text, as `key_base64`.

    Optional keys:
        key
        key_base64
    """

    partition: int
    share: float
    """Its share of the sample, from 0 to 1."""


class IngestResult(TypedDict):
    """What an ingest stored."""

    count: int
    """The number of records."""
    partitions: list[IngestedRange]
    duplicate: bool
    """The request repeated an earlier one, whose offsets these are."""
    warnings: list[str]
    """What was skipped or assumed."""


class IngestedRange(TypedDict):
    """The offsets that one partition's share received, both ends included."""

    partition: int
    first_offset: int
    last_offset: int


_ListedHeader = TypedDict(  # noqa: UP013
    "_ListedHeader",
    {
        "name": "str",
        "name_base64": "str",
        "value": "str",
        "value_base64": "str",
    },
    total=False,
)


class ListedHeader(_ListedHeader):
    """A header with neither `value` nor `value_base64` is null. The `_base64` forms are for bytes that are not UTF-8.

    Optional keys:
        name
        name_base64
        value
        value_base64
    """


_NackRequest = TypedDict(  # noqa: UP013
    "_NackRequest",
    {
        "dead": "bool",
        "delay": "str",
        "error": "str",
    },
    total=False,
)


class NackRequest(_NackRequest):
    """Records whose attempt failed.

    Optional keys:
        dead: Give up now.
        delay: Replaces the backoff, up to `365d`.
        error: Why. A dead letter has the first 1,024 bytes as `brock-error`.
    """

    receipts: list[str]
    """Up to 1,000 receipts of this queue. One that is malformed or another queue's makes the whole request a 400."""


_Node = TypedDict(  # noqa: UP013
    "_Node",
    {
        "version": "str",
    },
    total=False,
)


class Node(_Node):
    """A node of the cluster.

    Optional keys:
        version: Its version of Brock, if it has told the answering node.
    """

    id: int
    url: str
    """Where it serves this API."""
    state: str
    """`up`, `down` or `leaving`. New states may appear."""


class OffsetList(TypedDict):
    """A group's positions."""

    offsets: list[CommittedOffset]


class OpenTransaction(TypedDict):
    """A transaction of a Kafka client that has not ended in all of its partitions and groups."""

    id: str
    """The transactional id."""
    state: str
    """`open`, or once it is decided, `committing` or `aborting`."""
    producer_id: str
    """Kafka's number, as text, since it is too large for JavaScript."""
    producer_epoch: int
    started_at: str
    """RFC 3339, in UTC, to the millisecond."""
    timeout: str
    """A number and a unit, such as `500ms`, `30s`, `1h30m`, `7d` or `7y` (of 365 days). Only `0` needs no unit. Answers
    use the largest of d, h, m, s and ms that divides the duration."""
    partitions: list[TopicPartition]
    """Those of topics that the token may use."""
    groups: list[str]
    """The groups that it commits to, and that the token may use."""


class OpenTransactionList(TypedDict):
    """One page of open transactions."""

    transactions: list[OpenTransaction]
    has_more: bool
    """If true, ask again with the last id as `after`."""


class PartitionLoad(TypedDict):
    """How much one partition holds and receives."""

    partition: int
    depth: int
    records_per_second: float


_PartitionPage = TypedDict(  # noqa: UP013
    "_PartitionPage",
    {
        "scanned": "int",
        "until_offset": "int",
    },
    total=False,
)


class PartitionPage(_PartitionPage):
    """Records of one partition.

    Optional keys:
        scanned: With a filter, how many records the read looked at.
        until_offset: Where the read ends, if it was given an end. Send it with the next request.
    """

    records: list[Record]
    next_offset: int
    """The `offset` for the next request. It steps over gaps that compaction left."""
    log_start_offset: int
    log_end_offset: int
    caught_up: bool
    """The read reached the partition's end, or `until_offset`."""


_PartitionState = TypedDict(  # noqa: UP013
    "_PartitionState",
    {
        "leader": "int",
    },
    total=False,
)


class PartitionState(_PartitionState):
    """A partition's bounds and replicas.

    Optional keys:
        leader: The leading node. Left out while there is none.
    """

    partition: int
    log_start_offset: int
    """The first offset that can be read."""
    log_end_offset: int
    """The next offset to be written, or the first of an open Kafka transaction."""
    message_count: int
    """End minus start, also called depth. After compaction or Kafka transactions it is an upper bound."""
    size_bytes: int
    """The bytes of keys, values and headers held."""
    replicas: list[int]
    """The nodes that hold a replica."""
    in_sync: list[int]
    """The nodes whose replica is up to date."""


_PollRequest = TypedDict(  # noqa: UP013
    "_PollRequest",
    {
        "clock": "str",
        "commit": "bool",
        "cursor": "str",
        "encoding": "str",
        "from": "str",
        "limit": "int",
        "max_bytes": "int",
        "processing_timeout": "str",
        "session_timeout": "str",
        "wait": "str",
    },
    total=False,
)


class PollRequest(_PollRequest):
    """What to read, and what to commit first.

    Optional keys:
        clock: `record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil.
        commit: Commit `cursor` before reading on.
        cursor: The cursor of the last poll.
        encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`.
        from: A Position for partitions with no commit, fixed when the group first subscribes to the topic. The default is `earliest`. Partitions added later are read from their start.
        limit: The most records to return.
        max_bytes: The most record bytes to return.
        processing_timeout: How long the member may hold a partition that must move. The default is `5m`.
        session_timeout: How long the member may be silent before it is removed, from `1s` to `1h`. The default is `30s`.
        wait: How long to wait for a first record, up to `5m`. An open wait counts as being alive.
    """

    topics: list[str]
    """Up to 100 topics."""


class PollResult(TypedDict):
    """The records of one poll."""

    records: list[Record]
    cursor: str
    """Stands for this poll in the next poll, a commit, a heartbeat or a transaction."""
    assignment: list[TopicPartition]
    """The partitions that the member reads."""
    skipped: list[SkippedRange]
    """Records that retention removed before the group read them."""


_Problem = TypedDict(  # noqa: UP013
    "_Problem",
    {
        "cursor": "str",
        "from_offset": "int",
        "key_offset": "int",
        "log_end_offset": "int",
        "log_start_offset": "int",
        "partition": "int",
        "to_offset": "int",
    },
    total=False,
)


class Problem(_Problem):
    """An RFC 9457 problem.

    Optional keys:
        cursor: With `offset_expired` on a topic-wide read, a cursor that goes on past the loss.
        from_offset: With `data_corrupt`, the first damaged offset.
        key_offset: With `key_conflict`, the offset of the key's newest record, or -1 if it has none or that is a tombstone.
        log_end_offset: The partition's next offset to be written.
        log_start_offset: The partition's first offset.
        partition: The partition concerned.
        to_offset: With `data_corrupt`, the first offset after the damage.
    """

    title: str
    """A short name for the kind of failure."""
    status: int
    """The HTTP status."""
    code: str
    """The stable name to act on. New codes may appear."""
    retriable: bool
    """Whether the same request may succeed later."""
    detail: str
    """What was wrong, where, and what to do."""


class ProduceRequest(TypedDict):
    """Records to store."""

    records: list[RecordInput]


class ProduceResult(TypedDict):
    """Where the records were stored."""

    records: list[RecordPlace]
    """In request order."""
    duplicate: bool
    """The request repeated an earlier one, whose offsets these are."""


_Push = TypedDict(  # noqa: UP013
    "_Push",
    {
        "header_names": "list[str]",
        "secret": "str",
    },
    total=False,
)


class Push(_Push):
    """Where a queue pushes its records (see PushSettings).

    Optional keys:
        header_names
        secret: The signing secret, only in the answer that made it.
    """

    url: str
    """Only `admin` sees its path."""
    concurrency: int
    timeout: str


_PushSettings = TypedDict(  # noqa: UP013
    "_PushSettings",
    {
        "concurrency": "int",
        "headers": "dict[str, str]",
        "rotate_secret": "bool",
        "timeout": "str",
        "url": "str",
    },
    total=False,
)


class PushSettings(_PushSettings):
    """Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.

    Optional keys:
        concurrency: The most requests that are open at once. The default is 16.
        headers: Sent with each request, but not `Host` or `webhook-*`. They replace all earlier ones, and their values are never shown again.
        rotate_secret: Make a new secret. The old one also signs for a day.
        timeout: How long the endpoint has to answer. The default is `15s`.
        url: Where to send. The server's `--push-allow` must list its host.
    """


_Queue = TypedDict(  # noqa: UP013
    "_Queue",
    {
        "last_error": "str",
        "match": "Any",
        "push": "Push",
    },
    total=False,
)


_QueueFrom = TypedDict("_QueueFrom", {"from": "str"})


class Queue(_QueueFrom, _Queue):
    """A queue, with its settings (see QueueSettings) and counts.

    Optional keys:
        last_error: What holds the queue up, such as a failing push, a refused dead letter or a deleted topic.
        match: What a value must contain.
        push: Where a queue pushes its records (see PushSettings).
    """

    name: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    topic: str
    ordered: bool
    lease: str
    max_attempts: int
    backoff: str
    max_backoff: str
    dead_letter_topic: str
    paused: bool
    waiting: int
    """Records that wait for a worker or for their key. Those that the queue has not read yet count here, though they may prove delayed or not match."""
    leased: int
    """Records that workers have."""
    delayed: int
    """Records that wait for a backoff or their `brock-deliver-at`."""
    dead: int
    """Dead letters written since the last redrive."""
    expired: int
    """Records that retention took before they were acknowledged."""
    oldest_seconds: float
    """For how long the oldest record that is ready or leased has been so, or 0."""


class QueueList(TypedDict):
    """One page of queues."""

    queues: list[Queue]
    has_more: bool
    """If true, ask again with the last name as `after`."""


_QueueRecord = TypedDict(  # noqa: UP013
    "_QueueRecord",
    {
        "header_list": "list[ListedHeader]",
        "headers": "dict[str, str]",
        "key": "str",
        "key_base64": "str",
        "tombstone": "bool",
        "value": "Any",
        "value_base64": "str",
    },
    total=False,
)


class QueueRecord(_QueueRecord):
    """A Record, with its lease.

    Optional keys:
        header_list: All of a record's headers, in order. It is present where `headers` cannot hold them, and in a produce it wins over `headers`.
        headers: Up to 128 strings by name. They keep their order and case.
        key
        key_base64
        tombstone
        value: Any JSON but `null`. It keeps its digits, member order and escapes, and loses only the whitespace between tokens.
        value_base64
    """

    topic: str
    partition: int
    offset: int
    timestamp: str
    """RFC 3339, in UTC, to the millisecond."""
    receipt: str
    """Names this delivery to ack, nack and extend."""
    attempt: int
    """Counts from 1."""


_QueueSettings = TypedDict(  # noqa: UP013
    "_QueueSettings",
    {
        "backoff": "str",
        "dead_letter_topic": "str",
        "from": "str",
        "lease": "str",
        "match": "Any",
        "max_attempts": "int",
        "max_backoff": "str",
        "ordered": "bool",
        "paused": "bool",
        "push": "PushSettings",
        "topic": "str",
    },
    total=False,
)


class QueueSettings(_QueueSettings):
    """Settings to create a queue with, or to change. The defaults apply at creation.

    Optional keys:
        backoff: The wait after a first nack or failed push, which then doubles, with jitter. The default is `1s`.
        dead_letter_topic: Where a record goes after its last attempt. It is created if it is missing. The default is the queue's name and `.dead`.
        from: The Position at which the queue starts. The default is `earliest`.
        lease: How long a worker has a record, from `1s` to `12h`. The default is `30s`.
        match: Only JSON values that contain this JSON, as PostgreSQL's `@>`; other records are passed over. `{}` means none.
        max_attempts: From 1 to 10,000. A nack or a lapsed lease is a failed attempt. The default is 10.
        max_backoff: The longest such wait. The default is `10m`.
        ordered: A key has one record out at a time, in its partition's order, through retries and delays too. A dead letter frees the key.
        paused: A paused queue hands out nothing.
        push: Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.
        topic: The topic whose records the queue hands out.
    """


class ReceiptResult(TypedDict):
    """The outcome of an ack, nack or extend."""

    stale: list[str]
    """Receipts that changed nothing, since their record has gone to another worker or to the dead letters."""


_ReceiveRequest = TypedDict(  # noqa: UP013
    "_ReceiveRequest",
    {
        "ack": "list[str]",
        "encoding": "str",
        "lease": "str",
        "limit": "int",
        "wait": "str",
    },
    total=False,
)


class ReceiveRequest(_ReceiveRequest):
    """How much to take, and what to acknowledge first.

    Optional keys:
        ack: Up to 1,000 receipts to acknowledge first, which saves a request.
        encoding: With `base64`, every key and value comes as `key_base64` and `value_base64`.
        lease: Replaces the queue's `lease` for these records.
        limit: The most records to return, from 1 (the default) to 1,000.
        wait: How long to wait for a first record, up to `5m`.
    """


_ReceiveResult = TypedDict(  # noqa: UP013
    "_ReceiveResult",
    {
        "stale": "list[str]",
    },
    total=False,
)


class ReceiveResult(_ReceiveResult):
    """Leased records.

    Optional keys:
        stale: As in ReceiptResult, if the request had `ack`.
    """

    records: list[QueueRecord]


_Record = TypedDict(  # noqa: UP013
    "_Record",
    {
        "header_list": "list[ListedHeader]",
        "headers": "dict[str, str]",
        "key": "str",
        "key_base64": "str",
        "tombstone": "bool",
        "value": "Any",
        "value_base64": "str",
    },
    total=False,
)


class Record(_Record):
    """A stored record, in the fields that it was produced with. It has one of `value`, `value_base64` and `tombstone`.

    Optional keys:
        header_list: All of a record's headers, in order. It is present where `headers` cannot hold them, and in a produce it wins over `headers`.
        headers: Up to 128 strings by name. They keep their order and case.
        key
        key_base64
        tombstone
        value: Any JSON but `null`. It keeps its digits, member order and escapes, and loses only the whitespace between tokens.
        value_base64
    """

    topic: str
    partition: int
    offset: int
    timestamp: str
    """RFC 3339, in UTC, to the millisecond."""


_RecordInput = TypedDict(  # noqa: UP013
    "_RecordInput",
    {
        "header_list": "list[ListedHeader]",
        "headers": "dict[str, str]",
        "key": "str",
        "key_base64": "str",
        "offset": "int",
        "partition": "int",
        "timestamp": "Any",
        "tombstone": "bool",
        "topic": "str",
        "value": "Any",
        "value_base64": "str",
    },
    total=False,
)


class RecordInput(_RecordInput):
    """A record to store. It needs exactly one of `value`, `value_base64` and `tombstone`, and at most one of `key` and `key_base64`.

    Optional keys:
        header_list: All of a record's headers, in order. It is present where `headers` cannot hold them, and in a produce it wins over `headers`.
        headers: Up to 128 strings by name. They keep their order and case.
        key: Hashed as its UTF-8 bytes. A JSON number is taken as its text. The empty string is a key; absent or `null` is none.
        key_base64: A key of any bytes.
        offset: Marks a fetched record that is being produced again. It, `topic` and `partition` are then ignored.
        partition: Wins over the key.
        timestamp: An RFC 3339 time, or an integer of milliseconds since 1970 (at least 10^11). The default is the server's clock.
        tombstone: Deletes the key from a compacted topic.
        topic: Ignored where `offset` is present.
        value: Any JSON but `null`. It keeps its digits, member order and escapes, and loses only the whitespace between tokens.
        value_base64: A value of any bytes.
    """


class RecordPlace(TypedDict):
    """Where a record was stored."""

    partition: int
    offset: int


class RedriveResult(TypedDict):
    """The outcome of a redrive."""

    count: int
    """The letters that are waiting again."""


_ResetRequest = TypedDict(  # noqa: UP013
    "_ResetRequest",
    {
        "clock": "str",
        "dry_run": "bool",
        "offsets": "list[CommittedOffset]",
        "to": "str",
        "topic": "str",
    },
    total=False,
)


class ResetRequest(_ResetRequest):
    """Either `topic` and `to`, or `offsets`.

    Optional keys:
        clock: `record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil.
        dry_run: Answer with the offsets, and change nothing.
        offsets
        to: `earliest`, `latest`, a time, or a negative duration such as `-15m`. A time is RFC 3339 (a space may stand for `T`
            or `+`). Its seconds or its whole time of day may be left out, and with no zone it is UTC. It means the lowest offset
            whose timestamp is at or after it, or else the end. A position becomes offsets once, during the request.
        topic
    """


_Skew = TypedDict(  # noqa: UP013
    "_Skew",
    {
        "hot_partition": "int",
    },
    total=False,
)


class Skew(_Skew):
    """How unevenly a topic's records are spread.

    Optional keys:
        hot_partition: The partition that stands out, if one does.
    """

    max_depth: int
    """The depth of the deepest partition."""
    avg_depth: float
    ratio: float
    """`max_depth` divided by `avg_depth`."""
    skewed: bool
    """The ratio is above 2, in a topic of at least 100 records."""


_SkewReport = TypedDict(  # noqa: UP013
    "_SkewReport",
    {
        "hot_partition": "int",
    },
    total=False,
)


class SkewReport(_SkewReport):
    """The fields of Skew, and what a sample of the newest records shows.

    Optional keys:
        hot_partition
    """

    max_depth: int
    avg_depth: float
    ratio: float
    skewed: bool
    partitions: list[PartitionLoad]
    hot_keys: list[HotKey]
    """The most frequent keys, largest share first."""
    distinct_keys: int
    """An estimate."""
    keyless_share: float
    """The share of sampled records with no key, from 0 to 1."""
    cause: str
    """`none`, `hot_key`, `few_keys`, `explicit_partition` or `added_partitions`. New causes may appear."""
    advice: str
    """What to do, in a sentence."""


class SkippedRange(TypedDict):
    """Offsets that were lost to retention."""

    topic: str
    partition: int
    from_offset: int
    """The first offset lost."""
    to_offset: int
    """The first offset that is still there."""


_Token = TypedDict(  # noqa: UP013
    "_Token",
    {
        "created_at": "str",
        "token": "str",
    },
    total=False,
)


class Token(_Token):
    """A bearer token.

    Optional keys:
        created_at: RFC 3339, in UTC, to the millisecond.
        token: The secret. Present only when the token is created.
    """

    name: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    grants: list[Grant]


class TokenList(TypedDict):
    """All tokens."""

    tokens: list[Token]


class TokenRequest(TypedDict):
    """A token to create."""

    name: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    grants: list[Grant]


_Topic = TypedDict(  # noqa: UP013
    "_Topic",
    {
        "offline_partitions": "int",
        "partition_states": "list[PartitionState]",
        "schema": "Any",
        "under_replicated_partitions": "int",
        "warnings": "list[str]",
    },
    total=False,
)


class Topic(_Topic):
    """A topic, with its settings (see TopicSettings) and totals.

    Optional keys:
        offline_partitions: How many of its partitions have no leader, if any have none.
        partition_states: Left out of lists.
        schema: The JSON Schema that new values must meet, if it has one.
        under_replicated_partitions: How many of its partitions have a leader and a replica that is not in sync, if any do.
        warnings: Consequences of creating or changing the topic that are easy to miss.
    """

    name: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    id: str
    """Tells this topic from earlier and later ones of the same name."""
    partitions: int
    replication_factor: int
    partitioner: str
    retention_time: str
    retention_bytes: int
    compact: bool
    tombstone_retention: str
    dedupe_window: str
    max_record_bytes: int
    index_keys: bool
    message_count: int
    """The sum over its partitions."""
    size_bytes: int
    """The sum over its partitions."""
    skew: Skew
    """How unevenly a topic's records are spread."""


class TopicList(TypedDict):
    """One page of topics."""

    topics: list[Topic]
    has_more: bool
    """If true, ask again with the last name as `after`."""


_TopicPage = TypedDict(  # noqa: UP013
    "_TopicPage",
    {
        "scanned": "int",
        "unavailable": "list[int]",
    },
    total=False,
)


class TopicPage(_TopicPage):
    """Records of a whole topic.

    Optional keys:
        scanned: With a filter, how many records the read looked at.
        unavailable: Partitions that have no leader and were not read.
    """

    records: list[Record]
    cursor: str
    """An opaque, URL-safe string for the next request."""
    caught_up: bool
    """The read reached the end of every partition, or its `until`."""


class TopicPartition(TypedDict):
    """One partition of a topic."""

    topic: str
    partition: int


class TopicPlaces(TypedDict):
    """Where one topic's records were stored."""

    topic: str
    records: list[RecordPlace]


class TopicRecords(TypedDict):
    """Records for one topic."""

    topic: str
    """Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters."""
    records: list[RecordInput]


_TopicSettings = TypedDict(  # noqa: UP013
    "_TopicSettings",
    {
        "compact": "bool",
        "dedupe_window": "str",
        "index_keys": "bool",
        "max_record_bytes": "int",
        "partitioner": "str",
        "partitions": "int",
        "replication_factor": "int",
        "retention_bytes": "int",
        "retention_time": "str",
        "schema": "Any",
        "tombstone_retention": "str",
    },
    total=False,
)


class TopicSettings(_TopicSettings):
    """Settings to create a topic with, or to change. The defaults apply at creation.

    Optional keys:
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


class TransactionCommit(TypedDict):
    """The poll that a transaction commits."""

    group: str
    """The group's name."""
    cursor: str


_TransactionRequest = TypedDict(  # noqa: UP013
    "_TransactionRequest",
    {
        "commit": "TransactionCommit",
        "produce": "list[TopicRecords]",
    },
    total=False,
)


class TransactionRequest(_TransactionRequest):
    """Records and a commit that belong together.

    Optional keys:
        commit: The poll that a transaction commits.
        produce: Up to 100 topics. May be empty.
    """


class TransactionResult(TypedDict):
    """What a transaction stored and committed."""

    produce: list[TopicPlaces]
    """In request order."""
    offsets: list[CommittedOffset]
    duplicate: bool
    """The request repeated an earlier one, whose result this is."""
