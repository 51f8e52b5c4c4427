package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

// CreateTopic creates a topic, or returns the existing one if it has every setting given.
func (n *Node) CreateTopic(ctx context.Context, name string, given SettingsPatch) (t *Topic, created bool, warnings []string, err error) {
	if err := CheckName("topic", name); err != nil {
		return nil, false, nil, err
	}
	if _, err := n.Sync(ctx); err != nil {
		return nil, false, nil, err
	}
	id := TopicID(newULID())
	m, err := n.update(ctx, func(m *Metadata, _ bool) (*change, error) {
		fresh := &Topic{Name: name, ID: id, Settings: given.newSettings(len(m.staying()))}
		if err := fresh.check(len(m.staying())); err != nil {
			return nil, err
		}
		if old, err := m.Topic(name); err == nil {
			if _, differing := given.over(old.Settings); len(differing) > 0 {
				return nil, errTopicExists(name, differing)
			}
			return nil, nil
		}
		return &change{Topic: fresh, Create: true}, n.placePartitions(m, fresh)
	})
	if err == nil {
		t, err = m.Topic(name)
	}
	if err != nil {
		return nil, false, nil, err
	}
	return t, t.ID == id, t.warnings(), nil
}

// AlterTopic changes the settings given. Replicas follow a new replication factor in the background.
func (n *Node) AlterTopic(ctx context.Context, name string, given SettingsPatch) (*Topic, []string, error) {
	var warnings []string
	m, err := n.update(ctx, func(m *Metadata, _ bool) (*change, error) {
		old, err := m.Topic(name)
		if err != nil {
			return nil, err
		}
		t := old.clone()
		if t.Settings, _ = given.over(old.Settings); t.Settings == old.Settings {
			return nil, nil
		}
		if err := t.check(len(m.staying())); err != nil {
			return nil, err
		}
		if err := t.checkChange(old.Settings); err != nil {
			return nil, err
		}
		if warnings = nil; t.ReplicationFactor != old.ReplicationFactor {
			warnings = t.warnings()
		}
		if t.Partitions > old.Partitions {
			t.Growths = append(t.Growths, Growth{From: old.Partitions, AtMs: time.Now().UnixMilli()})
			warnings = append(warnings, fmt.Sprintf("with %d partitions in place of %d most keys move to another partition, "+
				"so a key's new records are not ordered after its old ones", t.Partitions, old.Partitions))
		}
		return &change{Topic: t}, n.placePartitions(m, t)
	})
	if err != nil {
		return nil, nil, err
	}
	t, err := m.Topic(name)
	return t, warnings, err
}

// candidates leaves out the nodes that are full or down, as long as enough remain.
func (n *Node) candidates(m *Metadata, enough int) []NodeID {
	for _, suits := range []func(NodeID) bool{n.fit, n.peers.up} {
		if nodes := slices.DeleteFunc(m.staying(), func(id NodeID) bool { return !suits(id) }); len(nodes) >= enough {
			return nodes
		}
	}
	return m.staying()
}

// placePartitions gives t a placement for each partition that has none.
func (n *Node) placePartitions(m *Metadata, t *Topic) error {
	load := loadOf(m)
	added := load.place(n.candidates(m, t.ReplicationFactor), t.Partitions-len(t.Placements), t.ReplicationFactor)
	for _, p := range added {
		for _, id := range p.Replicas {
			if load.replicas[id.node()] > n.cfg.MaxPartitions {
				return problem.New(problem.Overloaded, "node %d would hold more than %d partitions; delete topics, add nodes, or raise --max-partitions",
					id.node(), n.cfg.MaxPartitions)
			}
		}
	}
	t.Placements = append(t.Placements, added...)
	return nil
}

// DeleteTopic deletes a topic. Each node drops its replicas when it hears of that.
func (n *Node) DeleteTopic(ctx context.Context, name string) error {
	var target TopicID
	_, err := n.update(ctx, func(m *Metadata, doubt bool) (*change, error) {
		t, err := m.Topic(name)
		if doubt && (err != nil || t.ID != target) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		target = t.ID
		return &change{DeleteTopic: target}, nil
	})
	return err
}

// newULID returns 48 bits of time and 80 of chance, in Crockford's base 32.
func newULID() string {
	const digits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	var id [26]byte
	_, _ = rand.Read(id[10:]) // it never fails
	for i, ms := 9, time.Now().UnixMilli(); i >= 0; i, ms = i-1, ms>>5 {
		id[i] = byte(ms)
	}
	for i, b := range id {
		id[i] = digits[b&31]
	}
	return string(id[:])
}
