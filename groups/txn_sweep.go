package groups

import (
	"cmp"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/txn"
	"github.com/brocklog/brock/internal/pause"
)

// This file ends the transactions that no producer will.

const (
	// timeoutCheckInterval is how often the leader looks for overdue transactions, while any is open.
	timeoutCheckInterval = 250 * time.Millisecond
	// defaultFirstStrayCheck follows the start of a term. Each later wait is twice as long, up to idleSweepInterval.
	defaultFirstStrayCheck = time.Second
)

// wakeTimeouts never blocks.
func (l *leader) wakeTimeouts() {
	select {
	case l.stepping.opened <- struct{}{}:
	default:
	}
}

// watchTimeouts aborts overdue transactions until the term ends. It sleeps while none is open.
func (l *leader) watchTimeouts() {
	var seenAt map[uint64]time.Time
	for {
		select {
		case <-l.stepping.opened:
		case <-l.term.Done():
			return
		}
		pause.For(l.term, timeoutCheckInterval)
		var overdue []txn.Transaction
		overdue, seenAt = l.overdue(seenAt)
		forEach(overdue, func(t txn.Transaction) {
			_, err := l.propose(l.term, &fenceProducer{t.ID, t.Began})
			if err != nil {
				l.warn("cannot abort an overdue Kafka transaction", err)
				return
			}
			l.all.cfg.Logger.Info("aborted a Kafka transaction that had timed out, or was open at a restore", "transactional_id", t.ID)
		})
	}
}

// overdue also returns when this leader first saw each open transaction, by the index at which it began.
// That ends one in time even if it began by a clock that was ahead.
func (l *leader) overdue(seenBefore map[uint64]time.Time) (due []txn.Transaction, seenAt map[uint64]time.Time) {
	now := time.Now()
	clusterHash := l.clusterHash()
	seenAt = map[uint64]time.Time{}
	// After the term, nothing is due.
	_ = l.locked(func(s *state) error {
		for h := range s.txns.ids.Open() {
			t := h.Opens[0].Transaction
			seenAt[t.Began] = cmp.Or(seenBefore[t.Began], now)
			age := max(now.Sub(time.UnixMilli(t.BeganMs)), now.Sub(seenAt[t.Began]))
			if h.Overdue(age, clusterHash) {
				due = append(due, t)
			}
		}
		return nil
	})
	if len(seenAt) > 0 {
		l.wakeTimeouts()
	}
	return due, seenAt
}

// watchStrays aborts the transactions that a participant has open and no coordinator knows. Only a recovery leaves
// such, by setting a log back. The cluster is then this node alone, so it is enough to look at what this node leads.
func (l *leader) watchStrays() {
	for wait := l.all.cfg.FirstStrayCheck; ; wait = min(2*wait, idleSweepInterval) {
		pause.For(l.term, wait)
		if l.term.Err() != nil {
			return
		}
		if err := l.abortStrays(); err != nil {
			l.all.cfg.Logger.Debug("the search for stray transactions will be retried", "group_log", l.log.Slot, "error", err)
		}
	}
}

// openInPartition is a transaction as a partition has it.
type openInPartition struct {
	partition meta.Partition
	cluster.Transaction
}

// abortStrays looks at the participants first, and asks the coordinators second. A transaction that they
// then do not know is a stray, or else has ended everywhere in between, and the abort does nothing.
func (l *leader) abortStrays() error {
	var inGroups []txn.Transaction
	err := l.locked(func(s *state) error {
		for _, staged := range s.txns.staged {
			inGroups = append(inGroups, staged.Transaction)
		}
		return nil
	})
	if err != nil {
		return err
	}
	inPartitions := l.openInPartitions()
	if len(inGroups)+len(inPartitions) == 0 {
		return nil
	}
	unended, err := openTransactions(l.term, l.node)
	if err != nil {
		return err
	}
	known := map[cluster.Transaction]bool{}
	for _, t := range unended {
		known[inPartition(t.Transaction)] = true
	}
	for _, t := range inGroups {
		if known[inPartition(t)] {
			continue
		}
		if _, err := l.propose(l.term, &dropStray{t}); err != nil {
			return err
		}
	}
	for _, t := range inPartitions {
		if known[t.Transaction] {
			continue
		}
		if err := l.node.EndTransaction(l.term, []meta.Partition{t.partition}, t.Transaction, cluster.AbortAndFence)[0]; err != nil {
			return err
		}
	}
	return nil
}

// openInPartitions returns what is open in the partitions that this node leads.
// A partition cannot tell which log coordinates a transaction, so the first log looks for all.
func (l *leader) openInPartitions() (all []openInPartition) {
	if l.log.Slot != 0 {
		return nil
	}
	for _, local := range l.node.LocalTransactions() {
		for _, open := range local.Open {
			if local.Leading {
				all = append(all, openInPartition{local.Partition, open.Transaction})
			}
		}
	}
	return all
}
