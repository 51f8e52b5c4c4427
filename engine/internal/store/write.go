package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
)

// Write stores t as the next transaction, and syncs nothing. It empties t, whatever the outcome.
func (s *Store) Write(t *Txn) error { return s.WriteAs(s.seq+1, t, nil) }

// WriteAs is Write under a given number, which must be above Seq. If beside is not nil, it runs while Badger
// works, and may read t. If that fails, so has the write.
func (s *Store) WriteAs(seq uint64, t *Txn, beside func() error) error {
	if t.Empty() {
		return nil
	}
	defer t.reset()
	txn := s.db.NewTransactionAt(s.seq, true)
	defer txn.Discard()
	for key, value := range t.All {
		if err := txn.Set(key, value); err != nil {
			// Badger's message holds a dump of the value.
			return fmt.Errorf("write a value of %d bytes: %.100v", len(value), err.Error())
		}
	}
	s.seq = seq

	written := make(chan error, 1)
	// With a callback, every failure goes to that.
	_ = txn.CommitAt(seq, func(err error) { written <- err })
	var err error
	if beside != nil {
		err = beside()
	}
	err = errors.Join(err, <-written, s.log.err())
	if err != nil {
		s.failed.Store(true)
		return err
	}
	s.writeBack.add(s.dir, t.Bytes())
	return nil
}

// AwaitWriteBack waits for the disk to catch up, so that a bulk writer leaves it no backlog.
func (s *Store) AwaitWriteBack() { s.writeBack.done.Wait() }

// writeBackBytes is how much may gather in the page cache before it is sent to the disk.
const writeBackBytes = 2 << 20

// writeBack sends the value logs to the disk as they grow. Badger syncs each one when it is full,
// within a write, and would otherwise hold that write up for the whole file.
type writeBack struct {
	// waitingBytes belongs to the store's writer.
	waitingBytes int64
	running      atomic.Bool
	done         sync.WaitGroup
}

func (w *writeBack) add(dir string, bytes int64) {
	w.waitingBytes += bytes
	if w.waitingBytes < writeBackBytes || w.running.Load() {
		return
	}
	w.waitingBytes = 0
	w.running.Store(true)
	w.done.Go(func() {
		defer w.running.Store(false)
		names, _ := disk.ListDir(dir) // a failure costs only speed
		for _, name := range names {
			if filepath.Ext(name) == valueLogExtension {
				disk.WriteBack(filepath.Join(dir, name))
			}
		}
	})
}

// Sync makes the files in a store's directory durable, with their names. After ErrUnavailable it may be repeated.
func Sync(dir string) error {
	names, err := disk.ListDir(dir)
	if err != nil {
		return fault.Unavailable(err)
	}
	for _, name := range append(names, ".") {
		f, err := os.Open(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // an open store removes its write-ahead logs
		}
		if err != nil {
			return fault.Unavailable(err)
		}
		err = f.Sync()
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}
