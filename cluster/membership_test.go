package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

func TestClusterFormsOnlyWithEveryPeer(t *testing.T) {
	c := newCluster(t, 3)
	c.open(0, 1)
	for _, n := range c.nodes[:2] {
		c.eventually(func() error {
			if err := n.Ready(t.Context()); n.self() != 0 || err == nil {
				t.Fatal("two of three peers formed a cluster")
			} else if !strings.Contains(err.Error(), c.configs[2].PeerListen) {
				return err
			}
			return nil
		})
	}
	c.start(2)
	if topic := c.create("t", meta.SettingsPatch{}); topic.ReplicationFactor != 3 {
		t.Errorf("the first topic has %d copies", topic.ReplicationFactor)
	}
}

func TestTwoClustersAreNotMerged(t *testing.T) {
	c := newCluster(t, 2)
	peers := c.configs[0].Peers
	for i := range c.nodes {
		c.configs[i].Peers = nil
		c.start(i)
		c.stop(i)
		c.configs[i].Peers = peers
	}
	c.open(0, 1)
	var err error
	select {
	case err = <-c.nodes[0].Failed():
	case err = <-c.nodes[1].Failed():
	case <-time.After(longEnough):
	}
	if !errors.Is(err, errForeign) {
		t.Errorf("got %v, want the directories refused", err)
	}
}

func TestSingleNodeGrowsAndShrinks(t *testing.T) {
	c := startCluster(t, 1)
	c.create("t", meta.SettingsPatch{Partitions: new(3)})
	c.produce("t", bulk, numbered(30)...)
	if err := c.any().RemoveNode(t.Context(), 1); !problem.Is(err, problem.InvalidRequest) {
		t.Errorf("removing the last node gave %v", err)
	}
	c.stop(0)
	c.start(0, c.add(), c.add())
	c.alter("t", meta.SettingsPatch{ReplicationFactor: new(3)})
	c.awaitWhole()
	for _, n := range c.nodes {
		c.awaitOwnCopy(n, "t", numbered(30))
	}
	if err := c.any().RemoveNode(t.Context(), 1); !problem.Is(err, problem.InvalidRequest) {
		t.Errorf("removing a node that a topic needs gave %v", err)
	}
	c.alter("t", meta.SettingsPatch{ReplicationFactor: new(1)})
	c.removeNode(1, c.nodes[1])
	c.stop(0)
	c.requireKeys(c.any(), "t", numbered(30))

	c.stop(1)
	c.configs[1].Peers = nil
	if _, err := Open(c.configs[1]); err == nil || !strings.Contains(err.Error(), "--peers") {
		t.Errorf("a member started with no peers gave %v", err)
	}
}

func (c *testCluster) removeNode(id meta.NodeID, via *Node) {
	c.eventually(func() error {
		if err := via.RemoveNode(c.Context(), id); !problem.Is(err, problem.NotFound) {
			return errors.Join(fmt.Errorf("node %d is still a member", id), err)
		}
		return nil
	})
}

func TestDeadNodeIsReplaced(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(4)})
	c.produce("t", bulk, numbered(20)...)
	dead := c.nodes[0].self()
	c.stop(0)
	fresh := c.add()
	c.start(fresh)
	c.removeNode(dead, c.nodes[fresh])
	c.awaitWhole()
	c.awaitOwnCopy(c.nodes[fresh], "t", numbered(20))

	// The removed node, back with its old directory, must neither serve nor disturb.
	c.open(0)
	if err := c.nodes[0].Ready(t.Context()); err == nil {
		t.Error("a removed node is ready")
	}
	c.stop(0, 1)
	c.requireKeys(c.nodes[fresh], "t", numbered(20))
}

func TestNodesWithoutAReplicaServeToo(t *testing.T) {
	c := startCluster(t, 5)
	c.create("t", meta.SettingsPatch{Partitions: new(5)})
	replicas, leaders := map[meta.NodeID]int{}, map[meta.NodeID]int{}
	for _, p := range c.awaitWhole().TopicList[0].Placements {
		leaders[p.Replicas[0].Node()]++
		for _, id := range p.Replicas {
			replicas[id.Node()]++
		}
	}
	for _, n := range c.nodes {
		if replicas[n.self()] != 3 || leaders[n.self()] != 1 {
			t.Errorf("the replicas are spread %v, and the leaders %v", replicas, leaders)
		}
	}
	one := c.create("one", meta.SettingsPatch{ReplicationFactor: new(1)})
	stranger := c.nodes[c.others(c.placeOf(one.Placements[0].Replicas[0].Node()))[0]]
	topic, waited := c.topic(stranger, "one"), make(chan []string)
	go func() {
		got, _ := insist(c, func() (TopicFetched, error) {
			return stranger.FetchTopic(t.Context(), TopicFetch{Topic: topic, Budget: everything, Wait: 10 * longEnough})
		})
		waited <- keysOf(got.Slices...)
	}()
	c.produce("one", "v", "news")
	if got := <-waited; len(got) != 1 {
		t.Errorf("a long poll on a node with no replica gave %v", got)
	}
}

func TestMoveIsOnDiskBeforeTheOldReplicaGoes(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{})
	c.produce("t", "v", "kept")
	c.alter("t", meta.SettingsPatch{ReplicationFactor: new(1)})
	m := c.awaitWhole()
	p := m.TopicList[0].Placements[0]
	// What a kill would leave: the directory as it is, with nothing saved by a stop.
	c.eventually(func() error {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(c.configs[c.placeOf(p.Replicas[0].Node())].DataDir)); err != nil {
			return err
		}
		stored, err := engine.Open(engine.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		logs := slices.DeleteFunc(stored.Logs(), func(log *engine.Log) bool { return log.State().Name != uint64(p.Log) })
		if state := logs[0].State(); !state.Alone() {
			t.Errorf("the disk still has the voters %v", state.Voters)
		}
		return stored.Close()
	})
}

func TestAbandonedChangeEnds(t *testing.T) {
	c := startCluster(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	tries := 0
	_, err := c.nodes[0].update(ctx, func(*meta.Metadata, bool) (*meta.Change, error) {
		if cancel(); tries > 0 {
			t.Fatal("it went on after its caller had left")
		}
		tries++
		return &meta.Change{Formed: true}, nil
	})
	if !problem.Is(err, problem.Unavailable) {
		t.Errorf("got %v", err)
	}
}
