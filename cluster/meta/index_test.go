package meta

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// randomChange also says whether waiting readers must hear of it.
func randomChange(t *testing.T, m *Metadata, random *rand.Rand) (next *Metadata, withdraws bool) {
	if len(m.TopicList) == 0 || random.IntN(3) == 0 {
		return withTopic(t, m, fmt.Sprint("t", random.Uint64()), 1+random.IntN(4), 2), false
	}
	topic := m.TopicList[random.IntN(len(m.TopicList))].clone()
	switch random.IntN(4) {
	case 0:
		return changed(t, m, &Change{DeleteTopic: topic.ID}), true
	case 1:
		topic.Partitions += 2
		topic.Placements = append(topic.Placements, loadOf(m).place(m.Staying(), 2, 2)...)
		return changed(t, m, &Change{Topic: topic}), true
	case 2:
		topic.MaxRecordBytes++
		return changed(t, m, &Change{Topic: topic}), false
	}
	return changed(t, m, Moving([]Placement{topic.Placements[0].ledFrom(1)})), false
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestTheIndexFollowsEveryChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	latest := NewLatest()
	latest.Publish(metadataOf(t, 3))
	for step := range 300 {
		old := latest.Load()
		m, withdraws := randomChange(t, old, random)
		latest.Publish(m)
		if !isClosed(old.Superseded()) || isClosed(old.Withdrawn()) != withdraws || isClosed(m.Withdrawn()) {
			t.Fatalf("step %d: waiting readers are woken: %v, want %v", step, isClosed(old.Withdrawn()), withdraws)
		}

		for _, topic := range m.TopicList {
			byID, _ := m.TopicByID(topic.ID)
			for i, p := range topic.Placements {
				if byLog, _ := m.PartitionOf(p.Log); byID != topic || byLog != (Partition{topic, i}) {
					t.Fatalf("step %d: %s/%d is not found", step, topic.Name, i)
				}
			}
		}
		afresh := indexOf(m.TopicList)
		for _, node := range m.Staying() {
			if got := loadOf(m); got.replicas[node] != afresh.load.replicas[node] || got.leaders[node] != afresh.load.leaders[node] {
				t.Fatalf("step %d: the load is %v, want %v", step, got, afresh.load)
			}
		}

		logs := m.LogsChangedSince(old)
		for _, p := range slices.Concat(slices.Collect(old.Placements()), slices.Collect(m.Placements())) {
			before, _ := old.Placement(p.Log)
			after, _ := m.Placement(p.Log)
			if !reflect.DeepEqual(before, after) && !slices.Contains(logs, p.Log) {
				t.Fatalf("step %d: log %d has changed unnoticed", step, p.Log)
			}
		}
		touched := map[TopicID]bool{}
		for _, log := range logs {
			if p, found := m.PartitionOf(log); found {
				touched[p.Topic.ID] = true
			}
		}
		if len(touched) > 1 {
			t.Fatalf("step %d: a change of one topic touches %v", step, touched)
		}
	}
}
