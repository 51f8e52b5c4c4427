package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
)

// changed applies c as the log would, through its stored form.
func changed(t *testing.T, m *Metadata, c *change) *Metadata {
	t.Helper()
	machine := &metadataMachine{m}
	if c.Base = m.Version; machine.Apply(m.Version+1, toJSON(c)) == uint64(0) {
		t.Fatalf("the change %s conflicts", toJSON(c))
	}
	return machine.now
}

func metadataOf(t *testing.T, nodes int) *Metadata {
	m := newMetadata(contents{}).alone()
	for id := range NodeID(nodes - 1) {
		m = joined(t, m, id+2)
	}
	return m
}

func joined(t *testing.T, m *Metadata, id NodeID) *Metadata {
	return changed(t, m, &change{Member: &member{ID: id}, Placements: m.renewals(id, true)})
}

func withTopic(t *testing.T, m *Metadata, name string, partitions, copies int) *Metadata {
	topic := &Topic{Name: name, ID: TopicID(name), Settings: Settings{Partitions: partitions, ReplicationFactor: copies}}
	topic.Placements = loadOf(m).place(m.staying(), partitions, copies)
	return changed(t, m, &change{Topic: topic, Create: true})
}

// balanced takes the balancer's steps, with every move ending at once.
func balanced(t *testing.T, m *Metadata) *Metadata {
	for range 1000 {
		var settled []Placement
		for p := range m.placements() {
			settled = append(settled, p.settled())
		}
		m = changed(t, m, &change{Placements: settled})
		c := nextStep(m, func(NodeID) bool { return true }, true)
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
			switch nodes := m.staying(); random.IntN(4) {
			case 0:
				m = joined(t, m, m.NextNode)
			case 1:
				m = changed(t, m, &change{Member: &member{ID: nodes[random.IntN(len(nodes))], Leaving: len(nodes) > 3}})
			default:
				m = withTopic(t, m, fmt.Sprint("t", step), 1+random.IntN(20), 3)
			}
			m = balanced(t, m)
			l, nodes := loadOf(m), m.staying()
			if len(nodes) != len(m.Members) || spread(l.replicas, nodes) > 1 || spread(l.leaders, nodes) > 2 {
				t.Fatalf("seed %d, step %d: %v hold %v and lead %v", seed, step, m.Members, l.replicas, l.leaders)
			}
			for p := range m.placements() {
				if want := m.copiesOf(p.Log, len(nodes)); len(nodesOf(p.Replicas)) != want || len(p.Replicas) != want {
					t.Fatalf("seed %d, step %d: %s is placed %v", seed, step, m.describe(p.Log), p.Replicas)
				}
			}
		}
	}
}

func TestStaleChangesAreRefused(t *testing.T) {
	base := withTopic(t, metadataOf(t, 3), "t", 2, 3)
	topic, _ := base.Topic("t")
	moved := &change{Placements: []Placement{topic.Placements[0].ledFrom(1)}}
	other := &change{Placements: []Placement{topic.Placements[1].ledFrom(1)}}
	create := &change{Topic: &Topic{Name: "new", ID: "new"}, Create: true}
	leave := &change{Member: &member{ID: 2, Leaving: true}}
	for name, c := range map[string]struct {
		first, second *change
		conflict      bool
	}{
		"two partitions":              {moved, other, false},
		"one partition twice":         {moved, moved, true},
		"settings over a move":        {moved, &change{Topic: topic}, true},
		"a move after a deletion":     {&change{DeleteTopic: "t"}, moved, true},
		"one name twice":              {create, create, true},
		"a creation beside a move":    {moved, create, false},
		"a creation after a leave":    {leave, create, true},
		"a removal after a creation":  {create, &change{RemoveMember: 3}, true},
		"a renewal that missed a log": {create, &change{Member: &member{ID: 2}, Placements: base.renewals(2, true)}, true},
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

func TestMemberChangesKeepAMajority(t *testing.T) {
	voter := func(id ReplicaID, inSync bool) follower { return follower{id: id, voter: true, inSync: inSync} }
	learner := func(id ReplicaID, inSync bool) follower { return follower{id: id, inSync: inSync} }
	const add, promote, remove = pb.ConfChangeAddLearnerNode, pb.ConfChangeAddNode, pb.ConfChangeRemoveNode
	// Replica 1 leads, and 4 is to replace 3.
	for name, c := range map[string]struct {
		others []follower
		kind   pb.ConfChangeType
		id     ReplicaID
	}{
		"the new one starts as a learner":   {[]follower{voter(2, true), voter(3, true)}, add, 4},
		"nothing goes while it copies":      {[]follower{voter(2, true), voter(3, false), learner(4, false)}, 0, 0},
		"a live one stays until it votes":   {[]follower{voter(2, false), voter(3, true), learner(4, true)}, promote, 4},
		"a dead one goes before it votes":   {[]follower{voter(2, true), voter(3, false), learner(4, true)}, remove, 3},
		"the old one goes last":             {[]follower{voter(2, true), voter(3, true), voter(4, true)}, remove, 3},
		"not if it is part of the majority": {[]follower{voter(2, false), voter(3, true), voter(4, false)}, 0, 0},
		"nor if it only lags":               {[]follower{voter(2, false), voter(3, false), learner(4, true)}, 0, 0},
		"an unwanted learner goes at once":  {[]follower{voter(2, true), voter(3, true), learner(5, true)}, remove, 5},
	} {
		if kind, id := nextMemberChange([]ReplicaID{1, 2, 4}, append(c.others, voter(1, true)), 1); kind != c.kind || id != c.id {
			t.Errorf("%s: got %v of %d", name, kind, id)
		}
	}
}
