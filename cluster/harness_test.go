package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const (
	// longEnough is how long a test waits for what must happen, on however loaded a machine.
	longEnough = 60 * time.Second
	// failoverLimit is how long a request may be refused. The simulation, whose clock no load can slow, holds it to less.
	failoverLimit = 20 * time.Second
)

// testCluster is real nodes in this process, on loopback. A stopped node is nil.
type testCluster struct {
	*testing.T
	configs []Config
	nodes   []*Node
}

// journal is a group service that keeps its entries.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) Apply(index uint64, entry []byte) any {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, string(entry))
	return index
}

func (j *journal) Snapshot() []byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	snapshot, _ := json.Marshal(j.entries)
	return snapshot
}

func (j *journal) Restore(snapshot []byte) error {
	if len(snapshot) == 0 {
		return nil
	}
	return json.Unmarshal(snapshot, &j.entries)
}

func (j *journal) Lead(ctx context.Context)                       { <-ctx.Done() }
func (j *journal) Handle(context.Context, []byte) ([]byte, error) { return j.Snapshot(), nil }

var nextPort atomic.Int32

// freeAddress is below the range from which the kernel picks ports, and apart from that of the server's tests.
func freeAddress(t *testing.T) string {
	nextPort.CompareAndSwap(0, rand.Int32N(4000))
	for range 1000 {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 5000+nextPort.Add(1)%4000)); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

// newCluster sets nodes up without starting them.
func newCluster(t *testing.T, nodes int) *testCluster {
	t.Parallel()
	c := &testCluster{T: t}
	for range nodes {
		c.add()
	}
	t.Cleanup(func() { c.stop(c.everyone()...) })
	return c
}

func startCluster(t *testing.T, nodes int) *testCluster {
	c := newCluster(t, nodes)
	c.start(c.everyone()...)
	return c
}

// add sets up one more node, and lists it among the peers of each node's next start.
func (c *testCluster) add() int {
	i := len(c.nodes)
	logger := slog.New(slog.DiscardHandler)
	if os.Getenv("BROCK_TEST_LOG") != "" {
		logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("place", i)
	}
	c.nodes = append(c.nodes, nil)
	c.configs = append(c.configs, Config{DataDir: c.TempDir(), SegmentBytes: engine.MinSegmentBytes, CleanupInterval: 200 * time.Millisecond,
		PeerListen: freeAddress(c.T), Secret: "the-secret-of-a-test-cluster", Logger: logger, Groups: func(*ServiceLog) Service { return new(journal) }})
	var peers []string
	for _, config := range c.configs {
		peers = append(peers, config.PeerListen)
	}
	for j := 0; i > 0 && j <= i; j++ {
		c.configs[j].Peers = peers
	}
	return i
}

func (c *testCluster) everyone() (all []int) {
	for i := range c.nodes {
		all = append(all, i)
	}
	return all
}

func (c *testCluster) others(i int) []int { return slices.Delete(c.everyone(), i, i+1) }

func (c *testCluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *testCluster) open(places ...int) {
	c.Helper()
	for _, i := range places {
		var err error
		c.nodes[i], err = Open(c.configs[i])
		c.must(err)
	}
}

func (c *testCluster) start(places ...int) {
	c.Helper()
	c.open(places...)
	for _, i := range places {
		c.eventually(func() error { return c.nodes[i].Ready(c.Context()) })
	}
}

// stop hands nothing over, so to the others it is a crash.
func (c *testCluster) stop(places ...int) {
	for _, i := range places {
		if c.nodes[i] != nil {
			if err := c.nodes[i].Close(); err != nil {
				c.Error(err)
			}
			c.nodes[i] = nil
		}
	}
}

func (c *testCluster) eventually(try func() error) {
	c.Helper()
	c.within(longEnough, try)
}

func (c *testCluster) within(limit time.Duration, try func() error) {
	c.Helper()
	deadline := time.Now().Add(limit)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			c.Fatalf("still: %v", err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// insist repeats a request through the failures that a client is told to retry.
func insist[T any](c *testCluster, request func() (T, error)) (result T, err error) {
	c.Helper()
	c.within(failoverLimit, func() error {
		if result, err = request(); problem.Is(err, problem.Unavailable) || problem.Is(err, problem.OutcomeUnknown) {
			return err
		}
		return nil
	})
	return result, err
}

func (c *testCluster) any() *Node {
	running := slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return n == nil })
	return running[rand.IntN(len(running))]
}

func (c *testCluster) placeOf(id meta.NodeID) int {
	return slices.IndexFunc(c.nodes, func(n *Node) bool { return n != nil && n.self() == id })
}

func (c *testCluster) create(name string, settings meta.SettingsPatch) *meta.Topic {
	c.Helper()
	t, err := insist(c, func() (*meta.Topic, error) {
		t, _, _, err := c.any().CreateTopic(c.Context(), name, settings)
		return t, err
	})
	c.must(err)
	return t
}

