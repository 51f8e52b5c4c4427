package workload

import (
	"context"

	"github.com/brocklog/brock/simulation/history"
)

// Workload is one feature's part of a run. Its clients record what they do in the history, or report there what they
// can judge at once. Any field may be empty.
type Workload struct {
	// Topics are created before the clients start, and are read whole into the history when they have stopped.
	Topics []Topic
	// prepare runs once the topics exist.
	prepare func(context.Context, Nodes) error
	// Writers return by themselves once the faults are over. Followers run until they are stopped.
	writers, followers []role
	// caughtUp returns nil once the followers have dealt with all that the writers did.
	caughtUp func(context.Context, Nodes) error
	// conclude adds to the history what it needs beside its topics, once the clients have stopped.
	conclude func(context.Context, Nodes, *history.History) error
}

// Topic is a topic whose records the checker accounts for.
type Topic struct {
	Name       string
	Partitions int
	Policy     history.Policy
	Settings   Object
}

// role is a kind of client, of which several copies run at once.
type role struct {
	name   string
	copies int
	play   func(*client)
}

const (
	ledger   = "ledger"   // kept forever; read by both groups
	output   = "output"   // written by the pipeline
	rolling  = "rolling"  // large records and little retention, so that segments roll and are rewritten
	state    = "state"    // compacted
	register = "register" // conditional appends
)

// Released lists the workloads that the oldest release which can be upgraded also serves.
func Released() []Workload {
	return []Workload{records, keys, conditions, consumers, metadata}
}

// All lists every workload.
func All() []Workload {
	return append(Released(), Kafka, KafkaTransactions, KeyConditions, Erasure, Queues)
}

var records = Workload{
	Topics: []Topic{
		{ledger, 4, history.Kept, nil},
		{rolling, 2, history.Trimmed, Object{"retention_bytes": 256 << 10}},
	},
	writers: []role{
		{"keyed", 2, func(c *client) { c.produce(ledger, 40, true) }},
		{"plain", 2, func(c *client) { c.produce(ledger, 40, false) }},
		{"bulk", 1, func(c *client) { c.produce(rolling, 8000, true) }},
	},
	followers: []role{{"reader", 3, (*client).read}},
}

var keys = Workload{
	Topics:  []Topic{{state, 2, history.Compacted, Object{"compact": true, "tombstone_retention": "2s"}}},
	writers: []role{{"state", 2, (*client).updateKeys}},
}

var conditions = Workload{
	Topics:  []Topic{{register, 1, history.Kept, nil}},
	prepare: func(ctx context.Context, nodes Nodes) error { return nodes.Insist(ctx, markRequest(0), nil) },
	writers: []role{
		{"append", 2, (*client).appendConditionally},
		{"mark", 2, (*client).commitMarks},
	},
}

// consumers reads the ledger, so it goes with records.
var consumers = Workload{
	Topics: []Topic{{output, 3, history.Kept, nil}},
	followers: []role{
		{"auditor", 2, func(c *client) { c.consume(auditGroup) }},
		{"worker", 3, func(c *client) { c.consume(pipelineGroup) }},
	},
	caughtUp: groupsCaughtUp,
}

var metadata = Workload{
	writers: []role{{"admin", 1, (*client).cycleTopics}},
}
