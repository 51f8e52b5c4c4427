package replica

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
)

// formerLeaderWait is how long a replica that stopped leading waits to learn what became of its proposals.
const formerLeaderWait = 1500 * time.Millisecond

// leaderState is the log as it will be once every proposal commits. Only the loop uses it, and it lasts for one term.
//
//  1. lastIndex is Raft's last index, so each proposal knows its index without asking.
//  2. staged is empty outside proposeAll.
type leaderState struct {
	term, lastIndex uint64
	// partition is nil for an internal log.
	partition *partition.Leader
	// staged is the writes that wait for the next entry.
	staged []*pendingWrite

	lag lagLimit
	// memberChangeIndex is the last change of membership proposed.
	memberChangeIndex uint64
	handedOverAt      time.Time
	// floorHeldAt is since when the floor has waited for a follower that is out of sync.
	floorHeldAt time.Time
	// endLead ends the service's call of Lead.
	endLead context.CancelFunc
}

// startLeading follows the leader's first entry, which is also its last: nothing is proposed before this.
func (l *loop) startLeading(r *Replica, first *pb.Entry) {
	r.leader = &leaderState{term: first.GetTerm(), lastIndex: first.GetIndex()}
	if !r.Alone() {
		l.elections.Add(1)
	}
	switch {
	case r.Log == meta.MetadataLog:
		l.WantUpkeep()
	case r.Service != nil:
		l.startService(r)
	default:
		r.leader.partition = partition.NewLeader(r.Store, func() string { return l.describe(r.Log) })
	}
}

func (l *loop) startService(r *Replica) {
	ctx, cancel := context.WithCancel(l.ctx)
	r.leader.endLead = cancel
	previous, ended := r.leadEnded, make(chan struct{})
	r.leadEnded = ended
	l.running.Go(func() {
		defer close(ended)
		if previous != nil {
			<-previous
		}
		r.Service.Lead(ctx)
	})
}

func (l *loop) stopLeading(r *Replica) {
	if r.leader == nil {
		return
	}
	if r.leader.endLead != nil {
		r.leader.endLead()
	}
	r.leader = nil
	r.giveUpAt = time.Now().Add(formerLeaderWait)
}

// mayPropose asks Raft itself, which may have stepped down since the last pass.
func (r *Replica) mayPropose() bool {
	s := r.raft.BasicStatus()
	return s.RaftState == raft.StateLeader && s.GetTerm() == r.leader.term && s.LeadTransferee == raft.None
}

// lagLimit says how far a follower may trail and still be in sync: it must have what was applied one to two seconds ago.
type lagLimit struct {
	index, nextIndex uint64
	ticks            int
}

func (g *lagLimit) tick(applied uint64) {
	g.ticks++
	if g.ticks%electionTicks == 0 {
		g.index = g.nextIndex
		g.nextIndex = applied
	}
}

// catchUp is for a log that goes to sleep, and so gets no more ticks.
func (g *lagLimit) catchUp(applied uint64) {
	g.index = applied
	g.nextIndex = applied
}

// member is a leader's view of one member of its log, which may be itself.
type member struct {
	id meta.ReplicaID
	// match is the last entry that it is known to have synced.
	match             uint64
	voter, up, inSync bool
}

func (l *loop) members(r *Replica) (all []member) {
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		m := member{id: meta.ReplicaID(id), match: p.Match, voter: !p.IsLearner}
		m.up = l.Peers.Up(m.id.Node())
		keepsUp := m.up && p.State == tracker.StateReplicate && m.match >= r.leader.lag.index
		m.inSync = m.id == r.ID || keepsUp
		all = append(all, m)
	})
	return all
}
