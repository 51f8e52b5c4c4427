package replica

import "go.etcd.io/raft/v3"

// candidacy hurries an election when a replica has reason to think that there is
// no leader. It is harmless if that is wrong, since the others refuse a pre-vote.
type candidacy struct {
	// term is the one that seemed to have no leader.
	term uint64
	// ticks counts up to lastTick. It starts below 0 for a replica that lets others try first.
	ticks, lastTick int
}

const (
	// candidacyPeriod is the ticks between a replica's tries.
	candidacyPeriod = 3
	// candidacyStagger is the ticks by which a replica follows the one before it, so that they do not split the vote.
	candidacyStagger = 2
)

// Announce tells the peers of a node that has just been admitted, and repeats what its replicas asked while it was silent.
func (h *Host) Announce() {
	h.shared.inbox.post(func() {
		l := h.loop
		l.Network.SendHeartbeats(l.stopping.Load())
		for _, r := range l.replicas.all() {
			if r.Condition == Running && r.Status().Leader == 0 {
				l.beginCandidacy(r)
			}
		}
	})
}

func (l *loop) beginCandidacy(r *Replica) {
	delay := 0
	for _, id := range r.placement.Replicas {
		if id == r.ID {
			break
		}
		if l.Peers.Up(id.Node()) {
			delay += candidacyStagger
		}
	}
	r.candidacy = candidacy{term: r.Status().Term, ticks: -delay, lastTick: electionTicks}
	l.wake(r)
	l.tickCandidacy(r)
}

func (l *loop) tickCandidacy(r *Replica) {
	c := &r.candidacy
	if c.ticks >= c.lastTick {
		return
	}
	s := r.raft.BasicStatus()
	if s.GetTerm() != c.term || s.Lead != raft.None || l.stopping.Load() {
		*c = candidacy{}
		return
	}
	if c.ticks >= 0 && c.ticks%candidacyPeriod == 0 {
		_ = r.raft.Campaign() // a learner declines
	}
	c.ticks++
}
