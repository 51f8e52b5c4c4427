package groups

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
)

// testNode is a real node in this process, so that a test can reach its coordinators.
type testNode struct {
	*cluster.Node
	config       cluster.Config
	coordinators *Coordinators
}

var firstPeerPort, peerPortsTaken = 31_200 + rand.IntN(1000), atomic.Int32{}

// freePeerAddress is below the range from which the kernel picks ports, so that it stays free across a restart.
func freePeerAddress(t *testing.T) string {
	for range 500 {
		l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", firstPeerPort+int(peerPortsTaken.Add(1))))
		if err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

func startNodes(t *testing.T, count int) []*testNode {
	var peers []string
	for range count {
		peers = append(peers, freePeerAddress(t))
	}
	var nodes []*testNode
	for _, peer := range peers {
		n := &testNode{config: cluster.Config{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler), SegmentBytes: 8 << 20}}
		if count > 1 {
			n.config.PeerListen = peer
			n.config.Peers = peers
			n.config.Secret = "the-secret-of-a-test-cluster"
		}
		n.start(t)
		t.Cleanup(n.stop)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		until(t, "the node is ready", func() error { return n.Ready(t.Context()) })
	}
	return nodes
}

func (n *testNode) start(t *testing.T) {
	n.coordinators = New(Config{Logger: n.config.Logger})
	n.config.Groups = n.coordinators.Service
	var err error
	n.Node, err = cluster.Open(n.config)
	if err != nil {
		t.Fatal(err)
	}
}

func (n *testNode) stop() {
	if n.Node != nil {
		_ = n.Close()
		n.Node = nil
	}
}

func (n *testNode) client() Client {
	unlimited := func(int64) error { return nil }
	return NewClient(n.Node, Memory{ReserveRequest: unlimited, ReserveAnswer: unlimited})
}

func (n *testNode) createTopic(t *testing.T, name string, partitions, copies int) (topic *meta.Topic) {
	until(t, "the topic is created", func() (err error) {
		topic, _, _, err = n.CreateTopic(t.Context(), name, meta.SettingsPatch{Partitions: &partitions, ReplicationFactor: &copies})
		return err
	})
	return topic
}

// leaderOf waits until one of the running nodes leads the group log.
func leaderOf(t *testing.T, nodes []*testNode, slot int) (found *leader) {
	until(t, "the group log has a leader", func() error {
		for _, n := range nodes {
			if n.Node == nil {
				continue
			}
			for _, c := range n.coordinators.replicas() {
				if l, err := c.leading(); err == nil && c.log.Slot == slot {
					found = l
					return nil
				}
			}
		}
		return cluster.ErrNotLeader
	})
	return found
}

// until repeats try until it succeeds, on however loaded a machine.
func until(t *testing.T, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
