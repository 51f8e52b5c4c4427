package engine

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// fileWatch notices the files that Badger adds to a store. Badger does not
// sync the directory for them, so a power cut could take a synced file's name.
type fileWatch struct {
	dir string
	// handle stays open, so that a write that is already synced never fails for want of a descriptor.
	handle   *os.File
	modified time.Time
	names    []string
}

// mtimeGrain is how far apart two changes must be to get different times, also on coarse file systems.
const mtimeGrain = 1100 * time.Millisecond

func (w *fileWatch) start() (err error) {
	w.handle, err = os.Open(w.dir)
	if err != nil {
		return err
	}
	return w.check()
}

func (w *fileWatch) sync() error {
	if w.handle == nil {
		return nil // the store is only read
	}
	return w.handle.Sync()
}

func (w *fileWatch) close() {
	if w.handle != nil {
		_ = w.handle.Close() // nothing is written through it
	}
}

func (w *fileWatch) check() error {
	info, err := os.Stat(w.dir)
	if err != nil {
		return err
	}
	if info.ModTime().Equal(w.modified) {
		return nil
	}
	grain := mtimeGrain
	if info.ModTime().Nanosecond() != 0 {
		grain = 20 * time.Millisecond
	}
	if time.Since(info.ModTime()).Abs() > grain {
		w.modified = info.ModTime()
	}
	if _, err := w.handle.Seek(0, io.SeekStart); err != nil {
		return err
	}
	names, err := w.handle.Readdirnames(0)
	slices.Sort(names)
	if err != nil || slices.Equal(names, w.names) {
		return err
	}
	w.names = names
	adviseRandom(w.dir)
	return w.sync()
}

func listDir(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

// logHeaderBytes is the size of an empty value log or write-ahead log.
const logHeaderBytes = 20

// prepareUnclosed readies a store that was being written for a read-write open.
func prepareUnclosed(dir string) error {
	names, err := listDir(dir)
	if err != nil {
		return classify(err)
	}
	if err := removeUnused(dir); err != nil {
		return err
	}
	newest := 0
	for _, name := range names {
		number, ext, _ := strings.Cut(name, ".")
		if ext != "vlog" && ext != "mem" {
			continue
		}
		if err := mendLog(filepath.Join(dir, name)); err != nil {
			return err
		}
		if n, _ := strconv.Atoi(number); ext == "vlog" {
			newest = max(newest, n)
		}
	}
	// Badger cuts its newest value log at the first bad byte, with all that
	// follows. Giving it an empty newest one keeps the damage to one entry.
	empty := filepath.Join(dir, fmt.Sprintf("%06d.vlog", newest+1))
	return os.WriteFile(empty, make([]byte, logHeaderBytes), 0o600)
}

const discardName = "DISCARD"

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

// removeUnused removes the files that serve encryption and value-log GC. Badger
// does without them, but refuses the whole store if they are damaged.
func removeUnused(dir string) (err error) {
	for _, name := range []string{badger.KeyRegistryFileName, discardName} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

// mendLog deals with the two faults of a log's header for which Badger refuses a whole store.
func mendLog(path string) error {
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
	var id, zero [8]byte
	if _, err = f.ReadAt(id[:], 0); err == nil && id != zero {
		_, err = f.WriteAt(zero[:], 0)
	}
	return errors.Join(err, f.Close())
}

// checkReadable returns ErrUnavailable if one of a store's tables or value logs may not be read.
func checkReadable(dir string, names []string) error {
	for _, name := range names {
		if !holdsValues(name) {
			continue
		}
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return classify(err)
		}
		_ = f.Close() // it was only opened
	}
	return nil
}

// holdsValues reports whether a file of a closed store is a table or a value log.
func holdsValues(name string) bool {
	extension := filepath.Ext(name)
	return extension == ".sst" || extension == ".vlog"
}
