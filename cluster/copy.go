package cluster

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/brocklog/brock/engine"
)

const (
	copyWorkers = 4
	// copyBytesPerSecond paces all of a node's copies together, so that they leave the disk to producers.
	copyBytesPerSecond = 100 << 20
	copyRetry          = 500 * time.Millisecond
)

// copier queues the replicas that this node must fetch whole: new ones, and those that have fallen behind a floor.
type copier struct {
	wake signal
	mu   sync.Mutex
	jobs map[LogName]*copyJob
	// paidUntil is when the bytes copied so far are due at the paced rate.
	paidUntil time.Time
}

type copyJob struct {
	id        ReplicaID
	notBefore time.Time
	taken     bool
}

func (c *copier) want(log LogName, id ReplicaID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs == nil {
		c.jobs = map[LogName]*copyJob{}
	}
	if job := c.jobs[log]; job != nil {
		job.id = max(job.id, id)
		return
	}
	c.jobs[log] = &copyJob{id: id}
	c.wake.raise()
}

func (c *copier) wants(log LogName) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.jobs[log] != nil
}

// take returns the lowest log that is due, so internal logs go first. waiting says that others are not yet due.
func (c *copier) take() (log LogName, id ReplicaID, waiting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for name, job := range c.jobs {
		if waiting = waiting || !job.taken; !job.taken && now.After(job.notBefore) && (log == 0 || name < log) {
			log, id = name, job.id
		}
	}
	if log != 0 {
		c.jobs[log].taken = true
		c.wake.raise()
	}
	return log, id, waiting
}

func (c *copier) finish(log LogName, id ReplicaID, done bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if job := c.jobs[log]; done && job.id == id {
		delete(c.jobs, log)
	} else {
		job.taken, job.notBefore = false, time.Now().Add(copyRetry)
	}
}

// pay returns how long to wait after copying that many bytes.
func (c *copier) pay(bytes int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); c.paidUntil.Before(now) {
		c.paidUntil = now
	}
	wait := time.Until(c.paidUntil)
	c.paidUntil = c.paidUntil.Add(time.Duration(bytes) * time.Second / copyBytesPerSecond)
	return wait
}

func (n *Node) makeCopies() {
	var warnedAt time.Time
	for n.ctx.Err() == nil {
		log, id, waiting := n.copier.take()
		if log != 0 {
			err := n.makeCopy(log, id)
			if err != nil && !errors.Is(err, ErrNotLeader) && n.ctx.Err() == nil && time.Since(warnedAt) > time.Minute {
				warnedAt = time.Now()
				n.log.Warn("cannot copy a replica yet", "log", n.Metadata().describe(log), "error", err)
			}
			n.copier.finish(log, id, err == nil)
			continue
		}
		var later <-chan time.Time
		if waiting {
			later = time.After(copyRetry / 4)
		}
		select {
		case <-n.copier.wake:
		case <-later:
		case <-n.ctx.Done():
		}
	}
}

// makeCopy returns nil once the replica is installed, or no longer wanted.
func (n *Node) makeCopy(log LogName, id ReplicaID) error {
	p, _ := n.Metadata().placement(log)
	if !p.lists(id) {
		return nil
	}
	err := ErrNotLeader
	// The leader has the newest state, and holds its floor for this replica.
	for _, source := range slices.Compact(append([]NodeID{n.leaderOf(log, 0, 0)}, nodesOf(p.all())...)) {
		if source == n.self() || !n.peers.up(source) {
			continue
		}
		if err = n.copyFrom(source, log, id); err == nil {
			break
		}
	}
	return err
}

func (n *Node) copyFrom(source NodeID, log LogName, id ReplicaID) error {
	session := rand.Int64()
	t := &task{question: question{log: log, argument: session}}
	defer n.tellSession(taskRelease, session, source)
	if n.ask(n.ctx, source, taskExport, t); t.err != nil {
		return t.err
	}
	state, snapshot, err := engine.ParseHeader(t.bytes)
	if err != nil {
		return err
	}
	state.Replica = uint64(id)
	in := n.engine.Import(state, snapshot)
	defer in.Abort()
	if err := n.eachPage(n.ctx, source, log, session, func(page []byte) error {
		if !n.engine.HasReserve() {
			return n.errDiskFull()
		}
		pause(n.ctx, n.copier.pay(len(page)))
		return in.Add(page)
	}); err != nil {
		return err
	}
	if err := in.Finish(); err != nil {
		return err
	}
	failed, stopped := inLoop(n.ctx, n, func() error { return n.loop.install(in) })
	return cmp.Or(failed, stopped)
}

// install switches to a copy in one step, unless that would forget an entry that the replica has acknowledged.
func (l *loop) install(in *engine.Import) error {
	s := in.State()
	log, id := LogName(s.Name), ReplicaID(s.Replica)
	if p, _ := l.Metadata().placement(log); !p.lists(id) {
		return nil
	}
	var hard engine.HardState
	var oldStore *engine.Log
	old := l.replicas.find(log, id)
	if old != nil {
		if old.condition != running || old.holds(uint64(s.Applied), s.FloorTerm) {
			return nil
		}
		oldStore, hard = old.store, old.store.State().HardState
		if s.FloorTerm > hard.Term {
			hard.Vote = 0
		}
	}
	store, err := in.Install(oldStore, hard)
	if err != nil {
		return err
	}
	if old != nil {
		l.retire(old)
	}
	l.stop(l.adopt(store, old))
	l.unsettled = l.unsettled || log == metadataLog // drops have waited for it
	return nil
}
