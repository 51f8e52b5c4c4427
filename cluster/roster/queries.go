package roster

import (
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// holds is true of this node itself, and false of a node that is unknown.
func (r *Roster) holds(id meta.NodeID, test func(*peer) bool) bool {
	if id == r.cfg.Self() {
		return true
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	p := r.peers[id]
	return p != nil && test(p)
}

// Up reports whether the node and this one hear each other.
func (r *Roster) Up(id meta.NodeID) bool {
	return r.holds(id, func(p *peer) bool { return p.up })
}

// Willing reports whether the node is up and not on its way down.
func (r *Roster) Willing(id meta.NodeID) bool {
	return r.holds(id, func(p *peer) bool { return p.up && !p.stopping })
}

// Unheard reports whether the node is taken to be up, though it has not yet sent a heartbeat.
func (r *Roster) Unheard(id meta.NodeID) bool {
	return !r.holds(id, func(p *peer) bool { return p.incarnation != 0 || !p.up })
}

// UpFor reports whether the node has been up for at least d.
func (r *Roster) UpFor(id meta.NodeID, d time.Duration) bool {
	return r.holds(id, func(p *peer) bool { return p.up && time.Since(p.changedAt) >= d })
}

// UpWithin reports whether the node is up, or was less than d ago.
func (r *Roster) UpWithin(id meta.NodeID, d time.Duration) bool {
	return r.holds(id, func(p *peer) bool { return p.up || time.Since(p.changedAt) < d })
}

// HasRoom reports whether the node's disk takes new records.
func (r *Roster) HasRoom(id meta.NodeID) bool {
	if id == r.cfg.Self() {
		return r.cfg.SelfHasRoom()
	}
	return r.holds(id, func(p *peer) bool { return !p.full })
}

// Fit reports whether the node is up and has room.
func (r *Roster) Fit(id meta.NodeID) bool { return r.Up(id) && r.HasRoom(id) }

// ErrDiskFull returns the refusal that a full disk on that node causes.
func ErrDiskFull(node meta.NodeID) error {
	return problem.New(problem.DiskFull,
		"the disk of node %d is nearly full; free some space, delete records or lower retention, and writes resume by themselves", node)
}

// CheckMajorityHasRoom returns disk_full if the voters that are up with room are too few, and a full disk is among the reasons.
func (r *Roster) CheckMajorityHasRoom(voters []meta.ReplicaID) error {
	var full meta.NodeID
	withRoom := 0
	for _, id := range voters {
		switch node := id.Node(); {
		case !r.Up(node):
		case r.HasRoom(node):
			withRoom++
		default:
			full = node
		}
	}
	if full != 0 && withRoom < meta.Majority(len(voters)) {
		return ErrDiskFull(full)
	}
	return nil
}

// Address returns where to send to the node, or nothing if it is unknown or refused.
func (r *Roster) Address(id meta.NodeID) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if p := r.peers[id]; p != nil && !p.tooOld {
		return p.address
	}
	return ""
}

// Version returns the highest cluster version that the node has last announced.
func (r *Roster) Version(id meta.NodeID) meta.ClusterVersion {
	if id == r.cfg.Self() {
		return meta.NewestVersion
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if p := r.peers[id]; p != nil {
		return p.version
	}
	return meta.VersionSilent
}

// Release returns a peer's version of Brock, or nothing if it has not said.
func (r *Roster) Release(id meta.NodeID) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if p := r.peers[id]; p != nil {
		return p.release
	}
	return ""
}
