package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/engine/internal/segment"
	"github.com/brocklog/brock/engine/internal/twin"
)

func wantRefusal(t *testing.T, dir, reason string) {
	t.Helper()
	e, err := Open(testOptions(dir))
	if err == nil {
		e.Close()
	}
	if err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), dir) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("Open = %v; want one line that names the directory and says %q", err, reason)
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	r := newRig(t)
	wantRefusal(t, r.dir, "another Brock is using it")
	r.fill(r.create(1, Plain), 1, 1, 0)
	check(t, r.Close())
	r.reopen()
	wantNumbered(t, r.log(1), 0, 1)
}

func TestUnusableDirectoryIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	wantRefusal(t, file, "not a directory")
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	unknown := filepath.Join(dir, segment.DirName, "0000000007")
	check(t, os.MkdirAll(unknown, 0o700))
	check(t, twin.Write(filepath.Join(dir, catalogue.FileName), []byte(`{"format":3,"segments":"something new"}`)))
	wantRefusal(t, dir, "it has format version 3, and this Brock reads up to 2; run a newer Brock")
	must(os.Stat(unknown))
}

func TestCatalogueOutlivesOneDamagedCopy(t *testing.T) {
	for name, harm := range map[string]func(path string, size int64){
		"first":  func(path string, _ int64) { flipByte(t, path, 30) },
		"length": func(path string, _ int64) { flipByte(t, path, 6) },
		"second": func(path string, size int64) { flipByte(t, path, size-30) },
		"cut":    func(path string, size int64) { check(t, os.Truncate(path, size*3/4)) },
	} {
		r := threeSegments(t)
		check(t, r.SetIdentity([]byte(`{"node":3}`)))
		r.close()
		path := filepath.Join(r.opts.Dir, catalogue.FileName)
		harm(path, must(os.Stat(path)).Size())
		r.open()
		wantNumbered(t, r.log(1), 0, 600)
		if _, whole, _ := twin.Read(path); !whole || len(must(r.Verify()).Mended) != 1 || string(r.Identity()) != `{"node":3}` {
			t.Errorf("%s: whole again: %v; identity %s", name, whole, r.Identity())
		}
	}
}

func TestUnusableCatalogueCostsNoSegment(t *testing.T) {
	r := threeSegments(t)
	dir, path := r.dir, filepath.Join(r.dir, catalogue.FileName)
	older := must(os.ReadFile(path))
	r.close()
	newest := must(os.ReadFile(path))

	check(t, os.WriteFile(path, older, 0o600))
	wantRefusal(t, dir, "older than its segments")
	check(t, os.Truncate(path, 20))
	wantRefusal(t, dir, "restore a backup")
	check(t, os.Remove(path))
	wantRefusal(t, dir, "segments but no catalogue")

	check(t, os.WriteFile(path, newest, 0o600))
	r.open()
	wantNumbered(t, r.log(1), 0, 600)
}

func TestStoppedDirectoryNeedsNeitherMarkNorEmptySegment(t *testing.T) {
	for _, name := range []string{catalogue.MarkName, "the newest segment"} {
		r := threeSegments(t)
		e := r.Engine
		r.close()
		path := e.writer.active.Dir
		if name == catalogue.MarkName {
			path = filepath.Join(e.dir, name)
		}
		check(t, os.RemoveAll(path))
		r.open()
		wantNumbered(t, r.log(1), 0, 600)
		r.wantSound()
	}
}

func TestFailedWriteEndsAllWriting(t *testing.T) {
	r := newRig(t)
	l := r.create(1, Plain)
	r.fill(l, 1, 2, 0)
	breakFile(t, filepath.Join(r.writer.active.Dir, journal.FileName))
	for range 2 {
		if _, err := r.Commit([]Update{{Log: l, Entries: batches(3, 1, 2, 1, 0)}}); err == nil || r.Err() == nil {
			t.Fatalf("Commit = %v, Err = %v", err, r.Err())
		}
	}
	wantNumbered(t, l, 0, 2)
	r.reopen()
	wantNumbered(t, r.log(1), 0, 2)
	r.wantSound()
}

// breakFile makes writes fail on the descriptor that the process has for a file, by putting one for reading in its place.
func breakFile(t *testing.T, path string) {
	readOnly := must(os.Open(path))
	defer readOnly.Close()
	var want, got unix.Stat_t
	check(t, unix.Stat(path, &want))
	for fd := range 1 << 12 {
		if unix.Fstat(fd, &got) == nil && got.Dev == want.Dev && got.Ino == want.Ino && fd != int(readOnly.Fd()) {
			check(t, unix.Dup2(int(readOnly.Fd()), fd))
			return
		}
	}
	t.Fatalf("%s is not open", path)
}
