// Code generated from openapi.yaml by "make generate". DO NOT EDIT.

package brock

import (
	"encoding/json"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// Topic A topic, with its settings (see TopicSettings) and totals.
type Topic struct {
	// Name Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
	//
	// Example: orders
	Name string `json:"name"`
	// ID Tells this topic from earlier and later ones of the same name.
	ID                 string `json:"id"`
	Partitions         int    `json:"partitions"`
	ReplicationFactor  int    `json:"replication_factor"`
	Partitioner        string `json:"partitioner"`
	RetentionTime      string `json:"retention_time"`
	RetentionBytes     int64  `json:"retention_bytes"`
	Compact            bool   `json:"compact"`
	TombstoneRetention string `json:"tombstone_retention"`
	DedupeWindow       string `json:"dedupe_window"`
	MaxRecordBytes     int64  `json:"max_record_bytes"`
	// MessageCount The sum over its partitions.
	MessageCount int64 `json:"message_count"`
	// SizeBytes The sum over its partitions.
	SizeBytes int64 `json:"size_bytes"`
	// Skew How unevenly a topic's records are spread.
	//
	// Example: {"avg_depth":635,"hot_partition":4,"max_depth":1600,"ratio":2.52,"skewed":true}
	Skew Skew `json:"skew"`
	// PartitionStates Left out of lists.
	PartitionStates []PartitionState `json:"partition_states,omitempty"`
	// Warnings Consequences of creating or changing the topic that are easy to miss.
	Warnings []string `json:"warnings,omitempty"`
	// OfflinePartitions How many of its partitions have no leader, if any have none.
	OfflinePartitions *int `json:"offline_partitions,omitempty"`
	// UnderReplicatedPartitions How many of its partitions have a leader and a replica that is not in sync, if any do.
	UnderReplicatedPartitions *int `json:"under_replicated_partitions,omitempty"`
	IndexKeys                 bool `json:"index_keys"`
	// Schema The JSON Schema that new values must meet, if it has one.
	Schema *json.RawMessage `json:"schema,omitempty"`
}

// TopicSettings Settings to create a topic with, or to change. The defaults apply at creation.
//
// Example: {"partitions":6,"retention_time":"30d"}
type TopicSettings struct {
	// Compact Keep at least the newest record of each key. Records then need a key, and go only to its partition.
	Compact *bool `json:"compact,omitempty"`
	// DedupeWindow How long an `Idempotency-Key` is remembered, up to `30d`. The default is `10m`.
	DedupeWindow *string `json:"dedupe_window,omitempty"`
	// IndexKeys Make a read by key cost what the key has, and not what the topic has. Records then need a key, and go only to its partition.
	IndexKeys *bool `json:"index_keys,omitempty"`
	// MaxRecordBytes The largest key, value and headers together, up to 8 MiB. The default is 1 MiB.
	MaxRecordBytes *int64 `json:"max_record_bytes,omitempty"`
	// Partitioner `murmur2` (the default) places keys as Kafka's Java client does, and `crc32` as librdkafka does.
	Partitioner *string `json:"partitioner,omitempty"`
	// Partitions From 1 (the default) to 1,024.
	Partitions *int `json:"partitions,omitempty"`
	// ReplicationFactor At most the number of nodes. The default is 3, or the number of nodes if that is lower.
	ReplicationFactor *int `json:"replication_factor,omitempty"`
	// RetentionBytes The `size_bytes` to keep in each partition, oldest records going first. The default, -1, sets no limit.
	RetentionBytes *int64 `json:"retention_bytes,omitempty"`
	// RetentionTime A duration or `forever`, counted from when the server stored a record. The default is `7d`, or `forever` with `compact` or `index_keys`.
	RetentionTime *string `json:"retention_time,omitempty"`
	// Schema A JSON Schema (2020-12, or the draft that it names) that every new value must meet. Tombstones pass, and other
	// bytes fail. A `$ref` never fetches anything. `{}` means none.
	Schema *json.RawMessage `json:"schema,omitempty"`
	// TombstoneRetention How long a compacted topic keeps a tombstone; a slower reader can miss a deletion. The default is `1d`.
	TombstoneRetention *string `json:"tombstone_retention,omitempty"`
}

// SkewReport The fields of Skew, and what a sample of the newest records shows.
type SkewReport struct {
	MaxDepth     int64           `json:"max_depth"`
	AvgDepth     float64         `json:"avg_depth"`
	Ratio        float64         `json:"ratio"`
	Skewed       bool            `json:"skewed"`
	HotPartition *int            `json:"hot_partition,omitempty"`
	Partitions   []PartitionLoad `json:"partitions"`
	// HotKeys The most frequent keys, largest share first.
	HotKeys []HotKey `json:"hot_keys"`
	// DistinctKeys An estimate.
	DistinctKeys int64 `json:"distinct_keys"`
	// KeylessShare The share of sampled records with no key, from 0 to 1.
	KeylessShare float64 `json:"keyless_share"`
	// Cause `none`, `hot_key`, `few_keys`, `explicit_partition` or `added_partitions`. New causes may appear.
	Cause string `json:"cause"`
	// Advice What to do, in a sentence.
	Advice string `json:"advice"`
}

// ProduceResult Where the records were stored.
//
// Example: {"duplicate":false,"records":[{"offset":17,"partition":4}]}
type ProduceResult struct {
	// Duplicate The request repeated an earlier one, whose offsets these are.
	Duplicate bool `json:"duplicate"`
	// Records In request order.
	Records []RecordPlace `json:"records"`
}

// IngestParams defines parameters for Ingest.
type IngestParams struct {
	// Format Overrides `Content-Type`.
	Format *IngestFormat `form:"format,omitempty" json:"format,omitempty"`
	// Split Set to false to keep a top-level JSON array as one record.
	Split *bool `form:"split,omitempty" json:"split,omitempty"`
	// Key One key for all records.
	Key *string `form:"key,omitempty" json:"key,omitempty"`
	// KeyField The column, member or JSON Pointer that holds each record's key. Several, separated by commas, are joined by
	// `:`, with `\` escaping any `:` or `\` in a part. A row that lacks the field is a 400. An empty or null one
	// makes its record keyless, with a warning. With `format=raw` the body must be JSON or a form.
	KeyField *string `form:"key_field,omitempty" json:"key_field,omitempty"`
	// TimestampField The column, member or JSON Pointer that holds each record's timestamp.
	TimestampField *string `form:"timestamp_field,omitempty" json:"timestamp_field,omitempty"`
	// TimestampUnit The unit of numeric timestamps, which cannot be read without it.
	TimestampUnit *TimestampUnit `form:"timestamp_unit,omitempty" json:"timestamp_unit,omitempty"`
	// DateOrder How to read a date such as 03/04/2026 or 03.04.26, `dmy`, `mdy` or `ymd`. Without it, such a date is a 400.
	DateOrder *string `form:"date_order,omitempty" json:"date_order,omitempty"`
	// Timezone The zone of times that state none. The default is UTC.
	Timezone *string `form:"timezone,omitempty" json:"timezone,omitempty"`
	// Partition One partition for all records.
	Partition *int `form:"partition,omitempty" json:"partition,omitempty"`
	// KeepHeaders Request headers to copy into each record, separated by commas. `ce-*` is a prefix. Credentials are never copied.
	KeepHeaders *string `form:"keep_headers,omitempty" json:"keep_headers,omitempty"`
	// IdempotencyHeader The request header that serves as `Idempotency-Key`.
	IdempotencyHeader *string `form:"idempotency_header,omitempty" json:"idempotency_header,omitempty"`
	// Charset The encoding of text that is neither UTF-8 nor marked as UTF-16.
	Charset *string `form:"charset,omitempty" json:"charset,omitempty"`
	// Delimiter The CSV separator. By default it is detected.
	Delimiter *string `form:"delimiter,omitempty" json:"delimiter,omitempty"`
	// Columns The column names, separated by commas, of a CSV body that has no header row.
	Columns *string `form:"columns,omitempty" json:"columns,omitempty"`
	// SkipRows How many leading rows of text to leave out.
	SkipRows *int `form:"skip_rows,omitempty" json:"skip_rows,omitempty"`
	// AllowEmpty Accept a body with no records, which is otherwise a 400.
	AllowEmpty *bool `form:"allow_empty,omitempty" json:"allow_empty,omitempty"`
	// KeyFallback The fields to use where `key_field` is missing, null or empty: as many as it has, or several such sets, which
	// are tried in turn.
	KeyFallback *string `form:"key_fallback,omitempty" json:"key_fallback,omitempty"`
	// KeyOptional Store a record that lacks `key_field` as keyless, with a warning.
	KeyOptional *bool `form:"key_optional,omitempty" json:"key_optional,omitempty"`
	// IdempotencyField For a body of one record, the member or JSON Pointer that holds its delivery id. A repeat has the same token, id
	// and key, whatever else differs. It replaces `Idempotency-Key`.
	IdempotencyField *string `form:"idempotency_field,omitempty" json:"idempotency_field,omitempty"`
	// InvalidText What to do with bytes that are not text, `refuse` (the default) or `replace` with U+FFFD and a warning.
	InvalidText *string `form:"invalid_text,omitempty" json:"invalid_text,omitempty"`
	// AccessToken The bearer token, for senders that cannot set a header. Only event streams and `ingest` take it. It is never logged or traced.
	AccessToken *string `form:"access_token,omitempty" json:"access_token,omitempty"`
	// IdempotencyKey Makes a write safe to repeat. Within the topic's `dedupe_window`, the same token, route, query and decompressed
	// body store nothing more, and get the first offsets with `duplicate` set. This holds for concurrent repeats, and
	// across restarts, failovers and added partitions. After `outcome_unknown`, a repeat stores whatever is missing.
	//
	// A different request under the same key is never taken for a repeat. It gets 409 `idempotency_conflict` if it
	// shares a partition with the first, and may be stored if it does not.
	IdempotencyKey *string `json:"Idempotency-Key,omitempty"`
}

// IngestResult What an ingest stored.
//
// Example: {"count":3,"duplicate":false,"partitions":[{"first_offset":5,"last_offset":7,"partition":0}],"warnings":[]}
type IngestResult struct {
	// Count The number of records.
	Count      int64           `json:"count"`
	Partitions []IngestedRange `json:"partitions"`
	// Duplicate The request repeated an earlier one, whose offsets these are.
	Duplicate bool `json:"duplicate"`
	// Warnings What was skipped or assumed.
	Warnings []string `json:"warnings"`
}

// Group A consumer group.
type Group struct {
	// Name Any text, if a Kafka client made the group.
	Name string `json:"name"`
	// State `empty`, `stable` or `rebalancing`. New states may appear.
	State string `json:"state"`
	// Lag The sum over its partitions that are available.
	Lag        int64            `json:"lag"`
	Members    []GroupMember    `json:"members"`
	Partitions []GroupPartition `json:"partitions"`
	// UnavailablePartitions How many of its partitions are `unavailable`, if any are.
	UnavailablePartitions *int `json:"unavailable_partitions,omitempty"`
	// Kafka True while its members are Kafka clients. It then takes no poll and no reset.
	Kafka *bool `json:"kafka,omitempty"`
}

// TopicPartition One partition of a topic.
//
// Example: {"partition":0,"topic":"orders"}
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
}

