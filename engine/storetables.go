package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/pb"
	btable "github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"google.golang.org/protobuf/proto"
)

// checkTables opens a store's tables before Badger does, because Badger ends
// the process at a damaged index. A table whose write-ahead log still exists was
// cut short by a crash; Badger discards it, so unclosed stores skip it.
func checkTables(dir string, unclosed bool) error {
	names, err := listDir(dir)
	if err != nil {
		return classify(err)
	}
	listed, err := listedTables(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch id, isTable := btable.ParseFileID(name); {
		case listed[id] && isTable:
			if err := checkTable(filepath.Join(dir, name), false); err != nil {
				return fmt.Errorf("table %s: %w", name, err)
			}
		case isTable && !unclosed:
			// Even a read-only open would delete it.
			return corrupt("its manifest lacks table %s", name)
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
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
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

// manifestHeader is Badger's magic number and the version of its manifest.
const manifestHeader = "Bdgr\x00\x00\x00\x08"

// mendStore makes a closed store that Badger refuses fit to open, with the tables that are still usable.
func mendStore(dir string) error {
	names, err := listDir(dir)
	if err != nil {
		return classify(err)
	}
	var tables pb.ManifestChangeSet
	for _, name := range names {
		path := filepath.Join(dir, name)
		if id, isTable := btable.ParseFileID(name); isTable {
			if err = checkTable(path, false); err == nil {
				tables.Changes = append(tables.Changes, &pb.ManifestChange{Id: id, Op: pb.ManifestChange_CREATE})
			} else if errors.Is(err, ErrCorrupt) {
				err = os.Remove(path)
			}
		} else if filepath.Ext(name) == ".vlog" {
			err = mendLog(path)
		}
		if err != nil {
			return err
		}
	}
	changes, err := proto.Marshal(&tables)
	if err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte(manifestHeader), uint32(len(changes)))
	header = binary.BigEndian.AppendUint32(header, crc32.Checksum(changes, castagnoli))
	return replaceFile(filepath.Join(dir, badger.ManifestFilename), header, changes)
}
