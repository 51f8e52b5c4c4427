package cluster

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// handOverPause is the time between tries to pass the leadership on. Writes wait during a try.
	handOverPause = 3 * time.Second
	// settleTime is how long a node must have been up before it is given its leaderships back.
	settleTime = 2 * time.Second
)

// steering is what a leader keeps in order to move replicas and the leadership.
type steering struct {
	// changeIndex is the last change of membership proposed.
	changeIndex uint64
	// A follower is in sync if it has the entry mark, which was applied one to two seconds ago.
	mark, nextMark uint64
	ticks          int
	handedOverAt   time.Time
	// heldAt is since when the floor has waited for a follower that is out of sync.
	heldAt time.Time
}

func (s *steering) sample(applied uint64) {
	if s.ticks++; s.ticks%electionTicks == 0 {
		s.mark, s.nextMark = s.nextMark, applied
	}
}

func (s *steering) rest(applied uint64) { s.mark, s.nextMark = applied, applied }

// follower is a leader's view of one member of its log, which may be itself.
type follower struct {
	id                ReplicaID
	match             uint64
	voter, up, inSync bool
}

func (l *loop) followers(r *replica) (all []follower) {
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		f := follower{id: ReplicaID(id), match: p.Match, voter: !p.IsLearner, up: l.peers.up(ReplicaID(id).node())}
		f.inSync = f.id == r.id || f.up && p.State == tracker.StateReplicate && f.match >= r.tenure.steering.mark
		all = append(all, f)
	})
	return all
}

// steer takes one step from the log's membership toward its placement, and reports whether any remain.
func (l *loop) steer(r *replica) bool {
	t := r.tenure
	if r.arrivedAt(r.placement) {
		if r.placement.Moving {
			l.chores.raise()
		}
		return false
	}
	if len(r.placement.Replicas) == 0 || t.steering.changeIndex > r.applied.Load() || !r.mayPropose() {
		return true
	}
	members := l.followers(r)
	if slices.ContainsFunc(members, func(f follower) bool { return f.id.version() > l.reconciled.Version }) {
		return true // an earlier leader knew a newer placement
	}
	kind, id := nextMemberChange(r.placement.Replicas, members, r.id)
	if id != 0 && r.raft.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: new(uint64(id))}) == nil {
		t.last++
		t.steering.changeIndex = t.last
		l.touch(r)
	}
	return true
}

// arrivedAt reports whether the log's members are just the replicas that p wants.
func (r *replica) arrivedAt(p Placement) bool {
	voters := r.status.Load().voters
	return len(voters) == len(p.Replicas) && !slices.ContainsFunc(voters, func(id ReplicaID) bool { return !slices.Contains(p.Replicas, id) }) &&
		len(r.store.State().Learners) == 0
}

// nextMemberChange adds a replica as a learner, lets it vote once it is in sync, and only then
// removes the one that it replaces. A voter that does not answer goes first, since it only
// raises the majority. No change is made that would leave a majority out of sync. id is 0 for none.
func nextMemberChange(wanted []ReplicaID, members []follower, leader ReplicaID) (kind pb.ConfChangeType, id ReplicaID) {
	var voters, inSync int
	var promotable, surplus *follower
	waiting := false
	for i := range members {
		f := &members[i]
		if f.voter {
			if voters++; f.inSync {
				inSync++
			}
		}
		switch keep := slices.Contains(wanted, f.id); {
		case !keep && !f.voter:
			return pb.ConfChangeRemoveNode, f.id
		case !keep && f.id != leader && (surplus == nil || !f.inSync):
			surplus = f
		case keep && !f.voter:
			if waiting = true; f.inSync {
				promotable = f
			}
		}
	}
	for _, id := range wanted {
		if !slices.ContainsFunc(members, func(f follower) bool { return f.id == id }) {
			return pb.ConfChangeAddLearnerNode, id
		}
	}
	others := inSync
	if surplus != nil && surplus.inSync {
		others--
	}
	switch removable := surplus != nil && others >= majorityOf(voters-1); {
	case promotable != nil && removable && !surplus.inSync && voters > 2:
		return pb.ConfChangeRemoveNode, surplus.id
	case promotable != nil && inSync+1 >= majorityOf(voters+1):
		return pb.ConfChangeAddNode, promotable.id
	case !waiting && removable:
		return pb.ConfChangeRemoveNode, surplus.id
	}
	return 0, 0
}

// handOver passes the leadership on if another replica should have it, and reports whether that is still to come.
func (l *loop) handOver(r *replica, now time.Time) bool {
	wanted := r.placement.Replicas
	stopping, staying := l.stopping.Load(), slices.Contains(wanted, r.id)
	must := stopping || r.store.Damaged() || r.storage.failing() || len(wanted) > 1 && !l.engine.HasRoom(0) || !staying
	if len(wanted) == 0 || !must && wanted[0] == r.id {
		return false
	}
	if !must {
		wanted = wanted[:1]
	}
	members, s := l.followers(r), &r.tenure.steering
	coming := false
	for _, id := range wanted {
		i := slices.IndexFunc(members, func(f follower) bool { return f.id == id })
		if i < 0 || id == r.id || !members[i].voter || !l.peers.willing(id.node()) || !stopping && staying && l.peers.full(id.node()) {
			continue
		}
		coming = true
		if members[i].inSync && (must || l.peers.upFor(id.node(), settleTime)) && (stopping || now.Sub(s.handedOverAt) > handOverPause) {
			s.handedOverAt = now
			r.raft.TransferLeader(uint64(id))
			l.touch(r)
			break
		}
	}
	return coming
}

// Handover passes this node's leaderships to its peers, so that it can stop without failing their requests.
func (n *Node) Handover(ctx context.Context) {
	n.stopping.Store(true)
	for l := n.loop; n.transport != nil; {
		busy, err := inLoop(ctx, n, func() (busy bool) {
			l.beat()
			for _, r := range n.replicas.all() {
				s := r.status.Load()
				electing := s.leader == 0 && time.Now().Before(r.giveUpAt)
				busy = r.tenure != nil && l.handOver(r, time.Now()) || electing || len(r.pending) > 0 && !r.alone() || busy
			}
			return busy
		})
		if err != nil || !busy || !pause(ctx, 20*time.Millisecond) {
			return
		}
	}
}