// SkippedRange Offsets that were lost to retention.
type SkippedRange struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	// FromOffset The first offset lost.
	FromOffset int64 `json:"from_offset"`
	// ToOffset The first offset that is still there.
	ToOffset int64 `json:"to_offset"`
}

// PollRequest What to read, and what to commit first.
//
// Example: {"topics":["orders"],"wait":"10s"}
type PollRequest struct {
	// Clock `record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil.
	//
	// Example: stored
	Clock *string `json:"clock,omitempty"`
	// Commit Commit `cursor` before reading on.
	Commit *bool `json:"commit,omitempty"`
	// Cursor The cursor of the last poll.
	Cursor *string `json:"cursor,omitempty"`
	// Encoding With `base64`, every key and value comes as `key_base64` and `value_base64`.
	Encoding *string `json:"encoding,omitempty"`
	// From A Position for partitions with no commit, fixed when the group first subscribes to the topic. The default is `earliest`. Partitions added later are read from their start.
	From *string `json:"from,omitempty"`
	// Limit The most records to return.
	Limit *int `json:"limit,omitempty"`
	// MaxBytes The most record bytes to return.
	MaxBytes *int64 `json:"max_bytes,omitempty"`
	// ProcessingTimeout How long the member may hold a partition that must move. The default is `5m`.
	ProcessingTimeout *string `json:"processing_timeout,omitempty"`
	// SessionTimeout How long the member may be silent before it is removed, from `1s` to `1h`. The default is `30s`.
	SessionTimeout *string `json:"session_timeout,omitempty"`
	// Topics Up to 100 topics.
	Topics []string `json:"topics"`
	// Wait How long to wait for a first record, up to `5m`. An open wait counts as being alive.
	Wait *string `json:"wait,omitempty"`
}

