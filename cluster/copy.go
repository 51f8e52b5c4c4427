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
)

const copyWorkers = 4

// copier fetches replicas whole: new ones, and those that have fallen behind a floor. Several goroutines run it.
// A copy goes into segments of its own and never patches old data, so a deleted key cannot come back.
type copier struct {
	*local
	router *router
	queue  copyQueue
	pace   copyPace
}

func newCopier(l *local, r *router) *copier {
	return &copier{local: l, router: r, queue: copyQueue{wake: replica.NewSignal(), jobs: map[meta.LogName]*copyJob{}}}
}

func (c *copier) run() {
	var warnedAt time.Time
	for c.ctx.Err() == nil {
		log, id, waiting := c.queue.take()
		if log == 0 {
			c.awaitWork(waiting)
			continue
		}
		err := c.copy(log, id)
		c.queue.finish(log, id, err == nil)
		expected := err == nil || errors.Is(err, replica.ErrNotServed) || c.ctx.Err() != nil
		if !expected && time.Since(warnedAt) > time.Minute {
			warnedAt = time.Now()
			c.log.Warn("cannot copy a replica yet", "log", c.Metadata().Describe(log), "error", err)
		}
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

// copy returns nil once the replica is installed, or no longer wanted.
func (c *copier) copy(log meta.LogName, id meta.ReplicaID) error {
	p, _ := c.Metadata().Placement(log)
	if !p.Lists(id) {
		return nil
	}
	// The leader comes first: it has the newest state, and holds its floor for this replica.
	sources := append([]meta.NodeID{c.router.likelyLeader(log, 0, 0)}, meta.NodesOf(p.All())...)
	err := errUnreachable
	for _, source := range slices.Compact(sources) {
		if source == c.self() || !c.peers.Up(source) {
			continue
		}
		err = c.copyFrom(source, log, id)
		if err == nil {
			break
		}
	}
	return err
}

func (c *copier) copyFrom(source meta.NodeID, log meta.LogName, id meta.ReplicaID) error {
	session := sessionID(rand.Int64())
	defer c.router.tellSession(releaseOp, session, source)
	header := exportOp.newCall(log, session)
	exportOp.ask(c.ctx, c.router, source, header)
	if header.err != nil {
		return header.err
	}
	state, snapshot, err := engine.ParseHeader(header.answer)
	if err != nil {
		return err
	}
	state.Replica = uint64(id)
	in := c.engine.Import(state, snapshot)
	defer in.Abort()
	err = c.router.eachPage(c.ctx, source, log, session, func(page []byte) error {
		if !c.engine.HasReserve() {
			return roster.ErrDiskFull(c.self())
		}
		sleep(c.ctx, c.pace.reserve(len(page)))
		return in.Add(page)
	})
	if err != nil {
		return err
	}
	if err := in.Finish(); err != nil {
		return err
	}
	return c.host.Install(c.ctx, in)
}
