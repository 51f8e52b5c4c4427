package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/internal/overlay"
	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/workload"
)

// smallSegments makes rolls and rewrites happen every few seconds.
var smallSegments = []string{"--segment-bytes", "1048576", "--cleanup-interval", "1s"}

// inSyncLag is longer than a copy can be behind while it counts as in sync.
const inSyncLag = 3 * time.Second

// Harness holds what all runs share. They take turns on its network.
type Harness struct {
	Root    string // the repository
	Binary  string // a server that is already built, or empty
	Dir     string // for binaries, logs, and the evidence of failures
	Seed    uint64
	Timed   bool // a scenario fails if it misses a promised time
	Network *rig.Network
	Out     io.Writer
}

func (h *Harness) printf(format string, args ...any) { fmt.Fprintf(h.Out, format+"\n", args...) }

// binary builds a variant of the server, once.
func (h *Harness) binary(ctx context.Context, name string, patches ...overlay.Patch) (string, error) {
	if h.Binary != "" && len(patches) == 0 {
		return filepath.Abs(h.Binary)
	}
	path := filepath.Join(h.Dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, rig.Build(ctx, h.Root, path, patches...)
}

// bed is a cluster under test.
type bed struct {
	*rig.Cluster
	ctx    context.Context
	random *rand.Rand
}

// withCluster runs test on a new cluster, and keeps the nodes' data if it fails.
func (h *Harness) withCluster(ctx context.Context, name string, config rig.Config, size int, test func(*bed) error) (err error) {
	config.Network, config.Dir = h.Network, filepath.Join(h.Dir, name)
	var crashes error
	config.OnCrash = func(crash error) { crashes = errors.Join(crashes, crash) }
	b := &bed{Cluster: &rig.Cluster{Config: config}, ctx: ctx, random: rand.New(rand.NewPCG(h.Seed, 0))}
	defer func() {
		if err != nil {
			rig.Autopsy(b.Nodes()...)
		}
		rig.Kill(b.Nodes()...)
		if err = errors.Join(err, crashes); err != nil {
			for _, n := range b.Nodes() {
				_ = n.SaveData(".data") // a wiped node has none
			}
		}
		err = errors.Join(err, b.Close())
	}()
	if err := b.Start(ctx, size); err != nil {
		return err
	}
	return test(b)
}

func (b *bed) api(except ...*rig.Node) workload.Nodes { return b.URLs(except...) }

func only(n *rig.Node) workload.Nodes { return workload.Nodes{n.URL()} }

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// leader finds the node that leads a partition, asking the nodes that are not excepted.
func (b *bed) leader(topic string, partition int, except ...*rig.Node) (leader *rig.Node, err error) {
	api := b.api(except...)
	err = workload.Eventually(b.ctx, workload.RecoveryLimit, func() error {
		var state workload.PartitionState
		if err := api.Insist(b.ctx, workload.Get("/v1/topics/%s/partitions/%d", topic, partition), &state); err != nil {
			return err
		}
		ids, err := api.IDs(b.ctx)
		for _, leader = range b.Nodes(except...) {
			if state.Leader != 0 && ids[leader.URL()] == state.Leader {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("%s/%d is led by %d", topic, partition, state.Leader))
	})
	return leader, err
}

// awaitWhole waits until every node is ready and every partition has all its copies, in sync.
func (b *bed) awaitWhole(topics ...string) error {
	return b.awaitCopies(min(3, len(b.Nodes())), topics...)
}

func (b *bed) awaitCopies(copies int, topics ...string) error {
	if err := b.StartAll(b.ctx); err != nil {
		return err
	}
	return workload.Eventually(b.ctx, workload.RecoveryLimit, func() error {
		for _, n := range b.Nodes() {
			if err := n.Sound(b.ctx); err != nil {
				return err
			}
		}
		return b.api().Whole(b.ctx, copies, topics...)
	})
}

// remove takes a node out of the cluster, and discards it once its replicas have moved.
func (b *bed) remove(n *rig.Node) error {
	if err := b.api(n).Remove(b.ctx, n.URL(), workload.RecoveryLimit); err != nil {
		return err
	}
	return b.Discard(n)
}

// startSurvivor serves a node's own data, without the rest of its cluster.
func (b *bed) startSurvivor(n *rig.Node) error {
	if _, err := n.Offline("cluster", "recover", "--confirm"); err != nil {
		return err
	}
	return n.StartAlone(b.ctx)
}

// forkRandom serves choices whose number depends on timing, which would otherwise shift the schedule.
func (b *bed) forkRandom() *rand.Rand { return rand.New(rand.NewPCG(b.random.Uint64(), 0)) }