// CommitRequest A cursor, offsets, or both.
type CommitRequest struct {
	Cursor  *string           `json:"cursor,omitempty"`
	Offsets []CommittedOffset `json:"offsets,omitempty"`
}

// ResetRequest Either `topic` and `to`, or `offsets`.
//
// Example: {"to":"-15m","topic":"orders"}
type ResetRequest struct {
	// Clock `record` (the default) is the record's timestamp. `stored` is when the server stored it, which no producer can spoil.
	//
	// Example: stored
	Clock *string `json:"clock,omitempty"`
	// DryRun Answer with the offsets, and change nothing.
	DryRun  *bool             `json:"dry_run,omitempty"`
	Offsets []CommittedOffset `json:"offsets,omitempty"`
	// To `earliest`, `latest`, a time, or a negative duration such as `-15m`. A time is RFC 3339 (a space may stand for `T`
	// or `+`). Its seconds or its whole time of day may be left out, and with no zone it is UTC. It means the lowest offset
	// whose timestamp is at or after it, or else the end. A position becomes offsets once, during the request.
	//
	// Example: earliest
	To    *string `json:"to,omitempty"`
	Topic *string `json:"topic,omitempty"`
}

// TransactionCommit The poll that a transaction commits.
type TransactionCommit struct {
	Cursor string `json:"cursor"`
	// Group The group's name.
	//
	// Example: billing
	Group string `json:"group"`
}

