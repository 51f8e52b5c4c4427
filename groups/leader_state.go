package groups

import (
	"time"

	"github.com/brocklog/brock/internal/record"
)

// This file is what a leader knows beside the replicated state, and what it decides from that.
// Applying an entry never depends on it, and a new leader starts without it.

// deliveredBound bounds the records that a partition's owner may hold: all are below upTo.
type deliveredBound struct {
	upTo record.Offset
	// unknown says that an earlier leader may have delivered more.
	unknown bool
}

// liveness is a member's signs of life.
type liveness struct {
	// lastSeen is zero for a member that has only just joined.
	lastSeen  time.Time
	openPolls int
}

// beginLeading forgets what other leaders may have outdated. Every member gets a full session to find this one.
func (s *state) beginLeading(now time.Time) {
	for _, g := range s.groups {
		for _, m := range g.members {
			m.liveness.lastSeen = now
			for _, p := range m.owned {
				p.delivered = deliveredBound{unknown: true}
			}
		}
	}
}

// observeCursor is memberFor for a cursor that has just come back, which is a sign of life. g may be nil.
func (g *group) observeCursor(cur *cursor, now time.Time) (*member, error) {
	m, err := g.memberFor(cur)
	if err != nil {
		return nil, err
	}
	m.liveness.lastSeen = now
	if len(g.moving) == 0 {
		return m, nil
	}
	// No poll delivers from a partition after announcing its move. So a cursor that announced
	// one tells exactly what the member holds, and leaves out the answers that were lost.
	for i, part := range g.partsAfter(m, cur) {
		p := m.owned[i]
		if p.isMoving() && p.movingSince <= cur.stateIndex {
			p.delivered = deliveredBound{upTo: part.prior}
		}
	}
	return m, nil
}

// partsAfter is where m goes on after cur in each partition that it owns, in the order of m.owned.
// That is the commit, unless cur is of the same epoch.
func (g *group) partsAfter(m *member, cur *cursor) []cursorPart {
	parts := make([]cursorPart, len(m.owned))
	for i, p := range m.owned {
		parts[i] = cursorPart{topic: p.topic.id, index: p.index, epoch: p.epoch, prior: p.offset, from: p.offset, next: p.offset}
	}
	for i := range cur.parts {
		old := &cur.parts[i]
		p := g.partition(old.topic, old.index)
		if p == nil || p.owner != m || p.epoch != old.epoch {
			continue
		}
		part := &parts[p.ownedIndex]
		part.prior = old.received()
		part.from = old.next
		part.next = old.next
	}
	return parts
}

// pollPlan is a poll whose records are yet to be read. It belongs to the request's goroutine.
type pollPlan struct {
	// next is the cursor to answer with. Reading advances the parts of it that readable lists.
	next       *cursor
	readable   []int
	assignment []TopicPartition
	// losing says that the member must hear at once of a partition that it is losing, or has lost.
	losing bool
}

// planPoll starts the poll that follows cur.
func (s *state) planPoll(cur *cursor) (*pollPlan, error) {
	g := s.groups[cur.group]
	m, err := g.memberFor(cur)
	if err != nil {
		return nil, err
	}
	next := *cur
	next.stateIndex = s.index
	next.rotation = (cur.rotation + 1) % rotations
	next.parts = g.partsAfter(m, cur)

	plan := &pollPlan{next: &next, assignment: m.assignment()}
	for i, p := range m.owned {
		if !p.isMoving() {
			plan.readable = append(plan.readable, i)
		}
		if p.movingSince > cur.stateIndex {
			plan.losing = true
		}
	}
	for _, old := range cur.parts {
		if p := g.partition(old.topic, old.index); p == nil || p.owner != m {
			plan.losing = true
		}
	}
	return plan, nil
}

// deliver notes what a poll is about to give, and returns its member. Clean handover: it returns nil
// if the member has changed since the plan, whose records must then not be sent.
func (s *state) deliver(plan *pollPlan) *member {
	m := s.groups[plan.next.group].member(plan.next.member)
	if m == nil || m.changed > plan.next.stateIndex {
		return nil
	}
	for _, i := range plan.readable {
		// Not only this poll's records count: the cursor may have brought some from another leader.
		p := m.owned[i]
		p.delivered.upTo = max(p.delivered.upTo, plan.next.parts[i].received())
	}
	return m
}

// capDelivered tells of a moving partition's end, which no leader can have read past. g may be nil.
func (g *group) capDelivered(mv move, end record.Offset) {
	p := g.partitionMaking(mv)
	if p != nil && p.delivered.unknown {
		p.delivered = deliveredBound{upTo: end}
	}
}

// allDeliveredIsCommitted reports whether p can move now without a record being handled twice.
func (p *partition) allDeliveredIsCommitted() bool {
	return !p.delivered.unknown && p.offset >= p.delivered.upTo
}

// handoverDeadline is when a moving partition is taken from its owner, whatever that still holds.
func (p *partition) handoverDeadline() time.Time {
	return time.UnixMilli(p.movingSinceMs).Add(p.owner.processingTimeout)
}

// readyMoves returns the entry that completes the moves that are ready, or nil.
func (g *group) readyMoves(now time.Time) *release {
	var ready []move
	for _, p := range g.moving {
		// Clean handover.
		overdue := !now.Before(p.handoverDeadline())
		if p.allDeliveredIsCommitted() || overdue {
			ready = append(ready, p.move())
		}
	}
	if len(ready) == 0 {
		return nil
	}
	return &release{g.name, ready}
}

// dueEntries returns the entries that time has made necessary, and the group's next deadline if that is before latest.
func (g *group) dueEntries(now, latest time.Time) (entries []command, next time.Time) {
	next = latest
	noteDeadline := func(deadline time.Time) {
		if deadline.After(now) && deadline.Before(next) {
			next = deadline
		}
	}
	var silent []expiredMember
	for _, m := range g.members {
		if m.liveness.openPolls > 0 || m.liveness.lastSeen.IsZero() {
			m.liveness.lastSeen = now
		}
		deadline := m.liveness.lastSeen.Add(m.sessionTimeout)
		noteDeadline(deadline)
		if !deadline.After(now) {
			silent = append(silent, expiredMember{m.name, m.newestSession})
		}
	}
	if len(silent) > 0 {
		entries = append(entries, &expire{g.name, silent})
	}
	for _, p := range g.moving {
		noteDeadline(p.handoverDeadline())
	}
	if e := g.readyMoves(now); e != nil {
		entries = append(entries, e)
	}
	return entries, next
}
