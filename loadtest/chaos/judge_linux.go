package chaos

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// judge lets the cluster and the clients recover, reads all that is stored, and checks the history.
func (r *run) judge(interrupted error) error {
	h, faultTime := r.load.History, r.load.Now()
	r.note("the faults are over")
	if interrupted == nil {
		interrupted = r.awaitWhole(r.load.Topics()...)
	}
	if interrupted != nil {
		h.Report("recovery", "%v", interrupted)
		r.load.ReadFinal(r.ctx) // what can still be read may tell the cause
	} else {
		r.load.Finish(r.ctx, workload.RecoveryLimit)
	}
	if interrupted == nil && len(r.Nodes()) > 1 && h.Final != nil {
		if err := r.readReplicas(); err != nil {
			h.Report("replicas", "%v", err)
		}
	}
	if len(h.Seen) > 0 {
		rig.Autopsy(r.Nodes()...)
	}
	rig.Kill(r.Nodes()...)
	r.summarise(faultTime)
	if violations := h.Check(); len(violations) > 0 {
		return errors.Join(Violations(violations), r.saveHistory())
	}
	return nil
}

// readReplicas stops the cluster and serves each node's directory alone, since a read through the
// cluster shows only the leader's copy.
func (r *run) readReplicas() error {
	workload.Sleep(r.ctx, inSyncLag)
	if err := r.awaitWhole(r.load.Topics()...); err != nil {
		return err
	}
	held, err := r.placements()
	if err != nil {
		return err
	}
	rig.Kill(r.Nodes()...)
	h := r.load.History
	h.Replicas = map[string][]history.Log{}
	for _, n := range r.Nodes() {
		r.note("reading the copies of %s", n)
		if err := r.startSurvivor(n); err != nil {
			return err
		}
		err := workload.Eventually(r.ctx, 10*time.Second, func() (err error) {
			h.Replicas[n.String()], err = only(n).ReadLogs(r.ctx, held[n])
			return err
		})
		if rig.Kill(n); err != nil {
			return fmt.Errorf("%s alone: %w", n, err)
		}
	}
	return nil
}

// placements lists the partitions of which each node has a copy.
func (r *run) placements() (map[*rig.Node][]history.Partition, error) {
	ids, err := r.api().IDs(r.ctx)
	if err != nil {
		return nil, err
	}
	held := map[*rig.Node][]history.Partition{}
	for _, p := range r.load.Partitions() {
		states, err := r.api().Describe(r.ctx, p.Topic)
		if err != nil {
			return nil, err
		}
		for _, n := range r.Nodes() {
			if slices.Contains(states[p.Index].Replicas, ids[n.URL()]) {
				held[n] = append(held[n], p)
			}
		}
	}
	return held, nil
}

func (r *run) summarise(faultTime time.Duration) {
	h := r.load.History
	tally := h.Tally()
	if tally.Empty() {
		h.Report("recovery", "too little succeeded for the run to show anything")
	}
	counts := func(m any) string { return strings.Trim(strings.TrimPrefix(fmt.Sprint(m), "map"), "[]") }
	r.harness.printf(`  %s of faults: %d kills, %d power losses
  faults:  %s
  writes:  %s (%d records and %d transactions acknowledged)
  checked: %d reads, %d polls, %d commits, %d replicas; %d appends and %d commits for linearizability
  answers: %s`,
		faultTime.Round(time.Second), r.kills, r.powerLosses, counts(r.rounds), counts(tally.Writes), tally.Records, tally.Transactions,
		len(h.Reads), len(h.Deliveries), len(h.Commits), len(h.Replicas), len(h.Appends), len(h.Marks), counts(r.load.Answers()))
}

func (r *run) saveHistory() error {
	f, err := os.Create(filepath.Join(r.Dir, "history.json.gz"))
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(f)
	return errors.Join(json.NewEncoder(compressed).Encode(r.load.History), compressed.Close(), f.Close())
}
