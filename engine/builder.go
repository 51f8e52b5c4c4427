package engine

import (
	"fmt"

	"github.com/brocklog/brock/internal/record"
)

// buildWriteBytes is how much a builder syncs at a time: little enough not to hold up the commits of producers.
const buildWriteBytes = 1 << 20

// builder writes a sealed segment, for a rewrite or for a copy from another node.
type builder struct {
	segment *segment
	txn     txn
	bytes   int64
}

func (e *Engine) newBuilder() (*builder, error) {
	s, err := e.newSegment()
	return &builder{segment: s}, err
}

// add takes a log's entries in order. end is the log's end before the entry.
func (b *builder) add(log LogID, kind Kind, entry Entry, end record.Offset) error {
	c, err := parseCommand(kind, entry)
	if err != nil {
		return err
	}
	if !b.txn.fits(entry) {
		if err := b.flush(); err != nil {
			return err
		}
	}
	b.segment.addEntry(log, kind, entry, &c, end)
	b.txn.putEntry(log, entry)
	if b.txn.full() || b.txn.bytes >= buildWriteBytes {
		return b.flush()
	}
	return nil
}

func (b *builder) flush() (err error) {
	s := b.segment
	if len(b.txn.pairs) == 0 {
		return nil
	}
	if err := s.engine.space.reserve(b.txn.bytes + writeMargin); err != nil {
		return err
	}
	if err := s.engine.requireFiles(filesForWrite); err != nil {
		return err
	}
	if s.store == nil {
		if s.store, err = openStore(s.dir, false); err != nil {
			return fmt.Errorf("create segment %d: %w", s.ID, unavailable(err))
		}
	}
	b.bytes += b.txn.bytes
	return s.store.write(&b.txn)
}

// finish returns the segment, durable but not yet in the catalogue, or nil if it would be empty.
func (b *builder) finish() (*segment, error) {
	s := b.segment
	err := b.flush()
	if err == nil && len(s.extents) > 0 {
		err = s.finishStore()
		if err == nil {
			err = s.finishIndex()
		}
		if err == nil {
			s.markSealed()
			return s, nil
		}
	}
	s.release()
	return nil, err
}
