package rig

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const pageBytes = 4096

// Files lists the non-empty files of the node's data directory, the ballast aside.
func (n *Node) Files() []string {
	var paths []string
	_ = filepath.WalkDir(n.DataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "ballast" {
			return nil // a running node removes files under the walk
		}
		if info, err := entry.Info(); err == nil && info.Size() > 0 {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// WriteBackSome lets a random part of what is not yet synced reach the device: some files whole, and
// of others some of the last pages. A kernel may do that at any time before the power goes.
func (n *Node) WriteBackSome(random *rand.Rand) {
	for _, path := range n.Files() {
		f, err := os.Open(path)
		if err != nil {
			continue
		}
		if random.IntN(3) == 0 {
			_ = f.Sync()
		} else if data := extents(f); len(data) > 0 {
			end := data[len(data)-1].end
			for at := max(0, end-16*pageBytes); at < end; at += pageBytes {
				if random.IntN(2) == 0 {
					_ = unix.SyncFileRange(int(f.Fd()), at, pageBytes, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
				}
			}
		}
		_ = f.Close()
	}
}

// usedOffset picks a byte that was written: files are mostly holes and padding, where damage is idle.
func usedOffset(f *os.File, random *rand.Rand) (offset int64, value byte) {
	data := extents(f)
	b := []byte{0}
	for attempt := 0; attempt < 1000 && len(data) > 0 && b[0] == 0; attempt++ {
		e := data[random.IntN(len(data))]
		offset = e.start + random.Int64N(e.end-e.start)
		_, _ = f.ReadAt(b, offset)
	}
	return offset, b[0]
}

// Damage flips a used byte of a file, or truncates the file there, and returns the offset.
func Damage(path string, truncate bool, random *rand.Rand) (int64, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	offset, value := usedOffset(f, random)
	if truncate {
		err = f.Truncate(offset)
	} else {
		_, err = f.WriteAt([]byte{^value}, offset)
	}
	return offset, errors.Join(err, f.Sync(), f.Close())
}

// Segments lists the directories of the segments that the node's catalogue has in a phase: active,
// sealing or sealed. The oldest is first.
func (n *Node) Segments(phase string) []string {
	return slices.DeleteFunc(n.segmentDirs(), n.otherPhase(phase))
}

// Journals lists the journal of the active segment, and then that of the sealing one if there is one.
func (n *Node) Journals() (paths []string) {
	for _, dir := range slices.Concat(n.Segments("active"), n.Segments("sealing")) {
		paths = append(paths, filepath.Join(dir, "journal"))
	}
	return paths
}

func (n *Node) segmentDirs() []string {
	dirs, _ := filepath.Glob(filepath.Join(n.DataDir(), "segments", "*"))
	return dirs
}

var listing = regexp.MustCompile(`"id":(\d+),"phase":"(\w+)"`)

// otherPhase tests segment directories. One that the catalogue does not list has the phase "".
func (n *Node) otherPhase(phase string) func(dir string) bool {
	catalogue, _ := os.ReadFile(filepath.Join(n.DataDir(), "catalogue"))
	phases := map[string]string{}
	for _, match := range listing.FindAllSubmatch(catalogue, -1) {
		phases[string(match[1])] = string(match[2])
	}
	return func(dir string) bool { return phases[strings.TrimLeft(filepath.Base(dir), "0")] != phase }
}

// Rolling reports whether a segment is being sealed.
func (n *Node) Rolling() bool { return len(n.Segments("sealing")) > 0 }

// Rewriting reports whether a segment is being built or removed: one is unlisted, besides the spare.
func (n *Node) Rewriting() bool { return len(n.Segments("")) > 1 }

// LargestFile returns the file in dir that holds the most data.
func LargestFile(dir string) (path string) {
	entries, _ := os.ReadDir(dir)
	var most int64
	for _, entry := range entries {
		var stat unix.Stat_t
		if name := filepath.Join(dir, entry.Name()); unix.Stat(name, &stat) == nil && stat.Blocks > most {
			path, most = name, stat.Blocks
		}
	}
	return path
}
