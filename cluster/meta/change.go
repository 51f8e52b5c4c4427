package meta

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// Change is an entry of the metadata log. Any node works one out from the version Base.
// It takes effect only if nothing that it touches, and no member, has changed since.
type Change struct {
	Base uint64 `json:"base"`

	// Member is added or replaced.
	Member       *Member `json:"member,omitempty"`
	RemoveMember NodeID  `json:"remove_member,omitempty"`
	// Formed ends the wait for a new cluster's nodes.
	Formed bool `json:"formed,omitempty"`
	// RaiseTo is the new cluster version.
	RaiseTo ClusterVersion `json:"raise_to,omitempty"`

	// Topic replaces the one of its id, or is added if Create is set. Its placements with no log are new.
	Topic       *Topic  `json:"topic,omitempty"`
	Create      bool    `json:"create,omitempty"`
	DeleteTopic TopicID `json:"delete_topic,omitempty"`

	// Placements move existing logs. NewLogs are those of a service that had none.
	Placements []Placement `json:"placements,omitempty"`
	NewLogs    []Placement `json:"new_logs,omitempty"`

	Token *Token `json:"token,omitempty"`
	// DeleteToken is a token's hash.
	DeleteToken string `json:"delete_token,omitempty"`

	// Hook is added, or replaces the one of its name.
	Hook       *Hook  `json:"hook,omitempty"`
	DeleteHook string `json:"delete_hook,omitempty"`
}

// Moving returns the change that makes those moves, or nil if there are none.
func Moving(placements []Placement) *Change {
	if len(placements) == 0 {
		return nil
	}
	return &Change{Placements: placements}
}

// Encode returns the change as an entry's data.
func (c *Change) Encode() []byte { return encode(c) }

func parseChange(entry []byte) (*Change, error) {
	c := new(Change)
	if err := cmp.Or(decodeStrictly(entry, c), checkReadable(c.RaiseTo)); err != nil {
		return nil, err
	}
	if c.Topic != nil && !c.Topic.complete() {
		return nil, errors.New("a topic is incomplete")
	}
	return c, nil
}

// Apply returns the version that follows from the entry at index. That is m itself if the entry's change conflicts.
// Its error wraps problem.ErrNewerFormat if a later release wrote the entry.
func (m *Metadata) Apply(index uint64, entry []byte) (*Metadata, error) {
	c, err := parseChange(entry)
	if err != nil || m.conflicts(c) {
		return m, err
	}
	return m.with(c, index), nil
}

// conflicts reports whether something that the change relied on has changed since its base.
func (m *Metadata) conflicts(c *Change) bool {
	return m.membersConflict(c) || m.topicConflicts(c) || m.placementsConflict(c) || m.tokenConflicts(c) || m.hooksConflict(c)
}

func (m *Metadata) membersConflict(c *Change) bool {
	if m.MembersChanged > c.Base {
		return true
	}
	// A node that is renewed or removed must not keep a replica that the change overlooked.
	renews := c.Member != nil && len(c.Placements) > 0
	return (renews || c.RemoveMember != 0) && m.Version > c.Base
}

func (m *Metadata) topicConflicts(c *Change) bool {
	if c.DeleteTopic != "" && m.topics.topic(c.DeleteTopic) == nil {
		return true
	}
	if c.Topic == nil {
		return false
	}
	if c.Create {
		_, taken := m.findTopic(c.Topic.Name)
		return taken
	}
	old := m.topics.topic(c.Topic.ID)
	return old == nil || old.Changed > c.Base
}

func (m *Metadata) placementsConflict(c *Change) bool {
	if len(c.NewLogs) > 0 && c.NewLogs[0].Log != m.nextInternalLog() {
		return true
	}
	return slices.ContainsFunc(c.Placements, func(p Placement) bool {
		old, exists := m.Placement(p.Log)
		return !exists || old.Changed > c.Base
	})
}

