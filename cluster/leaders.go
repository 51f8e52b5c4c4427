package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
)

// leaderTimeout bounds the wait for other nodes to say what they lead.
const leaderTimeout = 500 * time.Millisecond

// MembersUp returns this node's id, and the members that it hears. It asks no other node.
func (n *Node) MembersUp() (self meta.NodeID, up []meta.Member) {
	self = n.self()
	for _, member := range n.Metadata().Members {
		if member.ID == self {
			member.Kafka = n.cfg.Kafka
			if !n.cfg.clustered() {
				member.Address = ""
			}
		}
		if n.peers.Up(member.ID) {
			up = append(up, member)
		}
	}
	return self, up
}

// Leaders returns the node that seems to lead each partition, or 0. It waits for no election,
// and asks other nodes only about the partitions whose leader this node's replicas do not know.
func (r *Reader) Leaders(ctx context.Context, ps []meta.Partition) []meta.NodeID {
	leaders := make([]meta.NodeID, len(ps))
	unknownByHolder := map[meta.NodeID][]int{}
	for i, p := range ps {
		leaders[i] = r.knownLeader(p)
		if leaders[i] != 0 {
			continue
		}
		r.host.Wake(p.Log())
		for _, node := range meta.NodesOf(p.Placement().All()) {
			if node != r.self() && r.peers.Up(node) {
				unknownByHolder[node] = append(unknownByHolder[node], i)
			}
		}
	}

	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for node, places := range unknownByHolder {
		asking.Go(func() {
			calls := describeOp.newCalls(len(places))
			for i, place := range places {
				calls[i].log = ps[place].Log()
			}
			describeOp.ask(ctx, r.router, node, calls...)
			mu.Lock()
			defer mu.Unlock()
			for i, place := range places {
				if calls[i].err == nil {
					leaders[place] = node
				}
			}
		})
	}
	asking.Wait()
	return leaders
}

// knownLeader returns whom this node's replica follows, or 0.
func (r *Reader) knownLeader(p meta.Partition) meta.NodeID {
	own := r.host.Best(p.Log())
	if own == nil {
		return 0
	}
	status := own.Status()
	switch {
	case status.Leading:
		return r.self()
	case status.Leader == 0 || !r.peers.Up(status.Leader.Node()):
		return 0
	case p.Placement().Moving:
		// A replica that has been removed hears nothing more.
		return 0
	}
	return status.Leader.Node()
}
