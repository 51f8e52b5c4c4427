package filesink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Destination is where files go. Paths in it have slashes.
type Destination interface {
	fmt.Stringer
	// check finds what would keep files from being written.
	check(ctx context.Context) error
	exists(ctx context.Context, path string) (bool, error)
	// put makes a file appear whole and durable, or not at all.
	put(ctx context.Context, sink, path string, write content) error
	// scratchDir is a local directory for the spool.
	scratchDir() string
	// removeLeftovers removes the temporary files of a sink that was killed.
	removeLeftovers(sink string) error
}

// ParseDestination reads a directory's path, or s3://bucket/prefix. It makes no request.
func ParseDestination(to string) (Destination, error) {
	if rest, ok := strings.CutPrefix(to, "s3://"); ok {
		return newBucket(rest)
	}
	if to == "" || strings.Contains(to, "://") {
		return nil, errors.New("give a directory, or s3://bucket/prefix")
	}
	path, err := filepath.Abs(to)
	return directory(path), err
}

type directory string

func (d directory) String() string     { return string(d) }
func (d directory) scratchDir() string { return string(d) }

func (d directory) check(context.Context) error { return makeDir(string(d)) }

func (d directory) exists(_ context.Context, path string) (bool, error) {
	path = filepath.Join(string(d), path)
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// Whoever wrote it may have been killed before it synced the name.
	return true, syncDir(filepath.Dir(path))
}

func (d directory) put(_ context.Context, sink, path string, write content) error {
	path = filepath.Join(string(d), path)
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	// The umask decides who may read the finished file.
	file, err := createTemporary(string(d), sink, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	err = os.Rename(file.Name(), path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("a newer copy of the sink has probably taken over: %w", err)
	}
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func (d directory) removeLeftovers(sink string) error {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), temporaryPrefix(sink)) {
			_ = os.Remove(filepath.Join(string(d), entry.Name())) // One that stays only takes room.
		}
	}
	return err
}

// temporaryPrefix starts with a dot, by which query engines know to pass a file over. No sink's name has a tilde.
func temporaryPrefix(sink string) string { return "." + sink + "~" }

func createTemporary(dir, sink string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, temporaryPrefix(sink)+rand.Text()+".tmp"), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
}

// makeDir makes a directory whose name outlasts a power cut.
func makeDir(path string) error {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	err := syncDir(filepath.Dir(path))
	if errors.Is(err, fs.ErrPermission) {
		return nil // The parent is someone else's, who made this directory for the sink.
	}
	return err
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
