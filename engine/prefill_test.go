package engine

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// Zeros are written only beyond our count of Badger's bytes, so that count must be exact, also after each log has been replaced.
func TestCountOfLoggedBytesIsExact(t *testing.T) {
	dir := t.TempDir()
	s, err := openStore(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	random := rand.New(rand.NewPCG(1, 0))
	for index := Index(1); s.values.name <= "000001.vlog" || s.ahead.name <= "00001.mem"; {
		var tx txn
		for range 1 + random.IntN(400) {
			size := random.IntN(1 << []int{3, 10, 10, 10, 10, 10, 15}[random.IntN(7)])
			tx.putEntry(1, Entry{Index: index, Data: bytes.Repeat([]byte{1}, size)})
			index++
		}
		if err := s.write(&tx); err != nil {
			t.Fatal(err)
		}
	}
	for _, log := range []openLog{s.values, s.ahead} {
		b, err := os.ReadFile(filepath.Join(dir, log.name))
		if end := int64(len(bytes.TrimRight(b, "\x00"))); err != nil || end != log.written {
			t.Errorf("%s ends at %d (%v), and the count is %d", log.name, end, err, log.written)
		}
	}
}

func TestValueLogIsSyncedWheneverItIsWritten(t *testing.T) {
	dir := t.TempDir()
	s, err := openStore(dir, false)
	if err != nil || s.syncValues == nil {
		t.Fatalf("this Badger has no switch for it, or %v", err)
	}
	defer s.close()
	for size := inlineBytes - entryHeaderBytes - 2; size < inlineBytes-entryHeaderBytes+2; size++ {
		var tx txn
		tx.putEntry(1, Entry{Index: Index(size), Data: bytes.Repeat([]byte{1}, size)})
		if err := s.write(&tx); err != nil {
			t.Fatal(err)
		}
		b, err := os.ReadFile(filepath.Join(dir, s.values.name))
		if written := bytes.Contains(b[:1<<16], bytes.Repeat([]byte{1}, size)); err != nil || written != *s.syncValues {
			t.Errorf("an entry of %d bytes: in the value log %v, synced %v (%v)", size, written, *s.syncValues, err)
		}
	}
}
