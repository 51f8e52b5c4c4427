package engine

import (
	"errors"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
)

// outcome is what has become of a transaction.
type outcome uint8

const (
	stillOpen outcome = iota
	committed
	aborted
)

// errMarkerGone says that the compactor may have settled a transaction, and removed its marker, since
// the reader took the segment with its records. The reader goes on in the segments that there are now.
var errMarkerGone = errors.New("a transaction's marker is gone")

// outcomeOf finds the marker of the transaction that began at first, and has a record at offset.
// It returns errMarkerGone if there is none. It needs the engine's mu.
func (l *Log) outcomeOf(first, offset record.Offset) (outcome, error) {
	if l.state.isOpen(first) {
		return stillOpen, nil
	}
	var unreadable error
	for _, x := range l.extentsAfter(offset) {
		kind, found, err := x.FindMarker(first)
		switch {
		case err != nil:
			unreadable = l.noteDamageAt(x.Base, x.End, err)
		case found && kind == CommitMarker:
			return committed, nil
		case found:
			return aborted, nil
		case x.Unreadable > 0:
			unreadable = l.noteDamageAt(x.Base, x.End, fault.Corrupt("unreadable entries may hold a transaction's marker"))
		}
	}
	switch {
	case unreadable != nil:
		return 0, unreadable
	case l.indexLost || l.state.Suspect:
		return 0, l.noteDamageAt(offset, offset+1, fault.Corrupt("the marker of their transaction is missing"))
	}
	return 0, errMarkerGone
}

// currentOutcomeOf is outcomeOf for a record in one of the log's present extents. If its marker is
// gone, a repair has accepted that loss. Only a marker commits, so the transaction then counts as aborted.
func (l *Log) currentOutcomeOf(first, offset record.Offset) (outcome, error) {
	found, err := l.outcomeOf(first, offset)
	if errors.Is(err, errMarkerGone) {
		return aborted, nil
	}
	return found, err
}

// maxKnownOutcomes bounds what one reader remembers.
const maxKnownOutcomes = 2 * MaxOpenTransactions

// outcomes tells one reader, which holds no lock, how the transactions that it meets have ended.
type outcomes struct {
	log *Log
	// generation is the catalogue's from before the reader took any segment.
	generation uint64
	known      map[record.Offset]outcome
}

// withOutcomes runs a walk whose visits ask o. It runs it again whenever the walk must go on in newer segments.
func (l *Log) withOutcomes(o *outcomes, walk func() (record.Offset, error)) (record.Offset, error) {
	for {
		*o = outcomes{log: l, generation: l.engine.currentGeneration()}
		reached, err := walk()
		if !errors.Is(err, errMarkerGone) {
			return reached, err
		}
	}
}

func (e *Engine) currentGeneration() uint64 {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.generation
}

func (o *outcomes) of(span *Span) (outcome, error) {
	switch span.Kind {
	case CommitMarker:
		return committed, nil
	case AbortMarker:
		return aborted, nil
	}
	if known, found := o.known[span.First]; found {
		return known, nil
	}
	found, err := o.lookUp(span)
	if err != nil {
		return 0, err
	}
	if o.known == nil || len(o.known) >= maxKnownOutcomes {
		o.known = map[record.Offset]outcome{}
	}
	o.known[span.First] = found
	return found, nil
}

func (o *outcomes) lookUp(span *Span) (outcome, error) {
	l := o.log
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if l.dropped {
		return 0, ErrDropped
	}
	if l.engine.generation == o.generation {
		return l.currentOutcomeOf(span.First, span.Base)
	}
	return l.outcomeOf(span.First, span.Base)
}

// at is for the batch's record at an offset. One that is in no transaction is committed.
func (o *outcomes) at(b *Batch, offset record.Offset) (outcome, error) {
	span := b.SpanAt(offset)
	if span == nil {
		return committed, nil
	}
	return o.of(span)
}
