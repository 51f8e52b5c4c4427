package store

import (
	"bytes"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/wire"
)

const (
	// maxTxnBytes bounds a transaction, unless it has only one entry. See ValueLogBytes.
	maxTxnBytes = 32 << 20
	// maxMemtableCost keeps a transaction under Badger's limit, 15% of a memtable,
	// when each key is charged keyCost on top of its inline value.
	maxMemtableCost = memtableBytes / 8
	keyCost         = 128
	// maxKeptBufferBytes bounds the buffer that a Txn keeps after a large write.
	maxKeptBufferBytes = 4 << 20
)

// Txn gathers values for one atomic write. The zero value is empty, and one goroutine uses it.
// Badger takes it provided that each entry passed Fits, and that only one state was put after it became Full.
type Txn struct {
	pairs []pair
	// buf holds the values, and is reused from one write to the next.
	buf  []byte
	size Size
}

// Size is what some values count against a transaction's limits.
type Size struct {
	memtableCost int
	storedBytes  int64
}

// Add counts one more value.
func (s *Size) Add(value []byte) {
	s.storedBytes += int64(len(value) + entry.OverheadBytes)
	s.memtableCost += keyCost
	if len(value) < inlineBytes {
		s.memtableCost += len(value)
	}
}

// pair is a key, and where its value lies in buf.
type pair struct {
	key        []byte
	start, end int
}

// Empty reports whether there is nothing to write.
func (t *Txn) Empty() bool { return len(t.pairs) == 0 }

// Len counts the values.
func (t *Txn) Len() int { return len(t.pairs) }

// All yields each key and its value, in the order in which they were put.
func (t *Txn) All(yield func(key, value []byte) bool) {
	for _, p := range t.pairs {
		if !yield(p.key, t.buf[p.start:p.end]) {
			return
		}
	}
}

// Bytes is about what the transaction will take on disk.
func (t *Txn) Bytes() int64 { return t.size.storedBytes }

// Full reports that the transaction should be written now.
func (t *Txn) Full() bool {
	return t.size.memtableCost >= maxMemtableCost || t.size.storedBytes >= maxTxnBytes
}

// Fits reports whether the entry may join the transaction. Any entry fits an empty one.
func (t *Txn) Fits(e entry.Entry) bool {
	if t.Empty() {
		return true
	}
	return !t.Full() && t.size.storedBytes+e.StoredBytes() <= maxTxnBytes
}

// HasRoomFor reports whether values of that size may all join the transaction.
func (t *Txn) HasRoomFor(more Size) bool {
	return t.size.memtableCost+more.memtableCost <= maxMemtableCost && t.size.storedBytes+more.storedBytes <= maxTxnBytes
}

// PutStamped adds a copy of what All once gave. The value keeps its checksum, so damage to it stays visible.
func (t *Txn) PutStamped(key, value []byte) {
	start := len(t.buf)
	t.buf = append(t.buf, value...)
	t.addPair(bytes.Clone(key), start)
}

// PutEntry adds an entry, which hides any stored at its index.
func (t *Txn) PutEntry(log entry.LogID, e entry.Entry) {
	start := t.beginValue()
	t.buf = e.Append(t.buf)
	t.endValue(entryKey(log, e.Index), start)
}

// PutLost hides any entry stored at an index behind a value that reads as damage.
func (t *Txn) PutLost(log entry.LogID, index entry.Index) { t.PutStamped(entryKey(log, index), nil) }

// PutState adds a log's state record. An empty one says that the log was dropped.
func (t *Txn) PutState(log entry.LogID, state []byte) { t.put(stateKey(log), state) }

// PutApplied adds each log's applied index. A sealed store may hold entries that were never applied in it:
// they were copied into the next segment, or replaced. This tells them apart if its index must be rebuilt.
func (t *Txn) PutApplied(applied map[entry.LogID]entry.Index) {
	var w wire.Writer
	for log, index := range applied {
		w.Uint(uint64(log))
		w.Uint(uint64(index))
	}
	t.put(appliedKey, w.B)
}

func (t *Txn) put(key, body []byte) {
	start := t.beginValue()
	t.buf = append(t.buf, body...)
	t.endValue(key, start)
}

// beginValue leaves room for the checksum, and returns where the value starts.
func (t *Txn) beginValue() (start int) {
	start = len(t.buf)
	t.buf = append(t.buf, make([]byte, checksum.Bytes)...)
	return start
}

func (t *Txn) endValue(key []byte, start int) {
	checksum.Stamp(key, t.buf[start:])
	t.addPair(key, start)
}

func (t *Txn) addPair(key []byte, start int) {
	t.pairs = append(t.pairs, pair{key: key, start: start, end: len(t.buf)})
	t.size.Add(t.buf[start:])
}

func (t *Txn) reset() {
	*t = Txn{pairs: t.pairs[:0], buf: t.buf[:0]}
	if cap(t.buf) > maxKeptBufferBytes {
		t.buf = nil
	}
}
