package groups

import (
	"context"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// pollRead is one attempt of a poll to find records. It belongs to the request's goroutine.
type pollRead struct {
	*pollPlan
	slices  []cluster.Slice
	skipped []Skipped
	// caughtUp is where to wait for more.
	caughtUp []cluster.Range
	// stalled says that some partition could not be read, so a wait must look again soon.
	stalled bool
}

// urgent reports whether the member should hear of this read without waiting.
func (r *pollRead) urgent() bool { return len(r.slices) > 0 || len(r.skipped) > 0 || r.losing }

func (r *pollRead) answer() *Polled {
	return &Polled{
		Slices:     r.slices,
		Cursor:     r.next.String(),
		Assignment: r.assignment,
		Skipped:    r.skipped,
		Urgent:     r.urgent(),
	}
}

// awaitRecords returns when another read may find some, or when ctx ends.
func (r *pollRead) awaitRecords(ctx context.Context, node *cluster.Node) {
	if r.stalled {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, retryPause)
		defer cancel()
	}
	if len(r.caughtUp) == 0 {
		<-ctx.Done()
		return
	}
	node.Await(ctx, r.caughtUp)
}

// read plans the poll that follows cur and reads its records. It keeps to topics, which are all that
// this request may see, whatever another poll of the member has subscribed to meanwhile.
func (l *leader) read(ctx context.Context, cur *cursor, topics []meta.TopicID, budget cluster.Budget) (*pollRead, error) {
	r := new(pollRead)
	err := l.locked(func(s *state) (err error) {
		r.pollPlan, err = s.planPoll(cur)
		return err
	})
	if err != nil {
		return nil, err
	}
	metadata := l.node.Metadata()
	allowed := make(map[meta.TopicID]*meta.Topic, len(topics))
	for _, id := range topics {
		t, exists := metadata.TopicByID(id)
		if !exists {
			return nil, problem.New(problem.TopicNotFound, "a topic of this poll has been deleted; poll again to learn which")
		}
		allowed[id] = t
	}
	partitions := make([]meta.Partition, 0, len(r.readable))
	parts := make([]*cursorPart, 0, len(r.readable))
	for _, i := range r.readable {
		part := &r.next.parts[i]
		t := allowed[part.topic]
		if t == nil {
			continue
		}
		if part.index >= t.Partitions {
			r.stalled = true // This node has yet to hear that the topic grew.
			continue
		}
		partitions = append(partitions, meta.Partition{Topic: t, Index: part.index})
		parts = append(parts, part)
	}
	if len(partitions) == 0 {
		return r, nil
	}
	return r, r.readPartitions(ctx, l.node, partitions, parts, budget)
}

// readPartitions reads the partitions, and advances their parts. Those that have no leader fail it only if all do.
func (r *pollRead) readPartitions(ctx context.Context, node *cluster.Node, partitions []meta.Partition, parts []*cursorPart, budget cluster.Budget) error {
	var unread []cluster.Range
	var unreadParts []*cursorPart
	var failure error
	for i, b := range node.Bounds(ctx, partitions) {
		p, part := partitions[i], parts[i]
		if b.Err != nil {
			r.stalled = true
			failure = b.Err
			continue
		}
		if part.next < b.Start {
			r.skipped = append(r.skipped, Skipped{TopicPartition{p.Topic.Name, p.Index}, part.next, b.Start})
			part.next = b.Start
		}
		rest := cluster.Range{Partition: p, From: part.next, End: b.End}
		if part.next < b.End {
			unread = append(unread, rest)
			unreadParts = append(unreadParts, part)
		} else {
			r.caughtUp = append(r.caughtUp, rest)
		}
	}
	if len(unread) == 0 && len(r.caughtUp) == 0 {
		return failure
	}
	if len(unread) == 0 {
		return nil
	}
	read, err := node.ReadMany(ctx, unread, r.next.rotation, budget)
	if problem.Is(err, problem.DataCorrupt) && len(unread) > 1 {
		read, err = readAroundDamage(ctx, node, unread, r.next.rotation, budget, err)
	}
	if err != nil {
		return err
	}
	for i, slice := range read {
		r.advance(unreadParts[i], slice)
	}
	return nil
}

// advance moves part past what was read of its partition.
func (r *pollRead) advance(part *cursorPart, slice cluster.Slice) {
	if slice.Next == part.next {
		r.stalled = true
		return
	}
	part.next = slice.Next
	part.hasRecords = slice.Count > 0
	if part.hasRecords {
		r.slices = append(r.slices, slice)
	} else {
		r.caughtUp = append(r.caughtUp, cluster.Range{Partition: slice.Partition, From: part.next})
	}
}

// readAroundDamage is Node.ReadMany for ranges of which some are damaged. It reads the
// first of the others that has records, and returns damage only when there is none.
func readAroundDamage(ctx context.Context, node *cluster.Node, ranges []cluster.Range, rotation int, budget cluster.Budget, damage error) ([]cluster.Slice, error) {
	read := make([]cluster.Slice, len(ranges))
	for i, r := range ranges {
		read[i] = cluster.Slice{Partition: r.Partition, Next: r.From}
	}
	for step := range ranges {
		i := (rotation + step) % len(ranges)
		slice, err := node.Read(ctx, ranges[i].Partition, ranges[i].From, ranges[i].End, budget)
		if err != nil {
			continue
		}
		read[i] = slice
		if slice.Count > 0 {
			return read, nil
		}
	}
	return nil, damage
}
