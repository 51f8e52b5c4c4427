package segment

import (
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/store"
	"github.com/brocklog/brock/internal/record"
)

// buildWriteBytes is how much a builder writes at a time: little enough not to hold up the commits of producers.
const buildWriteBytes = 1 << 20

// Builder writes a sealed segment, for a rewrite, a repair or a copy from another node.
// One goroutine owns it, and must end it with Finish or Abort. After an error from Add, only Abort will do.
type Builder struct {
	segment      *Segment
	txn          store.Txn
	writtenBytes int64
}

// NewBuilder begins a segment. It is garbage until the catalogue lists it.
func (p *Pool) NewBuilder() (*Builder, error) {
	s, err := p.createDir()
	if err != nil {
		return nil, err
	}
	return &Builder{segment: s}, nil
}

// WrittenBytes counts what has been written so far.
func (b *Builder) WrittenBytes() int64 { return b.writtenBytes }

// Crowded reports whether the segment's index has reached its limits.
func (b *Builder) Crowded() bool { return b.segment.Crowded(1) }

// Add takes a log's entries in order, and leaves their receipts to AddReceipt. end is the log's end before the entry.
func (b *Builder) Add(log entry.LogID, kind entry.Kind, e entry.Entry, end record.Offset) error {
	c, err := entry.ParseCommand(kind, e)
	if err != nil {
		return err
	}
	if !b.txn.Fits(e) {
		if err := b.flush(); err != nil {
			return err
		}
	}
	b.segment.AddEntry(log, kind, e, &c, end)
	b.txn.PutEntry(log, e)
	if b.txn.Full() || b.txn.Bytes() >= buildWriteBytes {
		return b.flush()
	}
	return nil
}

// AddReceipt takes a log's receipts from old to new.
func (b *Builder) AddReceipt(log entry.LogID, r entry.Receipt) { b.segment.AddReceipt(log, &r) }

func (b *Builder) flush() error {
	if b.txn.Empty() {
		return nil
	}
	s := b.segment
	// Twice the margin leaves the commits of producers theirs.
	if err := s.pool.cfg.Space.Reserve(b.txn.Bytes() + disk.WriteMargin); err != nil {
		return err
	}
	if err := s.pool.RequireFiles(FilesForWrite); err != nil {
		return err
	}
	if s.store == nil {
		if err := s.createStore(); err != nil {
			return err
		}
	}
	b.writtenBytes += b.txn.Bytes()
	err := s.store.Write(&b.txn)
	s.store.AwaitWriteBack()
	return err
}

// Finish returns the segment, sealed and durable but not yet in the catalogue, or nil if it would be empty.
func (b *Builder) Finish() (*Segment, error) {
	s := b.segment
	if len(s.growing) == 0 {
		b.Abort()
		return nil, nil
	}
	for _, step := range []func() error{b.flush, s.closeWrittenStore, s.SyncStore, s.WriteIndex} {
		if err := step(); err != nil {
			b.Abort()
			return nil, err
		}
	}
	s.SetSealed()
	return s, nil
}

// Abort removes what was written.
func (b *Builder) Abort() { b.segment.Release() }
