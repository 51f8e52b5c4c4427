package cluster

import (
	"errors"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
)

func TestOnlyALeaderServesAReadThatDemandsAnErasureWhichItLacks(t *testing.T) {
	c := startCluster(t, 3)
	p := c.create("orders", meta.SettingsPatch{}).All()[0]
	c.produce("orders", "v", "ada")
	c.awaitWhole()
	for _, n := range c.nodes {
		c.awaitOwnCopy(n, "orders", []string{"ada"})
		request := readRequest{from: 0, to: 1, budget: everything, erasure: 1}
		read, scan := readOp.newCall(p.Log(), request), scanOp.newCall(p.Log(), scanRequest{readRequest: request})
		readOp.ask(c.Context(), c.nodes[0].router, n.self(), read)
		scanOp.ask(c.Context(), c.nodes[0].router, n.self(), scan)
		follows := n.host.Leading(p.Log()) == nil
		if errors.Is(read.err, replica.ErrNotServed) != follows || errors.Is(scan.err, replica.ErrNotServed) != follows {
			t.Errorf("node %d, following %v, answered %v and %v", n.self(), follows, read.err, scan.err)
		}
	}
}

func TestErasuresAtOneTimeAllReachTheMetadata(t *testing.T) {
	c := startCluster(t, 1)
	topic := c.create("orders", meta.SettingsPatch{Partitions: new(3)})
	keys := numbered(20)
	c.produce("orders", "v", append(keys, "kept")...)
	var erasing errgroup.Group
	for _, key := range keys {
		erasing.Go(func() error { return c.nodes[0].Erase(c.Context(), topic, []byte(key), HeaderMatch{}) })
	}
	c.must(erasing.Wait())
	if marks := c.topic(c.nodes[0], "orders").ErasureMarks; !slices.Equal(marks, []uint64{20, 20, 20}) {
		t.Errorf("the marks are %v", marks)
	}
	c.requireKeys(c.nodes[0], "orders", []string{"kept"})
}

// idleNode starts one that does not purge, and gives it a partition with a record of ada.
func idleNode(t *testing.T) (*testCluster, meta.Partition) {
	c := newCluster(t, 1)
	c.configs[0].CleanupInterval = time.Hour
	c.start(0)
	p := c.create("orders", meta.SettingsPatch{IndexKeys: new(true)}).All()[0]
	c.produce("orders", "v", "ada")
	return c, p
}

func TestPendingErasuresAreBoundedUntilAPurge(t *testing.T) {
	c, p := idleNode(t)
	n := c.nodes[0]
	erase := func() error {
		call := eraseOp.newCall(p.Log(), partition.Erase{Key: HashKey([]byte("ada")), MaxPending: 2})
		eraseOp.dispatch(c.Context(), n.router, call)
		return call.err
	}
	c.must(errors.Join(erase(), erase()))
	if err := erase(); !problem.Is(err, problem.Overloaded) || n.Stats().PendingErasures != 2 {
		t.Fatalf("a third erasure got %v, and %d are pending", err, n.Stats().PendingErasures)
	}
	c.must((&cleaner{local: n.local, router: n.router, barrier: n.barrier}).pass(time.Now().Add(time.Hour)))
	c.must(erase())
}

func TestKeyConditionHeedsAnErasureAfterItsLookUp(t *testing.T) {
	c, p := idleNode(t)
	n := c.nodes[0]
	seen, err := sightKey(n.host.Best(p.Log()).Store, []byte("ada"))
	c.must(err)
	shares, _, err := n.Split(p.Topic, inputs("v", "ada"), "records")
	c.must(err)
	c.must(n.Erase(c.Context(), p.Topic, []byte("ada"), HeaderMatch{}))

	condition := partition.KeyCondition{Key: []byte("ada"), Expected: 0, Seen: seen}
	call := appendOp.newCall(p.Log(), partition.Append{Share: shares[0], ExpectedOffset: partition.NoOffset, Key: &condition})
	appendOp.serve(n.responder, c.Context(), []*appendCall{call})
	if !errors.Is(call.err, partition.ErrLookAgain) {
		t.Fatalf("an append that expected the erased record got %v", call.err)
	}
}
