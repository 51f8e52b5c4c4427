package groups

import (
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const (
	// rollForwardTimeout bounds how long a request waits for its transaction to reach the partitions.
	rollForwardTimeout = 10 * time.Second
)

// transactionWrite is an unfinished transaction that the leader is writing into its partitions.
// The coordinator's mu guards unwritten. The other fields never change.
type transactionWrite struct {
	*transaction
	// shares is in the order of the transaction's outputs.
	shares    []*shareWrite
	unwritten int
	// written is closed once every share is in its partition.
	written chan struct{}
}

// shareWrite is one partition's part of a transactionWrite.
type shareWrite struct {
	of        *transactionWrite
	partition partitionID
	share     cluster.Share

	// written and first, the share's first offset, are set once, under the coordinator's mu.
	written bool
	first   record.Offset

	// offsetSaved is closed once the partition may forget first. Only finishWrite's goroutine closes it, and uses freed.
	offsetSaved chan struct{}
	// freed says that offsetSaved was closed before the transaction's finish.
	freed bool
}

// shareQueue is the shares that wait for one partition. The coordinator's mu guards it.
//
//  1. Shares in order: they are in log order, and only the first is being written. A partition
//     ignores an index below the last one that it took, so a share that was overtaken would be lost.
//  2. Each queue has its own goroutine, so a partition that is stuck holds up no other.
//  3. A queue is in leader.queues exactly while that goroutine runs.
type shareQueue struct {
	shares []*shareWrite
	// failure is the error of the last try at the first share, and since is when the first try began.
	failure error
	since   time.Time
}

// stuck reports whether the partition has stopped taking shares. q may be nil.
func (q *shareQueue) stuck(now time.Time) bool {
	if q == nil || q.since.IsZero() {
		return false
	}
	return q.failure != nil || now.Sub(q.since) > rollForwardTimeout
}

// rollForward starts to write t into its partitions, unless that has begun. The caller holds mu, and calls in log order.
// The work is given up only when the term ends. The next leader then starts again, and the partitions ignore what they have.
func (l *leader) rollForward(t *transaction) *transactionWrite {
	if w := l.writes[t.index]; w != nil {
		return w
	}
	w := &transactionWrite{transaction: t, written: make(chan struct{})}
	l.writes[t.index] = w
	for _, out := range t.outputs {
		for _, share := range out.shares {
			s := &shareWrite{of: w, partition: partitionID{out.topic, share.Partition}, share: share}
			if t.idempotency != nil {
				s.offsetSaved = make(chan struct{})
			}
			w.shares = append(w.shares, s)
			l.enqueue(s)
		}
	}
	w.unwritten = len(w.shares)
	if w.unwritten == 0 {
		close(w.written)
	}
	l.background.Go(func() { l.finishWrite(w) })
	return w
}

// enqueue puts s last in its partition's queue. The caller holds mu.
func (l *leader) enqueue(s *shareWrite) {
	q := l.queues[s.partition]
	if q == nil {
		q = new(shareQueue)
		l.queues[s.partition] = q
		l.background.Go(func() { l.drain(s.partition, q) })
	}
	q.shares = append(q.shares, s)
}

// drain writes a queue's shares in turn, until there are none or the term ends.
func (l *leader) drain(id partitionID, q *shareQueue) {
	for {
		s := l.nextShare(id, q)
		if s == nil {
			return
		}
		err := l.retry("write a transaction's share", func() error { return l.tryShare(q, s) })
		if err != nil {
			return
		}
		if s.offsetSaved == nil {
			continue
		}
		// A partition remembers the offset of only the last share that it took. The receipt
		// of a keyed transaction needs that offset, so the next share waits until the group log has it.
		select {
		case <-s.offsetSaved:
		case <-l.term.Done():
			return
		}
	}
}

// nextShare returns the queue's first share, or else removes the queue.
func (l *leader) nextShare(id partitionID, q *shareQueue) *shareWrite {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(q.shares) == 0 {
		delete(l.queues, id)
		return nil
	}
	q.since = time.Now()
	return q.shares[0]
}

// tryShare makes one try at s, which is first in q, and takes it off q if that succeeds.
func (l *leader) tryShare(q *shareQueue, s *shareWrite) error {
	first, err := l.storeShare(s)

	l.mu.Lock()
	defer l.mu.Unlock()
	q.failure = err
	if err != nil {
		return err
	}
	q.since = time.Time{}
	q.shares[0] = nil
	q.shares = q.shares[1:]

	if first == noOffset && s.offsetSaved != nil {
		first = l.state.notedOffset(s.of.index, s.partition)
	}
	s.first = first
	s.written = true
	s.of.unwritten--
	if s.of.unwritten == 0 {
		close(s.of.written)
	}
	return nil
}

// storeShare returns the share's first offset, or noOffset if the topic is gone or the partition has taken a later share.
func (l *leader) storeShare(s *shareWrite) (record.Offset, error) {
	first, err := l.log.RollForward(l.term, s.partition.topic, s.of.index, s.share)
	if !problem.Is(err, problem.TopicNotFound) {
		return first, err
	}
	// Only current metadata can tell a deleted topic from one that some node has not heard of.
	metadata, syncErr := l.node.CurrentMetadata(l.term)
	if syncErr != nil {
		return noOffset, syncErr
	}
	if _, exists := metadata.TopicByID(s.partition.topic); exists {
		return noOffset, err
	}
	return noOffset, nil
}

// finishWrite waits until all of w is written, and then records that in the group log.
func (l *leader) finishWrite(w *transactionWrite) {
	written := l.awaitWritten(w)
	if !written {
		return
	}
	e := &finish{index: w.index}
	if w.idempotency != nil {
		e.stored = w.stored()
	}
	err := l.retry("record the end of a transaction", func() error {
		_, err := l.propose(l.term, e)
		return err
	})
	if err != nil {
		return
	}
	for _, s := range w.shares {
		if s.offsetSaved != nil && !s.freed {
			close(s.offsetSaved)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.writes, w.index)
}

// awaitWritten reports whether w was written before the term ended. Meanwhile it keeps
// a keyed transaction that is stuck on one partition from holding up its others.
func (l *leader) awaitWritten(w *transactionWrite) bool {
	var check <-chan time.Time
	if w.idempotency != nil {
		ticker := time.NewTicker(stuckCheckInterval)
		defer ticker.Stop()
		check = ticker.C
	}
	for {
		select {
		case <-w.written:
			return true
		case <-l.term.Done():
			return false
		case <-check:
			l.freePartitions(w)
		}
	}
}

// stored says where the records went. Call it only once w.written is closed.
func (w *transactionWrite) stored() []stored {
	all := make([]stored, len(w.outputs))
	next := 0
	for i, out := range w.outputs {
		all[i].Partitions = out.partitions
		for range out.shares {
			all[i].Firsts = append(all[i].Firsts, int64(w.shares[next].first))
			next++
		}
	}
	return all
}
