package replica

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
)

// An idle log sleeps: it is not ticked and sends nothing. One heartbeat between each two nodes
// stands in for all of theirs, and wakes the logs that a node's coming or going concerns.

func (l *loop) tick() {
	l.stopOn(l.engine.Err())
	now := time.Now()
	l.logRoom(now)
	if !l.Network.Admitted() {
		return
	}
	// The loop sends the heartbeats itself, so that a node whose disk hangs counts as down.
	l.Network.SendHeartbeats(l.stopping.Load())
	l.reviewPeers()
	for r := range l.awake {
		l.tickReplica(r, now)
	}
}

func (l *loop) tickReplica(r *Replica, now time.Time) {
	if r.leader == nil && now.After(r.giveUpAt) {
		r.abandonProposals()
	}
	if r.leader != nil {
		idle := l.tickLeader(r, now)
		if idle {
			delete(l.awake, r) // this tick's heartbeat tells the followers
		}
	}
	// A node that is stopping starts no election.
	if r.Status().Leader == r.ID || !l.stopping.Load() {
		r.raft.Tick()
		l.tickCandidacy(r)
	}
	l.enqueue(r)
}

// tickLeader moves the replicas and the leadership toward the placement, and reports whether the log can sleep.
func (l *loop) tickLeader(r *Replica, now time.Time) (idle bool) {
	r.leader.lag.tick(r.AppliedIndex())
	moving := l.stepMembership(r)
	handingOver := l.handOver(r, now)
	if moving || handingOver || r.AppliedIndex() < r.leader.lastIndex || !r.mayPropose() {
		return false
	}
	voters, votersUp := 0, 0
	for _, m := range l.members(r) {
		if m.up && m.match < r.leader.lastIndex {
			return false
		}
		if m.voter {
			voters++
		}
		if m.voter && m.up {
			votersUp++
		}
	}
	// A leader with no majority stays awake, so that Raft makes it step down.
	if votersUp < meta.Majority(voters) {
		return false
	}
	r.leader.lag.catchUp(r.leader.lastIndex)
	return true
}

// fallAsleep follows a leader's last heartbeat. A follower that misses it asks for votes, which wakes the leader.
func (l *loop) fallAsleep(r *Replica, e envelope) {
	s := r.raft.BasicStatus()
	fromLeader := s.Lead == e.GetFrom() && s.GetTerm() == e.GetTerm() && l.Peers.Up(meta.ReplicaID(s.Lead).Node())
	nothingOpen := s.GetCommit() == r.LastIndex() && len(r.proposals) == 0
	if !fromLeader || !nothingOpen {
		l.wake(r)
		return
	}
	delete(l.awake, r)
	l.enqueue(r)
}

// ReviewPeers has the loop look at the roster before its next tick.
func (h *Host) ReviewPeers() { h.shared.inbox.post(h.loop.reviewPeers) }

// reviewPeers wakes the logs that have a replica on a node that has come, gone or restarted.
func (l *loop) reviewPeers() {
	for _, event := range l.Peers.Review() {
		for _, r := range l.replicas.all() {
			if r.Condition != Running || !slices.Contains(meta.NodesOf(r.placement.All()), event.Node) {
				continue
			}
			switch leader := r.Status().Leader; {
			case event.Gone && leader.Node() == event.Node:
				_ = r.raft.ForgetLeader() // it cannot fail
				l.beginCandidacy(r)
			case leader == r.ID:
				l.wake(r)
			case leader == 0:
				l.beginCandidacy(r)
			}
		}
		l.WantUpkeep()
	}
}

// Wake wakes a log whose leader does not answer as one, so that it elects another if need be.
func (h *Host) Wake(log meta.LogName) {
	if r := h.Best(log); r != nil {
		h.shared.inbox.post(func() { h.loop.wake(r) })
	}
}
