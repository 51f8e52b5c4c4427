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
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if n, _ := strconv.Atoi(number); ext == "vlog" {
			newest = max(newest, n)
		}
	}
	// Badger cuts its newest value log at the first bad byte, with all that
	// follows. Giving it an empty newest one keeps the damage to one entry.
	empty := filepath.Join(dir, fmt.Sprintf("%06d.vlog", newest+1))
	if err := os.WriteFile(empty, make([]byte, logHeaderBytes), 0o600); err != nil {
		return err
	}
	return nil
}

// checkTables reads a store's tables before Badger does, because Badger ends
// the process at a damaged one. A table whose write-ahead log still exists was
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
			if err := checkTable(filepath.Join(dir, name)); err != nil {
				return fmt.Errorf("table %s: %w", name, err)
			}
		}
	}
	return nil
}

func checkTable(path string) (err error) {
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
	t, err := btable.OpenTable(file, btable.Options{BlockSize: 4 << 10, ChkMode: options.NoVerification})
	if err == nil {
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
