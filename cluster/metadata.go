package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/brocklog/brock/internal/problem"
)

// member is a node as the metadata knows it.
type member struct {
	ID      NodeID `json:"id"`
	Address string `json:"address,omitempty"`
	URL     string `json:"url,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
}

// contents is what the metadata stores. Its lists are sorted: members by id, the others by name.
type contents struct {
	// ClusterID changes when a backup is restored or a survivor is recovered.
	ClusterID string `json:"cluster_id"`
	// Version is the index of the last change.
	Version uint64 `json:"version"`
	// RaisedTo is the cluster version, or 0 if that has never been raised.
	RaisedTo ClusterVersion `json:"cluster_version,omitempty"`
	// Forming is the number of nodes that a new cluster waits for before it serves, and then 0.
	Forming        int      `json:"forming,omitempty"`
	NextNode       NodeID   `json:"next_node"`
	Members        []member `json:"members"`
	MembersChanged uint64   `json:"members_changed"`
	// Internal places the metadata log, and then each group log.
	Internal  [1 + GroupLogs]Placement `json:"internal"`
	TopicList []*Topic                 `json:"topics"`
	TokenList []*Token                 `json:"tokens"`
}

// Metadata is one version of the cluster's nodes, topics and tokens. It is shared and never changed.
type Metadata struct {
	contents
	byID       map[TopicID]*Topic
	byLog      map[LogName]Partition
	byHash     map[string]*Token
	superseded chan struct{}
	// doubt is set if changes may have been lost, so that a topic's absence proves nothing.
	doubt error
}

func newMetadata(c contents) *Metadata {
	m := &Metadata{contents: c, superseded: make(chan struct{}),
		byID: map[TopicID]*Topic{}, byLog: map[LogName]Partition{}, byHash: map[string]*Token{}}
	for _, t := range c.TopicList {
		m.index(t)
	}
	for _, t := range c.TokenList {
		m.byHash[t.Hash] = t
	}
	return m
}

func (m *Metadata) index(t *Topic) {
	if t.turn == nil {
		t.turn = new(atomic.Uint32)
	}
	m.byID[t.ID] = t
	for i, p := range t.Placements {
		m.byLog[p.Log] = Partition{t, i}
	}
}

func parseMetadata(snapshot []byte) (*Metadata, error) {
	var c contents
	if err := cmp.Or(decodeStrictly(snapshot, &c), checkReadable(c.RaisedTo)); err != nil {
		return nil, fmt.Errorf("read the metadata: %w", err)
	}
	if slices.Contains(c.TokenList, nil) ||
		slices.ContainsFunc(c.TopicList, func(t *Topic) bool { return t == nil || t.Partitions != len(t.Placements) }) {
		return nil, fmt.Errorf("read the metadata: a topic or token is incomplete")
	}
	return newMetadata(c), nil
}

func toJSON(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}

// Superseded is closed once the node has a newer version.
func (m *Metadata) Superseded() <-chan struct{} { return m.superseded }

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
	if err := cmp.Or(CheckName("topic", name), m.doubt); err != nil {
		return nil, err
	}
	return nil, problem.New(problem.TopicNotFound, "there is no topic %s; create it with PUT /v1/topics/%[1]s", name)
}

// TopicByID returns a topic unless it has been deleted.
func (m *Metadata) TopicByID(id TopicID) (*Topic, bool) {
	t, ok := m.byID[id]
	return t, ok
}

func (m *Metadata) member(id NodeID) (member, bool) {
	if i := slices.IndexFunc(m.Members, func(x member) bool { return x.ID == id }); i >= 0 {
		return m.Members[i], true
	}
	return member{}, false
}

// removed tells a former member from one that this version has not yet heard of.
func (m *Metadata) removed(id NodeID) bool {
	_, listed := m.member(id)
	return !listed && id < m.NextNode
}

// staying returns the nodes that may be given replicas.
func (m *Metadata) staying() (nodes []NodeID) {
	for _, x := range m.Members {
		if !x.Leaving {
			nodes = append(nodes, x.ID)
		}
	}
	return nodes
}

func (m *Metadata) placement(log LogName) (Placement, bool) {
	if log >= metadataLog && int(log-metadataLog) < len(m.Internal) {
		return m.Internal[log-metadataLog], true
	}
	if p, ok := m.byLog[log]; ok {
		return p.placement(), true
	}
	return Placement{}, false
}

func (m *Metadata) placements() iter.Seq[Placement] {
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

// describe names a log for people.
func (m *Metadata) describe(log LogName) string {
	switch p, ok := m.byLog[log]; {
	case ok:
		return p.String()
	case log == metadataLog:
		return "the metadata"
	case log.internal():
		return fmt.Sprintf("group log %d", log-firstGroupLog)
	}
	return fmt.Sprintf("log %d, which belongs to no topic", log)
}
