package replica

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// TickInterval is the pace of Raft's clock, and of heartbeats.
	TickInterval  = 100 * time.Millisecond
	electionTicks = 10
	// WriteTimeout bounds a write whose leader is there but slow. Any other failure shows sooner.
	WriteTimeout = 30 * time.Second
)

// Network is all that the loop may do to other nodes. No method may block.
type Network interface {
	// Admitted reports whether the node may speak to its peers yet.
	Admitted() bool
	// SendParcel sends bytes for that node's Host.Deliver, or drops them.
	SendParcel(to meta.NodeID, lane peer.Lane, parcel []byte)
	SendHeartbeats(stopping bool)
}

// Config is what a Host needs from its node. The loop calls the functions, so they must not block or wait for the Host.
type Config struct {
	Directory *directory.Directory
	// Metadata is where the loop publishes each version that it applies.
	Metadata *meta.Latest
	Peers    *roster.Roster
	Network  Network
	Logger   *slog.Logger

	// NewService makes the state machine of a replica of a service's log.
	NewService func(*Replica) (Service, error)
	// WantCopy asks for a replica to be fetched whole, and handed to Install.
	WantCopy func(meta.LogName, meta.ReplicaID)
	// WantUpkeep says that the metadata may need a change: a replica is damaged, a move is over, or a node has come or gone.
	WantUpkeep func()
	// WantRejoin says that the node has given up its replica of the metadata, and must join its cluster again.
	WantRejoin func()
	// Fail says why the node cannot go on.
	Fail func(error)

	// BeforeSync, if set, is called after what may precede a commit is sent and before that commit is written.
	BeforeSync func()
}

// shared is what the loop and the other goroutines both use. Each field is constant, or safe for concurrent use.
type shared struct {
	Config
	engine *engine.Engine
	// ctx ends when the node closes, and running counts the goroutines that then end.
	ctx     context.Context
	running sync.WaitGroup

	replicas  replicaSet
	inbox     inbox
	stopping  atomic.Bool
	elections atomic.Int64
}

// Host is one node's replicas, as other goroutines see them. It is safe for concurrent use.
type Host struct {
	shared *shared
	// loop may be touched only in a function that has been posted to it.
	loop *loop
	// files is held for reading while a caller's goroutine reads the engine's files. Close takes it for good.
	files sync.RWMutex
}

// NewHost returns a Host with no replicas, which works from Start until ctx ends.
func NewHost(ctx context.Context, cfg Config) *Host {
	s := &shared{Config: cfg, engine: cfg.Directory.Engine, ctx: ctx}
	s.inbox.wake = NewSignal()
	return &Host{shared: s, loop: newLoop(s)}
}

// Load makes a replica of each stored log. It must come before Start.
func (h *Host) Load() error { return h.loop.load() }

// Start starts the loop.
func (h *Host) Start() { h.shared.running.Go(h.loop.run) }

// Close waits for the loop, and for all reads of the engine's files. The Host's context must have ended.
func (h *Host) Close() {
	h.shared.running.Wait()
	h.files.Lock()
}

// Best returns the log's replica that is most fit to answer, or nil.
func (h *Host) Best(log meta.LogName) *Replica { return h.shared.replicas.best(log) }

// Leading returns the log's replica if that believes that it leads, or nil.
func (h *Host) Leading(log meta.LogName) *Replica {
	if r := h.Best(log); r != nil && r.Status().Leading {
		return r
	}
	return nil
}

// Of returns the log's replicas. There are two while a new one takes over from a damaged one.
func (h *Host) Of(log meta.LogName) []*Replica { return h.shared.replicas.of(log) }

// All returns every replica.
func (h *Host) All() []*Replica { return h.shared.replicas.all() }

// Standing returns a replica's term and last index, or zeros if it is not here or cannot vouch for its past.
func (h *Host) Standing(log meta.LogName, id meta.ReplicaID) (term, last uint64) {
	r := h.shared.replicas.find(log, id)
	if r == nil || r.Condition != Running {
		return 0, 0
	}
	return r.Status().Term, r.LastIndex()
}

// Stopping reports whether Handover has begun.
func (h *Host) Stopping() bool { return h.shared.stopping.Load() }

// Elections counts those won by this node's replicas that have other voters.
func (h *Host) Elections() int64 { return h.shared.elections.Load() }

// CheckNotFrozen returns data_corrupt if this node has the log's only copy, and that may lack writes.
func (h *Host) CheckNotFrozen(log meta.LogName) error {
	if r := h.Best(log); r != nil && r.Condition == Frozen {
		return h.shared.errFrozen(log)
	}
	return nil
}

func (s *shared) errFrozen(log meta.LogName) error {
	return problem.New(problem.DataCorrupt, "the only copy of %s, on node %d, is damaged and may lack its newest writes, so nothing more is written to it; "+
		"stop the node and run `brock verify`", s.describe(log), s.self())
}

func (s *shared) self() meta.NodeID { return s.Directory.Self() }

func (s *shared) describe(log meta.LogName) string { return s.Metadata.Load().Describe(log) }
