package partition

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// This file is a partition's side of Kafka's transactions. Its coordinator opens and ends each one, and may repeat either.
//
//  1. A producer has at most one transaction open, and its records are taken only then.
//  2. A command acts only on the transaction that it names.
//  3. A marker's receipt remembers the producer's last ended transaction, so neither that nor an earlier one opens again.

// ErrNoTransaction refuses a transactional batch whose transaction is not open on the partition.
var ErrNoTransaction = errors.New("the partition is not part of an open transaction of this producer")

// HashTransactionalID returns what a partition keeps of a transactional id.
func HashTransactionalID(id string) engine.Hash { return engine.HashOf([]byte(id)) }

// OpenTransaction lets a transaction's producer write here. It takes no offset.
type OpenTransaction struct {
	engine.Transaction
	// IDHash is the hash of the transactional id, which the producer's requests must name.
	IDHash engine.Hash
}

// RecordBytes implements Command.
func (*OpenTransaction) RecordBytes() int { return 0 }

func (o *OpenTransaction) check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	if open := l.transactions[o.Producer]; open != nil {
		return Result{Duplicate: open.Compare(o.Transaction) >= 0}, nil
	}
	ended, err := l.hasEnded(o.Transaction, probe, nowMs)
	return Result{Duplicate: ended}, err
}

func (o *OpenTransaction) decide(l *Leader, result *Result, nowMs int64) (Step, error) {
	switch {
	case result.Duplicate:
		return Step{Answer: AfterEarlierEntries}, nil
	case l.transactions[o.Producer] != nil:
		return Step{Answer: AtOnce}, l.errEarlierOpen(o.Producer)
	case len(l.transactions) >= engine.MaxOpenTransactions:
		return Step{Answer: AtOnce}, problem.New(problem.Overloaded, "%s has %d open transactions, which is the limit; try again once some have ended",
			l.name(), len(l.transactions))
	}
	open := engine.OpenTransaction{Transaction: o.Transaction, IDHash: o.IDHash, OpenedAtMs: nowMs}
	l.noteOpen(open)
	return Step{Answer: AfterOwnEntry, Entry: engine.EncodeOpen(&open)}, nil
}

func (l *Leader) noteOpen(t engine.OpenTransaction) {
	if l.transactions == nil {
		l.transactions = map[int64]*engine.OpenTransaction{}
	}
	l.transactions[t.Producer] = &t
}

func (l *Leader) errEarlierOpen(producer int64) error {
	return problem.New(problem.Unavailable, "an earlier transaction of producer %d is still open on %s; try again once it has ended", producer, l.name())
}

// Ending says how a transaction ends. The numbers are stored, and cross between nodes.
type Ending uint8

// The endings.
const (
	Abort  Ending = 0
	Commit Ending = 1
	// AbortAndFence also says that the producer's epoch is over.
	AbortAndFence Ending = 2
)

// EndTransaction writes a transaction's marker, which takes one offset. It does so even if the
// transaction was never opened here, since its opening may still be on its way.
type EndTransaction struct {
	engine.Transaction
	How Ending
}

// RecordBytes implements Command.
func (*EndTransaction) RecordBytes() int { return 0 }

func (e *EndTransaction) check(l *Leader, probe *engine.Probe, nowMs int64) (Result, error) {
	if open := l.transactions[e.Producer]; open != nil {
		return Result{Offset: NoOffset, Duplicate: open.Compare(e.Transaction) > 0}, nil
	}
	ended, err := l.hasEnded(e.Transaction, probe, nowMs)
	return Result{Offset: NoOffset, Duplicate: ended}, err
}

func (e *EndTransaction) decide(l *Leader, result *Result, nowMs int64) (Step, error) {
	if result.Duplicate {
		return Step{Answer: AfterEarlierEntries}, nil
	}
	open := l.transactions[e.Producer]
	if open != nil && open.Transaction != e.Transaction {
		return Step{Answer: AtOnce}, l.errEarlierOpen(e.Producer)
	}
	delete(l.transactions, e.Producer)
	result.Offset = l.nextOffset
	l.nextOffset++

	marker := e.marker(result.Offset)
	if open != nil && open.HasRecords() {
		marker.First = open.First
	}
	receipt := engine.Receipt{Key: engine.LastEndedKey(e.Producer), Request: e.pack(), First: marker.Base, ExpiresMs: nowMs + ProducerMemory.Milliseconds()}
	l.unapplied.add(receipt)
	batch := engine.Batch{End: marker.End, AppendedAtMs: nowMs, MaxTimestampMs: math.MinInt64, Receipts: []engine.Receipt{receipt}, Spans: []engine.Span{marker}}
	batch.Base = marker.Base
	return Step{Answer: AfterOwnEntry, Entry: batch.Encode()}, nil
}

