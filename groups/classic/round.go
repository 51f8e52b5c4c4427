package classic

import (
	"bytes"
	"math"
	"slices"
	"time"
)

// gatherTime is how long an empty group's first round waits after each new member for another.
const gatherTime = 500 * time.Millisecond

// awaitRound counts m as having joined, in a round that it begins if there is none.
func (g *Group) awaitRound(now time.Time, m *member, reply func(Joined, error)) {
	g.beginRound(now)
	m.refuseWaiting(now, RebalanceInProgress)
	m.joinReply = reply
	m.lastSeen = now
	g.finishJoining(now)
}

// beginRound asks every member to join again, unless that is under way.
func (g *Group) beginRound(now time.Time) {
	if g.state == Joining {
		return
	}
	for _, m := range g.members {
		m.refuseWaiting(now, RebalanceInProgress)
	}
	g.enter(Joining, now)
}

// enter begins a step of the round, for which the members have the longest of their timeouts.
func (g *Group) enter(step State, now time.Time) {
	timeout := MinSessionTimeout
	for _, m := range g.members {
		timeout = max(timeout, m.RebalanceTimeout)
	}
	g.state = step
	g.stepDeadline = now.Add(timeout)
	g.assigned = false
}

// finishJoining begins the next generation, if all members have joined or their time is up.
func (g *Group) finishJoining(now time.Time) {
	if g.state != Joining {
		return
	}
	if now.Before(g.stepDeadline) {
		someoneIsLate := slices.ContainsFunc(g.members, func(m *member) bool { return m.joinReply == nil })
		if someoneIsLate || now.Before(g.gatherUntil) {
			return
		}
	}
	g.gatherUntil = time.Time{}
	// A static member that is late may be restarting, and keeps its place until its session ends.
	g.remove(now, func(m *member) bool { return m.joinReply == nil && m.InstanceID == "" })
	if g.state == Empty {
		return
	}
	first := slices.IndexFunc(g.members, func(m *member) bool { return m.joinReply != nil })
	if first < 0 {
		g.enter(Joining, now)
		return
	}
	if leader := g.byID[g.leader]; leader == nil || leader.joinReply == nil {
		g.leader = g.members[first].ID
	}
	g.nextGeneration()
	g.protocol = g.vote()
	g.enter(Syncing, now)
	for _, m := range g.members {
		if m.joinReply != nil {
			m.joinReply(g.joined(m), nil)
			m.joinReply = nil
			m.lastSeen = now
		}
	}
}

// nextGeneration never overflows, since a negative generation means none.
func (g *Group) nextGeneration() {
	if g.generation < math.MaxInt32 {
		g.generation++
	}
}

// vote returns the protocol that most members prefer among those that all have. The oldest member breaks a tie.
func (g *Group) vote() string {
	var candidates []string
	for _, p := range g.members[0].Protocols {
		if g.allSupport(p.Name, nil) {
			candidates = append(candidates, p.Name)
		}
	}
	votes := map[string]int{}
	for _, m := range g.members {
		at := slices.IndexFunc(m.Protocols, func(p Protocol) bool { return slices.Contains(candidates, p.Name) })
		if at >= 0 {
			votes[m.Protocols[at].Name]++
		}
	}
	winner, most := "", 0
	for _, name := range candidates {
		if votes[name] > most {
			winner, most = name, votes[name]
		}
	}
	return winner
}

// Sync asks for a member's assignment.
type Sync struct {
	Identity
	// ProtocolType and Protocol, unless "", must be the generation's.
	ProtocolType, Protocol string
	// Assignments is by member id. Only the leader's counts.
	Assignments map[string][]byte
}

// Synced is the answer to a Sync.
type Synced struct {
	ProtocolType, Protocol string
	Assignment             []byte
}

// Sync replies once the leader's assignment has been saved.
func (g *Group) Sync(now time.Time, s Sync, reply func(Synced, error)) {
	m, err := g.hearFrom(now, s.Identity)
	otherType := s.ProtocolType != "" && s.ProtocolType != g.protocolType
	otherProtocol := s.Protocol != "" && s.Protocol != g.protocol
	switch {
	case err != nil:
		reply(Synced{}, err)
	case otherType || otherProtocol:
		reply(Synced{}, InconsistentProtocol)
	case g.state == Joining:
		reply(Synced{}, RebalanceInProgress)
	case g.state == Stable:
		reply(g.synced(m), nil)
	default:
		m.refuseWaiting(now, RebalanceInProgress)
		m.syncReply = reply
		if m.ID == g.leader && !g.assigned {
			g.assign(now, s.Assignments)
		}
	}
}

func (g *Group) synced(m *member) Synced { return Synced{g.protocolType, g.protocol, m.Assignment} }

// assign saves the leader's assignment, and then gives it out.
func (g *Group) assign(now time.Time, assignments map[string][]byte) {
	size := 0
	for _, m := range g.members {
		size += len(assignments[m.ID])
	}
	if size > MaxGroupBytes {
		g.failRound(now, GroupTooLarge)
		return
	}
	next := g.currentGeneration()
	for i := range next.Members {
		next.Members[i].Assignment = bytes.Clone(assignments[next.Members[i].ID])
	}
	g.assigned = true
	g.save(next, func(now time.Time, err error) {
		// Any change of members has begun another round, so within this one they are as in next.
		if g.state != Syncing || g.generation != next.Number {
			return
		}
		if err != nil {
			g.failRound(now, err)
			return
		}
		g.state = Stable
		for i, m := range g.members {
			m.Assignment = next.Members[i].Assignment
			if m.syncReply != nil {
				m.syncReply(g.synced(m), nil)
				m.syncReply = nil
				m.lastSeen = now
			}
		}
	})
}

func (g *Group) failRound(now time.Time, err error) {
	for _, m := range g.members {
		m.refuseWaiting(now, err)
	}
	g.beginRound(now)
}
