package groups

import (
	"context"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// reading is one attempt of a poll to find records.
type reading struct {
	*plan
	slices  []cluster.Slice
	skipped []Skipped
	// caughtUp is where to wait for more. stalled says that some partition could not be read.
	caughtUp []cluster.Range
	stalled  bool
}

func (r *reading) urgent() bool { return len(r.slices) > 0 || len(r.skipped) > 0 || r.news }

func (r *reading) answer() *Polled {
	return &Polled{Slices: r.slices, Cursor: r.next.String(), Assignment: r.assignment, Skipped: r.skipped, Urgent: r.urgent()}
}

func (r *reading) await(ctx context.Context, node *cluster.Node) {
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
func (l *leader) read(ctx context.Context, cur *cursor, topics []cluster.TopicID, budget cluster.Budget) (*reading, error) {
	r := new(reading)
	if err := l.locked(func(s *state) (err error) { r.plan, err = s.plan(cur); return err }); err != nil {
		return nil, err
	}
	meta := l.node.Metadata()
	live := make(map[cluster.TopicID]*cluster.Topic, len(topics))
	for _, id := range topics {
		t, ok := meta.TopicByID(id)
		if !ok {
			return nil, problem.New(problem.TopicNotFound, "a topic of this poll has been deleted; poll again to learn which")
		}
		live[id] = t
	}
	ps := make([]cluster.Partition, 0, len(r.readable))
	parts := make([]*part, 0, len(r.readable))
	for _, slot := range r.readable {
		at := &r.next.parts[slot]
		if t := live[at.topic]; t != nil && at.index < t.Partitions {
			ps, parts = append(ps, cluster.Partition{Topic: t, Index: at.index}), append(parts, at)
		} else {
			r.stalled = r.stalled || t != nil
		}
	}
	if len(ps) == 0 {
		return r, nil
	}
	return r, r.fill(ctx, l.node, ps, parts, budget)
}

// readAroundDamage is Node.ReadMany for ranges of which some are damaged. It reads the
// first of the others that has records, and returns damage only when there is none.
func readAroundDamage(ctx context.Context, node *cluster.Node, ranges []cluster.Range, turn int, budget cluster.Budget, damage error) ([]cluster.Slice, error) {
	read := make([]cluster.Slice, len(ranges))
	for i, r := range ranges {
		read[i] = cluster.Slice{Partition: r.Partition, Next: r.From}
	}
	for step := range ranges {
		i := (turn + step) % len(ranges)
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

// fill reads the partitions, and advances their parts.
func (r *reading) fill(ctx context.Context, node *cluster.Node, ps []cluster.Partition, parts []*part, budget cluster.Budget) error {
	var ranges []cluster.Range
	var behind []*part
	var failure error
	for i, b := range node.Bounds(ctx, ps) {
		at := parts[i]
		if b.Err != nil {
			r.stalled, failure = true, b.Err
			continue
		}
		if at.next < b.Start {
			r.skipped = append(r.skipped, Skipped{TopicPartition{ps[i].Topic.Name, at.index}, at.next, b.Start})
			at.next = b.Start
		}
		if span := (cluster.Range{Partition: ps[i], From: at.next, End: b.End}); at.next < b.End {
			ranges, behind = append(ranges, span), append(behind, at)
		} else {
			r.caughtUp = append(r.caughtUp, span)
		}
	}
	if len(ranges) == 0 {
		if len(r.caughtUp) == 0 {
			return failure
		}
		return nil
	}
	read, err := node.ReadMany(ctx, ranges, r.next.turn, budget)
	if problem.Is(err, problem.DataCorrupt) && len(ranges) > 1 {
		read, err = readAroundDamage(ctx, node, ranges, r.next.turn, budget, err)
	}
	if err != nil {
		return err
	}
	for i, slice := range read {
		at := behind[i]
		if slice.Next == at.next {
			r.stalled = true
			continue
		}
		at.next, at.gave = slice.Next, slice.Count > 0
		if at.gave {
			r.slices = append(r.slices, slice)
		} else {
			r.caughtUp = append(r.caughtUp, cluster.Range{Partition: slice.Partition, From: at.next})
		}
	}
	return nil
}
