package meta

import (
	"cmp"
	"maps"
	"slices"
)

// largeCluster is the size from which a service's logs get five copies, and so survive two failures.
const largeCluster = 5

// CopiesOf returns how many replicas a log should have among that many nodes. Every node holds the metadata.
func (m *Metadata) CopiesOf(log LogName, nodes int) int {
	switch {
	case log == MetadataLog:
		return nodes
	case !log.Internal():
		p, _ := m.PartitionOf(log)
		return min(p.Topic.ReplicationFactor, nodes)
	case nodes >= largeCluster:
		return largeCluster
	}
	return min(defaultReplicas, nodes)
}

// load counts each node's partition replicas, and those of them that should lead.
type load struct{ replicas, leaders map[NodeID]int }

// loadOf returns a load that the caller may change.
func loadOf(m *Metadata) load { return m.topics.load.clone() }

func (l load) clone() load {
	return load{replicas: maps.Clone(l.replicas), leaders: maps.Clone(l.leaders)}
}

func (l load) partitions() (sum int) {
	for _, led := range l.leaders {
		sum += led
	}
	return sum
}

func (l load) addTopic(t *Topic, n int) {
	for _, p := range t.Placements {
		l.add(p, n)
	}
}

// add counts a placement n more times. One with no log yet counts as a partition's.
func (l load) add(p Placement, n int) {
	if (p.Log != 0 && p.Log.Internal()) || len(p.Replicas) == 0 {
		return
	}
	count(l.leaders, p.Replicas[0].Node(), n)
	for _, id := range p.Replicas {
		count(l.replicas, id.Node(), n)
	}
}

// count forgets a node that has nothing, so that removed nodes do not pile up.
func count(counts map[NodeID]int, node NodeID, n int) {
	counts[node] += n
	if counts[node] == 0 {
		delete(counts, node)
	}
}

func (l load) move(from, to Placement) {
	l.add(from, -1)
	l.add(to, 1)
}

func (l load) byReplicas(a, b NodeID) int {
	return cmp.Or(l.replicas[a]-l.replicas[b], cmp.Compare(a, b))
}

func (l load) byLeaders(a, b NodeID) int {
	return cmp.Or(l.leaders[a]-l.leaders[b], l.byReplicas(a, b))
}

// place spreads new logs over nodes. Whole rounds take the nodes in rotation, which is
// exactly even; each log of the rest goes to the nodes that have least.
func (l load) place(nodes []NodeID, logs, copies int) []Placement {
	order := slices.SortedFunc(slices.Values(nodes), l.byLeaders)
	inWholeRounds := logs - logs%len(order)
	placed := make([]Placement, logs)
	for i := range placed {
		leader := i % len(order)
		chosen := slices.Concat(order[leader:], order[:leader])
		if i >= inWholeRounds {
			slices.SortFunc(chosen[1:], l.byReplicas)
		}
		placed[i] = foundedOn(0, chosen[:copies]...)
		l.add(placed[i], 1)
	}
	return placed
}
