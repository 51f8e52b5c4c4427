package classic

import (
	"slices"
	"time"
)

// State is where a group is in its round.
type State int

// The states.
const (
	Empty State = iota
	Joining
	Syncing
	Stable
)

// String returns Kafka's name for the state.
func (s State) String() string {
	return [...]string{"Empty", "PreparingRebalance", "CompletingRebalance", "Stable"}[s]
}

// Group is one group's members, and the round that they are in.
//
//  1. The state is Empty exactly when there are no members.
//  2. All members have protocolType, and at least one protocol in common.
//  3. Joins wait only while Joining, and syncs only while Syncing.
//  4. No member is given an assignment, or a static member a new id, that has not been saved.
type Group struct {
	state                  State
	generation             int32
	protocolType, protocol string
	leader                 string
	// members is in the order in which they first joined. byID and byInstance index it.
	members          []*member
	byID, byInstance map[string]*member
	// offeredIDs holds the ids that were given out with MemberIDRequired, and when each lapses.
	offeredIDs map[string]time.Time

	// stepDeadline is when Joining or Syncing goes on without the members that are late.
	stepDeadline time.Time
	// gatherUntil, unless zero, holds an empty group's first round open for members that start together.
	gatherUntil time.Time
	// assigned says that this round's assignment is being saved.
	assigned bool

	// latest is the generation that is stored, or is to be.
	latest Generation
	// afterSave is what waits for the next save. One is due exactly when it is not empty.
	afterSave []func(now time.Time, err error)
}

type member struct {
	Member
	lastSeen time.Time
	// joinReply or syncReply is set while that request waits. The member counts as alive meanwhile.
	joinReply func(Joined, error)
	syncReply func(Synced, error)
}

// New returns the group that a stored generation describes. Every member gets a full session to come back.
func New(stored Generation, now time.Time) *Group {
	g := &Group{
		generation:   stored.Number,
		protocolType: stored.ProtocolType,
		protocol:     stored.Protocol,
		leader:       stored.Leader,
		byID:         map[string]*member{},
		byInstance:   map[string]*member{},
		offeredIDs:   map[string]time.Time{},
		latest:       stored,
	}
	for _, m := range stored.Members {
		g.add(&member{Member: m, lastSeen: now})
		g.state = Stable
	}
	return g
}

func (g *Group) add(m *member) {
	g.members = append(g.members, m)
	g.byID[m.ID] = m
	if m.InstanceID != "" {
		g.byInstance[m.InstanceID] = m
	}
}

// Identity is who a request says that it comes from.
type Identity struct {
	MemberID, InstanceID string
	Generation           int32
}

// find returns the member of that id, unless another process has taken its instance over.
func (g *Group) find(memberID, instanceID string) (*member, error) {
	if instanceID == "" {
		if m := g.byID[memberID]; m != nil {
			return m, nil
		}
		return nil, UnknownMember
	}
	m := g.byInstance[instanceID]
	switch {
	case m == nil:
		return nil, UnknownMember
	case m.ID != memberID:
		return nil, FencedInstance
	}
	return m, nil
}

// hearFrom is find for a request of the current generation, which is a sign of life.
func (g *Group) hearFrom(now time.Time, who Identity) (*member, error) {
	m, err := g.find(who.MemberID, who.InstanceID)
	if err != nil {
		return nil, err
	}
	if who.Generation != g.generation {
		return nil, IllegalGeneration
	}
	m.lastSeen = now
	return m, nil
}

// Heartbeat keeps a member alive, and tells it when to join again.
func (g *Group) Heartbeat(now time.Time, who Identity) error {
	if _, err := g.hearFrom(now, who); err != nil {
		return err
	}
	if g.state == Joining {
		return RebalanceInProgress
	}
	return nil
}

// CheckCommit returns nil if who may commit: a member of this generation, or anyone outside an empty group.
// Members may commit while Joining, which is when they give their partitions up.
func (g *Group) CheckCommit(now time.Time, who Identity) error {
	if who.Generation < 0 && g.state == Empty {
		return nil
	}
	if _, err := g.hearFrom(now, who); err != nil {
		return err
	}
	if g.state == Syncing {
		return RebalanceInProgress
	}
	return nil
}

// View is a group at one moment. Its members keep their assignments until a round gives them new ones.
type View struct {
	State State
	Generation
	// LastSeen is in the order of Members.
	LastSeen []time.Time
}

// View returns a copy that later calls do not change.
func (g *Group) View(now time.Time) View {
	view := View{State: g.state, Generation: g.currentGeneration()}
	for _, m := range g.members {
		if m.isWaiting() {
			view.LastSeen = append(view.LastSeen, now)
		} else {
			view.LastSeen = append(view.LastSeen, m.lastSeen)
		}
	}
	return view
}

func (g *Group) currentGeneration() Generation {
	current := Generation{Number: g.generation, ProtocolType: g.protocolType, Protocol: g.protocol, Leader: g.leader}
	current.Members = slices.Grow(current.Members, len(g.members))
	for _, m := range g.members {
		current.Members = append(current.Members, m.Member)
	}
	return current
}

// State returns where the group is in its round.
func (g *Group) State() State { return g.state }

// ProtocolType returns that of the members, or of the last ones.
func (g *Group) ProtocolType() string { return g.protocolType }

// Size returns how many members and offered ids the group holds, and about how much memory they take.
func (g *Group) Size() (members, bytes int) {
	for _, m := range g.members {
		bytes += m.SizeBytes()
	}
	return len(g.members) + len(g.offeredIDs), bytes
}

// Knows reports whether a join with these ids would add no member.
func (g *Group) Knows(memberID, instanceID string) bool {
	_, offered := g.offeredIDs[memberID]
	return offered || g.byID[memberID] != nil || g.byInstance[instanceID] != nil
}

func (m *member) isWaiting() bool { return m.joinReply != nil || m.syncReply != nil }

// refuseWaiting ends the member's waiting request, if it has one.
func (m *member) refuseWaiting(now time.Time, err error) {
	if m.joinReply != nil {
		m.joinReply(Joined{}, err)
		m.lastSeen = now
	}
	if m.syncReply != nil {
		m.syncReply(Synced{}, err)
		m.lastSeen = now
	}
	m.joinReply = nil
	m.syncReply = nil
}
