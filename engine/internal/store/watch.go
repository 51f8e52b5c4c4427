package store

import (
	"io"
	"os"
	"slices"
	"time"
)

// Two changes of a directory get different times only if they are this far apart.
const (
	coarseTimeGrain = 1100 * time.Millisecond
	fineTimeGrain   = 20 * time.Millisecond
)

// dirWatch notices the files that Badger adds to a store. Badger does not sync the
// directory for them, so a power cut could take a synced file's name. The store's writer owns it.
type dirWatch struct {
	dir string
	// handle stays open, so that a write that is already synced never fails for want of a descriptor.
	handle *os.File
	// names are synced, and in order. They are known to be all there is while the directory's time is settledAt.
	names     []string
	settledAt time.Time
}

func watchDir(dir string) (*dirWatch, error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	w := &dirWatch{dir: dir, handle: handle}
	if err := w.syncNewFiles(); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// syncNewFiles syncs the directory if its names have changed. Nearly always it costs one stat.
func (w *dirWatch) syncNewFiles() error {
	info, err := os.Stat(w.dir)
	if err != nil {
		return err
	}
	modified := info.ModTime()
	if modified.Equal(w.settledAt) {
		return nil
	}
	grain := coarseTimeGrain
	if modified.Nanosecond() != 0 {
		grain = fineTimeGrain
	}
	// Until a grain has passed, another file could come without changing the time.
	if time.Since(modified).Abs() > grain {
		w.settledAt = modified
	}

	if _, err := w.handle.Seek(0, io.SeekStart); err != nil {
		return err
	}
	names, err := w.handle.Readdirnames(0)
	if err != nil {
		return err
	}
	slices.Sort(names)
	if slices.Equal(names, w.names) {
		return nil
	}
	w.names = names
	adviseRandom(w.dir)
	return w.sync()
}

// sync and close do nothing for a nil watch.
func (w *dirWatch) sync() error {
	if w == nil {
		return nil
	}
	return w.handle.Sync()
}

func (w *dirWatch) close() {
	if w != nil {
		_ = w.handle.Close() // nothing is written through it
	}
}
