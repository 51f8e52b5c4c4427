package engine

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestStoreThatCannotFlushStillCloses(t *testing.T) {
	dir, moved := filepath.Join(t.TempDir(), "store"), filepath.Join(t.TempDir(), "moved")
	s, err := openStore(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	var written txn
	written.put(cutKey, []byte("synced"))
	if err := s.write(&written); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(dir, moved); err != nil { // no table can be made now
		t.Fatal(err)
	}
	closed := make(chan error, 1)
	go func() { closed <- s.close() }()
	select {
	case err := <-closed:
		if err == nil {
			t.Fatal("a failed flush was not reported")
		}
	case <-time.After(30 * time.Second):
		t.Fatal("closing waits for a flush that cannot succeed")
	}

	if err := prepareUnclosed(moved); err != nil {
		t.Fatal(err)
	}
	if s, err = openStore(moved, false); err != nil {
		t.Fatal(err)
	}
	var got string
	if err := s.get(cutKey, func(body []byte) error { got = string(body); return nil }); err != nil || got != "synced" {
		t.Errorf("the synced write reads back as %q, %v", got, err)
	}
	if err := s.close(); err != nil {
		t.Fatal(err)
	}
}
