package meta

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
)

// topicIndex finds topics by id and by log. Every change copies it, so it is made of sorted slices, which copy far faster than maps.
type topicIndex struct {
	byID     []*Topic
	byOrigin []origin
	load     load
}

// origin says which topic was given partitions by one version of the metadata. A log's name holds that version.
type origin struct {
	version uint64
	topic   *Topic
}

func (x *topicIndex) clone() topicIndex {
	return topicIndex{byID: slices.Clone(x.byID), byOrigin: slices.Clone(x.byOrigin), load: x.load.clone()}
}

func indexOf(topics []*Topic) topicIndex {
	x := topicIndex{byID: slices.Clone(topics), load: load{replicas: map[NodeID]int{}, leaders: map[NodeID]int{}}}
	for _, t := range topics {
		t.startKeylessRuns()
		x.load.addTopic(t, 1)
		for version := range t.origins() {
			x.byOrigin = append(x.byOrigin, origin{version, t})
		}
	}
	slices.SortFunc(x.byID, func(a, b *Topic) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(x.byOrigin, func(a, b origin) int { return cmp.Compare(a.version, b.version) })
	return x
}

func (x *topicIndex) findID(id TopicID) (place int, found bool) {
	return slices.BinarySearchFunc(x.byID, id, func(t *Topic, id TopicID) int { return cmp.Compare(t.ID, id) })
}

func (x *topicIndex) findOrigin(version uint64) (place int, found bool) {
	return slices.BinarySearchFunc(x.byOrigin, version, func(o origin, version uint64) int { return cmp.Compare(o.version, version) })
}

// topic returns nil if there is none of that id.
func (x *topicIndex) topic(id TopicID) *Topic {
	place, found := x.findID(id)
	if !found {
		return nil
	}
	return x.byID[place]
}

func (x *topicIndex) partition(log LogName) (Partition, bool) {
	version, index := log.origin()
	place, found := x.findOrigin(version)
	if !found {
		return Partition{}, false
	}
	t := x.byOrigin[place].topic
	if index >= len(t.Placements) || t.Placements[index].Log != log {
		return Partition{}, false
	}
	return Partition{t, index}, true
}

// put adds t, in the place of the topic of its id if there is one.
func (x *topicIndex) put(t *Topic) {
	if old := x.topic(t.ID); old != nil {
		x.remove(old)
	}
	place, _ := x.findID(t.ID)
	x.byID = slices.Insert(x.byID, place, t)
	for version := range t.origins() {
		place, _ := x.findOrigin(version)
		x.byOrigin = slices.Insert(x.byOrigin, place, origin{version, t})
	}
	x.load.addTopic(t, 1)
}

func (x *topicIndex) remove(t *Topic) {
	place, _ := x.findID(t.ID)
	x.byID = slices.Delete(x.byID, place, place+1)
	for version := range t.origins() {
		place, _ := x.findOrigin(version)
		x.byOrigin = slices.Delete(x.byOrigin, place, place+1)
	}
	x.load.addTopic(t, -1)
}

// origins yields each version that gave the topic partitions.
func (t *Topic) origins() iter.Seq[uint64] {
	versions := map[uint64]bool{}
	for _, p := range t.Placements {
		version, _ := p.Log.origin()
		versions[version] = true
	}
	return maps.Keys(versions)
}

func (t *Topic) startKeylessRuns() {
	if t.keylessRuns == nil {
		t.keylessRuns = new(atomic.Uint32)
	}
}

// LogsChangedSince returns every log that may have come, gone or moved since old. It costs little if m was made from old.
func (m *Metadata) LogsChangedSince(old *Metadata) []LogName {
	var logs []LogName
	add := func(placements []Placement) {
		for _, p := range placements {
			logs = append(logs, p.Log)
		}
	}
	add(m.Internal)
	before, after := old.topics.byID, m.topics.byID
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			before = before[1:]
			after = after[1:]
		case len(after) == 0 || (len(before) > 0 && before[0].ID <= after[0].ID):
			add(before[0].Placements)
			before = before[1:]
		default:
			add(after[0].Placements)
			after = after[1:]
		}
	}
	return logs
}
