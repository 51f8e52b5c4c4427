package cluster

import "slices"

// NodeID names a node within its cluster. It is never given to another node.
type NodeID uint32

// LogName names a Raft log within its cluster. It is never reused.
type LogName uint64

// GroupLogs is the number of logs that hold consumer groups. It can never change.
const GroupLogs = 8

const (
	metadataLog       LogName = 1
	firstGroupLog     LogName = 2
	firstPartitionLog LogName = MaxPartitions
)

func groupLogName(slot int) LogName { return firstGroupLog + LogName(slot) }

// partitionLogName depends only on the entry that adds the partition, so the loss of another entry cannot shift it.
func partitionLogName(version uint64, index int) LogName {
	return LogName(version)*firstPartitionLog + LogName(index)
}

func (l LogName) internal() bool { return l < firstPartitionLog }

// ReplicaID is a replica's Raft id: its node, and the version of the metadata
// that first named it. A replica that may have forgotten a vote or an entry
// never speaks again under its id; its node gets a new one.
type ReplicaID uint64

// replicaOn returns an id whose version is filled in when its change is applied.
func replicaOn(node NodeID) ReplicaID { return ReplicaID(node) << 32 }

func (r ReplicaID) node() NodeID { return NodeID(r >> 32) }

func (r ReplicaID) version() uint64 { return uint64(uint32(r)) }

// Placement says where a log's replicas belong. Its slices are replaced, never changed.
type Placement struct {
	Log LogName `json:"log"`
	// Replicas are the voters that the log should have. The first should lead.
	Replicas []ReplicaID `json:"replicas"`
	// Founders start as voters of an empty log. Any other replica starts from a copy.
	Founders []ReplicaID `json:"founders,omitempty"`
	// Leaving may still be voters, so their data is kept until the move is over.
	Leaving []ReplicaID `json:"leaving,omitempty"`
	// Moving holds until the log's leader has made its voters equal to Replicas.
	Moving  bool   `json:"moving,omitempty"`
	Changed uint64 `json:"changed"`
}

func foundedOn(log LogName, nodes ...NodeID) Placement {
	p := Placement{Log: log}
	for _, node := range nodes {
		p.Replicas = append(p.Replicas, replicaOn(node))
	}
	p.Founders = p.Replicas
	return p
}

func (p Placement) all() []ReplicaID { return slices.Concat(p.Replicas, p.Leaving) }

func (p Placement) lists(id ReplicaID) bool {
	return slices.Contains(p.Replicas, id) || slices.Contains(p.Leaving, id)
}

// placeOf returns where in Replicas the node is, or -1.
func (p Placement) placeOf(node NodeID) int {
	return slices.IndexFunc(p.Replicas, func(r ReplicaID) bool { return r.node() == node })
}

// lone reports whether there is no second replica to copy from.
func (p Placement) lone() bool { return len(p.Replicas)+len(p.Leaving) == 1 }

func (p Placement) adding(node NodeID) Placement {
	p.Replicas, p.Moving = append(slices.Clip(p.Replicas), replicaOn(node)), true
	return p
}

func (p Placement) removing(place int) Placement {
	p = p.replacing(place, 0)
	p.Replicas = slices.Delete(p.Replicas, place, place+1)
	return p
}

// replacing puts a new replica on node, which may be the old one's own, in its place.
func (p Placement) replacing(place int, node NodeID) Placement {
	if old := p.Replicas[place]; old.version() != 0 {
		p.Leaving = append(slices.Clip(p.Leaving), old)
	}
	p.Replicas, p.Moving = slices.Clone(p.Replicas), true
	p.Replicas[place] = replicaOn(node)
	return p
}

func (p Placement) ledFrom(place int) Placement {
	p.Replicas = slices.Clone(p.Replicas)
	p.Replicas[0], p.Replicas[place] = p.Replicas[place], p.Replicas[0]
	return p
}

func (p Placement) settled() Placement {
	p.Founders, p.Leaving, p.Moving = nil, nil, false
	return p
}

// stamped names the new replicas after the version that adds them.
func (p Placement) stamped(version uint64) Placement {
	stamp := func(ids []ReplicaID) []ReplicaID {
		ids = slices.Clone(ids)
		for i, id := range ids {
			if id.version() == 0 {
				ids[i] |= ReplicaID(uint32(version))
			}
		}
		return ids
	}
	p.Replicas, p.Founders, p.Changed = stamp(p.Replicas), stamp(p.Founders), version
	return p
}

// nodesOf returns the replicas' nodes in order, each once.
func nodesOf(ids []ReplicaID) []NodeID {
	nodes := make([]NodeID, 0, len(ids))
	for _, id := range ids {
		if !slices.Contains(nodes, id.node()) {
			nodes = append(nodes, id.node())
		}
	}
	return nodes
}

func convertIDs[To, From ~uint64](ids []From) []To {
	out := make([]To, len(ids))
	for i, id := range ids {
		out[i] = To(id)
	}
	return out
}

func majorityOf(voters int) int { return voters/2 + 1 }
