package groups

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// A transaction's records are in its group log's state until it is finished. Nothing can
// take them out of it, so an erasure waits for that. The entries then go with the next checkpoint.

const (
	// finishTimeout is how long an erasure waits for transactions, and finishCheckInterval how often it looks.
	finishTimeout       = 5 * time.Second
	finishCheckInterval = 10 * time.Millisecond
)

// topicKey names a record key of a topic.
type topicKey struct {
	Topic meta.TopicID
	Key   cluster.KeyHash
}

var awaitKeyRoute = route[topicKey, struct{}]{
	id: 32, repeatable: true, serve: (*leader).awaitKey, question: asJSON[topicKey], answer: asJSON[struct{}],
}

// AwaitTransactions returns once every transaction that was accepted before the call, and has a record of the key for the topic, is finished.
func (c Client) AwaitTransactions(ctx context.Context, topic meta.TopicID, key []byte) error {
	question := topicKey{topic, cluster.HashKey(key)}
	var asking errgroup.Group
	for slot := range meta.GroupLogs {
		asking.Go(func() error {
			_, err := awaitKeyRoute.call(ctx, c.node, slot, &question)
			return err
		})
	}
	return asking.Wait()
}

func (l *leader) awaitKey(ctx context.Context, q *topicKey) (*struct{}, error) {
	// No stale answer: a leader has applied every transaction that was accepted.
	if err := l.confirm(ctx, nil); err != nil {
		return nil, err
	}
	var awaited []*transaction
	err := l.locked(func(s *state) error {
		awaited = slices.Clone(s.ledger.unfinished)
		return nil
	})
	awaited = slices.DeleteFunc(awaited, func(t *transaction) bool { return !t.holds(q) })

	deadline := time.Now().Add(finishTimeout)
	for err == nil && len(awaited) > 0 {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, problem.New(problem.Unavailable, "a transaction with a record of the key is still being written to its partitions")
		}
		time.Sleep(finishCheckInterval)
		err = l.locked(func(s *state) error {
			awaited = slices.DeleteFunc(awaited, func(t *transaction) bool { return !slices.Contains(s.ledger.unfinished, t) })
			return nil
		})
	}
	return &struct{}{}, err
}

// holds reports whether the transaction has a record of the key.
func (t *transaction) holds(q *topicKey) bool {
	for _, out := range t.outputs {
		if out.topic != q.Topic {
			continue
		}
		for _, share := range out.shares {
			scan := share.Run.Scanner()
			for scan.Scan() {
				if key := scan.Record.Key; key != nil && cluster.HashKey(key) == q.Key {
					return true
				}
			}
		}
	}
	return false
}
