package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/loadtest/chaos/rig"
	"github.com/brocklog/brock/simulation/history"
	"github.com/brocklog/brock/simulation/workload"
)

const (
	usualFailover   = 3 * time.Second
	slowestFailover = 5 * time.Second
)

// steadyLoad writes to topic t from several clients, repeating each request under its Idempotency-Key
// until it is acknowledged.
type steadyLoad struct {
	targets atomic.Pointer[workload.Nodes]
	sending sync.RWMutex // held for reading during an attempt
	stop    context.CancelFunc
	clients sync.WaitGroup

	mu           sync.Mutex
	acknowledged map[string]history.Position
	refusals     []error
}

func (s *scene) startLoad() *steadyLoad {
	l := &steadyLoad{acknowledged: map[string]history.Position{}}
	l.targets.Store(new(s.api()))
	var running context.Context
	running, l.stop = context.WithCancel(s.ctx)
	for client := range 8 {
		l.clients.Go(func() {
			for i := 0; workload.Sleep(running, 10*time.Millisecond); i++ {
				l.write(s.ctx, fmt.Sprint(client, "-", i))
			}
		})
	}
	return l
}

func (l *steadyLoad) write(ctx context.Context, key string) {
	r := produceOnce("t", key)
	_ = workload.Eventually(ctx, workload.RecoveryLimit, func() error { // a failure is in refusals
		var page workload.Page
		l.sending.RLock()
		a := workload.Send(ctx, l.targets.Load().Any(), r, &page)
		l.sending.RUnlock()
		l.mu.Lock()
		defer l.mu.Unlock()
		if a.OK() {
			at := page.Records[0]
			l.acknowledged[key] = history.Position{Partition: history.Partition{Topic: "t", Index: at.Partition}, Offset: at.Offset}
		} else {
			l.refusals = append(l.refusals, a.Err())
		}
		return a.Err()
	})
}

// redirect returns once no request is on its way to any other node, as a proxy drains one.
func (l *steadyLoad) redirect(to workload.Nodes) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.targets.Store(&to)
}

// finishLoad requires each acknowledged record to be there once, where it was acknowledged.
func (s *scene) finishLoad(l *steadyLoad, partitions int) {
	l.stop()
	l.clients.Wait()
	found := 0
	for i := range partitions {
		log, err := s.api().ReadLog(s.ctx, history.Partition{Topic: "t", Index: i})
		s.must(err)
		for _, r := range log.Records {
			if r.Key != "probe" {
				s.require(l.acknowledged[r.Key] == r.At, "%s is at %s, but was acknowledged at %s", r.Key, r.At, l.acknowledged[r.Key])
				found++
			}
		}
	}
	s.require(found > 0 && found == len(l.acknowledged), "%d of %d acknowledged records remain", found, len(l.acknowledged))
	s.report("%d acknowledged records are each there once; %d attempts failed", found, len(l.refusals))
}

// failover times, from each kill, until every partition that the node led has taken a write.
func (s *scene) failover(partitions, kills int) {
	s.createTopic("t", workload.Object{"partitions": partitions})
	load := s.startLoad()
	var times []time.Duration
	for kill := range kills {
		s.must(s.awaitWhole("t"))
		workload.Sleep(s.ctx, time.Second)
		cursor := s.insist(s.api(), poll("t", "")).Cursor
		committed := s.insist(s.api(), commit(cursor)).Offsets
		victim, err := s.leader("t", kill%partitions)
		s.must(err)
		led := s.partitionsLedBy(victim)

		began := time.Now()
		rig.Kill(victim)
		s.must(s.probe(s.api(victim), led))
		times = append(times, milliseconds(time.Since(began)))

		kept := s.insist(s.api(victim), workload.Get("/v1/groups/readers/commits")).Offsets
		for _, c := range committed {
			s.require(slices.ContainsFunc(kept, func(k workload.Record) bool { return k.Partition == c.Partition && k.Offset == c.Offset }),
				"the commit of partition %d at %d was lost", c.Partition, c.Offset)
		}
	}
	s.must(s.awaitWhole("t"))
	s.finishLoad(load, partitions)
	slices.Sort(times)
	s.report("%d partitions: all that the killed node led took writes again after %v", partitions, times)
	s.within("the median failover", times[kills/2], usualFailover)
	s.within("the slowest failover", times[kills-1], slowestFailover)
}

func (s *scene) partitionsLedBy(n *rig.Node) (led []int) {
	ids, err := s.api().IDs(s.ctx)
	s.must(err)
	states, err := s.api().Describe(s.ctx, "t")
	s.must(err)
	for i, state := range states {
		if state.Leader == ids[n.URL()] {
			led = append(led, i)
		}
	}
	return led
}

func (s *scene) probe(api workload.Nodes, partitions []int) error {
	failures := make([]error, len(partitions))
	var probes sync.WaitGroup
	for i, index := range partitions {
		path := workload.RecordsPath(history.Partition{Topic: "t", Index: index})
		probes.Go(func() {
			failures[i] = api.Insist(s.ctx, workload.Post(path, workload.Object{"key": "probe", "value": 1}), nil)
		})
	}
	probes.Wait()
	return errors.Join(failures...)
}

func (s *scene) rollingRestart() {
	const partitions = 12
	s.createTopic("t", workload.Object{"partitions": partitions})
	load := s.startLoad()
	for _, n := range slices.Repeat(s.Nodes(), 2) {
		workload.Sleep(s.ctx, time.Second)
		load.redirect(s.api(n))
		s.must(n.Stop())
		workload.Sleep(s.ctx, 500*time.Millisecond)
		s.must(s.awaitWhole("t"))
		load.redirect(s.api())
	}
	s.finishLoad(load, partitions)
	s.must(errors.Join(load.refusals...))
}
