package simulation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

// fault is one way to hurt a cluster. It may leave nodes down, disks slow and the network cut.
type fault struct {
	name string
	// needsWhole is for a fault that destroys copies or is timed. Any other may strike a cluster that is still
	// recovering, or during a cut.
	needsWhole bool
	inject     func(*world)
}

var faults = []fault{
	{"a node crashes", true, func(w *world) { w.failOver(func(m *machine) { w.crash(m) }) }},
	{"a node is cut off", true, func(w *world) { w.failOver(w.isolate) }},
	{"a disk hangs", true, func(w *world) { w.failOver(func(m *machine) { m.disk.hold() }) }},
	{"nodes crash", false, (*world).crashSome},
	{"nodes crash before their syncs", false, (*world).crashBeforeSync},
	{"a node crashes as it starts", false, (*world).crashStarting},
	{"a node restarts", false, func(w *world) { w.stop(w.victim()) }},
	{"the network is cut", false, (*world).partition},
	{"cuts come and go", false, (*world).flap},
	{"links are slow", false, (*world).slowLinks},
	{"connections break", false, (*world).resetConnections},
	{"disks are slow", false, (*world).slowDisks},
	{"a node is wiped", true, (*world).wipeOne},
	{"a directory is rolled back", true, (*world).rollBack},
	{"a node is replaced", true, (*world).replaceNode},
	{"the cluster grows or shrinks", true, (*world).resize},
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

func (w *world) rest(least, most time.Duration) { time.Sleep(w.between(least, most)) }

func (w *world) victim() *machine { return w.machines[w.random.IntN(len(w.machines))] }

// some picks from one machine to all.
func (w *world) some() []*machine {
	all := w.others()
	w.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:1+w.random.IntN(len(all))]
}

func (w *world) isolate(m *machine) {
	w.note("%s is cut off", m)
	w.network.split(hosts(m), hosts(w.others(m)...))
}

// failOver loses one node, and requires the others to serve writes and groups again in time.
func (w *world) failOver(lose func(*machine)) {
	lost := w.victim()
	w.note("lose %s", lost)
	lose(lost)
	api := w.api(lost)
	began := w.load.Now()
	w.within(failoverLimit, "a failover", func(ctx context.Context) error {
		failures := make([]error, probes.Partitions)
		var probing sync.WaitGroup
		for i := range probes.Partitions {
			probing.Go(func() {
				p := history.Partition{Topic: probes.Name, Index: i}
				id := fmt.Sprint("probe-", i, "-", w.load.Now())
				failures[i] = w.load.Produce(ctx, api.Any(), p, id).Err()
			})
		}
		probing.Wait()
		return errors.Join(append(failures, workload.GroupsAnswer(ctx, api))...)
	})
	w.note("the failover took %s", w.load.Now()-began)
	w.rest(0, 2*time.Second)
}

func (w *world) crashSome() {
	w.crash(w.some()...)
	w.rest(0, 2*time.Second)
}

func (w *world) crashBeforeSync() {
	victims := w.some()
	for _, m := range victims {
		m.disk.hold()
	}
	w.rest(50*time.Millisecond, 500*time.Millisecond)
	w.crash(w.others()...)
	// The nodes that lost a commit come back first, and may elect one of themselves.
	for _, m := range victims {
		w.start(m, w.others(m)...)
	}
	w.rest(0, 2*time.Second)
}

func (w *world) crashStarting() {
	m := w.victim()
	w.crash(m)
	w.rest(0, 2*time.Second)
	w.start(m, w.others(m)...)
	w.rest(0, 200*time.Millisecond)
	w.crash(m)
}

func (w *world) partition() {
	w.cutNetwork()
	w.rest(time.Second, 5*time.Second)
}

// flap changes the cut at about the pace of elections, so that leaders are deposed with proposals under way.
func (w *world) flap() {
	for range 3 {
		w.cutNetwork()
		w.rest(900*time.Millisecond, 1800*time.Millisecond)
		w.network.heal()
		w.rest(0, 300*time.Millisecond)
	}
}

func (w *world) cutNetwork() {
	all := hosts(w.others()...)
	w.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	size := 1 + w.random.IntN(len(all)/2)
	a, b := all[:size], all[size:]
	if w.random.IntN(3) == 0 {
		b = b[1:] // one node reaches both sides
	}
	if w.random.IntN(2) == 0 {
		a, b = b, a
	}
	switch w.random.IntN(4) {
	case 0:
		w.note("packets from %v to %v are dropped", a, b)
		w.network.drop(a, b)
	case 1:
		w.note("connections from %v to %v are blocked", a, b)
		w.network.block(a, b)
	default:
		w.note("%v are cut off from %v", a, b)
		w.network.split(a, b)
	}
}

func (w *world) slowLinks() {
	from, to, delay := hosts(w.some()...), hosts(w.some()...), w.between(20*time.Millisecond, 1200*time.Millisecond)
	w.note("packets from %v to %v take %s", from, to, delay)
	w.network.delay(from, to, delay)
	w.rest(time.Second, 4*time.Second)
}

func (w *world) resetConnections() {
	for range 10 {
		from, to := hosts(w.some()...), hosts(w.some()...)
		w.note("connections from %v to %v break", from, to)
		w.network.reset(from, to)
		w.rest(10*time.Millisecond, 400*time.Millisecond)
	}
}

func (w *world) slowDisks() {
	for _, m := range w.some() {
		syncTime := w.between(20*time.Millisecond, 1200*time.Millisecond)
		w.note("a sync on %s takes %s", m, syncTime)
		m.disk.setSyncTime(syncTime)
	}
	w.rest(time.Second, 4*time.Second)
}

func (w *world) wipeOne() {
	m := w.victim()
	w.wipe(m)
	w.rest(0, 2*time.Second)
	w.startAll()
	w.disturb(m)
	w.awaitWhole()
}

// rollBack puts a node's directory back to what it was some seconds before, as a restored VM snapshot does.
func (w *world) rollBack() {
	m := w.victim()
	snapshot := w.image(m)
	w.rest(500*time.Millisecond, 3*time.Second)
	w.note("roll %s back", m)
	w.kill(m)
	w.swapDir(m, snapshot)
	w.rest(0, 2*time.Second)
	w.startAll()
	w.awaitWhole()
}

// disturb interrupts a change of members, half of the time.
func (w *world) disturb(m *machine) {
	w.rest(0, 500*time.Millisecond)
	switch w.random.IntN(4) {
	case 0:
		w.crash(m)
	case 1:
		w.partition()
	}
	w.mend()
}

func (w *world) grow() {
	w.add()
	w.startAll()
	w.disturb(w.victim())
	w.awaitWhole()
}

// shrink removes a node, which half of the time is dead by then.
func (w *world) shrink(m *machine) {
	if w.random.IntN(2) == 0 {
		w.wipe(m)
	}
	w.remove(m)
}

func (w *world) replaceNode() {
	old := w.victim()
	w.grow()
	w.shrink(old)
}

func (w *world) resize() {
	if len(w.machines) == 3 {
		w.grow()
	} else {
		w.shrink(w.victim())
	}
}
