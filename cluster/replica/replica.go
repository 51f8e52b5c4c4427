package replica

import (
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// Condition says what a replica's stored state can be trusted for.
type Condition uint8

const (
	// Running replicas take part in Raft.
	Running Condition = iota
	// Frozen replicas are the only copy, and may lack writes. They serve what they have until a repair.
	Frozen
	// AwaitingCopy replicas may have forgotten something. They are silent until a copy under a new id replaces them.
	AwaitingCopy
)

// Replica is this node's copy of one log. Its exported fields never change, and its methods are safe for
// concurrent use. When its condition changes, another Replica takes its place.
//
//  1. AppliedIndex <= LastIndex, and every entry up to LastIndex is synced here.
//  2. The loop publishes the status and the indexes before it sends any message that follows from them.
//  3. raft is nil unless the condition is Running.
type Replica struct {
	Log       meta.LogName
	ID        meta.ReplicaID
	Condition Condition
	// Store may be read, inside Host.ReadFiles. Only the loop appends to it.
	Store *engine.Log
	// Service is set for a service's log.
	Service Service

	status                  atomic.Pointer[Status]
	lastIndex, appliedIndex atomic.Uint64
	watchers                watchers
	// waitingBytes counts the writes to this replica that are not yet answered.
	waitingBytes atomic.Int64

	// The rest is the loop's alone.
	raft    *raft.RawNode
	storage *storage
	// machine is set for an internal log. It has seen the entries up to replayedIndex at the start.
	machine       Machine
	replayedIndex uint64
	placement     meta.Placement
	// savedTerm is the term on disk.
	savedTerm uint64
	// leader is set while the replica leads, from the moment it has applied an entry of its own term.
	leader *leaderState
	// proposals is what was proposed here and is not yet applied, oldest first. A former leader waits for it until giveUpAt.
	proposals []proposal
	giveUpAt  time.Time
	// leadEnded is closed once the service's last call of Lead has returned.
	leadEnded chan struct{}
	candidacy candidacy
	// queued says that it is in the loop's list for the next pass.
	queued bool
	closed bool
}

// Status is a replica's view of its log. It is replaced, never changed.
type Status struct {
	Term uint64
	// Leader is 0 if the replica knows of none.
	Leader meta.ReplicaID
	// Leading says that this replica leads, and has applied all that earlier leaders committed. It may have been deposed
	// without knowing: only a majority can confirm it. A frozen replica counts as leading, since it is the only one.
	Leading bool
	Voters  []meta.ReplicaID
}

// Status returns the newest.
func (r *Replica) Status() *Status { return r.status.Load() }

// LastIndex returns the last entry that is synced here.
func (r *Replica) LastIndex() uint64 { return r.lastIndex.Load() }

// AppliedIndex returns the last entry that readers see.
func (r *Replica) AppliedIndex() uint64 { return r.appliedIndex.Load() }

// Alone reports whether the replica is its log's only voter.
func (r *Replica) Alone() bool {
	voters := r.Status().Voters
	return len(voters) == 1 && voters[0] == r.ID
}

// Sound reports whether the replica is running, with no damage known.
func (r *Replica) Sound() bool { return r.Condition == Running && !r.Store.Damaged() }

// holds reports whether the replica has that committed entry, or has already gone past it.
func (r *Replica) holds(index, term uint64) bool {
	if index <= r.AppliedIndex() {
		return true
	}
	if index > r.LastIndex() {
		return false
	}
	stored, err := r.Store.Term(engine.Index(index))
	return err == nil && stored == term
}

func convertIDs[To, From ~uint64](ids []From) []To {
	out := make([]To, len(ids))
	for i, id := range ids {
		out[i] = To(id)
	}
	return out
}
