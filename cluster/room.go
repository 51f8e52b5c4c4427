package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/internal/problem"
)

// A full disk must never stand between a partition and the trim that would free it:
//  1. A leader takes no records unless a majority has room for them.
//  2. A follower that is out of room still takes the few that were on their way, if the majority needs it.
//  3. One that is not needed falls behind, holds no floor, and learns of trims by asking.

func errDiskFull(node NodeID) error {
	return problem.New(problem.DiskFull,
		"the disk of node %d is nearly full; free some space, delete records or lower retention, and writes resume by themselves", node)
}

func (n *Node) hasRoom(node NodeID) bool {
	if node == n.self() {
		return n.engine.HasRoom(0)
	}
	return !n.peers.full(node)
}

// fit reports whether the node can take a new replica's records.
func (n *Node) fit(node NodeID) bool { return n.peers.up(node) && n.hasRoom(node) }

// checkMajorityHasRoom returns disk_full if the voters that are up with room are too few, and a full disk is among the reasons.
func (n *Node) checkMajorityHasRoom(voters []ReplicaID) error {
	var full NodeID
	withRoom := 0
	for _, id := range voters {
		switch node := id.node(); {
		case !n.peers.up(node):
		case n.hasRoom(node):
			withRoom++
		default:
			full = node
		}
	}
	if full != 0 && withRoom < majorityOf(len(voters)) {
		return errDiskFull(full)
	}
	return nil
}

// CheckAppend returns the refusal that records for p would surely meet: most of its nodes are down, or full. It asks no other node.
func (n *Node) CheckAppend(p Partition) error {
	if n.hopeless(p.log()) {
		return n.explain(p.log(), ErrNotLeader, false)
	}
	return n.checkMajorityHasRoom(p.placement().Replicas)
}

// dropRecords takes the records off an append to a node that keeps the rest of its disk
// for everything else, and reports whether any entries are left.
func (l *loop) dropRecords(r *replica, e envelope) bool {
	if e.log.internal() || l.isLastOfTail(r, e) {
		return true
	}
	if i := slices.IndexFunc(e.Entries, func(entry *pb.Entry) bool { return storedEntry(entry).HoldsRecords() }); i >= 0 {
		e.Entries = e.Entries[:i]
	}
	return len(e.Entries) > 0
}

// isLastOfTail reports whether the append holds uncommitted entries of a leader that has stopped taking records.
// They are bounded, and no trim can commit before them.
func (l *loop) isLastOfTail(r *replica, e envelope) bool {
	if e.GetIndex() < e.GetCommit() {
		return false
	}
	leader := ReplicaID(e.GetFrom()).node()
	if l.peers.full(leader) {
		return true
	}
	// An older leader heeds only its own disk.
	return l.peers.versionOf(leader) >= VersionStrict && l.checkMajorityHasRoom(r.status.Load().voters) != nil
}

// roomLogInterval keeps a disk that hovers at its floor from filling the log.
const roomLogInterval = 10 * time.Second

// logRoom says when this node's disk has become full, or has room again.
func (l *loop) logRoom(now time.Time) {
	full := !l.engine.HasRoom(0)
	if full == l.loggedFull || now.Sub(l.roomLoggedAt) < roomLogInterval {
		return
	}
	l.loggedFull, l.roomLoggedAt = full, now
	if full {
		l.log.Warn("the disk is below --min-free-bytes, so this node takes no new records; free some space, delete records or lower retention")
	} else {
		l.log.Info("the disk has room again")
	}
}

// followTrims raises the starts of a full node's followers to their leaders'.
func (c *cleaner) followTrims(replicas []*replica) (err error) {
	if c.engine.HasRoom(0) {
		return nil
	}
	var followers []*replica
	var tasks []*task
	for _, r := range replicas {
		if !r.name.internal() && r.condition == running && !r.status.Load().leading {
			followers = append(followers, r)
			tasks = append(tasks, &task{question: question{log: r.name}})
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	c.attempt(ctx, taskBounds, tasks, 0)
	for i, r := range followers {
		start, end := r.store.Bounds()
		if t := tasks[i]; t.err == nil && min(t.start, end) > start {
			err = errors.Join(err, r.store.RaiseStart(t.start))
		}
	}
	return err
}
