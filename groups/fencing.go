package groups

import (
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// This file decides what a cursor may still do. The fault tests take each of its checks out in turn, and must then fail.

// memberFor returns the member that a cursor speaks for, if it still does. g may be nil.
func (g *group) memberFor(cur *cursor) (*member, error) {
	m := g.member(cur.member)
	if m == nil || cur.session > m.newestSession {
		return nil, expired(cur, "it left, or was silent for longer than its session_timeout")
	}
	// One session.
	if cur.session < m.session {
		return nil, problem.New(problem.MemberReplaced,
			"another consumer has taken over as member %s of group %s; stop this one, or give each its own member name", cur.member, cur.group)
	}
	return m, nil
}

// fenceOlderSessions notes that a cursor of the session has come back. One session: merely opening
// a session fences nobody, because the answer to that poll may have been lost.
func (s *state) fenceOlderSessions(m *member, session uint64) {
	if session > m.session {
		m.session = session
		s.markChanged(m)
	}
}

// ownedBy is the rule of one owner. It reports whether m has held p without a break, and without a reset, since epoch.
func (p *partition) ownedBy(m *member, epoch uint64) bool {
	return p.owner == m && p.epoch == epoch
}

// continuesAt is the rule of polls in order. It reports whether every record before from is committed, and none after it.
func (p *partition) continuesAt(from record.Offset) bool {
	return p.offset == from
}

func expired(cur *cursor, why string) error {
	return problem.New(problem.MemberExpired, "%s is no longer a member of group %s: %s; poll without a cursor to join again",
		cur.member, cur.group, why)
}

const (
	notOwned     = "is not this cursor's: it has moved to another member, or was reset, since the poll"
	fencedAdvice = "nothing was committed; poll without a cursor to go on from the group's commits"
)

// fenced explains why a cursor has no say over p.
func fenced(p *partition, why string) error {
	return problem.New(problem.Fenced, "%s/%d %s; %s", p.topic.name, p.index, why, fencedAdvice)
}

// errTopicNotHeld is fenced for a partition that the group does not have.
func errTopicNotHeld() error {
	return problem.New(problem.Fenced, "the cursor does not hold this topic, or the topic has been deleted since the poll; %s", fencedAdvice)
}
