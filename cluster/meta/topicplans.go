package meta

import (
	"fmt"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

// Room says where new partitions may go.
type Room struct {
	// Preferences picks the nodes, best first: the first test that enough nodes pass decides. If none does, any node may be used.
	Preferences []func(NodeID) bool
	// MaxPartitions bounds the partition replicas on one node.
	MaxPartitions int
}

// PlanCreateTopic returns the change that creates a topic, or nil if one of that name has every setting given.
func (m *Metadata) PlanCreateTopic(name string, id TopicID, given SettingsPatch, room Room) (*Change, error) {
	nodes := len(m.Staying())
	t := &Topic{Name: name, ID: id, Settings: given.withDefaults(nodes)}
	if err := t.check(nodes); err != nil {
		return nil, err
	}
	if old, err := m.Topic(name); err == nil {
		if _, differing := given.over(old.Settings); len(differing) > 0 {
			return nil, errTopicExists(name, differing)
		}
		return nil, nil
	}
	if err := m.checkSchemaAgainstHooks(t); err != nil {
		return nil, err
	}
	if err := m.placePartitions(t, room); err != nil {
		return nil, err
	}
	return &Change{Topic: t, Create: true}, nil
}

// PlanAlterTopic returns the change that gives a topic the settings given, or nil if it has them.
func (m *Metadata) PlanAlterTopic(name string, given SettingsPatch, room Room, now time.Time) (c *Change, warnings []string, err error) {
	old, err := m.Topic(name)
	if err != nil {
		return nil, nil, err
	}
	settings, differing := given.over(old.Settings)
	if len(differing) == 0 {
		return nil, nil, nil
	}
	t := old.clone()
	t.Settings = settings
	if err := t.check(len(m.Staying())); err != nil {
		return nil, nil, err
	}
	if err := t.checkChange(old.Settings); err != nil {
		return nil, nil, err
	}
	if err := m.checkSchemaAgainstHooks(t); err != nil {
		return nil, nil, err
	}
	if t.ReplicationFactor != old.ReplicationFactor {
		warnings = t.Warnings()
	}
	if t.Partitions > old.Partitions {
		t.Growths = append(t.Growths, Growth{From: old.Partitions, AtMs: now.UnixMilli()})
		warnings = append(warnings, fmt.Sprintf("with %d partitions in place of %d most keys move to another partition, "+
			"so a key's new records are not ordered after its old ones", t.Partitions, old.Partitions))
	}
	if err := m.placePartitions(t, room); err != nil {
		return nil, nil, err
	}
	return &Change{Topic: t}, warnings, nil
}

// placePartitions gives t a placement for each partition that has none.
func (m *Metadata) placePartitions(t *Topic, room Room) error {
	load := loadOf(m)
	added := load.place(m.candidates(room, t.ReplicationFactor), t.Partitions-len(t.Placements), t.ReplicationFactor)
	for _, p := range added {
		for _, id := range p.Replicas {
			if load.replicas[id.Node()] > room.MaxPartitions {
				return problem.New(problem.Overloaded, "node %d would hold more than %d partitions; delete topics, add nodes, or raise --max-partitions",
					id.Node(), room.MaxPartitions)
			}
		}
	}
	t.Placements = append(t.Placements, added...)
	return nil
}

func (m *Metadata) candidates(room Room, enough int) []NodeID {
	for _, suits := range room.Preferences {
		nodes := slices.DeleteFunc(m.Staying(), func(id NodeID) bool { return !suits(id) })
		if len(nodes) >= enough {
			return nodes
		}
	}
	return m.Staying()
}

// PlanStrayKeys returns the change that sets a topic's StrayKeys, or nil if that is set or the topic is gone.
func (m *Metadata) PlanStrayKeys(id TopicID) *Change {
	old, exists := m.TopicByID(id)
	if !exists || old.StrayKeys {
		return nil
	}
	t := old.clone()
	t.StrayKeys = true
	return &Change{Topic: t}
}
