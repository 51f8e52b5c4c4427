package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// stopped is a data directory that an offline command has open.
type stopped struct {
	*engine.Engine
	identity identity
	metadata *Metadata
	// metadataErr says that the metadata could be read only in part.
	metadataErr error
}

// openOffline keeps the engine quiet, since the commands report what it finds.
func openOffline(dir string) (*engine.Engine, error) {
	return engine.Open(engine.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
}

func withStopped(dir string, use func(*stopped) error) (err error) {
	if !engine.Exists(dir) {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("%w; name the node's directory with --data-dir", err)
		}
		return fmt.Errorf("%s is not a Brock data directory; name one with --data-dir", dir)
	}
	s := &stopped{metadata: newMetadata(contents{})}
	if s.Engine, err = openOffline(dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if s.identity, err = readIdentity(s.Engine); err != nil && !errors.Is(err, errRecoveryUnfinished) {
		return fmt.Errorf("cannot use %s: %w", dir, err)
	}
	if log := s.best(metadataLog); log != nil {
		s.metadata, s.metadataErr = replayMetadata(log)
	}
	if errors.Is(s.metadataErr, problem.ErrNewerFormat) {
		return fmt.Errorf("cannot use %s: %w", dir, s.metadataErr)
	}
	return use(s)
}

// replayMetadata includes the entries that were not yet applied, which a lone voter would go on to commit.
func replayMetadata(log *engine.Log) (*Metadata, error) {
	machine := &metadataMachine{newMetadata(contents{})}
	var entryErr error
	apply := func(e engine.Entry) {
		if e.Membership || len(e.Data) == 0 || uint64(e.Index) <= machine.now.Version {
			return
		}
		if bad, ok := machine.Apply(uint64(e.Index), e.Data).(Undecodable); ok {
			entryErr = errors.Join(entryErr, bad.Err)
		}
	}
	_, err := log.Replay(machine.Restore, apply)
	s := log.State()
	tail, tailErr := log.Entries(s.Applied+1, s.Last+1, 1<<62)
	for _, e := range tail {
		apply(e)
	}
	return machine.now, errors.Join(err, tailErr, entryErr)
}

// best returns the fullest stored replica of a log, or nil.
func (s *stopped) best(name LogName) (best *engine.Log) {
	for _, log := range s.Logs() {
		if state := log.State(); LogName(state.Name) == name && (best == nil || state.Last >= best.State().Last) {
			best = log
		}
	}
	return best
}

// keepIndexesRising pads each lone internal log past every index that it is known to have had. Otherwise
// its next entries would be taken for ones that a checkpoint, or a partition, has already seen.
func (s *stopped) keepIndexesRising() error {
	var marks [GroupLogs]engine.Index
	for _, log := range s.Logs() {
		state := log.State()
		for slot := range marks {
			marks[slot] = max(marks[slot], state.Mark(slot+1))
		}
	}
	for _, log := range s.Logs() {
		state := log.State()
		name := LogName(state.Name)
		if !name.internal() || !state.Alone() {
			continue
		}
		used, _ := log.Replay(func([]byte) error { return nil }, func(engine.Entry) {}) // its damage has been accepted
		if name != metadataLog {
			used = max(used, marks[name-firstGroupLog])
		}
		var padding []engine.Entry
		for index := state.Last + 1; index <= used; index++ {
			padding = append(padding, engine.Entry{Index: index, Term: state.Term})
		}
		for some := range slices.Chunk(padding, 10_000) {
			if _, err := s.Commit([]engine.Update{{Log: log, Entries: some}}); err != nil {
				return err
			}
		}
	}
	return nil
}