// TransactionResult What a transaction stored and committed.
type TransactionResult struct {
	// Duplicate The request repeated an earlier one, whose result this is.
	Duplicate bool              `json:"duplicate"`
	Offsets   []CommittedOffset `json:"offsets"`
	// Produce In request order.
	Produce []TopicPlaces `json:"produce"`
}

// Token A bearer token.
type Token struct {
	// Name Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
	//
	// Example: orders
	Name   string  `json:"name"`
	Grants []Grant `json:"grants"`
	// CreatedAt RFC 3339, in UTC, to the millisecond.
	//
	// Example: 2026-03-04T10:00:00.000Z
	CreatedAt *string `json:"created_at,omitempty"`
	// Token The secret. Present only when the token is created.
	Token *string `json:"token,omitempty"`
}

// Cluster A cluster, as one node sees it.
type Cluster struct {
	ID string `json:"id"`
	// Version The answering node's version of Brock.
	Version string `json:"version"`
	// Self The answering node's id.
	Self  int    `json:"self"`
	Nodes []Node `json:"nodes"`
	// ClusterVersion What the nodes may write and send. It rises by itself once every node runs a release that reads the next one.
	ClusterVersion *int `json:"cluster_version,omitempty"`
}

// Problem An RFC 9457 problem.
//
// Example: {"code":"offset_expired","detail":"offset 3 of orders/0 was removed by retention; the log now starts at 120","log_end_offset":480,"log_start_offset":120,"retriable":false,"status":410,"title":"Offset expired"}
type Problem struct {
	// Title A short name for the kind of failure.
	Title string `json:"title"`
	// Status The HTTP status.
	Status int `json:"status"`
	// Code The stable name to act on. New codes may appear.
	Code string `json:"code"`
	// Retriable Whether the same request may succeed later.
	Retriable bool `json:"retriable"`
	// Detail What was wrong, where, and what to do.
	Detail string `json:"detail"`
	// Partition The partition concerned.
	Partition *int `json:"partition,omitempty"`
	// LogStartOffset The partition's first offset.
	LogStartOffset *int64 `json:"log_start_offset,omitempty"`
	// LogEndOffset The partition's next offset to be written.
	LogEndOffset *int64 `json:"log_end_offset,omitempty"`
	// FromOffset With `data_corrupt`, the first damaged offset.
	FromOffset *int64 `json:"from_offset,omitempty"`
	// ToOffset With `data_corrupt`, the first offset after the damage.
	ToOffset *int64 `json:"to_offset,omitempty"`
	// Cursor With `offset_expired` on a topic-wide read, a cursor that goes on past the loss.
	Cursor *string `json:"cursor,omitempty"`
	// KeyOffset With `key_conflict`, the offset of the key's newest record, or -1 if it has none or that is a tombstone.
	KeyOffset *int64 `json:"key_offset,omitempty"`
}

