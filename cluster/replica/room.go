package replica

import (
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/roster"
)

// A full disk must never stand between a partition and the trim that would free it:
//  1. A leader takes no records unless a majority has room for them.
//  2. A follower that is out of room still takes the few that were on their way, if the majority needs it.
//  3. One that is not needed falls behind, holds no floor, and learns of trims by asking (see the node's cleaner).

// checkRoom refuses records that this node, or a majority of the log's voters, could not store.
func (l *loop) checkRoom(r *Replica, bytes int64) error {
	if !l.engine.HasRoom(bytes) {
		l.wake(r) // another replica may have room to lead
		return roster.ErrDiskFull(l.self())
	}
	if r.Alone() {
		return nil
	}
	return l.Peers.CheckMajorityHasRoom(r.Status().Voters)
}

// entriesThatFit returns the entries of an append that this node takes. Without its
// reserve it stops at the first records, and keeps the rest of its disk for everything else.
func (l *loop) entriesThatFit(r *Replica, e envelope) []*pb.Entry {
	if e.log.Internal() || l.engine.HasReserve() || l.isLastOfTail(r, e) {
		return e.Entries
	}
	firstRecords := slices.IndexFunc(e.Entries, func(entry *pb.Entry) bool { return storedEntry(entry).HoldsRecords() })
	if firstRecords < 0 {
		return e.Entries
	}
	return e.Entries[:firstRecords]
}

// isLastOfTail reports whether the append holds uncommitted entries of a leader that has stopped taking records.
// They are bounded, and no trim can commit before them.
func (l *loop) isLastOfTail(r *Replica, e envelope) bool {
	if e.GetIndex() < e.GetCommit() {
		return false
	}
	leader := meta.ReplicaID(e.GetFrom()).Node()
	if !l.Peers.HasRoom(leader) {
		return true
	}
	// An older leader heeds only its own disk.
	return l.Peers.Version(leader) >= meta.VersionStrict && l.Peers.CheckMajorityHasRoom(r.Status().Voters) != nil
}

// roomLogInterval keeps a disk that hovers at its floor from filling the log.
const roomLogInterval = 10 * time.Second

// roomLog is what the node last logged about its disk, and when.
type roomLog struct {
	full bool
	at   time.Time
}

func (l *loop) logRoom(now time.Time) {
	full := !l.engine.HasRoom(0)
	if full == l.room.full || now.Sub(l.room.at) < roomLogInterval {
		return
	}
	l.room = roomLog{full, now}
	if full {
		l.Logger.Warn("the disk is below --min-free-bytes, so this node takes no new records; free some space, delete records or lower retention")
	} else {
		l.Logger.Info("the disk has room again")
	}
}
