package classic

import (
	"maps"
	"slices"
	"time"
)

// Leave removes members, and returns an error or nil for each. An operator may name a static member by its instance alone.
func (g *Group) Leave(now time.Time, leavers []Identity) []error {
	errs := make([]error, len(leavers))
	gone := map[*member]bool{}
	for i, who := range leavers {
		if _, offered := g.offeredIDs[who.MemberID]; offered {
			delete(g.offeredIDs, who.MemberID)
			continue
		}
		if m := g.byInstance[who.InstanceID]; m != nil && who.MemberID == "" {
			who.MemberID = m.ID
		}
		m, err := g.find(who.MemberID, who.InstanceID)
		gone[m] = true
		errs[i] = err
	}
	g.remove(now, func(m *member) bool { return gone[m] })
	g.finishJoining(now)
	return errs
}

// remove drops members. If it drops any, the others begin a round.
func (g *Group) remove(now time.Time, isGone func(*member) bool) {
	before := len(g.members)
	var staying []*member
	for _, m := range g.members {
		if !isGone(m) {
			staying = append(staying, m)
			continue
		}
		m.refuseWaiting(now, UnknownMember)
		delete(g.byID, m.ID)
		delete(g.byInstance, m.InstanceID)
	}
	g.members = staying
	switch len(staying) {
	case before:
	case 0:
		g.state = Empty
		g.nextGeneration()
		g.protocol = ""
		g.leader = ""
		g.gatherUntil = time.Time{}
		g.saveEmpty()
	default:
		g.beginRound(now)
	}
}

// saveEmpty tries until it succeeds, since stored members would keep others from using the group.
func (g *Group) saveEmpty() {
	g.save(g.currentGeneration(), func(_ time.Time, err error) {
		if err != nil && g.state == Empty && len(g.afterSave) == 0 {
			g.saveEmpty()
		}
	})
}

// Tick does what time has made due.
func (g *Group) Tick(now time.Time) {
	maps.DeleteFunc(g.offeredIDs, func(_ string, lapses time.Time) bool { return !now.Before(lapses) })
	g.remove(now, func(m *member) bool { return !m.isWaiting() && !now.Before(m.sessionEnd()) })
	if g.awaitsAssignment() && !now.Before(g.stepDeadline) {
		// The leader is among those that have not asked, and its heartbeats must not hold the others for good.
		g.remove(now, func(m *member) bool { return m.syncReply == nil })
	}
	if !now.Before(g.gatherUntil) {
		g.gatherUntil = time.Time{}
	}
	g.finishJoining(now)
}

func (m *member) sessionEnd() time.Time { return m.lastSeen.Add(m.SessionTimeout) }

func (g *Group) awaitsAssignment() bool { return g.state == Syncing && !g.assigned }

// Deadline returns when Tick is next needed, if ever.
func (g *Group) Deadline() (deadline time.Time, needed bool) {
	all := slices.Collect(maps.Values(g.offeredIDs))
	for _, m := range g.members {
		if !m.isWaiting() {
			all = append(all, m.sessionEnd())
		}
	}
	if g.state == Joining || g.awaitsAssignment() {
		all = append(all, g.stepDeadline)
	}
	if !g.gatherUntil.IsZero() {
		all = append(all, g.gatherUntil)
	}
	if len(all) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(all, time.Time.Compare), true
}
