package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
)

// FormatVersion is the version of the data directory that this code writes.
const FormatVersion = 1

const catalogueName = "catalogue"

// catalogue is the one file that says which segments make up the logs.
type catalogue struct {
	Format int `json:"format"`
	// Identity is the caller's own record of which node this is.
	Identity json.RawMessage `json:"identity,omitempty"`
	// Loss, if set, tells what was found missing from the newest writes.
	Loss    string `json:"loss,omitempty"`
	NextLog LogID  `json:"next_log"`
	// Segments are in the order of every log's entries.
	Segments []listing `json:"segments"`
	// States holds each log's state as it was when the active segment began.
	States map[LogID][]byte `json:"states"`
}

type phase string

const (
	phaseActive  phase = "active"
	phaseSealing phase = "sealing"
	phaseSealed  phase = "sealed"
)

// listing is what the catalogue says of a segment.
type listing struct {
	ID    uint64 `json:"id"`
	Phase phase  `json:"phase"`
	// Seq is the last transaction that the store is known to hold.
	Seq uint64 `json:"seq,omitempty"`
	// KeysCounted says that its keys have been counted against the older segments that they supersede.
	KeysCounted bool `json:"charged,omitempty"`
	// Superseded is, for each compacted log, the bytes that newer records have replaced.
	Superseded map[LogID]int64 `json:"superseded,omitempty"`
	// Deleted says that a tombstone is among those newer records, so they must go in time, however few they are.
	Deleted     bool  `json:"deleted,omitempty"`
	DeadSinceMs int64 `json:"dead_since_ms,omitempty"`
	// ReceiptsExpireMs is when its last receipt expires.
	ReceiptsExpireMs int64 `json:"receipts_expire_ms,omitempty"`
	// IndexLostBefore is set once its index is unreadable: any log below this number may have had entries in it.
	IndexLostBefore LogID `json:"blind_before,omitempty"`
}

func (e *Engine) loadCatalogue() (c catalogue, whole bool, err error) {
	content, whole, err := readTwin(filepath.Join(e.dir, catalogueName))
	if errors.Is(err, fs.ErrNotExist) {
		names, listErr := listDir(filepath.Join(e.dir, segmentsName))
		if listErr != nil {
			return c, false, listErr
		}
		if len(names) == 0 {
			return catalogue{NextLog: 1}, true, nil
		}
		err = corrupt("it has segments but no catalogue")
	}
	if errors.Is(err, ErrCorrupt) {
		return c, false, fmt.Errorf("%w; restore a backup into an empty directory, or empty this one if the node can rejoin a cluster", err)
	} else if err != nil {
		return c, false, err
	}
	e.catalogueBytes = int64(len(content))
	var version struct{ Format int }
	if err := json.Unmarshal(content, &version); err == nil && version.Format > FormatVersion {
		return c, false, fmt.Errorf("it has format version %d, and this Brock reads up to %d; run a newer Brock",
			version.Format, FormatVersion)
	}
	if err := json.Unmarshal(content, &c); err != nil {
		return c, false, corrupt("catalogue (%v)", err)
	}
	return c, whole, nil
}

// updateCatalogue makes a change in memory, under the lock, and then makes the catalogue say so.
// After a Temporary failure the change was not made. Any other is final, because memory is then ahead of the disk.
func (e *Engine) updateCatalogue(change func()) error {
	e.catalogueMu.Lock()
	defer e.catalogueMu.Unlock()
	if err := e.Err(); err != nil {
		return err
	}
	// The file holds two copies, and the change may have doubled them.
	if err := e.space.reserveExactly(4*e.catalogueBytes + 64<<10); err != nil {
		return err
	}
	file, err := beginReplacement(filepath.Join(e.dir, catalogueName))
	if err != nil {
		return fmt.Errorf("write the catalogue: %w", err)
	}
	e.mu.Lock()
	change()
	c := catalogue{Format: FormatVersion, Identity: e.identity, Loss: e.loss, NextLog: e.nextLog, States: e.base}
	for _, s := range e.segments {
		item := s.listing
		item.Superseded = maps.Clone(item.Superseded)
		c.Segments = append(c.Segments, item)
	}
	e.generation++
	e.mu.Unlock()
	content, err := json.Marshal(c)
	if err == nil {
		e.catalogueBytes = int64(len(content))
		err = file.finish(twinParts(content)...)
	}
	if err != nil {
		return e.fail(fmt.Errorf("write the catalogue: %w", err))
	}
	e.step("catalogue written")
	return nil
}

// Identity returns what SetIdentity stored, or nil.
func (e *Engine) Identity() []byte {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.identity
}

// SetIdentity durably stores a JSON document that says which node this is.
func (e *Engine) SetIdentity(identity []byte) error {
	return e.updateCatalogue(func() { e.identity = identity })
}

// Loss tells what is missing from the newest writes, or is empty if nothing is.
func (e *Engine) Loss() string {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.loss
}

// SetLoss durably sets or clears Loss.
func (e *Engine) SetLoss(loss string) error { return e.updateCatalogue(func() { e.loss = loss }) }
