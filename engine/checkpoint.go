package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/engine/internal/twin"
)

const (
	checkpointsName = "checkpoints"
	// checkpointIndexBytes is the size of the index that comes before the snapshot.
	checkpointIndexBytes = 8
)

func (l *Log) checkpointPath() string {
	return filepath.Join(l.engine.dir, checkpointsName, strconv.FormatUint(uint64(l.id), 10))
}

// SaveCheckpoint durably stores an internal log's state machine as of an applied
// index. The entries up to it are then the compactor's. Calls must not overlap.
func (l *Log) SaveCheckpoint(at Index, snapshot []byte) error {
	// A checkpoint must never be ahead of the state record.
	if err := l.saveStateThrough(at); err != nil {
		return err
	}
	content := binary.LittleEndian.AppendUint64(nil, uint64(at))
	content = append(content, snapshot...)
	l.checkpointMu.Lock()
	defer l.checkpointMu.Unlock()
	if err := l.writeCheckpoint(content); err != nil {
		return err
	}
	l.setCheckpoint(at)
	return nil
}

// saveStateThrough makes sure that the state on disk has applied that index.
func (l *Log) saveStateThrough(at Index) error {
	w := l.engine.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	// Committing an import's state would install it.
	if l.importing || l.saved.Applied >= at {
		return l.engine.Err()
	}
	_, err := w.commit([]Update{{Log: l}})
	return err
}

// writeCheckpoint needs checkpointMu.
func (l *Log) writeCheckpoint(content []byte) error {
	e := l.engine
	if err := e.space.Reserve(2 * int64(len(content))); err != nil {
		return err
	}
	if err := twin.Write(l.checkpointPath(), content); err != nil {
		return err
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if l.dropped {
		// The drop may have come too early to remove this file.
		_ = os.Remove(l.checkpointPath()) // the next start removes it otherwise
		return ErrDropped
	}
	return nil
}

func (l *Log) setCheckpoint(at Index) {
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	l.checkpoint = at
}

// SinceCheckpoint returns about how many bytes of applied entries follow the checkpoint.
func (l *Log) SinceCheckpoint() (bytes int64) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	for _, x := range l.extentsBackward() {
		if x.LastIndex <= l.checkpoint {
			break
		}
		bytes += x.StoredBytes - x.StoredThrough(l.checkpoint)
	}
	return bytes
}

// loadCheckpoint returns index 0 and no snapshot if the log's entries make up for a missing or damaged one.
func (l *Log) loadCheckpoint() (at Index, snapshot []byte, err error) {
	content, _, err := twin.Read(l.checkpointPath())
	gone := errors.Is(err, fs.ErrNotExist) || fault.Damage(err)
	switch {
	case err != nil && !gone:
		return 0, nil, fault.Unavailable(err)
	case len(content) >= checkpointIndexBytes:
		at = Index(binary.LittleEndian.Uint64(content))
		snapshot = content[checkpointIndexBytes:]
	case l.State().needsCheckpoint:
		return 0, nil, l.errCheckpointLost()
	}
	l.setCheckpoint(at)
	return at, snapshot, nil
}

func (l *Log) errCheckpointLost() error {
	return fault.Corrupt("checkpoint %d is missing or unreadable", l.id)
}

// Replay rebuilds an internal log's state machine: restore gets the checkpoint,
// if there is one, and apply each later entry up to the applied index. It goes
// on past damage, and reports it unless a repair has accepted it. It returns
// the last index that the machine has seen, which is above the applied index
// only if the log is Lost.
func (l *Log) Replay(restore func(snapshot []byte) error, apply func(Entry)) (Index, error) {
	checkpoint, snapshot, damage := l.loadCheckpoint()
	if damage != nil && !fault.Damage(damage) {
		return 0, damage
	}
	if snapshot != nil {
		if err := restore(snapshot); err != nil {
			return 0, fmt.Errorf("restore checkpoint %s: %w", l.checkpointPath(), err)
		}
	}
	s := l.State()
	first := max(checkpoint+1, min(l.firstIndex(), s.Floor+1))
	for at := first; at <= s.Applied; at++ {
		e, err := l.readEntry(at, allStored)
		switch {
		case fault.Damage(err):
			// Between the checkpoint and the floor lies only what a repair has accepted.
			if at > s.Floor {
				damage = err
			}
		case err != nil:
			return 0, err
		case !e.Membership && len(e.Data) > 0:
			apply(e)
		}
	}
	return max(checkpoint, s.Applied), l.noteDamage(damage)
}

// firstIndex returns the lowest index that the log still holds.
func (l *Log) firstIndex() Index {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if len(l.segments) == 0 {
		return l.state.Applied + 1
	}
	return l.extentAt(0).FirstIndex
}
