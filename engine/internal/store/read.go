package store

import (
	"errors"
	"math"

	"github.com/dgraph-io/badger/v4"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/wire"
)

// Entry calls use with the newest entry stored at an index. Its Data is valid only during the call.
func (s *Store) Entry(log entry.LogID, index entry.Index, use func(entry.Entry) error) error {
	return s.get(entryKey(log, index), func(item Item) error { return item.ReadEntry(use) })
}

// EntryOfTerm is Entry for one whose term is known. Behind a damaged block, Badger may offer an older entry that was replaced.
func (s *Store) EntryOfTerm(log entry.LogID, index entry.Index, term uint64, use func(entry.Entry) error) error {
	return s.Entry(log, index, func(e entry.Entry) error {
		if e.Term != term {
			return fault.Corrupt("entry %d is not the one indexed", index)
		}
		return use(e)
	})
}

// Applied returns what Txn.PutApplied stored, or nil if there is no such thing or it is unreadable.
func (s *Store) Applied() (applied map[entry.LogID]entry.Index) {
	parse := func(body []byte) error {
		applied = map[entry.LogID]entry.Index{}
		r := wire.Reader{B: body}
		for len(r.B) > 0 {
			log := entry.LogID(r.Uint())
			applied[log] = entry.Index(r.Uint())
		}
		return nil
	}
	_ = s.get(appliedKey, func(item Item) error { return item.Read(parse) })
	return applied
}

// ScanEntries visits the entries in order of log and index. A damaged table ends it early, with no error.
func (s *Store) ScanEntries(visit func(Item) error) error { return s.scan(prefixEntry, visit) }

// ScanStates is ScanEntries for the logs' state records. A dropped log's is empty.
func (s *Store) ScanStates(visit func(Item) error) error { return s.scan(prefixState, visit) }

func (s *Store) get(key []byte, use func(Item) error) error {
	if s.sealed != nil {
		return catchingDamage(func() error {
			item, found := s.sealed.get(key)
			if !found {
				return fault.Corrupt("missing from its segment")
			}
			return use(s.itemOf(item))
		})
	}
	return s.view(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err != nil {
			return fault.Corrupt("missing from its segment (%v)", err)
		}
		return use(s.itemOf(item))
	})
}

func (s *Store) scan(prefix byte, visit func(Item) error) error {
	callVisit := func(item Item) error {
		defer tagCallbackPanic()
		return visit(item)
	}
	if s.sealed != nil {
		return catchingDamage(func() error {
			return s.sealed.scan(prefix, func(item *sealedItem) error { return callVisit(s.itemOf(item)) })
		})
	}
	return s.view(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{prefix}})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if err := callVisit(s.itemOf(it.Item())); err != nil {
				return err
			}
		}
		return nil
	})
}

// view runs a read of the newest versions.
func (s *Store) view(read func(*badger.Txn) error) error {
	err := catchingDamage(func() error {
		txn := s.db.NewTransactionAt(math.MaxUint64, false)
		defer txn.Discard()
		return read(txn)
	})
	if err != nil && s.failed.Load() && fault.Damage(err) {
		return fault.Unavailable(errors.New("a write to its segment failed"))
	}
	return err
}

// storedItem is a key and its value, in a database or in a sealed store's files.
type storedItem interface {
	Key() []byte
	ValueSize() int64
	Value(use func([]byte) error) error
}

// Item is a key that a store holds. It is valid only during the visit that gave it.
type Item struct {
	Log entry.LogID
	// Index is 0 for a state record.
	Index entry.Index

	store *Store
	item  storedItem
}

func (s *Store) itemOf(item storedItem) Item {
	log, index := parseKey(item.Key())
	return Item{Log: log, Index: index, store: s, item: item}
}

// Bytes returns about the size of the value, without reading it.
func (i Item) Bytes() int64 { return i.item.ValueSize() }

// ReadEntry is Read for an entry.
func (i Item) ReadEntry(use func(entry.Entry) error) error {
	return i.Read(func(body []byte) error {
		e, err := entry.Parse(i.Index, body)
		if err != nil {
			return err
		}
		return use(e)
	})
}

// Read checks the value, and calls use with what follows its checksum.
func (i Item) Read(use func(body []byte) error) (err error) {
	defer catchDamage(&err)
	// If Badger panics before it has the value, it leaves the value log locked.
	lockSafe := false
	defer func() {
		if !lockSafe {
			i.store.lockLeaked.Store(true)
		}
	}()

	var useErr error
	readErr := i.item.Value(func(value []byte) error {
		lockSafe = true
		defer tagCallbackPanic()
		var body []byte
		body, useErr = checksum.Verify(i.item.Key(), value)
		if useErr == nil {
			useErr = use(body)
		}
		return nil
	})
	lockSafe = true
	if readErr != nil {
		return fault.Corrupt("%v", readErr)
	}
	return useErr
}
