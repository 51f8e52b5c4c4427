package groups

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brocklog/brock/cluster"
)

// coordinator is one replica of one group log. It implements cluster.Service.
//
//  1. state is the result of applying a prefix of the log. Same result everywhere: no entry is skipped.
//  2. Once failure is set, state never changes again and is not saved. The node takes the replica out of service.
//  3. The node's write loop takes mu. So whoever holds mu neither blocks nor calls
//     the node, and a request that covers many groups lets go between them.
type coordinator struct {
	all *Coordinators
	log *cluster.ServiceLog
	// groups and members mirror the state's counts for readers that do not hold mu.
	groups, members atomic.Int64
	// kafkaMembers counts those that the leader holds, if this replica is it.
	kafkaMembers atomic.Int64

	// mu guards the rest.
	mu    sync.Mutex
	state *state
	// currentLeader is nil unless this replica leads.
	currentLeader *leader
	// failure is why an entry could not be read.
	failure error
}

// Apply returns an outcome, or else cluster.Undecodable. From the first entry that it cannot read it
// applies nothing more, since a replica that skipped an entry would differ from the others.
func (c *coordinator) Apply(index uint64, entry []byte) any {
	cmd, atMs, err := decodeEntry(entry)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.failure == nil {
		c.failure = fmt.Errorf("read entry %d of group log %d: %w", index, c.log.Slot, err)
	}
	if c.failure != nil {
		return cluster.Undecodable{Err: c.failure}
	}
	result := c.state.apply(index, atMs, cmd)
	c.publishCounts()
	if c.currentLeader != nil {
		result = c.currentLeader.afterApply(result)
	}
	return result
}

func (c *coordinator) publishCounts() {
	c.groups.Store(int64(len(c.state.groups)))
	c.members.Store(int64(c.state.members))
}

// Snapshot returns nil after an entry that could not be read, so that no checkpoint passes over it.
func (c *coordinator) Snapshot() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return nil
	}
	return c.state.snapshot()
}

// Restore replaces the state.
func (c *coordinator) Restore(snapshot []byte) error {
	s := newState()
	if len(snapshot) > 0 {
		var err error
		s, err = restore(snapshot)
		if err != nil {
			return fmt.Errorf("read the snapshot of group log %d: %w", c.log.Slot, err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = s
	c.publishCounts()
	return nil
}

// leading returns the leader that serves requests, if this replica is it.
func (c *coordinator) leading() (*leader, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.currentLeader == nil {
		return nil, cluster.ErrNotLeader
	}
	return c.currentLeader, nil
}
