package broker

import (
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/filter"
	"github.com/brocklog/brock/cluster/skew"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/queues/rules"
)

// Listeners may not import cluster or groups, through which they could reach data with no check.
// These are the plain values of those packages that pass through a Call. Those of cluster/meta,
// which does no I/O, are used as they are.

// What is produced and read.
type (
	Produced     = cluster.Produced
	Placed       = cluster.Placed
	Position     = cluster.Position
	Filter       = filter.Filter
	ReadProgress = cluster.Progress
	Slice        = cluster.Slice
	Span         = cluster.Span
	Bounds       = cluster.Bounds
	Fetched      = cluster.Fetched
	TopicFetched = cluster.TopicFetched
)

// The kinds of Span.
const (
	TransactionalRecords = cluster.TransactionalRecords
	CommitMarker         = cluster.CommitMarker
	AbortMarker          = cluster.AbortMarker
)

// The kinds of Position.
const (
	Earliest     = cluster.Earliest
	Latest       = cluster.Latest
	AtTime       = cluster.AtTime
	AtStoredTime = cluster.AtStoredTime
)

// What describes topics and nodes.
type (
	PartitionState = cluster.PartitionState
	NodeState      = cluster.NodeState
	Skew           = skew.Skew
	SkewReport     = skew.Report
)

// The records that a skew report samples.
const (
	DefaultSkewSample = skew.DefaultSample
	MaxSkewSample     = skew.MaxSample
)

// What groups and transactions take and give.
type (
	TopicPartition = groups.TopicPartition
	Commit         = groups.Commit
	Polled         = groups.Polled
	Skipped        = groups.Skipped
	Transacted     = groups.Transacted
	GroupState     = groups.Group
	Member         = groups.Member
	Progress       = groups.Progress
)

// The bounds on a member's timeouts.
const (
	MinSessionTimeout    = groups.MinSessionTimeout
	MaxSessionTimeout    = groups.MaxSessionTimeout
	MaxProcessingTimeout = groups.MaxProcessingTimeout
)

// What queues take and give.
type (
	QueueSettings = queues.Settings
	QueueState    = queues.State
	Received      = queues.Received
	Nack          = queues.Nack
)

// The bounds on a worker's requests.
const (
	MaxQueueRecords = queues.MaxRecords
	MinLease        = rules.MinLease
	MaxLease        = rules.MaxLease
)
