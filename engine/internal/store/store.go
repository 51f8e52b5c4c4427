package store

import (
	"errors"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/brocklog/brock/engine/internal/fault"
)

const (
	memtableBytes = 8 << 20
	// inlineBytes is the size from which a value goes to the value log.
	inlineBytes = 1 << 10
	// ValueLogBytes is the size past which Badger begins a new value log, and the largest value that it takes.
	// It maps twice as much. A transaction that ran past the mapping would have it remapped under its
	// readers, so this exceeds the largest transaction: one entry of entry.MaxDataBytes and a state.
	ValueLogBytes = 65 << 20
)

// Store is one Badger store. Any goroutine may read it; the rest belongs to its one writer.
//
//  1. Each transaction's version is its sequence number, so the highest version found says how much of the store survived.
//  2. Nothing is durable until Close and then Sync have returned nil.
//  3. Every value begins with a checksum, which every read checks.
type Store struct {
	// sealed is set in a closed store that was opened for reading, and then nothing else is.
	sealed *sealedFiles

	db  *badger.DB
	log *badgerLog
	// lockLeaked says that a panic left a value log locked, so that closing would never return.
	lockLeaked atomic.Bool
	// failed says that a write failed, after which Badger may panic at sound data.
	failed atomic.Bool

	dir       string
	seq       uint64
	writeBack writeBack
}

// Create opens an empty directory for writing.
func Create(dir string) (*Store, error) { return openForWriting(dir) }

// Recover opens, for writing, a store that was not closed and has no journal: format 1 synced its stores instead.
func Recover(dir string) (*Store, error) {
	if err := checkTables(dir, true); err != nil {
		return nil, err
	}
	if err := prepareUnclosed(dir); err != nil {
		return nil, err
	}
	return openForWriting(dir)
}

func openForWriting(dir string) (*Store, error) {
	if err := createDiscardFile(dir); err != nil {
		return nil, fault.Classify(err)
	}
	return open(dir, false)
}

func open(dir string, readOnly bool) (s *Store, err error) {
	defer catchDamage(&err)
	log := new(badgerLog)
	db, err := badger.OpenManaged(badgerOptions(dir).WithLogger(log).WithReadOnly(readOnly))
	if err != nil {
		return nil, fault.Classify(err)
	}
	return &Store{db: db, log: log, dir: dir, seq: db.MaxVersion()}, nil
}

func badgerOptions(dir string) badger.Options {
	return badger.DefaultOptions(dir).
		WithSyncWrites(false).
		// The engine locks the whole data directory, and has one writer.
		WithBypassLockGuard(true).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithMemTableSize(memtableBytes).
		WithNumMemtables(2).
		WithValueThreshold(inlineBytes).
		WithValueLogFileSize(ValueLogBytes).
		// A segment is small and is removed whole, so its tables are never compacted.
		WithNumCompactors(0).
		WithNumLevelZeroTables(1 << 20).
		WithNumLevelZeroTablesStall(1 << 21).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		// Our own checksums cover the values. This keeps Badger from acting on a table's damaged lengths.
		WithChecksumVerificationMode(options.OnBlockRead)
}

// Seq returns the number of the store's last transaction.
func (s *Store) Seq() uint64 { return s.seq }

// Close writes the memtable out as a table, if the store was open for writing.
func (s *Store) Close() error {
	if s.sealed != nil {
		return s.sealed.close()
	}
	s.AwaitWriteBack()
	if s.lockLeaked.Load() {
		if s.db.Opts().ReadOnly {
			return nil
		}
		return fault.Corrupt("its value log cannot be read")
	}
	err := s.db.Close()
	if outOfFiles(err) {
		// All that Badger opens in closing is the directory, to sync it, and that is its last step. Sync does that too.
		err = nil
	}
	return errors.Join(err, s.log.err())
}
