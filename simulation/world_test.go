package simulation

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

var logLevel slog.Level

func init() {
	flag.TextVar(&logLevel, "log-level", slog.LevelInfo, "what a history holds of the nodes' logs")
}

// No load on the machine can slow the simulated clock, so these limits are enforced on every run.
const (
	// failoverLimit is the promised time for the partitions of a lost node to take writes again.
	failoverLimit = 5 * time.Second
	// recoveryLimit is for a cluster to be whole once a fault has ended, for a node's removal, and for the clients to catch up.
	recoveryLimit = 30 * time.Second
)

// world is a cluster, its network and its clients. Only the test's goroutine changes it.
type world struct {
	ctx     context.Context
	dir     string
	random  *rand.Rand
	journal *journal
	network *network
	load    *workload.Load
	// lastHost and lastDir count, so that no name is used twice.
	lastHost, lastDir int

	// mu lets the clients list the machines.
	mu       sync.Mutex
	machines []*machine
}

// simulate runs play on a new cluster under the clients' load, ends all faults, and judges the history.
func simulate(t *testing.T, nodes int, clients workload.Config, play func(*world)) *history.History {
	w := &world{dir: scratchDir(t), random: rand.New(rand.NewPCG(clients.Seed, 0))}
	var stopped error
	synctest.Test(t, func(t *testing.T) {
		w.journal, w.network = &journal{began: time.Now()}, newNetwork(clients.Seed)
		outside := &endpoint{network: w.network, host: "10.0.1.1"}
		defer outside.kill()
		w.ctx = workload.WithTransport(t.Context(), &http.Transport{
			MaxIdleConnsPerHost: 64,
			DialContext:         func(ctx context.Context, _, addr string) (net.Conn, error) { return outside.Dial(ctx, addr) },
		})
		stopped = catch(func() { w.run(nodes, clients, play) })
		w.dismantle()
	})
	var violations []history.Violation
	if stopped != nil {
		violations = append(violations, history.Violation{Rule: "recovery", Detail: stopped.Error()})
	}
	if w.load != nil {
		violations = append(violations, w.load.History.Check()...)
		t.Logf("answers: %v", w.load.Answers())
	}
	if len(violations) > 0 {
		t.Logf("the history:\n%s", &w.journal.text)
	}
	for _, v := range violations {
		t.Errorf("broken promise: %s", v)
	}
	if t.Failed() {
		t.FailNow()
	}
	return w.load.History
}

func (w *world) run(nodes int, clients workload.Config, play func(*world)) {
	for range nodes {
		w.add()
	}
	w.startAll()
	clients.Nodes, clients.Trace = func() workload.Nodes { return w.api() }, w.journal.printf
	var err error
	w.load, err = workload.Start(w.ctx, clients)
	w.must(err)
	w.journal.restartClock(w.load.Now())
	w.awaitWhole()
	play(w)
	w.note("the faults are over")
	w.mend()
	w.awaitWhole()
	w.load.Finish(w.ctx, recoveryLimit)
}

// dismantle ends every goroutine, as synctest requires.
func (w *world) dismantle() {
	if w.load != nil && w.load.History.Final == nil {
		_ = catch(w.mend)
		w.load.ReadFinal(w.ctx) // what can still be read may tell the cause
	}
	w.kill(w.machines...)
	time.Sleep(time.Minute)
}

type failure struct{ error }

// must ends the run at an error. It belongs on the test's goroutine.
func (w *world) must(err error) {
	if err != nil {
		w.note("the run cannot go on: %v", err)
		panic(failure{err})
	}
}

func catch(f func()) (err error) {
	defer func() {
		p := recover()
		if failed, ok := p.(failure); ok {
			err = failed.error
		} else if p != nil {
			panic(p)
		}
	}()
	f()
	return nil
}

func (w *world) note(format string, args ...any) { w.journal.printf("=== "+format, args...) }

// within requires try to succeed before the limit.
func (w *world) within(limit time.Duration, what string, try func(context.Context) error) {
	ctx, cancel := context.WithTimeout(w.ctx, limit)
	defer cancel()
	if err := workload.Eventually(ctx, limit, func() error { return try(ctx) }); err != nil {
		w.must(fmt.Errorf("%s took over %s: %w", what, limit, err))
	}
}

// mend ends every fault.
func (w *world) mend() {
	w.note("mend the network and the disks")
	w.network.heal()
	w.startAll()
	for _, m := range w.machines {
		m.disk.setSyncTime(usualSyncTime)
		m.disk.release()
	}
}

// awaitWhole waits until every node is ready and every log has all its copies, in sync.
func (w *world) awaitWhole() {
	w.within(recoveryLimit, "becoming whole", func(ctx context.Context) error {
		for _, m := range w.machines {
			err := workload.Send(ctx, m.url(), workload.Get("/readyz"), nil).Err()
			if err = cmp.Or(err, m.sound()); err != nil {
				return fmt.Errorf("%s: %w", m, err)
			}
		}
		return w.api().Whole(ctx, history.Copies, w.load.Topics()...)
	})
	w.note("the cluster is whole")
}
