package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/fault"
)

// sealedFiles reads a closed store with Badger's table reader. A whole Badger database would cost
// descriptors, goroutines and a millisecond to open; this costs a mapping for each file. It is safe for concurrent use.
type sealedFiles struct {
	tables    []*table.Table
	valueLogs map[uint32]mapping
	// mappings has those of both.
	mappings  []mapping
	reads     atomic.Int64
	readAhead readAhead
}

// OpenSealed opens a closed store for reading. names are the files in its directory.
func OpenSealed(dir string, names []string) (*Store, error) {
	// A store that was too damaged to be closed keeps entries in its write-ahead log, which only the database reads.
	if slices.ContainsFunc(names, func(name string) bool { return filepath.Ext(name) == writeAheadExtension }) {
		return openUnflushed(dir, names)
	}
	files := &sealedFiles{valueLogs: map[uint32]mapping{}}
	if err := files.open(dir, names); err != nil {
		_ = files.close() // the reason to report is err
		return nil, err
	}
	return &Store{sealed: files}, nil
}

func openUnflushed(dir string, names []string) (*Store, error) {
	if err := checkReadable(dir, names); err != nil {
		return nil, err
	}
	if err := checkTables(dir, false); err != nil {
		return nil, err
	}
	return open(dir, true)
}

func (f *sealedFiles) open(dir string, names []string) error {
	listed, err := listedTables(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		id, isTable := table.ParseFileID(name)
		switch {
		case isTable && !listed[id]:
			return fault.Corrupt("its manifest lacks table %s", name)
		case isTable:
			err = f.addTable(dir, name)
		case filepath.Ext(name) == valueLogExtension:
			err = f.addValueLog(dir, name)
		}
		if err != nil {
			return err
		}
	}
	if len(f.tables) < len(listed) {
		return fault.Corrupt("a table in its manifest is missing")
	}
	return nil
}

func (f *sealedFiles) addTable(dir, name string) error {
	t, err := openTable(filepath.Join(dir, name))
	if err != nil {
		return fmt.Errorf("table %s: %w", name, err)
	}
	f.tables = append(f.tables, t)
	f.mappings = append(f.mappings, t.Data)
	return nil
}

func (f *sealedFiles) addValueLog(dir, name string) error {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, valueLogExtension), 10, 32)
	if err != nil {
		return fault.Corrupt("%s is not the name of a value log", name)
	}
	file, data, err := mapFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	_ = file.Close() // it was only read, and the mapping outlives it
	f.valueLogs[uint32(number)] = data
	f.readAhead.totalBytes += int64(len(data))
	f.mappings = append(f.mappings, data)
	return catchingDamage(func() error {
		// It begins with the number of its encryption key. Badger itself would refuse any but zero.
		if len(data) >= logHeaderBytes && binary.BigEndian.Uint64(data) != 0 {
			return fault.Corrupt("wrong header in %s", name)
		}
		return nil
	})
}

func (f *sealedFiles) close() (err error) {
	for _, m := range f.mappings {
		err = errors.Join(err, m.unmap())
	}
	return err
}

// get returns the newest version of a key.
func (f *sealedFiles) get(key []byte) (*sealedItem, bool) {
	f.countRead()
	newest := y.KeyWithTs(key, math.MaxUint64)
	var found *sealedItem
	for _, t := range f.tables {
		// With one table, the filter would only be more to fetch.
		if len(f.tables) > 1 && t.DoesNotHave(y.Hash(key)) {
			continue
		}
		stored, has := seek(t, newest)
		if has && (found == nil || stored.Version > found.stored.Version) {
			found = &sealedItem{files: f, key: key, stored: stored}
		}
	}
	return found, found != nil
}

// seek returns a value that lies in the table's mapping, and so outlives the iterator.
func seek(t *table.Table, versionedKey []byte) (stored y.ValueStruct, found bool) {
	it := t.NewIterator(0)
	defer it.Close()
	it.Seek(versionedKey)
	if !it.Valid() || !y.SameKey(versionedKey, it.Key()) {
		return stored, false
	}
	stored = it.Value()
	stored.Version = y.ParseTs(it.Key())
	return stored, true
}

// scan visits the newest version of each key with the prefix.
func (f *sealedFiles) scan(prefix byte, visit func(*sealedItem) error) error {
	if len(f.tables) == 0 {
		return nil
	}
	var iterators []y.Iterator
	for _, t := range f.tables {
		iterators = append(iterators, t.NewIterator(0))
	}
	it := table.NewMergeIterator(iterators, false)
	defer it.Close()
	var previous []byte
	for it.Seek(y.KeyWithTs([]byte{prefix}, math.MaxUint64)); it.Valid() && it.Key()[0] == prefix; it.Next() {
		key := y.ParseKey(it.Key())
		// A key's versions come from new to old.
		if bytes.Equal(key, previous) {
			continue
		}
		previous = append(previous[:0], key...)
		f.countRead()
		if err := visit(&sealedItem{files: f, key: previous, stored: it.Value()}); err != nil {
			return err
		}
	}
	return nil
}

// countRead gives tables that are read often the kernel's read-ahead.
func (f *sealedFiles) countRead() {
	if f.reads.Load() > exactReads {
		return
	}
	reads := f.reads.Add(1)
	if reads == exactReads+1 {
		for _, t := range f.tables {
			mapping(t.Data).advise(unix.MADV_NORMAL)
		}
	}
}

// fetchValue asks for the bytes [from, to) of a value log, unless the kernel's read-ahead is left to do that.
func (f *sealedFiles) fetchValue(log mapping, from, to int) {
	if f.readAhead.on.Load() {
		return
	}
	log.fetch(from, to)
	turnedOn := f.readAhead.note(from, to)
	if turnedOn {
		for _, m := range f.valueLogs {
			m.advise(unix.MADV_NORMAL)
		}
	}
}
