package rules

import (
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/brocklog/brock/internal/record"
)

const pageSize = 256

// page is the state of pageSize offsets in a row.
type page struct {
	open bitmap
	// tries is sorted by slot.
	tries      []Try
	generation uint64
}

func pageStart(offset record.Offset) record.Offset { return offset - offset%pageSize }

func slotOf(offset record.Offset) uint8 { return uint8(offset % pageSize) }

func (p *page) find(slot uint8) (place int, found bool) {
	return slices.BinarySearchFunc(p.tries, slot, func(t Try, slot uint8) int { return int(t.slot) - int(slot) })
}

// bitmap is a set of a page's slots.
type bitmap [pageSize / 64]uint64

func (b *bitmap) has(slot uint8) bool { return b[slot/64]&(1<<(slot%64)) != 0 }
func (b *bitmap) set(slot uint8)      { b[slot/64] |= 1 << (slot % 64) }
func (b *bitmap) unset(slot uint8)    { b[slot/64] &^= 1 << (slot % 64) }

// slots yields, in order, the slots that were set when it was called.
func (b bitmap) slots() iter.Seq[uint8] {
	return func(yield func(uint8) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(uint8(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Backlog says which of a lane's records a leader has to read: the open ones that have no Try, and all from End on.
// It is asked about offsets in rising order.
type Backlog struct {
	End   record.Offset
	pages []backlogPage
}

type backlogPage struct {
	start   record.Offset
	untried bitmap
}

// Backlog returns the lane's, as it is now.
func (l *Lane) Backlog() *Backlog {
	b := &Backlog{End: l.Next}
	for _, start := range slices.Sorted(maps.Keys(l.pages)) {
		p := l.pages[start]
		untried := p.open
		for _, t := range p.tries {
			untried.unset(t.slot)
		}
		b.pages = append(b.pages, backlogPage{start, untried})
	}
	return b
}

// Seek returns the first offset to read at or after from.
func (b *Backlog) Seek(from record.Offset) record.Offset {
	for ; len(b.pages) > 0; b.pages = b.pages[1:] {
		p := &b.pages[0]
		for offset := max(from, p.start); offset < p.start+pageSize; offset++ {
			if p.untried.has(slotOf(offset)) {
				return offset
			}
		}
	}
	b.pages = nil
	return max(from, b.End)
}
