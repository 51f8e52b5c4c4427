package engine

import (
	"math"
	"slices"

	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// This file is what compaction does about transactions.
//
//  1. Only a committed record below the stable offset displaces another, and a batch that reaches above that offset stays as it is.
//  2. Below it, a rewrite settles each transaction: aborted records go, and committed ones lose their spans.
//  3. A marker goes only once no span is left that needs it.

// nothingHeldBack stands for the stable offset of a log in which no open transaction has records.
const nothingHeldBack record.Offset = math.MaxInt64

// heldBackFrom is the stable offset as the compactor takes it, from the state on disk. It needs the engine's mu.
func (l *Log) heldBackFrom() record.Offset {
	if stable := l.saved.stable(); stable < l.saved.End {
		return stable
	}
	return nothingHeldBack
}

// stableOffsetUnsaved reports whether the compactor waits for a transaction that has ended. It needs the engine's mu.
func (l *Log) stableOffsetUnsaved() bool {
	return l.state.Kind.Compacts() && l.state.stable() > l.heldBackFrom()
}

// undecidedIn is the transactions that have records in an extent and no marker there, and what has become of each.
type undecidedIn struct {
	segment.Undecided
	outcomes []outcome
}

// loadUndecided leaves a transaction open if it cannot tell how that ended.
func (c *keyChain) loadUndecided(l *Log) {
	c.undecided = make([]undecidedIn, len(c.segments))
	for i := range c.segments {
		x := c.extentAt(i)
		list, err := x.Undecided()
		c.noteFailure(l, err)
		c.undecided[i].Undecided = list
		for _, first := range list.Firsts {
			ending, err := l.outcomeForCompactor(first, x.Base)
			c.noteFailure(l, err)
			c.undecided[i].outcomes = append(c.undecided[i].outcomes, ending)
		}
	}
}

// outcomeForCompactor needs no second try, since only its caller removes markers.
func (l *Log) outcomeForCompactor(first, offset record.Offset) (outcome, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if l.dropped {
		return stillOpen, nil
	}
	return l.currentOutcomeOf(first, offset)
}

// findAt returns the key's newest row in one extent, among those that may displace others.
func (c *keyChain) findAt(place int, hash Hash) (newest index.Key, found bool) {
	if key, exists := c.tables[place].Find(hash, c.log); exists && key.Offset < c.stable {
		newest, found = key, true
	}
	if c.undecided == nil {
		return newest, found
	}
	u := &c.undecided[place]
	for i, ending := range u.outcomes {
		if ending != committed {
			continue
		}
		key, exists := u.Find(hash, i)
		if exists && key.Offset < c.stable && (!found || key.Offset > newest.Offset) {
			newest, found = key, true
		}
	}
	return newest, found
}

// settle returns what is left of a batch once its transactions are settled, or nil if that is nothing. A nil filter settles nothing.
func (f *keyFilter) settle(b *Batch, l *Log) (*Batch, error) {
	if f == nil || len(b.Spans) == 0 {
		return b, nil
	}
	if b.IsMarker() {
		if f.needsMarker(b.Spans[0].First) {
			return b, nil
		}
		return nil, nil
	}
	anyAborted := false
	for i := range b.Spans {
		ending, err := f.outcomeOf(&b.Spans[i], l)
		if err != nil || ending == stillOpen {
			return b, err
		}
		anyAborted = anyAborted || ending == aborted
	}
	settled := *b
	if anyAborted {
		var err error
		settled, err = b.Filter(b.Base, func(r *record.Record) bool {
			span := b.SpanAt(r.Offset)
			return span == nil || f.outcomes[span.First] == committed
		})
		if err != nil || settled.Count == 0 {
			return nil, err
		}
	}
	settled.Spans = nil
	return &settled, nil
}

func (f *keyFilter) outcomeOf(span *Span, l *Log) (outcome, error) {
	if known, found := f.outcomes[span.First]; found {
		return known, nil
	}
	ending, err := l.outcomeForCompactor(span.First, span.Base)
	if err != nil {
		return stillOpen, err
	}
	if f.outcomes == nil {
		f.outcomes = map[record.Offset]outcome{}
	}
	f.outcomes[span.First] = ending
	return ending, nil
}

// needsMarker reports whether a segment before this rewrite may hold spans of the transaction. Those within it are settled.
func (f *keyFilter) needsMarker(first record.Offset) bool {
	if !f.chain.complete {
		return true
	}
	for place := f.firstRewritten - 1; place >= 0 && f.chain.extentAt(place).End > first; place-- {
		if slices.Contains(f.chain.undecided[place].Firsts, first) {
			return true
		}
	}
	return false
}

// segmentsToRecount returns the counted segments that have keys which an open transaction held back from the last count.
func (c *compactor) segmentsToRecount() map[*segment.Segment]bool {
	due := map[*segment.Segment]bool{}
	for id, countedBelow := range c.engine.countedBelow {
		chain := c.keyChain(id)
		if chain == nil || chain.stable <= countedBelow {
			continue
		}
		for place := range chain.segments {
			x := chain.extentAt(place)
			if x.End > countedBelow && x.Base < chain.stable && x.Segment.KeysCounted {
				due[x.Segment] = true
			}
		}
	}
	return due
}

// noteHeldBack ends a count. A restart forgets it, which only leaves some superseded records for a later rewrite.
func (c *compactor) noteHeldBack() {
	c.engine.countedBelow = map[LogID]record.Offset{}
	for id, chain := range c.keyChains {
		if chain != nil && chain.stable != nothingHeldBack {
			c.engine.countedBelow[id] = chain.stable
		}
	}
}

// countLate counts a row whose record was not committed and stable when it was indexed, in the extent at that place.
// undecided is its transaction's place in the extent's list, or negative.
func (c *keyChain) countLate(hash Hash, key index.Key, place, undecided int, found supersessions) {
	x := c.nameAt(place)
	if undecided >= 0 && !c.isCommitted(place, undecided) {
		found.add(x, key.StoredBytes, false)
		return
	}
	// What it has displaced in its own extent is not known, and is found by a rewrite.
	found.add(x, 1, key.Deleted)
	c.countOlder(hash, key.Deleted, place, found)
}

func (c *keyChain) isCommitted(place, undecided int) bool {
	return place < len(c.undecided) && undecided < len(c.undecided[place].outcomes) && c.undecided[place].outcomes[undecided] == committed
}
