package index

import (
	"encoding/binary"
	"iter"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
)

// ReceiptRowBytes is the size of a receipt's row: its key and log, the request's hash, the first offset, the expiry and the partition count.
const ReceiptRowBytes = 64

// Receipts is a segment's table of receipts. A row does not say whether it is a transaction's,
// so each comes back in the form of a request's. Receipt.AsTransaction turns it back.
type Receipts struct{ table }

// Add files a receipt. It hides any earlier one of the log with the same LookupKey.
func (t *Receipts) Add(log entry.LogID, r *entry.Receipt) {
	value := t.add(makeTableKey(r.LookupKey(), log))
	request := r.StoredRequest()
	copy(value, request[:])
	binary.LittleEndian.PutUint64(value[16:], uint64(r.First))
	binary.LittleEndian.PutUint64(value[24:], uint64(r.ExpiresMs))
	binary.LittleEndian.PutUint64(value[32:], uint64(r.Partitions))
}

// Find returns a log's newest receipt under a key.
func (t *Receipts) Find(key entry.Hash, log entry.LogID) (entry.Receipt, bool) {
	value := t.find(makeTableKey(key, log))
	if value == nil {
		return entry.Receipt{}, false
	}
	return parseReceipt(key, value), true
}

// FindAll yields every log's receipt under a key. The table must be sealed.
func (t *Receipts) FindAll(key entry.Hash) iter.Seq2[entry.LogID, entry.Receipt] {
	return func(yield func(entry.LogID, entry.Receipt) bool) {
		for i := t.seek(makeTableKey(key, 0)); i < t.Len() && t.key(i).hash() == key; i++ {
			if !yield(t.At(i)) {
				return
			}
		}
	}
}

// At returns row i. In an unsealed table, a later row hides an earlier one.
func (t *Receipts) At(i int) (entry.LogID, entry.Receipt) {
	k := t.key(i)
	return k.log(), parseReceipt(k.hash(), t.value(i))
}

// PlacesOf returns the places of a log's rows, in order. It reads the whole table.
func (t *Receipts) PlacesOf(log entry.LogID) (places []int32) {
	for i := range t.Len() {
		if t.key(i).log() == log {
			places = append(places, int32(i))
		}
	}
	return places
}

// PlacesByLog is PlacesOf for every log, in one reading.
func (t *Receipts) PlacesByLog() map[entry.LogID][]int32 {
	places := map[entry.LogID][]int32{}
	for i := range t.Len() {
		log := t.key(i).log()
		places[log] = append(places[log], int32(i))
	}
	return places
}

// Snapshot returns the rows so far, for reading by place alone. Later calls of Add do not disturb it.
func (t *Receipts) Snapshot() *Receipts {
	return &Receipts{table{rowBytes: t.rowBytes, rows: t.rows}}
}

func parseReceipt(key entry.Hash, value []byte) entry.Receipt {
	return entry.Receipt{
		Key:        key,
		Request:    entry.Hash(value),
		First:      record.Offset(binary.LittleEndian.Uint64(value[16:])),
		ExpiresMs:  int64(binary.LittleEndian.Uint64(value[24:])),
		Partitions: int(binary.LittleEndian.Uint64(value[32:])),
	}
}
