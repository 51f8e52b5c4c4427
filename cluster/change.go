package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/brocklog/brock/internal/problem"
)

// change is an entry of the metadata log. Any node works one out from the
// version Base. It takes effect only if nothing that it touches, and no member, has changed since.
type change struct {
	Base uint64 `json:"base"`
	// Member is added or replaced.
	Member       *member `json:"member,omitempty"`
	RemoveMember NodeID  `json:"remove_member,omitempty"`
	Formed       bool    `json:"formed,omitempty"`
	// RaiseTo is the new cluster version.
	RaiseTo ClusterVersion `json:"raise_to,omitempty"`
	// Topic replaces the one of its id, or is added if Create is set. Its placements with no log are new.
	Topic       *Topic      `json:"topic,omitempty"`
	Create      bool        `json:"create,omitempty"`
	DeleteTopic TopicID     `json:"delete_topic,omitempty"`
	Placements  []Placement `json:"placements,omitempty"`
	Token       *Token      `json:"token,omitempty"`
	// DeleteToken is a token's hash.
	DeleteToken string `json:"delete_token,omitempty"`
}

func (m *Metadata) conflicts(c *change) bool {
	if m.MembersChanged > c.Base {
		return true
	}
	if c.Topic != nil {
		_, taken := m.findTopic(c.Topic.Name)
		old := m.byID[c.Topic.ID]
		if c.Create && taken || !c.Create && (old == nil || old.Changed > c.Base) {
			return true
		}
	}
	if c.Token != nil && m.token(c.Token.Name) != nil {
		return true
	}
	// A node that is renewed or removed must not keep a replica that the change overlooked.
	if (c.RemoveMember != 0 || c.Member != nil && len(c.Placements) > 0) && m.Version > c.Base {
		return true
	}
	return c.DeleteTopic != "" && m.byID[c.DeleteTopic] == nil || c.DeleteToken != "" && m.byHash[c.DeleteToken] == nil ||
		slices.ContainsFunc(c.Placements, func(p Placement) bool {
			old, ok := m.placement(p.Log)
			return !ok || old.Changed > c.Base
		})
}

// with returns the version that follows from a change that does not conflict.
func (m *Metadata) with(c *change, version uint64) *Metadata {
	next := &Metadata{contents: m.contents, byID: maps.Clone(m.byID), byLog: maps.Clone(m.byLog), byHash: m.byHash,
		superseded: make(chan struct{})}
	next.Version, next.TopicList = version, slices.Clone(m.TopicList)
	if c.Formed {
		next.Forming = 0
	}
	if c.RaiseTo > next.RaisedTo {
		// A join that was judged under the old version must be judged again.
		next.RaisedTo, next.MembersChanged = c.RaiseTo, version
	}
	next.changeMembers(c)
	next.changeTokens(c)
	if c.Topic != nil {
		next.putTopic(c.Topic)
	}
	if t := m.byID[c.DeleteTopic]; t != nil {
		next.TopicList = slices.DeleteFunc(next.TopicList, func(other *Topic) bool { return other == t })
		delete(next.byID, t.ID)
		for _, p := range t.Placements {
			delete(next.byLog, p.Log)
		}
	}
	next.putPlacements(c.Placements)
	return next
}

func (m *Metadata) changeMembers(c *change) {
	if c.Member == nil && c.RemoveMember == 0 {
		return
	}
	m.MembersChanged = m.Version
	m.Members = slices.DeleteFunc(slices.Clone(m.Members), func(x member) bool {
		return x.ID == c.RemoveMember || c.Member != nil && x.ID == c.Member.ID
	})
	if c.Member != nil {
		m.Members, m.NextNode = append(m.Members, *c.Member), max(m.NextNode, c.Member.ID+1)
		slices.SortFunc(m.Members, func(a, b member) int { return cmp.Compare(a.ID, b.ID) })
	}
}

func (m *Metadata) changeTokens(c *change) {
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
	if place, found := m.findTopic(t.Name); found {
		t.turn, m.TopicList[place] = m.TopicList[place].turn, t
	} else {
		m.TopicList = slices.Insert(m.TopicList, place, t)
	}
	m.index(t)
}

func (m *Metadata) putPlacements(placements []Placement) {
	for _, p := range placements {
		if p = p.stamped(m.Version); p.Log.internal() {
			m.Internal[p.Log-metadataLog] = p
			continue
		}
		if t := m.byLog[p.Log].Topic; t.Changed != m.Version {
			m.putTopic(t.clone())
		}
		at := m.byLog[p.Log]
		at.Topic.Placements[at.Index] = p
	}
}

// metadataMachine is the state machine of one replica of the metadata log.
type metadataMachine struct{ now *Metadata }

// Apply returns the new version, or 0 if the change conflicts.
func (s *metadataMachine) Apply(index uint64, entry []byte) any {
	c := new(change)
	if err := cmp.Or(decodeStrictly(entry, c), checkReadable(c.RaiseTo)); err != nil {
		return Undecodable{fmt.Errorf("entry %d: %w", index, err)}
	}
	if c.Topic != nil && c.Topic.Partitions != len(c.Topic.Placements) {
		return Undecodable{fmt.Errorf("entry %d: a topic is incomplete", index)}
	}
	if s.now.conflicts(c) {
		return uint64(0)
	}
	s.now = s.now.with(c, index)
	return index
}

func (s *metadataMachine) Snapshot() []byte { return toJSON(s.now.contents) }

func (s *metadataMachine) Restore(snapshot []byte) error {
	m, err := parseMetadata(snapshot)
	if err == nil {
		s.now = m
	}
	return err
}

// update makes the change that plan works out from current metadata, and returns
// metadata that has it. plan returns nil if there is nothing to do. It runs again
// after a conflict or a lost answer; doubt then says that an earlier try may have taken effect.
func (n *Node) update(ctx context.Context, plan func(m *Metadata, doubt bool) (*change, error)) (*Metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	select {
	case n.updating <- struct{}{}:
		defer func() { <-n.updating }()
	case <-ctx.Done():
		return nil, problem.New(problem.Overloaded, "too many changes of topics or tokens are waiting; try again")
	}
	doubt := false
	for ctx.Err() == nil {
		m, err := n.current(ctx)
		var c *change
		if err == nil {
			if c, err = plan(m, doubt); c == nil || err != nil {
				return m, err
			}
			c.Base = m.Version
			t := &task{question: question{log: metadataLog, data: toJSON(c)}}
			if n.dispatch(ctx, taskPropose, t); t.err == nil && t.number != 0 {
				return n.awaitVersion(ctx, uint64(t.number))
			}
			err = t.err
		}
		switch {
		case problem.Is(err, problem.OutcomeUnknown):
			doubt = true
		case err != nil && doubt:
			return nil, errChangeUnknown
		case err != nil:
			return nil, err
		}
	}
	if doubt {
		return nil, errChangeUnknown
	}
	return nil, problem.New(problem.Unavailable, "the change was not made in time; try again")
}

var errChangeUnknown = problem.New(problem.OutcomeUnknown, "the change may or may not have been made; look, or repeat the request")

func (n *Node) awaitVersion(ctx context.Context, version uint64) (*Metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		m := n.Metadata()
		if m.Version >= version {
			return m, nil
		}
		select {
		case <-m.Superseded():
		case <-ctx.Done():
			return nil, errChangeUnknown
		}
	}
}
