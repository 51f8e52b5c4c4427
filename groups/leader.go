package groups

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/cluster"
)

// leader is a coordinator during one term as its log's leader. It serves all requests.
//
//  1. The coordinator's mu guards waits, writes, queues, live, liveBytes and stepping.
//  2. No stale answer: each is backed by an applied entry, or else by confirm: another node may lead by now.
//  3. Work that no request waits for runs in background, and ends with term.
type leader struct {
	*coordinator
	node *cluster.Node
	// term ends with the leadership.
	term context.Context
	// sweepNow asks the sweeper to look at deadlines again.
	sweepNow   chan struct{}
	background sync.WaitGroup
	warnedAtMs atomic.Int64

	// waits holds each member's long polls that are asleep.
	waits map[*member][]*wait
	// writes holds the unfinished transactions, by index.
	writes map[uint64]*transactionWrite
	// queues holds the shares that are yet to be written, by partition.
	queues map[partitionID]*shareQueue
	// live holds the groups that have Kafka members, by name, and liveBytes is the sum of their sizes.
	live      map[string]*liveGroup
	liveBytes int
	stepping  stepping
}

// Lead serves as the log's leader until ctx ends.
func (c *coordinator) Lead(ctx context.Context) {
	l := &leader{
		coordinator: c,
		node:        c.log.Node,
		term:        ctx,
		sweepNow:    make(chan struct{}, 1),
		waits:       map[*member][]*wait{},
		writes:      map[uint64]*transactionWrite{},
		queues:      map[partitionID]*shareQueue{},
		live:        map[string]*liveGroup{},
	}
	l.begin()
	l.sweep()
	l.end()
}

func (l *leader) begin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.currentLeader = l
	l.state.beginLeading(time.Now())
	l.resumeKafkaGroups()
	l.resumeSteps()
	for _, t := range l.state.ledger.unfinished {
		l.rollForward(t)
	}
}

func (l *leader) end() {
	l.mu.Lock()
	l.currentLeader = nil
	l.stopKafkaGroups()
	for m := range l.waits {
		l.wakePolls(m)
	}
	l.mu.Unlock()
	l.background.Wait()
}

// afterApply starts what an entry has made necessary. The caller holds mu.
func (l *leader) afterApply(result outcome) outcome {
	for _, m := range l.state.changedMembers {
		l.wakePolls(m)
	}
	if len(l.state.changedMembers) > 0 {
		l.wakeSweeper()
	}
	if a, ok := result.value.(*accepted); ok && a != nil && a.unfinished != nil {
		a.write = l.rollForward(a.unfinished)
	}
	if s, ok := result.value.(*stepped); ok && result.err == nil {
		l.afterStep(s)
	}
	return result
}

// locked runs f on the state, unless the term has ended.
func (l *leader) locked(f func(*state) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term.Err() != nil {
		return cluster.ErrNotLeader
	}
	return f(l.state)
}

// confirm is the rule of no stale answer.
// It returns verdict, which was drawn from the state, if this replica turns out to have led when it was drawn.
func (l *leader) confirm(ctx context.Context, verdict error) error {
	if err := l.log.Confirm(ctx); err != nil {
		return err
	}
	if l.term.Err() != nil {
		return cluster.ErrNotLeader
	}
	return verdict
}

// propose returns the result of applying cmd.
func (l *leader) propose(ctx context.Context, cmd command) (any, error) {
	entry := encodeEntry(cmd, time.Now().UnixMilli())
	// An entry that cannot be read would take every replica out of service, so none may reach the log.
	_, _, err := decodeEntry(entry)
	if err != nil {
		return nil, fmt.Errorf("check an entry of kind %d for group log %d: %w", cmd.kind(), l.log.Slot, err)
	}
	result, err := l.log.Propose(ctx, entry)
	if err != nil {
		return nil, err
	}
	out := result.(outcome)
	return out.value, out.err
}

// checkCluster refuses a cursor from before a restore: the indexes and offsets in it may have been given out again.
// cur may be nil.
func (l *leader) checkCluster(cur *cursor) error {
	if cur != nil && cur.cluster != clusterHash(l.node.Metadata().ClusterID) {
		return expired(cur, "the cursor is from another cluster, or from before a restore")
	}
	return nil
}
