package rules

import (
	"iter"
	"maps"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// PartitionID names a partition for good.
type PartitionID struct {
	Topic meta.TopicID
	Index int
}

// Span is the offsets [From, To).
type Span struct{ From, To record.Offset }

// Lane is a queue's progress through one partition: of its topic, or of a topic that holds its dead letters.
//
//  1. An offset below Next is open if its bit is set, and otherwise finished for good.
//  2. Of the offsets from Next on, nothing is known. In a lane of letters they are not the queue's until a redrive opens them.
//  3. Only an open offset has a Try, and only a page with an open offset exists.
//  4. A page of an earlier generation is shared with a frozen copy, and is copied before it is changed.
type Lane struct {
	Partition PartitionID
	Letters   bool
	Next      record.Offset
	// written holds the letters that have not been redriven, in order.
	written []Span

	pages      map[record.Offset]*page
	generation uint64
	open       int64
}

func newLane(p PartitionID, letters bool, next record.Offset) *Lane {
	return &Lane{Partition: p, Letters: letters, Next: next, pages: map[record.Offset]*page{}}
}

// Freeze returns a copy that never changes, and that any goroutine may read. It costs a pointer for each page.
func (l *Lane) Freeze() *Lane {
	frozen := *l
	frozen.written = slices.Clone(l.written)
	frozen.pages = maps.Clone(l.pages)
	l.generation++
	return &frozen
}

// HasWork reports whether a record of the lane is open, or a letter waits for a redrive.
func (l *Lane) HasWork() bool { return l.open > 0 || len(l.written) > 0 }

// writable returns the page that holds the offset, making or copying it if need be.
func (l *Lane) writable(offset record.Offset) *page {
	p := l.pages[pageStart(offset)]
	switch {
	case p == nil:
		p = &page{generation: l.generation}
	case p.generation != l.generation:
		p = &page{open: p.open, tries: slices.Clone(p.tries), generation: l.generation}
	default:
		return p
	}
	l.pages[pageStart(offset)] = p
	return p
}

// lookUp returns the offset's Try, which is zero if it has none, and whether it may still be handed out.
func (l *Lane) lookUp(offset record.Offset) (t Try, open bool) {
	p := l.pages[pageStart(offset)]
	if p == nil || !p.open.has(slotOf(offset)) {
		return Try{}, offset >= l.Next && !l.Letters
	}
	if i, found := p.find(slotOf(offset)); found {
		t = p.tries[i]
	}
	return t, true
}

// openUpTo opens the offsets from Next up to end.
func (l *Lane) openUpTo(end record.Offset) {
	for l.Next < end {
		p := l.writable(l.Next)
		for stop := min(end, pageStart(l.Next)+pageSize); l.Next < stop; l.Next++ {
			p.open.set(slotOf(l.Next))
			l.open++
		}
	}
}

// put stores the Try of an offset for which lookUp says open.
func (l *Lane) put(offset record.Offset, t Try) {
	l.openUpTo(offset + 1)
	p := l.writable(offset)
	t.slot = slotOf(offset)
	i, found := p.find(t.slot)
	if found {
		p.tries[i] = t
		return
	}
	p.tries = slices.Insert(p.tries, i, t)
}

// finish closes an open offset below Next.
func (l *Lane) finish(offset record.Offset) {
	p := l.writable(offset)
	p.open.unset(slotOf(offset))
	l.open--
	if i, found := p.find(slotOf(offset)); found {
		p.tries = slices.Delete(p.tries, i, i+1)
	}
	if len(p.tries) < cap(p.tries)/8 {
		p.tries = append([]Try(nil), p.tries...)
	}
	if p.open == (bitmap{}) {
		delete(l.pages, pageStart(offset))
	}
}

// openIn yields the open offsets of a span with their tries, in no order. The loop's body may finish the one that it is given.
func (l *Lane) openIn(s Span) iter.Seq2[record.Offset, Try] {
	return func(yield func(record.Offset, Try) bool) {
		for _, start := range l.pagesIn(s) {
			for slot := range l.pages[start].open.slots() {
				offset := start + record.Offset(slot)
				if offset < s.From || offset >= s.To {
					continue
				}
				t, _ := l.lookUp(offset)
				if !yield(offset, t) {
					return
				}
			}
		}
	}
}

// pagesIn returns the starts of the pages that overlap a span. It costs the lesser of the span's pages and the lane's.
func (l *Lane) pagesIn(s Span) (starts []record.Offset) {
	from, to := pageStart(s.From), min(s.To, l.Next)
	if (to-from)/pageSize > record.Offset(len(l.pages)) {
		for start := range l.pages {
			if from <= start && start < to {
				starts = append(starts, start)
			}
		}
		return starts
	}
	for start := from; start < to; start += pageSize {
		if l.pages[start] != nil {
			starts = append(starts, start)
		}
	}
	return starts
}

// eachTry yields the tries, in no order.
func (l *Lane) eachTry() iter.Seq2[record.Offset, Try] {
	return func(yield func(record.Offset, Try) bool) {
		for start, p := range l.pages {
			for _, t := range p.tries {
				if !yield(start+record.Offset(t.slot), t) {
					return
				}
			}
		}
	}
}