func (c *testCluster) alter(name string, settings meta.SettingsPatch) {
	c.Helper()
	_, err := insist(c, func() (*meta.Topic, error) {
		t, _, err := c.any().AlterTopic(c.Context(), name, settings)
		return t, err
	})
	c.must(err)
}

// topic looks a topic up as a request to n does.
func (c *testCluster) topic(n *Node, name string) *meta.Topic {
	c.Helper()
	m, err := insist(c, func() (*meta.Metadata, error) { return n.CurrentMetadata(c.Context()) })
	c.must(err)
	t, err := m.Topic(name)
	c.must(err)
	return t
}

// inputs makes a record of each key. An empty value makes tombstones.
func inputs(value string, keys ...string) (records []record.Input) {
	for _, key := range keys {
		r := record.Record{Key: []byte(key), Value: []byte(value), Kind: record.Binary, TimestampMs: record.NoTimestamp}
		if value == "" {
			r.Kind = record.Tombstone
		}
		records = append(records, record.Input{Record: r, Partition: record.AnyPartition})
	}
	return records
}

func numbered(count int) (keys []string) {
	for i := range count {
		keys = append(keys, fmt.Sprint("key-", i))
	}
	return keys
}

func idempotency(key, request string) *Idempotency {
	return &Idempotency{Key: engine.HashOf([]byte(key)), Request: engine.HashOf([]byte(request))}
}

func (c *testCluster) produceAs(id *Idempotency, name string, records []record.Input) (Produced, error) {
	c.Helper()
	return insist(c, func() (Produced, error) {
		n := c.any()
		return n.Produce(c.Context(), Produce{Topic: c.topic(n, name), Records: records, Idempotency: id})
	})
}

// produce stores the records exactly once.
func (c *testCluster) produce(name, value string, keys ...string) []Placed {
	c.Helper()
	done, err := c.produceAs(idempotency(fmt.Sprint(rand.Uint64()), ""), name, inputs(value, keys...))
	c.must(err)
	return done.Records
}

func keysOf(slices ...Slice) (keys []string) {
	for _, s := range slices {
		for _, run := range s.Runs {
			for scan := run.Scanner(); scan.Scan(); {
				keys = append(keys, string(scan.Record.Key))
			}
		}
	}
	return keys
}

var everything = Budget{Records: 1 << 20, Bytes: 1 << 30}

func (c *testCluster) requireKeys(n *Node, name string, want []string) {
	c.Helper()
	got, err := insist(c, func() (TopicFetched, error) {
		got, err := n.FetchTopic(c.Context(), TopicFetch{Topic: c.topic(n, name), Budget: everything})
		if err == nil && !got.CaughtUp {
			err = problem.New(problem.Unavailable, "partitions %v have no leader", got.Unavailable)
		}
		return got, err
	})
	c.must(err)
	if keys := keysOf(got.Slices...); !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(want))) {
		c.Fatalf("%s holds %d keys %.300v, want %d %.300v", name, len(keys), fmt.Sprint(keys), len(want), fmt.Sprint(want))
	}
}

// awaitWhole waits until every log has its full number of replicas, all in sync, and is led from its first.
func (c *testCluster) awaitWhole() (m *meta.Metadata) {
	c.Helper()
	c.eventually(func() (err error) {
		n := c.any()
		if m, err = n.CurrentMetadata(c.Context()); err != nil {
			return err
		}
		for p := range m.Placements() {
			t := describeOp.newCall(p.Log, none{})
			describeOp.dispatch(c.Context(), n.router, t)
			if want := m.CopiesOf(p.Log, len(m.Members)); p.Moving || len(p.Replicas) != want || len(t.answer.inSync) != want || t.node != p.Replicas[0].Node() {
				return errors.Join(fmt.Errorf("%s is placed %+v, led by %d, and in sync on %v", m.Describe(p.Log), p, t.node, t.answer.inSync), t.err)
			}
		}
		return nil
	})
	return m
}

// awaitOwnCopy waits until the node's own replicas of a topic hold just those keys.
func (c *testCluster) awaitOwnCopy(n *Node, name string, want []string) {
	c.Helper()
	c.eventually(func() error {
		var keys []string
		for _, p := range c.topic(n, name).All() {
			r := n.host.Best(p.Log())
			if r == nil {
				return fmt.Errorf("node %d has no replica of %s", n.self(), p)
			}
			start, end := r.Store.Bounds()
			chunk, err := r.Store.Read(start, end, everything.Records, everything.Bytes)
			if err != nil {
				return err
			}
			keys = append(keys, keysOf(sliceOf(p, chunk))...)
		}
		if !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("node %d holds %d keys %.300v, want %d", n.self(), len(keys), fmt.Sprint(keys), len(want))
		}
		return nil
	})
}
