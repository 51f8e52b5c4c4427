package groups

import (
	"slices"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/problem"
)

// leave removes a member at its own or an operator's request.
type leave struct {
	group, member string
	// cursor, if given, must still speak for the member.
	cursor *cursor
}

func (e *leave) apply(s *state) (any, error) {
	g := s.groups[e.group]
	// A Kafka client would join again at once, so it is not removed.
	if slices.ContainsFunc(g.generation().Members, func(m classic.Member) bool { return m.ID == e.member }) {
		return nil, errKafkaMembers(g.name)
	}
	m := g.member(e.member)
	if e.cursor != nil {
		// One session: a consumer that was replaced must not remove its successor.
		m, _ = g.memberFor(e.cursor)
	}
	if m != nil {
		s.removeMembers(g, map[*member]bool{m: true})
	}
	return nil, nil
}

// expire removes members that the leader found silent.
type expire struct {
	group   string
	members []expiredMember
}

// expiredMember names a member and its newest session, so that one that has joined again meanwhile stays.
type expiredMember struct {
	name          string
	newestSession uint64
}

func (e *expire) apply(s *state) (any, error) {
	g := s.groups[e.group]
	gone := map[*member]bool{}
	for _, found := range e.members {
		if m := g.member(found.name); m != nil && m.newestSession == found.newestSession {
			gone[m] = true
		}
	}
	if len(gone) > 0 {
		s.removeMembers(g, gone)
	}
	return nil, nil
}

// removeMembers frees their partitions at once: members that are gone can commit nothing more.
func (s *state) removeMembers(g *group, gone map[*member]bool) {
	for _, m := range g.members {
		if gone[m] {
			s.members--
			s.markChanged(m)
		}
	}
	g.members = slices.DeleteFunc(g.members, func(m *member) bool { return gone[m] })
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
	if err := g.checkNoKafkaMembers(); err != nil {
		return nil, err
	}
	s.removeGroup(g)
	return nil, nil
}

func groupNotFound(name string) error {
	return problem.New(problem.GroupNotFound, "there is no group %s; a poll, a commit or a reset creates one", name)
}
