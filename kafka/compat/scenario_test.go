package compat

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// client is one library's way to do the scenario's steps. Each names its group after its topic.
type client interface {
	// produce stores the numbers below count, compressed, with the key kN and the header from=kafka.
	produce(ctx context.Context, topic string, count int) error
	// consume reads in the group from the earliest offset, and commits. It leaves the group when ctx ends.
	consume(ctx context.Context, topic string, seen func(value string)) error
}

// administrator is a client that can also manage topics and groups.
type administrator interface {
	// create makes a topic of 2 partitions with retention.ms=3600000, and grows it to 3.
	create(ctx context.Context, topic string) error
	// inspect words what the library finds out about the topic and its group, as inspection does.
	inspect(ctx context.Context, topic string) (string, error)
	// remove deletes the group and the topic.
	remove(ctx context.Context, topic string) error
}

func inspection(partitions int, retentionMs string, listed bool, state string, members int, committed int64) string {
	return fmt.Sprintf("partitions=%d retention=%s listed=%t state=%s members=%d committed=%d", partitions, retentionMs, listed, state, members, committed)
}

func clientsOf(t *testing.T, c *cluster) map[string]client {
	seeds := strings.Join(c.seeds(), ",")
	return map[string]client{
		"sarama":    saramaClient(c.seeds()),
		"kafka-go":  kafkaGoClient(c.seeds()),
		"kcat":      kcat(seeds),
		"confluent": script{setting(t, "BROCK_TEST_PYTHON"), "confluent.py", seeds},
		"kafkajs":   script{"node", "kafkajs.js", seeds},
	}
}

func onOneNodeAndThree(t *testing.T, test func(*testing.T, *cluster)) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size), func(t *testing.T) { test(t, startCluster(t, size)) })
	}
}

// consumer is a running member, and how often it has seen each number.
type consumer struct {
	stop func() error
	mu   sync.Mutex
	seen map[int]int
	err  error
}

func startConsumer(t *testing.T, library client, topic string) *consumer {
	ctx, cancel := context.WithCancel(t.Context())
	c := &consumer{seen: map[int]int{}}
	var running sync.WaitGroup
	running.Go(func() {
		err := library.consume(ctx, topic, func(value string) {
			n, err := strconv.Atoi(value)
			if err != nil {
				t.Errorf("%s read the value %q", topic, value)
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.seen[n]++
		})
		c.mu.Lock()
		defer c.mu.Unlock()
		c.err = err
	})
	c.stop = func() error {
		cancel()
		running.Wait()
		return c.err
	}
	t.Cleanup(func() { _ = c.stop() })
	return c
}

// await returns once the consumer has seen the numbers from first up to end, and no other. It counts the repeats.
func (c *consumer) await(t *testing.T, first, end int) (repeats int) {
	t.Helper()
	until(t, "the consumer has read everything", func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		check(t, c.err)
		repeats = 0
		for n, times := range c.seen {
			if n < first || n >= end {
				t.Fatalf("it read %d, which is outside [%d, %d)", n, first, end)
			}
			repeats += times - 1
		}
		if len(c.seen) < end-first {
			return fmt.Errorf("it has %d of %d", len(c.seen), end-first)
		}
		return nil
	})
	return repeats
}

// awaitGroup returns once HTTP shows the group with no lag, and that many members.
func (c *cluster) awaitGroup(t *testing.T, name string, members int) {
	t.Helper()
	until(t, "the group "+name+" has committed everything", func() error {
		var group struct {
			Lag     int
			Members []struct{ Name string }
		}
		err := c.call("GET", "/v1/groups/"+name, "", &group)
		if err == nil && (group.Lag > 0 || len(group.Members) != members) {
			return fmt.Errorf("it is %+v", group)
		}
		return err
	})
}

type polled struct {
	Cursor  string
	Records []struct {
		Key     string
		Value   int
		Headers map[string]string
	}
}

