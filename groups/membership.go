package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// The timeouts of a member that names none.
const (
	defaultSessionTimeout    = 30 * time.Second
	defaultProcessingTimeout = 5 * time.Minute
)

// updateMember is the durable part of a poll or a heartbeat. Without a cursor it joins, and opens a session.
type updateMember struct {
	group, member string
	cursor        *cursor
	commit        bool
	// topics is sorted by id. It is empty for a heartbeat, which leaves the subscription alone.
	topics []subscribedTopic
	// A zero timeout keeps the session's.
	sessionTimeout, processingTimeout time.Duration
}

// subscribedTopic is a topic of a poll. starts is needed only if the group has never subscribed to it.
type subscribedTopic struct {
	topicRef
	starts []record.Offset
}

func (e *updateMember) topicIDs() []meta.TopicID {
	ids := make([]meta.TopicID, len(e.topics))
	for i, t := range e.topics {
		ids[i] = t.ID
	}
	return ids
}

// subscriptionAfter is what m, which is nil if new, is subscribed to after the entry.
func (e *updateMember) subscriptionAfter(m *member) subscription {
	sub := subscription{sessionTimeout: defaultSessionTimeout, processingTimeout: defaultProcessingTimeout}
	if e.cursor != nil {
		sub = m.subscription
	}
	if len(e.topics) > 0 {
		sub.topics = e.topicIDs()
	}
	if e.sessionTimeout > 0 {
		sub.sessionTimeout = e.sessionTimeout
	}
	if e.processingTimeout > 0 {
		sub.processingTimeout = e.processingTimeout
	}
	return sub
}

// effect says how much an updateMember entry would change.
type effect int

const (
	changesNothing effect = iota
	changesCommits
	changesMember
)

// check returns the error that applying e would give, or else its effect.
func (e *updateMember) check(s *state) (effect, error) {
	if e.cursor == nil {
		return changesMember, nil
	}
	m, steps, err := e.checkCursor(s.groups[e.group])
	switch {
	case err != nil:
		return changesNothing, err
	case e.cursor.session > m.session, !e.subscriptionAfter(m).equal(m.subscription):
		return changesMember, nil
	case len(steps) > 0:
		return changesCommits, nil
	}
	return changesNothing, nil
}

// checkCursor returns e's member, which is nil if it is new, and the commit that e makes. g may be nil.
func (e *updateMember) checkCursor(g *group) (*member, []commitStep, error) {
	if e.cursor == nil {
		return g.member(e.member), nil, nil
	}
	m, err := g.memberFor(e.cursor)
	if err != nil || !e.commit {
		return m, nil, err
	}
	steps, err := g.cursorSteps(m, e.cursor)
	return m, steps, err
}

// checkNewTopics refuses topics that the group cannot start on. g may be nil.
func (e *updateMember) checkNewTopics(s *state, g *group) error {
	var notStarted []topicRef
	for _, t := range e.topics {
		if g.started(t.ID) {
			continue
		}
		// The leader left the starts out because the group had the topic then.
		if len(t.starts) == 0 {
			return problem.New(problem.Unavailable, "group %s or topic %s was deleted during the poll; poll again", e.group, t.Name)
		}
		notStarted = append(notStarted, t.topicRef)
	}
	return s.checkRoom(g, notStarted, 0)
}

// apply gives the session's id as its result.
func (e *updateMember) apply(s *state) (any, error) {
	g := s.groups[e.group]
	m, steps, err := e.checkCursor(g)
	if err != nil {
		return nil, err
	}
	if err := g.checkNoKafkaMembers(); err != nil {
		return nil, err
	}
	if err := e.checkNewTopics(s, g); err != nil {
		return nil, err
	}

	g = s.ensureGroup(e.group)
	g.keepForGood()
	s.applySteps(steps)
	if m == nil {
		m = s.addMember(g, e.member)
	}
	session := s.index
	if e.cursor == nil {
		m.newestSession = session
	} else {
		session = e.cursor.session
		s.fenceOlderSessions(m, session)
	}
	e.subscribe(s, g, m)
	return session, nil
}

func (s *state) addMember(g *group, name string) *member {
	m := &member{name: name, session: s.index}
	at, _ := g.findMember(name)
	g.members = slices.Insert(g.members, at, m)
	s.members++
	return m
}

// subscribe gives m the entry's topics and timeouts, and rebalances if that changes what there is to share out.
func (e *updateMember) subscribe(s *state, g *group, m *member) {
	after := e.subscriptionAfter(m)
	reassign := !slices.Equal(after.topics, m.topics)
	if !after.equal(m.subscription) {
		m.subscription = after
		s.markChanged(m)
	}
	for _, wanted := range e.topics {
		t, grew := s.ensureTopic(g, wanted.topicRef)
		t.start(wanted.starts)
		if grew {
			reassign = true
		}
	}
	if reassign {
		s.rebalance(g)
	}
}

// start gives a position to each partition that has no commit, on the group's first subscription.
func (t *topic) start(starts []record.Offset) {
	if t.started {
		return
	}
	t.started = true
	for i, p := range t.partitions {
		if !p.committed && i < len(starts) {
			p.offset = starts[i]
		}
	}
}
