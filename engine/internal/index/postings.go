package index

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
)

const (
	// A posting's row holds a fingerprint and an offset.
	postingRowBytes = 16
	// postingBuckets is how many chains a table has while it is written.
	postingBuckets = 1 << 18
	// golden spreads small numbers over all 64 bits.
	golden = 0x9e3779b97f4a7c15
)

// Fingerprint stands for one key of one log. It is quick to make, and two keys can share one, so whoever follows a posting compares the key.
type Fingerprint uint64

// FingerprintOf is stored, so how it is made can never change.
func FingerprintOf(log entry.LogID, key []byte) Fingerprint {
	// As the hash's seed, neighbouring logs would give short keys the same fingerprints.
	return Fingerprint(xxh3.Hash(key) + uint64(log)*golden)
}

// filterHash spreads the fingerprint over the two halves that a filter reads.
func (f Fingerprint) filterHash() (hash entry.Hash) {
	high, low := bits.Mul64(uint64(f), golden)
	binary.LittleEndian.PutUint64(hash[:], uint64(f))
	binary.LittleEndian.PutUint64(hash[8:], high^low)
	return hash
}

// Postings has a row for each record of a segment's indexed logs. It has two forms:
//
//  1. While its segment is written, rows are in the order of their adding, and chained by bucket from new to old. Adding one touches one bucket and no other row.
//  2. Once sealed, rows are sorted by fingerprint and offset, behind the filter. They are read in place from the file.
type Postings struct {
	rows   postingRows
	filter filter
	// heads has each bucket's newest row, counting from 1. links has one for each row.
	heads []uint32
	links []link
}

// link leads to the next older row of a bucket. It holds the low half of its own row's log, so that a list has only one log's offsets.
type link struct{ older, log uint32 }

type postingRows []byte

func (r postingRows) len() int { return len(r) / postingRowBytes }

func (r postingRows) fingerprint(i int) Fingerprint {
	return Fingerprint(binary.LittleEndian.Uint64(r[i*postingRowBytes:]))
}

func (r postingRows) offset(i int) record.Offset {
	return record.Offset(binary.LittleEndian.Uint64(r[i*postingRowBytes+8:]))
}

func (r postingRows) append(f Fingerprint, offset record.Offset) postingRows {
	r = binary.LittleEndian.AppendUint64(r, uint64(f))
	return binary.LittleEndian.AppendUint64(r, uint64(offset))
}

// Len counts the rows.
func (p *Postings) Len() int { return p.rows.len() }

// Add takes each log's records in the order of their offsets.
func (p *Postings) Add(log entry.LogID, f Fingerprint, offset record.Offset) {
	if p.heads == nil {
		p.heads = make([]uint32, postingBuckets)
	}
	if len(p.links) == cap(p.links) {
		// Doubling copies a large table far less often than append would.
		more := max(len(p.links), 1024)
		p.links = slices.Grow(p.links, more)
		p.rows = slices.Grow(p.rows, more*postingRowBytes)
	}
	head := &p.heads[f%postingBuckets]
	p.links = append(p.links, link{older: *head, log: uint32(log)})
	p.rows = p.rows.append(f, offset)
	*head = uint32(len(p.links))
}

// Find returns the postings under a fingerprint. The result does not see later calls of Add, and needs no lock against them.
func (p *Postings) Find(log entry.LogID, f Fingerprint) PostingList {
	list := PostingList{log: log, fingerprint: f}
	if p.heads != nil {
		list.rows = p.rows
		list.links = p.links
		list.head = p.heads[f%postingBuckets]
		return list
	}
	if p.Len() == 0 || !p.filter.mayHold(f.filterHash()) {
		return list
	}
	first := sort.Search(p.Len(), func(i int) bool { return p.rows.fingerprint(i) >= f })
	rest := p.rows[first*postingRowBytes:]
	// Most keys have few rows, so the end is looked for nearby first.
	window := 1
	for window < rest.len() && rest.fingerprint(window) == f {
		window *= 2
	}
	count := sort.Search(min(window, rest.len()), func(i int) bool { return rest.fingerprint(i) != f })
	list.rows = rest[:count*postingRowBytes]
	return list
}

// PostingList is the offsets under one fingerprint in one segment.
type PostingList struct {
	log         entry.LogID
	fingerprint Fingerprint
	// In a sealed table rows has just the list's. In any other it has all, and the list is within the chain from head.
	rows  postingRows
	links []link
	head  uint32
}

// Backward yields the offsets in falling order.
func (l PostingList) Backward() iter.Seq[record.Offset] {
	return func(yield func(record.Offset) bool) {
		if l.links == nil {
			for i := l.rows.len() - 1; i >= 0; i-- {
				if !yield(l.rows.offset(i)) {
					break
				}
			}
			return
		}
		for row := l.head; row != 0; row = l.links[row-1].older {
			i := int(row - 1)
			listed := l.rows.fingerprint(i) == l.fingerprint && l.links[i].log == uint32(l.log)
			if listed && !yield(l.rows.offset(i)) {
				return
			}
		}
	}
}

// Within returns the offsets in [from, end).
func (l PostingList) Within(from, end record.Offset) Offsets {
	if l.links == nil {
		return Offsets{rows: l.rows, end: end}
	}
	var found []record.Offset
	for offset := range l.Backward() {
		if offset < from {
			break
		}
		if offset < end {
			found = append(found, offset)
		}
	}
	rows := make(postingRows, 0, len(found)*postingRowBytes)
	for _, offset := range slices.Backward(found) {
		rows = rows.append(l.fingerprint, offset)
	}
	return Offsets{rows: rows, end: end}
}

// Offsets is a list in rising order, up to an end.
type Offsets struct {
	rows postingRows
	end  record.Offset
}

// Next returns the first offset at or after from, or else the end.
func (o Offsets) Next(from record.Offset) record.Offset {
	i := sort.Search(o.rows.len(), func(i int) bool { return o.rows.offset(i) >= from })
	if i == o.rows.len() {
		return o.end
	}
	return min(o.rows.offset(i), o.end)
}