// OpenTransaction A transaction of a Kafka client that has not ended in all of its partitions and groups.
type OpenTransaction struct {
	// ID The transactional id.
	ID string `json:"id"`
	// State `open`, or once it is decided, `committing` or `aborting`.
	State string `json:"state"`
	// ProducerID Kafka's number, as text, since it is too large for JavaScript.
	ProducerID    string `json:"producer_id"`
	ProducerEpoch int    `json:"producer_epoch"`
	// StartedAt RFC 3339, in UTC, to the millisecond.
	//
	// Example: 2026-03-04T10:00:00.000Z
	StartedAt string `json:"started_at"`
	// Timeout A number and a unit, such as `500ms`, `30s`, `1h30m`, `7d` or `7y` (of 365 days). Only `0` needs no unit. Answers
	// use the largest of d, h, m, s and ms that divides the duration.
	//
	// Example: 30s
	Timeout string `json:"timeout"`
	// Partitions Those of topics that the token may use.
	Partitions []TopicPartition `json:"partitions"`
	// Groups The groups that it commits to, and that the token may use.
	Groups []string `json:"groups"`
}

// Hook A hook, without its secret.
type Hook struct {
	// Name Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
	//
	// Example: orders
	Name string `json:"name"`
	// Topic Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
	//
	// Example: orders
	Topic    string  `json:"topic"`
	Sender   string  `json:"sender"`
	KeyField *string `json:"key_field,omitempty"`
	// OldSecretUntil While the secret before this one still verifies, the time at which that ends.
	OldSecretUntil *string `json:"old_secret_until,omitempty"`
}

// HookSettings What a hook takes, and where it stores it.
//
// Example: {"key_field":"/repository/id","secret":"change-me","sender":"github","topic":"orders"}
type HookSettings struct {
	// Topic Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
	//
	// Example: orders
	Topic string `json:"topic"`
	// Sender `github`, `stripe`, `shopify`, `slack`, or `standard` for Standard Webhooks.
	Sender string `json:"sender"`
	// Secret The secret that the sender signs with. It is never shown again.
	Secret string `json:"secret"`
	// KeyField The member or JSON Pointer that holds a record's key. An event that lacks it is stored with no key.
	KeyField *string `json:"key_field,omitempty"`
}

// Queue A queue, with its settings (see QueueSettings) and counts.
type Queue struct {
	// Name Letters, digits, `.`, `_` and `-`, but not `.` or `..` alone. Case matters.
	//
	// Example: orders
	Name    string `json:"name"`
	Topic   string `json:"topic"`
	From    string `json:"from"`
	Ordered bool   `json:"ordered"`
	// Match What a value must contain.
	Match           json.RawMessage `json:"match,omitempty"`
	Lease           string          `json:"lease"`
	MaxAttempts     int             `json:"max_attempts"`
	Backoff         string          `json:"backoff"`
	MaxBackoff      string          `json:"max_backoff"`
	DeadLetterTopic string          `json:"dead_letter_topic"`
	Paused          bool            `json:"paused"`
	// Push Where a queue pushes its records (see PushSettings).
	Push *Push `json:"push,omitempty"`
	// Waiting Records that wait for a worker or for their key. Those that the queue has not read yet count here, though they may prove delayed or not match.
	Waiting int64 `json:"waiting"`
	// Leased Records that workers have.
	Leased int64 `json:"leased"`
	// Delayed Records that wait for a backoff or their `brock-deliver-at`.
	Delayed int64 `json:"delayed"`
	// Dead Dead letters written since the last redrive.
	Dead int64 `json:"dead"`
	// Expired Records that retention took before they were acknowledged.
	Expired int64 `json:"expired"`
	// OldestSeconds For how long the oldest record that is ready or leased has been so, or 0.
	OldestSeconds float64 `json:"oldest_seconds"`
	// LastError What holds the queue up, such as a failing push, a refused dead letter or a deleted topic.
	LastError *string `json:"last_error,omitempty"`
}

