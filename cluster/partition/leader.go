package partition

import (
	"math"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

// maxMergedBytes is where waiting shares stop being merged into one batch. A read of one record costs its whole batch.
const maxMergedBytes = 48 << 10

// maxMergedSizeBytes is the same for the records' own size, since a compressed share can hold a thousand times its bytes.
const maxMergedSizeBytes = 256 << 10

// Leader is a partition as it will be once everything that its leader has accepted commits. One goroutine owns it.
//
//  1. nextOffset >= the stored end. The difference is proposed, or in the open batch.
//  2. The open batch ends at nextOffset.
//  3. unapplied has the receipt of every share between the stored end and nextOffset. Older ones are in the stored log.
type Leader struct {
	stored *engine.Log
	// name returns the partition's name, for errors.
	name       func() string
	nextOffset record.Offset
	// fence is the largest partition count announced here. A first try that was split among fewer is refused.
	fence     int
	open      openBatch
	unapplied unappliedReceipts
	keys      unappliedKeys
	// lastErasure is the number of the newest erasure, applied or not.
	lastErasure uint64
	// producers caches what the receipts say of some producers. It is nil until one writes.
	producers map[engine.Hash]*producer
	// transactions has the open ones, by their producers' ids.
	transactions map[int64]*engine.OpenTransaction
}

// NewLeader starts from what the stored log has applied.
func NewLeader(stored *engine.Log, name func() string) *Leader {
	state := stored.State()
	l := &Leader{stored: stored, name: name, nextOffset: state.End, fence: state.Fence, keys: newUnappliedKeys(&state)}
	l.lastErasure = stored.Erasures().Last
	for _, t := range state.Open {
		l.noteOpen(t)
	}
	return l
}

// Check finds a command's refusal or its earlier result, and changes nothing. So a request to several
// partitions can be checked on all of them before any stores it. probe is scratch space that such a request shares.
func (l *Leader) Check(c Command, probe *engine.Probe, nowMs int64) (Result, error) {
	return c.check(l, probe, nowMs)
}

// Decide carries out a command that has passed Check, and completes its result. An error is an answer too, and waits as the Step says.
func (l *Leader) Decide(c Command, checked *Result, nowMs int64) (Step, error) {
	return c.decide(l, checked, nowMs)
}

// BatchIsFull reports whether the open batch must be taken before c is decided.
func (l *Leader) BatchIsFull(c Command) bool {
	tooLarge := l.open.bytes+c.RecordBytes() > maxMergedBytes || l.open.expandedBytes() > maxMergedSizeBytes
	return l.open.bytes > 0 && tooLarge
}

// TakeBatch appends the open batch to dst as an entry's data, and begins the next. It returns nil if the batch has no records.
func (l *Leader) TakeBatch(dst []byte) []byte {
	if l.open.header.Count == 0 {
		return nil
	}
	data := l.open.header.Append(dst, l.open.runs...)
	clear(l.open.runs)
	l.open = openBatch{runs: l.open.runs[:0]}
	return data
}

// Applied forgets the receipts and keys that the stored log now has.
func (l *Leader) Applied() {
	if len(l.unapplied.inOrder) > 0 || len(l.keys.shares) > 0 {
		_, end := l.stored.Bounds()
		l.unapplied.dropBefore(end)
		l.keys.dropBefore(end)
	}
}

// add gives a share its offsets, and puts it into the open batch. receipt may be nil.
func (l *Leader) add(share *Share, receipt *engine.Receipt, nowMs int64) (first record.Offset) {
	first = l.nextOffset
	l.nextOffset += record.Offset(share.Run.Count)
	l.open.add(share, first, nowMs)
	l.keys.add(share.Run, l.nextOffset)
	if receipt != nil {
		receipt.First = first
		l.open.header.Receipts = append(l.open.header.Receipts, *receipt)
		l.unapplied.add(*receipt)
	}
	return first
}

// findReceipt returns the newest receipt with the same key or source as like, counting the shares that are not yet applied.
func (l *Leader) findReceipt(like engine.Receipt, probe *engine.Probe, nowMs int64) (engine.Receipt, bool, error) {
	if receipt, found := l.unapplied.byKey[like.LookupKey()]; found {
		return receipt, true, nil
	}
	probe.Aim(&like)
	return l.stored.FindReceipt(probe, nowMs)
}

// openBatch is the shares that will make the next entry. It points to their records, and copies them only once.
type openBatch struct {
	header engine.Batch
	runs   [][]byte
	bytes  int
}

// expandedBytes is about what the records take when they are not compressed.
func (b *openBatch) expandedBytes() int64 {
	return b.header.SizeBytes + int64(b.header.Count)*record.MaxOverhead
}

func (b *openBatch) add(share *Share, first record.Offset, nowMs int64) {
	h := &b.header
	if h.Count == 0 {
		h.Base = first
		h.AppendedAtMs = nowMs
		h.MaxTimestampMs = math.MinInt64
	}
	h.End = first + record.Offset(share.Run.Count)
	h.Count += share.Run.Count
	h.SizeBytes += share.SizeBytes
	h.MaxTimestampMs = max(h.MaxTimestampMs, share.MaxTimestampMs)
	b.runs = append(b.runs, share.Run.Data)
	b.bytes += len(share.Run.Data)
}

// unappliedReceipts holds receipts by key, the newest for each, and in the order of their offsets.
type unappliedReceipts struct {
	byKey   map[engine.Hash]engine.Receipt
	inOrder []receiptPlace
}

type receiptPlace struct {
	key   engine.Hash
	first record.Offset
}

func (u *unappliedReceipts) add(r engine.Receipt) {
	if u.byKey == nil {
		u.byKey = map[engine.Hash]engine.Receipt{}
	}
	key := r.LookupKey()
	u.byKey[key] = r
	u.inOrder = append(u.inOrder, receiptPlace{key, r.First})
}

func (u *unappliedReceipts) dropBefore(end record.Offset) {
	for len(u.inOrder) > 0 && u.inOrder[0].first < end {
		oldest := u.inOrder[0]
		u.inOrder = u.inOrder[1:]
		if u.byKey[oldest.key].First == oldest.first {
			delete(u.byKey, oldest.key)
		}
	}
}
