package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
)

// Badger's files.
const (
	tableExtension      = ".sst"
	valueLogExtension   = ".vlog"
	writeAheadExtension = ".mem"
	discardName         = "DISCARD"
	// logHeaderBytes is the size of an empty value log or write-ahead log.
	logHeaderBytes = 20
)

// HoldsValues reports whether a file of a closed store is a table or a value log.
func HoldsValues(name string) bool {
	extension := filepath.Ext(name)
	return extension == tableExtension || extension == valueLogExtension
}

// checkReadable returns ErrUnavailable if one of a store's tables or value logs may not be read.
// A failed open leaves Badger's goroutines and files behind, so what can be foreseen is found first.
func checkReadable(dir string, names []string) error {
	for _, name := range names {
		if !HoldsValues(name) {
			continue
		}
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return fault.Classify(err)
		}
		_ = f.Close() // it was only opened
	}
	return nil
}

// RemoveUnusedFiles removes the files of a closed store that serve encryption and value-log GC.
// Badger does without them, but refuses the whole store if they are damaged.
func RemoveUnusedFiles(dir string) error {
	err := os.RemoveAll(filepath.Join(dir, badger.KeyRegistryFileName))
	return errors.Join(err, os.RemoveAll(filepath.Join(dir, discardName)))
}

// createDiscardFile comes before Badger, which ends the process if it cannot create this file.
func createDiscardFile(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, discardName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// prepareUnclosed readies a store that was being written for a read-write open.
func prepareUnclosed(dir string) error {
	names, err := disk.ListDir(dir)
	if err != nil {
		return fault.Classify(err)
	}
	if err := RemoveUnusedFiles(dir); err != nil {
		return err
	}
	newestValueLog := 0
	for _, name := range names {
		extension := filepath.Ext(name)
		if extension != valueLogExtension && extension != writeAheadExtension {
			continue
		}
		if err := mendLogHeader(filepath.Join(dir, name)); err != nil {
			return err
		}
		if extension == valueLogExtension {
			number, _ := strconv.Atoi(strings.TrimSuffix(name, extension))
			newestValueLog = max(newestValueLog, number)
		}
	}
	// Badger cuts its newest value log at the first bad byte, with all that
	// follows. Giving it an empty newest one keeps the damage to one entry.
	empty := filepath.Join(dir, fmt.Sprintf("%06d%s", newestValueLog+1, valueLogExtension))
	return os.WriteFile(empty, make([]byte, logHeaderBytes), 0o600)
}

// mendLogHeader deals with the two faults of a log's header for which Badger refuses a whole store.
func mendLogHeader(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// A kill between creating the file and sizing it leaves it empty.
	if info.Size() < logHeaderBytes {
		return os.Remove(path)
	}
	// It begins with the number of its encryption key, which is always zero.
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	var keyID, zero [8]byte
	_, err = f.ReadAt(keyID[:], 0)
	if err == nil && keyID != zero {
		_, err = f.WriteAt(zero[:], 0)
	}
	return errors.Join(err, f.Close())
}
