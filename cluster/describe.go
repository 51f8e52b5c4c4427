package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// PartitionState describes a partition. If Err is set, only Replicas is known.
type PartitionState struct {
	Start, End       record.Offset
	SizeBytes        int64
	Leader           NodeID
	Replicas, InSync []NodeID
	Err              error
}

// Describe asks each partition's leader how it stands.
func (n *Node) Describe(ctx context.Context, ps []Partition) []PartitionState {
	tasks := tasksFor(ps, question{})
	n.dispatch(ctx, taskDescribe, tasks...)
	states := make([]PartitionState, len(ps))
	for i, t := range tasks {
		replicas := nodesOf(ps[i].placement().Replicas)
		inSync := slices.DeleteFunc(slices.Clone(replicas), func(id NodeID) bool { return !slices.Contains(t.inSync, id) })
		states[i] = PartitionState{t.start, t.end, t.number, t.node, replicas, inSync, t.err}
	}
	return states
}

func (n *Node) fillInSync(ctx context.Context, tasks []*task, replicas []*replica) {
	shared := false
	for i, r := range replicas {
		if r != nil {
			tasks[i].inSync, shared = []NodeID{n.self()}, shared || !r.alone()
		}
	}
	if !shared {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// A loop that does not answer is not replicating either.
	_, _ = inLoop(ctx, n, func() bool {
		for i, r := range replicas {
			if r != nil && r.tenure != nil {
				tasks[i].inSync = n.loop.inSync(r)
			}
		}
		return true
	})
}

func (l *loop) inSync(r *replica) (nodes []NodeID) {
	for _, f := range l.followers(r) {
		if f.voter && f.inSync && slices.Contains(r.placement.Replicas, f.id) {
			nodes = append(nodes, f.id.node())
		}
	}
	return nodes
}

// Stats is one node's figures for metrics.
type Stats struct {
	DiskBytes, FreeBytes, ReclaimedBytes int64
	Segments, DamagedReplicas            int
	// Elections counts those won by this node's replicas that have other voters.
	Elections int64
	// UnderReplicated counts among the logs that this node leads, internal ones too, and Leaderless among the partitions that it holds.
	UnderReplicated, Leaderless int
	Led                         []LedPartition
}

// LedPartition is a partition that this node leads, and its bounds.
type LedPartition struct {
	Partition  Partition
	Start, End record.Offset
}

// Stats asks no other node.
func (n *Node) Stats() Stats {
	usage, m, replicas := n.engine.Usage(), n.Metadata(), n.replicas.all()
	s := Stats{DiskBytes: usage.DiskBytes, FreeBytes: usage.FreeBytes, ReclaimedBytes: usage.ReclaimedBytes,
		Segments: usage.Segments, Elections: n.elections.Load()}
	for _, r := range replicas {
		if !r.sound() {
			s.DamagedReplicas++
		}
		p, isPartition := m.byLog[r.name]
		if status := r.status.Load(); isPartition && status.leading {
			start, end := r.store.Bounds()
			s.Led = append(s.Led, LedPartition{p, start, end})
		} else if isPartition && status.leader == 0 && r.condition == running {
			s.Leaderless++
		}
	}
	ctx, cancel := context.WithTimeout(n.ctx, time.Second)
	defer cancel()
	s.UnderReplicated, _ = inLoop(ctx, n, func() (count int) {
		for _, r := range replicas {
			if r.tenure != nil && len(n.loop.inSync(r)) < len(r.placement.Replicas) {
				count++
			}
		}
		return count
	})
	return s
}
