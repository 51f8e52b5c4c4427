package entry

import (
	"cmp"
	"encoding/binary"
	"sort"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// This file is what a partition stores of Kafka's transactions.

// Transaction names one of a producer's transactions.
type Transaction struct {
	Producer int64
	Epoch    int16
	// Serial rises with each transaction within an epoch.
	Serial uint64
}

// Compare orders two transactions of one producer.
func (t Transaction) Compare(other Transaction) int {
	return cmp.Or(cmp.Compare(t.Epoch, other.Epoch), cmp.Compare(t.Serial, other.Serial))
}

// OpenTransaction is a transaction that has been opened on a partition, and has no marker there yet.
type OpenTransaction struct {
	Transaction
	// IDHash is the hash of its transactional id.
	IDHash     Hash
	OpenedAtMs int64
	// Its records lie within [First, End). Both are 0 until it has any.
	First, End record.Offset
}

// HasRecords reports whether the transaction holds readers back.
func (t *OpenTransaction) HasRecords() bool { return t.End > t.First }

// Extend notes the transaction's newest records.
func (t *OpenTransaction) Extend(base, end record.Offset) {
	if !t.HasRecords() {
		t.First = base
	}
	t.End = end
}

// Write appends the transaction to w.
func (t *OpenTransaction) Write(w *wire.Writer) {
	w.Int(t.Producer)
	w.Int(int64(t.Epoch))
	w.Uint(t.Serial)
	w.Raw(t.IDHash[:])
	w.Int(t.OpenedAtMs)
	w.Uint(uint64(t.First))
	w.Uint(uint64(t.End))
}

// ReadOpenTransaction reads what OpenTransaction.Write wrote.
func ReadOpenTransaction(r *wire.Reader) (t OpenTransaction) {
	t.Producer = r.Int()
	t.Epoch = int16(r.Int())
	t.Serial = r.Uint()
	copy(t.IDHash[:], r.Raw(len(t.IDHash)))
	t.OpenedAtMs = r.Int()
	t.First = record.Offset(r.Uint())
	t.End = record.Offset(r.Uint())
	return t
}

// EncodeOpen returns the data of an OpOpen.
func EncodeOpen(t *OpenTransaction) []byte {
	w := wire.Writer{B: []byte{byte(OpOpen)}}
	t.Write(&w)
	return w.B
}

// SpanKind says what a span's offsets hold. The numbers are stored.
type SpanKind uint8

// The kinds of span.
const (
	TransactionalRecords SpanKind = 0
	CommitMarker         SpanKind = 1
	AbortMarker          SpanKind = 2
)

// Span is the offsets [Base, End) of a batch that belong to one transaction. A marker has a batch to itself, of one offset and no record.
type Span struct {
	Kind      SpanKind
	Producer  int64
	Epoch     int16
	Base, End record.Offset
	// First is the transaction's first offset, which names it within the partition. For one with no records it is the marker's.
	First record.Offset
}

// IsMarker reports whether the batch ends a transaction. Its one span then says which, and how.
func (b *Batch) IsMarker() bool { return len(b.Spans) == 1 && b.Spans[0].Kind != TransactionalRecords }

// SpanAt returns the span that holds an offset, or nil if the offset is no transaction's.
func (b *Batch) SpanAt(offset record.Offset) *Span {
	later := spansFrom(b.Spans, offset)
	if len(later) == 0 || later[0].Base > offset {
		return nil
	}
	return &later[0]
}

// spansFrom returns the spans that end above offset.
func spansFrom(spans []Span, offset record.Offset) []Span {
	return spans[sort.Search(len(spans), func(i int) bool { return spans[i].End > offset }):]
}

func writeSpans(w *wire.Writer, spans []Span) {
	w.Len(len(spans))
	for _, s := range spans {
		w.Uint(uint64(s.Kind))
		w.Int(s.Producer)
		w.Int(int64(s.Epoch))
		w.Uint(uint64(s.Base))
		w.Uint(uint64(s.End - s.Base))
		w.Uint(uint64(s.Base - s.First))
	}
}

// readSpans refuses spans that overlap or pass the batch's end. A trim may have left the first to begin before the batch.
func (b *Batch) readSpans(r *wire.Reader) {
	var previousEnd record.Offset
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		kind := r.Uint()
		s := Span{Kind: SpanKind(kind)}
		s.Producer = r.Int()
		s.Epoch = int16(r.Int())
		s.Base = record.Offset(r.Uint())
		s.End = s.Base + record.Offset(r.Uint())
		s.First = s.Base - record.Offset(r.Uint())
		inOrder := previousEnd <= s.Base && s.Base < s.End && s.End <= b.End
		if kind > uint64(AbortMarker) || !inOrder {
			r.Fail()
		}
		previousEnd = s.End
		b.Spans = append(b.Spans, s)
	}
}

// The purposes of DerivedKey.
const (
	// KeyOfMarker goes with a transaction's first offset.
	KeyOfMarker = 1
	// KeyOfUndecided goes with a place in an extent's list of undecided transactions.
	KeyOfUndecided = 2
	// KeyOfLastEnded goes with a producer's id.
	KeyOfLastEnded = 3
)

// DerivedKey returns a key under which the table of receipts holds a fact about transactions.
// It is a hash with one byte changed, so no client can find an Idempotency-Key that has it.
func DerivedKey(purpose byte, number int64) Hash {
	var text [8]byte
	binary.BigEndian.PutUint64(text[:], uint64(number))
	key := HashOf(text[:])
	key[0] ^= purpose
	return key
}
