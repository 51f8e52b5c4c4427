package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/brocklog/brock/engine/internal/entry"
)

// Zeros are written only beyond our count of Badger's bytes, so that count must be exact, also after each log has been replaced.
func TestCountOfLoggedBytesIsExact(t *testing.T) {
	dir := t.TempDir()
	s, err := Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	random := rand.New(rand.NewPCG(1, 0))
	for index := entry.Index(1); s.valueLog.name <= "000001.vlog" || s.writeAheadLog.name <= "00001.mem"; {
		var tx Txn
		for range 1 + random.IntN(400) {
			size := random.IntN(1 << []int{3, 10, 10, 10, 10, 10, 15}[random.IntN(7)])
			tx.PutEntry(1, entry.Entry{Index: index, Data: bytes.Repeat([]byte{1}, size)})
			index++
		}
		if err := s.Write(&tx); err != nil {
			t.Fatal(err)
		}
	}
	for _, log := range []openLog{s.valueLog, s.writeAheadLog} {
		b, err := os.ReadFile(filepath.Join(dir, log.name))
		if end := int64(len(bytes.TrimRight(b, "\x00"))); err != nil || end != log.written {
			t.Errorf("%s ends at %d (%v), and the count is %d", log.name, end, err, log.written)
		}
	}
}

func TestValueLogIsSyncedWheneverItIsWritten(t *testing.T) {
	dir := t.TempDir()
	s, err := Create(dir)
	if err != nil || s.syncValues == nil {
		t.Fatalf("this Badger has no switch for it, or %v", err)
	}
	defer s.Close()
	for size := inlineBytes - entry.HeaderBytes - 2; size < inlineBytes-entry.HeaderBytes+2; size++ {
		var tx Txn
		tx.PutEntry(1, entry.Entry{Index: entry.Index(size), Data: bytes.Repeat([]byte{1}, size)})
		if err := s.Write(&tx); err != nil {
			t.Fatal(err)
		}
		b, err := os.ReadFile(filepath.Join(dir, s.valueLog.name))
		if written := bytes.Contains(b[:1<<16], bytes.Repeat([]byte{1}, size)); err != nil || written != *s.syncValues {
			t.Errorf("an entry of %d bytes: in the value log %v, synced %v (%v)", size, written, *s.syncValues, err)
		}
	}
}
