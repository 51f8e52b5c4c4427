package scenario

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// idle watches its servers side by side, since idle ones hardly disturb each other.
func idle(r *run) {
	const memory = "Resident memory with one topic"
	many := r.size(1000)
	small, wide, polled, nodes := r.brock(), r.brock(), r.brock(), r.brockNodes(3)
	small.touch("orders", 6)
	wide.touch("orders", many)
	nodes[0].touch("orders", many)
	polled.create("orders", many)
	stillWaiting := polled.waitingMembers("orders", many)

	watched := []struct {
		label string
		nodes []node
		limit float64
	}{
		{"CPU with 1,000 partitions", []node{wide}, 2},
		{"CPU with 1,000 partitions and 1,000 members in long polls", []node{polled}, 5},
		{"CPU of the busiest of three nodes with 1,000 partitions", nodes, 10},
	}
	r.sleep(time.Second)
	before := map[node]time.Duration{}
	for _, w := range watched {
		for _, n := range w.nodes {
			before[n] = must(usage.CPU(n.PID()))
		}
	}
	// Ten seconds take in one pass of the cleanup.
	window := time.Duration(r.size(10_000)) * time.Millisecond
	defer r.profile("idle")()
	r.sleep(window)
	stillWaiting()

	r.sample(memory, "MB", float64(must(usage.ResidentBytes(small.PID())))/megabyte)
	r.worst(memory, report.Under, 64)
	r.sample("Resident memory with 1,000 partitions", "MB", float64(must(usage.ResidentBytes(wide.PID())))/megabyte)
	for _, w := range watched {
		var busiest time.Duration
		for _, n := range w.nodes {
			busiest = max(busiest, must(usage.CPU(n.PID()))-before[n])
		}
		r.sample(w.label, "% of a core", 100*busiest.Seconds()/window.Seconds())
		r.worst(w.label, report.Under, w.limit)
	}
}

// touch makes a topic with a record in each partition.
func (n node) touch(topic string, partitions int) {
	n.create(topic, partitions)
	body := recordsBody(partitions, func(p int) string { return fmt.Sprintf(`"partition":%d,`, p) })
	n.call("POST", recordsPath(topic), string(body), nil)
	n.verify(topic, int64(partitions))
}

// waitingMembers returns once count members of one group are settled in long polls on an empty topic. The function
// that it returns checks that they still are.
func (n node) waitingMembers(topic string, count int) (stillWaiting func()) {
	var answers atomic.Int64
	failed := make(chan error, count)
	for i := range count {
		m := &groupMember{conn: n.dial(), topic: topic}
		m.join("waiters", i)
		go func() {
			for wait := "0s"; ; wait = "55s" {
				poll := func() ([]byte, error) { return m.poll(`"wait":"` + wait + `"`) }
				if err := retry(http.StatusTooManyRequests, 200*time.Millisecond, poll); err != nil {
					failed <- err
					return
				}
				answers.Add(1)
			}
		}()
	}
	settled := func() error {
		if len(failed) > 0 {
			check(<-failed)
		}
		var group struct {
			State   string
			Members []struct{}
		}
		n.call("GET", "/v1/groups/waiters", "", &group)
		if group.State != "stable" || len(group.Members) != count {
			return fmt.Errorf("the group is %s, with %d of %d members", group.State, len(group.Members), count)
		}
		return nil
	}
	check(n.r.await(40*time.Second, func() error {
		before := answers.Load()
		n.r.sleep(500 * time.Millisecond)
		if len(failed) == 0 && (before < int64(count) || answers.Load() != before) {
			return fmt.Errorf("the members' polls are still being answered, %d so far", answers.Load())
		}
		return settled()
	}))
	return func() { check(settled()) }
}

// restart starts a stopped node, and records the time until it is ready and has served its newest record.
func (n node) restart(label, topic string, records int) {
	began := time.Now()
	check(n.Start(n.r.ctx))
	check(n.Ready(n.r.ctx))
	_, _, err := fetch(n.dial(), topic, records-1, "limit=1")
	check(err)
	n.r.sample(label, "s", time.Since(began).Seconds())
}

func start(r *run) {
	const crashed, stopped = "Ready after kill -9", "Ready after a clean stop"
	records := r.size(5_000_000)
	n := r.brock()
	n.fill("orders", records)
	for range r.Config.Rounds {
		// Each crash needs fresh writes, or there would be nothing to recover.
		records += int(must(load.Times(r.ctx, int64(r.size(2000)), n.producers("orders", batchProducers, batchRecords))).Records)
		n.Kill()
		n.restart(crashed, "orders", records)
		check(n.Stop(10 * time.Second))
		n.restart(stopped, "orders", records)
	}
	n.verify("orders", int64(records))
	r.worst(crashed, report.Under, 2)
	r.worst(stopped, report.Under, 2)
}
