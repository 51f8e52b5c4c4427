package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/brocklog/brock/engine/internal/catalogue"
	"github.com/brocklog/brock/engine/internal/twin"
)

var writeSample = flag.Bool("write-sample", false, "store a sample directory of the current format, if there is none")

func samplePath(version int) string { return fmt.Sprintf("testdata/format-%d.tar.gz", version) }

// TestEveryFormatStillOpens reads directories that each format's own code wrote. They must never be made again.
func TestEveryFormatStillOpens(t *testing.T) {
	if *writeSample {
		r := checkpointedAs(t, 4)
		threeLogs(r)
		pack(t, r.image(), samplePath(FormatVersion))
	}
	for version := 1; version <= FormatVersion; version++ {
		r := openRig(t, testOptions(unpack(t, samplePath(version))))
		r.catchUp()
		wantReplay(t, r.log(4), "abcde")
		wantThreeLogs(t, r, false)
		if at, found, err := r.log(3).Newest([]byte("a")); at != 4 || !found {
			t.Fatalf("format %d: Newest = %d, %v, %v", version, at, found, err)
		}
		r.pass(tombstoneRetention + 3*MaxDeadAge)
		wantThreeLogs(t, r, false)
	}
}

func TestOlderDirectoryIsUpgradedUnlessItsFormatIsKept(t *testing.T) {
	opts := testOptions(unpack(t, samplePath(1)))
	for _, c := range []struct {
		keep bool
		want int
	}{{true, 1}, {false, FormatVersion}, {true, FormatVersion}} {
		opts.KeepFormat = c.keep
		r := openRig(t, opts)
		content, _, err := twin.Read(filepath.Join(r.dir, catalogue.FileName))
		if want := fmt.Sprintf(`{"format":%d,`, c.want); err != nil || !bytes.HasPrefix(content, []byte(want)) {
			t.Fatalf("with KeepFormat %v the catalogue begins %.12s (%v), want %s", c.keep, content, err, want)
		}
		r.catchUp()
		wantThreeLogs(t, r, false)
		r.close()
	}
}

func pack(t *testing.T, dir, archive string) {
	f := must(os.OpenFile(archive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	zipped := gzip.NewWriter(f)
	w := tar.NewWriter(zipped)
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data := written(path)
		check(t, w.WriteHeader(&tar.Header{Name: must(filepath.Rel(dir, path)), Mode: 0o600, Size: int64(len(data))}))
		_, err = w.Write(data)
		return err
	}))
	check(t, errors.Join(w.Close(), zipped.Close(), f.Close()))
}

func unpack(t *testing.T, archive string) string {
	dir, f := t.TempDir(), must(os.Open(archive))
	defer f.Close()
	for in := tar.NewReader(must(gzip.NewReader(f))); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		check(t, err)
		path := filepath.Join(dir, header.Name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, must(io.ReadAll(in)), 0o600))
	}
}
