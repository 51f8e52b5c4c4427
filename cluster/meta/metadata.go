package meta

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/brocklog/brock/internal/problem"
)

// Contents is what the metadata stores. Its lists are sorted: members by id, topics and tokens by name.
type Contents struct {
	// ClusterID changes when a backup is restored or a survivor is recovered.
	ClusterID string `json:"cluster_id"`
	// Version is the index of the last change.
	Version uint64 `json:"version"`
	// RaisedTo is the cluster version, or 0 if that has never been raised.
	RaisedTo ClusterVersion `json:"cluster_version,omitempty"`
	// Forming is the number of nodes that a new cluster waits for before it serves, and then 0.
	Forming  int      `json:"forming,omitempty"`
	NextNode NodeID   `json:"next_node"`
	Members  []Member `json:"members"`
	// MembersChanged is the version that last changed a member, or what is asked of members.
	MembersChanged uint64 `json:"members_changed"`
	// HooksChanged is the version that last changed a hook.
	HooksChanged uint64  `json:"hooks_changed,omitempty"`
	HookList     []*Hook `json:"hooks,omitempty"`
	// Internal places the metadata log, and then each service's logs, in the order of their names.
	Internal  []Placement `json:"internal"`
	TopicList []*Topic    `json:"topics"`
	TokenList []*Token    `json:"tokens"`
}

// Metadata is one version of the cluster's nodes, topics and tokens. It is shared and never changed.
type Metadata struct {
	Contents
	topics topicIndex
	byHash map[string]*Token
	// era is shared by versions between which no token was revoked, and no topic was deleted or grown.
	era *era
	// superseded and withdrawn are made when the version is published.
	superseded, withdrawn chan struct{}
	// incomplete is set if changes may have been lost, so that a topic's absence proves nothing.
	incomplete error
}

// Empty returns the metadata of a node that belongs to no cluster yet.
func Empty() *Metadata { return newMetadata(Contents{Internal: make([]Placement, foundingLogs)}) }

func newMetadata(c Contents) *Metadata {
	m := &Metadata{Contents: c, topics: indexOf(c.TopicList), byHash: map[string]*Token{}, era: new(era)}
	for _, t := range c.TokenList {
		m.byHash[t.Hash] = t
	}
	return m
}

// Encode returns the stored form, which is the same in a checkpoint, a copy and a backup.
func (m *Metadata) Encode() []byte { return encode(m.Contents) }

// Parse reads what Encode wrote. Its error wraps problem.ErrNewerFormat if a later release wrote it.
func Parse(snapshot []byte) (*Metadata, error) {
	var c Contents
	err := decodeStrictly(snapshot, &c)
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, fmt.Errorf("read the metadata: %w", err)
	}
	return newMetadata(c), nil
}

func (c *Contents) check() error {
	if err := checkReadable(c.RaisedTo); err != nil {
		return err
	}
	if slices.Contains(c.HookList, nil) {
		return errors.New("a hook is incomplete")
	}
	badTopic := slices.ContainsFunc(c.TopicList, func(t *Topic) bool { return t == nil || !t.complete() })
	if badTopic || slices.Contains(c.TokenList, nil) || len(c.Internal) < foundingLogs {
		return errors.New("a topic, token or internal log is incomplete")
	}
	return nil
}

// MarkIncomplete makes the look-up of a missing topic fail with why. It must be called before the metadata is shared.
func (m *Metadata) MarkIncomplete(why error) { m.incomplete = why }

// Topics returns every topic, sorted by name. The caller must not change the slice.
func (m *Metadata) Topics() []*Topic { return m.TopicList }

func (m *Metadata) findTopic(name string) (place int, found bool) {
	return slices.BinarySearchFunc(m.TopicList, name, func(t *Topic, name string) int { return cmp.Compare(t.Name, name) })
}

// Topic returns the topic of that name, or topic_not_found.
func (m *Metadata) Topic(name string) (*Topic, error) {
	if i, found := m.findTopic(name); found {
		return m.TopicList[i], nil
	}
	if err := cmp.Or(CheckName("topic", name), m.incomplete); err != nil {
		return nil, err
	}
	return nil, problem.New(problem.TopicNotFound, "there is no topic %s", name).WithHint(problem.HintCreateTopic, name)
}

// TopicByID returns a topic unless it has been deleted.
func (m *Metadata) TopicByID(id TopicID) (*Topic, bool) {
	t := m.topics.topic(id)
	return t, t != nil
}

// PartitionOf returns the partition that a log holds, unless the log is internal or deleted.
func (m *Metadata) PartitionOf(log LogName) (Partition, bool) {
	return m.topics.partition(log)
}

// Placement returns where a log belongs, if it exists.
func (m *Metadata) Placement(log LogName) (Placement, bool) {
	if log >= MetadataLog && log < m.nextInternalLog() {
		return m.Internal[log-MetadataLog], true
	}
	if p, ok := m.PartitionOf(log); ok {
		return p.Placement(), true
	}
	return Placement{}, false
}

// Placements yields that of every log, the internal ones first.
func (m *Metadata) Placements() iter.Seq[Placement] {
	return func(yield func(Placement) bool) {
		for _, p := range m.Internal {
			if !yield(p) {
				return
			}
		}
		for _, t := range m.TopicList {
			for _, p := range t.Placements {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// Describe names a log for people.
func (m *Metadata) Describe(log LogName) string {
	if p, ok := m.PartitionOf(log); ok {
		return p.String()
	}
	if log == MetadataLog {
		return "the metadata"
	}
	if s, slot, ok := ServiceOf(log); ok {
		return fmt.Sprintf("%s log %d", s.Name, slot)
	}
	return fmt.Sprintf("log %d, which belongs to no topic", log)
}
