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
	if err := e.space.reserve(2 * int64(len(snapshot))); err != nil {
		return err
	}
	content := append(binary.LittleEndian.AppendUint64(nil, uint64(index)), snapshot...)
	if err := writeTwin(l.checkpointPath(), content); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	l.checkpoint = index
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

// Replay rebuilds an internal log's state machine: restore gets the checkpoint,
// if there is one, and apply each later entry up to the applied index. It goes
// on past damage, and reports it unless a repair has accepted it. It returns
// the last index that the machine has seen.
func (l *Log) Replay(restore func(snapshot []byte) error, apply func(Entry)) (Index, error) {
	s := l.State()
	var at Index
	var damage error
	content, _, err := readTwin(l.checkpointPath())
	switch {
	case err == nil && len(content) >= 8:
		at = Index(binary.LittleEndian.Uint64(content))
		if err := restore(content[8:]); err != nil {
			return 0, fmt.Errorf("restore checkpoint %s: %w", l.checkpointPath(), err)
		}
	case errors.Is(err, fs.ErrNotExist) && s.Floor == 0:
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, ErrCorrupt):
		damage = corrupt("checkpoint %d is unreadable", l.id)
	default:
		return 0, err
	}
	l.engine.mu.Lock()
	l.checkpoint = at
	l.engine.mu.Unlock()
	for index := at + 1; index <= s.Applied; index++ {
		accepted := index <= s.Floor
		wasDamaged := l.Damaged()
		switch entry, err := l.entry(index, false); {
		case err == nil && !entry.Membership && len(entry.Data) > 0:
			apply(entry)
		case errors.Is(err, ErrCorrupt) && accepted:
			l.damaged.Store(wasDamaged)
		case errors.Is(err, ErrCorrupt):
			damage = err
		case err != nil:
			return 0, err
		}
	}
	return max(at, s.Applied), l.noted(damage)
}

func (e *Engine) removeStrayCheckpoints() error {
	dir := filepath.Join(e.dir, checkpointsName)
	names, err := listDir(dir)
	for _, name := range names {
		if id, _ := strconv.ParseUint(name, 10, 64); e.logs[LogID(id)] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}
