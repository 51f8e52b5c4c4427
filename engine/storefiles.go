package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/pb"
	btable "github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"google.golang.org/protobuf/proto"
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
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		// A kill between creating such a file and sizing it fails Badger's next open.
		if info.Size() < logHeaderBytes {
			err = os.Remove(filepath.Join(dir, name))
		} else {
			err = clearKeyID(filepath.Join(dir, name))
		}
		if err != nil {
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

// clearKeyID mends the number of the encryption key that begins a log, which is always zero.
func clearKeyID(path string) error {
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

// checkTables opens a store's tables before Badger does, because Badger ends
// the process at a damaged index. A table whose write-ahead log still exists was
// cut short by a crash; Badger discards it, so unclosed stores skip it.
func checkTables(dir string, unclosed bool) error {
	names, err := listDir(dir)
	if err != nil {
		return classify(err)
	}
	var listed map[uint64]bool
	if unclosed {
		if listed, err = listedTables(dir); err != nil {
			return err
		}
	}
	for _, name := range names {
		if id, ok := btable.ParseFileID(name); ok && (!unclosed || listed[id]) {
			if err := checkTable(filepath.Join(dir, name), false); err != nil {
				return fmt.Errorf("table %s: %w", name, err)
			}
		}
	}
	return nil
}

// verifyTables reads every block, since a scan does not say that it met a damaged one.
func verifyTables(dir string) error {
	listed, err := listedTables(dir)
	for id := range listed {
		err = errors.Join(err, checkTable(btable.NewFilename(id, dir), true))
	}
	return err
}

func checkTable(path string, blocks bool) (err error) {
	file, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return classify(err)
	}
	defer func() { err = errors.Join(err, z.Munmap(file.Data), file.Fd.Close()) }()
	defer catchDamage(&err)
	// The file ends with its index and the index's checksum, each followed by its length.
	rest := file.Data
	cut := func() []byte {
		end := len(rest) - 4
		part := rest[end-int(binary.BigEndian.Uint32(rest[end:])) : end]
		rest = rest[:end-len(part)]
		return part
	}
	var sum pb.Checksum
	if proto.Unmarshal(cut(), &sum) != nil || sum.Algo != pb.Checksum_CRC32C || y.VerifyChecksum(cut(), &sum) != nil {
		return corrupt("wrong index checksum")
	}
	t, err := btable.OpenTable(file, btable.Options{BlockSize: 4 << 10, ChkMode: options.OnBlockRead})
	if err == nil && blocks {
		err = t.VerifyChecksum()
	}
	if err != nil {
		return classify(err)
	}
	return nil
}

func listedTables(dir string) (listed map[uint64]bool, err error) {
	defer catchDamage(&err)
	f, err := os.Open(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return nil, classify(err)
	}
	defer f.Close()
	manifest, _, err := badger.ReplayManifestFile(f, 0, badger.DefaultOptions(dir).WithLogger(nil))
	if err != nil {
		return nil, classify(err)
	}
	listed = map[uint64]bool{}
	for id := range manifest.Tables {
		listed[id] = true
	}
	return listed, nil
}
