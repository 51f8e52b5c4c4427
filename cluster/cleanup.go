package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/engine"
)

const (
	// A group log is checkpointed when this much has been written to it, or this long after anything has.
	checkpointBytes    = 1 << 20
	checkpointInterval = 10 * time.Minute
	// maxFloorWait is how long a floor waits for a live follower that is behind.
	maxFloorWait = 10 * time.Minute
	// downPasses is for how many cleanup intervals a floor still waits for a node that is down, as in a restart.
	downPasses = 3
)

// cleaner enforces retention, and runs the engine's compactor.
type cleaner struct {
	*Node
	checkpoints map[*replica]checkpoint
	lastFailure string
}

type checkpoint struct {
	index uint64
	at    time.Time
}

func (n *Node) cleanUp() {
	c := cleaner{Node: n}
	ticker := time.NewTicker(n.cfg.CleanupInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-n.engine.Rolled():
		case <-n.ctx.Done():
			return
		}
		failure := ""
		if err := c.pass(time.Now()); err != nil && n.ctx.Err() == nil {
			if failure = err.Error(); failure != c.lastFailure {
				n.log.Warn("cleanup did not finish, and will be retried", "error", err)
			}
		}
		c.lastFailure = failure
	}
}

func (c *cleaner) pass(now time.Time) error {
	m, replicas := c.Metadata(), c.replicas.all()
	c.hints.Range(func(log, _ any) bool {
		if _, exists := m.placement(log.(LogName)); !exists {
			c.hints.Delete(log)
		}
		return true
	})
	c.enforceRetention(m, replicas, now)
	followed := c.followTrims(replicas)
	saved := c.saveCheckpoints(replicas, now)
	rules, err := askLoop(c, func() map[*engine.Log]engine.Rule {
		return c.rules(func(r *replica) uint64 { return c.loop.floorLimit(r, now) })
	})
	if err != nil {
		// The loop may be waiting for the very room that this pass frees. A follower that is behind then takes a copy.
		rules = c.rules(func(r *replica) uint64 { return r.applied.Load() })
	}
	return errors.Join(followed, saved, c.engine.Clean(c.ctx, engine.Cleaning{Now: now, Grace: c.cfg.CleanupInterval, Rules: rules}))
}

// askLoop is inLoop with a bounded wait, and none for a loop that is waiting out a full disk.
func askLoop[T any](c *cleaner, f func() T) (result T, err error) {
	if c.inbox.blocked.Load() {
		return result, errLoopAway
	}
	ctx, cancel := context.WithTimeout(c.ctx, writeTimeout)
	defer cancel()
	return inLoop(ctx, c.Node, f)
}

// enforceRetention raises the starts of the partitions that this node leads. A trim is an entry, so all replicas agree.
func (c *cleaner) enforceRetention(m *Metadata, replicas []*replica, now time.Time) {
	var trims []*task
	for _, r := range replicas {
		p, isPartition := m.byLog[r.name]
		if !isPartition || r.condition != running || !r.status.Load().leading {
			continue
		}
		start, _ := r.store.Bounds()
		before := start
		if t := p.Topic; t.RetentionTime != Forever {
			before = max(before, r.store.ExpiredBefore(now.UnixMilli()-t.RetentionTime.Milliseconds()))
		}
		if t := p.Topic; t.RetentionBytes != Unlimited {
			before = max(before, r.store.OverflowBefore(t.RetentionBytes))
		}
		if before > start {
			trims = append(trims, &task{question: question{log: r.name, from: before}})
		}
	}
	if len(trims) == 0 {
		return
	}
	// A node that is cut off may not know that retention has been lengthened.
	if current, err := c.Sync(c.ctx); err == nil && current == m {
		// A stuck partition must not hold up the cleanup of the others. The next pass repeats the trims that fail.
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		defer cancel()
		c.serve(ctx, taskTrim, trims)
	} else if err == nil {
		c.enforceRetention(current, replicas, now)
	}
}

func (c *cleaner) saveCheckpoints(replicas []*replica, now time.Time) (err error) {
	known := c.checkpoints
	c.checkpoints = map[*replica]checkpoint{}
	for _, r := range replicas {
		if r.machine == nil || r.condition != running {
			continue
		}
		last, seen := known[r]
		if !seen {
			last.at = now
		}
		// A checkpoint is stored twice over and an entry once, so the metadata gets one at every change.
		if size := r.store.SinceCheckpoint(); r.applied.Load() > last.index && size > 0 &&
			(r.name == metadataLog || size >= checkpointBytes || now.Sub(last.at) >= checkpointInterval) {
			if index, failure := c.saveCheckpoint(r); failure == nil {
				last = checkpoint{index, now}
			} else {
				err = errors.Join(err, failure)
			}
		}
		c.checkpoints[r] = last
	}
	return err
}

func (c *cleaner) saveCheckpoint(r *replica) (index uint64, err error) {
	snapshot, err := askLoop(c, func() []byte {
		if index = r.applied.Load(); r.closed || index < r.restored {
			return nil
		}
		return r.machine.Snapshot()
	})
	if snapshot == nil {
		return 0, err
	}
	return index, r.store.SaveCheckpoint(engine.Index(index), snapshot)
}

func (l *cleaner) rules(floorLimit func(*replica) uint64) map[*engine.Log]engine.Rule {
	rules := map[*engine.Log]engine.Rule{}
	for _, r := range l.replicas.all() {
		p, isPartition := l.Metadata().byLog[r.name]
		if r.condition != running || !isPartition && !r.name.internal() {
			continue
		}
		rule := engine.Rule{FloorLimit: engine.Index(floorLimit(r))}
		if isPartition {
			rule.TombstoneRetention = p.Topic.TombstoneRetention
		}
		rules[r.store] = rule
	}
	return rules
}

// floorLimit keeps a leader's floor below what its followers still need.
func (l *loop) floorLimit(r *replica, now time.Time) uint64 {
	limit := r.applied.Load()
	if r.tenure == nil {
		return limit
	}
	s, held := &r.tenure.steering, false
	for _, f := range l.followers(r) {
		if !f.inSync && (!l.peers.upWithin(f.id.node(), downPasses*l.cfg.CleanupInterval) || !f.up && f.match == 0) {
			continue
		}
		// A full follower is not catching up, and a full leader cannot afford to wait for one that is.
		if !f.inSync && (l.peers.full(f.id.node()) || !l.engine.HasRoom(0)) {
			continue
		}
		if held = held || !f.inSync; f.inSync || s.heldAt.IsZero() || now.Sub(s.heldAt) < maxFloorWait {
			limit = min(limit, f.match)
		}
	}
	if !held {
		s.heldAt = time.Time{}
	} else if s.heldAt.IsZero() {
		s.heldAt = now
	}
	return limit
}
