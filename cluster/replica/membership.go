package replica

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
)

// HasMembers reports whether the log's members are just the replicas that p wants.
func (r *Replica) HasMembers(p meta.Placement) bool {
	voters := r.Status().Voters
	unwanted := func(id meta.ReplicaID) bool { return !slices.Contains(p.Replicas, id) }
	return len(voters) == len(p.Replicas) && !slices.ContainsFunc(voters, unwanted) && len(r.Store.State().Learners) == 0
}

// stepMembership takes one step from a led log's membership toward its placement, and reports whether any remain.
func (l *loop) stepMembership(r *Replica) (moving bool) {
	if r.HasMembers(r.placement) {
		if r.placement.Moving {
			l.WantUpkeep()
		}
		return false
	}
	// Raft is safe with only one change of membership under way.
	underWay := r.leader.memberChangeIndex > r.AppliedIndex()
	if underWay || len(r.placement.Replicas) == 0 || !r.mayPropose() {
		return true
	}
	members := l.members(r)
	if slices.ContainsFunc(members, func(m member) bool { return m.id.Version() > l.reconciled.Version }) {
		return true // an earlier leader knew a newer placement
	}
	kind, id := nextMemberChange(r.placement.Replicas, members, r.ID)
	if id == 0 {
		return true
	}
	if err := r.raft.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: new(uint64(id))}); err == nil {
		r.leader.lastIndex++
		r.leader.memberChangeIndex = r.leader.lastIndex
		l.wake(r)
	}
	return true
}

// nextMemberChange adds a replica as a learner, lets it vote once it is in sync, and only then
// removes the one that it replaces. A voter that does not answer goes first, since it only
// raises the majority. No change is made that would leave a majority out of sync. id is 0 for none.
func nextMemberChange(wanted []meta.ReplicaID, members []member, leader meta.ReplicaID) (kind pb.ConfChangeType, id meta.ReplicaID) {
	for _, m := range members {
		if !m.voter && !slices.Contains(wanted, m.id) {
			return pb.ConfChangeRemoveNode, m.id
		}
	}
	for _, id := range wanted {
		if !slices.ContainsFunc(members, func(m member) bool { return m.id == id }) {
			return pb.ConfChangeAddLearnerNode, id
		}
	}

	c := takeCensus(wanted, members, leader)
	switch {
	case c.promotable != nil && c.mayRemoveSurplus() && !c.surplus.inSync && c.voters > 2:
		return pb.ConfChangeRemoveNode, c.surplus.id
	case c.promotable != nil && c.votersInSync+1 >= meta.Majority(c.voters+1):
		return pb.ConfChangeAddNode, c.promotable.id
	case c.learners == 0 && c.mayRemoveSurplus():
		return pb.ConfChangeRemoveNode, c.surplus.id
	}
	return 0, 0
}

// census sums up a log's members.
type census struct {
	voters, votersInSync, learners int
	// promotable is a learner that is in sync.
	promotable *member
	// surplus is an unwanted voter other than the leader, and one that is out of sync if there is such.
	surplus *member
}

func takeCensus(wanted []meta.ReplicaID, members []member, leader meta.ReplicaID) (c census) {
	for i := range members {
		m := &members[i]
		if !m.voter {
			c.learners++
			if m.inSync {
				c.promotable = m
			}
			continue
		}
		c.voters++
		if m.inSync {
			c.votersInSync++
		}
		isSurplus := m.id != leader && !slices.Contains(wanted, m.id)
		if isSurplus && (c.surplus == nil || !m.inSync) {
			c.surplus = m
		}
	}
	return c
}

// mayRemoveSurplus reports whether a majority of the remaining voters would be in sync.
func (c *census) mayRemoveSurplus() bool {
	if c.surplus == nil {
		return false
	}
	inSync := c.votersInSync
	if c.surplus.inSync {
		inSync--
	}
	return inSync >= meta.Majority(c.voters-1)
}
