package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

// PartitionState describes a partition. If Err is set, only Replicas is known.
type PartitionState struct {
	Start, End       record.Offset
	SizeBytes        int64
	Leader           meta.NodeID
	Replicas, InSync []meta.NodeID
	Err              error
}

// Describe asks each partition's leader how it stands.
func (r *Reader) Describe(ctx context.Context, ps []meta.Partition) []PartitionState {
	calls := describeOp.callsTo(ps, none{})
	describeOp.dispatch(ctx, r.router, calls...)
	states := make([]PartitionState, len(ps))
	for i, c := range calls {
		replicas := meta.NodesOf(ps[i].Placement().Replicas)
		behind := func(id meta.NodeID) bool { return !slices.Contains(c.answer.inSync, id) }
		states[i] = PartitionState{
			Start:     c.answer.start,
			End:       c.answer.end,
			SizeBytes: c.answer.sizeBytes,
			Leader:    c.node,
			Replicas:  replicas,
			InSync:    slices.DeleteFunc(slices.Clone(replicas), behind),
			Err:       c.err,
		}
	}
	return states
}

// NodeState is one member as this node sees it.
type NodeState struct {
	ID  meta.NodeID
	URL string
	// State is up, down or leaving.
	State string
	// Release is its version of Brock, or empty if it has not said.
	Release string
}

// Nodes returns this node's id and the members. It asks no other node.
func (n *Node) Nodes() (self meta.NodeID, all []NodeState) {
	self = n.self()
	for _, x := range n.Metadata().Members {
		s := NodeState{ID: x.ID, URL: x.URL, State: "up", Release: n.peers.Release(x.ID)}
		switch {
		case x.Leaving:
			s.State = "leaving"
		case !n.peers.Up(x.ID):
			s.State = "down"
		}
		if x.ID == self {
			s.URL = n.cfg.URL
			s.Release = n.cfg.Release
		}
		all = append(all, s)
	}
	return self, all
}

// Stats is one node's figures for metrics.
type Stats struct {
	DiskBytes, FreeBytes, ReclaimedBytes int64
	Segments, DamagedReplicas            int
	Scrub                                engine.ScrubStatus
	// Elections counts those won by this node's replicas that have other voters.
	Elections int64
	// UnderReplicated counts among the logs that this node leads, internal ones too, and Leaderless among the partitions that it holds.
	UnderReplicated, Leaderless int
	Led                         []LedPartition
	// PendingErasures sums those of the node's replicas, and OldestErasure is the age of the oldest.
	PendingErasures int
	OldestErasure   time.Duration
}

// LedPartition is a partition that this node leads, and its bounds.
type LedPartition struct {
	Partition  meta.Partition
	Start, End record.Offset
	Open       []OpenTransaction
}

// Stats asks no other node.
func (n *Node) Stats() Stats {
	usage := n.engine.Usage()
	s := Stats{
		DiskBytes:      usage.DiskBytes,
		FreeBytes:      usage.FreeBytes,
		ReclaimedBytes: usage.ReclaimedBytes,
		Segments:       usage.Segments,
		Scrub:          n.engine.ScrubStatus(),
		Elections:      n.host.Elections(),
	}
	_, s.UnderReplicated = n.host.Activity(n.ctx)
	m := n.Metadata()
	for _, r := range n.host.All() {
		if !r.Sound() {
			s.DamagedReplicas++
		}
		s.addErasures(r)
		p, isPartition := m.PartitionOf(r.Log)
		switch status := r.Status(); {
		case !isPartition:
		case status.Leading:
			ends := r.Store.Ends()
			s.Led = append(s.Led, LedPartition{p, ends.Start, ends.Stable, r.Store.State().Open})
		case status.Leader == 0 && r.Condition == replica.Running:
			s.Leaderless++
		}
	}
	return s
}
