package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/fault"
)

// checkTables opens a store's tables before Badger does, because Badger ends the process at a table's damaged index.
// It lets an unclosed store have a table that its manifest lacks. A crash cut that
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

func checkTable(path string, readBlocks bool) error {
	t, err := openTable(path)
	if err != nil {
		return err
	}
	data := mapping(t.Data)
	if readBlocks {
		data.advise(unix.MADV_NORMAL)
		err = catchingDamage(func() error {
			if err := t.VerifyChecksum(); err != nil {
				return fault.Classify(err)
			}
			return nil
		})
	}
	return errors.Join(err, data.unmap())
}

// openTable returns a table that holds no descriptor. The caller unmaps its Data, and must not call its DecrRef, which deletes the file.
func openTable(path string) (t *table.Table, err error) {
	file, data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = catchingDamage(func() (err error) {
		if !tableIndexSound(data) {
			return fault.Corrupt("wrong index checksum")
		}
		t, err = table.OpenTable(&z.MmapFile{Data: data, Fd: file}, table.Options{BlockSize: 4 << 10, ChkMode: options.OnBlockRead})
		if err != nil {
			return fault.Classify(err)
		}
		return nil
	})
	if err != nil {
		_ = data.unmap() // the reason to report is err
		return nil, err
	}
	return t, nil
}

// tableIndexSound checks the end of a table: its index and the index's checksum, each followed by its length.
// Like Badger, it panics at a damaged length.
func tableIndexSound(file mapping) bool {
	rest, encodedSum := cutLastPart(file)
	var sum pb.Checksum
	err := proto.Unmarshal(encodedSum, &sum)
	if err != nil || sum.Algo != pb.Checksum_CRC32C {
		return false
	}
	blocks, index := cutLastPart(rest)
	file.fetch(len(blocks), len(file))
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
