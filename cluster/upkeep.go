package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

const (
	upkeepInterval = time.Second
	// steadyTime is how long every node must have been up before replicas move only to even out the load.
	steadyTime = 5 * time.Second
)

// keepUp makes the changes of metadata that no request asks for.
func (n *Node) keepUp() {
	chores := []func(*Metadata) *change{n.raiseVersion}
	if n.transport != nil {
		chores = append(chores, n.announce, n.heal, n.settle, n.balance)
	}
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-n.chores:
		case <-n.ctx.Done():
			return
		}
		n.exports.expire()
		for _, chore := range chores {
			// Looking costs nothing, but a change is worked out again from current metadata.
			if n.stopping.Load() || !n.admitted.Load() || chore(n.Metadata()) == nil {
				continue
			}
			if _, err := n.update(n.ctx, func(m *Metadata, _ bool) (*change, error) { return chore(m), nil }); err != nil {
				n.log.Debug("upkeep will be retried", "error", err)
			}
		}
		pause(n.ctx, 10*time.Millisecond)
	}
}

// announce records this node's addresses.
func (n *Node) announce(m *Metadata) *change {
	me, listed := m.member(n.self())
	address := *n.address.Load()
	if !listed || address == "" || me.Address == address && me.URL == n.cfg.URL {
		return nil
	}
	me.Address, me.URL = address, n.cfg.URL
	return &change{Member: &me}
}

// heal asks for a new replica in the place of each damaged one.
func (n *Node) heal(m *Metadata) *change {
	var renewed []Placement
	for _, r := range n.replicas.all() {
		if r.sound() {
			continue
		}
		p, _ := m.placement(r.name)
		if place := slices.Index(p.Replicas, r.id); place >= 0 && len(p.Replicas) > 1 && !r.alone() {
			renewed = append(renewed, p.replacing(place, n.self()))
		}
	}
	return placing(renewed)
}

// settle ends the moves of the logs that this node leads, once they are over. The old replicas then go.
func (n *Node) settle(m *Metadata) *change {
	var settled []Placement
	for p := range m.placements() {
		if !p.Moving {
			continue
		}
		if r := n.replicas.best(p.Log); r != nil && r.status.Load().leading && r.arrivedAt(p) {
			settled = append(settled, p.settled())
		}
	}
	return placing(settled)
}

func placing(changed []Placement) *change {
	if len(changed) == 0 {
		return nil
	}
	return &change{Placements: changed}
}

// balance is the metadata leader's chore, so that two nodes do not pull against each other.
func (n *Node) balance(m *Metadata) *change {
	if !n.leadsMetadata() {
		return nil
	}
	steady := !slices.ContainsFunc(m.Members, func(x member) bool { return !n.peers.upFor(x.ID, steadyTime) || !n.hasRoom(x.ID) })
	return nextStep(m, n.fit, steady)
}

func (n *Node) leadsMetadata() bool {
	r := n.replicas.best(metadataLog)
	return r != nil && r.status.Load().leading && r.condition != frozen
}

// RemoveNode starts to move a node's replicas away. It leaves the list of nodes once they are all gone.
func (n *Node) RemoveNode(ctx context.Context, id NodeID) error {
	_, err := n.update(ctx, func(m *Metadata, _ bool) (*change, error) {
		leaver, listed := m.member(id)
		remaining := len(m.staying()) - 1
		switch {
		case !listed:
			return nil, problem.New(problem.NotFound, "there is no node %d; GET /v1/cluster lists the nodes", id)
		case leaver.Leaving:
			return nil, nil
		case remaining == 0:
			return nil, problem.Invalid("node %d is the last node, and cannot be removed", id)
		}
		for _, t := range m.TopicList {
			if t.ReplicationFactor > remaining {
				return nil, problem.Invalid("topic %s has replication_factor %d, but only %d nodes would remain; add a node first, or lower it",
					t.Name, t.ReplicationFactor, remaining)
			}
		}
		leaver.Leaving = true
		return &change{Member: &leaver}, nil
	})
	return err
}

// NodeState is one member as this node sees it.
type NodeState struct {
	ID  NodeID
	URL string
	// State is up, down or leaving.
	State string
	// Release is its version of Brock, or empty if it has not said.
	Release string
}

// Nodes returns this node's id and the members. It asks no other node.
func (n *Node) Nodes() (self NodeID, all []NodeState) {
	self = n.self()
	for _, x := range n.Metadata().Members {
		s := NodeState{x.ID, x.URL, "up", n.peers.releaseOf(x.ID)}
		switch {
		case x.Leaving:
			s.State = "leaving"
		case x.ID != self && !n.peers.up(x.ID):
			s.State = "down"
		}
		if x.ID == self {
			s.URL, s.Release = n.cfg.URL, n.cfg.Release
		}
		all = append(all, s)
	}
	return self, all
}
