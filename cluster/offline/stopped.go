package offline

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// stopped is a data directory that an offline command has open.
type stopped struct {
	*engine.Engine
	dir      *directory.Directory
	metadata *meta.Metadata
	// metadataErr says that the metadata could be read only in part.
	metadataErr error
}

// openOffline keeps the engine quiet, since the commands report what it finds. Only serving a directory upgrades it.
func openOffline(dir string) (*engine.Engine, error) {
	return engine.Open(engine.Options{Dir: dir, KeepFormat: true, Logger: slog.New(slog.DiscardHandler)})
}

func withStopped(dir string, use func(*stopped) error) (err error) {
	if !engine.Exists(dir) {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("%w; name the node's directory with --data-dir", err)
		}
		return fmt.Errorf("%s is not a Brock data directory; name one with --data-dir", dir)
	}
	s := &stopped{metadata: meta.Empty()}
	s.Engine, err = openOffline(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	s.dir, err = directory.Load(s.Engine)
	if err != nil && !errors.Is(err, directory.ErrRecoveryUnfinished) {
		return fmt.Errorf("cannot use %s: %w", dir, err)
	}
	if log := s.fullest()[meta.MetadataLog]; log != nil {
		s.metadata, s.metadataErr = replayMetadata(log)
	}
	if errors.Is(s.metadataErr, problem.ErrNewerFormat) {
		return fmt.Errorf("cannot use %s: %w", dir, s.metadataErr)
	}
	return use(s)
}

// replayMetadata includes the entries that were not yet applied, which a lone voter would go on to commit.
func replayMetadata(log *engine.Log) (*meta.Metadata, error) {
	m := meta.Empty()
	restore := func(snapshot []byte) error {
		restored, err := meta.Parse(snapshot)
		if err == nil {
			m = restored
		}
		return err
	}
	var entryErr error
	apply := func(e engine.Entry) {
		if e.Membership || len(e.Data) == 0 || uint64(e.Index) <= m.Version {
			return
		}
		next, err := m.Apply(uint64(e.Index), e.Data)
		m = next
		entryErr = errors.Join(entryErr, err)
	}
	_, err := log.Replay(restore, apply)
	s := log.State()
	tail, tailErr := log.Entries(s.Applied+1, s.Last+1, 1<<62)
	for _, e := range tail {
		apply(e)
	}
	return m, errors.Join(err, tailErr, entryErr)
}

// fullest returns, for each log, the stored replica that has come furthest.
func (s *stopped) fullest() map[meta.LogName]*engine.Log {
	fullest := map[meta.LogName]*engine.Log{}
	for _, log := range s.Logs() {
		state := log.State()
		name := meta.LogName(state.Name)
		if other := fullest[name]; other == nil || state.Last >= other.State().Last {
			fullest[name] = log
		}
	}
	return fullest
}

// keepIndexesRising pads each lone internal log past every index that it is known to have had. Otherwise
// its next entries would be taken for ones that a checkpoint, or a partition, has already seen.
func (s *stopped) keepIndexesRising() error {
	for _, log := range s.Logs() {
		state := log.State()
		name := meta.LogName(state.Name)
		if !name.Internal() || !state.Alone() {
			continue
		}
		used, _ := log.Replay(func([]byte) error { return nil }, func(engine.Entry) {}) // its damage has been accepted
		if name != meta.MetadataLog {
			used = max(used, s.lastTransactionFrom(name))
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

// lastTransactionFrom returns the highest index that any partition here has taken from a service's log.
func (s *stopped) lastTransactionFrom(source meta.LogName) (last engine.Index) {
	for _, log := range s.Logs() {
		state := log.State()
		last = max(last, state.Mark(source.Source()))
	}
	return last
}
