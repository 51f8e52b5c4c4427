package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestStoreThatCannotFlushStillCloses(t *testing.T) {
	dir, moved := filepath.Join(t.TempDir(), "store"), filepath.Join(t.TempDir(), "moved")
	s, err := Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	var written Txn
	written.put(appliedKey, []byte("written"))
	if err := s.Write(&written); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(dir, moved); err != nil { // no table can be made now
		t.Fatal(err)
	}
	closed := make(chan error, 1)
	go func() { closed <- s.Close() }()
	select {
	case err := <-closed:
		if err == nil {
			t.Fatal("a failed flush was not reported")
		}
	case <-time.After(30 * time.Second):
		t.Fatal("closing waits for a flush that cannot succeed")
	}
}
