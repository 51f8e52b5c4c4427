package cluster

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// condition says what a replica's stored state can be trusted for.
type condition uint8

const (
	// running replicas take part in Raft.
	running condition = iota
	// frozen replicas are the only copy, and may lack writes. They serve what they have until a repair.
	frozen
	// void replicas may have forgotten something. They wait, silent, for a copy to replace them.
	void
)

// machine is the state of an internal log. Only the loop calls it.
type machine interface {
	// Apply must be deterministic. Its result goes to the proposer, if that is on this node.
	Apply(index uint64, entry []byte) any
	Snapshot() []byte
	// Restore replaces the state. An empty snapshot is an empty state.
	Restore(snapshot []byte) error
}

// replica is this node's copy of one log.
type replica struct {
	name      LogName
	id        ReplicaID
	store     *engine.Log
	condition condition
	machine   machine
	group     *GroupLog

	// The loop publishes these before it sends any message that follows from them.
	status        atomic.Pointer[status]
	last, applied atomic.Uint64
	watchers      watchers
	// waitingBytes counts the writes to this replica that are not yet answered.
	waitingBytes atomic.Int64

	// The rest is the loop's alone.
	raft      *raft.RawNode
	storage   *storage
	placement Placement
	// savedTerm is the term on disk.
	savedTerm uint64
	// restored is the last index that the machine had seen at the start.
	restored uint64
	// tenure is set while the replica leads, from the moment it has applied an entry of its own term.
	tenure *tenure
	// pending is what was proposed here and is not yet applied. A former leader waits for it until giveUpAt.
	pending  []proposal
	giveUpAt time.Time
	// served is closed once the service has wound up its last spell as leader.
	served        chan struct{}
	candidacy     candidacy
	dirty, closed bool
}

// status is a replica's view of its log. It is replaced, never changed.
type status struct {
	term   uint64
	leader ReplicaID
	// leading says that this replica leads and has applied all that earlier leaders committed.
	leading bool
	voters  []ReplicaID
}

func (r *replica) alone() bool {
	voters := r.status.Load().voters
	return len(voters) == 1 && voters[0] == r.id
}

func (r *replica) sound() bool { return r.condition == running && !r.store.Damaged() }

// openReplica makes a replica of a stored log.
func (n *Node) openReplica(store *engine.Log) (*replica, error) {
	s := store.State()
	r := &replica{name: LogName(s.Name), id: ReplicaID(s.Replica), store: store, savedTerm: s.Term}
	_, termErr := store.Term(s.Last)
	doubtful := s.Lost || termErr != nil
	if doubtful && s.Alone() {
		// With one voter, an entry on disk is committed.
		_ = store.Apply(s.Last, nil) // a fault marks the log as damaged, and it is frozen either way
	}
	if err := n.replay(r); errors.Is(err, engine.ErrCorrupt) {
		doubtful = true
	} else if err != nil {
		return nil, err
	}
	s = store.State()
	r.status.Store(&status{term: s.Term, voters: convertIDs[ReplicaID](s.Voters), leading: doubtful && s.Alone()})
	r.last.Store(uint64(s.Last))
	r.applied.Store(uint64(s.Applied))
	switch {
	case doubtful && s.Alone():
		r.condition = frozen
		return r, nil
	case doubtful:
		r.condition = void
		return r, nil
	}
	var err error
	r.storage = &storage{log: store, report: func(err error) {
		n.log.Error("cannot read entries that a follower needs; another replica should lead", "log", n.Metadata().describe(r.name), "error", err)
	}}
	r.raft, err = raft.NewRawNode(&raft.Config{
		ID: s.Replica, Storage: r.storage, Applied: uint64(s.Applied), Logger: raftLogger{n.log, r.name},
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
		// Only the leader that stamped an entry's offsets may propose it.
		DisableProposalForwarding: true,
		MaxSizePerMsg:             1 << 20, MaxCommittedSizePerReady: 64 << 20, MaxInflightMsgs: 256, MaxInflightBytes: 16 << 20,
	})
	return r, err
}

// replay rebuilds an internal log's machine.
func (n *Node) replay(r *replica) error {
	switch {
	case r.name == metadataLog:
		r.machine = &metadataMachine{newMetadata(contents{})}
	case r.name.internal() && n.cfg.Groups != nil:
		r.group = &GroupLog{Node: n, Slot: int(r.name - firstGroupLog), replica: r}
		r.group.service = n.cfg.Groups(r.group)
		r.machine = r.group.service
	case r.name.internal():
		return errors.New("the node has no service for group logs")
	default:
		return nil
	}
	var entryErr error
	seen, err := r.store.Replay(r.machine.Restore, func(e engine.Entry) {
		if bad, ok := r.machine.Apply(uint64(e.Index), e.Data).(Undecodable); ok && entryErr == nil {
			entryErr = bad.Err
		}
	})
	if errors.Is(entryErr, problem.ErrNewerFormat) {
		err = entryErr
	} else if entryErr != nil && err == nil {
		err = fmt.Errorf("%w: %w", engine.ErrCorrupt, entryErr)
	}
	if r.restored = uint64(seen); err != nil {
		return fmt.Errorf("replay %s: %w", n.Metadata().describe(r.name), err)
	}
	return nil
}

// watchers are woken whenever a replica applies entries, changes its status or closes.
type watchers struct {
	mu  sync.Mutex
	all map[signal]struct{}
}

func (w *watchers) add(s signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.all == nil {
		w.all = map[signal]struct{}{}
	}
	w.all[s] = struct{}{}
}

func (w *watchers) remove(s signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.all, s)
}

func (w *watchers) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.all {
		s.raise()
	}
}

// replicaSet holds a node's replicas. Only the loop changes it. A log has
// two of them while a new one is taking over from a damaged one.
type replicaSet struct {
	mu    sync.RWMutex
	byLog map[LogName][]*replica
}

func (s *replicaSet) of(log LogName) []*replica {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byLog[log]
}

func (s *replicaSet) find(log LogName, id ReplicaID) *replica {
	for _, r := range s.of(log) {
		if r.id == id {
			return r
		}
	}
	return nil
}

// best returns the log's replica that is most fit to answer, or nil.
func (s *replicaSet) best(log LogName) (best *replica) {
	for _, r := range s.of(log) {
		switch {
		case r.status.Load().leading:
			return r
		case r.condition == void:
		case best == nil || r.id > best.id:
			best = r
		}
	}
	return best
}

func (s *replicaSet) all() (all []*replica) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, some := range s.byLog {
		all = append(all, some...)
	}
	return all
}

// swap takes out old and puts in fresh. Either may be nil.
func (s *replicaSet) swap(log LogName, old, fresh *replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byLog == nil {
		s.byLog = map[LogName][]*replica{}
	}
	s.byLog[log] = slices.DeleteFunc(append(slices.Clone(s.byLog[log]), fresh), func(r *replica) bool { return r == old || r == nil })
	if len(s.byLog[log]) == 0 {
		delete(s.byLog, log)
	}
}
