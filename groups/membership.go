package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// The timeouts of a member that names none.
const (
	defaultSessionTimeout    = 30 * time.Second
	defaultProcessingTimeout = 5 * time.Minute
)

// attend is the durable part of a poll or a heartbeat. Without a cursor it joins, and opens a session.
type attend struct {
	group, member string
	cursor        *cursor
	commit        bool
	// topics is sorted by id. It is empty for a heartbeat, which leaves the subscription alone.
	topics []wanted
	// A zero timeout keeps the session's.
	sessionTimeout, processingTimeout time.Duration
}

// wanted is a topic of a poll. starts is needed only if the group has never subscribed to it.
type wanted struct {
	topicRef
	starts []record.Offset
}

// subscription is what m, which is nil if new, is subscribed to after the entry.
func (e *attend) subscription(m *member) subscription {
	sub := subscription{sessionTimeout: defaultSessionTimeout, processingTimeout: defaultProcessingTimeout}
	if e.cursor != nil {
		sub = m.subscription
	}
	if len(e.topics) > 0 {
		sub.topics = make([]cluster.TopicID, len(e.topics))
		for i, w := range e.topics {
			sub.topics[i] = w.ID
		}
	}
	if e.sessionTimeout > 0 {
		sub.sessionTimeout = e.sessionTimeout
	}
	if e.processingTimeout > 0 {
		sub.processingTimeout = e.processingTimeout
	}
	return sub
}

// effect says how much an attend entry would change.
type effect int

const (
	changesNothing effect = iota
	changesCommits
	changesMember
)

// check returns the error that applying e would give, or else its effect.
func (e *attend) check(s *state) (effect, error) {
	if e.cursor == nil {
		return changesMember, nil
	}
	g := s.groups[e.group]
	m, err := g.admit(e.cursor)
	if err != nil {
		return changesNothing, err
	}
	result := changesNothing
	if e.commit {
		steps, err := g.cursorSteps(m, e.cursor)
		if err != nil {
			return changesNothing, err
		}
		if len(steps) > 0 {
			result = changesCommits
		}
	}
	if e.cursor.session > m.session || !e.subscription(m).equal(m.subscription) {
		result = changesMember
	}
	return result, nil
}

func (g *group) started(id cluster.TopicID) bool {
	return g != nil && g.byID[id] != nil && g.byID[id].started
}

// apply gives the session's id as its result.
func (e *attend) apply(s *state) (any, error) {
	g := s.groups[e.group]
	m := g.member(e.member)
	var steps []step
	if e.cursor != nil {
		var err error
		if m, err = g.admit(e.cursor); err == nil && e.commit {
			steps, err = g.cursorSteps(m, e.cursor)
		}
		if err != nil {
			return nil, err
		}
	}
	var fresh []topicRef
	for _, w := range e.topics {
		if g.started(w.ID) {
			continue
		}
		if len(w.starts) == 0 {
			return nil, problem.New(problem.Unavailable, "group %s or topic %s was deleted during the poll; poll again", e.group, w.Name)
		}
		fresh = append(fresh, w.topicRef)
	}
	if err := s.room(g, fresh, 0); err != nil {
		return nil, err
	}

	g = s.ensureGroup(e.group)
	s.take(steps)
	sub := e.subscription(m)
	if m == nil {
		m = &member{name: e.member, session: s.index}
		at, _ := g.findMember(m.name)
		g.members = slices.Insert(g.members, at, m)
		s.members++
	}
	session := s.index
	if e.cursor == nil {
		m.newest = session
	} else {
		session = e.cursor.session
		s.use(m, session)
	}
	reassign := !slices.Equal(sub.topics, m.topics)
	if !sub.equal(m.subscription) {
		m.subscription = sub
		s.disturb(m)
	}
	for _, w := range e.topics {
		t, grew := s.ensureTopic(g, w.topicRef)
		t.start(w.starts)
		reassign = reassign || grew
	}
	if reassign {
		s.rebalance(g)
	}
	return session, nil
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

// leave removes a member at its own or an operator's request.
type leave struct {
	group, member string
	// cursor, if given, must still speak for the member.
	cursor *cursor
}

func (e *leave) apply(s *state) (any, error) {
	g := s.groups[e.group]
	m := g.member(e.member)
	if e.cursor != nil {
		m, _ = g.admit(e.cursor)
	}
	if m != nil {
		s.remove(g, map[*member]bool{m: true})
	}
	return nil, nil
}

// expire removes members that the leader found silent.
type expire struct {
	group   string
	members []silent
}

// silent names a member and its newest session, so that one that has joined again meanwhile stays.
type silent struct {
	name   string
	newest uint64
}

func (e *expire) apply(s *state) (any, error) {
	g := s.groups[e.group]
	gone := map[*member]bool{}
	for _, found := range e.members {
		if m := g.member(found.name); m != nil && m.newest == found.newest {
			gone[m] = true
		}
	}
	if len(gone) > 0 {
		s.remove(g, gone)
	}
	return nil, nil
}

func (s *state) remove(g *group, gone map[*member]bool) {
	g.members = slices.DeleteFunc(g.members, func(m *member) bool {
		if gone[m] {
			s.members--
			s.disturb(m)
		}
		return gone[m]
	})
	for _, t := range g.topics {
		for _, p := range t.partitions {
			if gone[p.owner] {
				p.owner = nil
			}
			if gone[p.target] {
				p.target = nil
			}
		}
	}
	s.rebalance(g)
}

// deleteGroup forgets a group that has no members.
type deleteGroup struct{ group string }

func (e *deleteGroup) apply(s *state) (any, error) {
	g := s.groups[e.group]
	if g == nil {
		return nil, groupNotFound(e.group)
	}
	if len(g.members) > 0 {
		return nil, problem.New(problem.GroupActive, "group %s still has %d members, such as %s; stop or remove them first",
			g.name, len(g.members), g.members[0].name)
	}
	for _, t := range g.topics {
		s.bytes -= t.bytes()
	}
	delete(s.groups, e.group)
	return nil, nil
}

func groupNotFound(name string) error {
	return problem.New(problem.GroupNotFound, "there is no group %s; a poll, a commit or a reset creates one", name)
}
