package meta

import "slices"

// maxMoves bounds the replicas that move at once only to even out the load.
const maxMoves = 32

// balancer works out the next step toward the placement that the metadata asks for.
type balancer struct {
	metadata *Metadata
	load     load
	nodes    []NodeID
	fit      func(NodeID) bool
}

// Balance returns the next step toward an even placement, or nil if there is nothing to do. fit reports whether a
// node is up and has room. Unless steady says that every node has been so for a while, only needed moves are made.
func (m *Metadata) Balance(fit func(NodeID) bool, steady bool) *Change {
	if m.Forming > 0 {
		return m.finishForming()
	}
	b := balancer{metadata: m, load: loadOf(m), nodes: m.Staying(), fit: fit}
	var repaired []Placement
	moving := 0
	for p := range m.Placements() {
		if next, changed := b.repair(p); changed {
			repaired = append(repaired, next)
		}
		if p.Moving {
			moving++
		}
	}
	if len(repaired) > 0 {
		return Moving(repaired)
	}
	if id := m.emptiedLeaver(); id != 0 {
		return &Change{RemoveMember: id}
	}
	if !steady || moving >= maxMoves {
		return nil
	}
	if moves := b.evenOut(maxMoves-moving, b.moveReplica); len(moves) > 0 {
		return Moving(moves)
	}
	return Moving(b.evenOut(b.load.partitions(), b.moveLeader))
}

func (m *Metadata) finishForming() *Change {
	if len(m.Members) < m.Forming || m.Internal[0].Moving {
		return nil
	}
	return &Change{Formed: true, Placements: m.placeService(Groups)}
}

// repair takes a log off leaving nodes, and gives it the right number of replicas.
func (b balancer) repair(old Placement) (p Placement, changed bool) {
	p = old
	nodes := b.nodes
	if p.Log == MetadataLog {
		// A leaving node needs the metadata for as long as it has anything to hand over.
		nodes = slices.DeleteFunc(NodesOf(p.Replicas), func(id NodeID) bool {
			return !slices.Contains(b.nodes, id) && !b.metadata.holdsOtherThan(id, MetadataLog)
		})
	}
	for place := len(p.Replicas) - 1; place >= 0; place-- {
		if !slices.Contains(nodes, p.Replicas[place].Node()) {
			p = p.removing(place)
		}
	}
	want := b.metadata.CopiesOf(p.Log, len(nodes))
	for len(p.Replicas) < want {
		free := slices.DeleteFunc(slices.Clone(nodes), func(node NodeID) bool { return p.PlaceOf(node) >= 0 })
		p = p.adding(slices.MinFunc(free, b.byFitness))
	}
	for len(p.Replicas) > want {
		worst := slices.MaxFunc(NodesOf(p.Replicas), b.byFitness)
		p = p.removing(p.PlaceOf(worst))
	}
	if slices.Equal(p.Replicas, old.Replicas) {
		return old, false
	}
	b.load.move(old, p)
	return p, true
}

func (b balancer) byFitness(x, y NodeID) int {
	switch {
	case b.fit(x) == b.fit(y):
		return b.load.byReplicas(x, y)
	case b.fit(x):
		return -1
	}
	return 1
}

// emptiedLeaver returns a leaving node that holds nothing any more, or 0.
func (m *Metadata) emptiedLeaver() NodeID {
	for _, x := range m.Members {
		if x.Leaving && !m.holdsOtherThan(x.ID, 0) {
			return x.ID
		}
	}
	return 0
}

// holdsOtherThan reports whether the node has a replica of any log but that one.
func (m *Metadata) holdsOtherThan(node NodeID, log LogName) bool {
	for p := range m.Placements() {
		if p.Log != log && slices.Contains(NodesOf(p.All()), node) {
			return true
		}
	}
	return false
}

// evenOut makes up to limit moves. It takes each topic's first partitions before any topic's later ones.
func (b balancer) evenOut(limit int, move func(Placement) (Placement, bool)) (changed []Placement) {
	topics := slices.Clone(b.metadata.TopicList)
	for index := 0; len(topics) > 0; index++ {
		for _, t := range topics {
			old := t.Placements[index]
			if old.Moving || len(changed) >= limit {
				continue
			}
			if p, ok := move(old); ok {
				b.load.move(old, p)
				changed = append(changed, p)
			}
		}
		topics = slices.DeleteFunc(topics, func(t *Topic) bool { return t.Partitions == index+1 })
	}
	return changed
}

// Each of these moves narrows a gap of two or more, so moves come to an end.

func (b balancer) moveReplica(p Placement) (Placement, bool) {
	from := slices.MaxFunc(NodesOf(p.Replicas), b.load.byReplicas)
	to := slices.MinFunc(b.nodes, b.load.byReplicas)
	if b.load.replicas[from]-b.load.replicas[to] < 2 || p.PlaceOf(to) >= 0 {
		return p, false
	}
	return p.Replacing(p.PlaceOf(from), to), true
}

func (b balancer) moveLeader(p Placement) (Placement, bool) {
	from := p.Replicas[0].Node()
	to := slices.MinFunc(NodesOf(p.Replicas), b.load.byLeaders)
	if b.load.leaders[from]-b.load.leaders[to] < 2 {
		return p, false
	}
	return p.ledFrom(p.PlaceOf(to)), true
}
