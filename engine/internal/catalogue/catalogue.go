// Package catalogue is the two files that say what a data directory holds: the catalogue, which
// lists the segments, and the commit mark, which says how far the active one was written.
package catalogue

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/brocklog/brock/engine/internal/disk"
	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/journal"
	"github.com/brocklog/brock/engine/internal/twin"
)

// FormatVersion is the version of the data directory that this code writes.
const FormatVersion = 2

// FileName is the catalogue's name in the data directory.
const FileName = "catalogue"

// Catalogue says which segments make up the logs. A segment that it does not list is garbage.
type Catalogue struct {
	Format int `json:"format"`
	// Identity is the caller's own record of which node this is.
	Identity json.RawMessage `json:"identity,omitempty"`
	// Loss, if set, tells what was found missing from the newest writes.
	Loss    string      `json:"loss,omitempty"`
	NextLog entry.LogID `json:"next_log"`
	// Segments are in the order of every log's entries.
	Segments []Listing `json:"segments"`
	// States holds each log's state record as it was when the active segment began.
	States map[entry.LogID][]byte `json:"states"`
}

// Phase is a stage in a segment's life.
type Phase string

const (
	// Active takes every log's writes. It is the last segment.
	Active Phase = "active"
	// Sealing is being closed and indexed. At most one segment is, and it comes just before the active one.
	Sealing Phase = "sealing"
	// Sealed is only read.
	Sealed Phase = "sealed"
)

// Listing is what the catalogue says of a segment.
type Listing struct {
	ID    uint64 `json:"id"`
	Phase Phase  `json:"phase"`
	// Seq is the last transaction that an unsealed segment is known to have synced.
	Seq uint64 `json:"seq,omitempty"`
	// Journal is set while the segment is unsealed, unless format 1 began it.
	Journal journal.Tag `json:"journal,omitempty"`
	// KeysCounted says that its keys have been counted against the older segments that they supersede.
	KeysCounted bool `json:"charged,omitempty"`
	// Superseded is, for each compacted log, the bytes that newer records have replaced.
	Superseded map[entry.LogID]int64 `json:"superseded,omitempty"`
	// Deleted says that a tombstone is among those newer records, so they must go in time, however few they are.
	Deleted bool `json:"deleted,omitempty"`
	// OnlyBookkeeping says that no entry of an internal log in it has to go in time. It counts only once the segment is sealed on disk.
	OnlyBookkeeping bool `json:"only_bookkeeping,omitempty"`
	// Exact says that its store holds no entry that Raft replaced, which neither a row nor an orphan would tell of.
	// It counts only once the segment is sealed on disk.
	Exact bool `json:"exact,omitempty"`
	// DeadSinceMs is when the compactor first saw data in it that should be gone.
	DeadSinceMs int64 `json:"dead_since_ms,omitempty"`
	// ReceiptsExpireMs is when its last receipt expires.
	ReceiptsExpireMs int64 `json:"receipts_expire_ms,omitempty"`
	// IndexLostBefore is set once its index is unreadable: any log below this number may have had entries in it.
	IndexLostBefore entry.LogID `json:"blind_before,omitempty"`
}

// IsSealed reports whether the segment's contents are final, and its index is in its file.
func (l *Listing) IsSealed() bool { return l.Phase == Sealed }

// IndexLost reports whether the segment's index could not be read at a start, so that what it holds is unknown.
func (l *Listing) IndexLost() bool { return l.IndexLostBefore > 0 }

// MayHide reports whether the segment's index is lost, and it may hold some of that log.
func (l *Listing) MayHide(log entry.LogID) bool { return log < l.IndexLostBefore }

// File is a directory's catalogue. Its caller lets one goroutine use it at a time.
type File struct {
	path  string
	space *disk.Space
	// format is the version that the next update writes.
	format int
	// contentBytes is the catalogue's size when it was last read or written.
	contentBytes int64
}

// NewFile touches nothing on disk.
func NewFile(dir string, space *disk.Space) *File {
	return &File{path: filepath.Join(dir, FileName), space: space, format: FormatVersion}
}

// Upgrade makes the next update say FormatVersion, whatever Load found. Older formats are part of it, so nothing else changes.
func (f *File) Upgrade() { f.format = FormatVersion }

// Outdated reports whether the next update says an older version than FormatVersion.
func (f *File) Outdated() bool { return f.format < FormatVersion }

// Load returns the catalogue, and whether both of its copies were whole. A new directory has an empty one.
func (f *File) Load(segmentsDir string) (c Catalogue, whole bool, err error) {
	content, whole, err := twin.Read(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		// A catalogue is written before any segment, so segments with none always mean damage.
		names, listErr := disk.ListDir(segmentsDir)
		if listErr != nil {
			return c, false, listErr
		}
		if len(names) == 0 {
			return Catalogue{NextLog: 1}, true, nil
		}
		err = fault.Corrupt("it has segments but no catalogue")
	}
	if fault.Damage(err) {
		return c, false, fmt.Errorf("%w; restore a backup into an empty directory, or empty this one if the node can rejoin a cluster", err)
	}
	if err != nil {
		return c, false, err
	}
	f.contentBytes = int64(len(content))
	c, err = parse(content)
	f.format = c.Format
	return c, whole, err
}

func parse(content []byte) (c Catalogue, err error) {
	// The version is read by itself, since a newer format may have changed any other field.
	var version struct{ Format int }
	err = json.Unmarshal(content, &version)
	if err == nil && version.Format > FormatVersion {
		return c, fmt.Errorf("it has format version %d, and this Brock reads up to %d; run a newer Brock", version.Format, FormatVersion)
	}
	if err := json.Unmarshal(content, &c); err != nil {
		return c, fault.Corrupt("catalogue (%v)", err)
	}
	return c, nil
}

// Update is a write of the catalogue that has its room and its descriptors.
type Update struct {
	file        *File
	replacement *disk.Replacement
}

// BeginUpdate does all that can fail temporarily, so that the caller can put off its change until then. Finish must follow it.
func (f *File) BeginUpdate() (Update, error) {
	// The file holds two copies, and the change may double them.
	if err := f.space.ReserveExactly(4*f.contentBytes + 64<<10); err != nil {
		return Update{}, err
	}
	replacement, err := disk.BeginReplacement(f.path)
	if err != nil {
		return Update{}, fmt.Errorf("write the catalogue: %w", err)
	}
	return Update{file: f, replacement: replacement}, nil
}

// Finish durably replaces the catalogue.
func (u Update) Finish(c Catalogue) error {
	c.Format = u.file.format
	content, err := json.Marshal(c)
	if err == nil {
		u.file.contentBytes = int64(len(content))
		err = u.replacement.Finish(twin.Parts(content)...)
	}
	if err != nil {
		return fmt.Errorf("write the catalogue: %w", err)
	}
	return nil
}
