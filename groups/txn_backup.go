package groups

import (
	"context"

	"github.com/brocklog/brock/cluster/meta"
)

// A backup pins the logs one by one, and must not catch a part of a transaction: a marker without its decision, or a decision
// without its offsets. So nothing that a log's pin lacks may reach another log, or a client that would act on it, until all are pinned.

// release waits until the entry at index may become known outside its log, and notes that it does.
func (l *leader) release(ctx context.Context, index uint64) error {
	if err := l.log.AwaitBackup(ctx, index); err != nil {
		return err
	}
	return l.locked(func(*state) error {
		l.stepping.released = max(l.stepping.released, index)
		return nil
	})
}

func (l *leader) lastReleased(ctx context.Context, _ *struct{}) (*uint64, error) {
	var index uint64
	err := l.locked(func(*state) error {
		index = l.stepping.released
		return nil
	})
	return &index, l.confirm(ctx, err)
}

// HeldBackSteps is the cluster.BackupCheck for Kafka's transactions.
func (c Client) HeldBackSteps(ctx context.Context, log meta.LogName, applied uint64) (bool, error) {
	service, slot, _ := meta.ServiceOf(log)
	if service != meta.Groups || c.node.Metadata().ClusterVersion() < meta.VersionStrict {
		return true, nil
	}
	released, err := value(releasedRoute.call(ctx, c.node, slot, &struct{}{}))
	return released <= applied, err
}
