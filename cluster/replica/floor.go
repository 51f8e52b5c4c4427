package replica

import (
	"context"
	"time"
)

// A log's floor is the last entry that Raft can no longer read, and up to which the compactor may work. A follower
// that is behind it must take a whole copy, so a leader holds its floor for those that are likely to catch up.
// That only saves work: any floor up to the applied index is safe.

// maxFloorWait is how long a floor waits for a live follower that is behind.
const maxFloorWait = 10 * time.Minute

// FloorLimits returns how high the floor of each log that this node leads should rise at most.
// A floor still waits for a node that has been down for less than downGrace, as in a restart.
func (h *Host) FloorLimits(ctx context.Context, now time.Time, downGrace time.Duration) (map[*Replica]uint64, error) {
	limits := map[*Replica]uint64{}
	err := h.inLoop(ctx, func(l *loop) error {
		for _, r := range l.replicas.all() {
			if r.leader != nil {
				limits[r] = l.floorLimit(r, now, downGrace)
			}
		}
		return nil
	})
	return limits, err
}

func (l *loop) floorLimit(r *Replica, now time.Time, downGrace time.Duration) uint64 {
	limit := r.AppliedIndex()
	heldAt := r.leader.floorHeldAt
	patient := heldAt.IsZero() || now.Sub(heldAt) < maxFloorWait
	held := false
	for _, m := range l.members(r) {
		switch {
		case m.inSync:
			limit = min(limit, m.match)
		case l.mayCatchUp(m, downGrace):
			held = true
			if patient {
				limit = min(limit, m.match)
			}
		}
	}
	if !held {
		r.leader.floorHeldAt = time.Time{}
	} else if heldAt.IsZero() {
		r.leader.floorHeldAt = now
	}
	return limit
}

func (l *loop) mayCatchUp(m member, downGrace time.Duration) bool {
	node := m.id.Node()
	neverHeard := !m.up && m.match == 0
	if neverHeard || !l.Peers.UpWithin(node, downGrace) {
		return false
	}
	// A full follower is not catching up, and a full leader cannot afford to wait for one that is.
	return l.Peers.HasRoom(node) && l.engine.HasRoom(0)
}