// QueueSettings Settings to create a queue with, or to change. The defaults apply at creation.
//
// Example: {"topic":"orders"}
type QueueSettings struct {
	// Backoff The wait after a first nack or failed push, which then doubles, with jitter. The default is `1s`.
	Backoff *string `json:"backoff,omitempty"`
	// DeadLetterTopic Where a record goes after its last attempt. It is created if it is missing. The default is the queue's name and `.dead`.
	DeadLetterTopic *string `json:"dead_letter_topic,omitempty"`
	// From The Position at which the queue starts. The default is `earliest`.
	From *string `json:"from,omitempty"`
	// Lease How long a worker has a record, from `1s` to `12h`. The default is `30s`.
	Lease *string `json:"lease,omitempty"`
	// Match Only JSON values that contain this JSON, as PostgreSQL's `@>`; other records are passed over. `{}` means none.
	Match json.RawMessage `json:"match,omitempty"`
	// MaxAttempts From 1 to 10,000. A nack or a lapsed lease is a failed attempt. The default is 10.
	MaxAttempts *int `json:"max_attempts,omitempty"`
	// MaxBackoff The longest such wait. The default is `10m`.
	MaxBackoff *string `json:"max_backoff,omitempty"`
	// Ordered A key has one record out at a time, in its partition's order, through retries and delays too. A dead letter frees the key.
	Ordered *bool `json:"ordered,omitempty"`
	// Paused A paused queue hands out nothing.
	Paused *bool `json:"paused,omitempty"`
	// Push Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.
	Push *PushSettings `json:"push,omitempty"`
	// Topic The topic whose records the queue hands out.
	Topic *string `json:"topic,omitempty"`
}

// Skew How unevenly a topic's records are spread.
//
// Example: {"avg_depth":635,"hot_partition":4,"max_depth":1600,"ratio":2.52,"skewed":true}
type Skew struct {
	// MaxDepth The depth of the deepest partition.
	MaxDepth int64   `json:"max_depth"`
	AvgDepth float64 `json:"avg_depth"`
	// Ratio `max_depth` divided by `avg_depth`.
	Ratio float64 `json:"ratio"`
	// Skewed The ratio is above 2, in a topic of at least 100 records.
	Skewed bool `json:"skewed"`
	// HotPartition The partition that stands out, if one does.
	HotPartition *int `json:"hot_partition,omitempty"`
}

// PartitionState A partition's bounds and replicas.
//
// Example: {"in_sync":[1],"leader":1,"log_end_offset":440,"log_start_offset":0,"message_count":440,"partition":0,"replicas":[1],"size_bytes":88000}
type PartitionState struct {
	Partition int `json:"partition"`
	// LogStartOffset The first offset that can be read.
	LogStartOffset int64 `json:"log_start_offset"`
	// LogEndOffset The next offset to be written, or the first of an open Kafka transaction.
	LogEndOffset int64 `json:"log_end_offset"`
	// MessageCount End minus start, also called depth. After compaction or Kafka transactions it is an upper bound.
	MessageCount int64 `json:"message_count"`
	// SizeBytes The bytes of keys, values and headers held.
	SizeBytes int64 `json:"size_bytes"`
	// Leader The leading node. Left out while there is none.
	Leader *int `json:"leader,omitempty"`
	// Replicas The nodes that hold a replica.
	Replicas []int `json:"replicas"`
	// InSync The nodes whose replica is up to date.
	InSync []int `json:"in_sync"`
}

// PartitionLoad How much one partition holds and receives.
type PartitionLoad struct {
	Partition        int     `json:"partition"`
	Depth            int64   `json:"depth"`
	RecordsPerSecond float64 `json:"records_per_second"`
}

// HotKey A frequent key, as `key` or, if it is not text, as `key_base64`.
type HotKey struct {
	Key       *string `json:"key,omitempty"`
	KeyBase64 []byte  `json:"key_base64,omitempty"`
	Partition int     `json:"partition"`
	// Share Its share of the sample, from 0 to 1.
	Share float64 `json:"share"`
}

// RecordPlace Where a record was stored.
type RecordPlace struct {
	Offset    int64 `json:"offset"`
	Partition int   `json:"partition"`
}

// IngestFormat is a string: one of "csv", "form", "json", "lines", "ndjson", "raw", "tsv".
type IngestFormat = api.IngestParamsFormat

