package engine

import (
	"errors"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/internal/record"
)

// Newest returns the offset of the key's newest committed record below the stable offset of a compacted or indexed log.
// It may be a tombstone. It goes from new to old, and fails at any damage on the way, since that may hide a newer record.
func (l *Log) Newest(key []byte) (record.Offset, bool, error) {
	if l.State().Kind == Indexed {
		return l.newestIndexed(key)
	}
	hash := HashOf(key)
	search, err := l.searchKeys(hash, nothingHeldBack)
	for err == nil && search.mustRead() {
		search, err = l.readAndSearchOn(key, hash, search)
	}
	if err != nil || search.newest == noRecord {
		return 0, false, err
	}
	return search.newest, true, nil
}

// keySearch is how far the tables of keys have taken a search.
type keySearch struct {
	newest record.Offset
	// A table has only a key's newest record. Where that is held back, its extent must be read, which is the offsets [from, to).
	from, to record.Offset
	// generation is the catalogue's.
	generation uint64
}

func (s keySearch) mustRead() bool { return s.from < s.to }

// searchKeys looks below an offset, or below the stable one if that is lower.
func (l *Log) searchKeys(hash Hash, below record.Offset) (keySearch, error) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	search := keySearch{newest: noRecord, generation: l.engine.generation}
	if l.dropped {
		return search, ErrDropped
	}
	start := l.state.Start
	below = min(below, l.state.stable())
	for _, x := range l.extentsBackward() {
		if x.End <= start {
			break
		}
		if x.Base >= below {
			continue
		}
		if err := l.checkSearchable(x, below); err != nil {
			return search, err
		}
		found, err := l.findKey(x, hash)
		switch {
		case err != nil:
			return search, err
		case found.committed >= below:
			search.from = max(x.Base, start)
			search.to = below
			return search, nil
		case found.committed >= start:
			if !l.erasures.hidesAllOf(hash, found.committed) {
				search.newest = found.committed
			}
			return search, nil
		}
		below = x.Base
	}
	return search, l.checkGap(start, below)
}

// checkSearchable refuses an extent that may have lost a key's record, or that such a loss may follow before next. It needs the engine's mu.
func (l *Log) checkSearchable(x *segment.Extent, next record.Offset) error {
	if err := l.checkGap(x.End, next); err != nil {
		return err
	}
	if x.Unreadable > 0 {
		return l.noteDamageAt(x.Base, x.End, fault.Corrupt("unreadable entries may hold the key"))
	}
	return nil
}

func (l *Log) readAndSearchOn(key []byte, hash Hash, search keySearch) (keySearch, error) {
	newest, err := l.newestByReading(key, search.from, search.to)
	if err != nil && !errors.Is(err, ErrExpired) {
		return search, err
	}
	next := keySearch{newest: newest}
	expired := err != nil
	if !expired && newest == noRecord {
		next, err = l.searchKeys(hash, search.from)
	}
	// The stable offset may have risen meanwhile, and a rewrite taken the record for one that it had held back.
	if expired || l.engine.currentGeneration() != search.generation {
		return l.searchKeys(hash, nothingHeldBack)
	}
	return next, err
}
