package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

const (
	memtableBytes = 8 << 20
	// inlineBytes is the size from which a value goes to the value log.
	inlineBytes = 1 << 10
	// valueLogBytes is the size past which Badger begins a new value log, and the largest value that it takes.
	// It maps twice as much. A transaction that ran past the mapping would have it remapped under
	// its readers, so this exceeds the largest transaction: one entry of MaxEntryBytes and a state.
	valueLogBytes = 65 << 20
	// maxTxnBytes bounds a transaction, unless it has only one entry.
	maxTxnBytes = 32 << 20
	// txnBudget keeps a transaction under Badger's limit, 15% of a memtable,
	// when each key is charged keyCost on top of its inline value.
	txnBudget = memtableBytes / 8
	keyCost   = 128
)

// store is one Badger store. Each transaction's version is its sequence
// number, so the highest version found says how much of the store survived.
type store struct {
	db    *badger.DB
	log   *storeLog
	watch fileWatch
	seq   uint64
	// values and ahead are the value log and the write-ahead log.
	values, ahead openLog
	// lastAhead is the last transaction's bytes in the latter. Badger starts a new one with a transaction in it.
	lastAhead  int64
	syncValues *bool
	// lockLeaked says that a panic left a value log locked, so that closing would never return.
	lockLeaked atomic.Bool
	// failed says that a write failed, after which Badger may panic at sound data.
	failed atomic.Bool
}

// storeLog catches the failures that Badger only logs, such as a failed sync of the value log.
type storeLog struct {
	failure atomic.Pointer[string]
	// flushRetries counts the flushes that found no free descriptor.
	flushRetries atomic.Int32
}

// maxFlushRetries bounds how often Badger, once a second, may repeat a flush that found no free descriptor.
const maxFlushRetries = 30

func outOfFiles(err error) bool {
	return err != nil && (causedBy(err, syscall.EMFILE) || causedBy(err, syscall.ENFILE))
}

func (l *storeLog) Errorf(format string, args ...any) {
	flushFailed := strings.HasPrefix(format, "error flushing memtable")
	if flushFailed && outOfFiles(errors.New(fmt.Sprint(args...))) && l.flushRetries.Add(1) <= maxFlushRetries {
		return
	}
	if strings.Contains(format, "sync") || strings.Contains(format, "flush") {
		l.failure.CompareAndSwap(nil, new(strings.TrimSpace(fmt.Sprintf(format, args...))))
	}
	// Badger repeats a failed flush for ever, and Close waits for it. Ending the flushing
	// goroutine, which is the caller, leaves the memtable's file as a crash would.
	if flushFailed {
		runtime.Goexit()
	}
}
func (*storeLog) Warningf(string, ...any) {}
func (*storeLog) Infof(string, ...any)    {}
func (*storeLog) Debugf(string, ...any)   {}

func (l *storeLog) err() error {
	if text := l.failure.Load(); text != nil {
		return errors.New(*text)
	}
	return nil
}

func openStore(dir string, readOnly bool) (s *store, err error) {
	defer catchDamage(&err)
	s = &store{log: new(storeLog), watch: fileWatch{dir: dir}}
	if !readOnly {
		if err := createDiscardFile(dir); err != nil {
			return nil, classify(err)
		}
	}
	// A segment is small and is removed whole, so its tables are never compacted.
	opts := badger.DefaultOptions(dir).WithLogger(s.log).WithReadOnly(readOnly).WithBypassLockGuard(true).
		WithSyncWrites(true).WithDetectConflicts(false).WithMetricsEnabled(false).
		WithMemTableSize(memtableBytes).WithNumMemtables(2).
		WithValueThreshold(inlineBytes).WithValueLogFileSize(valueLogBytes).
		WithNumCompactors(0).WithNumLevelZeroTables(1 << 20).WithNumLevelZeroTablesStall(1 << 21).
		WithCompression(options.None).WithBlockCacheSize(0).
		// Our own checksums cover the values. This keeps Badger from acting on a table's damaged lengths.
		WithChecksumVerificationMode(options.OnBlockRead)
	if s.db, err = badger.OpenManaged(opts); err != nil {
		return nil, classify(err)
	}
	s.seq, s.syncValues = s.db.MaxVersion(), valueSyncSwitch(s.db)
	if !readOnly {
		if err := s.watch.start(); err != nil {
			_ = s.close() // the reason to report is err
			return nil, unavailable(err)
		}
	}
	return s, nil
}

// catchDamage turns Badger's panics at damaged lengths, and memory faults, into errors.
func catchDamage(err *error) {
	switch p := recover().(type) {
	case nil:
	case callbackPanic:
		panic(p)
	default:
		*err = corrupt("unreadable store (%.100v)", p)
	}
}

// callbackPanic is a panic of our own code, inside a read. It is a bug and not damage, so it is never caught here.
type callbackPanic struct{ value any }

