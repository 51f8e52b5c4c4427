package meta

import "slices"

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
	Moving bool `json:"moving,omitempty"`
	// Changed is the version of the metadata that last changed the placement.
	Changed uint64 `json:"changed"`
}

func foundedOn(log LogName, nodes ...NodeID) Placement {
	p := Placement{Log: log}
	for _, node := range nodes {
		p.Replicas = append(p.Replicas, newReplicaOn(node))
	}
	p.Founders = p.Replicas
	return p
}

// All returns the replicas that the log should have, and then those that are leaving.
func (p Placement) All() []ReplicaID { return slices.Concat(p.Replicas, p.Leaving) }

// Lists reports whether the replica is among All.
func (p Placement) Lists(id ReplicaID) bool {
	return slices.Contains(p.Replicas, id) || slices.Contains(p.Leaving, id)
}

// PlaceOf returns where in Replicas the node is, or -1.
func (p Placement) PlaceOf(node NodeID) int {
	return slices.IndexFunc(p.Replicas, func(r ReplicaID) bool { return r.Node() == node })
}

// HasOneCopy reports whether there is no second replica to copy from.
func (p Placement) HasOneCopy() bool { return len(p.Replicas)+len(p.Leaving) == 1 }

func (p Placement) adding(node NodeID) Placement {
	p.Replicas = append(slices.Clip(p.Replicas), newReplicaOn(node))
	p.Moving = true
	return p
}

func (p Placement) removing(place int) Placement {
	p = p.Replacing(place, 0)
	p.Replicas = slices.Delete(p.Replicas, place, place+1)
	return p
}

// Replacing puts a new replica on node, which may be the old one's own, in the old one's place.
func (p Placement) Replacing(place int, node NodeID) Placement {
	old := p.Replicas[place]
	if old.Version() != 0 { // one that the same change added never existed
		p.Leaving = append(slices.Clip(p.Leaving), old)
	}
	p.Replicas = slices.Clone(p.Replicas)
	p.Replicas[place] = newReplicaOn(node)
	p.Moving = true
	return p
}

func (p Placement) ledFrom(place int) Placement {
	p.Replicas = slices.Clone(p.Replicas)
	p.Replicas[0], p.Replicas[place] = p.Replicas[place], p.Replicas[0]
	return p
}

// Settled returns the placement as it is once its move is over.
func (p Placement) Settled() Placement {
	return Placement{Log: p.Log, Replicas: p.Replicas, Changed: p.Changed}
}

// stamped names the new replicas after the version that adds them.
func (p Placement) stamped(version uint64) Placement {
	stamp := func(ids []ReplicaID) []ReplicaID {
		ids = slices.Clone(ids)
		for i, id := range ids {
			if id.Version() == 0 {
				ids[i] |= ReplicaID(uint32(version))
			}
		}
		return ids
	}
	p.Replicas = stamp(p.Replicas)
	p.Founders = stamp(p.Founders)
	p.Changed = version
	return p
}
