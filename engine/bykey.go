package engine

import (
	"bytes"
	"errors"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// This file follows an indexed log's postings. A posting only says where to look: the key there may be
// another with the same fingerprint, or the record one that no reader may see.

// walkKey is walk for a reader of one key. In an indexed log it skips the batches that cannot hold the key.
func (l *Log) walkKey(key []byte, from, end record.Offset, visit func(*Batch) error) (record.Offset, error) {
	if !l.State().Kind.IndexesKeys() {
		return l.walk(from, end, anyTime, visit)
	}
	fingerprint := index.FingerprintOf(l.id, key)
	for from < end {
		part, err := l.retainNextExtent(from, anyTime)
		if err != nil {
			return from, err
		}
		if part.segment == nil {
			return min(end, max(from, part.end)), nil
		}
		if err := l.walkPostings(part, fingerprint, from, end, visit); err != nil {
			return from, err
		}
		from = part.end
	}
	return end, nil
}

// walkPostings releases the extent's segment, even if visit panics.
func (l *Log) walkPostings(x retainedExtent, f index.Fingerprint, from, end record.Offset, visit func(*Batch) error) error {
	visit = x.erased.stripFor(visit)
	// An entry that could not be read has no postings, and may hold the key. A plain walk meets it.
	if x.unreadable {
		return l.walkExtent(x, from, end, anyTime, visit)
	}
	defer x.segment.Release()
	postings, err := l.findPostings(x.segment, f)
	if err != nil {
		return l.noteDamageAt(from, x.end, err)
	}
	end = min(end, x.end)
	offsets := postings.Within(from, end)
	for next := offsets.Next(from); next < end; {
		row := x.rows.At(x.rows.FirstEndingAfter(next))
		if next < row.Base {
			next = offsets.Next(row.Base) // it was another log's
			continue
		}
		err := x.segment.ReadBatch(l.id, row, func(_ Entry, b *Batch) error { return visitPosted(b, offsets, next, end, visit) })
		if err != nil {
			return l.noteDamageAt(max(from, row.Base), row.End, err)
		}
		next = offsets.Next(row.End)
	}
	return nil
}

// visitPosted visits the parts of a batch that hold any of the offsets in [from, end), so that no other block is expanded.
func visitPosted(b *Batch, offsets index.Offsets, from, end record.Offset, visit func(*Batch) error) error {
	room := entry.BorrowRoom()
	defer entry.ReturnRoom(room)
	for from < min(end, b.End) {
		partEnd := from + 1
		err := b.EachPart(from, from+1, room, func(part *Batch) error {
			partEnd = part.End
			return visit(part)
		})
		if err != nil {
			return err
		}
		from = offsets.Next(partEnd)
	}
	return nil
}

// findPostings needs the segment retained, for as long as its result is used.
func (l *Log) findPostings(s *segment.Segment, f index.Fingerprint) (index.PostingList, error) {
	l.engine.mu.RLock()
	if !s.IsSealed() {
		defer l.engine.mu.RUnlock()
		return s.Tables.Postings.Find(l.id, f), nil
	}
	// The search may wait for the disk, which nobody else should have to.
	l.engine.mu.RUnlock()
	body, err := s.LoadIndex()
	if err != nil {
		return index.PostingList{}, err
	}
	return body.Postings.Find(l.id, f), nil
}

// newestIndexed is Newest for an indexed log.
func (l *Log) newestIndexed(key []byte) (record.Offset, bool, error) {
	below := l.Ends().Stable
	for {
		x, err := l.retainPreviousExtent(below)
		if err != nil || x.Segment == nil {
			return 0, false, err
		}
		offset, found, err := l.newestInExtent(&x, key, below)
		if errors.Is(err, ErrExpired) {
			return 0, false, nil
		}
		if err != nil || found {
			return offset, found, err
		}
		below = x.Base
	}
}

// retainPreviousExtent returns a copy of the last extent with offsets in [start, below). If there is none, the result has no segment.
func (l *Log) retainPreviousExtent(below record.Offset) (segment.Extent, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if l.dropped {
		return segment.Extent{}, ErrDropped
	}
	start := l.state.Start
	count := l.searchExtents(func(x segment.Extent) bool { return x.Base >= below })
	if count == 0 || min(below, l.extentAt(count-1).End) <= start {
		return segment.Extent{}, l.checkGap(start, below)
	}
	x := l.extentAt(count - 1)
	if err := l.checkGap(x.End, below); err != nil {
		return segment.Extent{}, err
	}
	if x.Unreadable > 0 {
		return segment.Extent{}, l.noteDamageAt(x.Base, x.End, fault.Corrupt("unreadable entries may hold the key"))
	}
	x.Segment.Retain()
	return x, nil
}

// newestInExtent releases the extent's segment.
func (l *Log) newestInExtent(x *segment.Extent, key []byte, below record.Offset) (record.Offset, bool, error) {
	defer x.Segment.Release()
	postings, err := l.findPostings(x.Segment, index.FingerprintOf(l.id, key))
	if err != nil {
		return 0, false, l.noteDamageAt(x.Base, x.End, err)
	}
	for offset := range postings.Backward() {
		if offset < x.Base || offset >= min(below, x.End) {
			continue
		}
		chunk, err := l.Read(offset, offset+1, 1, 1)
		if err != nil {
			return 0, false, err
		}
		for _, run := range chunk.Runs {
			scan := run.Scanner()
			found := scan.Scan()
			if found && bytes.Equal(scan.Record.Key, key) {
				return offset, true, nil
			}
		}
	}
	return 0, false, nil
}

// MayHaveKeySince reports whether a compacted or indexed log may have applied a record of the key at or after
// an offset. It never waits for the disk, and so says yes wherever a sealed segment could tell.
func (l *Log) MayHaveKeySince(key []byte, since record.Offset) bool {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	for _, x := range l.extentsAfter(since) {
		if x.End == x.Base {
			continue
		}
		if x.Segment.IsSealed() || l.unsealedMayHave(x, key, since) {
			return true
		}
	}
	return false
}

func (l *Log) unsealedMayHave(x *segment.Extent, key []byte, since record.Offset) bool {
	if !l.state.Kind.IndexesKeys() {
		newest, err := l.findKey(x, HashOf(key))
		return err != nil || max(newest.committed, newest.open) >= since
	}
	for newest := range x.Segment.Tables.Postings.Find(l.id, index.FingerprintOf(l.id, key)).Backward() {
		return newest >= since
	}
	return false
}
