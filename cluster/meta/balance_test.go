package meta

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// changed applies c as the log would, through its stored form.
func changed(t *testing.T, m *Metadata, c *Change) *Metadata {
	t.Helper()
	c.Base = m.Version
	next, err := m.Apply(m.Version+1, c.Encode())
	if next == m {
		t.Fatalf("the change %s conflicts, or is unreadable: %v", c.Encode(), err)
	}
	return next
}

func metadataOf(t *testing.T, nodes int) *Metadata {
	m := Empty().Alone("cluster")
	for id := range NodeID(nodes - 1) {
		m = joined(t, m, id+2)
	}
	return m
}

func joined(t *testing.T, m *Metadata, id NodeID) *Metadata {
	return changed(t, m, &Change{Member: &Member{ID: id}, Placements: m.renewals(id, true)})
}

func withTopic(t *testing.T, m *Metadata, name string, partitions, copies int) *Metadata {
	topic := &Topic{Name: name, ID: TopicID(name), Settings: Settings{Partitions: partitions, ReplicationFactor: copies}}
	topic.Placements = loadOf(m).place(m.Staying(), partitions, copies)
	return changed(t, m, &Change{Topic: topic, Create: true})
}

// balanced takes the balancer's steps, with every move ending at once.
func balanced(t *testing.T, m *Metadata) *Metadata {
	for range 1000 {
		var settled []Placement
		for p := range m.Placements() {
			settled = append(settled, p.Settled())
		}
		m = changed(t, m, &Change{Placements: settled})
		c := m.Balance(func(NodeID) bool { return true }, true)
		if c == nil {
			return m
		}
		m = changed(t, m, c)
	}
	t.Fatal("the balancer never comes to rest")
	return nil
}

func spread(counts map[NodeID]int, nodes []NodeID) int {
	for _, id := range nodes {
		counts[id] += 0
	}
	all := slices.Collect(maps.Values(counts))
	return slices.Max(all) - slices.Min(all)
}

func TestPlacementStaysEven(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := metadataOf(t, 3+random.IntN(4))
		for step := range 12 {
			switch nodes := m.Staying(); random.IntN(4) {
			case 0:
				m = joined(t, m, m.NextNode)
			case 1:
				m = changed(t, m, &Change{Member: &Member{ID: nodes[random.IntN(len(nodes))], Leaving: len(nodes) > 3}})
			default:
				m = withTopic(t, m, fmt.Sprint("t", step), 1+random.IntN(20), 3)
			}
			m = balanced(t, m)
			l, nodes := loadOf(m), m.Staying()
			if len(nodes) != len(m.Members) || spread(l.replicas, nodes) > 1 || spread(l.leaders, nodes) > 2 {
				t.Fatalf("seed %d, step %d: %v hold %v and lead %v", seed, step, m.Members, l.replicas, l.leaders)
			}
			for p := range m.Placements() {
				if want := m.CopiesOf(p.Log, len(nodes)); len(NodesOf(p.Replicas)) != want || len(p.Replicas) != want {
					t.Fatalf("seed %d, step %d: %s is placed %v", seed, step, m.Describe(p.Log), p.Replicas)
				}
			}
		}
	}
}

func TestStaleChangesAreRefused(t *testing.T) {
	base := withTopic(t, metadataOf(t, 3), "t", 2, 3)
	topic, _ := base.Topic("t")
	moved := &Change{Placements: []Placement{topic.Placements[0].ledFrom(1)}}
	other := &Change{Placements: []Placement{topic.Placements[1].ledFrom(1)}}
	create := &Change{Topic: &Topic{Name: "new", ID: "new"}, Create: true}
	leave := &Change{Member: &Member{ID: 2, Leaving: true}}
	for name, c := range map[string]struct {
		first, second *Change
		conflict      bool
	}{
		"two partitions":              {moved, other, false},
		"one partition twice":         {moved, moved, true},
		"settings over a move":        {moved, &Change{Topic: topic}, true},
		"a move after a deletion":     {&Change{DeleteTopic: "t"}, moved, true},
		"one name twice":              {create, create, true},
		"a creation beside a move":    {moved, create, false},
		"a creation after a leave":    {leave, create, true},
		"a removal after a creation":  {create, &Change{RemoveMember: 3}, true},
		"a renewal that missed a log": {create, &Change{Member: &Member{ID: 2}, Placements: base.renewals(2, true)}, true},
	} {
		m := changed(t, base, c.first)
		if c.second.Base = base.Version; m.conflicts(c.second) != c.conflict {
			t.Errorf("%s: conflict is %v", name, !c.conflict)
		}
	}
	if now, _ := base.Topic("t"); now.Placements[0].Changed != base.Version || len(base.TopicList) != 1 {
		t.Error("a change altered the version that it was made from")
	}
}

func TestLaterServiceGetsLogsOfItsOwn(t *testing.T) {
	later := Service{Name: "later", FirstLog: Empty().nextInternalLog(), Logs: 2, Since: VersionStrict}
	known := services
	services = []Service{Groups, later}
	defer func() { services = known }()

	m := balanced(t, metadataOf(t, 3))
	if m.FoundNextService() != nil {
		t.Fatal("the service got logs before every node could read them")
	}
	m = changed(t, m, &Change{RaiseTo: VersionStrict})
	founding := m.FoundNextService()
	m = changed(t, m, founding)
	p, exists := m.Placement(later.Log(1))
	if !exists || len(p.Founders) != 3 || m.Describe(p.Log) != "later log 1" || m.FoundNextService() != nil || !m.conflicts(founding) {
		t.Errorf("%s is placed %+v", m.Describe(p.Log), p)
	}
}
