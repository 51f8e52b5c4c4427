package telemetry

import (
	"sync"
	"sync/atomic"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// Produced counts records that this node's HTTP API stored.
func (t *Telemetry) Produced(topic string, records []record.Input) {
	if t == nil {
		return
	}
	size := 0
	for i := range records {
		size += records[i].Size()
	}
	t.Stored(topic, len(records), int64(size))
}

// Stored is Produced for records that have been counted.
func (t *Telemetry) Stored(topic string, records int, sizeBytes int64) {
	if t != nil {
		t.topics.of(topic).in.add(records, sizeBytes)
	}
}

// Fetched counts records that this node gave out.
func (t *Telemetry) Fetched(slices []cluster.Slice) {
	if t == nil {
		return
	}
	for i := range slices {
		if s := &slices[i]; s.Count > 0 {
			t.topics.of(s.Partition.Topic.Name).out.add(s.Count, s.SizeBytes)
		}
	}
}

type flow struct{ records, bytes atomic.Int64 }

func (f *flow) add(records int, sizeBytes int64) {
	f.records.Add(int64(records))
	f.bytes.Add(sizeBytes)
}

type topicFlows struct{ in, out flow }

// topicCounters holds the counters of topics that exist, and of at most
// pruneEvery more that were deleted, whether or not anything collects them.
type topicCounters struct {
	byName   sync.Map // of *topicFlows
	added    atomic.Int64
	metadata func() *meta.Metadata
}

const pruneEvery = 1000

func (c *topicCounters) of(topic string) *topicFlows {
	flows, ok := c.byName.Load(topic)
	if !ok {
		if c.added.Add(1)%pruneEvery == 0 && c.metadata != nil {
			c.each(func(string, *topicFlows) {})
		}
		flows, _ = c.byName.LoadOrStore(topic, &topicFlows{})
	}
	return flows.(*topicFlows)
}

// each visits the counters of topics that exist, and forgets the rest.
func (c *topicCounters) each(visit func(topic string, flows *topicFlows)) {
	c.byName.Range(func(name, flows any) bool {
		if _, err := c.metadata().Topic(name.(string)); err != nil {
			c.byName.Delete(name)
		} else {
			visit(name.(string), flows.(*topicFlows))
		}
		return true
	})
}
