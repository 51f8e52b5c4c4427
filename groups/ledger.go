package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Bounds on one log's ledger. Past them a transaction gets overloaded.
const (
	maxUnfinished = 1024
	// maxUnfinishedBytes does not hold back a transaction that is alone.
	maxUnfinishedBytes = 16 << 20
	maxReceiptBytes    = 16 << 20
	// receiptLifetime has a minute to spare, for leaders whose clocks differ.
	receiptLifetime = 11 * time.Minute
)

// ledger holds the transactions that are accepted but not yet in their partitions, and the receipts of finished ones.
// It is part of a state.
//
//  1. unfinished is sorted by index, and a transaction leaves it only by a finish entry.
//  2. finished is oldest first. receipts holds the same by key, and receiptBytes is the sum of their bytes.
//  3. An idempotency key is that of at most one transaction or receipt.
type ledger struct {
	unfinished []*transaction
	finished   []*receipt
	// notes holds those of unfinished transactions, by index.
	notes map[uint64][]offsetNote

	// The rest is derived.
	receipts     map[[16]byte]*receipt
	receiptBytes int
}

// transaction is a transact entry that was accepted. Nothing can undo it. It never changes, so any goroutine may read it.
type transaction struct {
	index       uint64
	idempotency *cluster.Idempotency
	outputs     []output
}

// output is a transaction's records for one topic.
type output struct {
	topic meta.TopicID
	// partitions is the count that the records were split by.
	partitions int
	// shares is sorted by partition, and has at most one for each.
	shares []cluster.Share
}

func outputBytes(outputs []output) (n int) {
	for _, out := range outputs {
		for _, share := range out.shares {
			n += len(share.Run.Data)
		}
	}
	return n
}

// stored says where an output went. Its size does not depend on the number of records:
// whoever has the request can split it again by Partitions.
type stored struct {
	Partitions int
	// Firsts has each share's first offset, or noOffset.
	Firsts []int64
}

// noOffset stands for an offset that is not known, as when a record's topic was deleted before it arrived.
const noOffset record.Offset = -1

// receipt is what a repeat of a finished transaction is answered with.
type receipt struct {
	cluster.Idempotency
	atMs   int64
	stored []stored
}

// bytes is what the receipt counts towards maxReceiptBytes.
func (r *receipt) bytes() int {
	n := 40
	for _, st := range r.stored {
		n += 2 + 4*len(st.Firsts)
	}
	return n
}

func (r *receipt) expired(nowMs int64) bool {
	return nowMs-r.atMs > receiptLifetime.Milliseconds()
}

func (l *ledger) addReceipt(r *receipt) {
	l.finished = append(l.finished, r)
	l.receipts[r.Key] = r
	l.receiptBytes += r.bytes()
}

func (l *ledger) dropExpiredReceipts(nowMs int64) {
	for len(l.finished) > 0 && l.finished[0].expired(nowMs) {
		oldest := l.finished[0]
		delete(l.receipts, oldest.Key)
		l.receiptBytes -= oldest.bytes()
		l.finished[0] = nil
		l.finished = l.finished[1:]
	}
}

// findRepeat returns the transaction that was accepted under the key, or nil. id may be nil.
func (l *ledger) findRepeat(id *cluster.Idempotency) (*accepted, error) {
	if id == nil {
		return nil, nil
	}
	if r := l.receipts[id.Key]; r != nil {
		if r.Request != id.Request {
			return nil, errKeyReused()
		}
		return &accepted{stored: r.stored, duplicate: true}, nil
	}
	at := slices.IndexFunc(l.unfinished, func(t *transaction) bool {
		return t.idempotency != nil && t.idempotency.Key == id.Key
	})
	if at < 0 {
		return nil, nil
	}
	if l.unfinished[at].idempotency.Request != id.Request {
		return nil, errKeyReused()
	}
	return &accepted{unfinished: l.unfinished[at], duplicate: true}, nil
}

func errKeyReused() error {
	return problem.New(problem.IdempotencyConflict,
		"this idempotency key was used for a different transaction; give each transaction its own key")
}

// checkRoom refuses a transaction that would take the ledger past a bound.
func (l *ledger) checkRoom(e *transact, nowMs int64) error {
	bytes := outputBytes(e.outputs)
	for _, t := range l.unfinished {
		bytes += outputBytes(t.outputs)
	}
	alone := len(l.unfinished) == 0
	if len(l.unfinished) >= maxUnfinished || (!alone && bytes > maxUnfinishedBytes) {
		return problem.New(problem.Overloaded,
			"earlier transactions (at most %d, or %d MiB) are still being written to their partitions; try again shortly",
			maxUnfinished, maxUnfinishedBytes>>20)
	}
	// Only an entry drops expired receipts, so one must be let through once the oldest has expired.
	if e.idempotency != nil && l.receiptBytes > maxReceiptBytes && !l.finished[0].expired(nowMs) {
		return problem.New(problem.Overloaded,
			"the idempotency keys of recent transactions fill %d MiB; send larger transactions, or no key where there is a commit, which already makes a repeat safe",
			maxReceiptBytes>>20)
	}
	return nil
}
