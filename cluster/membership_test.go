package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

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
	if topic := c.create("t", SettingsPatch{}); topic.ReplicationFactor != 3 {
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
	c.create("t", SettingsPatch{Partitions: new(3)})
	c.produce("t", bulk, numbered(30)...)
	if err := c.any().RemoveNode(t.Context(), 1); !problem.Is(err, problem.InvalidRequest) {
		t.Errorf("removing the last node gave %v", err)
	}
	c.stop(0)
	c.start(0, c.add(), c.add())
	c.alter("t", SettingsPatch{ReplicationFactor: new(3)})
	c.awaitWhole()
	for _, n := range c.nodes {
		c.awaitOwnCopy(n, "t", numbered(30))
	}
	if err := c.any().RemoveNode(t.Context(), 1); !problem.Is(err, problem.InvalidRequest) {
		t.Errorf("removing a node that a topic needs gave %v", err)
	}
	c.alter("t", SettingsPatch{ReplicationFactor: new(1)})
	c.removeNode(1, c.nodes[1])
	c.stop(0)
	c.requireKeys(c.any(), "t", numbered(30))

	c.stop(1)
	c.configs[1].Peers = nil
	if _, err := Open(c.configs[1]); err == nil || !strings.Contains(err.Error(), "--peers") {
		t.Errorf("a member started with no peers gave %v", err)
	}
}

func (c *testCluster) removeNode(id NodeID, via *Node) {
	c.eventually(func() error {
		if err := via.RemoveNode(c.Context(), id); !problem.Is(err, problem.NotFound) {
			return errors.Join(fmt.Errorf("node %d is still a member", id), err)
		}
		return nil
	})
}

func TestDeadNodeIsReplaced(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", SettingsPatch{Partitions: new(4)})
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
	c.create("t", SettingsPatch{Partitions: new(5)})
	l := loadOf(c.awaitWhole())
	for _, n := range c.nodes {
		if l.replicas[n.self()] != 3 || l.leaders[n.self()] != 1 {
			t.Errorf("the replicas are spread %v, and the leaders %v", l.replicas, l.leaders)
		}
	}
	one := c.create("one", SettingsPatch{ReplicationFactor: new(1)})
	stranger := c.nodes[c.others(c.placeOf(one.Placements[0].Replicas[0].node()))[0]]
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
	c.create("t", SettingsPatch{})
	c.produce("t", "v", "kept")
	c.alter("t", SettingsPatch{ReplicationFactor: new(1)})
	m := c.awaitWhole()
	p := m.TopicList[0].Placements[0]
	// What a kill would leave: the directory as it is, with nothing saved by a stop.
	c.eventually(func() error {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(c.configs[c.placeOf(p.Replicas[0].node())].DataDir)); err != nil {
			return err
		}
		return withStopped(dir, func(s *stopped) error {
			if state := s.best(p.Log).State(); !state.Alone() {
				t.Errorf("the disk still has the voters %v", state.Voters)
			}
			return nil
		})
	})
}

func TestAbandonedChangeEnds(t *testing.T) {
	c := startCluster(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	tries := 0
	_, err := c.nodes[0].update(ctx, func(*Metadata, bool) (*change, error) {
		if cancel(); tries > 0 {
			t.Fatal("it went on after its caller had left")
		}
		tries++
		return &change{Formed: true}, nil
	})
	if !problem.Is(err, problem.Unavailable) {
		t.Errorf("got %v", err)
	}
}
