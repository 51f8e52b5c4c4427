package cluster

import (
	"cmp"
	"slices"
)

const (
	// maxMoves bounds the replicas that move at once only to even out the load.
	maxMoves = 32
	// largeCluster is the size from which group logs get five copies, and so survive two failures.
	largeCluster = 5
)

// load counts each node's partition replicas, and those of them that should lead.
type load struct{ replicas, leaders map[NodeID]int }

func loadOf(m *Metadata) load {
	l := load{map[NodeID]int{}, map[NodeID]int{}}
	for p := range m.placements() {
		l.count(p, 1)
	}
	return l
}

func (l load) count(p Placement, n int) {
	if p.Log != 0 && p.Log.internal() || len(p.Replicas) == 0 {
		return
	}
	l.leaders[p.Replicas[0].node()] += n
	for _, id := range p.Replicas {
		l.replicas[id.node()] += n
	}
}

func (l load) byReplicas(a, b NodeID) int {
	return cmp.Or(l.replicas[a]-l.replicas[b], cmp.Compare(a, b))
}

func (l load) byLeaders(a, b NodeID) int {
	return cmp.Or(l.leaders[a]-l.leaders[b], l.byReplicas(a, b))
}

// place spreads new logs over nodes. Whole rounds go round in turn, which is
// exactly even; each log of the rest goes to the nodes that have least.
func (l load) place(nodes []NodeID, logs, copies int) []Placement {
	order := slices.SortedFunc(slices.Values(nodes), l.byLeaders)
	placed := make([]Placement, logs)
	for i := range placed {
		turn := i % len(order)
		chosen := slices.Concat(order[turn:], order[:turn])
		if i >= logs-logs%len(order) {
			slices.SortFunc(chosen[1:], l.byReplicas)
		}
		placed[i] = foundedOn(0, chosen[:copies]...)
		l.count(placed[i], 1)
	}
	return placed
}

// copiesOf returns how many replicas a log should have. Every node holds the metadata.
func (m *Metadata) copiesOf(log LogName, nodes int) int {
	switch {
	case log == metadataLog:
		return nodes
	case !log.internal():
		return min(m.byLog[log].Topic.ReplicationFactor, nodes)
	case nodes >= largeCluster:
		return largeCluster
	}
	return min(defaultReplicas, nodes)
}

// balancer works out the next step toward the placement that the metadata asks for.
type balancer struct {
	*Metadata
	load
	nodes []NodeID
	up    func(NodeID) bool
}

// nextStep returns nil if there is nothing to do. steady says that every node has been up for a while.
func nextStep(m *Metadata, up func(NodeID) bool, steady bool) *change {
	b := balancer{m, loadOf(m), m.staying(), up}
	if m.Forming > 0 {
		return b.finishForming()
	}
	var changed []Placement
	moving := 0
	for p := range m.placements() {
		if mended, ok := b.mend(p); ok {
			changed = append(changed, mended)
		}
		if p.Moving {
			moving++
		}
	}
	if len(changed) == 0 {
		if id := b.emptied(); id != 0 {
			return &change{RemoveMember: id}
		}
	}
	if len(changed) == 0 && steady && moving < maxMoves {
		if changed = b.even(maxMoves-moving, b.moveReplica); len(changed) == 0 {
			changed = b.even(len(m.byLog), b.moveLeader)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return &change{Placements: changed}
}

func (b balancer) finishForming() *change {
	if len(b.Members) < b.Forming || b.Internal[0].Moving {
		return nil
	}
	return &change{Formed: true, Placements: groupPlacements(b.Metadata)}
}

func groupPlacements(m *Metadata) []Placement {
	nodes := m.staying()
	placed := loadOf(m).place(nodes, GroupLogs, m.copiesOf(firstGroupLog, len(nodes)))
	for slot := range placed {
		placed[slot].Log = groupLogName(slot)
	}
	return placed
}

// mend takes a log off leaving nodes, and gives it the right number of replicas.
func (b balancer) mend(old Placement) (p Placement, changed bool) {
	p = old
	nodes := b.nodes
	if p.Log == metadataLog {
		// A leaving node needs the metadata for as long as it has anything to hand over.
		nodes = slices.DeleteFunc(nodesOf(p.Replicas), func(id NodeID) bool { return !slices.Contains(b.nodes, id) && !b.holdsBeyond(id, metadataLog) })
	}
	for place := len(p.Replicas) - 1; place >= 0; place-- {
		if !slices.Contains(nodes, p.Replicas[place].node()) {
			p = p.removing(place)
		}
	}
	want := b.copiesOf(p.Log, len(nodes))
	for len(p.Replicas) < want {
		free := slices.DeleteFunc(slices.Clone(nodes), func(node NodeID) bool { return p.placeOf(node) >= 0 })
		p = p.adding(slices.MinFunc(free, b.byFitness))
	}
	for len(p.Replicas) > want {
		p = p.removing(p.placeOf(slices.MaxFunc(nodesOf(p.Replicas), b.byFitness)))
	}
	if slices.Equal(p.Replicas, old.Replicas) {
		return old, false
	}
	b.count(old, -1)
	b.count(p, 1)
	return p, true
}

func (b balancer) byFitness(x, y NodeID) int {
	switch {
	case b.up(x) == b.up(y):
		return b.byReplicas(x, y)
	case b.up(x):
		return -1
	}
	return 1
}

// emptied returns a leaving node that holds nothing any more, or 0.
func (b balancer) emptied() NodeID {
	for _, x := range b.Members {
		if x.Leaving && !b.holdsBeyond(x.ID, 0) {
			return x.ID
		}
	}
	return 0
}

// holdsBeyond reports whether the node has a replica of any log but that one.
func (m *Metadata) holdsBeyond(node NodeID, but LogName) bool {
	for p := range m.placements() {
		if p.Log != but && slices.Contains(nodesOf(p.all()), node) {
			return true
		}
	}
	return false
}

// even makes up to limit moves. It takes each topic's first partitions before any topic's later ones.
func (b balancer) even(limit int, move func(Placement) (Placement, bool)) (changed []Placement) {
	topics := slices.Clone(b.TopicList)
	for index := 0; len(topics) > 0; index++ {
		for _, t := range topics {
			if p, ok := move(t.Placements[index]); ok && !t.Placements[index].Moving && len(changed) < limit {
				b.count(t.Placements[index], -1)
				b.count(p, 1)
				changed = append(changed, p)
			}
		}
		topics = slices.DeleteFunc(topics, func(t *Topic) bool { return t.Partitions == index+1 })
	}
	return changed
}

// Each move narrows a gap of two or more, so moves come to an end.
func (b balancer) moveReplica(p Placement) (Placement, bool) {
	from, to := slices.MaxFunc(nodesOf(p.Replicas), b.byReplicas), slices.MinFunc(b.nodes, b.byReplicas)
	if b.replicas[from]-b.replicas[to] < 2 || p.placeOf(to) >= 0 {
		return p, false
	}
	return p.replacing(p.placeOf(from), to), true
}

func (b balancer) moveLeader(p Placement) (Placement, bool) {
	from, to := p.Replicas[0].node(), slices.MinFunc(nodesOf(p.Replicas), b.byLeaders)
	if b.leaders[from]-b.leaders[to] < 2 {
		return p, false
	}
	return p.ledFrom(p.placeOf(to)), true
}
