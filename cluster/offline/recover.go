package offline

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// Recover makes a stopped node a cluster of one, and says what may be missing. Without confirm it only says so.
func Recover(dir string, confirm bool, out io.Writer) error {
	return withStopped(dir, func(s *stopped) error {
		if s.metadata.ClusterID == "" {
			return fmt.Errorf("%s holds no metadata; recover from another node's directory, or restore a backup", dir)
		}
		kept := s.fullest()
		s.reportGaps(kept, out)
		if !confirm {
			fmt.Fprintln(out, "Nothing was changed. If the other nodes are gone for good, run this again with --confirm.")
			return nil
		}
		if err := s.recover(kept); err != nil {
			return err
		}
		fmt.Fprintf(out, "Recovered, as a cluster of one with a new id. Old cursors are void, and the old nodes can rejoin only with empty directories.%s\n",
			replicationNotice(s.metadata))
		return nil
	})
}

func (s *stopped) reportGaps(kept map[meta.LogName]*engine.Log, out io.Writer) {
	fmt.Fprintf(out, "This is node %d of %d. Whatever the others acknowledged without it is missing: records, commits, topics and tokens.\n"+
		"Erasures may be missing too, and their records readable again, so repeat the recent ones.\n"+
		"New records may take the offsets of missing ones, so reset any group whose commit lies past its partition's end.\n",
		s.dir.Self(), len(s.metadata.Members))
	if s.metadataErr != nil {
		fmt.Fprintln(out, "  the metadata is damaged here, so topics may be missing")
	}
	for p := range s.metadata.Placements() {
		switch name, log := s.metadata.Describe(p.Log), kept[p.Log]; {
		case log == nil:
			fmt.Fprintf(out, "  %s: no copy here, so it starts again empty\n", name)
		case !p.Log.Internal():
			fmt.Fprintf(out, "  %s: anything from offset %d on may be missing\n", name, log.LastEnd())
		}
	}
}

func (s *stopped) recover(kept map[meta.LogName]*engine.Log) error {
	id := s.dir.Identity()
	id.Unfinished = directory.UnfinishedRecovery
	if err := s.dir.SetIdentity(id); err != nil {
		return err
	}
	m := s.metadata.Alone(meta.NewULID(time.Now()))
	for _, log := range s.Logs() {
		name := meta.LogName(log.State().Name)
		var err error
		if p, listed := m.Placement(name); listed && kept[name] == log {
			err = takeOver(log, p.Replicas[0])
		} else {
			err = s.Drop([]*engine.Log{log})
		}
		if err != nil {
			return fmt.Errorf("recover %s: %w", s.metadata.Describe(name), err)
		}
	}
	for _, p := range m.ServiceLogs() {
		if kept[p.Log] != nil {
			continue
		}
		if err := s.dir.InstallSnapshot(p, 1, nil, nil); err != nil {
			return err
		}
	}
	if err := errors.Join(s.Repair(engine.Report{}), s.keepIndexesRising(), s.SetLoss("")); err != nil {
		return err
	}
	return s.dir.BecomeFirstNode(m, kept[meta.MetadataLog])
}

// takeOver makes a stored log its own only voter. Its unapplied entries count as committed, since they may have been acknowledged.
func takeOver(log *engine.Log, id meta.ReplicaID) error {
	if err := log.Apply(log.State().Last, nil); err != nil {
		return err
	}
	return log.Reseat(uint64(id))
}
