package groups

import (
	"context"
	"slices"
	"sync"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/txn"
	"github.com/brocklog/brock/internal/problem"
)

// stepping is a leader's work on Kafka's transactions. The coordinator's mu guards it.
//
//  1. A step waits for the decisions on its id's earlier transactions, and for nothing else of any id in a partition.
//  2. Each group log gets the steps in the order of their indexes, since it ignores one below the last that it took.
type stepping struct {
	// writes holds the steps that some participant may lack, by transactional id and oldest first.
	writes map[string][]*stepWrite
	// lastToGroups is closed once that group log has all the steps that were started so far. It is nil before the first.
	lastToGroups [meta.GroupLogs]chan struct{}
	// connections holds the newest that added to each open transaction.
	connections map[string]Connection
	// released is the last entry that another log may have learned of.
	released uint64
	// opened wakes watchTimeouts.
	opened chan struct{}
}

// stepWrite is a step on its way to its participants. Its fields never change.
type stepWrite struct {
	*txn.Step
	// giveUp ends the tries at partitions. They need no open once its transaction is decided.
	giveUp context.CancelFunc
	// written is closed once all participants have the step, or need it no more. If the term ends first, it never is.
	written chan struct{}
}

// groupDelivery is a step's part for one group log.
type groupDelivery struct {
	slot        int
	step        txn.Step
	after, done chan struct{}
}

// resumeSteps sends again all that an earlier leader may not have finished. The caller holds mu.
func (l *leader) resumeSteps() {
	l.stepping = stepping{writes: map[string][]*stepWrite{}, connections: map[string]Connection{}, opened: make(chan struct{}, 1)}
	if !l.state.txns.isEmpty() {
		l.stepping.released = l.state.index
	}
	for _, step := range l.state.txns.ids.Steps() {
		l.startStep(step)
	}
	// An earlier leader's requests may have overtaken whatever is still to come over today's connections.
	later := NewConnection()
	for h := range l.state.txns.ids.Open() {
		l.stepping.connections[h.ID] = later
	}
	for _, staged := range l.state.txns.staged {
		staged.connection = later
	}
	l.background.Go(l.watchTimeouts)
	l.background.Go(l.watchStrays)
}

// afterStep starts the entry's step, and tells its request what to wait for. The caller holds mu.
func (l *leader) afterStep(result *stepped) {
	if result.step != nil {
		l.startStep(result.step)
	}
	result.writes = slices.Clone(l.stepping.writes[result.id])
}

// startStep is called in log order. The caller holds mu.
func (l *leader) startStep(step *txn.Step) {
	var earlierEndings []*stepWrite
	for _, earlier := range l.stepping.writes[step.ID] {
		if earlier.Verb != txn.Open {
			earlierEndings = append(earlierEndings, earlier)
		} else if step.Verb != txn.Open {
			earlier.giveUp()
		}
	}
	if step.Verb == txn.Open {
		l.wakeTimeouts()
	} else {
		delete(l.stepping.connections, step.ID)
	}
	ctx, giveUp := context.WithCancel(l.term)
	w := &stepWrite{Step: step, giveUp: giveUp, written: make(chan struct{})}
	l.stepping.writes[step.ID] = append(l.stepping.writes[step.ID], w)
	deliveries := l.queueForGroups(step)

	l.background.Go(func() {
		defer giveUp()
		if l.release(l.term, step.Index) != nil {
			return
		}
		var work sync.WaitGroup
		for _, d := range deliveries {
			work.Go(func() { l.tellGroups(d) })
		}
		if l.awaitSteps(ctx, earlierEndings) {
			l.tellPartitions(ctx, step)
		}
		work.Wait()
		l.finishStep(w)
	})
}

// queueForGroups puts the step last in line for the log of each of its groups. The caller holds mu.
func (l *leader) queueForGroups(step *txn.Step) map[int]*groupDelivery {
	bySlot := map[int]*groupDelivery{}
	for _, p := range step.Participants {
		if p.Group == "" {
			continue
		}
		slot := slotOf(p.Group)
		d := bySlot[slot]
		if d == nil {
			d = &groupDelivery{slot: slot, step: *step, after: l.stepping.lastToGroups[slot], done: make(chan struct{})}
			d.step.Participants = nil
			l.stepping.lastToGroups[slot] = d.done
			bySlot[slot] = d
		}
		d.step.Participants = append(d.step.Participants, p)
	}
	return bySlot
}

// tellGroups returns once the log has the step, or the term has ended.
func (l *leader) tellGroups(d *groupDelivery) {
	if d.after != nil {
		select {
		case <-d.after:
		case <-l.term.Done():
			return
		}
	}
	e := &takeStep{cluster: l.clusterHash(), step: d.step}
	err := l.retry("tell a group of a Kafka transaction", func() error {
		_, err := takeStepRoute.call(l.term, l.node, d.slot, e)
		return err
	})
	if err == nil {
		close(d.done)
	}
}

