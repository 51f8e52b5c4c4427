package cli

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/brocklog/brock/internal/brocktest"
)

func (s shell) hasFiles(want ...string) {
	s.t.Helper()
	entries, err := os.ReadDir(s.dir)
	if got := each(entries, os.DirEntry.Name); err != nil || !slices.Equal(got, want) {
		s.t.Errorf("the directory has %q (%v), want %q", got, err, want)
	}
}

func TestBackupRestores(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe(counting(0, 1000), "produce t").ends(0)
	s.ok("consume t --group g --limit 400")
	s.ok("backup b", "Saved")
	s.run("backup b").ends(exitConflict, "--force")
	s.ok("backup b --force --json", `"size_bytes"`)
	s.hasFiles("b")
	if info, err := os.Stat(filepath.Join(s.dir, "b")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the archive: %v, %v", info, err)
	}
	s.pipe(s.ok("backup -"), "restore - --data-dir piped").ends(0)

	s.ok("restore b --data-dir restored")
	restored := brocktest.StartOn(t, filepath.Join(s.dir, "restored"))
	s.with("BROCK_URL="+restored.URL()).prints("consume t --group g --format lines", counting(400, 1000))
}

func TestFailedBackupLeavesNoFile(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe(counting(0, 20_000), "produce t").ends(0)
	s.file("old", "an older backup")
	through := func(change func(io.Reader) io.Reader) shell {
		return s.with("BROCK_URL=" + s.server.Proxy(func(resp *http.Response) bool {
			resp.Body = struct {
				io.Reader
				io.Closer
			}{change(resp.Body), resp.Body}
			resp.ContentLength = -1
			resp.Header.Del("Content-Length")
			return false
		}))
	}
	const part = 20_000
	for _, change := range []func(io.Reader) io.Reader{
		func(r io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(r, part), iotest.ErrReader(io.ErrUnexpectedEOF))
		},
		// A proxy that speaks HTTP/1.0 to the server passes a broken answer on as a whole one.
		func(r io.Reader) io.Reader { return io.LimitReader(r, part) },
		func(r io.Reader) io.Reader {
			whole, _ := io.ReadAll(r)
			whole[part] ^= 1
			return bytes.NewReader(whole)
		},
		func(io.Reader) io.Reader { return strings.NewReader("") },
		func(io.Reader) io.Reader { return strings.NewReader("<html>Please sign in</html>") },
	} {
		cut := through(change)
		cut.run("backup new").ends(exitUnavailable, "nothing was saved")
		cut.run("backup old --force").ends(exitUnavailable)
		cut.run("backup -").ends(exitUnavailable, "of no use")
	}

	silence, end := io.Pipe()
	defer end.Close()
	stuck := through(func(r io.Reader) io.Reader { return io.MultiReader(io.LimitReader(r, part), silence) }).run("backup new")
	eventually(t, "a part is written", func() bool {
		found, _ := filepath.Glob(filepath.Join(s.dir, ".*.partial"))
		return len(found) > 0
	})
	interrupt(stuck).ends(exitInterrupted)

	s.hasFiles("old")
	if old, _ := os.ReadFile(filepath.Join(s.dir, "old")); string(old) != "an older backup" {
		t.Errorf("the older file now holds %.40q", old)
	}
}
