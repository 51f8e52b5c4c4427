package scenario

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

func cluster(r *run) {
	const one, atLeader, anywhere = "Brock, one node", "Brock, three copies, sent to the leader", "Brock, three copies, sent to all nodes"
	replicated := func(toLeader bool) func(*run) rig {
		return func(r *run) rig {
			nodes := r.brockNodes(3)
			nodes[0].create("orders", 1)
			if toLeader {
				nodes = []node{nodes[leaderOf(nodes, "orders")]}
			}
			return auditedRig(nodes, "orders", batchProducers, batchRecords)
		}
	}
	r.contest(
		brockProducers(one, batchProducers, batchRecords),
		contender{atLeader, replicated(true)},
		contender{anywhere, replicated(false)},
		natsContender(natsSynced, 3, batchProducers, batchRecords),
		natsContender(natsAtomic, 3, batchProducers, batchRecords),
	)
	r.compare("Three copies against one node", atLeader, report.AtLeast, 0.5, one)
	r.compare("Against the faster three-node NATS", atLeader, report.AtLeast, 3, natsSynced, natsAtomic)
}

// leaderOf returns the index of the node that leads a topic's first partition.
func leaderOf(nodes []node, topic string) int {
	leader := nodes[0].describe(topic).Partitions[0].Leader
	at := slices.IndexFunc(nodes, func(n node) bool {
		var cluster struct{ Self int }
		n.call("GET", "/v1/cluster", "", &cluster)
		return cluster.Self == leader
	})
	if at < 0 {
		check(fmt.Errorf("no node has the leader's id, %d", leader))
	}
	return at
}

func failover(r *run) {
	cases := []struct {
		label      string
		partitions int
		signal     syscall.Signal
	}{
		{"Writes resume after kill -9, 12 partitions", 12, syscall.SIGKILL},
		{"Writes resume after kill -9, 1,000 partitions", r.size(1000), syscall.SIGKILL},
		// A killed process's connections close at once. A frozen one is silent, as a machine that loses power is.
		{"Writes resume after a freeze, 12 partitions", 12, syscall.SIGSTOP},
	}
	for range r.Config.Rounds {
		for _, c := range cases {
			r.scoped(func(r *run) { r.sample(c.label, "s", r.loseLeader(c.partitions, c.signal).Seconds()) })
		}
	}
	for _, c := range cases {
		r.Expect(c.label, r.Figure(c.label).Median(), report.Under, 3, "s")
		r.worst(c.label, report.Under, 5)
	}
}

// loseLeader ends a node under load, and returns how long it takes until every partition has acknowledged a request
// that began after the node was dead. The producers retry under an Idempotency-Key, so the count must come out exact.
func (r *run) loseLeader(partitions int, signal syscall.Signal) time.Duration {
	const producers = 4
	nodes := r.brockNodes(3)
	nodes[0].create("orders", partitions)
	at := leaderOf(nodes, "orders")
	victim := nodes[at]
	survivors := slices.Delete(nodes, at, at+1)

	var (
		dead  atomic.Bool
		acked atomic.Int64
		group errgroup.Group
	)
	keys := sequence()
	for i := range producers {
		// Each request holds a record for every partition of this producer's share.
		size := (partitions - i + producers - 1) / producers
		body := recordsBody(size, func(record int) string { return fmt.Sprintf(`"partition":%d,`, i+record*producers) })
		conn := survivors[i%len(survivors)].dial()
		request := load.NewTemplate(load.Request("POST", recordsPath("orders"), body, "Idempotency-Key: "+load.Slot))
		group.Go(func() error {
			for last := false; !last; {
				last = dead.Load()
				next := request.Fill(keys)
				if err := retry(http.StatusServiceUnavailable, 20*time.Millisecond, func() ([]byte, error) { return conn.Do(next) }); err != nil {
					return err
				}
				acked.Add(int64(size))
			}
			return nil
		})
	}
	r.sleep(time.Second)
	killed := time.Now()
	victim.Signal(signal)
	// Without this pause the victim could still answer. It is part of the time, and far shorter than an election.
	r.sleep(10 * time.Millisecond)
	dead.Store(true)
	check(group.Wait())
	took := time.Since(killed)
	survivors[0].verify("orders", acked.Load())
	return took
}

// retry repeats try, as a client would, while the answer has the given status, for up to 30 s.
func retry(status int, pause time.Duration, try func() ([]byte, error)) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(pause) {
		_, err := try()
		var refused *load.StatusError
		if !errors.As(err, &refused) || refused.Status != status || time.Now().After(deadline) {
			return err
		}
	}
}
