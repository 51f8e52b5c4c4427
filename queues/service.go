package queues

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/queues/rules"
)

// defaultMemoryBytes leaves room, within 128 MB, for what is being read and for leases.
const defaultMemoryBytes = 104 << 20

// Config sets up a node's queues. The zero value is usable.
type Config struct {
	// Pusher works on the queues that push. Without one they hand out nothing.
	Pusher Pusher
	Logger *slog.Logger
	// MemoryBytes is how much one queue may hold before it stops reading its topic.
	MemoryBytes int64
}

// New returns what makes a node's replicas of the queue logs, for cluster.Config.Queues.
func New(cfg Config) func(*cluster.ServiceLog) cluster.Service {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.MemoryBytes = cmp.Or(cfg.MemoryBytes, defaultMemoryBytes)
	return func(log *cluster.ServiceLog) cluster.Service {
		return &replica{cfg: cfg, log: log, state: rules.NewState()}
	}
}

// replica is one replica of one queue log. It implements cluster.Service.
//
//  1. Once failure is set, state never changes again and is not saved. The node takes the replica out of service.
//  2. The node's write loop takes mu. So whoever holds mu neither blocks, nor calls the node, nor goes through a queue's records.
type replica struct {
	cfg Config
	log *cluster.ServiceLog

	// mu guards the rest.
	mu    sync.Mutex
	state *rules.State
	// leader is nil unless this replica leads.
	leader *leader
	// failure is why an entry could not be read.
	failure error
}

// Apply returns a rules.Result, or else cluster.Undecodable.
func (r *replica) Apply(index uint64, data []byte) any {
	entry, err := rules.Decode(data)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && r.failure == nil {
		r.failure = fmt.Errorf("read entry %d of queue log %d: %w", index, r.log.Slot, err)
	}
	if r.failure != nil {
		return cluster.Undecodable{Err: r.failure}
	}
	result := r.state.Apply(index, entry)
	if r.leader != nil && result.Queue != "" {
		r.leader.follow(result.Queue)
	}
	return result
}

// Freeze lets the node encode a checkpoint outside its loop.
func (r *replica) Freeze() (snapshot func() []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return func() []byte { return nil } // No checkpoint may pass over the entry.
	}
	return r.state.Freeze().Snapshot
}

// Snapshot implements cluster.Service.
func (r *replica) Snapshot() []byte { return r.Freeze()() }

// Restore implements cluster.Service.
func (r *replica) Restore(snapshot []byte) error {
	state, err := rules.Restore(snapshot)
	if err != nil {
		return fmt.Errorf("read the snapshot of queue log %d: %w", r.log.Slot, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state = state
	return nil
}

// leading returns the leader that serves requests, if this replica is it.
func (r *replica) leading() (*leader, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leader == nil {
		return nil, cluster.ErrNotLeader
	}
	return r.leader, nil
}
