package groups

import (
	"time"

	"github.com/brocklog/brock/internal/record"
)

// This file is what a leader remembers beside the replicated state, and what it decides from that.
// Applying an entry never depends on it, and a new leader starts without it.

// given bounds the records that a partition's owner may hold: all are below upTo.
type given struct {
	upTo record.Offset
	// unknown says that an earlier leader may have given more.
	unknown bool
}

// presence is the signs of life of a member.
type presence struct {
	// lastSeen is zero for a member that has only just joined.
	lastSeen  time.Time
	openPolls int
}

// beginLeading forgets what other leaders may have outdated. Every member gets a full session to find this one.
func (s *state) beginLeading(now time.Time) {
	for _, g := range s.groups {
		for _, m := range g.members {
			m.presence.lastSeen = now
			for _, p := range m.owned {
				p.given = given{unknown: true}
			}
		}
	}
}

// hear admits a cursor that has come back. That is a sign of life, and for each move
// that the cursor announced it tells exactly what the member holds: lost answers aside.
func (g *group) hear(cur *cursor, now time.Time) (*member, error) {
	m, err := g.admit(cur)
	if err != nil {
		return nil, err
	}
	m.presence.lastSeen = now
	if len(g.moving) == 0 {
		return m, nil
	}
	for slot, at := range g.resume(m, cur) {
		if p := m.owned[slot]; p.movingSince != 0 && p.movingSince <= cur.seen {
			p.given = given{upTo: at.prior}
		}
	}
	return m, nil
}

// resume is where m goes on after cur in each partition that it owns, in the order of m.owned.
func (g *group) resume(m *member, cur *cursor) []part {
	parts := make([]part, len(m.owned))
	for slot, p := range m.owned {
		parts[slot] = part{topic: p.topic.id, index: p.index, epoch: p.epoch, prior: p.offset, from: p.offset, next: p.offset}
	}
	for i := range cur.parts {
		was := &cur.parts[i]
		if p := g.partition(was.topic, was.index); p != nil && p.owner == m && p.epoch == was.epoch {
			at := &parts[p.slot]
			at.prior, at.from, at.next = was.received(), was.next, was.next
		}
	}
	return parts
}

// plan is a poll whose records are yet to be read. Reading advances the parts of next that readable lists.
type plan struct {
	next       *cursor
	readable   []int
	assignment []TopicPartition
	// news says that the member must hear at once of a partition that it is losing.
	news bool
}

// plan starts the poll that follows cur.
func (s *state) plan(cur *cursor) (*plan, error) {
	g := s.groups[cur.group]
	m, err := g.admit(cur)
	if err != nil {
		return nil, err
	}
	next := *cur
	next.seen, next.turn, next.parts = s.index, (cur.turn+1)%(1<<20), g.resume(m, cur)
	pl := &plan{next: &next, assignment: m.assignment()}
	for slot, p := range m.owned {
		if p.movingSince == 0 {
			pl.readable = append(pl.readable, slot)
		}
		pl.news = pl.news || p.movingSince > cur.seen
	}
	for _, was := range cur.parts {
		p := g.partition(was.topic, was.index)
		pl.news = pl.news || p == nil || p.owner != m
	}
	return pl, nil
}

// deliver notes what a poll is about to give. It returns nil if the member has changed
// since the plan, whose records must then not be sent.
func (s *state) deliver(pl *plan) *member {
	m := s.groups[pl.next.group].member(pl.next.member)
	if m == nil || m.changed > pl.next.seen {
		return nil
	}
	for _, slot := range pl.readable {
		// Not only this poll's records count: the cursor may have brought some from another leader.
		p := m.owned[slot]
		p.given.upTo = max(p.given.upTo, pl.next.parts[slot].received())
	}
	return m
}

// capGiven tells of a moving partition's end, which no leader can have read past.
func (g *group) capGiven(mv move, end record.Offset) {
	if p := g.find(mv); p != nil && p.given.unknown {
		p.given = given{upTo: end}
	}
}

func (p *partition) handoverDeadline() time.Time {
	return time.UnixMilli(p.movingSinceMs).Add(p.owner.processingTimeout)
}

// releasable returns the entry that completes the moves that are ready, or nil.
func (g *group) releasable(now time.Time) *release {
	var ready []move
	for _, p := range g.moving {
		if !p.given.unknown && p.offset >= p.given.upTo || !now.Before(p.handoverDeadline()) {
			ready = append(ready, p.move())
		}
	}
	if len(ready) == 0 {
		return nil
	}
	return &release{g.name, ready}
}

// due returns the entries that time has made necessary, and when to ask again at the latest.
func (g *group) due(now, latest time.Time) (entries []command, next time.Time) {
	next = latest
	soonest := func(t time.Time) {
		if t.After(now) && t.Before(next) {
			next = t
		}
	}
	var quiet []silent
	for _, m := range g.members {
		if m.presence.openPolls > 0 || m.presence.lastSeen.IsZero() {
			m.presence.lastSeen = now
		}
		deadline := m.presence.lastSeen.Add(m.sessionTimeout)
		if soonest(deadline); !deadline.After(now) {
			quiet = append(quiet, silent{m.name, m.newest})
		}
	}
	if len(quiet) > 0 {
		entries = append(entries, &expire{g.name, quiet})
	}
	for _, p := range g.moving {
		soonest(p.handoverDeadline())
	}
	if e := g.releasable(now); e != nil {
		entries = append(entries, e)
	}
	return entries, next
}
