package index

import (
	"cmp"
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
)

// Fingerprint stands for one key of one log. It is quick to make, and two keys can share one, so whoever follows a posting compares the key.
type Fingerprint uint64

// FingerprintOf is stored, so how it is made can never change.
func FingerprintOf(log entry.LogID, key []byte) Fingerprint {
	return Fingerprint(xxh3.HashSeed(key, uint64(log)))
}

// filterHash spreads the fingerprint over the two halves that a filter reads.
func (f Fingerprint) filterHash() (hash entry.Hash) {
	const golden = 0x9e3779b97f4a7c15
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
	// heads has each bucket's newest row, and older each row's next. They count rows from 1.
	heads, older []uint32
}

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
func (p *Postings) Add(f Fingerprint, offset record.Offset) {
	if p.heads == nil {
		p.heads = make([]uint32, postingBuckets)
	}
	if len(p.older) == cap(p.older) {
		// Doubling copies a large table far less often than append would.
		more := max(len(p.older), 1024)
		p.older = slices.Grow(p.older, more)
		p.rows = slices.Grow(p.rows, more*postingRowBytes)
	}
	head := &p.heads[f%postingBuckets]
	p.older = append(p.older, *head)
	p.rows = p.rows.append(f, offset)
	*head = uint32(len(p.older))
}

// Find returns the postings under a fingerprint. The result does not see later calls of Add, and needs no lock against them.
func (p *Postings) Find(f Fingerprint) PostingList {
	list := PostingList{fingerprint: f}
	if p.heads != nil {
		list.rows = p.rows
		list.older = p.older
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
	fingerprint Fingerprint
	// In a sealed table rows has just the list's. In any other it has all, and the list is within the chain from head.
	rows  postingRows
	older []uint32
	head  uint32
}

// Backward yields the offsets from the last added to the first.
func (l PostingList) Backward() iter.Seq[record.Offset] {
	return func(yield func(record.Offset) bool) {
		if l.older == nil {
			for i := l.rows.len() - 1; i >= 0 && yield(l.rows.offset(i)); i-- {
			}
			return
		}
		for row := l.head; row != 0; row = l.older[row-1] {
			i := int(row - 1)
			if l.rows.fingerprint(i) == l.fingerprint && !yield(l.rows.offset(i)) {
				return
			}
		}
	}
}

// Within yields the offsets in [from, end), in rising order.
func (l PostingList) Within(from, end record.Offset) iter.Seq[record.Offset] {
	if l.older != nil {
		var found []record.Offset
		for offset := range l.Backward() {
			if from <= offset && offset < end {
				found = append(found, offset)
			}
		}
		slices.Sort(found)
		return slices.Values(found)
	}
	return func(yield func(record.Offset) bool) {
		first := sort.Search(l.rows.len(), func(i int) bool { return l.rows.offset(i) >= from })
		for i := first; i < l.rows.len() && l.rows.offset(i) < end; i++ {
			if !yield(l.rows.offset(i)) {
				return
			}
		}
	}
}

type posting struct {
	fingerprint Fingerprint
	offset      record.Offset
}

func comparePostings(a, b posting) int {
	if a.fingerprint != b.fingerprint {
		return cmp.Compare(a.fingerprint, b.fingerprint)
	}
	return cmp.Compare(a.offset, b.offset)
}

// sealed returns the table in its second form.
func (p *Postings) sealed() Postings {
	if p.Len() == 0 {
		return Postings{}
	}
	out := Postings{rows: p.rows.sorted()}
	isFirst := func(i int) bool { return i == 0 || out.rows.fingerprint(i) != out.rows.fingerprint(i-1) }
	distinct := 0
	for i := range out.Len() {
		if isFirst(i) {
			distinct++
		}
	}
	out.filter = newFilter(distinct)
	for i := range out.Len() {
		if isFirst(i) {
			out.filter.add(out.rows.fingerprint(i).filterHash())
		}
	}
	return out
}

// sorted deals the rows into groups by their fingerprints' first bits, which are evenly spread. That leaves only a few rows to compare in each.
func (r postingRows) sorted() postingRows {
	groupBits := max(bits.Len(uint(r.len()))-3, 1)
	shift := 64 - groupBits
	// next is where each group's next row goes, and so in the end where the group ends.
	next := make([]uint32, 1<<groupBits+1)
	for i := range r.len() {
		next[r.fingerprint(i)>>shift+1]++
	}
	for group := 1; group < len(next); group++ {
		next[group] += next[group-1]
	}
	out := make(postingRows, len(r))
	for i := range r.len() {
		place := &next[r.fingerprint(i)>>shift]
		copy(out[int(*place)*postingRowBytes:], r[i*postingRowBytes:(i+1)*postingRowBytes])
		*place++
	}

	var group []posting
	sorted := out[:0]
	for _, end := range next {
		group = group[:0]
		for i := sorted.len(); i < int(end); i++ {
			group = append(group, posting{out.fingerprint(i), out.offset(i)})
		}
		slices.SortFunc(group, comparePostings)
		for _, p := range group {
			sorted = sorted.append(p.fingerprint, p.offset)
		}
	}
	return sorted
}
