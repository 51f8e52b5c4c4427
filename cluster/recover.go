package cluster

import (
	"errors"
	"fmt"
	"io"

	"github.com/brocklog/brock/engine"
)

var errRecoveryUnfinished = errors.New("its recovery was interrupted; run `brock cluster recover --confirm` again")

// Recover makes a stopped node a cluster of one, and says what may be missing. Without confirm it only says so.
func Recover(dir string, confirm bool, out io.Writer) error {
	return withStopped(dir, func(s *stopped) error {
		if s.metadata.ClusterID == "" {
			return fmt.Errorf("%s holds no metadata; recover from another node's directory, or restore a backup", dir)
		}
		kept := map[LogName]*engine.Log{}
		for _, log := range s.Logs() {
			state := log.State()
			if other := kept[LogName(state.Name)]; other == nil || state.Last >= other.State().Last {
				kept[LogName(state.Name)] = log
			}
		}
		s.reportGaps(kept, out)
		if !confirm {
			fmt.Fprintln(out, "Nothing was changed. If the other nodes are gone for good, run this again with --confirm.")
			return nil
		}
		if err := s.recover(kept); err != nil {
			return err
		}
		fmt.Fprintf(out, "Recovered, as a cluster of one with a new id. Old cursors are void, and the old nodes can rejoin only with empty directories.%s\n",
			s.metadata.replicationNotice())
		return nil
	})
}

func (s *stopped) reportGaps(kept map[LogName]*engine.Log, out io.Writer) {
	fmt.Fprintf(out, "This is node %d of %d. Whatever the others acknowledged without it is missing: records, commits, topics and tokens.\n"+
		"New records may take the offsets of missing ones, so reset any group whose commit lies past its partition's end.\n",
		s.identity.Node, len(s.metadata.Members))
	if s.metadataErr != nil {
		fmt.Fprintln(out, "  the metadata is damaged here, so topics may be missing")
	}
	for p := range s.metadata.placements() {
		switch name, log := s.metadata.describe(p.Log), kept[p.Log]; {
		case log == nil:
			fmt.Fprintf(out, "  %s: no copy here, so it starts again empty\n", name)
		case !p.Log.internal():
			fmt.Fprintf(out, "  %s: anything from offset %d on may be missing\n", name, log.LastEnd())
		}
	}
}

func (s *stopped) recover(kept map[LogName]*engine.Log) error {
	s.identity.Unfinished = "recover"
	if err := s.SetIdentity(toJSON(s.identity)); err != nil {
		return err
	}
	m := s.metadata.alone()
	for _, log := range s.Logs() {
		state := log.State()
		p, listed := m.placement(LogName(state.Name))
		var err error
		if !listed || kept[p.Log] != log {
			err = s.Drop([]*engine.Log{log})
		} else if err = log.Apply(state.Last, nil); err == nil { // they may have been acknowledged
			err = log.Reseat(uint64(p.Replicas[0]))
		}
		if err != nil {
			return fmt.Errorf("recover %s: %w", s.metadata.describe(LogName(state.Name)), err)
		}
	}
	for _, p := range m.Internal[1:] {
		if kept[p.Log] == nil {
			if err := installSnapshot(s.Engine, p, 1, nil, nil); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(s.Repair(engine.Report{}), s.keepIndexesRising(), s.SetLoss("")); err != nil {
		return err
	}
	return m.finishAlone(s.Engine, kept[metadataLog])
}
