package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

const (
	// A service's log is checkpointed when this much has been written to it, or this long after anything has.
	checkpointBytes    = 1 << 20
	checkpointInterval = 10 * time.Minute
	// downPasses is for how many cleanup intervals a floor still waits for a node that is down, as in a restart.
	downPasses = 3
)

// cleaner enforces retention, and runs the engine's compactor. It runs on a goroutine of its own,
// and goes on without the loop if that does not answer, since it may be waiting for the very room that a pass frees.
type cleaner struct {
	*local
	router      *router
	barrier     *barrier
	checkpoints map[*replica.Replica]checkpoint
}

// checkpoint is the last that the cleaner saved of a replica, or when it first saw the replica.
type checkpoint struct {
	index uint64
	at    time.Time
	// erasures is what the metadata's ErasureCount was.
	erasures uint64
}

func (c *cleaner) run() {
	ticker := time.NewTicker(c.cfg.CleanupInterval)
	defer ticker.Stop()
	lastFailure := ""
	for {
		select {
		case <-ticker.C:
		case <-c.engine.Rolled():
		case <-c.ctx.Done():
			return
		}
		err := c.pass(time.Now())
		switch {
		case err == nil || c.ctx.Err() != nil:
			lastFailure = ""
		case err.Error() != lastFailure:
			lastFailure = err.Error()
			c.log.Warn("cleanup did not finish, and will be retried", "error", err)
		}
	}
}

func (c *cleaner) pass(now time.Time) error {
	m, replicas := c.Metadata(), c.host.All()
	c.router.forgetDeleted(m)
	c.enforceRetention(m, replicas, now)
	followErr := c.followTrims(replicas)
	checkpointErr := c.saveCheckpoints(replicas, now)
	cleanErr := c.engine.Clean(c.ctx, engine.Cleaning{Now: now, Grace: c.cfg.CleanupInterval, Rules: c.rules(now)})
	return errors.Join(followErr, checkpointErr, cleanErr)
}

// enforceRetention raises the starts of the partitions that this node leads. A trim is an entry, so all replicas agree.
func (c *cleaner) enforceRetention(m *meta.Metadata, replicas []*replica.Replica, now time.Time) {
	var trims []*call[partition.Trim, partition.Result]
	for _, r := range replicas {
		p, isPartition := m.PartitionOf(r.Log)
		if !isPartition || r.Condition != replica.Running || !r.Status().Leading {
			continue
		}
		start, _ := r.Store.Bounds()
		if before := retainedFrom(p.Topic, r.Store, now); before > start {
			trims = append(trims, trimOp.newCall(r.Log, partition.Trim{Before: before}))
		}
	}
	if len(trims) == 0 {
		return
	}
	// A node that is cut off may not know that retention has been lengthened.
	current, err := c.barrier.formedMetadata(c.ctx)
	if err != nil {
		return
	}
	if current != m {
		c.enforceRetention(current, replicas, now)
		return
	}
	// A stuck partition must not hold up the cleanup of the others. The next pass repeats the trims that fail.
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	trimOp.ask(ctx, c.router, c.self(), trims...)
}

// retainedFrom returns the lowest offset that the topic's retention keeps.
func retainedFrom(t *meta.Topic, log *engine.Log, now time.Time) (from record.Offset) {
	if t.RetentionTime != meta.Forever {
		from = max(from, log.ExpiredBefore(now.UnixMilli()-t.RetentionTime.Milliseconds()))
	}
	if t.RetentionBytes != meta.Unlimited {
		from = max(from, log.OverflowBefore(t.RetentionBytes))
	}
	return from
}

// followTrims raises the starts of a full node's followers to their leaders'. They may have no room for the entries before the trims.
func (c *cleaner) followTrims(replicas []*replica.Replica) (err error) {
	if c.engine.HasRoom(0) {
		return nil
	}
	var followers []*replica.Replica
	var calls []*call[none, bounds]
	for _, r := range replicas {
		if !r.Log.Internal() && r.Condition == replica.Running && !r.Status().Leading {
			followers = append(followers, r)
			calls = append(calls, boundsOp.newCall(r.Log, none{}))
		}
	}
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	boundsOp.attempt(ctx, c.router, calls, 0)
	for i, r := range followers {
		start, end := r.Store.Bounds()
		if leader := calls[i]; leader.err == nil && min(leader.answer.start, end) > start {
			err = errors.Join(err, r.Store.RaiseStart(leader.answer.start))
		}
	}
	return err
}

func (c *cleaner) saveCheckpoints(replicas []*replica.Replica, now time.Time) (failures error) {
	erasures := c.Metadata().ErasureCount()
	known := c.checkpoints
	c.checkpoints = map[*replica.Replica]checkpoint{}
	for _, r := range replicas {
		if !r.Log.Internal() || r.Condition != replica.Running {
			continue
		}
		last, seen := known[r]
		if !seen {
			last.at = now
		}
		c.checkpoints[r] = last
		if checkpointDue(r, last, now, erasures) {
			failures = errors.Join(failures, c.saveCheckpoint(r, now, erasures))
		}
	}
	return failures
}

func checkpointDue(r *replica.Replica, last checkpoint, now time.Time, erasures uint64) bool {
	written := r.Store.SinceCheckpoint()
	if written == 0 || r.AppliedIndex() <= last.index {
		return false
	}
	// A transaction's entry may hold records that have been erased, and stays until a checkpoint passes it.
	if erasures != last.erasures {
		return true
	}
	// A checkpoint is stored twice over and an entry once, so the metadata gets one at every change.
	return r.Log == meta.MetadataLog || written >= checkpointBytes || now.Sub(last.at) >= checkpointInterval
}

func (c *cleaner) saveCheckpoint(r *replica.Replica, now time.Time, erasures uint64) error {
	ctx, cancel := context.WithTimeout(c.ctx, replica.WriteTimeout)
	defer cancel()
	index, snapshot, err := c.host.Snapshot(ctx, r)
	if snapshot == nil {
		return err
	}
	if err := r.Store.SaveCheckpoint(engine.Index(index), snapshot); err != nil {
		return err
	}
	c.checkpoints[r] = checkpoint{index, now, erasures}
	return nil
}

// rules tells the compactor how far it may go in each log.
func (c *cleaner) rules(now time.Time) map[*engine.Log]engine.Rule {
	ctx, cancel := context.WithTimeout(c.ctx, replica.WriteTimeout)
	defer cancel()
	// If the loop does not answer there are no limits, and a follower that is behind takes a copy.
	limits, _ := c.host.FloorLimits(ctx, now, downPasses*c.cfg.CleanupInterval)
	m := c.Metadata()
	rules := map[*engine.Log]engine.Rule{}
	for _, r := range c.host.All() {
		p, isPartition := m.PartitionOf(r.Log)
		if r.Condition != replica.Running || (!isPartition && !r.Log.Internal()) {
			continue
		}
		limit, leads := limits[r]
		if !leads {
			limit = r.AppliedIndex()
		}
		rule := engine.Rule{FloorLimit: engine.Index(limit)}
		if isPartition {
			rule.TombstoneRetention = p.Topic.TombstoneRetention
			rule.PurgeNow = 2*r.Store.Erasures().Pending >= maxPendingErasures(p.Topic)
		}
		if isPartition && p.Topic.Compact && p.Topic.CompactionLag > 0 {
			cutoffMs := now.UnixMilli() - p.Topic.CompactionLag.Milliseconds()
			rule.YoungFrom = r.Store.FirstIndexStoredSince(cutoffMs)
		}
		rules[r.Store] = rule
	}
	return rules
}
