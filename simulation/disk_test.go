package simulation

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const usualSyncTime = time.Millisecond

// disk decides how long a process waits between sending what may precede a commit and writing that commit.
// A crash meanwhile loses the commit.
type disk struct {
	mu       sync.Mutex
	syncTime time.Duration
	// gate is nil unless syncs are held.
	gate *gate
}

// gate is reached when a sync begins to wait for it to open.
type gate struct{ reached, open chan struct{} }

func (d *disk) beforeSync() {
	d.mu.Lock()
	syncTime, gate := d.syncTime, d.gate
	d.mu.Unlock()
	if gate != nil {
		close(gate.reached)
		<-gate.open
	}
	time.Sleep(syncTime)
}

func (d *disk) setSyncTime(syncTime time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.syncTime = syncTime
}

// hold makes the next sync wait for release. One that is already waiting goes through.
func (d *disk) hold() { d.replaceGate(&gate{make(chan struct{}), make(chan struct{})}) }

// awaitHeld returns at the instant that a sync begins to wait.
func (d *disk) awaitHeld() error {
	select {
	case <-d.gate.reached:
		return nil
	case <-time.After(failoverLimit):
		return errors.New("the node began no sync")
	}
}

func (d *disk) release() { d.replaceGate(nil) }

func (d *disk) replaceGate(gate *gate) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.gate != nil {
		close(d.gate.open)
	}
	d.gate = gate
}

// scratchDir is in memory if there is room, since a real sync takes real time and shows nothing here.
func scratchDir(t *testing.T) string {
	const shared, roomBytes = "/dev/shm", 2 << 30
	var stat unix.Statfs_t
	if unix.Statfs(shared, &stat) != nil || int64(stat.Bavail)*int64(stat.Bsize) < roomBytes { //nolint:unconvert // the types differ between systems
		return t.TempDir()
	}
	dir, err := os.MkdirTemp(shared, "brock-simulation-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// copyData copies a data directory as it is at this moment, which is what kill -9 would leave of it.
func copyData(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, path), 0o700)
		case path == "ballast": // large, and nothing reads it
			return os.Link(filepath.Join(from, path), filepath.Join(to, path))
		}
		return copySparse(filepath.Join(from, path), filepath.Join(to, path))
	})
}

// copySparse leaves out the holes, which are nearly all of Badger's open logs.
func copySparse(fromPath, toPath string) error {
	from, err := os.Open(fromPath)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(toPath)
	if err != nil {
		return err
	}
	defer to.Close()
	size, err := from.Seek(0, io.SeekEnd)
	for end := int64(0); err == nil; {
		var start int64
		start, err = from.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return to.Truncate(size)
		}
		if err == nil {
			end, err = from.Seek(start, unix.SEEK_HOLE)
		}
		if err == nil {
			_, err = io.Copy(io.NewOffsetWriter(to, start), io.NewSectionReader(from, start, end-start))
		}
	}
	return err
}
