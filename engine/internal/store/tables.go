package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
)

// CheckTables opens a closed store's tables before Badger does, because Badger ends the process at a table's damaged index.
func CheckTables(dir string) error { return checkTables(dir, false) }

// checkTables lets an unclosed store have a table that its manifest lacks. A crash cut that
// short while its write-ahead log still existed, and Badger rightly discards it.
func checkTables(dir string, unclosed bool) error {
	names, err := disk.ListDir(dir)
	if err != nil {
		return fault.Classify(err)
	}
	listed, err := listedTables(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		id, isTable := table.ParseFileID(name)
		switch {
		case !isTable:
		case listed[id]:
			if err := checkTable(filepath.Join(dir, name), false); err != nil {
				return fmt.Errorf("table %s: %w", name, err)
			}
		case !unclosed:
			// Even a read-only open would delete it.
			return fault.Corrupt("its manifest lacks table %s", name)
		}
	}
	return nil
}

// VerifyBlocks reads every block of every table, since a scan does not say that it met a damaged one.
func VerifyBlocks(dir string) error {
	listed, err := listedTables(dir)
	for id := range listed {
		err = errors.Join(err, checkTable(table.NewFilename(id, dir), true))
	}
	return err
}

func checkTable(path string, readBlocks bool) (err error) {
	file, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return fault.Classify(err)
	}
	defer func() {
		err = errors.Join(err, z.Munmap(file.Data))
		err = errors.Join(err, file.Fd.Close())
	}()
	before := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(before)
	defer catchDamage(&err)

	if !tableIndexSound(file.Data) {
		return fault.Corrupt("wrong index checksum")
	}
	t, err := table.OpenTable(file, table.Options{BlockSize: 4 << 10, ChkMode: options.OnBlockRead})
	if err == nil && readBlocks {
		err = t.VerifyChecksum()
	}
	if err != nil {
		return fault.Classify(err)
	}
	return nil
}

// tableIndexSound checks the end of a table: its index and the index's checksum, each followed by its length.
// Like Badger, it panics at a damaged length.
func tableIndexSound(file []byte) bool {
	rest, encodedSum := cutLastPart(file)
	var sum pb.Checksum
	err := proto.Unmarshal(encodedSum, &sum)
	if err != nil || sum.Algo != pb.Checksum_CRC32C {
		return false
	}
	_, index := cutLastPart(rest)
	return y.VerifyChecksum(index, &sum) == nil
}

func cutLastPart(b []byte) (rest, part []byte) {
	end := len(b) - 4
	start := end - int(binary.BigEndian.Uint32(b[end:]))
	return b[:start], b[start:end]
}

func listedTables(dir string) (listed map[uint64]bool, err error) {
	defer catchDamage(&err)
	f, err := os.Open(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return nil, fault.Classify(err)
	}
	defer f.Close()
	manifest, _, err := badger.ReplayManifestFile(f, 0, badger.DefaultOptions(dir).WithLogger(nil))
	if err != nil {
		return nil, fault.Classify(err)
	}
	listed = map[uint64]bool{}
	for id := range manifest.Tables {
		listed[id] = true
	}
	return listed, nil
}

// Mend makes a closed store that Badger refuses fit to open. It removes the tables that are not usable.
func Mend(dir string) error {
	names, err := disk.ListDir(dir)
	if err != nil {
		return fault.Classify(err)
	}
	var usable []uint64
	for _, name := range names {
		path := filepath.Join(dir, name)
		id, isTable := table.ParseFileID(name)
		switch {
		case isTable:
			err = checkTable(path, false)
			if err == nil {
				usable = append(usable, id)
			} else if fault.Damage(err) {
				err = os.Remove(path)
			}
		case filepath.Ext(name) == valueLogExtension:
			err = mendLogHeader(path)
		}
		if err != nil {
			return err
		}
	}
	return writeManifest(dir, usable)
}

// manifestMagic is Badger's magic number and the version of its manifest.
const manifestMagic = "Bdgr\x00\x00\x00\x08"

func writeManifest(dir string, tables []uint64) error {
	var set pb.ManifestChangeSet
	for _, id := range tables {
		set.Changes = append(set.Changes, &pb.ManifestChange{Id: id, Op: pb.ManifestChange_CREATE})
	}
	changes, err := proto.Marshal(&set)
	if err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte(manifestMagic), uint32(len(changes)))
	header = binary.BigEndian.AppendUint32(header, checksum.Of(changes))
	return disk.Replace(filepath.Join(dir, badger.ManifestFilename), header, changes)
}
