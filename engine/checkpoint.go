package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

const checkpointsName = "checkpoints"

func (l *Log) checkpointPath() string {
	return filepath.Join(l.engine.dir, checkpointsName, strconv.FormatUint(uint64(l.id), 10))
}

// SaveCheckpoint durably stores an internal log's state machine as of an applied
// index. The entries up to it are then the compactor's. Calls must not overlap.
func (l *Log) SaveCheckpoint(index Index, snapshot []byte) error {
	e := l.engine
	// A checkpoint must never be ahead of the state record.
	if err := e.save(func(other *Log) bool { return other == l && l.saved.Applied < index }); err != nil {
		return err
	}
	content := binary.LittleEndian.AppendUint64(nil, uint64(index))
	content = append(content, snapshot...)
	l.checkpointMu.Lock()
	defer l.checkpointMu.Unlock()
	if err := l.writeCheckpoint(content); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	l.checkpoint = index
	return nil
}

// writeCheckpoint needs checkpointMu.
func (l *Log) writeCheckpoint(content []byte) error {
	e := l.engine
	if err := e.space.reserve(2 * int64(len(content))); err != nil {
		return err
	}
	if err := writeTwin(l.checkpointPath(), content); err != nil {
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

// SinceCheckpoint returns about how many bytes of applied entries follow the checkpoint.
func (l *Log) SinceCheckpoint() (bytes int64) {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	for _, x := range l.extents {
		bytes += x.storedBytes - x.storedThrough(l.checkpoint)
	}
	return bytes
}

// loadCheckpoint returns index 0 and no snapshot if the log's entries make up for a missing or damaged one.
func (l *Log) loadCheckpoint() (at Index, snapshot []byte, err error) {
	content, _, err := readTwin(l.checkpointPath())
	switch {
	case err == nil && len(content) >= 8:
		at, snapshot = Index(binary.LittleEndian.Uint64(content)), content[8:]
	case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrCorrupt):
		return 0, nil, unavailable(err)
	case l.State().needsCheckpoint:
		return 0, nil, corrupt("checkpoint %d is missing or unreadable", l.id)
	}
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	l.checkpoint = at
	return at, snapshot, nil
}

// Replay rebuilds an internal log's state machine: restore gets the checkpoint,
// if there is one, and apply each later entry up to the applied index. It goes
// on past damage, and reports it unless a repair has accepted it. It returns
// the last index that the machine has seen, which is above the applied index
// only if the log is Lost.
func (l *Log) Replay(restore func(snapshot []byte) error, apply func(Entry)) (Index, error) {
	at, snapshot, damage := l.loadCheckpoint()
	if damage != nil && !errors.Is(damage, ErrCorrupt) {
		return 0, damage
	}
	if snapshot != nil {
		if err := restore(snapshot); err != nil {
			return 0, fmt.Errorf("restore checkpoint %s: %w", l.checkpointPath(), err)
		}
	}
	s := l.State()
	for index := max(at+1, min(l.firstIndex(), s.Floor+1)); index <= s.Applied; index++ {
		// Between the checkpoint and the floor lies only what a repair has accepted.
		switch entry, err := l.entry(index, false); {
		case err == nil && !entry.Membership && len(entry.Data) > 0:
			apply(entry)
		case err != nil && !errors.Is(err, ErrCorrupt):
			return 0, err
		case err != nil && index > s.Floor:
			damage = err
		}
	}
	return max(at, s.Applied), l.noteDamage(damage)
}

// firstIndex returns the lowest index that the log still holds.
func (l *Log) firstIndex() Index {
	l.engine.mu.RLock()
	defer l.engine.mu.RUnlock()
	if len(l.extents) == 0 {
		return l.state.Applied + 1
	}
	return l.extents[0].firstIndex
}

func (e *Engine) removeOrphanCheckpoints() error {
	dir := filepath.Join(e.dir, checkpointsName)
	names, err := listDir(dir)
	for _, name := range names {
		if id, _ := strconv.ParseUint(name, 10, 64); e.logs[LogID(id)] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}
