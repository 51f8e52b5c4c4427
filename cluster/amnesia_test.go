package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/roster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

func (c *testCluster) copyOfDirectory(place int) string {
	dir := c.TempDir()
	c.stop(place)
	c.must(os.CopyFS(dir, os.DirFS(c.configs[place].DataDir)))
	c.start(place)
	return dir
}

func (c *testCluster) awaitFailure(place int) error {
	select {
	case err := <-c.nodes[place].Failed():
		return err
	case <-time.After(longEnough):
		return errors.New("the node runs on")
	}
}

func TestRolledBackNodeRenewsItsReplicas(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{})
	lone := c.create("lone", meta.SettingsPatch{ReplicationFactor: new(1)})
	victim := c.placeOf(lone.Placements[0].Replicas[0].Node())
	old := c.copyOfDirectory(victim)
	c.produce("t", "v", numbered(10)...)
	c.produce("lone", "v", "forgotten")
	n := c.nodes[victim]
	c.awaitOwnCopy(n, "t", numbered(10))
	reached := n.link.progressAt(n.engine.Progress())
	c.eventually(func() error {
		if heard, _ := c.nodes[c.others(victim)[0]].peers.Recall(roster.Greeting{Node: n.self()}); reached.After(heard[0]) {
			return errors.New("no heartbeat has told of the writes")
		}
		return nil
	})
	c.stop(victim)
	c.configs[victim].DataDir = old
	c.start(victim)
	c.awaitOwnCopy(c.nodes[victim], "t", numbered(10))
	// Its offsets must not be given out again.
	if _, err := c.produceAs(nil, "lone", inputs("v", "anew")); !problem.Is(err, problem.DataCorrupt) {
		t.Errorf("the only copy, which has lost a record, answered %v", err)
	}
}

func raftMessage(log meta.LogName, kind uint64, from, to meta.ReplicaID, term, index, commit uint64) []byte {
	var parcel wire.Writer
	for _, field := range []uint64{uint64(log), 0, kind, uint64(to), uint64(from), term, 0, index, commit, 0, 0, 0, 0} {
		parcel.Uint(field)
	}
	return parcel.B
}

func TestRollbackIsSeenAfterTheNodeHasSpoken(t *testing.T) {
	c := startCluster(t, 1)
	c.create("t", meta.SettingsPatch{})
	c.stop(0)
	c.start(0)
	n := c.nodes[0]
	earlier := n.link.progressAt(n.engine.ProgressAtOpen())
	earlier.Incarnation++
	now := n.link.progressAt(n.engine.Progress())
	if n.link.rolledBack(roster.Memory{now, earlier}) || n.link.rolledBack(roster.Memory{earlier, now}) {
		t.Error("a sound restart was taken for a rollback")
	}
	earlier.Commits++
	if !now.After(earlier) || !n.link.rolledBack(roster.Memory{now, earlier}) {
		t.Error("this run's progress hid that the run before had come further")
	}
}

func TestDirectoryFromBeforeTheClusterGrewIsRefused(t *testing.T) {
	c := startCluster(t, 1)
	c.create("t", meta.SettingsPatch{})
	old := c.copyOfDirectory(0)
	c.stop(0)
	c.start(0, c.add(), c.add())
	c.awaitWhole()
	c.stop(0)
	c.configs[0].DataDir = old
	c.open(0)
	if err := c.awaitFailure(0); !strings.Contains(err.Error(), "empty data directory") {
		t.Errorf("got %v", err)
	}
}

func TestRejectedMetadataReplicaIsReplaced(t *testing.T) {
	c := startCluster(t, 3)
	p := c.awaitWhole().Internal[0]
	n := c.nodes[c.placeOf(p.Replicas[0].Node())]
	const acknowledgement = 4
	c.eventually(func() error {
		if r := n.host.Leading(p.Log); r != nil && r.ID == p.Replicas[0] {
			n.host.Deliver(raftMessage(p.Log, acknowledgement, p.Replicas[1], r.ID, r.Status().Term, 1000, 0))
		}
		if n.Metadata().Internal[0].Lists(p.Replicas[0]) {
			return errors.New("the replica is still listed")
		}
		return n.Ready(t.Context())
	})
}

func TestHeartbeatBeyondTheLogRenewsReplicas(t *testing.T) {
	c := startCluster(t, 3)
	p := c.create("t", meta.SettingsPatch{}).Placements[0]
	c.produce("t", "v", "kept")
	c.awaitWhole()
	follower := p.Replicas[1]
	n := c.nodes[c.placeOf(follower.Node())]
	const heartbeat = 8
	n.host.Deliver(raftMessage(p.Log, heartbeat, p.Replicas[0], follower, 99, 0, 1000))
	c.eventually(func() error {
		if now := c.awaitWhole().TopicList[0].Placements[0]; now.Lists(follower) {
			return fmt.Errorf("the replica is still in %v", now.Replicas)
		}
		return nil
	})
	c.awaitOwnCopy(n, "t", []string{"kept"})
}

func TestCopyOfARunningNodeIsRefused(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{})
	dir := c.copyOfDirectory(2)
	c.produce("t", "v", "kept")
	fourth := c.add()
	c.configs[fourth].DataDir = dir
	// The others must point it to the original.
	c.configs[fourth].Peers = slices.Delete(slices.Clone(c.configs[fourth].Peers), 2, 3)
	c.open(fourth)
	if err := c.awaitFailure(fourth); !errors.Is(err, errDuplicateNode) {
		t.Fatalf("got %v", err)
	}
	c.stop(fourth)
	c.awaitWhole()
	c.requireKeys(c.nodes[2], "t", []string{"kept"})
}

func TestLoneNodeAmongStrangersTakesNoWrite(t *testing.T) {
	c := startCluster(t, 2)
	lone := c.add()
	peers := c.configs[lone].Peers
	c.configs[lone].Peers, c.configs[lone].PeerListen = nil, ""
	c.start(lone)
	c.stop(c.everyone()...)
	c.configs[lone].Peers, c.configs[lone].PeerListen = peers, peers[lone]
	c.open(lone)
	if _, err := c.nodes[lone].CurrentMetadata(t.Context()); !problem.Is(err, problem.Unavailable) {
		t.Errorf("before any peer had answered, a request got %v", err)
	}
	c.stop(lone)
	c.configs[0].Peers, c.configs[1].Peers = peers[:2], peers[:2]
	c.start(0, 1)
	c.open(lone)
	if _, err := c.nodes[lone].CurrentMetadata(t.Context()); !problem.Is(err, problem.Unavailable) {
		t.Errorf("among another cluster's nodes, a request got %v", err)
	}
	if err := c.awaitFailure(lone); !errors.Is(err, errForeign) {
		t.Errorf("got %v", err)
	}
}
