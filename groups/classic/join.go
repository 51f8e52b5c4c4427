package classic

import (
	"slices"
	"time"
)

// The bounds on a group.
const (
	MinSessionTimeout = time.Second
	MaxSessionTimeout = time.Hour
	// MaxGroupBytes bounds what the members bring together, and separately their assignments.
	MaxGroupBytes = 2 << 20
	maxProtocols  = 32
	// maxNameBytes bounds an instance id, a protocol's name and a protocol type.
	maxNameBytes = 1024
)

// Join asks for a place in the next generation.
type Join struct {
	// Member's ID is "" on a process's first request. Its Assignment is ignored.
	Member
	ProtocolType string
	// NewID is the id to give if Member has none. It must never have been used.
	NewID string
	// TakesIDFirst says that the client repeats its request after MemberIDRequired. One that loses the answer then leaves no member behind.
	TakesIDFirst bool
	// CanSkipAssignment says that the client understands Joined.SkipAssignment.
	CanSkipAssignment bool
}

// Joined is the answer to a Join. With MemberIDRequired, only MemberID is set.
type Joined struct {
	MemberID string
	// Generation has Members only in the leader's answer.
	Generation
	// SkipAssignment tells a leader that the generation has its assignment already.
	SkipAssignment bool
}

// Join replies when the round has all its members, or at once if the request needs no round.
func (g *Group) Join(now time.Time, j Join, reply func(Joined, error)) {
	if err := g.checkJoin(&j); err != nil {
		reply(Joined{}, err)
		return
	}
	j.Protocols = cloneProtocols(j.Protocols)
	_, offered := g.offeredIDs[j.ID]
	switch {
	case j.ID == "" && g.byInstance[j.InstanceID] != nil:
		g.takeOver(now, j, reply)
	case j.ID == "" && j.InstanceID == "" && j.TakesIDFirst:
		g.offeredIDs[j.NewID] = now.Add(j.SessionTimeout)
		reply(Joined{MemberID: j.NewID}, MemberIDRequired)
	case j.ID == "":
		j.ID = j.NewID
		g.joinNew(now, j, reply)
	case offered && j.InstanceID == "":
		delete(g.offeredIDs, j.ID)
		g.joinNew(now, j, reply)
	default:
		g.joinAgain(now, j, reply)
	}
}

func (g *Group) checkJoin(j *Join) error {
	if j.SessionTimeout < MinSessionTimeout || j.SessionTimeout > MaxSessionTimeout {
		return InvalidSessionTimeout
	}
	hasLongName := slices.ContainsFunc(j.Protocols, func(p Protocol) bool { return len(p.Name) > maxNameBytes })
	if hasLongName || len(j.Protocols) > maxProtocols || len(j.ProtocolType) > maxNameBytes || len(j.InstanceID) > maxNameBytes {
		return GroupTooLarge
	}
	if j.ProtocolType == "" || (g.state != Empty && j.ProtocolType != g.protocolType) {
		return InconsistentProtocol
	}
	// What the member itself gave before does not count: the request replaces it.
	self := g.byID[j.ID]
	if j.InstanceID != "" {
		self = g.byInstance[j.InstanceID]
	}
	if !slices.ContainsFunc(j.Protocols, func(p Protocol) bool { return g.allSupport(p.Name, self) }) {
		return InconsistentProtocol
	}
	size := j.joinBytes()
	for _, m := range g.members {
		if m != self {
			size += m.joinBytes()
		}
	}
	if size > MaxGroupBytes {
		return GroupTooLarge
	}
	return nil
}

// allSupport reports whether every member but one, which may be nil, has the protocol.
func (g *Group) allSupport(protocol string, except *member) bool {
	return !slices.ContainsFunc(g.members, func(m *member) bool { return m != except && !m.supports(protocol) })
}

func (g *Group) joinNew(now time.Time, j Join, reply func(Joined, error)) {
	m := &member{Member: j.Member}
	m.Assignment = nil
	if g.state == Empty || !g.gatherUntil.IsZero() {
		g.gatherUntil = now.Add(gatherTime)
	}
	g.protocolType = j.ProtocolType
	g.add(m)
	g.awaitRound(now, m, reply)
}

func (g *Group) joinAgain(now time.Time, j Join, reply func(Joined, error)) {
	m, err := g.find(j.ID, j.InstanceID)
	if err != nil {
		reply(Joined{}, err)
		return
	}
	unchanged := sameProtocols(m.Protocols, j.Protocols)
	m.update(now, j)
	// Such a member has only lost its answer. A stable group's leader, though, joins again to ask for a round.
	needsNoRound := unchanged && (g.state == Syncing || (g.state == Stable && m.ID != g.leader))
	if needsNoRound {
		reply(g.joined(m), nil)
		return
	}
	g.awaitRound(now, m, reply)
}

func (m *member) update(now time.Time, j Join) {
	m.ClientID = j.ClientID
	m.ClientHost = j.ClientHost
	m.SessionTimeout = j.SessionTimeout
	m.RebalanceTimeout = j.RebalanceTimeout
	m.Protocols = j.Protocols
	m.lastSeen = now
}

// takeOver gives a static member's place to a new process, and fences the old one.
func (g *Group) takeOver(now time.Time, j Join, reply func(Joined, error)) {
	m := g.byInstance[j.InstanceID]
	m.refuseWaiting(now, FencedInstance)
	oldID := m.ID
	delete(g.byID, oldID)
	m.ID = j.NewID
	g.byID[m.ID] = m
	if g.leader == oldID {
		g.leader = m.ID
	}
	m.update(now, j)
	// The leader may be assigning to the old id. Or the restart has changed the vote.
	if g.state == Syncing || (g.state == Stable && g.vote() != g.protocol) {
		g.beginRound(now)
	}

	// A new coordinator that knew only the old id would fence the new process, which stops it for good.
	g.save(g.latestWith(m), func(now time.Time, err error) {
		if err == nil {
			_, err = g.find(j.NewID, j.InstanceID)
		}
		switch {
		case err != nil:
			reply(Joined{}, err)
		case g.state == Stable:
			reply(g.joinedWithoutRound(m, oldID, j.CanSkipAssignment), nil)
		default:
			g.awaitRound(now, m, reply)
		}
	})
}

// latestWith returns the stored generation, with m's new id in the place of its instance's old one.
func (g *Group) latestWith(m *member) Generation {
	next := g.latest
	next.Members = slices.Clone(next.Members)
	for i := range next.Members {
		stored := &next.Members[i]
		if stored.InstanceID != m.InstanceID {
			continue
		}
		if next.Leader == stored.ID {
			next.Leader = m.ID
		}
		stored.ID = m.ID
		if g.state == Stable {
			*stored = m.Member
		}
	}
	return next
}

// joinedWithoutRound keeps a restarted leader from making an assignment that nobody would get.
func (g *Group) joinedWithoutRound(m *member, oldID string, canSkipAssignment bool) Joined {
	answer := g.joined(m)
	switch {
	case m.ID != g.leader:
	case canSkipAssignment:
		answer.SkipAssignment = true
	default:
		answer.Leader = oldID
		answer.Members = nil
	}
	return answer
}

func (g *Group) joined(m *member) Joined {
	if m.ID == g.leader {
		return Joined{MemberID: m.ID, Generation: g.currentGeneration()}
	}
	return Joined{
		MemberID:   m.ID,
		Generation: Generation{Number: g.generation, ProtocolType: g.protocolType, Protocol: g.protocol, Leader: g.leader},
	}
}