func (m *Metadata) tokenConflicts(c *Change) bool {
	if c.Token != nil && m.Token(c.Token.Name) != nil {
		return true
	}
	return c.DeleteToken != "" && m.byHash[c.DeleteToken] == nil
}

// with returns the version that follows from a change that does not conflict.
// The methods below change that new version, before anyone else has it.
func (m *Metadata) with(c *Change, version uint64) *Metadata {
	next := &Metadata{Contents: m.Contents, topics: m.topics.clone(), byHash: m.byHash, era: m.era}
	if m.withdraws(c) {
		next.era = new(era)
	}
	next.Version = version
	next.TopicList = slices.Clone(m.TopicList)
	next.Internal = slices.Clone(m.Internal)
	if c.Formed {
		next.Forming = 0
	}
	if c.RaiseTo > next.RaisedTo {
		next.RaisedTo = c.RaiseTo
		next.MembersChanged = version // a join that was judged under the old version must be judged again
	}
	next.changeMembers(c)
	next.changeTokens(c)
	next.changeHooks(c)
	if c.Topic != nil {
		next.putTopic(c.Topic)
	}
	if t := m.topics.topic(c.DeleteTopic); t != nil {
		next.deleteTopic(t)
	}
	for _, p := range c.NewLogs {
		next.Internal = append(next.Internal, p.stamped(version))
	}
	for _, p := range c.Placements {
		next.putPlacement(p.stamped(version))
	}
	return next
}

func (m *Metadata) withdraws(c *Change) bool {
	grows := c.Topic != nil && !c.Create && c.Topic.Partitions != m.topics.topic(c.Topic.ID).Partitions
	return grows || c.DeleteTopic != "" || c.DeleteToken != ""
}

func (m *Metadata) changeMembers(c *Change) {
	if c.Member == nil && c.RemoveMember == 0 {
		return
	}
	m.MembersChanged = m.Version
	m.Members = slices.DeleteFunc(slices.Clone(m.Members), func(x Member) bool {
		return x.ID == c.RemoveMember || (c.Member != nil && x.ID == c.Member.ID)
	})
	if c.Member != nil {
		m.Members = append(m.Members, *c.Member)
		slices.SortFunc(m.Members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
		m.NextNode = max(m.NextNode, c.Member.ID+1)
	}
}

func (m *Metadata) changeTokens(c *Change) {
	if c.Token == nil && c.DeleteToken == "" {
		return
	}
	m.byHash = maps.Clone(m.byHash)
	delete(m.byHash, c.DeleteToken)
	if c.Token != nil {
		m.byHash[c.Token.Hash] = c.Token
	}
	m.TokenList = slices.SortedFunc(maps.Values(m.byHash), func(a, b *Token) int { return cmp.Compare(a.Name, b.Name) })
}

func (m *Metadata) putTopic(t *Topic) {
	t.Changed = m.Version
	for i, p := range t.Placements {
		if p.Log == 0 {
			p.Log = partitionLogName(m.Version, i)
			t.Placements[i] = p.stamped(m.Version)
		}
	}
	place, found := m.findTopic(t.Name)
	if found {
		t.keylessRuns = m.TopicList[place].keylessRuns
		m.TopicList[place] = t
	} else {
		t.startKeylessRuns()
		m.TopicList = slices.Insert(m.TopicList, place, t)
	}
	m.topics.put(t)
}

func (m *Metadata) deleteTopic(t *Topic) {
	m.TopicList = slices.DeleteFunc(m.TopicList, func(other *Topic) bool { return other == t })
	m.topics.remove(t)
}

func (m *Metadata) putPlacement(p Placement) {
	if p.Log.Internal() {
		m.Internal[p.Log-MetadataLog] = p
		return
	}
	// The topic is still shared with the older versions, unless this change has already copied it.
	at, _ := m.PartitionOf(p.Log)
	if at.Topic.Changed != m.Version {
		at.Topic = at.Topic.clone()
		m.putTopic(at.Topic)
	}
	m.topics.load.move(at.Placement(), p)
	at.Topic.Placements[at.Index] = p
}
