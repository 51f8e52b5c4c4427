package cluster

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/pause"
)

const (
	copyWorkers = 4
	// A fetched copy waits for at most installDelay, and for installLinger if no other is asked for, to share its segment with others.
	installDelay  = time.Second
	installLinger = 50 * time.Millisecond
)

// copier fetches replicas whole: new ones, and those that have fallen behind a floor. Several goroutines run it.
// A copy goes into new segments and never patches old data, so a deleted key cannot come back.
type copier struct {
	*local
	router *router
	queue  copyQueue
	pace   copyPace
}

func newCopier(l *local, r *router) *copier {
	return &copier{local: l, router: r, queue: copyQueue{wake: replica.NewSignal(), jobs: map[meta.LogName]*copyJob{}}}
}

// copyWorker is one of the copier's goroutines.
type copyWorker struct {
	*copier
	importer *engine.Importer
	// fetched are whole and not yet installed. The first has waited since fetchedAt.
	fetched   []fetchedCopy
	fetchedAt time.Time
	warnedAt  time.Time
}

type fetchedCopy struct {
	log meta.LogName
	id  meta.ReplicaID
	in  *engine.Import
}

func (c *copier) run() {
	w := copyWorker{copier: c}
	for c.ctx.Err() == nil {
		log, id, waiting := c.queue.take()
		if log == 0 && len(w.fetched) > 0 {
			pause.For(c.ctx, installLinger)
			log, id, waiting = c.queue.take()
		}
		if log == 0 {
			w.install()
			c.awaitWork(waiting)
			continue
		}
		w.copy(log, id)
	}
	for _, f := range w.fetched {
		f.in.Abort()
	}
}

func (w *copyWorker) copy(log meta.LogName, id meta.ReplicaID) {
	in, err := w.fetch(log, id)
	if in == nil {
		w.finish(log, id, err)
		// The failure may be one that the fetched copies share, and the next must not inherit it.
		w.install()
		return
	}
	if len(w.fetched) == 0 {
		w.fetchedAt = time.Now()
	}
	w.fetched = append(w.fetched, fetchedCopy{log: log, id: id, in: in})
	// An internal log has no segment to share.
	if log.Internal() || w.installIsDue() {
		w.install()
	}
}

func (w *copyWorker) installIsDue() bool { return time.Since(w.fetchedAt) >= installDelay }

func (w *copyWorker) install() {
	for _, f := range w.fetched {
		err := f.in.Finish()
		if err == nil {
			err = w.host.Install(w.ctx, f.in)
		}
		f.in.Abort()
		w.finish(f.log, f.id, err)
	}
	w.fetched = nil
}

// finish takes nil once the replica is installed, or no longer wanted.
func (w *copyWorker) finish(log meta.LogName, id meta.ReplicaID, err error) {
	w.queue.finish(log, id, err == nil)
	expected := err == nil || errors.Is(err, replica.ErrNotServed) || w.ctx.Err() != nil
	if !expected && time.Since(w.warnedAt) > time.Minute {
		w.warnedAt = time.Now()
		w.log.Warn("cannot copy a replica yet", "log", w.Metadata().Describe(log), "error", err)
	}
}

func (c *copier) awaitWork(someNotYetDue bool) {
	var later <-chan time.Time
	if someNotYetDue {
		later = time.After(copyRetry / 4)
	}
	select {
	case <-c.queue.wake:
	case <-later:
	case <-c.ctx.Done():
	}
}

// fetch returns no import and no error if the replica is no longer wanted.
func (w *copyWorker) fetch(log meta.LogName, id meta.ReplicaID) (*engine.Import, error) {
	p, _ := w.Metadata().Placement(log)
	if !p.Lists(id) {
		return nil, nil
	}
	// The leader comes first: it has the newest state, and holds its floor for this replica.
	sources := append([]meta.NodeID{w.router.likelyLeader(log, 0, 0)}, meta.NodesOf(p.All())...)
	failure := errUnreachable
	for _, source := range slices.Compact(sources) {
		if source == w.self() || !w.peers.Up(source) {
			continue
		}
		in, err := w.fetchFrom(source, log, id)
		if err == nil {
			return in, nil
		}
		failure = err
	}
	return nil, failure
}

func (w *copyWorker) fetchFrom(source meta.NodeID, log meta.LogName, id meta.ReplicaID) (*engine.Import, error) {
	session := sessionID(rand.Int64())
	defer w.router.tellSession(releaseOp, session, source)
	header := exportOp.newCall(log, session)
	exportOp.ask(w.ctx, w.router, source, header)
	if header.err != nil {
		return nil, header.err
	}
	state, snapshot, err := engine.ParseHeader(header.answer)
	if err != nil {
		return nil, err
	}
	state.Replica = uint64(id)
	if len(w.fetched) == 0 {
		w.importer = w.engine.NewImporter()
	}
	in := w.importer.Import(state, snapshot)
	err = w.router.eachPage(w.ctx, source, log, session, func(page []byte) error {
		if !w.engine.HasReserve() {
			return roster.ErrDiskFull(w.self())
		}
		// A large copy must not hold up the small ones before it.
		if w.installIsDue() {
			w.install()
		}
		pause.For(w.ctx, w.pace.reserve(len(page)))
		return in.Add(page)
	})
	if err != nil {
		in.Abort()
		return nil, err
	}
	return in, nil
}
