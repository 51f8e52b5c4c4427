package broker

import (
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/queues"
)

// Erase erases a key's records from a topic, and from all that holds copies of them. It needs manage.
// An erasure that fails may be done in part, and a repeat finishes it.
func (ts Topics) Erase(topic string, key []byte) error {
	t, err := ts.call.allowedTopic(topic, ActionManage)
	if err != nil {
		return err
	}
	if len(key) > record.MaxKeyBytes {
		return problem.Invalid("the key has %d bytes, and no record has one of over %d (32 KiB)", len(key), record.MaxKeyBytes)
	}
	node := ts.call.broker.node
	if err := node.RequireVersion(node.Metadata(), meta.VersionStrict, "erasure"); err != nil {
		return err
	}
	if err := ts.reserve(t.Partitions); err != nil {
		return err
	}
	err = ts.erase(t, key)
	if err == nil || problem.Is(err, problem.TopicNotFound) {
		return err
	}
	cause := problem.From(err)
	return problem.New(cause.Code, "the erasure did not finish, and may be done in part (%v); it is safe to repeat, "+
		"which also erases the key's records that were written since", err).WithHint(cause.Hint, cause.Subject)
}

// erase follows a record's way: from a transaction into a partition, and from there into a dead letter.
func (ts Topics) erase(t *meta.Topic, key []byte) error {
	ctx, node := ts.call.ctx(), ts.call.broker.node
	transactions := groups.NewClient(node, groups.Memory{})
	if err := transactions.AwaitTransactions(ctx, t.ID, key); err != nil {
		return err
	}
	if err := node.Erase(ctx, t, key, cluster.HeaderMatch{}); err != nil {
		return err
	}
	// A transaction that came meanwhile may have had its record erased, and a backup must not find it in the group log.
	if err := transactions.AwaitTransactions(ctx, t.ID, key); err != nil {
		return err
	}
	return queues.NewClient(node).EraseLetters(ctx, t, key)
}