// TimestampUnit is a string: one of "ms", "ns", "s", "us".
type TimestampUnit = api.IngestParamsTimestampUnit

// IngestedRange The offsets that one partition's share received, both ends included.
type IngestedRange struct {
	Partition   int   `json:"partition"`
	FirstOffset int64 `json:"first_offset"`
	LastOffset  int64 `json:"last_offset"`
}

// GroupMember A member of a group.
type GroupMember struct {
	// Name Any text, if the member is a Kafka client.
	Name string `json:"name"`
	// LastSeen RFC 3339, in UTC, to the millisecond.
	//
	// Example: 2026-03-04T10:00:00.000Z
	LastSeen   string           `json:"last_seen"`
	Assignment []TopicPartition `json:"assignment"`
}

// GroupPartition A group's progress on one partition.
//
// Example: {"committed_offset":6,"lag":12,"lag_seconds":3.5,"log_end_offset":18,"member":"w1","partition":0,"topic":"orders"}
type GroupPartition struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	// Member The owner, if there is one.
	Member *string `json:"member,omitempty"`
	// CommittedOffset The next offset to read, if one is committed.
	CommittedOffset *int64 `json:"committed_offset,omitempty"`
	LogEndOffset    int64  `json:"log_end_offset"`
	// Lag Offsets still to read. Those below the partition's start do not count.
	Lag int64 `json:"lag"`
	// LagSeconds How long ago the oldest unread record was stored.
	LagSeconds float64 `json:"lag_seconds"`
	// Unavailable True if the partition has no leader, so that its end is not known. `log_end_offset` is then the group's position, and both lags are 0.
	Unavailable *bool `json:"unavailable,omitempty"`
}

// CommittedOffset A group's position in one partition.
//
// Example: {"offset":6,"partition":0,"topic":"orders"}
type CommittedOffset struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	// Offset The next offset to read.
	Offset int64 `json:"offset"`
	// Metadata Up to 4 KiB of your own text.
	Metadata *string `json:"metadata,omitempty"`
}

// TopicPlaces Where one topic's records were stored.
type TopicPlaces struct {
	Records []RecordPlace `json:"records"`
	Topic   string        `json:"topic"`
}

// Grant One thing that a token may do. A poll needs both `group` and `consume`.
//
// Example: {"action":"produce","resource":"orders*"}
type Grant struct {
	// Action `produce`, `consume` or `manage` on topics; `group` on groups; `queue` on queues; `transaction` on Kafka's transactional ids; or `admin` on `*`, which allows everything.
	Action string `json:"action"`
	// Resource A name, or a prefix that ends in `*`.
	Resource string `json:"resource"`
}

// Node A node of the cluster.
//
// Example: {"id":1,"state":"up","url":"http://127.0.0.1:7092"}
type Node struct {
	ID int `json:"id"`
	// URL Where it serves this API.
	URL string `json:"url"`
	// State `up`, `down` or `leaving`. New states may appear.
	State string `json:"state"`
	// Version Its version of Brock, if it has told the answering node.
	Version *string `json:"version,omitempty"`
}

// Push Where a queue pushes its records (see PushSettings).
type Push struct {
	// URL Only `admin` sees its path.
	URL         string   `json:"url"`
	Concurrency int      `json:"concurrency"`
	Timeout     string   `json:"timeout"`
	HeaderNames []string `json:"header_names,omitempty"`
	// Secret The signing secret, only in the answer that made it.
	Secret *string `json:"secret,omitempty"`
}

// PushSettings Makes Brock the worker, which POSTs each Record as JSON, signed as Standard Webhooks says. It needs `admin`. `{}` means none.
type PushSettings struct {
	// Concurrency The most requests that are open at once. The default is 16.
	Concurrency *int `json:"concurrency,omitempty"`
	// Headers Sent with each request, but not `Host` or `webhook-*`. They replace all earlier ones, and their values are never shown again.
	Headers *map[string]string `json:"headers,omitempty"`
	// RotateSecret Make a new secret. The old one also signs for a day.
	RotateSecret *bool `json:"rotate_secret,omitempty"`
	// Timeout How long the endpoint has to answer. The default is `15s`.
	Timeout *string `json:"timeout,omitempty"`
	// URL Where to send. The server's `--push-allow` must list its host.
	URL *string `json:"url,omitempty"`
}
