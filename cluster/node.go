package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

const (
	tickInterval  = 100 * time.Millisecond
	electionTicks = 10
	// patience is how long a request waits for a leader or a majority.
	patience = 3 * time.Second
	// writeTimeout bounds a write whose leader is there but slow. Any other failure shows sooner.
	writeTimeout = 30 * time.Second
)

// Config sets up a node. Only DataDir is required.
type Config struct {
	DataDir                    string
	SegmentBytes, MinFreeBytes int64
	CleanupInterval            time.Duration
	// MaxPartitions bounds the partition replicas on one node.
	MaxPartitions int
	// MaxOpenStores bounds the sealed stores that stay open, and so the engine's files. See engine.FilesPerStore.
	MaxOpenStores int
	// URL is where clients reach this node.
	URL string
	// Release is the version of Brock, which the node tells its peers.
	Release string

	// PeerListen, Peers and Secret make the node part of a cluster.
	PeerListen string
	Peers      []string
	Secret     string
	// PeerAddress is where other nodes reach this one. By default it is the one of Peers that leads here.
	PeerAddress string

	// Groups makes the state machine of a replica of a group log.
	Groups func(*GroupLog) Service
	Logger *slog.Logger

	// Network and BeforeSync are for simulations. Network replaces TCP between nodes. BeforeSync stands for a slow
	// disk: the loop calls it, with no lock held, after sending what may precede a commit and before writing that commit.
	Network    peer.Network
	BeforeSync func()
}

// Node is one running member of a cluster, which may be its only one. It is safe for concurrent use.
type Node struct {
	cfg    Config
	log    *slog.Logger
	engine *engine.Engine
	// transport is nil on a node with no peers.
	transport *peer.Transport
	// incarnation tells this run of the node from the one before.
	incarnation uint64

	identity atomic.Pointer[identity]
	address  atomic.Pointer[string]
	metadata atomic.Pointer[Metadata]
	// obstacle says why the node is not yet part of its cluster.
	obstacle atomic.Pointer[string]
	stopping atomic.Bool
	// admitted is set once the peers have had their chance to object to the directory. Until then the node is silent.
	admitted atomic.Bool
	// rejoin asks for the node to join its cluster again.
	rejoin signal

	replicas replicaSet
	inbox    inbox
	loop     *loop
	peers    contacts
	barrier  barrier
	copier   copier
	exports  exports
	// hints maps a LogName to the NodeID that last led it.
	hints sync.Map
	// updating admits one change of the metadata at a time.
	updating chan struct{}
	// chores asks for a round of upkeep before its time.
	chores    signal
	elections atomic.Int64

	// ctx ends when the node closes, and running counts the goroutines that then end.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// reading is held to read the engine's files from a caller's goroutine. Close takes it for good.
	reading sync.RWMutex
	failed  chan error
	closed  func() error
}

// signal wakes one goroutine, however often it is raised meanwhile.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Open starts a node on its data directory. A node of a cluster goes on to find its peers in the background.
func Open(cfg Config) (*Node, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.CleanupInterval, cfg.MaxPartitions = cmp.Or(cfg.CleanupInterval, 10*time.Second), cmp.Or(cfg.MaxPartitions, 10_000)
	store, err := engine.Open(engine.Options{
		Dir:           cfg.DataDir,
		SegmentBytes:  cfg.SegmentBytes,
		MinFreeBytes:  cfg.MinFreeBytes,
		MaxOpenStores: cfg.MaxOpenStores,
		Logger:        cfg.Logger,
	})
	if err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, log: cfg.Logger, engine: store, incarnation: rand.Uint64(),
		updating: make(chan struct{}, 1), chores: newSignal(), rejoin: newSignal(), failed: make(chan error, 1)}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.closed = sync.OnceValue(n.close)
	n.inbox.wake, n.copier.wake, n.loop = newSignal(), newSignal(), newLoop(n)
	n.metadata.Store(newMetadata(contents{}))
	if n.address.Store(&cfg.PeerAddress); cfg.PeerAddress == "" && slices.Contains(cfg.Peers, cfg.PeerListen) {
		n.address.Store(&cfg.PeerListen)
	}
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start() error {
	id, err := readIdentity(n.engine)
	if err != nil {
		return fmt.Errorf("cannot use the data directory %s: %w", n.cfg.DataDir, err)
	}
	n.identity.Store(&id)
	if id.Cluster == "" && len(n.cfg.Peers) == 0 {
		if err := n.found(); err != nil {
			return err
		}
	}
	if err := n.loop.load(); err != nil {
		return err
	}
	n.Metadata().doubt = n.frozen()
	if len(n.cfg.Peers) > 0 {
		if err := n.listen(); err != nil {
			return err
		}
		n.running.Go(n.enrol)
		for range copyWorkers {
			n.running.Go(n.makeCopies)
		}
	} else if members := len(n.Metadata().Members); members > 1 || n.Metadata().Forming > 0 {
		return fmt.Errorf("%s belongs to a cluster of %d nodes; start it with --peer-listen and --peers, or see `brock cluster recover --help`",
			n.cfg.DataDir, max(members, n.Metadata().Forming))
	}
	if n.transport == nil {
		n.admitted.Store(true)
	}
	n.running.Go(n.loop.run)
	n.running.Go(n.keepUp)
	n.running.Go(n.cleanUp)
	return nil
}

// Close stops the node and releases its directory. Writes still under way get outcome_unknown.
func (n *Node) Close() error { return n.closed() }

func (n *Node) close() (err error) {
	n.stopping.Store(true)
	n.cancel()
	n.running.Wait()
	if n.transport != nil {
		err = n.transport.Close()
	}
	n.reading.Lock()
	n.exports.closeAll()
	return errors.Join(err, n.engine.Close())
}

// Failed delivers the reason why the node cannot go on, such as a failed sync. The process should then exit.
func (n *Node) Failed() <-chan error { return n.failed }

func (n *Node) fail(err error) {
	select {
	case n.failed <- err:
	default:
	}
}

func (n *Node) self() NodeID { return n.identity.Load().Node }

// Metadata returns the newest version that this node has, which may trail the cluster's. See Sync.
func (n *Node) Metadata() *Metadata { return n.metadata.Load() }

// Ready returns nil if the node can serve requests, and otherwise the reason.
func (n *Node) Ready(ctx context.Context) error {
	if n.stopping.Load() {
		return errStopping
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := n.Sync(ctx); err != nil {
		return err
	}
	return n.frozen()
}

// Writable returns nil if this node's disk takes new records, and otherwise the reason.
func (n *Node) Writable() error {
	if !n.engine.HasRoom(0) {
		return n.errDiskFull()
	}
	return n.frozen()
}

func (n *Node) frozen() error {
	if r := n.replicas.best(metadataLog); r != nil && r.condition == frozen {
		return n.errFrozen(metadataLog)
	}
	return nil
}

var errStopping = problem.New(problem.Unavailable, "this node is stopping; try another, or try again shortly")

func (n *Node) errDiskFull() error { return errDiskFull(n.self()) }

func (n *Node) errFrozen(log LogName) error {
	return problem.New(problem.DataCorrupt, "the only copy of %s, on node %d, is damaged and may lack its newest writes, so nothing more is written to it; "+
		"stop the node and run `brock verify`", n.Metadata().describe(log), n.self())
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
