package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/brocklog/brock/engine/internal/entry"
)

// tableKey begins each row of a table: a hash, then a log.
type tableKey [tableKeyBytes]byte

const tableKeyBytes = 24

func makeTableKey(hash entry.Hash, log entry.LogID) (k tableKey) {
	copy(k[:], hash[:])
	binary.BigEndian.PutUint64(k[len(hash):], uint64(log))
	return k
}

func (k tableKey) hash() entry.Hash { return entry.Hash(k[:]) }
func (k tableKey) log() entry.LogID { return entry.LogID(binary.BigEndian.Uint64(k[16:])) }

// table maps a hash and a log to a value of fixed width. It has two forms:
//
//  1. While its segment is written, rows are in the order of their adding, and places finds the newest of each key.
//  2. Once sealed, rows are sorted, unique and behind the filter. They are read in place from the file, and so take no heap.
type table struct {
	rowBytes int
	rows     []byte
	places   map[tableKey]int32
	filter   filter
}

func newTable(rowBytes int) table { return table{rowBytes: rowBytes, places: map[tableKey]int32{}} }

// Len counts the rows.
func (t *table) Len() int { return len(t.rows) / t.rowBytes }

func (t *table) row(i int) []byte   { return t.rows[i*t.rowBytes : (i+1)*t.rowBytes] }
func (t *table) key(i int) tableKey { return tableKey(t.row(i)) }
func (t *table) value(i int) []byte { return t.row(i)[tableKeyBytes:] }

// add appends a row for k, which hides any earlier one, and returns its value to fill in.
func (t *table) add(k tableKey) []byte {
	place := t.Len()
	t.places[k] = int32(place)
	t.rows = append(t.rows, k[:]...)
	t.rows = append(t.rows, make([]byte, t.rowBytes-tableKeyBytes)...)
	return t.value(place)
}

// find returns k's value, or nil.
func (t *table) find(k tableKey) []byte {
	if t.places != nil {
		place, found := t.places[k]
		if !found {
			return nil
		}
		return t.value(int(place))
	}
	place := t.seek(k)
	if place == t.Len() || t.key(place) != k {
		return nil
	}
	return t.value(place)
}

// seek returns a sealed table's first row at or after k, or Len if no row has k's hash.
func (t *table) seek(k tableKey) int {
	n := t.Len()
	if n == 0 || !t.filter.mayHold(k.hash()) {
		return n
	}
	return sort.Search(n, func(i int) bool { return bytes.Compare(t.row(i)[:tableKeyBytes], k[:]) >= 0 })
}

// sealed returns the table in its second form.
func (t *table) sealed() table {
	// Nearly all comparisons are settled by a key's first eight bytes, which are kept at hand.
	type sortKey struct {
		prefix uint64
		place  int32
	}
	order := make([]sortKey, 0, len(t.places))
	for k, place := range t.places {
		order = append(order, sortKey{prefix: binary.BigEndian.Uint64(k[:]), place: place})
	}
	slices.SortFunc(order, func(a, b sortKey) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return bytes.Compare(t.row(int(a.place)), t.row(int(b.place)))
	})

	out := table{rowBytes: t.rowBytes, rows: make([]byte, 0, len(order)*t.rowBytes)}
	hashes := 0
	for i, k := range order {
		out.rows = append(out.rows, t.row(int(k.place))...)
		if i == 0 || order[i-1].prefix != k.prefix {
			hashes++
		}
	}
	out.filter = newFilter(hashes)
	for i := range out.Len() {
		out.filter.add(out.key(i).hash())
	}
	return out
}
