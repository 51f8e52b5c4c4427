package engine

import (
	"bytes"
	"errors"

	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// This file finds a key's records in a log that has transactions.

// noRecord stands for the offset of a record that is not there.
const noRecord record.Offset = -1

// keyInExtent is the offsets of a key's newest records in one extent of a compacted log, or noRecord.
type keyInExtent struct{ committed, open record.Offset }

// findKey needs the engine's mu.
func (l *Log) findKey(x *segment.Extent, hash Hash) (keyInExtent, error) {
	newest := keyInExtent{committed: noRecord, open: noRecord}
	if x.Keys == 0 {
		return newest, nil
	}
	tables, err := x.Segment.LoadTables()
	if err != nil {
		return newest, l.noteDamageAt(x.Base, x.End, err)
	}
	if key, found := tables.Keys.Find(hash, l.id); found {
		newest.committed = key.Offset
	}
	if !l.state.Transactional {
		return newest, nil
	}
	undecided, err := x.Undecided()
	if err != nil {
		return newest, l.noteDamageAt(x.Base, x.End, err)
	}
	for place, first := range undecided.Firsts {
		key, found := undecided.Find(hash, place)
		if !found || key.Offset < l.state.Start {
			continue
		}
		ending, err := l.currentOutcomeOf(first, key.Offset)
		switch {
		case err != nil:
			return newest, err
		case ending == committed:
			newest.committed = max(newest.committed, key.Offset)
		case ending == stillOpen:
			newest.open = max(newest.open, key.Offset)
		}
	}
	return newest, nil
}

// newestByReading returns the key's last committed record in [from, end), or noRecord. It reads backwards, in steps that double.
func (l *Log) newestByReading(key []byte, from, end record.Offset) (record.Offset, error) {
	newest := noRecord
	note := func(run record.Run) bool {
		scan := run.Scanner()
		for scan.Scan() {
			if bytes.Equal(scan.Record.Key, key) {
				newest = scan.Record.Offset
			}
		}
		return true
	}
	for step := record.Offset(256); newest == noRecord && from < end; step *= 2 {
		stepFrom := max(from, end-step)
		for next := stepFrom; next < end; {
			var err error
			next, err = l.Scan(next, end, key, note)
			if err != nil {
				return noRecord, err
			}
		}
		end = stepFrom
	}
	return newest, nil
}

// KeyHeldBack reports whether a compacted or indexed log has a record of the key that
// readers may yet come to see: one in an open transaction, or a committed one behind that.
func (l *Log) KeyHeldBack(key []byte) (bool, error) {
	for {
		ends := l.Ends()
		if ends.Stable == ends.Written {
			return false, nil
		}
		if l.State().Kind.Compacts() {
			return l.compactedKeyFrom(HashOf(key), ends.Stable)
		}
		found, err := l.indexedKeyIn(key, ends.Stable, ends.Written)
		// The start may rise during a search, which then begins again from there.
		if !errors.Is(err, ErrExpired) {
			return found, err
		}
	}
}

func (l *Log) compactedKeyFrom(hash Hash, from record.Offset) (bool, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	searchedFrom := l.state.End
	for _, x := range l.extentsBackward() {
		if x.End <= from {
			break
		}
		if err := l.checkSearchable(x, searchedFrom); err != nil {
			return false, err
		}
		searchedFrom = x.Base
		newest, err := l.findKey(x, hash)
		if err != nil || max(newest.committed, newest.open) >= from {
			return err == nil, err
		}
	}
	return false, l.checkGap(from, searchedFrom)
}

func (l *Log) indexedKeyIn(key []byte, from, end record.Offset) (bool, error) {
	var known outcomes
	search := func(b *Batch) error {
		scan := b.Scanner()
		for scan.Scan() {
			r := &scan.Record
			if r.Offset < from || !bytes.Equal(r.Key, key) {
				continue
			}
			ending, err := known.at(b, r.Offset)
			if err != nil {
				return err
			}
			if ending != aborted {
				return errEnough
			}
		}
		return nil
	}
	_, err := l.withOutcomes(&known, func() (record.Offset, error) { return l.walkKey(key, from, end, search) })
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}
