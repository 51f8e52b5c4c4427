package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/internal/problem"
)

var bulk = noise.Text(100_000)

func TestFailoverKeepsRecordsAndReceipts(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(3)})
	var all []string
	for round := range 3 {
		keys := []string{fmt.Sprint("a", round), fmt.Sprint("b", round), fmt.Sprint("c", round), fmt.Sprint("d", round)}
		id := idempotency(fmt.Sprint(round), "request")
		first, err := c.produceAs(id, "t", inputs("v", keys...))
		c.must(err)
		c.stop(round)
		again, err := c.produceAs(id, "t", inputs("v", keys...))
		if err != nil || !again.Duplicate || !slices.Equal(first.Records, again.Records) {
			t.Fatalf("a repeat after a failover gave %+v, %v; the first gave %+v", again, err, first)
		}
		_, err = c.produceAs(idempotency(fmt.Sprint(round), "another"), "t", inputs("v", numbered(20)...))
		if !problem.Is(err, problem.IdempotencyConflict) {
			t.Fatalf("another request under the key gave %v", err)
		}
		all = append(all, keys...)
		c.requireKeys(c.any(), "t", all)
		c.start(round)
	}
	c.awaitWhole()
}

func TestMinorityServesNothing(t *testing.T) {
	c := startCluster(t, 3)
	topic := c.create("t", meta.SettingsPatch{})
	c.produce("t", "v", "before")
	c.awaitWhole()
	leader := c.placeOf(topic.Placements[0].Replicas[0].Node())
	n := c.nodes[leader]
	c.stop(c.others(leader)...)
	if b := n.Bounds(t.Context(), topic.All())[0]; !problem.Is(b.Err, problem.Unavailable) {
		t.Errorf("a leader with no majority gave the bounds %+v", b)
	}
	if _, err := n.Produce(t.Context(), Produce{Topic: topic, Records: inputs("v", "alone")}); !problem.Is(err, problem.Unavailable) {
		t.Errorf("a produce with no majority gave %v", err)
	}
	if _, err := n.CurrentMetadata(t.Context()); !problem.Is(err, problem.Unavailable) {
		t.Errorf("a sync with no majority gave %v", err)
	}
	c.start(c.others(leader)[0])
	c.requireKeys(n, "t", []string{"before"})
}

func TestIdleLogsSleep(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(30)})
	c.produce("t", "v", numbered(100)...)
	for _, n := range c.nodes {
		c.eventually(func() error {
			if awake, _ := n.host.Activity(t.Context()); awake > 0 {
				return fmt.Errorf("%d logs are awake", awake)
			}
			return nil
		})
	}
	c.stop(0)
	c.produce("t", "v", numbered(100)...)
	c.requireKeys(c.any(), "t", slices.Concat(numbered(100), numbered(100)))
}

func TestFollowerBehindTheFloorForgetsDeletedKeys(t *testing.T) {
	c := startCluster(t, 3)
	topic := c.create("t", meta.SettingsPatch{Compact: new(true), TombstoneRetention: new(time.Millisecond)})
	id := idempotency("first", "")
	_, err := c.produceAs(id, "t", inputs("v", "doomed"))
	c.must(err)
	sleeper := c.placeOf(topic.Placements[0].Replicas[0].Node())
	c.awaitOwnCopy(c.nodes[sleeper], "t", []string{"doomed"})
	c.stop(sleeper)

	c.produce("t", "", "doomed")
	for _, i := range c.others(sleeper) {
		c.eventually(func() error {
			c.produce("t", bulk, "kept")
			if _, found, err := c.nodes[i].host.Best(topic.Placements[0].Log).Store.Newest([]byte("doomed")); found || err != nil {
				return errors.Join(errors.New("the tombstone is still there"), err)
			}
			return nil
		})
	}
	c.start(sleeper)
	c.awaitWhole()
	if s, err := insist(c, func() (Slice, error) { return c.nodes[sleeper].LatestRecord(t.Context(), topic, []byte("doomed")) }); !problem.Is(err, problem.RecordNotFound) {
		t.Errorf("the deleted key gave %v, %v", keysOf(s), err)
	}
	if again, err := c.produceAs(id, "t", inputs("v", "doomed")); err != nil || !again.Duplicate {
		t.Errorf("the receipt did not travel with the copy: %+v, %v", again, err)
	}
}

func TestWipedNodeRejoins(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(3)})
	c.produce("t", bulk, numbered(30)...)
	cluster := c.any().Metadata().ClusterID
	for i, n := range c.nodes {
		id := n.self()
		c.stop(i)
		c.configs[i].DataDir = t.TempDir()
		c.start(i)
		if m := c.awaitWhole(); m.ClusterID != cluster || len(m.Members) != 3 || c.nodes[i].self() != id {
			t.Fatalf("node %d came back as %d among %v", id, c.nodes[i].self(), m.Members)
		}
		c.awaitOwnCopy(c.nodes[i], "t", numbered(30))
	}
}

// spoil flips a byte of a record in one of a stopped node's sealed segments.
func (c *testCluster) spoil(place int) {
	logs, _ := filepath.Glob(filepath.Join(c.configs[place].DataDir, "segments", "*", "*.vlog"))
	for _, path := range logs {
		if b, err := os.ReadFile(path); err == nil && strings.Contains(string(b), bulk) {
			b[strings.Index(string(b), bulk)+100]++
			c.must(os.WriteFile(path, b, 0o600))
			return
		}
	}
	c.Fatal("no file holds a record")
}

func TestDamagedLeaderHeals(t *testing.T) {
	c := startCluster(t, 3)
	old := c.create("t", meta.SettingsPatch{}).Placements[0].Replicas[0]
	for _, key := range numbered(40) {
		c.produce("t", bulk, key)
	}
	hurt := c.placeOf(old.Node())
	c.awaitOwnCopy(c.nodes[hurt], "t", numbered(40))
	c.stop(hurt)
	c.spoil(hurt)
	c.start(hurt)
	c.eventually(func() error {
		if c.requireKeys(c.nodes[hurt], "t", numbered(40)); c.topic(c.any(), "t").Placements[0].Lists(old) {
			return errors.New("the damaged replica is still listed")
		}
		return nil
	})
	c.awaitWhole()
	for _, n := range c.nodes {
		c.awaitOwnCopy(n, "t", numbered(40))
	}
}

func TestHandoverLeavesNothingLed(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(9)})
	c.awaitWhole()
	c.eventually(func() error {
		c.nodes[0].Handover(t.Context())
		for _, r := range c.nodes[0].host.All() {
			if r.Status().Leading {
				return fmt.Errorf("the node still leads log %d", r.Log)
			}
		}
		return nil
	})
	c.produce("t", "v", numbered(50)...)
	c.requireKeys(c.nodes[1], "t", numbered(50))
}

func TestFullNodeHandsItsLeadershipsOver(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(3)})
	c.stop(0)
	c.configs[0].MinFreeBytes = 1 << 60
	c.start(0)
	c.eventually(func() error {
		_, err := c.produceAs(idempotency("key", ""), "t", inputs("v", numbered(20)...))
		return err
	})
	c.eventually(func() error {
		for _, state := range c.any().Describe(t.Context(), c.topic(c.any(), "t").All()) {
			if state.Err != nil || state.Leader == c.nodes[0].self() {
				return fmt.Errorf("a partition is %+v", state)
			}
		}
		return nil
	})
	c.stop(0)
	c.configs[0].MinFreeBytes = 0
	c.start(0)
	c.awaitWhole()
	c.awaitOwnCopy(c.nodes[0], "t", numbered(20))
}