// pollAll reads the topic over HTTP as a member of the group, commits and leaves.
func (c *cluster) pollAll(t *testing.T, topic, group string) (all polled) {
	member := "/v1/groups/" + group + "/members/curl"
	for {
		var got polled
		check(t, c.call("POST", member+"/poll", fmt.Sprintf(`{"topics":[%q],"cursor":%q,"commit":true}`, topic, all.Cursor), &got))
		if len(got.Records) == 0 {
			check(t, c.call("DELETE", member, "", nil))
			return all
		}
		all.Cursor = got.Cursor
		all.Records = append(all.Records, got.Records...)
	}
}

func TestClients(t *testing.T) {
	onOneNodeAndThree(t, func(t *testing.T, c *cluster) {
		for name, library := range clientsOf(t, c) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				runScenario(t, c, name, library)
			})
		}
	})
}

// runScenario passes one group from the library to HTTP and back.
func runScenario(t *testing.T, c *cluster, topic string, library client) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	admin, administers := library.(administrator)
	if administers {
		check(t, admin.create(ctx, topic))
	} else {
		check(t, c.call("PUT", "/v1/topics/"+topic, `{"partitions":3}`, nil))
	}

	check(t, library.produce(ctx, topic, 300))
	stored := c.pollAll(t, topic, topic+"-audit").Records
	for _, r := range stored {
		if r.Key != fmt.Sprint("k", r.Value) || r.Headers["from"] != "kafka" {
			t.Fatalf("HTTP read %+v", r)
		}
	}
	if len(stored) != 300 {
		t.Fatalf("HTTP read %d records", len(stored))
	}

	consumeExactly := func(first, end int) {
		member := startConsumer(t, library, topic)
		member.await(t, first, end)
		c.awaitGroup(t, topic, 1)
		if administers {
			got, err := admin.inspect(ctx, topic)
			check(t, err)
			if want := inspection(3, "3600000", true, "Stable", 1, int64(end)); got != want {
				t.Fatalf("the library found %s, want %s", got, want)
			}
		}
		check(t, member.stop())
		if repeats := member.await(t, first, end); repeats > 0 {
			t.Fatalf("%d records came twice", repeats)
		}
		c.awaitGroup(t, topic, 0)
	}
	consumeExactly(0, 300)
	c.produce(t, topic, 300, 330)
	if got := c.pollAll(t, topic, topic).Records; len(got) != 30 || got[0].Value < 300 {
		t.Fatalf("HTTP went on with %+v", got)
	}
	c.produce(t, topic, 330, 360)
	consumeExactly(330, 360)

	if administers {
		check(t, admin.remove(ctx, topic))
		for _, path := range []string{"/v1/groups/" + topic, "/v1/topics/" + topic} {
			if err := c.call("GET", path, "", nil); !strings.Contains(fmt.Sprint(err), "_not_found") {
				t.Errorf("%s after its deletion: %v", path, err)
			}
		}
	}
}

// Each node is killed in turn, so every coordinator and every partition's leader fails over. The groups start
// past some old records: a consumer that resets reads those, and one that hangs misses the new ones.
func TestConsumersOutliveFailovers(t *testing.T) {
	c := startCluster(t, 3)
	clients := clientsOf(t, c)
	topics := slices.Sorted(maps.Keys(clients))
	consumers := map[string]*consumer{}
	const first = 30
	for _, topic := range topics {
		check(t, c.call("PUT", "/v1/topics/"+topic, `{"partitions":3}`, nil))
		c.produce(t, topic, 0, first)
		c.pollAll(t, topic, topic)
		consumers[topic] = startConsumer(t, clients[topic], topic)
	}
	end := first
	produceAndAwait := func() {
		for _, topic := range topics {
			c.produce(t, topic, end, end+30)
		}
		end += 30
		for _, topic := range topics {
			t.Logf("%s has read up to %d, with %d repeats", topic, end, consumers[topic].await(t, first, end))
			c.awaitGroup(t, topic, 1)
		}
	}
	produceAndAwait()
	for _, n := range c.nodes {
		n.kill()
		produceAndAwait()
		n.start(t)
		n.awaitReady(t)
	}
	produceAndAwait()
}

// unlessStopped drops the error with which a library reports that it was told to stop.
func unlessStopped(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
