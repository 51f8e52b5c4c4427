package chaos

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/workload"
)

// releasedVersion is the cluster version of the oldest release that can be upgraded.
const releasedVersion = 1

// Upgrade starts three nodes from the binary released, replaces it on one node at a time under load, and checks the history.
func (h *Harness) Upgrade(ctx context.Context, released string) error {
	released, err := filepath.Abs(released)
	if err != nil {
		return err
	}
	current, err := h.binary(ctx, "brock")
	if err != nil {
		return err
	}
	return h.withCluster(ctx, "upgrade", rig.Config{Binary: released, Flags: smallSegments}, 3, func(b *bed) error {
		return h.underLoad(b, workload.Released(), func(r *run) error { return r.upgrade(current) })
	})
}

func (r *run) upgrade(binary string) error {
	nodes := r.Nodes()
	r.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	if err := r.awaitProgress(); err != nil {
		return err
	}
	for i, n := range nodes {
		r.note("upgrade %s", n)
		r.rounds["upgrade"]++
		if err := n.Stop(); err != nil {
			return err
		}
		n.Binary = binary
		err := r.awaitProgress()
		if upgraded, old := nodes[:i+1], nodes[i+1:]; err == nil && len(old) > 0 {
			err = r.mixReleases(upgraded, old)
		}
		if err != nil {
			return fmt.Errorf("after the upgrade of %s: %w", n, err)
		}
	}
	err := workload.Eventually(r.ctx, workload.RecoveryLimit, func() error {
		return r.checkVersions(nodes, func(version int) bool { return version > releasedVersion })
	})
	if err != nil {
		return err
	}
	// What the new version stores must be read back beside what the old one did.
	if err := r.awaitProgress(); err != nil {
		return err
	}
	r.kill(nodes...)
	return r.awaitProgress()
}

// mixReleases wipes the one node whose release differs from the others'. The other release then leads everything,
// and the wiped node must copy all its replicas from that.
func (r *run) mixReleases(upgraded, old []*rig.Node) error {
	odd := upgraded[0]
	if len(old) == 1 {
		odd = old[0]
	}
	r.kill(odd)
	r.note("wipe %s", odd)
	r.rounds["wipe"]++
	if err := odd.Wipe(); err != nil {
		return err
	}
	if err := r.awaitProgress(); err != nil {
		return err
	}
	return r.checkVersions(upgraded, func(version int) bool { return version == releasedVersion })
}

// awaitProgress waits until the cluster is whole, and has then served records, reads and transactions for a while.
func (r *run) awaitProgress() error {
	if err := r.awaitWhole(r.load.Topics()...); err != nil {
		return err
	}
	before := r.load.History.Tally()
	workload.Sleep(r.ctx, 3*time.Second) // a node that has returned gets its leaderships back after 2 s
	return workload.Eventually(r.ctx, workload.RecoveryLimit, func() error {
		now := r.load.History.Tally()
		if now.Records == before.Records || now.Reads == before.Reads || now.Transactions == before.Transactions {
			return errors.New("records, reads or transactions have come to a stop")
		}
		return nil
	})
}

func (r *run) checkVersions(nodes []*rig.Node, right func(version int) bool) error {
	for _, n := range nodes {
		var cluster struct {
			Version int `json:"cluster_version"`
		}
		if err := only(n).Insist(r.ctx, workload.Get("/v1/cluster"), &cluster); err != nil {
			return err
		}
		r.note("%s has cluster version %d", n, cluster.Version)
		if !right(cluster.Version) {
			return fmt.Errorf("%s has cluster version %d", n, cluster.Version)
		}
	}
	return nil
}
