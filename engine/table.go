package engine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
)

// tableKey begins each row of a table: a hash, then a log.
type tableKey [24]byte

func makeTableKey(h Hash, log LogID) (k tableKey) {
	copy(k[:], h[:])
	binary.BigEndian.PutUint64(k[16:], uint64(log))
	return k
}

func tableRowLog(row []byte) LogID { return LogID(binary.BigEndian.Uint64(row[16:])) }

// table maps a hash and a log to a row of fixed width. While its segment is
// written it has a map; once sealed it is sorted, behind a Bloom filter, and
// read in place from the index file, so it takes no heap however many there are.
type table struct {
	width  int
	rows   []byte
	places map[tableKey]int32
	filter []byte
}

func newTable(width int) table { return table{width: width, places: map[tableKey]int32{}} }

func (t *table) len() int         { return len(t.rows) / t.width }
func (t *table) row(i int) []byte { return t.rows[i*t.width : (i+1)*t.width] }

// add appends a row for k, which hides any earlier one, and returns the part after the key to fill in.
func (t *table) add(k tableKey) []byte {
	n := t.len()
	t.places[k] = int32(n)
	t.rows = append(append(t.rows, k[:]...), make([]byte, t.width-len(k))...)
	return t.row(n)[len(k):]
}

// find returns the part after the key of k's row, or nil.
func (t *table) find(k tableKey) []byte {
	if t.places != nil {
		if i, ok := t.places[k]; ok {
			return t.row(int(i))[len(k):]
		}
		return nil
	}
	if i := t.seek(k); i < t.len() && tableKey(t.row(i)) == k {
		return t.row(i)[len(k):]
	}
	return nil
}

// seek returns a sealed table's first row at or after k, or len if no row has k's hash.
func (t *table) seek(k tableKey) int {
	n := t.len()
	if n == 0 || !t.probe(k, false) {
		return n
	}
	return sort.Search(n, func(i int) bool { return bytes.Compare(t.row(i)[:len(k)], k[:]) >= 0 })
}

const (
	filterBlockBytes = 64
	filterBitsPerKey = 16
)

// probe tests or sets a hash's seven bits, which share one cache line.
func (t *table) probe(k tableKey, set bool) bool {
	blocks := uint64(len(t.filter) / filterBlockBytes)
	block := t.filter[binary.LittleEndian.Uint64(k[:])%blocks*filterBlockBytes:]
	bits := binary.LittleEndian.Uint64(k[8:])
	for range 7 {
		at, mask := bits&511>>3, byte(1)<<(bits&7)
		if set {
			block[at] |= mask
		} else if block[at]&mask == 0 {
			return false
		}
		bits >>= 9
	}
	return true
}

// sealed returns the table in its stored form.
func (t *table) sealed() table {
	type place struct {
		lead uint64
		row  int32
	}
	order := make([]place, 0, len(t.places))
	for k, i := range t.places {
		order = append(order, place{binary.BigEndian.Uint64(k[:]), i})
	}
	slices.SortFunc(order, func(a, b place) int {
		if a.lead != b.lead {
			return cmp.Compare(a.lead, b.lead)
		}
		return bytes.Compare(t.row(int(a.row)), t.row(int(b.row)))
	})
	out := table{width: t.width, rows: make([]byte, 0, len(order)*t.width)}
	hashes := 0
	for i, p := range order {
		out.rows = append(out.rows, t.row(int(p.row))...)
		if i == 0 || order[i-1].lead != p.lead {
			hashes++
		}
	}
	blockBits := 8 * filterBlockBytes
	out.filter = make([]byte, (hashes*filterBitsPerKey+blockBits-1)/blockBits*filterBlockBytes)
	for i := range out.len() {
		out.probe(tableKey(out.row(i)), true)
	}
	return out
}
