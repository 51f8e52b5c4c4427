package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// damage spoils one file of one node, which must then heal with no help. Half of the time it is a
// segment's largest file, since most files hold no records.
func (r *run) damage() error {
	n, random := r.victim(), r.forkRandom()
	r.kill(n)
	path := pick(random, n.Files())
	if sealed := n.Segments("sealed"); len(sealed) > 0 && random.IntN(2) == 0 {
		path = rig.LargestFile(pick(random, sealed))
	}
	return r.spoilAndRestart(n, path, random)
}

// damageJournal spoils the only durable copy that a killed node has of its newest writes.
func (r *run) damageJournal() error {
	n, random := r.victim(), r.forkRandom()
	r.kill(n)
	return r.spoilAndRestart(n, pick(random, n.Journals()), random)
}

func (r *run) spoilAndRestart(n *rig.Node, path string, random *rand.Rand) error {
	r.load.Damaged.Store(true)
	truncate := random.IntN(3) == 0
	offset, err := rig.Damage(path, truncate, random)
	r.note("damage %s of %s at byte %d (truncated: %t)", strings.TrimPrefix(path, n.DataDir()), n, offset, truncate)
	if err != nil {
		return err
	}
	if err := r.StartAll(r.ctx); err != nil {
		return err
	}
	return r.readThrough(n)
}

// readThrough reads every record through a node, and requires it to say what another node says. A node
// finds damage only by reading it, and damage left unread would add up over a run to the loss of all copies.
func (r *run) readThrough(n *rig.Node) error {
	for _, p := range r.load.Partitions() {
		var logs [2]history.Log
		for i, api := range []workload.Nodes{only(n), r.api(n)} {
			if err := workload.Eventually(r.ctx, workload.RecoveryLimit, func() (err error) {
				logs[i], err = api.ReadLog(r.ctx, p) // retention can overtake it
				return err
			}); err != nil {
				return fmt.Errorf("read %s after the damage to %s: %w", p, n, err)
			}
		}
		if err := history.Agree(logs[0], logs[1], r.load.History.Policies[p.Topic]); err != nil {
			r.load.History.Report("diverged", "after the damage to %s: %v", n, err)
		}
	}
	return nil
}
