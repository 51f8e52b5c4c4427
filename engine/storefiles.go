package engine

import (
	"errors"
	"fmt"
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
	dir      string
	modified time.Time
	names    []string
}

// mtimeGrain is how far apart two changes must be to get different times, also on coarse file systems.
const mtimeGrain = 1100 * time.Millisecond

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
	names, err := listDir(w.dir)
	if err != nil || slices.Equal(names, w.names) {
		return err
	}
	w.names = names
	adviseRandom(w.dir)
	return syncDir(w.dir)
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

// removeUnused removes the files that serve encryption and value-log GC. Badger
// does without them, but refuses the whole store if they are damaged.
func removeUnused(dir string) (err error) {
	for _, name := range []string{badger.KeyRegistryFileName, "DISCARD"} {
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
