package groups

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

type transactAnswer struct {
	Stored    []stored
	Duplicate bool
}

var errStillWriting = problem.New(problem.OutcomeUnknown,
	"the transaction was accepted, but not all of its records are stored yet; repeat it with the same commit or idempotency key to learn the result")

// transact answers once every record of the transaction is in its partition.
func (l *leader) transact(ctx context.Context, e *transact) (*transactAnswer, error) {
	a, err := l.accept(ctx, e)
	if err != nil {
		return nil, err
	}
	if e.cursor != nil {
		l.completeMovesOrRetry(ctx, e.cursor.group)
	}
	if a.unfinished == nil {
		return &transactAnswer{a.stored, a.duplicate}, nil
	}
	if a.write == nil {
		// The entry was applied after this term, so the next leader writes it.
		return nil, errStillWriting
	}
	limit := time.NewTimer(rollForwardTimeout)
	defer limit.Stop()
	select {
	case <-a.write.written:
		return &transactAnswer{a.write.stored(), a.duplicate}, nil
	case <-limit.C:
	case <-ctx.Done():
	case <-l.term.Done():
	}
	return nil, errStillWriting
}

// accept returns the result of e's entry, but does not write an entry that is bound to change nothing.
func (l *leader) accept(ctx context.Context, e *transact) (*accepted, error) {
	unwritable := l.checkWritable(ctx, e.outputs)
	foreign := l.checkCluster(e.cursor)
	var repeat *accepted
	err := l.locked(func(s *state) (err error) {
		// A repeat comes first: a client must learn that its transaction was accepted, whatever has failed since.
		repeat, err = s.ledger.findRepeat(e.idempotency)
		if repeat != nil && repeat.unfinished != nil {
			repeat.write = l.rollForward(repeat.unfinished)
		}
		if repeat != nil || err != nil {
			return err
		}
		if foreign != nil {
			return foreign
		}
		now := time.Now()
		if e.cursor != nil {
			_, err = s.groups[e.cursor.group].observeCursor(e.cursor, now)
			if err != nil {
				return err
			}
		}
		_, _, err = e.check(s, now.UnixMilli())
		if err != nil {
			return err
		}
		return unwritable
	})
	if err != nil {
		return nil, l.confirm(ctx, err)
	}
	if repeat != nil {
		return repeat, nil
	}
	if e.cursor != nil {
		if err := l.syncTopics(ctx, e.cursor.group); err != nil {
			return nil, err
		}
	}
	result, err := l.propose(ctx, e)
	if err != nil {
		return nil, err
	}
	return result.(*accepted), nil
}

// checkWritable refuses outputs that could not be written now. Nothing undoes a transaction once it is accepted,
// so one that is stuck shows only in part, and fills the ledger that all the log's groups share.
func (l *leader) checkWritable(ctx context.Context, outputs []output) error {
	if len(outputs) == 0 {
		return nil
	}
	if err := l.node.Writable(); err != nil {
		return err
	}
	metadata := l.node.Metadata()
	var partitions []meta.Partition
	for _, out := range outputs {
		t, exists := metadata.TopicByID(out.topic)
		if !exists {
			continue // Its records go with the topic.
		}
		for _, share := range out.shares {
			p, err := t.Partition(share.Partition)
			if err != nil {
				return err
			}
			partitions = append(partitions, p)
		}
	}
	err := l.node.CheckReachable(ctx, partitions)
	if err != nil && !problem.Is(err, problem.TopicNotFound) {
		return err
	}
	return l.checkNotStuck(partitions)
}

// checkNotStuck refuses partitions that are failing to take an earlier transaction, for whatever reason.
func (l *leader) checkNotStuck(partitions []meta.Partition) error {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range partitions {
		q := l.queues[partitionID{p.Topic.ID, p.Index}]
		if !q.stuck(now) {
			continue
		}
		why := "it does not answer"
		if q.failure != nil {
			why = q.failure.Error()
		}
		return problem.New(problem.Unavailable, "%s has yet to take an earlier transaction (%s); nothing was stored, so try again", p, why)
	}
	return nil
}