func (p callbackPanic) Error() string { return fmt.Sprint(p.value) }

// markCallbackPanic is deferred around our own code. A memory fault there is still damage: the value is mapped from its file.
func markCallbackPanic() {
	switch p := recover().(type) {
	case nil:
	case callbackPanic, interface{ Addr() uintptr }:
		panic(p)
	default:
		panic(callbackPanic{p})
	}
}

func (s *store) close() error {
	s.values.close()
	s.ahead.close()
	defer s.watch.close()
	switch {
	case !s.lockLeaked.Load():
		err := s.db.Close()
		if outOfFiles(err) {
			// All that Badger opens in closing is the directory, to sync it, and that is its last step.
			err = s.watch.sync()
		}
		return errors.Join(err, s.log.err())
	case s.db.Opts().ReadOnly:
		return nil
	}
	return corrupt("its value log cannot be read")
}

// guarded runs a read. Badger panics at damaged lengths, and a mapped file that
// was cut short or cannot be read is a memory fault; both become errors.
func (s *store) guarded(read func(*badger.Txn) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if errors.Is(err, ErrCorrupt) && s.failed.Load() {
			err = unavailable(errors.New("a write to its segment failed"))
		}
	}()
	defer catchDamage(&err)
	txn := s.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	return read(txn)
}

// get calls use with the checked value, which is valid only during the call.
func (s *store) get(key []byte, use func(body []byte) error) error {
	return s.guarded(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err != nil {
			return corrupt("missing from its segment (%v)", err)
		}
		return storedItem{store: s, item: item}.read(use)
	})
}

// storedItem is a key that a store holds.
type storedItem struct {
	store *store
	item  *badger.Item
	log   LogID
	index Index
}

func (i storedItem) bytes() int64 { return i.item.ValueSize() }

// read calls use with the checked value.
func (i storedItem) read(use func(body []byte) error) (err error) {
	defer catchDamage(&err)
	var used error
	reached := false
	defer func() {
		if !reached && used == nil {
			i.store.lockLeaked.Store(true)
		}
	}()
	if err := i.item.Value(func(value []byte) error {
		reached = true
		defer markCallbackPanic()
		body, err := checked(i.item.Key(), value)
		if used = err; err == nil {
			used = use(body)
		}
		return nil
	}); err != nil {
		used = corrupt("%v", err)
	}
	return used
}

func (s *store) entry(log LogID, index Index, use func(Entry) error) error {
	return s.get(entryKey(log, index), func(body []byte) error {
		e, err := parseEntry(index, body)
		if err != nil {
			return err
		}
		return use(e)
	})
}

// indexed reads a row's entry. Behind a damaged block, Badger may offer an older one that was replaced.
func (s *store) indexed(log LogID, w row, use func(Entry) error) error {
	return s.entry(log, w.index, func(e Entry) error {
		if e.Term != w.term {
			return corrupt("entry %d is not the one indexed", w.index)
		}
		return use(e)
	})
}

// scan visits the keys that begin with prefix, in order. A damaged table ends it early, with no error.
func (s *store) scan(prefix byte, visit func(storedItem) error) error {
	return s.guarded(func(txn *badger.Txn) error {
		callVisit := func(item storedItem) error {
			defer markCallbackPanic()
			return visit(item)
		}
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{prefix}})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			var id [16]byte
			copy(id[:], it.Item().Key()[1:])
			log, index := LogID(binary.BigEndian.Uint64(id[:])), Index(binary.BigEndian.Uint64(id[8:]))
			if err := callVisit(storedItem{s, it.Item(), log, index}); err != nil {
				return err
			}
		}
		return nil
	})
}

// write returns once t is on disk, and empties it.
func (s *store) write(t *txn) error {
	if len(t.pairs) == 0 {
		return nil
	}
	defer func() {
		*t = txn{pairs: t.pairs[:0], buf: t.buf[:0]}
		if cap(t.buf) > maxKeptBuffer {
			t.buf = nil
		}
	}()
	b := s.db.NewTransactionAt(s.seq, true)
	defer b.Discard()
	for _, p := range t.pairs {
		if err := b.Set(p.key, t.buf[p.start:p.end]); err != nil {
			return fmt.Errorf("write a value of %d bytes: %.100v", p.end-p.start, err.Error())
		}
	}
	s.seq++
	values, ahead := t.logBytes(s.seq)
	s.values.follow(s.watch.dir, s.watch.names, ".vlog", 0)
	s.ahead.follow(s.watch.dir, s.watch.names, ".mem", s.lastAhead)
	s.values.prefill(values)
	s.ahead.prefill(ahead)
	if s.lastAhead = ahead; s.syncValues != nil {
		*s.syncValues = values > 0
	}
	if err := errors.Join(b.CommitAt(s.seq, nil), s.log.err()); err != nil {
		s.failed.Store(true)
		return err
	}
	return s.watch.check()
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