func (e *EndTransaction) marker(at record.Offset) engine.Span {
	marker := engine.Span{Kind: engine.AbortMarker, Producer: e.Producer, Epoch: e.Epoch, Base: at, End: at + 1, First: at}
	if e.How == Commit {
		marker.Kind = engine.CommitMarker
	}
	if e.How == AbortAndFence && e.Epoch < math.MaxInt16 {
		marker.Epoch++
	}
	return marker
}

// pack returns what a marker's receipt holds in the place of a request's hash.
func (e *EndTransaction) pack() (packed engine.Hash) {
	binary.LittleEndian.PutUint16(packed[0:], uint16(e.Epoch))
	binary.LittleEndian.PutUint64(packed[2:], e.Serial)
	packed[10] = byte(e.How)
	return packed
}

// lastEnded returns the command that wrote the producer's last marker, if that is still remembered.
func (l *Leader) lastEnded(producer int64, probe *engine.Probe, nowMs int64) (last EndTransaction, found bool, err error) {
	receipt, found, err := l.findReceipt(engine.Receipt{Key: engine.LastEndedKey(producer)}, probe, nowMs)
	packed := receipt.Request[:]
	last.Producer = producer
	last.Epoch = int16(binary.LittleEndian.Uint16(packed[0:]))
	last.Serial = binary.LittleEndian.Uint64(packed[2:])
	last.How = Ending(packed[10])
	return last, found, err
}

// hasEnded reports whether the transaction, or a later one of its producer, has a marker here.
func (l *Leader) hasEnded(t engine.Transaction, probe *engine.Probe, nowMs int64) (bool, error) {
	last, found, err := l.lastEnded(t.Producer, probe, nowMs)
	return found && last.Compare(t) >= 0, err
}

// Transactional is what a batch says of the transaction that it is part of.
type Transactional struct {
	Producer int64
	IDHash   engine.Hash
}

// findTransaction returns the open transaction that takes the batch, or nil for a batch that is part of none.
func (a *SequencedAppend) findTransaction(l *Leader, nowMs int64) (*engine.OpenTransaction, error) {
	if a.Transactional == nil {
		return nil, nil
	}
	open := l.transactions[a.Transactional.Producer]
	if open == nil || open.IDHash != a.Transactional.IDHash {
		return nil, a.refusal(l, nowMs)
	}
	// A zombie's records must not become part of its successor's transaction.
	if open.Epoch != a.Sequence.Epoch {
		return nil, a.refusal(l, nowMs)
	}
	return open, nil
}

// refusal tells a producer that has been fenced from one that has merely not opened a transaction here.
func (a *SequencedAppend) refusal(l *Leader, nowMs int64) error {
	producer, epoch := a.Transactional.Producer, a.Sequence.Epoch
	if open := l.transactions[producer]; open != nil && open.Epoch > epoch {
		return ErrStaleEpoch
	}
	last, found, _ := l.lastEnded(producer, new(engine.Probe), nowMs) // it only chooses between two refusals
	if found && last.marker(0).Epoch > epoch {
		return ErrStaleEpoch
	}
	return ErrNoTransaction
}

// addSpan makes the offsets from base to the end of the open batch part of a transaction.
func (l *Leader) addSpan(t *engine.OpenTransaction, base record.Offset) {
	t.Extend(base, l.nextOffset)
	span := engine.Span{Kind: engine.TransactionalRecords, Producer: t.Producer, Epoch: t.Epoch, Base: base, End: t.End, First: t.First}
	l.open.header.Spans = append(l.open.header.Spans, span)
}

// stableOffset returns where readers of committed records will stop, unless more transactions end.
func (l *Leader) stableOffset() record.Offset {
	stable := l.nextOffset
	for _, t := range l.transactions {
		if t.HasRecords() {
			stable = min(stable, t.First)
		}
	}
	start, _ := l.stored.Bounds()
	return max(stable, start)
}
