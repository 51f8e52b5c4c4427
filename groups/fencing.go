package groups

import (
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// admit returns the member that a cursor speaks for, if it still does. g may be nil.
func (g *group) admit(cur *cursor) (*member, error) {
	m := g.member(cur.member)
	switch {
	case m == nil || cur.session > m.newest:
		return nil, expired(cur, "it left, or was silent for longer than its session_timeout")
	case cur.session < m.session:
		return nil, problem.New(problem.MemberReplaced,
			"another consumer has taken over as member %s of group %s; stop this one, or give each its own member name", cur.member, cur.group)
	}
	return m, nil
}

// ownedBy reports whether m has held p without a break, and without a reset, since epoch.
func (p *partition) ownedBy(m *member, epoch uint64) bool {
	return p.owner == m && p.epoch == epoch
}

// continuesAt reports whether every record before from is committed, and none after it.
func (p *partition) continuesAt(from record.Offset) bool {
	return p.offset == from
}

// use notes that a cursor of the session has come back, which fences all earlier sessions.
func (s *state) use(m *member, session uint64) {
	if session > m.session {
		m.session = session
		s.disturb(m)
	}
}

func expired(cur *cursor, why string) error {
	return problem.New(problem.MemberExpired, "%s is no longer a member of group %s: %s; poll without a cursor to join again",
		cur.member, cur.group, why)
}

// fenced explains that a cursor has no say over p, which is nil if its topic is gone.
func fenced(p *partition, why string) error {
	const advice = "nothing was committed; poll without a cursor to go on from the group's commits"
	if p == nil {
		return problem.New(problem.Fenced, "the cursor does not hold this topic, or the topic has been deleted since the poll; %s", advice)
	}
	return problem.New(problem.Fenced, "%s/%d %s; %s", p.topic.name, p.index, why, advice)
}

const notOwned = "is not this cursor's: it has moved to another member, or was reset, since the poll"
