package replica

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
)

const (
	// handOverPause is the time between tries to pass the leadership on. Writes wait during a try.
	handOverPause = 3 * time.Second
	// settleTime is how long a node must have been up before it is given its leaderships back.
	settleTime = 2 * time.Second
)

// handOver passes the leadership on if another replica should have it, and reports whether that is still to come.
func (l *loop) handOver(r *Replica, now time.Time) (coming bool) {
	successors := r.placement.Replicas
	if len(successors) == 0 {
		return false
	}
	stopping := l.stopping.Load()
	leaving := stopping || !slices.Contains(successors, r.ID)
	full := len(successors) > 1 && !l.engine.HasRoom(0)
	mustGo := leaving || full || r.Store.Damaged() || r.storage.failing()
	if !mustGo {
		if successors[0] == r.ID {
			return false
		}
		successors = successors[:1] // only the placement's first choice is worth the pause in writes
	}

	members := l.members(r)
	for _, id := range successors {
		i := slices.IndexFunc(members, func(m member) bool { return m.id == id })
		if i < 0 || id == r.ID || !members[i].voter || !l.mayLead(id.Node(), leaving) {
			continue
		}
		coming = true
		ready := members[i].inSync && (mustGo || l.Peers.UpFor(id.Node(), settleTime))
		due := stopping || now.Sub(r.leader.handedOverAt) > handOverPause
		if ready && due {
			r.leader.handedOverAt = now
			r.raft.TransferLeader(uint64(id))
			l.wake(r)
			break
		}
	}
	return coming
}

// mayLead reports whether a leadership may go to the node. A full one gets it only from a leader that is leaving.
func (l *loop) mayLead(node meta.NodeID, leaderIsLeaving bool) bool {
	return l.Peers.Willing(node) && (leaderIsLeaving || l.Peers.HasRoom(node))
}

// Handover passes this node's leaderships to its peers, so that it can stop without failing their requests.
// From now on it stands in no election.
func (h *Host) Handover(ctx context.Context) {
	const pollInterval = 20 * time.Millisecond
	h.shared.stopping.Store(true)
	for {
		var busy bool
		err := h.inLoop(ctx, func(l *loop) error {
			busy = l.handOverAll(time.Now())
			return nil
		})
		if err != nil || !busy {
			return
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return
		}
	}
}

// handOverAll reports whether any log still needs this node.
func (l *loop) handOverAll(now time.Time) (busy bool) {
	l.Network.SendHeartbeats(true)
	for _, r := range l.replicas.all() {
		if r.Alone() && r.placement.HasOneCopy() {
			continue
		}
		handingOver := false
		if r.leader != nil {
			handingOver = l.handOver(r, now)
		}
		electing := r.Status().Leader == 0 && now.Before(r.giveUpAt)
		writing := len(r.proposals) > 0 && !r.Alone()
		if handingOver || electing || writing {
			busy = true
		}
	}
	return busy
}
