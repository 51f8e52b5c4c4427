package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// local is what every part of a node may use without asking another node. Its fields are set before any part runs.
type local struct {
	cfg      Config
	log      *slog.Logger
	dir      *directory.Directory
	engine   *engine.Engine
	metadata *meta.Latest
	peers    *roster.Roster
	host     *replica.Host
	// ctx ends when the node closes.
	ctx context.Context
	// failed holds the first reason why the node cannot go on.
	failed chan error
}

func (l *local) self() meta.NodeID { return l.dir.Self() }

// Metadata returns the newest version that this node has, which may trail the cluster's. See CurrentMetadata.
func (l *local) Metadata() *meta.Metadata { return l.metadata.Load() }

func (l *local) fail(err error) {
	select {
	case l.failed <- err:
	default:
	}
}

// Node is one running member of a cluster, which may be its only one. It is safe for concurrent use.
type Node struct {
	*Writer
	*Reader
	*Admin
	*local

	link      *link
	router    *router
	barrier   *barrier
	responder *responder
	enrolment *enrolment
	upkeep    *upkeep
	copier    *copier

	cancel     context.CancelFunc
	background sync.WaitGroup
	closeOnce  func() error
}

// Open starts a node on its data directory. A node of a cluster goes on to find its peers in the background.
func Open(cfg Config) (*Node, error) {
	cfg = cfg.withDefaults()
	store, err := engine.Open(cfg.engineOptions())
	if err != nil {
		return nil, err
	}
	dir, err := directory.Load(store)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the data directory %s: %w", cfg.DataDir, err), store.Close())
	}
	n := assemble(cfg, dir)
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// assemble connects the parts. Each is given only those below it.
func assemble(cfg Config, dir *directory.Directory) *Node {
	ctx, cancel := context.WithCancel(context.Background())
	l := &local{cfg: cfg, log: cfg.Logger, dir: dir, engine: dir.Engine, metadata: meta.NewLatest(), ctx: ctx, failed: make(chan error, 1)}
	n := &Node{local: l, cancel: cancel}
	n.closeOnce = sync.OnceValue(n.close)

	n.link = newLink(l)
	prober := &prober{local: l, link: n.link}
	n.responder = &responder{local: l, prober: prober, exports: new(exports), scanTurns: newScanTurns()}
	n.router = &router{local: l, link: n.link, responder: n.responder}
	n.barrier = &barrier{local: l, router: n.router, prober: prober}
	n.Reader = &Reader{local: l, router: n.router}
	n.Writer = &Writer{local: l, router: n.router, barrier: n.barrier}
	n.Admin = newAdmin(l, n.router, n.barrier)
	n.enrolment = &enrolment{local: l, link: n.link, admin: n.Admin, rejoin: replica.NewSignal()}
	n.upkeep = &upkeep{local: l, link: n.link, admin: n.Admin, exports: n.responder.exports, wanted: replica.NewSignal()}
	n.copier = newCopier(l, n.router)
	n.copying = n.copier.queue.has
	n.enrolment.wantUpkeep = n.upkeep.wanted.Raise

	l.peers = roster.New(roster.Config{
		Self:        dir.Self,
		SelfHasRoom: func() bool { return l.engine.HasRoom(0) },
		Reset:       n.link.reset,
		Logger:      l.log,
	})
	l.host = replica.NewHost(ctx, replica.Config{
		Directory:  dir,
		Metadata:   l.metadata,
		Peers:      l.peers,
		Network:    n.link,
		Logger:     l.log,
		NewService: n.newService,
		WantCopy:   n.copier.queue.add,
		WantUpkeep: n.upkeep.wanted.Raise,
		WantRejoin: n.enrolment.rejoin.Raise,
		Fail:       l.fail,
		BeforeSync: cfg.BeforeSync,
	})
	return n
}

func (n *Node) start() error {
	if n.dir.Identity().Cluster == "" && !n.cfg.clustered() {
		if err := n.enrolment.found(); err != nil {
			return err
		}
	}
	if err := n.host.Load(); err != nil {
		return err
	}
	m := n.Metadata()
	m.MarkIncomplete(n.host.CheckNotFrozen(meta.MetadataLog))

	switch nodes := max(len(m.Members), m.Forming); {
	case n.cfg.clustered():
		if err := n.link.listen(incoming{n}); err != nil {
			return err
		}
		n.background.Go(n.enrolment.run)
		for range copyWorkers {
			n.background.Go(n.copier.run)
		}
	case nodes > 1:
		return fmt.Errorf("%s belongs to a cluster of %d nodes; start it with --peer-listen and --peers, or see `brock cluster recover --help`",
			n.cfg.DataDir, nodes)
	default:
		n.link.admitted.Store(true)
	}
	n.host.Start()
	n.background.Go(n.upkeep.run)
	n.background.Go((&cleaner{local: n.local, router: n.router, barrier: n.barrier}).run)
	return nil
}

// Handover passes this node's leaderships to its peers, so that it can stop without failing their requests.
func (n *Node) Handover(ctx context.Context) { n.host.Handover(ctx) }

// Close stops the node and releases its directory. Writes still under way get outcome_unknown.
func (n *Node) Close() error { return n.closeOnce() }

func (n *Node) close() error {
	n.cancel()
	n.background.Wait()
	n.host.Close()
	linkErr := n.link.close()
	n.responder.exports.closeAll()
	return errors.Join(linkErr, n.engine.Close())
}

// Failed delivers the reason why the node cannot go on, such as a failed sync. The process should then exit.
func (n *Node) Failed() <-chan error { return n.failed }

// CurrentMetadata returns metadata that has every change acknowledged, by any node, before the call.
func (n *Node) CurrentMetadata(ctx context.Context) (*meta.Metadata, error) {
	return n.barrier.formedMetadata(ctx)
}

var errStopping = problem.New(problem.Unavailable, "this node is stopping; try another, or try again shortly")

// Ready returns nil if the node can serve requests, and otherwise the reason.
func (n *Node) Ready(ctx context.Context) error {
	if n.host.Stopping() || n.ctx.Err() != nil {
		return errStopping
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := n.CurrentMetadata(ctx); err != nil {
		return err
	}
	return n.host.CheckNotFrozen(meta.MetadataLog)
}

// Writable returns nil if this node's disk takes new records, and otherwise the reason.
func (n *Node) Writable() error {
	if !n.engine.HasRoom(0) {
		return roster.ErrDiskFull(n.self())
	}
	return n.host.CheckNotFrozen(meta.MetadataLog)
}
