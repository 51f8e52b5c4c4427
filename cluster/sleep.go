package cluster

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
)

// An idle log sleeps: it is not ticked and sends nothing. One heartbeat between
// each two nodes stands in for all of theirs, and wakes the logs that a node's
// coming or going concerns.

func (l *loop) tick() {
	l.stop(l.engine.Err())
	now := time.Now()
	l.logRoom(now)
	if !l.admitted.Load() {
		return
	}
	l.beat()
	l.reviewPeers()
	for r := range l.awake {
		if r.tenure == nil && now.After(r.giveUpAt) {
			r.abandonPending()
		}
		// A leader that falls asleep does so with this tick's heartbeat.
		if r.tenure != nil && l.tickLeader(r, now) {
			delete(l.awake, r)
		}
		if r.status.Load().leader == r.id || !l.stopping.Load() {
			r.raft.Tick()
			l.stand(r)
		}
		l.check(r)
	}
}

// tickLeader reports whether the log can sleep.
func (l *loop) tickLeader(r *replica, now time.Time) bool {
	t := r.tenure
	t.steering.sample(r.applied.Load())
	moving, handingOver := l.steer(r), l.handOver(r, now)
	busy := moving || handingOver || r.applied.Load() < t.last || !r.mayPropose()
	voters, present := 0, 0
	for _, f := range l.followers(r) {
		busy = busy || f.up && f.match < t.last
		if f.voter {
			if voters++; f.up {
				present++
			}
		}
	}
	if busy || present < majorityOf(voters) {
		return false
	}
	t.steering.rest(t.last)
	return true
}

// fallAsleep follows a leader's last heartbeat. A follower that misses it asks for votes, which wakes the leader.
func (l *loop) fallAsleep(r *replica, e envelope) {
	s := r.raft.BasicStatus()
	if s.Lead != e.GetFrom() || s.GetTerm() != e.GetTerm() || s.GetCommit() != r.last.Load() || len(r.pending) > 0 ||
		!l.peers.up(ReplicaID(s.Lead).node()) {
		l.touch(r)
		return
	}
	delete(l.awake, r)
	l.check(r)
}

// reviewPeers wakes the logs that have a replica on a node that has come, gone or restarted.
func (l *loop) reviewPeers() {
	for _, event := range l.peers.review(l.Node) {
		for _, r := range l.replicas.all() {
			if r.condition != running || !slices.Contains(nodesOf(r.placement.all()), event.node) {
				continue
			}
			if leader := r.status.Load().leader; leader.node() == event.node && event.gone {
				_ = r.raft.ForgetLeader() // it cannot fail
				l.beginCandidacy(r)
			} else if leader == r.id {
				l.touch(r)
			} else if leader == 0 {
				l.beginCandidacy(r)
			}
		}
		l.chores.raise()
	}
}

// candidacy hurries an election when a replica has reason to think that there is
// no leader. It is harmless if that is wrong, since the others refuse a pre-vote.
type candidacy struct {
	term            uint64
	ticks, lastTick int
}

// candidacyPeriod is the ticks between a replica's tries. The voters take turns within it.
const candidacyPeriod = 3

func (l *loop) beginCandidacy(r *replica) {
	turn := 0
	for _, id := range r.placement.Replicas {
		if id == r.id {
			break
		}
		if l.peers.up(id.node()) {
			turn += 2
		}
	}
	r.candidacy = candidacy{term: r.status.Load().term, ticks: -turn, lastTick: electionTicks}
	l.touch(r)
	l.stand(r)
}

// beginCandidacies repeats what the replicas asked while the node was still silent.
func (l *loop) beginCandidacies() {
	l.beat()
	for _, r := range l.replicas.all() {
		if r.condition == running && r.status.Load().leader == 0 {
			l.beginCandidacy(r)
		}
	}
}

func (l *loop) stand(r *replica) {
	c := &r.candidacy
	if c.ticks >= c.lastTick {
		return
	}
	if s := r.raft.BasicStatus(); s.GetTerm() != c.term || s.Lead != raft.None || l.stopping.Load() {
		*c = candidacy{}
		return
	}
	if c.ticks >= 0 && c.ticks%candidacyPeriod == 0 {
		_ = r.raft.Campaign() // a learner declines
	}
	c.ticks++
}

// rouse wakes a follower whose leader does not answer as one.
func (n *Node) rouse(log LogName) {
	if r := n.replicas.best(log); r != nil {
		n.inbox.post(func() { n.loop.touch(r) })
	}
}