// takeStep is the other end of tellGroups.
func (l *leader) takeStep(ctx context.Context, e *takeStep) (*struct{}, error) {
	index, err := l.propose(ctx, e)
	if err != nil {
		return nil, err
	}
	return &struct{}{}, l.release(ctx, index.(uint64))
}

// tellPartitions returns once they all have the step, or ctx has ended.
func (l *leader) tellPartitions(ctx context.Context, step *txn.Step) {
	var lacking []partitionID
	for _, p := range step.Participants {
		if p.Group == "" {
			lacking = append(lacking, partitionID{p.Topic, p.Partition})
		}
	}
	// The only error is that the term has ended.
	_ = l.retry("tell a partition of a Kafka transaction", func() (err error) {
		lacking, err = l.tryPartitions(ctx, step, lacking)
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
}

var endings = map[txn.Verb]cluster.Ending{txn.Commit: cluster.Commit, txn.Abort: cluster.Abort, txn.AbortAndFence: cluster.AbortAndFence}

// inPartition is what a partition calls the transaction.
func inPartition(t txn.Transaction) cluster.Transaction {
	return cluster.Transaction{Producer: t.Producer.ID, Epoch: t.Producer.Epoch, Serial: t.Began}
}

// tryPartitions returns those that still lack the step, and why one of them does.
func (l *leader) tryPartitions(ctx context.Context, step *txn.Step, ids []partitionID) (lacking []partitionID, why error) {
	partitions, err := l.existing(ctx, ids)
	if err != nil || len(partitions) == 0 {
		return ids, err
	}
	t := inPartition(step.Transaction)
	var errs []error
	if step.Verb == txn.Open {
		errs = l.node.OpenTransaction(ctx, partitions, t, step.ID)
	} else {
		errs = l.node.EndTransaction(ctx, partitions, t, endings[step.Verb])
	}
	for i, err := range errs {
		if err != nil {
			lacking = append(lacking, partitionID{partitions[i].Topic.ID, partitions[i].Index})
			why = err
		}
	}
	return lacking, why
}

// existing leaves out the partitions of deleted topics.
func (l *leader) existing(ctx context.Context, ids []partitionID) ([]meta.Partition, error) {
	in := func(metadata *meta.Metadata) (partitions []meta.Partition) {
		for _, id := range ids {
			if p, exists := id.in(metadata); exists {
				partitions = append(partitions, p)
			}
		}
		return partitions
	}
	if known := in(l.node.Metadata()); len(known) == len(ids) {
		return known, nil
	}
	// Only current metadata can tell a deleted topic from one that this node has not heard of.
	metadata, err := l.node.CurrentMetadata(ctx)
	if err != nil {
		return nil, err
	}
	return in(metadata), nil
}

// finishStep answers those who wait for w, unless the term has ended, and then records the end of a transaction.
func (l *leader) finishStep(w *stepWrite) {
	err := l.locked(func(*state) error {
		writes := l.stepping.writes
		writes[w.ID] = slices.DeleteFunc(writes[w.ID], func(other *stepWrite) bool { return other == w })
		if len(writes[w.ID]) == 0 {
			delete(writes, w.ID)
		}
		close(w.written)
		return nil
	})
	if err != nil || w.Verb == txn.Open {
		return
	}
	// After the term, the next leader sends the step again and finishes it.
	_ = l.retry("record the end of a Kafka transaction", func() error {
		_, err := l.propose(l.term, &finishEnding{w.Index})
		return err
	})
}

// awaitSteps reports whether all were written before ctx or the term ended.
func (l *leader) awaitSteps(ctx context.Context, writes []*stepWrite) bool {
	for _, w := range writes {
		select {
		case <-w.written:
		case <-ctx.Done():
			return false
		case <-l.term.Done():
			return false
		}
	}
	return true
}

var errStillStepping = problem.New(problem.OutcomeUnknown,
	"the transaction's coordinator has stored the change, but a partition or a group has yet to take it; try again")

// step proposes an entry about a transactional id, and returns once the participants have all of that id's steps.
func (l *leader) step(ctx context.Context, cmd command) (txn.Producer, error) {
	result, err := l.propose(ctx, cmd)
	if err != nil {
		return txn.NoProducer, err
	}
	s := result.(*stepped)
	ctx, cancel := context.WithTimeout(ctx, rollForwardTimeout)
	defer cancel()
	// An entry that was applied after this term has no writes to wait for.
	if !l.awaitSteps(ctx, s.writes) || l.term.Err() != nil {
		return txn.NoProducer, errStillStepping
	}
	return s.producer, nil
}

func (l *leader) clusterHash() uint64 { return clusterHash(l.node.Metadata().ClusterID) }
