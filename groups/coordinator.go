package groups

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster"
)

// coordinator is one replica of one group log. It implements cluster.Service.
type coordinator struct {
	all *Coordinators
	log *cluster.GroupLog
	// groups and members mirror the state's counts for readers that do not hold mu.
	groups, members atomic.Int64

	// mu is taken by the node's write loop, so nothing may block, or call the node, while holding it.
	mu    sync.Mutex
	state *state
	// office is nil unless this replica leads.
	office *office
}

// office is one spell of leadership. Requests are served by it, and its maps are guarded by the coordinator's mu.
type office struct {
	*coordinator
	node *cluster.Node
	// term ends with the leadership.
	term context.Context
	// alarm asks the sweeper to look at deadlines again.
	alarm chan struct{}
	waits map[*member][]*wait
	rolls rolls
	work  sync.WaitGroup
}

// Apply stops the process at an entry that it cannot read, since skipping it would fork the replicas.
func (c *coordinator) Apply(index uint64, entry []byte) any {
	cmd, atMs, err := decodeEntry(entry)
	if err != nil {
		panic(fmt.Errorf("apply entry %d of group log %d: %w", index, c.log.Slot, err))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	result := c.state.apply(index, atMs, cmd)
	c.count()
	if o := c.office; o != nil {
		for _, m := range c.state.disturbed {
			o.wake(m)
		}
		if len(c.state.disturbed) > 0 {
			o.ring()
		}
		if a, ok := result.value.(*accepted); ok && a != nil && a.unfinished != nil {
			result.value = acceptedHere{a, o.roll(a.unfinished)}
		}
	}
	return result
}

func (c *coordinator) count() {
	c.groups.Store(int64(len(c.state.groups)))
	c.members.Store(int64(c.state.members))
}

func (c *coordinator) Snapshot() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state.snapshot()
}

func (c *coordinator) Restore(snapshot []byte) error {
	s := newState()
	if len(snapshot) > 0 {
		var err error
		if s, err = restore(snapshot); err != nil {
			return fmt.Errorf("read the snapshot of group log %d: %w", c.log.Slot, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = s
	c.count()
	return nil
}

func (c *coordinator) Lead(ctx context.Context) {
	o := &office{
		coordinator: c, node: c.log.Node, term: ctx, alarm: make(chan struct{}, 1),
		waits: map[*member][]*wait{}, rolls: rolls{byIndex: map[uint64]*roll{}, last: map[lane]chan struct{}{}},
	}
	c.mu.Lock()
	c.office = o
	c.state.takeOffice(time.Now())
	for _, t := range c.state.ledger.unfinished {
		o.roll(t)
	}
	c.mu.Unlock()

	o.sweep()

	c.mu.Lock()
	c.office = nil
	for m := range o.waits {
		o.wake(m)
	}
	c.mu.Unlock()
	o.work.Wait()
}

func (c *coordinator) leading() (*office, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.office == nil {
		return nil, cluster.ErrNotLeader
	}
	return c.office, nil
}

// locked runs f on the state, unless the leadership has ended.
func (o *office) locked(f func(*state) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.term.Err() != nil {
		return cluster.ErrNotLeader
	}
	return f(o.state)
}

// confirmed is locked for an answer that no proposal backs: it also makes sure that the state was not stale.
func (o *office) confirmed(ctx context.Context, f func(*state) error) error {
	return o.confirm(ctx, o.locked(f))
}

// confirm returns verdict, which was drawn from the state, if this replica turns out to have led when it was drawn.
func (o *office) confirm(ctx context.Context, verdict error) error {
	if err := o.log.Confirm(ctx); err != nil {
		return err
	}
	if o.term.Err() != nil {
		return cluster.ErrNotLeader
	}
	return verdict
}

// propose returns the result of applying cmd.
func (o *office) propose(ctx context.Context, cmd command) (any, error) {
	result, err := o.log.Propose(ctx, encodeEntry(cmd, time.Now().UnixMilli()))
	if err != nil {
		return nil, err
	}
	out := result.(outcome)
	return out.value, out.err
}

// void refuses a cursor from before a restore: the indexes and offsets in it may have been given out again.
func (o *office) void(cur *cursor) error {
	if cur != nil && cur.cluster != clusterHash(o.node.Metadata().ClusterID) {
		return expired(cur, "the cursor is from another cluster, or from before a restore")
	}
	return nil
}
