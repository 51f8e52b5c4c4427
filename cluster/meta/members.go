package meta

import (
	"slices"

	"github.com/brocklog/brock/internal/problem"
)

// Member is a node as the metadata knows it.
type Member struct {
	ID NodeID `json:"id"`
	// Address is where other nodes reach it, and URL where clients do.
	Address string `json:"address,omitempty"`
	URL     string `json:"url,omitempty"`
	// Kafka is where Kafka's clients reach it on each network, with commas between. An address may lack its host. It needs VersionStrict.
	Kafka string `json:"kafka,omitempty"`
	// Leaving says that its replicas are being moved away.
	Leaving bool `json:"leaving,omitempty"`
}

// Member returns a node of the cluster.
func (m *Metadata) Member(id NodeID) (Member, bool) {
	i := slices.IndexFunc(m.Members, func(x Member) bool { return x.ID == id })
	if i < 0 {
		return Member{}, false
	}
	return m.Members[i], true
}

// Removed tells a former member from one that this version has not yet heard of.
func (m *Metadata) Removed(id NodeID) bool {
	_, listed := m.Member(id)
	return !listed && id < m.NextNode
}

// Staying returns the nodes that may be given replicas.
func (m *Metadata) Staying() (nodes []NodeID) {
	for _, x := range m.Members {
		if !x.Leaving {
			nodes = append(nodes, x.ID)
		}
	}
	return nodes
}

// ErrRemoved refuses a node that is no longer a member.
var ErrRemoved = problem.New(problem.Unavailable, "this node was removed from its cluster; stop it, or start it with an empty data directory to join anew")

// PlanJoin returns the change that admits a node. joiner has no id if its directory is empty; at a member's address it is
// then that member, wiped. The node gets a new replica of the metadata and, if renewAll is set, of each log that has another to copy.
func (m *Metadata) PlanJoin(joiner Member, renewAll bool) (*Change, error) {
	i := slices.IndexFunc(m.Members, func(x Member) bool {
		return x.ID == joiner.ID || (joiner.ID == 0 && x.Address == joiner.Address)
	})
	switch {
	case i < 0 && joiner.ID != 0:
		return nil, ErrRemoved
	case i < 0:
		joiner.ID = m.NextNode
	case m.Members[i].Leaving:
		return nil, problem.Invalid("node %d at this address is being removed; this one can join once that is done", m.Members[i].ID)
	default:
		joiner.ID = m.Members[i].ID
	}
	return &Change{Member: &joiner, Placements: m.renewals(joiner.ID, renewAll)}, nil
}

func (m *Metadata) renewals(node NodeID, all bool) (changed []Placement) {
	for p := range m.Placements() {
		place := p.PlaceOf(node)
		switch {
		case p.Log == MetadataLog && place < 0:
			changed = append(changed, p.adding(node))
		case place >= 0 && !p.HasOneCopy() && (all || p.Log == MetadataLog):
			changed = append(changed, p.Replacing(place, node))
		}
	}
	return changed
}

// PlanLeave returns the change that starts to move a node's replicas away, or nil if that has begun.
func (m *Metadata) PlanLeave(id NodeID) (*Change, error) {
	leaver, listed := m.Member(id)
	remaining := len(m.Staying()) - 1
	switch {
	case !listed:
		return nil, problem.New(problem.NotFound, "there is no node %d", id).WithHint(problem.HintListNodes, "")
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
	return &Change{Member: &leaver}, nil
}
