package index

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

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
