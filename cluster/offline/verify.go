package offline

import (
	"errors"
	"fmt"
	"io"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// Verify checks a stopped node's directory and reports to out. It returns an error if damage remains.
// With repair it accepts the loss, so that the node takes writes again.
func Verify(dir string, repair bool, out io.Writer) error {
	return withStopped(dir, func(s *stopped) error {
		report, err := s.Verify()
		if err != nil {
			return err
		}
		if s.metadataErr != nil {
			report.Damage = append(report.Damage, engine.Damage{Log: s.fullest()[meta.MetadataLog], Cause: "topics and tokens may be missing: " + s.metadataErr.Error()})
		}
		fmt.Fprintf(out, "Checked %d entries in %d segments.\n", report.Entries, report.Segments)
		for _, finding := range report.Mended {
			fmt.Fprintln(out, "Found while opening:", finding)
		}
		for _, d := range report.Damage {
			fmt.Fprintln(out, "Damaged:", s.describeDamage(d))
		}
		switch clustered := len(s.metadata.Members) > 1; {
		case len(report.Damage) == 0:
			fmt.Fprintln(out, "Nothing is damaged.")
			return nil
		case repair:
			return s.repair(report, clustered, out)
		case clustered:
			return errors.New("the directory is damaged; started in its cluster, the node replaces whatever has another copy, and --repair accepts the loss of the rest")
		}
		return errors.New("the directory is damaged; restore a backup, or copy the directory aside and accept the loss above with --repair")
	})
}

func (s *stopped) describeDamage(d engine.Damage) string {
	if d.Log == nil {
		return d.Cause
	}
	name := s.metadata.Describe(meta.LogName(d.Log.State().Name))
	if d.From == d.To {
		return fmt.Sprintf("%s, %s", name, d.Cause)
	}
	return fmt.Sprintf("%s, offsets %d to %d, %s", name, d.From, d.To-1, d.Cause)
}

func (s *stopped) repair(report engine.Report, clustered bool, out io.Writer) error {
	if s.metadata.ClusterID == "" && !clustered {
		return errors.New("both copies of the metadata's checkpoint are unreadable, so no record can be tied to its topic; restore a backup")
	}
	if err := errors.Join(s.Repair(report), s.keepIndexesRising()); err != nil {
		return err
	}
	if clustered {
		// The note of the loss stays, so that the node asks its cluster for new replicas.
		fmt.Fprintln(out, "Repaired. Start the node in its cluster, and it replaces whatever has another copy.")
		return nil
	}
	// These are the logs of topics that were lost.
	var orphans []*engine.Log
	for _, log := range s.Logs() {
		if _, listed := s.metadata.Placement(meta.LogName(log.State().Name)); !listed {
			orphans = append(orphans, log)
		}
	}
	if err := errors.Join(s.Drop(orphans), s.SetLoss("")); err != nil {
		return err
	}
	fmt.Fprintln(out, "Repaired. Reads step over the lost records, and new records do not take their offsets.")
	return nil
}
