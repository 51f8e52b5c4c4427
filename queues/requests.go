package queues

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues/rules"
)

// This file has the leader's side of a worker's requests.

// catchUpTimeout is how long a receive that does not wait gives the queue to read what is already in its topic.
const catchUpTimeout = 2 * time.Second

// Lease is one record that a worker has been given.
type Lease struct {
	Partition rules.PartitionID
	Offset    record.Offset
	Receipt   string
	// Attempt counts from 1.
	Attempt int
	// Data is the record in its stored encoding. The leader may leave it out.
	Data []byte
	// Erasure is the partition's ErasureMark as it was when Data was read.
	Erasure uint64 `json:",omitempty"`

	ref      rules.Ref
	delivery rules.Delivery
}

type receiveRequest struct {
	Target
	Receive
	// deadline is when the wait ends on the node that holds the request. Between nodes it travels as Wait.
	deadline  time.Time
	forPusher bool
}

type receiveAnswer struct {
	Leases []Lease
	Stale  []string
}

func (l *leader) receive(ctx context.Context, q *receiveRequest) (*receiveAnswer, error) {
	r, err := l.runner(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	acks, places, err := r.receipts.ops(q.Ack, rules.Op{Kind: rules.Ack})
	if err != nil {
		return nil, err
	}
	c := &call{ops: acks, limit: q.Limit, bytes: q.Bytes, lease: q.Lease, forPusher: q.forPusher, deadline: q.deadline}
	if c.deadline.IsZero() {
		c.deadline = time.Now().Add(q.Wait)
	}
	if q.Final && r.ready.Load() < int64(q.Limit) {
		r.catchUpFirst(ctx, c)
	}
	if err := r.do(ctx, c); err != nil {
		return nil, err
	}
	stale := staleAmong(q.Ack, places, c.outcomes)
	if q.Final && c.ends == nil && len(c.leases) == 0 {
		// Others took the records that were ready, which does not show that the topic has no more.
		c = &call{limit: q.Limit, bytes: q.Bytes, lease: q.Lease}
		r.catchUpFirst(ctx, c)
		if err := r.do(ctx, c); err != nil {
			return nil, err
		}
	}
	for i := range c.leases {
		lease := &c.leases[i]
		lease.Receipt = r.receipts.format(lease.ref, lease.delivery)
	}
	return &receiveAnswer{Leases: c.leases, Stale: stale}, nil
}

// catchUpFirst has a receive wait, for a short time at most, until the queue has read what its topic holds now.
func (r *runner) catchUpFirst(ctx context.Context, c *call) {
	c.ends = r.ends(ctx, true)
	c.deadline = time.Now().Add(catchUpTimeout)
}

// ends returns, by lane, how far the queue must have read to know every record that has been acknowledged
// to a producer, and with letters, every one that has been redriven. A partition that does not answer is left out.
func (r *runner) ends(ctx context.Context, letters bool) []record.Offset {
	t, exists := r.node.Metadata().TopicByID(r.currentSettings().TopicID)
	if !exists {
		return []record.Offset{}
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout/2)
	defer cancel()
	bounds := r.node.Bounds(ctx, t.All())

	r.mu.Lock()
	defer r.mu.Unlock()
	ends := make([]record.Offset, len(r.queue.Lanes))
	for i, lane := range r.queue.Lanes {
		switch index := lane.Partition.Index; {
		case lane.Letters && letters:
			ends[i] = lane.Next
		case !lane.Letters && index < len(bounds):
			ends[i] = bounds[index].End
		}
	}
	return ends
}

// settleRequest applies one kind of op to the records of some receipts.
type settleRequest struct {
	Target
	Receipts []string
	Kind     rules.Kind
	// Ms is the op's N. For Extend, zero stands for the queue's lease.
	Ms     int64
	Reason string
}

func (l *leader) settle(ctx context.Context, q *settleRequest) (stale *[]string, err error) {
	r, err := l.runner(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	model := rules.Op{Kind: q.Kind, N: q.Ms, Text: rules.Shorten(q.Reason, rules.MaxReasonBytes)}
	if q.Kind == rules.Extend {
		model.N = cmp.Or(model.N, r.currentSettings().Lease.Milliseconds())
	}
	ops, places, err := r.receipts.ops(q.Receipts, model)
	if err != nil {
		return nil, err
	}
	c := &call{ops: ops}
	if err := r.do(ctx, c); err != nil {
		return nil, err
	}
	return new(staleAmong(q.Receipts, places, c.outcomes)), nil
}

func (l *leader) redrive(ctx context.Context, t *Target) (count *int64, err error) {
	r, err := l.runner(ctx, *t)
	if err != nil {
		return nil, err
	}
	// This takes the letters that retention has removed off the count.
	if _, err := r.describe(ctx); err != nil {
		return nil, err
	}
	c := &call{ops: []rules.Op{{Kind: rules.Redrive}}}
	err = r.do(ctx, c)
	if errors.Is(err, cluster.ErrNotLeader) {
		return nil, errOutcomeUnknown // A repeat would be safe, but its count could be wrong.
	}
	if err != nil {
		return nil, err
	}
	return &c.outcomes[0].N, nil
}

var errTopicDeleted = problem.New(problem.TopicNotFound, "the topic has been deleted")

// partitionOf looks a partition up in the metadata that the node has.
func partitionOf(node *cluster.Node, id rules.PartitionID) (meta.Partition, error) {
	t, exists := node.Metadata().TopicByID(id.Topic)
	if !exists {
		return meta.Partition{}, errTopicDeleted
	}
	return t.Partition(id.Index)
}
