package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAllocateDoesNotTrustTheFileSystem(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	// As on ZFS, the call succeeds and reserves nothing.
	if err := allocate(f, 1<<20, (*os.File).Truncate); err != nil {
		t.Fatal(err)
	}
	if got := AllocatedBytes(f.Name()); got < 1<<20 {
		t.Errorf("%d bytes are allocated", got)
	}
}
