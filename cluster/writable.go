package cluster

import (
	"context"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/record"
)

// CheckAppend returns the refusal that records for p would surely meet: most of its nodes
// are down or full, or its only copy is frozen here. It asks no other node.
func (w *Writer) CheckAppend(p meta.Partition) error {
	if err := w.host.CheckNotFrozen(p.Log()); err != nil {
		return err
	}
	if w.router.quorumDown(p.Log()) {
		return w.router.explain(p.Log(), replica.ErrNotLeader, false)
	}
	return w.peers.CheckMajorityHasRoom(p.Placement().Replicas)
}

// CheckReachable is CheckAppend for several partitions. If one has only just lost
// a majority of its nodes, it also waits for a leader for as long as a produce would.
func (w *Writer) CheckReachable(ctx context.Context, partitions []meta.Partition) error {
	var doubtful []meta.Partition
	for _, p := range partitions {
		if err := w.CheckAppend(p); err != nil {
			return err
		}
		if !majorityPasses(p.Placement().Replicas, w.peers.Up) {
			doubtful = append(doubtful, p)
		}
	}
	calls := boundsOp.callsTo(doubtful, none{})
	boundsOp.dispatch(ctx, w.router, calls...)
	return firstError(calls)
}

// Trim raises a partition's start to before. A lower offset changes nothing.
func (w *Writer) Trim(ctx context.Context, p meta.Partition, before record.Offset) error {
	c := trimOp.newCall(p.Log(), partition.Trim{Before: before})
	trimOp.dispatch(ctx, w.router, c)
	return c.err
}
